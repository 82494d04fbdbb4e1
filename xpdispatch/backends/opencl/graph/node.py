"""The immutable values that arrays refer to, computed or still pending."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any, Final, Protocol

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.layout import Layout, Shape, Strides

# A node's `op` is a hashable tuple that starts with one of these. With the ops of the
# node's arguments it fixes the shape and dtype, and it never holds a scalar's value.
STORED: Final = "stored"  # (STORED, shape, dtype)
FILL: Final = "fill"  # (FILL, shape, dtype) of one scalar
IOTA: Final = "iota"  # (IOTA, shape): each element's position in C order, as int64
MAP: Final = "map"  # (MAP, rule) of nodes and scalars, which broadcast
VIEW: Final = "view"  # (VIEW, shape, strides) of one node, from `offset`
REDUCE: Final = "reduce"  # (REDUCE, how, axes, shape, dtype) of one node
PRODUCT: Final = "product"  # (PRODUCT, product, shape) of stored nodes or views of them
WRITE: Final = "write"  # (WRITE, may be read) of a value and the stored node's view that takes it

_allocate = object.__new__


@dataclass(frozen=True, eq=False)
class Rule:
    """An elementwise op on particular dtypes. There is one instance of each."""

    name: str
    operands: tuple[DType, ...]
    """What the arguments are cast to. A scalar argument has that dtype already."""
    result: DType


class Fault(Protocol):
    """An error that a kernel may have found, to be raised when a value is read."""

    @property
    def is_clear(self) -> bool:
        """Whether it is known by now that there is none."""

    def error(self) -> Exception | None:
        """Wait for the kernel, and return its error if it found one."""

    def note_raised(self) -> None:
        """Record that the error has reached the user."""


class Node:
    """One value: C-ordered elements in `buffer`, or else `op` applied to `args`.

    A scalar argument is its bytes, padded to 8 for each real part. Scalars are never
    shared, so no coincidence of values can change a graph's structure.
    """

    __slots__ = (
        "__weakref__",
        "args",
        "buffer",
        "depth",
        "dtype",
        "faults",
        "keep",
        "offset",
        "op",
        "shape",
    )

    def __init__(
        self, op: tuple[Any, ...], args: tuple[Any, ...], shape: Shape, dtype: DType, depth: int
    ) -> None:
        self.op = op
        self.args = args
        self.shape = shape
        self.dtype = dtype
        self.depth = depth
        """At least the length of the longest chain of pending nodes that ends here."""
        self.buffer: Any = None
        self.offset = 0
        self.keep = False
        """Whether the value is known to be wanted again, so a kernel should store it."""

    faults: tuple[Fault, ...]
    """Set only once the node is stored."""

    @property
    def nbytes(self) -> int:
        """The size of the buffer that holds this value, or would."""
        return prod(self.shape) * self.dtype.itemsize

    @property
    def layout(self) -> Layout:
        """Where a view's elements lie in its argument."""
        return Layout(self.shape, self.op[2], self.offset)

    def store(self, buffer: Any, faults: tuple[Fault, ...]) -> None:
        """Take the computed value, and let go of what it was made from."""
        self.faults = faults
        self.op = (STORED, self.shape, self.dtype)
        self.buffer = buffer
        self.args = ()
        self.depth = 0


def stored(buffer: Any, shape: Shape, dtype: DType, faults: tuple[Fault, ...] = ()) -> Node:
    """Return a node for elements that are in a buffer already."""
    node = Node((STORED, shape, dtype), (), shape, dtype, 0)
    node.buffer = buffer
    node.faults = faults
    return node


def view(base: Node, layout: tuple[Shape, Strides, int]) -> Node:
    """Return a node for some of `base`'s elements."""
    # Loops make many, and the constructor would double the cost.
    node = _allocate(Node)
    node.shape, strides, node.offset = layout
    node.op = (VIEW, node.shape, strides)
    node.args = (base,)
    node.dtype = base.dtype
    node.depth = base.depth + 1
    node.buffer = None
    node.keep = False
    return node
