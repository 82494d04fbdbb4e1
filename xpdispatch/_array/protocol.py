"""The operators and conversions of an array, written once for every array type of ours."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, Final, Self, TypeVar, cast

import numpy as np

from xpdispatch._array.operands import apply_operator
from xpdispatch._core.dispatch import get_namespace
from xpdispatch.ops.indexing.kinds import KINDS, kind_of

A = TypeVar("A", bound="ArrayProtocol")

_PYTHON_NUMBERS: Final = frozenset({bool, int, float, complex})


def _unary(op_name: str) -> Callable[[A], A]:
    return lambda self, /: getattr(self._op_table, op_name)(self)


def _forward(op_name: str) -> Callable[[A, Any], A]:
    def method(self: Any, other: Any, /) -> Any:
        if type(other) is type(self) or type(other) in _PYTHON_NUMBERS:
            return getattr(self._op_table, op_name)(self, other)
        return self._operate(op_name, other)

    return method


def _reflected(op_name: str) -> Callable[[A, Any], A]:
    def method(self: Any, other: Any, /) -> Any:
        if type(other) is type(self) or type(other) in _PYTHON_NUMBERS:
            return getattr(self._op_table, op_name)(other, self)
        return self._operate(op_name, other, is_reflected=True)

    return method


def _in_place(op_name: str) -> Callable[[A, Any], A]:
    rebind = _forward(op_name)

    def method(self: Any, other: Any, /) -> Any:
        if self._is_scalar:
            return rebind(self, other)
        if type(other) is type(self) or type(other) in _PYTHON_NUMBERS:
            return self._store_result(op_name, getattr(self._op_table, op_name)(self, other))
        return self._operate_in_place(op_name, other)

    return method


def _operators(op_name: str) -> tuple[Callable[[A, Any], A], ...]:
    return _forward(op_name), _reflected(op_name), _in_place(op_name)


def check_in_place(op_name: str, x: Any, result: Any) -> None:
    """Raise if the result of an in-place operator does not fit its array."""
    if result.shape != x.shape:
        raise ValueError(
            f"{op_name}: cannot store a result of shape {result.shape} in place in an array "
            f"of shape {x.shape}. Assign it to a new name instead."
        )
    kinds = [*KINDS]
    if result.dtype != x.dtype and kinds.index(kind_of(result)) > kinds.index(kind_of(x)):
        raise TypeError(
            f"{op_name}: cannot cast {result.dtype} values to the array's dtype, {x.dtype}. "
            "Convert one of them with xp.astype."
        )


class ArrayProtocol:
    """Python's operators and conversions, for an array type that does its own indexing.

    `ArrayMixin` completes it from a backend's ops. A type that keeps its own views supplies what
    the first block here declares.
    """

    __slots__ = ()

    if TYPE_CHECKING:
        _is_scalar: bool
        """Whether this is 0-d where NumPy has a scalar: `+=` rebinds it, and it has no views."""

        @property
        def shape(self) -> tuple[int, ...]: ...
        @property
        def dtype(self) -> Any: ...
        @property
        def device(self) -> Any: ...
        @property
        def _op_table(self) -> Any:
            """What has the backend's ops as its attributes."""

        def _host_copy(self) -> np.ndarray[Any, Any]:
            """Return the elements in a new ndarray."""

        def _store_result(self, op_name: str, result: Any, /) -> Any:
            """Write an in-place operator's result, if `check_in_place` allows, and return self."""

        def __getitem__(self, key: Any, /) -> Any: ...

    def _operate(
        self, op_name: str, other: Any, /, *, is_reflected: bool = False, in_place: bool = False
    ) -> Any:
        """Apply an operator to what is neither a Python number nor an array of this type."""
        return apply_operator(op_name, self, other, is_reflected=is_reflected, in_place=in_place)

    def _operate_in_place(self, op_name: str, other: Any, /) -> Any:
        result = self._operate(op_name, other, in_place=True)
        return result if result is NotImplemented else self._store_result(op_name, result)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def T(self) -> Self:
        """A view with the axes reversed."""
        result: Self = self._op_table.permute_dims(self, tuple(reversed(range(self.ndim))))
        return result

    @property
    def mT(self) -> Self:
        """A view with the last two axes swapped."""
        result: Self = self._op_table.matrix_transpose(self)
        return result

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        """Return the backend's namespace."""
        xp = cast("ModuleType", get_namespace(self))
        if api_version is not None:
            known = [f"{year}.12" for year in range(2021, int(xp.__array_api_version__[:4]) + 1)]
            if api_version not in known:
                raise ValueError(f"__array_namespace__: {api_version!r} is not one of {known}.")
        return xp

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """Return a copy on the host."""
        if copy is False:
            raise ValueError(f"numpy.asarray: copy=False, but the array is on {self.device}.")
        host = self._host_copy()
        return host if dtype is None else host.astype(dtype, copy=False)

    def to_numpy(self) -> np.ndarray[Any, Any]:
        """Return a copy on the host, under the name that matplotlib looks for."""
        return self._host_copy()

    def __bytes__(self) -> bytes:
        return bytes(self._host_copy())

    def __len__(self) -> int:
        if not (shape := self.shape):
            raise TypeError("len: a 0-d array has no axis to measure or iterate over.")
        return shape[0]

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any, /) -> bool:
        found = self == value
        is_own = isinstance(found, type(self))
        return bool(self._op_table.any(found) if is_own else np.asarray(found).any())

    def _number(self, op_name: str) -> Any:
        if self.shape and self.size != 1:
            raise (ValueError if op_name in ("bool", "item") else TypeError)(
                f"{op_name}: an array of shape {self.shape} is not one number. "
                "Index it, or reduce it with xp.any, xp.all or xp.sum."
            )
        return self._host_copy().item()

    def __bool__(self, /) -> bool:
        return bool(self._number("bool"))

    def __int__(self, /) -> int:
        return int(self._number("int"))

    def __float__(self, /) -> float:
        return float(self._number("float"))

    def __complex__(self, /) -> complex:
        return complex(self._number("complex"))

    def __index__(self, /) -> int:
        if self.shape or kind_of(self) not in "iu":
            raise TypeError(
                f"index: must be a 0-d integer array, not {self.dtype} of shape {self.shape}."
            )
        return operator.index(self._number("index"))

    def __divmod__(self, other: Any, /) -> tuple[Self, Self]:
        quotient = self.__floordiv__(other)
        return NotImplemented if quotient is NotImplemented else (quotient, self.__mod__(other))

    def __rdivmod__(self, other: Any, /) -> tuple[Self, Self]:
        quotient = self.__rfloordiv__(other)
        return NotImplemented if quotient is NotImplemented else (quotient, self.__rmod__(other))

    __abs__ = _unary("abs")
    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __invert__ = _unary("bitwise_invert")
    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __lt__ = _forward("less")
    __le__ = _forward("less_equal")
    __gt__ = _forward("greater")
    __ge__ = _forward("greater_equal")
    __eq__ = _forward("equal")  # type: ignore[assignment]
    __ne__ = _forward("not_equal")  # type: ignore[assignment]
    # Even a scalar can be written to, by `s[...] = v`, which would strand it in a set or dict.
    __hash__ = None  # type: ignore[assignment]
