"""Repeats a routine's code for neighbouring indices, so that they share what they load."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from xpdispatch.backends.opencl.codegen.ir import (
    EVERY_LANE,
    MASK,
    MOMENTS,
    WALKS,
    Code,
    Instruction,
)
from xpdispatch.backends.opencl.codegen.routine import Operand, Routine, Store
from xpdispatch.backends.opencl.planner.group import MAX_BUFFERS, MAX_OPERANDS

_TOGETHER: Final = 4

_MAX_CODE: Final = 32
"""Longer code is bound by its arithmetic, and would need too many registers."""

_MAX_LAYERS: Final = 8
"""The longest masked axis that is unrolled."""


def _moved(operand: Operand, axis: int, start: int, step: int) -> Operand:
    strides = list(operand.strides)
    offset = operand.offset + start * strides[axis]
    strides[axis] *= step
    return operand._replace(strides=tuple(strides), offset=offset)


def _resized(routine: Routine, axis: int, extent: int) -> Routine:
    return replace(routine, kept=(*routine.kept[:axis], extent, *routine.kept[axis + 1 :]))


def _repeated(routine: Routine, copies: Sequence[Sequence[Operand]]) -> Routine:
    """Return the code once for each list of operands, without the masks that became constant."""
    code, stores = Code(), list[Store]()
    operands: dict[Operand, int] = {}
    everywhere, nowhere = (code.emit("constant", MASK, (), m).position for m in (EVERY_LANE, 0))

    def emit(instruction: Instruction, args: tuple[int, ...], own: Sequence[Operand]) -> int:
        op, type, _, detail = instruction
        if op == "inside" and (args[0] == nowhere or not any(own[detail[0]].strides)):
            return args[0] if 0 <= own[detail[0]].offset < own[detail[0]].limit else nowhere
        if op == "choose" and args[0] in (everywhere, nowhere):
            return args[1] if args[0] == everywhere else args[2]
        if op == "load_masked" and args[0] == everywhere:
            op, args = "load", ()
        if op in WALKS:
            detail = (operands.setdefault(own[detail[0]], len(operands)), detail[1])
        return code.emit(op, type, args, detail).position

    for own in copies:
        values: list[int] = []
        for instruction in routine.code:
            values.append(emit(instruction, tuple(values[arg] for arg in instruction.args), own))
        for store in routine.stores:
            operand = operands.setdefault(own[store.operand], len(operands))
            stores.append(store._replace(operand=operand, value=values[store.value]))
    return replace(routine, operands=tuple(operands), code=code.instructions).keeping(stores)


def with_rows_together(routine: Routine) -> list[Routine]:
    """Repeat the code for neighbours on the last kept axis but one, if they share a vector.

    A second routine takes any that are left over. Both keep the order of summation.
    """
    axis = len(routine.kept) - 2
    if axis < 0 or routine.kept[axis] < _TOGETHER or len(routine.code) > _MAX_CODE:
        return [routine]
    shared = [operand for operand in routine.operands if not operand.strides[axis]]
    own = len(routine.operands) - len(shared) + len(routine.reductions)
    if (
        not any(o.strides[axis + 1] and any(o.strides[axis + 2 :]) for o in shared)
        or len(shared) + _TOGETHER * own >= MAX_BUFFERS
        or any(instruction.detail == MOMENTS for instruction in routine.code)
    ):
        return [routine]
    count, rest = divmod(routine.kept[axis], _TOGETHER)
    rows = [[_moved(o, axis, row, _TOGETHER) for o in routine.operands] for row in range(_TOGETHER)]
    main = _repeated(_resized(routine, axis, count), rows)
    last = tuple(_moved(operand, axis, count * _TOGETHER, 1) for operand in routine.operands)
    return [main, replace(_resized(routine, axis, rest), operands=last)] if rest else [main]


def with_layers_together(routine: Routine) -> Routine:
    """Unroll a short axis along which masks change, as that of a stack. Its masks vanish."""
    bounds = [routine.operands[each.detail[0]] for each in routine.code if each.op == "inside"]
    for axis in reversed(range(len(routine.kept))):
        if not any(o.strides[axis] for o in bounds) or routine.kept[axis] > _MAX_LAYERS:
            continue
        count = int(routine.kept[axis])
        layers = [[_moved(o, axis, layer, 0) for o in routine.operands] for layer in range(count)]
        stored = (routine.operands[store.operand] for store in routine.stores)
        by_turns = {o.slot for o in stored if o.view is None and o.strides[axis] == 1}
        unrolled = _interleaved(_repeated(_resized(routine, axis, 1), layers), by_turns, count)
        is_larger = len(unrolled.code) > 2 * len(routine.code) + _MAX_CODE
        return routine if is_larger or len(unrolled.operands) > MAX_OPERANDS else unrolled
    return routine


def _interleaved(routine: Routine, slots: set[int | None], count: int) -> Routine:
    """Make one operand of the `count` that fill a new buffer by turns, to store whole vectors."""
    operands, stores = list(routine.operands), []
    for store in routine.stores:
        operand = operands[store.operand]
        if operand.slot in slots:
            strides = tuple(stride // count for stride in operand.strides)
            whole = Operand(operand.slot, operand.type, operand.parts * count, strides)
            operands += [whole] * (whole not in operands)
            part = int(operand.offset) * operand.parts + store.part
            store = store._replace(operand=operands.index(whole), part=part)
        stores.append(store)
    return replace(routine, operands=tuple(operands)).keeping(stores)
