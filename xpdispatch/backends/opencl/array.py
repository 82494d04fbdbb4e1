"""The public array type: a handle, with NumPy's methods and Python's protocols."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any, Literal, overload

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
from xpdispatch.backends.opencl.state.transfer import to_numpy
from xpdispatch.plugin import ArrayProtocol, Device


def _short_paths(name: str, word: str) -> tuple[Callable[[Array, Any], Array], ...]:
    """Return an operator and its reflection, which record a node with no call to their op."""
    forward, reflected = (getattr(ArrayProtocol, f"__{r}{word}__") for r in ("", "r"))
    return quickened(name, forward), quickened(name, reflected, is_reflected=True)


class Array(Handle, Methods, Protocols, ArrayProtocol):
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

    # What `ArrayProtocol` builds on. Loops use these all the time, so no call comes in between.
    __getitem__ = getitem
    __setitem__ = setitem
    _op_table = xp
    _host_copy = to_numpy
    _store_result = update
    _operate = operate
    _operate_in_place = operate_in_place

    __add__, __radd__ = _short_paths("add", "add")
    __sub__, __rsub__ = _short_paths("subtract", "sub")
    __mul__, __rmul__ = _short_paths("multiply", "mul")
    __truediv__, __rtruediv__ = _short_paths("divide", "truediv")


dask_chunks.register(Array)
