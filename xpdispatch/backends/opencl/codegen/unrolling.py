"""Repeats a routine's code for neighbouring indices, so that they share what they load."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Final

from xpdispatch.backends.opencl.codegen.ir import (
    EVERY_LANE,
    LOADS,
    MASK,
    MOMENTS,
    WALKS,
    Code,
)
from xpdispatch.backends.opencl.codegen.routine import Operand, Routine, Store
from xpdispatch.backends.opencl.planner.group import MAX_BUFFERS, MAX_OPERANDS

_TOGETHER: Final = 4

_MAX_CODE: Final = 32
"""Longer code is bound by its arithmetic, and would need too many registers."""

_MAX_LAYERS: Final = 8
"""The longest masked axis that is unrolled."""

_MUCH_WORK: Final = 1 << 18
"""The indices that repay a kernel for one length of an axis."""


def _moved(operand: Operand, axis: int, start: int, step: int) -> Operand:
    strides = list(operand.strides)
    offset = operand.offset + start * strides[axis]
    strides[axis] *= step
    return operand._replace(strides=tuple(strides), offset=offset)


def _resized(routine: Routine, axis: int, extent: int) -> Routine:
    return replace(routine, kept=(*routine.kept[:axis], extent, *routine.kept[axis + 1 :]))


class _Folder:
    """Writes code again on other operands, without the masks that are constant there."""

    def __init__(self) -> None:
        self.code = Code()
        self.operands: dict[Operand, int] = {}
        self._everywhere, self._nowhere = (
            self.code.emit("constant", MASK, (), lanes).position for lanes in (EVERY_LANE, 0)
        )

    def add(
        self, routine: Routine, own: Sequence[Operand], holds: Mapping[int, bool]
    ) -> list[Store]:
        """Append a routine's code, and return its stores. `holds` settles `inside` instructions."""
        values: list[int] = []
        for position, (op, type, args, detail) in enumerate(routine.code):
            args = tuple(values[arg] for arg in args)
            if op == "inside" and (position in holds or args[0] == self._nowhere):
                values.append(args[0] if holds.get(position) else self._nowhere)
            elif op == "choose" and args[0] in (self._everywhere, self._nowhere):
                values.append(args[1] if args[0] == self._everywhere else args[2])
            elif op in LOADS and args[:1] == (self._nowhere,):
                values.append(self.code.emit("constant", type, (), 0).position)
            else:
                if op == "load_masked" and args[0] == self._everywhere:
                    op, args = "load", ()
                if op in WALKS:
                    detail = (self._number(own[detail[0]]), detail[1])
                values.append(self.code.emit(op, type, args, detail).position)
        return [
            store._replace(operand=self._number(own[store.operand]), value=values[store.value])
            for store in routine.stores
        ]

    def _number(self, operand: Operand) -> int:
        return self.operands.setdefault(operand, len(self.operands))


def _repeated(routine: Routine, copies: Sequence[Sequence[Operand]]) -> Routine:
    """Return the code once for each list of operands."""
    folder, stores = _Folder(), list[Store]()
    for own in copies:
        bounds = ((i, own[e.detail[0]]) for i, e in enumerate(routine.code) if e.op == "inside")
        holds = {
            i: 0 <= bound.offset < bound.limit for i, bound in bounds if not any(bound.strides)
        }
        stores += folder.add(routine, own, holds)
    code = folder.code.instructions
    return replace(routine, operands=tuple(folder.operands), code=code).keeping(stores)


def without_masks(routine: Routine, holds: Mapping[int, bool]) -> Routine:
    """Return a routine on the same operands, for indices at which these bounds hold or do not."""
    folder = _Folder()
    stores = folder.add(routine, routine.operands, holds)
    numbers = [routine.operands.index(operand) for operand in folder.operands]
    code = tuple(
        each._replace(detail=(numbers[each.detail[0]], each.detail[1]))
        if each.op in WALKS
        else each
        for each in folder.code.instructions
    )
    stores = [store._replace(operand=numbers[store.operand]) for store in stores]
    return replace(routine, code=code, stores=tuple(stores))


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
    """Unroll a short axis along which masks change, as that of a stack. Its masks vanish.

    So too a short last axis along which large inputs only repeat, so that vectors are whole.
    """
    bounds = [routine.operands[each.detail[0]] for each in routine.code if each.op == "inside"]
    for axis in reversed(range(len(routine.kept))):
        has_layers = any(o.strides[axis] for o in bounds) or _only_repeats(routine, axis)
        if not has_layers or routine.kept[axis] > _MAX_LAYERS:
            continue
        count = int(routine.kept[axis])
        layers = [[_moved(o, axis, layer, 0) for o in routine.operands] for layer in range(count)]
        stored = (routine.operands[store.operand] for store in routine.stores)
        by_turns = {o.slot for o in stored if o.view is None and o.strides[axis] == 1}
        unrolled = _interleaved(_repeated(_resized(routine, axis, 1), layers), by_turns, count)
        is_larger = len(unrolled.code) > 2 * len(routine.code) + _MAX_CODE
        return routine if is_larger or len(unrolled.operands) > MAX_OPERANDS else unrolled
    return routine


def _only_repeats(routine: Routine, axis: int) -> bool:
    """Whether an axis is the last of much work, and no large input moves along it."""
    if axis != len(routine.kept) - 1 or routine.size < _MUCH_WORK or routine.kept[axis] == 1:
        return False
    stored = {store.operand for store in routine.stores}
    return routine.is_plain and all(
        o.view is None
        if i in stored
        else not o.strides[axis] or _MAX_LAYERS * routine.footprint(o) < routine.size
        for i, o in enumerate(routine.operands)
    )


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
