"""The immutable values that arrays refer to, computed or still pending."""

from __future__ import annotations

from math import inf, prod
from typing import Any, Final

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.layout import Layout, Shape, Strides, contiguous
from xpdispatch.backends.opencl.graph.ops import STORED, VIEW, Op

NEVER: Final = inf
"""The `since` of a node that needs no pending work."""

CLOCK: Final = [0.0]
"""The weight of all the pending nodes that have been recorded. See `engine.budget`.

Python adds and compares floats faster than it does large integers.
"""

_allocate = object.__new__


class Node:
    """One value: C-ordered elements in `buffer`, or else `op` applied to `args`.

    A scalar argument is its bytes, padded to 8 for each real part. Scalars are never
    shared, so no coincidence of values can change a graph's structure.
    """

    __slots__ = (
        "__weakref__",
        "args",
        "buffer",
        "dtype",
        "family",
        "faults",
        "geometry",
        "keep",
        "offset",
        "op",
        "shape",
        "since",
    )

    offset: int
    """Of a view."""
    family: Any
    """Of a call."""

    def __init__(
        self,
        op: Op,
        args: tuple[Any, ...],
        shape: Shape,
        dtype: DType,
        geometry: tuple[Any, ...] = (),
    ) -> None:
        self.op = op
        self.args = args
        self.shape = shape
        self.dtype = dtype
        self.geometry = geometry
        """The further sizes that the op describes, as nested tuples of integers."""
        self.buffer: Any = None
        self.faults: Any = None
        """The errors that kernels may find on the way to the value. See `engine.faults`."""
        self.since = NEVER
        """The `CLOCK` when the oldest pending work that it needs was recorded."""
        self.keep: int = Keep.NO

    @property
    def nbytes(self) -> int:
        """The size of the buffer that holds this value, or would."""
        return prod(self.shape) * self.dtype.itemsize

    @property
    def layout(self) -> Layout:
        """Where the elements lie in the buffer of `base`."""
        if self.op is VIEW:
            return Layout(self.shape, self.geometry, self.offset)
        return contiguous(self.shape)

    @property
    def base(self) -> Node:
        """The node that this is a view of, or else itself."""
        base: Node = self.args[0] if self.op is VIEW else self
        return base

    def store(self, buffer: Any) -> None:
        """Take the computed value, and let go of what it was made from."""
        self.op = STORED
        self.buffer = buffer
        self.geometry = self.args = ()
        self.family = None
        self.since = NEVER


class Keep:
    """Why a kernel that computes a value should also store it, if the program still holds it."""

    NO: Final = 0
    COMPUTED_BEFORE: Final = 1
    UPDATED_IN_PLACE: Final = 2


def stored(buffer: Any, shape: Shape, dtype: DType, faults: Any = None) -> Node:
    """Return a node for elements that are in a buffer already."""
    node = Node(STORED, (), shape, dtype)
    node.buffer = buffer
    node.faults = faults
    return node


def view(base: Node, layout: tuple[Shape, Strides, int]) -> Node:
    """Return a node for some of `base`'s elements."""
    # Loops make many, and the constructor would double the cost.
    node = _allocate(Node)
    node.shape, node.geometry, node.offset = layout
    node.op = VIEW
    node.args = (base,)
    node.dtype = base.dtype
    node.faults = base.faults
    node.since = base.since
    if base.buffer is None:
        CLOCK[0] += VIEW.weight
    node.buffer = None
    node.keep = 0
    return node
