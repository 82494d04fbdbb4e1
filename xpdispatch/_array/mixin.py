"""The standard's array object, made from a backend's ops."""

from __future__ import annotations

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from xpdispatch._array.indexing import assigned, getitem
from xpdispatch._array.operands import apply_operator
from xpdispatch._core.device import Device
from xpdispatch._core.dispatch import get_namespace
from xpdispatch._core.owners import backend_of
from xpdispatch._core.transfer import to_device
from xpdispatch._plugins.discovery import owner_of

_KINDS = ("bool", "unsigned integer", "signed integer", "real floating", "complex floating")
"""An in-place result is cast down within its kind, or up to a later kind."""


def _unary(op_name: str) -> Callable[[Any], Any]:
    return lambda self, /: getattr(get_namespace(self), op_name)(self)


def _binary(
    op_name: str, *, is_reflected: bool = False, in_place: bool = False
) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any, /) -> Any:
        xp = get_namespace(self)
        if isinstance(other, np.number | np.bool_):
            other = xp.asarray(other, device=self.device)
        elif not isinstance(other, int | float | complex):
            if isinstance(other, np.ndarray | np.generic) or backend_of(other) is None:
                return apply_operator(
                    op_name, self, other, is_reflected=is_reflected, in_place=in_place
                )
            get_namespace(self, other)  # Refuses another backend's array, which `==` would not.
        return getattr(xp, op_name)(*((other, self) if is_reflected else (self, other)))

    return method


def _in_place(op_name: str) -> Callable[[Any, Any], Any]:
    compute = _binary(op_name, in_place=True)

    def method(self: Any, other: Any, /) -> Any:
        if (result := compute(self, other)) is NotImplemented:
            return NotImplemented
        if result.shape != self.shape:
            raise ValueError(
                f"{op_name}: a result of shape {result.shape} cannot be written in place to an "
                f"array of shape {self.shape}. Write x = x OP y."
            )
        if result.dtype != self.dtype:
            xp = get_namespace(self)
            own, new = (
                [xp.isdtype(x.dtype, k) for k in _KINDS].index(True) for x in (self, result)
            )
            if new > own:
                raise TypeError(
                    f"{op_name}: a result of {result.dtype} cannot be written in place to an "
                    f"array of {self.dtype}. Write x = x OP y."
                )
            result = xp.astype(result, self.dtype)
        self._assign(result)
        return self

    return method


def _operators(op_name: str) -> tuple[Callable[[Any, Any], Any], ...]:
    return _binary(op_name), _binary(op_name, is_reflected=True), _in_place(op_name)


class ArrayMixin(ABC):
    """Gives an array type its operators, indexing and conversions, from its backend's ops.

    A subclass has `shape`, `dtype` and `device`, implements `_assign`, and is among its plugin's
    `array_types`. DLPack is left to it. Indexing is NumPy's, but promises no view: it gathers
    with `take`, and an assignment computes the whole array anew. A subclass that can do better
    for some keys overrides `__getitem__` or `__setitem__`, and passes the rest to `super()`.
    """

    __slots__ = ()
    __array_ufunc__ = None  # NumPy's operators then leave the operation to ours.

    if TYPE_CHECKING:

        @property
        def shape(self) -> tuple[int, ...]: ...
        @property
        def dtype(self) -> Any: ...
        @property
        def device(self) -> Any: ...

    @abstractmethod
    def _assign(self, value: Self, /) -> None:
        """Take the elements of `value`, which has this array's shape, dtype and device."""

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def T(self) -> Any:
        """The array with its axes reversed."""
        return get_namespace(self).permute_dims(self, tuple(reversed(range(self.ndim))))

    @property
    def mT(self) -> Any:
        """The array with its last two axes swapped."""
        return get_namespace(self).matrix_transpose(self)

    def to_device(self, device: Device | str, /, *, stream: None = None) -> Any:
        """Return the array on a device of any backend."""
        if stream is not None:
            raise ValueError(f"to_device: got stream={stream!r}, but this array has no streams.")
        return to_device(self, device)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        """Return the backend's namespace."""
        # Without this, `get_namespace` would take it for a foreign array and ask again.
        if owner_of(type(self)) is None:
            raise TypeError(
                f"{type(self).__name__} belongs to no backend. Install a plugin that lists it in "
                "array_types; `xpdispatch doctor` reports broken ones."
            )
        xp = get_namespace(self)
        known = [f"{year}.12" for year in range(2021, int(xp.__array_api_version__[:4]) + 1)]
        if api_version not in (None, *known):
            raise ValueError(f"__array_namespace__: {api_version!r} is not one of {known}.")
        return xp

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """Return a copy on the host."""
        if copy is False:
            raise ValueError(f"asarray: a {type(self).__name__} reaches NumPy only by a copy.")
        return np.array(to_device(self, "numpy"), dtype)

    def to_numpy(self) -> np.ndarray[Any, Any]:
        """Return a copy on the host, under the name that matplotlib looks for."""
        return np.asarray(self)

    def __bytes__(self) -> bytes:
        return bytes(np.asarray(self))

    def __repr__(self) -> str:
        name = type(self).__name__
        values = np.array2string(np.asarray(self), separator=", ", prefix=f"{name}(")
        return f"{name}({values}, dtype={self.dtype}, device={str(self.device)!r})"

    def __getitem__(self, key: Any, /) -> Any:
        return getitem(get_namespace(self), self, key)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        self._assign(assigned(get_namespace(self), self, key, value))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len: a 0-d array has no axis to measure or iterate over.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any, /) -> bool:
        return bool(np.any(np.asarray(self == value)))

    def _number(self, op_name: str) -> Any:
        if self.size != 1:
            raise (ValueError if op_name == "bool" else TypeError)(
                f"{op_name}: an array of shape {self.shape} is not one number. "
                "Index it, or reduce it with xp.any, xp.all or xp.sum."
            )
        return np.asarray(self).item()

    def __bool__(self) -> bool:
        return bool(self._number("bool"))

    def __int__(self) -> int:
        return int(self._number("int"))

    def __float__(self) -> float:
        return float(self._number("float"))

    def __complex__(self) -> complex:
        return complex(self._number("complex"))

    def __index__(self) -> int:
        if self.shape or not get_namespace(self).isdtype(self.dtype, "integral"):
            raise TypeError(
                f"index: an array of shape {self.shape} and dtype {self.dtype} is not an integer."
            )
        return operator.index(self._number("index"))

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
    __lt__ = _binary("less")
    __le__ = _binary("less_equal")
    __gt__ = _binary("greater")
    __ge__ = _binary("greater_equal")
    __eq__ = _binary("equal")
    __ne__ = _binary("not_equal")
    __hash__ = None  # type: ignore[assignment]
