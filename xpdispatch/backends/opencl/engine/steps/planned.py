"""A plan's small routines, as steps of the shared launch."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from struct import Struct
from typing import Any, Final

from xpdispatch.backends.opencl.codegen.bytecode import assembler
from xpdispatch.backends.opencl.codegen.bytecode.steps import (
    BYTECODE_PACKING,
    HOWS,
    bytecode_head,
    plain_type,
    reduction_form,
)
from xpdispatch.backends.opencl.codegen.routine import Operand, Routine
from xpdispatch.backends.opencl.engine.commands import OVERWRITTEN, Frame, binding
from xpdispatch.backends.opencl.engine.generic import Generic
from xpdispatch.backends.opencl.engine.steps.program import ADDING, plain_operands

_MAX_WORK: Final = 1 << 16
"""The instructions, one element each, that one work-group interprets in the time of a launch."""

_LOOP_WORK: Final = 8
"""What it costs to find an element's places, in instructions."""

_FEWEST: Final = 256
"""A work-group takes as long over fewer elements."""


def is_small(routine: Routine) -> bool:
    """Whether a routine should be steps."""
    for op, type, _, detail in routine.code:
        is_folded = op != "reduce" or (detail in HOWS and plain_type(detail, type))
        if op in ("product", "custom") or not is_folded:
            return False
    most = _MAX_WORK // (len(routine.code) + _LOOP_WORK)
    return most >= _FEWEST and routine.size <= most


class _Interpreted:
    """A step of bytecode."""

    def __init__(
        self, form: int, routine: Routine, needs: assembler.Needs, picked: Callable[[Frame], Any]
    ) -> None:
        self._form, self._needs, self._picked = form, needs, picked
        self._pack = Struct(f"<{len(routine.slots)}q").pack
        self._overwrites, self._scalars = routine.overwrites, routine.scalars
        self._stored: set[Any] = {routine.operands[store.operand].slot for store in routine.stores}

    def run(self, frame: Frame) -> None:
        *buffers, words = self._picked(frame)
        frame.stream.prepare(len(buffers))
        frame.stream.while_doing(ADDING, self._add, frame, buffers, words)

    def _add(self, frame: Frame, buffers: list[Any], words: bytes) -> None:
        program = frame.stream
        program.changed.update(map(frame.buffers.__getitem__, self._stored))
        program.needs = program.needs.with_those(self._needs)
        step = frame.numbers[self._form] + self._pack(*map(program.address, buffers)) + words
        if self._overwrites:
            OVERWRITTEN.extend(map(program.code.extend, (step,)))  # No bytecode runs in between.
        else:
            program.code += step
        program.note_scalars(len(words), ((frame.scalars[i], part) for i, part in self._scalars))


class _Folded:
    """A step that reduces rows."""

    def __init__(self, form: Callable[[list[Any]], bytes], source: Any, result: Any) -> None:
        self._form, self._source, self._result = form, source, result

    def run(self, frame: Frame) -> None:
        frame.stream.prepare()
        frame.stream.while_doing(ADDING, self._add, frame)

    def _add(self, frame: Frame) -> None:
        program, buffers = frame.stream, frame.buffers
        source = program.address(buffers[self._source])
        operands = plain_operands(program.address(buffers[self._result]), source, source)
        program.code += self._form(frame.numbers) + operands


class Shared(Generic):
    """The generic tier's work, on a `Program` as its stream."""

    def _elementwise(self, routine: Routine, bytecode: assembler.Bytecode) -> None:
        header, code, needs, _ = bytecode
        head = bytecode_head(header, code, len(routine.slots), routine.word_count)
        form = self._numbers.add_packed(BYTECODE_PACKING.format(len(header)), head, code)
        picked = binding(routine, b"", notes_scalars=False)
        self._launches.append(_Interpreted(form, routine, needs, picked))

    def _reduce_rows(self, op: str, source: Operand, result: Operand) -> None:
        type, width = plain_type(op, source.type) or "", assembler.width_of(self._traits)
        rows, length = (
            self._numbers.add(prod(n)) for n in (self._routine.kept, self._routine.reduced)
        )

        def form(numbers: list[Any]) -> bytes:
            n = numbers[length]
            return reduction_form(op, type, (numbers[rows],), n, (n, 1), width)

        self._launches.append(_Folded(form, source.slot, result.slot))
