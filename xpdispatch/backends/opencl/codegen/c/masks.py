"""What a specialised kernel can skip because of its masks and its selects."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise
from math import prod
from typing import Final, NamedTuple, TypeAlias

from xpdispatch.backends.opencl.codegen.ir import MASK, WALKS, Instruction
from xpdispatch.backends.opencl.codegen.math.scalar_ops import SCALAR_OPS, signature_of
from xpdispatch.backends.opencl.codegen.routine import Routine

_WORTH_A_BRANCH: Final = 40
"""The plain instructions that take longer than a test of the lanes and a branch."""

_SLOW_COST, _TRANSCENDENTAL_COST = 6, 20


class Condition(NamedTuple):
    """That a mask has some lane, or that a truth value is true in some lane, or false."""

    position: int
    holds: bool = True


Guard: TypeAlias = tuple[Condition, ...]
"""Conditions that must all hold, the outermost first."""


def guards(routine: Routine) -> dict[int, Guard]:
    """Return the instructions that can be skipped, each with what tells that it cannot."""
    selects = _select_guards(routine) if routine.stores and not routine.reduced else {}
    masks = {} if routine.is_plain else _mask_guards(routine)
    return selects | {i: (Condition(mask), *selects.get(i, ())) for i, mask in masks.items()}


def _select_guards(routine: Routine) -> dict[int, Guard]:
    """Find costly work that only one side of a select needs, as in a function with ranges."""
    code = routine.code
    if sum(_cost(code, each) for each in code) < _WORTH_A_BRANCH:
        return {}
    needed: dict[int, Guard] = {store.value: () for store in routine.stores}
    costs: Counter[Condition] = Counter()
    for position in reversed(range(len(code))):
        op, type, args, _ = code[position]
        is_always_made = op in WALKS or type == MASK or not args
        known = () if is_always_made else needed.get(position, ())
        own = needed[position] = tuple(each for each in known if each.position < position)
        costs.update(dict.fromkeys(own, _cost(code, code[position])))
        for i, arg in enumerate(args):
            guard = (*own, Condition(args[0], i == 1)) if op == "select" and i else own
            needed[arg] = tuple(each for each in needed.get(arg, guard) if each in guard)
    worthy = {i: [c for c in guard if costs[c] >= _WORTH_A_BRANCH] for i, guard in needed.items()}
    return {i: tuple(guard) for i, guard in worthy.items() if guard}


def _cost(code: tuple[Instruction, ...], instruction: Instruction) -> int:
    if not instruction.args:
        return 0
    entry = SCALAR_OPS.get(signature_of(code, instruction))
    if entry is not None and entry.is_transcendental:
        return _TRANSCENDENTAL_COST
    return _SLOW_COST if instruction.op in ("divide", "sqrt") else 1


def _mask_guards(routine: Routine) -> dict[int, int]:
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
