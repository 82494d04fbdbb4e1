"""The OpenCL array: a node of its own, or a view of a storage."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import prod
from typing import TYPE_CHECKING, Any, Final, Literal, overload

import numpy as np

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.budget import watch
from xpdispatch.backends.opencl.engine.evaluate import LOCK
from xpdispatch.backends.opencl.engine.faults import guarded, replacing
from xpdispatch.backends.opencl.engine.streams import stream_to
from xpdispatch.backends.opencl.graph.layout import Layout, Shape, contiguous
from xpdispatch.backends.opencl.graph.node import Keep, Node, stored
from xpdispatch.backends.opencl.graph.node import view as view_node
from xpdispatch.backends.opencl.graph.ops import VIEW
from xpdispatch.backends.opencl.hooks import HOOKS
from xpdispatch.backends.opencl.methods import Methods
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.protocols import Protocols
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.indirect import Indirect
from xpdispatch.backends.opencl.state.sizes import check_room
from xpdispatch.backends.opencl.state.storage import Storage
from xpdispatch.plugin import Device

__all__ = ["HOOKS", "Array"]

_allocate = object.__new__
_NUMBERS: Final = (float, int, complex, np.number, np.bool_)


def _operators(name: str) -> tuple[Callable[[Array, Any], Array], ...]:
    """Return an op as an operator, as a reflected one and as an in-place one."""

    def forward(self: Array, other: Any, /) -> Any:
        if other.__class__ is Array or isinstance(other, _NUMBERS):
            return getattr(xp, name)(self, other)
        return HOOKS["operate"](name, self, other)

    def reflected(self: Array, other: Any, /) -> Any:
        if other.__class__ is Array or isinstance(other, _NUMBERS):
            return getattr(xp, name)(other, self)
        return HOOKS["operate"](name, self, other, is_reflected=True)

    def in_place(self: Array, other: Any, /) -> Any:
        if self._is_scalar:
            return forward(self, other)
        if other.__class__ is Array or isinstance(other, _NUMBERS):
            return HOOKS["update"](name, self, getattr(xp, name)(self, other))
        return HOOKS["operate_in_place"](name, self, other)

    return forward, reflected, in_place


class Array(Methods, Protocols):
    """An array on an OpenCL device, computed when its values are first needed.

    Make one with `xpdispatch.opencl.asarray` or `xpdispatch.to_device`.
    """

    __module__ = "xpdispatch.opencl"
    __slots__ = (
        "__weakref__",
        "_context",
        "_dtype",
        "_is_scalar",
        "_layout",
        "_node",
        "_shape",
        "_storage",
    )

    _context: Context
    _shape: Shape
    _dtype: DType
    _node: Node | None
    """The value, until a view or a partial write needs `_storage` and `_layout` instead."""
    _storage: Storage | Indirect
    _layout: Layout
    _is_scalar: bool
    """Whether this is 0-d where NumPy has a scalar: `+=` rebinds it, and it has no views."""

    def __init__(self) -> None:
        raise TypeError("Array cannot be called. Make one with xpdispatch.opencl.asarray.")

    @staticmethod
    def _of(context: Context, node: Node) -> Array:
        """Return a result. As in NumPy, a 0-d one is a scalar unless its op says otherwise."""
        self = _allocate(Array)
        self._context = context
        self._node = node
        self._shape = node.shape
        self._dtype = node.dtype
        self._is_scalar = not node.shape
        return self

    def _as_array(self) -> Array:
        """Return this new result, as an array even if it is 0-d."""
        self._is_scalar = False
        return self

    def _read(self) -> Node:
        """Return the present value."""
        return self._node or self._storage.read(self._layout)

    def _read_at(self, layout: Layout) -> Node:
        """Return the present value of a non-empty view of this array's memory."""
        node = self._node
        if node is None:
            return self._storage.read(layout)
        return node if layout == contiguous(node.shape) else view_node(node, layout)

    def _shared(self) -> Storage | Indirect:
        """Return the storage, making it if this array has had no views yet."""
        if self._node is not None:
            with LOCK:
                if self._node is not None:
                    self._storage = Storage(self._context, self._node)
                    self._layout = contiguous(self._shape)
                    self._node = None
        return self._storage

    def _where(self) -> Layout:
        """Return where the elements lie in the storage, or would."""
        return contiguous(self._shape) if self._node is not None else self._layout

    def _view(self, layout: Layout) -> Array:
        """Return an array that shares this one's memory, or of a scalar, a copy."""
        shape = layout[0]
        if self._is_scalar:
            copy = self.copy()
            return copy._as_array()._view(layout) if shape else copy
        if 0 in shape:
            nothing = stored(stream_to(self._context).allocate(0), shape, self._dtype)
            return Array._of(self._context, nothing)
        view = _allocate(Array)
        view._context = self._context
        view._shape = shape
        view._dtype = self._dtype
        view._is_scalar = False
        view._storage = self._storage if self._node is None else self._shared()
        view._layout = layout
        view._node = None  # Last, since a recording on another thread may find any array with one.
        return view

    def _indirect(self, storage: Indirect, layout: Layout, dtype: DType) -> Array:
        """Return a non-empty view that reaches this array's memory indirectly."""
        result = self._view(layout)
        result._storage, result._dtype = storage, dtype
        return result

    def _is_broadcast(self) -> bool:
        shape, strides, _ = self._where()
        return 0 not in shape and strides.count(0) > shape.count(1)

    def _check_writable(self, op_name: str) -> None:
        if self._node is None and self._is_broadcast():
            raise ValueError(
                f"{op_name}: this array of shape {self._shape} is a broadcast view, whose "
                "elements share memory, so it is read-only. Write to a copy of it."
            )

    def _write(self, value: Node, part: Layout | None = None) -> None:
        """Take a value of this array's dtype for all its elements, or for a part of them."""
        if 0 in value.shape:
            return
        if value.faults is not None:
            value = guarded(self._context, value, lambda: self._read_at(part or self._where()))
        if value.op is VIEW:
            watch(self._context, value)
        elif part is None:
            value.keep = Keep.UPDATED_IN_PLACE
        if part is not None:
            (self._storage if self._node is None else self._shared()).write(part, value)
            return
        with LOCK:
            if self._node is None:
                self._storage.write(self._layout, value)
            else:
                old = self._node
                old.keep = Keep.NO  # It is the array's state no longer.
                self._node = replacing(self._context, value, old.faults) if old.faults else value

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
        return copy if order == "C" else HOOKS["laid_out"]("copy", copy, order, self)

    def _value(self) -> Array:
        """Return a copy that is a scalar if it is 0-d."""
        node = self._read()
        if node.op is VIEW:
            check_room("copy", self._context, self._shape, self._dtype.itemsize)
            watch(self._context, node)
        return Array._of(self._context, node)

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

    if TYPE_CHECKING:  # `ops.indexing` supplies these.

        def __getitem__(self, key: Any, /) -> Array: ...
        def __setitem__(self, key: Any, value: Any, /) -> None: ...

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
