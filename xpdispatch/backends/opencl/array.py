"""The public array type: a handle, with NumPy's methods and Python's protocols."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import prod
from typing import Any, Final, Literal, overload

import numpy as np

from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.interop import dask_chunks
from xpdispatch.backends.opencl.interop.operators import operate, operate_in_place
from xpdispatch.backends.opencl.interop.order import laid_out
from xpdispatch.backends.opencl.methods import Methods
from xpdispatch.backends.opencl.ops.assignment import update
from xpdispatch.backends.opencl.ops.elementwise import quickened
from xpdispatch.backends.opencl.ops.indexing import getitem, setitem
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.protocols import Protocols
from xpdispatch.backends.opencl.state.handle import Handle
from xpdispatch.plugin import Device

_NUMBERS: Final = (float, int, complex, np.number, np.bool_)


def _operators(name: str) -> tuple[Callable[[Array, Any], Array], ...]:
    """Return an op as an operator, as a reflected one and as an in-place one."""

    def forward(self: Array, other: Any, /) -> Any:
        if other.__class__ is Array or isinstance(other, _NUMBERS):
            return getattr(xp, name)(self, other)
        return operate(name, self, other)

    def reflected(self: Array, other: Any, /) -> Any:
        if other.__class__ is Array or isinstance(other, _NUMBERS):
            return getattr(xp, name)(other, self)
        return operate(name, self, other, is_reflected=True)

    def in_place(self: Array, other: Any, /) -> Any:
        if self._is_scalar:
            return forward(self, other)
        if other.__class__ is Array or isinstance(other, _NUMBERS):
            return update(name, self, getattr(xp, name)(self, other))
        return operate_in_place(name, self, other)

    return quickened(name, forward), quickened(name, reflected, is_reflected=True), in_place


class Array(Handle, Methods, Protocols):
    """An array on an OpenCL device, computed when its values are first needed.

    Make one with `xpdispatch.opencl.asarray` or `xpdispatch.to_device`.
    """

    __module__ = "xpdispatch.opencl"
    __slots__ = ()

    def __init__(self) -> None:
        raise TypeError("Array cannot be called. Make one with xpdispatch.opencl.asarray.")

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return prod(self._shape)

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self._dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of all the elements."""
        return prod(self._shape) * self._dtype.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next along each axis."""
        shape, steps, _ = self._where()
        # An axis of length 1 takes the stride of C order, by which others judge contiguity.
        return tuple(
            self._dtype.itemsize * (prod(shape[axis + 1 :]) if shape[axis] == 1 else step)
            for axis, step in enumerate(steps)
        )

    @property
    def device(self) -> Device:
        """The device that holds the array."""
        return self._context.device

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        shape, strides, offset = self._where()
        return self._view(Layout(shape[::-1], strides[::-1], offset))

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        result: Array = xp.matrix_transpose(self)
        return result

    def copy(self, order: str = "C") -> Array:
        """Return an array that later writes to this one do not reach."""
        copy = self._value()
        copy._is_scalar = self._is_scalar
        return copy if order == "C" else laid_out("copy", copy, order, self)

    @overload
    def to_device(  # type: ignore[overload-overlap]
        self, device: Literal["cpu", "numpy"], /, *, stream: None = None
    ) -> np.ndarray[Any, Any]: ...
    @overload
    def to_device(self, device: Device | str, /, *, stream: None = None) -> Array: ...
    def to_device(self, device: Device | str, /, *, stream: None = None) -> Any:
        """Return the array on an OpenCL device, or as an ndarray for "numpy" or "cpu"."""
        if stream is not None:
            raise ValueError(f"to_device: got stream={stream!r}, but a device has one queue.")
        if str(device).lower() in ("cpu", "numpy"):
            return np.asarray(self)
        return xp.astype(self, self._dtype, copy=False, device=device)

    # Loops index all the time, so no call comes between these and their work.
    __getitem__ = getitem
    __setitem__ = setitem

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("len: a 0-d array has no axis to measure or iterate over.")
        return self._shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any, /) -> bool:
        found = self == value
        return bool(xp.any(found) if type(found) is Array else np.asarray(found).any())

    def __divmod__(self, other: Any, /) -> tuple[Array, Array]:
        quotient = self.__floordiv__(other)
        return NotImplemented if quotient is NotImplemented else (quotient, self.__mod__(other))

    def __rdivmod__(self, other: Any, /) -> tuple[Array, Array]:
        quotient = self.__rfloordiv__(other)
        return NotImplemented if quotient is NotImplemented else (quotient, self.__rmod__(other))

    def __abs__(self, /) -> Array:
        result: Array = xp.abs(self)
        return result

    def __neg__(self, /) -> Array:
        result: Array = xp.negative(self)
        return result

    def __pos__(self, /) -> Array:
        result: Array = xp.positive(self)
        return result

    def __invert__(self, /) -> Array:
        result: Array = xp.bitwise_invert(self)
        return result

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
    __lt__ = _operators("less")[0]
    __le__ = _operators("less_equal")[0]
    __gt__ = _operators("greater")[0]
    __ge__ = _operators("greater_equal")[0]
    __eq__ = _operators("equal")[0]  # type: ignore[assignment]
    __ne__ = _operators("not_equal")[0]  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]


dask_chunks.register(Array)
