"""Lets a CPU take several rows at once, so that they share what it loads."""

from __future__ import annotations

from dataclasses import replace
from typing import Final

from xpdispatch.backends.opencl.codegen.ir import MOMENTS, Code
from xpdispatch.backends.opencl.codegen.routine import Operand, Routine
from xpdispatch.backends.opencl.graph.group import MAX_OPERANDS

_TOGETHER: Final = 4

_MAX_CODE: Final = 32
"""Longer code is bound by its arithmetic, and would need too many registers."""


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
        or len(shared) + _TOGETHER * own >= MAX_OPERANDS
        or any(instruction.detail == MOMENTS for instruction in routine.code)
    ):
        return [routine]

    def moved(operand: Operand, start: int, step: int) -> Operand:
        strides = list(operand.strides)
        offset = operand.offset + start * strides[axis]
        strides[axis] *= step
        return operand._replace(strides=tuple(strides), offset=offset)

    def resized(extent: int) -> Routine:
        return replace(routine, kept=(*routine.kept[:axis], extent, routine.kept[-1]))

    code, stores = Code(), []
    operands: dict[Operand, int] = {}
    for row in range(_TOGETHER):
        renamed = [
            operands.setdefault(moved(o, row, _TOGETHER), len(operands)) for o in routine.operands
        ]
        values: list[int] = []
        for op, type, args, detail in routine.code:
            if op in ("load", "index"):
                detail = (renamed[detail[0]], detail[1])
            values.append(code.emit(op, type, tuple(values[arg] for arg in args), detail).position)
        stores += [
            s._replace(operand=renamed[s.operand], value=values[s.value]) for s in routine.stores
        ]
    count, rest = divmod(routine.kept[axis], _TOGETHER)
    main = replace(
        resized(count), operands=tuple(operands), code=code.instructions, stores=tuple(stores)
    )
    last = tuple(moved(operand, count * _TOGETHER, 1) for operand in routine.operands)
    return [main, replace(resized(rest), operands=last)] if rest else [main]
