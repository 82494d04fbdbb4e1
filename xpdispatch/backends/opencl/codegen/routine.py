"""A kernel's loops, operands and code, before a tier is chosen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.codegen.ir import STORED_BYTES, WALKS, Instruction
from xpdispatch.backends.opencl.codegen.math.scalar_ops import transcendental_calls
from xpdispatch.backends.opencl.graph.layout import Shape, Strides
from xpdispatch.backends.opencl.runtime.traits import Traits

BLOCK: Final = 16
"""The steps that a float sum adds plainly."""

_SHORT_CODE: Final = 48


class Operand(NamedTuple):
    """An array as a routine reaches it."""

    slot: int | None
    """Which of the plan's buffers. None if only the position is used."""
    type: str
    """The C type in memory."""
    parts: int
    """The neighbouring numbers at each position, such as the two of a complex one."""
    strides: Strides
    """One for each kept axis and then one for each reduced axis."""
    offset: int = 0
    view: int | None = None
    """The traced view whose offset is added at each launch."""
    limit: int = 0
    """For the bounds of a mask."""

    @property
    def itemsize(self) -> int:
        """The bytes at each position."""
        return STORED_BYTES[self.type] * self.parts


class Store(NamedTuple):
    """Puts the value of an instruction into one part of an operand."""

    operand: int
    part: int
    value: int
    in_loop: bool
    """Whether it happens for each step along the reduced axes, rather than once a row."""
    is_report: bool = False
    """Whether only values other than zero are stored, each over the last."""


class Order(NamedTuple):
    """The order of a reduction, which both tiers follow to give the same bits.

    A row is dealt out to `lanes` accumulators, one element each per step. A CPU starts afresh
    at each run of the last reduced axis. A chunk takes `steps` of the steps. A lane adds
    floats in blocks of `block` steps, and adds the blocks with compensation. Neighbouring
    lanes are then combined in pairs, until one is left.
    """

    along: bool = False
    """Whether vectors lie along the last reduced axis, rather than the last kept one."""
    threads: int = 1
    lanes: int = 1
    steps: int = 1
    chunks: int = 1
    """If more than 1, stores outside the loop put each chunk's rows after the last's."""
    block: int = BLOCK
    """1 where the elements are partial sums, so that two launches lose no more than one."""


class Run(NamedTuple):
    """How some of a GPU's neighbouring work-items share a run of the last axis, elementwise."""

    members: int = 1
    vectors: int = 1
    """Those of each work-item. The members' first ones come first, and then their second ones."""
    is_dealt: bool = False
    """Whether the elements are dealt out one by one, so that lanes are `members` apart."""


