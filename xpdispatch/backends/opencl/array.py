"""The public array type: a handle, with NumPy's methods and Python's protocols."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np

from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.interop import dask_chunks, ufuncs
from xpdispatch.backends.opencl.interop.operators import operate, operate_in_place
from xpdispatch.backends.opencl.interop.order import laid_out
from xpdispatch.backends.opencl.methods import Methods
from xpdispatch.backends.opencl.ops.assignment import update
from xpdispatch.backends.opencl.ops.elementwise import quickened, quickened_in_place
from xpdispatch.backends.opencl.ops.indexing import selections
from xpdispatch.backends.opencl.ops.indexing.basic import getitem, setitem
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.protocols import Protocols
from xpdispatch.backends.opencl.state.transfer import to_number, to_numpy
from xpdispatch.plugin import ArrayProtocol, Device


def _short_path(op_name: str, method: str, *, is_reflected: bool = False) -> Callable[..., Array]:
    """Return one of `ArrayProtocol`'s operators, made to record a node with no call to its op."""
    general = getattr(ArrayProtocol, f"__{method}__")
    return quickened(op_name, general, is_reflected=is_reflected)


def _in_place(op_name: str, method: str, forward: Callable[..., Array]) -> Callable[..., Array]:
    return quickened_in_place(op_name, getattr(ArrayProtocol, f"__i{method}__"), forward)


class Array(Methods, Protocols, ArrayProtocol, is_public=True):
    """An array on an OpenCL device, computed when its values are first needed.

    Make one with `xpdispatch.opencl.asarray` or `xpdispatch.to_device`.
    """

    __module__ = "xpdispatch.opencl"
    __slots__ = ()

    def __init__(self) -> None:
        raise TypeError("Array cannot be called. Make one with xpdispatch.opencl.asarray.")

    @property
    def T(self) -> Self:
        """A view with the axes reversed."""
        shape, strides, offset = self._where()
        return self._view(Layout(shape[::-1], strides[::-1], offset))

    def copy(self, order: str = "C") -> Self:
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
    if not TYPE_CHECKING:  # `Handle` declares that it gives the public type.
        __getitem__ = getitem
    __setitem__ = setitem
    _op_table = xp
    _host_copy = to_numpy
    _number = to_number
    _store_result = update
    _operate = operate
    _operate_in_place = operate_in_place

    def __len__(self) -> int:
        return self._shape[0] if self._shape else super().__len__()

    __add__ = _short_path("add", "add")
    __radd__ = _short_path("add", "radd", is_reflected=True)
    __sub__ = _short_path("subtract", "sub")
    __rsub__ = _short_path("subtract", "rsub", is_reflected=True)
    __mul__ = _short_path("multiply", "mul")
    __rmul__ = _short_path("multiply", "rmul", is_reflected=True)
    __truediv__ = _short_path("divide", "truediv")
    __rtruediv__ = _short_path("divide", "rtruediv", is_reflected=True)
    __iadd__ = _in_place("add", "add", __add__)
    __isub__ = _in_place("subtract", "sub", __sub__)
    __imul__ = _in_place("multiply", "mul", __mul__)
    __itruediv__ = _in_place("divide", "truediv", __truediv__)
    __neg__ = _short_path("negative", "neg")
    __and__ = _short_path("bitwise_and", "and")
    __xor__ = _short_path("bitwise_xor", "xor")
    __rshift__ = _short_path("bitwise_right_shift", "rshift")
    __lshift__ = _short_path("bitwise_left_shift", "lshift")
    __rand__ = _short_path("bitwise_and", "rand", is_reflected=True)
    __rxor__ = _short_path("bitwise_xor", "rxor", is_reflected=True)
    __invert__ = _short_path("bitwise_invert", "invert")
    __abs__ = _short_path("abs", "abs")
    __or__ = _short_path("bitwise_or", "or")
    __lt__ = _short_path("less", "lt")
    __le__ = _short_path("less_equal", "le")
    __gt__ = _short_path("greater", "gt")
    __ge__ = _short_path("greater_equal", "ge")
    __eq__ = _short_path("equal", "eq")
    __ne__ = _short_path("not_equal", "ne")


def _selection_operator(op_name: str, method: str, *, is_reflected: bool = False) -> Any:
    counted = getattr(Array, f"__{method}__")

    def operator(x: Array, /, *other: Any) -> Any:
        result = selections.mapped(op_name, (*other, x) if is_reflected else (x, *other))
        return counted(_counted(x), *other) if result is None else result

    return operator


def _selection_operators(op_name: str, method: str) -> tuple[Any, ...]:
    counted = getattr(Array, f"__i{method}__")

    def in_place(x: Array, other: Any, /) -> Any:
        return x if selections.updated(op_name, x, other) else counted(_counted(x), other)

    reflected = _selection_operator(op_name, f"r{method}", is_reflected=True)
    return _selection_operator(op_name, method), reflected, in_place


def _counted(x: Array) -> Array:
    x._read()
    return x


class _Selection(selections.Selection, Array):
    """`x[mask]`, whose elementwise operators leave it uncounted."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        name = ufuncs.elementwise_op(ufunc) if method == "__call__" and not kwargs else None
        if name is not None and (result := selections.mapped(name, inputs)) is not None:
            return result
        return ufuncs.apply(_counted(self), ufunc, method, *inputs, **kwargs)

    __abs__ = _selection_operator("abs", "abs")
    __neg__ = _selection_operator("negative", "neg")
    __add__, __radd__, __iadd__ = _selection_operators("add", "add")
    __sub__, __rsub__, __isub__ = _selection_operators("subtract", "sub")
    __mul__, __rmul__, __imul__ = _selection_operators("multiply", "mul")
    __truediv__, __rtruediv__, __itruediv__ = _selection_operators("divide", "truediv")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _selection_operators("floor_divide", "floordiv")
    __mod__, __rmod__, __imod__ = _selection_operators("remainder", "mod")
    __pow__, __rpow__, __ipow__ = _selection_operators("pow", "pow")


_Selection.__module__, _Selection.__name__ = Array.__module__, "Array"
_Selection.__qualname__ = "Array"

dask_chunks.register(Array)
