"""The generic tier: a routine as a few launches of kernels that serve every routine.

The interpreter computes what is elementwise. A reduction or a product passes through a
temporary buffer, in the same order of summation as its specialised kernel.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any, Final

from xpdispatch.backends.opencl.codegen.bytecode import assembler
from xpdispatch.backends.opencl.codegen.c import specialised
from xpdispatch.backends.opencl.codegen.ir import Instruction
from xpdispatch.backends.opencl.codegen.math.scalar_ops import identity_bits
from xpdispatch.backends.opencl.codegen.routine import Operand, Order, Routine, Store
from xpdispatch.backends.opencl.codegen.schedule import arranged, temporary
from xpdispatch.backends.opencl.engine.commands import Command, Frame, Launch, ProductCall, binding
from xpdispatch.backends.opencl.engine.interpreters import interpreter
from xpdispatch.backends.opencl.engine.streams import device_of
from xpdispatch.backends.opencl.graph.layout import c_order
from xpdispatch.backends.opencl.kernels.elements import round_up
from xpdispatch.backends.opencl.planner.group import MAX_BUFFERS
from xpdispatch.backends.opencl.planner.items import Item
from xpdispatch.backends.opencl.planner.sizes import Numbers
from xpdispatch.backends.opencl.runtime.traits import Traits

_SERIAL_LIMIT: Final = 256
"""The elements that one of a GPU's work-items may reduce before lanes run in parallel."""


class _Interpretation:
    """A launch of an interpreter, which is chosen at the first run."""

    def __init__(
        self, needs: assembler.Needs, traits: Traits, launch: Callable[[str], Launch]
    ) -> None:
        self._needs, self._traits, self._launch_of = needs, traits, launch
        self._launch: Launch | None = None

    def run(self, frame: Frame) -> None:
        if self._launch is None:
            source = interpreter(device_of(frame.stream), self._needs, self._traits)
            self._launch = self._launch_of(source)
        self._launch.run(frame)


