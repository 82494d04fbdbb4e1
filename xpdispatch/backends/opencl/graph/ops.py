"""What a node can be.

An op holds no size, no data and no scalar's value. There is one instance of each, so plans compare
them by identity. Sizes are in the node's `shape` and `geometry`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Final, Literal, NamedTuple

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.layout import Shape, Strides


class Op:
    """How a node's value follows from its arguments."""

    weight: ClassVar[float] = 16.0
    """What a pending node counts for in the budget. Those that take long to plan count more."""

    is_sized: ClassVar[bool] = True
    """Whether the node has sizes of its own, beyond those of its arguments."""


class Stored(Op):
    """Elements in a buffer, in C order."""


class Placeholder(Op):
    """Stands for any input while a template is made. It is never evaluated."""


class Fill(Op):
    """One scalar, repeated."""

    weight = 1.0


class Iota(Op):
    """Each element's position in C order, converted from int64 to the node's dtype."""

    weight = 1.0


@dataclass(frozen=True, eq=False)
class Map(Op):
    """An elementwise formula on particular dtypes. Its nodes and scalars broadcast."""

    weight = 1.0
    is_sized = False

    name: str
    operands: tuple[DType, ...]
    """What the arguments are cast to. A scalar argument has that dtype already."""
    result: DType


@dataclass(frozen=True, eq=False)
class Compound(Map):
    """Several maps as one, with their scalars fixed. Its value is that of the last."""

    parts: tuple[tuple[Map, tuple[int | bytes, ...]], ...]
    """Each map, and its arguments. An integer counts through the operands and then the parts."""


class View(Op):
    """Some of one node's elements. The geometry is their strides, from the node's `offset`."""


@dataclass(frozen=True, eq=False)
class Reduce(Op):
    """One node's elements, combined over some axes by a scalar op."""

    how: str
    axes: tuple[int, ...]


class Box(NamedTuple):
    """A block of an array's indices."""

    start: tuple[int, ...]
    shape: Shape


class Join(Op):
    """Pieces that together cover the result. The geometry is a `Box` for each.

    A piece has its box's elements in C order, in any shape. A later piece hides an earlier one.
    """


class Lookup(NamedTuple):
    """One array of indices in a gather."""

    strides: Strides
    """Its strides along the result's axes."""
    size: int
    """The length of the axis that it indexes. No index is negative or past that."""
    step: int
    """That axis's stride in the source."""


class Indexing(NamedTuple):
    """The geometry of a gather."""

    strides: Strides
    """The source's strides along the result's axes."""
    lookups: tuple[Lookup, ...]


class Gather(Op):
    """Elements of the first argument, chosen by the integers in the others. See `Indexing`."""


@dataclass(frozen=True, eq=False)
class Report(Op):
    """One int64: any value of `test` on the arguments that is not zero, or else zero.

    A kernel that reads all of the first argument gives it as a further output.
    """

    weight = 1.0

    test: Map


@dataclass(frozen=True, eq=False)
class Call(Op):
    """Work for the hand-written kernels of the node's `family`. See `graph.family`."""

    fuses: Literal["prologue", "epilogue"] | None = None
    has_result: bool = True


class Result(Op):
    """A further result of the call that is its argument. The two are evaluated together."""


@dataclass(frozen=True, eq=False)
class Write(Op):
    """Puts the first argument into the second, which is a view of a stored node."""

    is_visible: bool
    """Whether other work may read that view, and so must be ordered against the write."""


STORED: Final = Stored()
PLACEHOLDER: Final = Placeholder()
FILL: Final = Fill()
IOTA: Final = Iota()
VIEW: Final = View()
JOIN: Final = Join()
GATHER: Final = Gather()
CALL: Final = Call()
CALL_IN_PLACE: Final = Call(has_result=False)
CALL_WITH_PROLOGUE: Final = Call("prologue")
PRODUCT: Final = Call("epilogue")
RESULT: Final = Result()
WRITE: Final = Write(is_visible=True)
INITIALISE: Final = Write(is_visible=False)

map_op: Final = cache(Map)
reduce_op: Final = cache(Reduce)
report_op: Final = cache(Report)