@dataclass(frozen=True)
class Routine:
    """Runs `code` at each index of `kept` and `reduced`."""

    kept: Shape
    reduced: Shape
    operands: tuple[Operand, ...]
    code: tuple[Instruction, ...]
    stores: tuple[Store, ...]
    order: Order = field(default_factory=Order)
    tile: int = 1
    """The side of the squares in which the last two axes are taken, for an operand that lies
    along the first of them."""
    run: Run = field(default_factory=Run)
    is_narrow: bool = False
    """Whether a GPU's work-items take single elements, because vectors would not be aligned."""
    overwrites: bool = False
    """Whether it may store into what it loads, and so cannot be run twice."""

    def width(self, traits: Traits) -> int:
        """Return the lanes of a vector."""
        return 1 if self.is_narrow else traits.width

    def is_aligned(self, axis: int, width: int) -> bool:
        """Return whether vectors along an axis are whole, and each one access or a broadcast."""

        def suits(operand: Operand) -> bool:
            others = (operand.offset, *operand.strides[:axis], *operand.strides[axis + 1 :])
            return (
                operand.strides[axis] == operand.parts == 1
                and operand.type not in ("long", "ulong", "double")  # An access has 16 bytes.
                and not any(each % width for each in others)
            )

        moving = (o for o in self.operands if o.slot is not None and o.strides[axis])
        return (self.kept + self.reduced)[axis] % width == 0 and all(map(suits, moving))

    def footprint(self, operand: Operand) -> int:
        """Return how many elements of an operand's buffer are used."""
        shape = self.kept + self.reduced
        extents = (n for n, stride in zip(shape, operand.strides, strict=True) if stride)
        return prod(extents) if operand.slot is not None else 0

    @property
    def rows(self) -> int:
        """The number of kept indices."""
        return prod(self.kept)

    @property
    def size(self) -> int:
        """The number of indices."""
        return prod(self.kept) * prod(self.reduced)

    @cached_property
    def itemsize(self) -> int:
        """The bytes of the widest element in memory."""
        return max((o.itemsize for o in self.operands if o.slot is not None), default=4)

    @cached_property
    def reductions(self) -> list[int]:
        """The positions of the `reduce` instructions."""
        return [i for i, instruction in enumerate(self.code) if instruction.op == "reduce"]

    @cached_property
    def varies(self) -> list[int]:
        """For each instruction, a bit for each axis along which its value may change."""
        kept = (1 << len(self.kept)) - 1
        found: list[int] = []
        for op, _, args, detail in self.code:
            axes = kept if op == "product" else 0
            if op in WALKS:
                strides = self.operands[detail[0]].strides
                axes = sum(1 << axis for axis, stride in enumerate(strides) if stride)
            for arg in args:
                axes |= found[arg]
            found.append(axes & kept if op == "reduce" else axes)
        return found

    @cached_property
    def in_loop(self) -> list[bool]:
        """For each instruction, whether its value changes along a row."""
        return [axes >> len(self.kept) != 0 for axes in self.varies]

    @cached_property
    def is_plain(self) -> bool:
        """Whether it has no mask and no computed index."""
        return not any(each.op in ("inside", "load_indexed") for each in self.code)

    @cached_property
    def is_short(self) -> bool:
        """Whether its code takes little time beside its accesses, and is quick to build."""
        return len(self.code) <= _SHORT_CODE and not transcendental_calls(self.code)

    @cached_property
    def slots(self) -> list[int]:
        """The buffers that the operands lie in."""
        return [*{o.slot: None for o in self.operands if o.slot is not None}]

    @cached_property
    def scalars(self) -> list[tuple[int, int]]:
        """The (scalar, part) of each `scalar` instruction."""
        return [instruction.detail for instruction in self.code if instruction.op == "scalar"]

    @cached_property
    def views(self) -> list[int]:
        """The traced views whose offsets the operands need."""
        return [*{o.view: None for o in self.operands if o.view is not None}]

    @property
    def word_count(self) -> int:
        """The 64-bit words that change between launches: the scalars, then the views' offsets."""
        return len(self.scalars) + len(self.views)

    def keeping(self, stores: Sequence[Store], loads: Mapping[int, int] | None = None) -> Routine:
        """Return only what `stores` need. `loads` replaces instructions by operands."""
        code = list(self.code)
        for position, operand in (loads or {}).items():
            code[position] = Instruction("load", code[position].type, (), (operand, 0))
        needed = {store.value for store in stores}
        for position in reversed(range(len(code))):
            if position in needed:
                needed.update(code[position].args)
        positions = {old: new for new, old in enumerate(sorted(needed))}
        operands: dict[int, int] = {}
        kept = []
        for old in positions:
            op, type, args, detail = code[old]
            if op in WALKS:
                detail = (operands.setdefault(detail[0], len(operands)), detail[1])
            kept.append(Instruction(op, type, tuple(positions[arg] for arg in args), detail))
        renumbered = tuple(
            Store(operands.setdefault(operand, len(operands)), part, positions[value], *rest)
            for operand, part, value, *rest in stores
        )
        return replace(
            self,
            operands=tuple(self.operands[i] for i in operands),
            code=tuple(kept),
            stores=renumbered,
        )

    def with_operands(self, extra: Sequence[Operand]) -> Routine:
        """Return a routine with more operands, after its own."""
        return replace(self, operands=(*self.operands, *extra))