class Generic:
    """A routine's launches in the generic tier. Its temporaries have negative slots."""

    def __init__(
        self, traits: Traits, numbers: Numbers, label: str, routine: Routine, product: Item | None
    ) -> None:
        self._numbers = numbers
        self._traits = traits
        self._label = label
        self._temporaries: list[int] = []
        """For each, the index of its bytes in the plan's numbers."""
        self._launches: list[Command] = []
        self.needs: set[assembler.Needs] = set()
        """Of the interpreters that it launches."""
        self._routine = routine
        self._computed: dict[int, int] = {}
        """For each reduction or product that has been launched, the operand that holds it."""
        stores = list(routine.stores)
        if product is not None:
            self._product(product, stores)
        for position in routine.reductions:
            self._reduction(position, stores)
        # Every load precedes the first store, so a routine may write over its own input.
        self._interpret([store for store in stores if store.in_loop], in_loop=True)
        self._interpret([store for store in stores if not store.in_loop], in_loop=False)

    def run(self, frame: Frame) -> None:
        """Enqueue the launches."""
        buffers, allocate = frame.buffers, frame.stream.allocate
        if self._temporaries:
            frame.buffers = buffers + [allocate(frame.numbers[i]) for i in self._temporaries[::-1]]
        for launch in self._launches:
            launch.run(frame)
        frame.buffers = buffers

    def _new_slot(self, nbytes: int) -> int:
        self._temporaries.append(self._numbers.add(nbytes))
        return -len(self._temporaries)

    def _add(self, operand: Operand) -> int:
        self._routine = self._routine.with_operands([operand])
        return len(self._routine.operands) - 1

    def _result(self, position: int, stores: list[Store]) -> Operand:
        """Return where a reduction or product goes: straight to its output, if that will do."""
        routine, type = self._routine, self._routine.code[position].type
        strides = c_order(routine.kept) + (0,) * len(routine.reduced)
        for store in stores:
            operand = routine.operands[store.operand]
            if (
                store.value == position
                and not store.is_report
                and operand == Operand(operand.slot, type, 1, strides)
            ):
                stores.remove(store)
                self._computed[position] = store.operand
                return operand
        operand = temporary(self._new_slot, type, prod(routine.kept), strides)
        self._computed[position] = self._add(operand)
        return operand

    def _interpret(self, stores: list[Store], *, in_loop: bool) -> None:
        if not stores:
            return
        routine = self._routine.keeping(stores, self._computed)
        shape = routine.kept + routine.reduced if in_loop else routine.kept
        operands = tuple(o._replace(strides=o.strides[: len(shape)]) for o in routine.operands)
        routine = replace(routine, kept=shape, reduced=(), operands=operands, order=Order())
        routine = arranged(routine, self._traits.width)
        self._elementwise(routine, assembler.bytecode(routine, self._traits))

    def _elementwise(self, routine: Routine, bytecode: assembler.Bytecode) -> None:
        header, code, needs, global_size = bytecode
        program = self._numbers.add_packed(f"<{len(header)}q", header, code)
        no_words = bytes(8 * assembler.interpreter_words(self._traits))
        is_spilled = 8 * routine.word_count > len(no_words)
        padding = no_words[8 * routine.word_count :]
        # A kernel keeps its arguments, so a buffer from an earlier launch must be replaced.
        picked = binding(routine, padding, buffers=MAX_BUFFERS, is_spilled=is_spilled)

        def arguments(frame: Frame) -> list[Any]:
            found, uploaded = picked(frame), frame.numbers[program]
            if type(uploaded) is bytes:  # The buffer lives as long as these numbers do.
                uploaded = frame.numbers[program] = device_of(frame.stream).constant(uploaded)
            if is_spilled:
                found.insert(-1, no_words)
            return [*found, uploaded] if is_spilled else [*found, None, uploaded]

        size, overwrites = self._numbers.add(global_size), routine.overwrites
        label, group = self._label, assembler.interpreter_group(self._traits)

        def launch(source: str) -> Launch:
            return Launch(label, "interpret", source, group, size, arguments, overwrites=overwrites)

        self.needs.add(needs)
        self._launches.append(_Interpretation(needs, self._traits, launch))

    def _product(self, item: Item, stores: list[Store]) -> None:
        grid, code = self._routine.kept, self._routine.code
        position = next(i for i, instruction in enumerate(code) if instruction.op == "product")
        result = self._result(position, stores)
        bare = (Instruction("product", result.type),)
        routine = Routine(grid, (), (result,), bare, (Store(0, 0, 0, False),))
        written = specialised.epilogue(routine, self._traits, 0)
        arguments = binding(routine, self._numbers.add_packed(written.packing, written.table))
        self._launches.append(ProductCall(self._traits, item, written.source, arguments))

    def _reduction(self, position: int, stores: list[Store]) -> None:
        routine = self._routine
        _, type, (value,), op = routine.code[position]
        strides = c_order(routine.kept + routine.reduced)
        load = routine.code[value]
        source = routine.operands[load.detail[0]] if load.op == "load" else None
        if source is None or source != Operand(source.slot, type, 1, strides):
            source = temporary(self._new_slot, type, routine.size, strides)
            self._interpret([Store(self._add(source), 0, value, True)], in_loop=True)
        self._reduce_rows(op, source, self._result(position, stores))

    def _reduce_rows(self, op: str, source: Operand, result: Operand) -> None:
        routine, order, type = self._routine, self._routine.order, source.type
        rows = prod(routine.kept)
        runs, length = prod(routine.reduced[:-1]), routine.reduced[-1]
        if self._traits.schedule == "gpu":
            runs, length = 1, runs * length
        lanes, steps, chunks = order.lanes, order.steps, order.chunks
        if self._traits.schedule == "gpu" and lanes > 1 and lanes * steps > _SERIAL_LIMIT:
            by_lane = temporary(self._new_slot, type, chunks * rows * lanes, ())
            self._reduce(op, source, by_lane, (rows, runs, length, lanes, 1, steps, chunks))
            source, rows, runs, length, steps, chunks = by_lane, chunks * rows, 1, lanes, 1, 1
        self._reduce(op, source, result, (rows, runs, length, lanes, lanes, steps, chunks))

    def _reduce(self, op: str, source: Operand, result: Operand, sizes: tuple[int, ...]) -> None:
        rows, _, _, lanes, together, _, chunks = sizes
        how, group = assembler.REDUCTIONS.index(op), self._traits.group_size
        identity, block = identity_bits(op, source.type), self._routine.order.block
        parameters = self._numbers.add_packed("<Q9q", (identity, how, block, *sizes))
        arguments = binding(Routine((), (), (source, result), (), ()), parameters)
        text = assembler.reduction_source(source.type)
        size = self._numbers.add(round_up(chunks * rows * lanes // together, group))
        self._launches.append(Launch(self._label, "reduce_plain", text, group, size, arguments))
