"""The generic tier: a routine as a few launches of kernels that serve every routine.

The interpreter computes what is elementwise. A reduction or a product passes through a
temporary buffer, in the same order of summation as its specialised kernel.
"""

from __future__ import annotations

import struct
from dataclasses import replace
from math import prod
from typing import Any, Final

from xpdispatch.backends.opencl.codegen import bytecode, specialised
from xpdispatch.backends.opencl.codegen.ir import Instruction
from xpdispatch.backends.opencl.codegen.routine import Operand, Order, Routine, Store
from xpdispatch.backends.opencl.codegen.scalar_ops import identity_bits
from xpdispatch.backends.opencl.codegen.schedule import arranged, temporary
from xpdispatch.backends.opencl.engine.launches import Binding, KernelLaunch, Launch, ProductLaunch
from xpdispatch.backends.opencl.graph.group import MAX_OPERANDS
from xpdispatch.backends.opencl.graph.items import Item
from xpdispatch.backends.opencl.graph.layout import contiguous_strides
from xpdispatch.backends.opencl.kernels.elements import round_up
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.traits import Traits

_SERIAL_LIMIT: Final = 256
"""The elements that one of a GPU's work-items may reduce before lanes run in parallel."""


class Generic:
    """A routine's launches in the generic tier. Its temporaries have negative slots."""

    def __init__(
        self, context: Context, traits: Traits, label: str, routine: Routine, product: Item | None
    ) -> None:
        self._context = context
        self._traits = traits
        self._label = label
        self._temporaries: list[int] = []
        self._launches: list[Launch] = []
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

    def run(self, buffers: list[Any], nodes: list[Any], scalars: list[bytes]) -> None:
        """Enqueue the launches."""
        if self._temporaries:
            buffers = buffers + list(map(self._context.allocate, reversed(self._temporaries)))
        for launch in self._launches:
            launch.run(buffers, nodes, scalars)

    def _new_slot(self, nbytes: int) -> int:
        self._temporaries.append(nbytes)
        return -len(self._temporaries)

    def _add(self, operand: Operand) -> int:
        self._routine = self._routine.with_operands([operand])
        return len(self._routine.operands) - 1

    def _result(self, position: int, stores: list[Store]) -> Operand:
        """Return where a reduction or product goes: straight to its output, if that will do."""
        routine, type = self._routine, self._routine.code[position].type
        strides = contiguous_strides(routine.kept) + (0,) * len(routine.reduced)
        for store in stores:
            operand = routine.operands[store.operand]
            if store.value == position and operand == Operand(operand.slot, type, 1, strides):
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
        program, source, global_size = bytecode.bytecode(routine, self._traits)
        # A kernel keeps its arguments, so a buffer from an earlier launch must be replaced.
        spare = [Operand(None, "", 1, ())] * (MAX_OPERANDS - len(routine.operands))
        padding = bytes(8 * (bytecode.WORDS - routine.word_count))
        binding = Binding(routine.with_operands(spare), padding, gaps=True)
        kernel = self._context.kernel("interpret", source, label=self._label)
        fixed = [self._context.constant(program)]
        self._launches.append(
            KernelLaunch(self._label, kernel, self._traits, global_size, binding, fixed)
        )

    def _product(self, item: Item, stores: list[Store]) -> None:
        grid, code = self._routine.kept, self._routine.code
        position = next(i for i, instruction in enumerate(code) if instruction.op == "product")
        result = self._result(position, stores)
        bare = (Instruction("product", result.type),)
        routine = Routine(grid, (), (result,), bare, (Store(0, 0, 0, False),))
        source, geometry, *_ = specialised.epilogue(routine, self._traits, 0)
        binding = Binding(routine, geometry)
        self._launches.append(ProductLaunch(self._context, self._traits, item, source, binding))

    def _reduction(self, position: int, stores: list[Store]) -> None:
        routine, order = self._routine, self._routine.order
        _, type, (value,), op = routine.code[position]
        strides = contiguous_strides(routine.kept + routine.reduced)
        source = temporary(self._new_slot, type, routine.size, strides)
        load = routine.code[value]
        given = routine.operands[load.detail[0]] if load.op == "load" else source
        if given is not source and given == source._replace(slot=given.slot):
            source = given
            self._temporaries.pop()
        else:
            self._interpret([Store(self._add(source), 0, value, True)], in_loop=True)

        rows, result = prod(routine.kept), self._result(position, stores)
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
        how, group = bytecode.REDUCTIONS.index(op), self._traits.group_size
        identity, block = identity_bits(op, source.type), self._routine.order.block
        parameters = struct.pack("<Q9q", identity, how, block, *sizes)
        binding = Binding(Routine((), (), (source, result), (), ()), parameters)
        text = bytecode.reduction_source(source.type)
        kernel = self._context.kernel("reduce_plain", text, label=self._label)
        global_size = round_up(chunks * rows * lanes // together, group)
        self._launches.append(KernelLaunch(self._label, kernel, self._traits, global_size, binding))
