"""An array's handle on its value: a node of its own, or a view of a storage."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING, Any, Self
from weakref import ref

import numpy as np

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.budget import watch
from xpdispatch.backends.opencl.engine.faults import count_guarded, guarded, replacing
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.eager import copied
from xpdispatch.backends.opencl.engine.streams import recording, stream_to
from xpdispatch.backends.opencl.graph.layout import Layout, Shape, contiguous
from xpdispatch.backends.opencl.graph.node import Keep, Node, stored
from xpdispatch.backends.opencl.graph.node import view as view_node
from xpdispatch.backends.opencl.graph.ops import VIEW
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.indirect import Indirect
from xpdispatch.backends.opencl.state.mirror import Mirror
from xpdispatch.backends.opencl.state.sizes import check_room
from xpdispatch.backends.opencl.state.storage import Storage
from xpdispatch.plugin import ArrayProtocol, Device

_allocate = object.__new__
_public: Any


class Handle(ArrayProtocol):
    """What an array holds. It makes every result of the subclass that is the public type."""

    __slots__ = (
        "__weakref__",
        "_context",
        "_dtype",
        "_is_scalar",
        "_layout",
        "_mirror",
        "_node",
        "_selected",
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
    _mirror: Mirror | None
    """Seldom set, and out of date unless it has the array's node. A storage takes it over."""
    _selected: Any
    """For the subclass `Selection`, which must have the same slots."""
    _is_scalar: bool
    """Whether this is 0-d where NumPy has a scalar: `+=` rebinds it, and it has no views."""

    def __init_subclass__(cls, *, is_public: bool = False) -> None:
        global _public
        if is_public:
            _public = cls

    @staticmethod
    def _of(context: Context, node: Node) -> Array:
        """Return a result. As in NumPy, a 0-d one is a scalar unless its op says otherwise."""
        self: Array = _allocate(_public)
        self._context = context
        self._node = node
        self._shape = node.shape
        self._dtype = node.dtype
        self._is_scalar = not node.shape
        return self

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

    if TYPE_CHECKING:
        # The rest of what those layers use of the public type.

        @property
        def real(self) -> Self: ...
        @property
        def imag(self) -> Self: ...
        def astype(self, dtype: Any, *, copy: bool = True) -> Self: ...
        def copy(self, order: str = "C") -> Self: ...
        def conj(self) -> Self: ...
        def item(self) -> Any: ...
        def tolist(self) -> Any: ...
        def transpose(self, *axes: Any) -> Self: ...
        def ravel(self) -> Self: ...
        def reshape(self, *shape: Any) -> Self: ...
        def __getitem__(self, key: Any, /) -> Self: ...
        def __setitem__(self, key: Any, value: Any, /) -> None: ...

    def _as_array(self) -> Self:
        """Return this new result, as an array even if it is 0-d."""
        self._is_scalar = False
        return self

    def _value(self) -> Self:
        """Return a copy that is a scalar if it is 0-d."""
        node = self._read()
        if node.op is VIEW and (copy := copied(self._context, node)) is not None:
            node = copy
        elif node.op is VIEW:
            check_room("copy", self._context, self._shape, self._dtype.itemsize)
            watch(self._context, node)
        return Handle._of(self._context, node)  # type: ignore[return-value]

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
                    self._storage.owner = ref(self)
                    if self._dtype.kind in "iu":
                        self._storage.mirror, self._mirror = getattr(self, "_mirror", None), None
                    self._layout = contiguous(self._shape)
                    self._node = None
        return self._storage

    def _mirrored(self) -> Mirror | None:
        """Return the host's copy of the memory that this array sees, if it has one."""
        if recording() is not None:
            return None  # A replay may have other elements.
        if self._node is not None:
            mirror, node = getattr(self, "_mirror", None), self._node
        elif type(storage := self._storage) is Storage and not storage.writes:
            mirror, node = storage.mirror, storage.node
        else:
            return None
        return mirror if mirror is not None and mirror.node is node else None

    def _where(self) -> Layout:
        """Return where the elements lie in the storage, or would."""
        return contiguous(self._shape) if self._node is not None else self._layout

    def _view(self, layout: Layout) -> Self:
        """Return an array that shares this one's memory, or of a scalar, a copy."""
        shape = layout[0]
        if self._is_scalar:
            copy = self._value()
            return copy._as_array()._view(layout) if shape else copy
        if 0 in shape:
            nothing = stored(stream_to(self._context).allocate(0), shape, self._dtype)
            return Handle._of(self._context, nothing)  # type: ignore[return-value]
        view: Self = _allocate(_public)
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

    def _is_read_only(self) -> bool:
        return self._node is None and (self._storage.is_read_only or self._is_broadcast())

    def _check_writable(self, op_name: str) -> None:
        if self._node is None and self._storage.is_read_only:
            raise ValueError(f"{op_name}: the array is read-only. Write to a copy of it.")
        if self._node is None and self._is_broadcast():
            raise ValueError(
                f"{op_name}: this array of shape {self._shape} is a broadcast view, whose "
                "elements share memory, so it is read-only. Write to a copy of it."
            )

    def _write(self, value: Node, part: Layout | None = None) -> None:
        """Take a value of this array's dtype for all its elements, or for a part of them."""
        if 0 in value.shape:
            return
        if value.faults is not None and not value.faults.is_clear:
            if part is not None:
                count_guarded(self._context, value.faults)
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


Array = Handle
"""What the layers under the public type call an array. They test with `isinstance`."""
