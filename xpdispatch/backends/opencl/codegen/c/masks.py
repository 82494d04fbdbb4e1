"""What a specialised kernel can skip because of its masks."""

from __future__ import annotations

from itertools import pairwise
from math import prod
from typing import NamedTuple

from xpdispatch.backends.opencl.codegen.routine import Routine


def guards(routine: Routine) -> dict[int, int]:
    """Return the instructions whose values matter only in the lanes of a mask, and those masks."""
    needed: dict[int, int | None] = {store.value: None for store in routine.stores}
    for position in reversed(range(len(routine.code))):
        op, _, args, _ = routine.code[position]
        own = needed.get(position)
        is_ready = own is not None and own < position
        if own is None or not is_ready or routine.in_loop[own] > routine.in_loop[position]:
            own = needed[position] = None
        if op in ("inside", "reduce"):  # A mask may guard others, so it is always computed.
            own = needed[position] = None
        for i, arg in enumerate(args):
            mask = args[0] if op == "choose" and i == 1 else own
            needed[arg] = mask if needed.get(arg, mask) == mask else None
    is_free = [each.op in ("constant", "scalar") for each in routine.code]
    return {i: mask for i, mask in needed.items() if mask is not None and not is_free[i]}


class Interior(NamedTuple):
    """The largest block of a routine's indices in which no mask changes."""

    ranges: dict[int, tuple[int, int]]
    """Its start and stop on each axis that has bounds."""
    holds: dict[int, bool]
    """For each `inside` instruction, whether its own bound holds there."""


def interior(routine: Routine) -> Interior | None:
    """Return the interior of a routine with no reduced axes, if it has most of the indices."""
    bounds = {
        position: (axis, -operand.offset, operand.limit - operand.offset)
        for position, each in enumerate(routine.code)
        if each.op == "inside"
        for operand in [routine.operands[each.detail[0]]]
        for axis, stride in enumerate(operand.strides)
        if stride
    }
    ranges = {}
    for axis in sorted({axis for axis, _, _ in bounds.values()}):
        edges = [edge for other, *pair in bounds.values() if other == axis for edge in pair]
        cells = pairwise(sorted([0, routine.kept[axis], *edges]))
        ranges[axis] = max(cells, key=lambda cell: cell[1] - cell[0])
    inner = prod(stop - start for start, stop in ranges.values())
    if not ranges or 4 * inner < 3 * prod(routine.kept[axis] for axis in ranges):
        return None
    holds = {i: start <= ranges[axis][0] < stop for i, (axis, start, stop) in bounds.items()}
    return Interior(ranges, holds)
