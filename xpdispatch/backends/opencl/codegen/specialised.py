"""Writes a routine as OpenCL C of its own.

The source depends on ranks, types and which strides are 0 or 1. Sizes, offsets and scalars
arrive in one struct, because each argument costs host time.
"""

from __future__ import annotations

import struct
from dataclasses import replace
from math import prod
from string import Template
from typing import NamedTuple

from xpdispatch.backends.opencl.codegen.custom import definitions
from xpdispatch.backends.opencl.codegen.ir import BYTES, FLOATS
from xpdispatch.backends.opencl.codegen.prelude import prelude
from xpdispatch.backends.opencl.codegen.routine import Routine, Store
from xpdispatch.backends.opencl.codegen.scalar_ops import Signature, identity_bits, signature_of
from xpdispatch.backends.opencl.codegen.schedule import spread, total_steps
from xpdispatch.backends.opencl.graph.layout import Layout, span
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines
from xpdispatch.backends.opencl.traits import Traits

_SIZES = ("slots", "batch", "columns", "steps", "total_steps", "run_steps", "rows", "log_threads")


class Specialised(NamedTuple):
    """A kernel that takes the routine's buffers, and then its words followed by `geometry`."""

    source: str
    geometry: bytes
    global_size: int


def fused_kernel(routine: Routine, traits: Traits, largest_buffer: int) -> Specialised:
    """Return the kernel `fused`. No buffer has more than `largest_buffer` elements."""
    writer = _Writer(routine, traits, largest_buffer)
    order, kept = routine.order, routine.kept
    columns = kept[-1] if order.along else ceil_div(kept[-1], traits.width)
    outer = [*kept[:-2], *(ceil_div(extent, routine.tile) for extent in kept[-2:-1])]
    slots = order.chunks * prod(outer) * columns
    threads = order.threads * routine.tile
    global_size, batch = spread(slots, routine.size * len(routine.code), traits, threads)
    reduced = routine.reduced or (1,)
    sizes = (
        slots,
        batch,
        columns,
        order.steps,
        total_steps(reduced, order.lanes),
        ceil_div(reduced[-1], order.lanes),
        prod(kept),
        order.threads.bit_length() - 1,
    )
    return Specialised(writer.kernel(), writer.geometry(sizes), global_size)


def epilogue(routine: Routine, traits: Traits, largest_buffer: int) -> Specialised:
    """Return the macros that `graph.product` describes, for a routine over a product's grid."""
    writer = _Writer(routine, traits, largest_buffer)
    return Specialised(writer.epilogue(), writer.geometry((0,) * len(_SIZES)), 0)


def prologue(routine: Routine, traits: Traits, largest_buffer: int) -> Specialised:
    """Return the macros that `engine.prologue` describes, for a routine over one axis."""
    (store,) = routine.stores
    operands = list(routine.operands)
    operands[store.operand] = operands[store.operand]._replace(slot=None)
    writer = _Writer(replace(routine, operands=tuple(operands), stores=()), traits, largest_buffer)
    return Specialised(writer.prologue(store.value), writer.geometry((0,) * len(_SIZES)), 0)


class _Writer:
    def __init__(self, routine: Routine, traits: Traits, largest_buffer: int) -> None:
        self.routine = routine
        self.traits = traits
        self.width = traits.width
        self.rank = len(routine.kept)
        self.shape = routine.kept + routine.reduced
        self.vector_axis = len(self.shape) - 1 if routine.order.along else self.rank - 1
        # 64-bit division is slow on a GPU. The margin covers complex parts and rounding up.
        reach = max(span(Layout(self.shape, o.strides, o.offset))[1] for o in routine.operands)
        self.index_type = "int" if max(routine.size, largest_buffer, reach) < 2**30 else "long"
        self.words = {scalar: i for i, scalar in enumerate(routine.scalars)}
        self.signatures: set[Signature] = set()
        self.in_loop: list[bool] = []
        self.phase: list[int] = []
        """For each instruction, the passes over the row that must have finished."""
        for op, _, args, detail in routine.code:
            varies = op in ("load", "index") and any(
                routine.operands[detail[0]].strides[self.rank :]
            )
            self.in_loop.append(op != "reduce" and (varies or any(self.in_loop[a] for a in args)))
            self.phase.append(max((self.phase[a] for a in args), default=0) + (op == "reduce"))

    def geometry(self, sizes: tuple[int, ...]) -> bytes:
        numbers = [*sizes, *self.shape]
        for operand in self.routine.operands:
            numbers += (*operand.strides, operand.offset)
        numbers += [0] * (len(numbers) % 2)
        return struct.pack(f"<{len(numbers)}{'i' if self.index_type == 'int' else 'q'}", *numbers)

    def kernel(self) -> str:
        routine, group = self.routine, self.traits.group_size
        last = self.rank - 1
        if routine.order.along:
            body = [f"const xp_index i{last} = column;", "const int n = 1;"]
        else:
            body = [f"const xp_index i{last} = column * {self.width};", self._lanes(last)]
        body += self._rows()
        if routine.tile > 1:
            body = [f"XP_EACH_IN_TILE(i{last - 1}, xp.shape[{last - 1}]) {{", *body, "}"]
        widest = max((BYTES[routine.code[i].type] for i in routine.reductions), default=4)
        settings = {
            "XP_GROUP": group,
            "XP_LOG_GROUP": group.bit_length() - 1,
            "XP_REDUCES": int(bool(routine.reduced)),
            "XP_ALONG": int(routine.order.along),
            "XP_IS_FLAT": int(self.rank == 1 and routine.order.chunks == 1),
            "XP_SCRATCH": ("uint" if widest == 4 else "ulong")
            + ("" if routine.order.along else "4"),
        }
        kernel = Template(template(f"fused_{self.traits.schedule}")).substitute(
            parameters=self._parameters(), locate=self._locate(), body="\n".join(body)
        )
        macros = settings if self.traits.schedule == "gpu" else {}
        return self._header() + defines(**macros, XP_TILE=routine.tile) + kernel

    def _locate(self) -> str:
        """Return the code that takes `rest` apart into indices, and leaves the chunk in it."""
        lines = []
        for axis in reversed(range(self.rank - 1)):
            name, extent = f"i{axis}", f"xp.shape[{axis}]"
            if axis == self.rank - 2 and self.routine.tile > 1:
                name, extent = "tile", f"(({extent} + XP_TILE - 1) / XP_TILE)"
            if axis == 0 and self.routine.order.chunks == 1:
                lines.append(f"const xp_index {name} = rest; rest = 0;")
            else:
                lines.append(f"const xp_index {name} = rest % {extent}; rest /= {extent};")
        return "\n".join(lines)

    def epilogue(self) -> str:
        routine = self.routine
        body = "\n".join(self._rows())
        type = next(each.type for each in routine.code if each.op == "product")
        buffers = [f"xp_m{i}" for i, o in enumerate(routine.operands) if o.slot is not None]
        return (
            f"{self._header()}XP_INLINE void xp_epilogue({self._parameters()}, xp_index i0, "
            f"xp_index i1, xp_index i2, int n, {type}{self.width} result) {{\n"
            f"const bool is_first = true;\n{body}\n}}\n"
            f"#define EPILOGUE_PARAMS {self._parameters()}\n"
            "#define EPILOGUE(i0, i1, i2, n, value) "
            f"xp_epilogue({', '.join(buffers)}, xp, i0, i1, i2, n, value)\n"
        )

    def prologue(self, result: int) -> str:
        body = "\n".join(self._rows())
        buffers = [f"xp_m{i}" for i, o in enumerate(self.routine.operands) if o.slot is not None]
        return (
            f"{self._header()}XP_INLINE {self.routine.code[result].type}{self.width} "
            f"xp_prologue({self._parameters()}, xp_index i0, int n) {{\n"
            f"const bool is_first = true;\n{body}\nreturn v{result};\n}}\n"
            f"#define PROLOGUE_PARAMS {self._parameters()}\n"
            f"#define PROLOGUE(i, n) xp_prologue({', '.join([*buffers, 'xp'])}, i, n)\n"
        )

    def _header(self) -> str:
        operands, words, rank = self.routine.operands, self.routine.word_count, len(self.shape)
        # Mesa gets a struct's size wrong if it has padding at its end, or an array of arrays.
        count = len(operands) * (rank + 1)
        count += (len(_SIZES) + rank + count) % 2
        types = [operand.type for operand in operands if operand.slot is not None]
        return (
            prelude(self.width, self.index_type, types, self.signatures)
            + definitions(self.routine.code, self.width)
            + f"typedef struct {{\n{f'ulong words[{words}];' if words else ''}\n"
            f"xp_index {', '.join(_SIZES)}, shape[{rank}], at[{count}];\n"
            "} xp_parameters;\n"
        )

    def _parameters(self) -> str:
        written = {store.operand for store in self.routine.stores}
        buffers = [
            f"global {'' if i in written else 'const '}{operand.type} *xp_m{i}"
            for i, operand in enumerate(self.routine.operands)
            if operand.slot is not None
        ]
        return ", ".join([*buffers, "const xp_parameters xp"])

    def _lanes(self, axis: int) -> str:
        return f"const int n = min((xp_index){self.width}, xp.shape[{axis}] - i{axis});"

    def _stride(self, operand: int, axis: int) -> str:
        stride = self.routine.operands[operand].strides[axis]
        if axis == self.vector_axis and self.shape[axis] == 1:
            return "1"  # Any stride would do, and this one is shared with longer arrays.
        if axis == self.vector_axis and stride in (0, 1):
            return str(stride)
        return self._entry(operand, axis)

    def _entry(self, operand: int, axis: int) -> str:
        """Return an operand's stride, or its offset for the axis after the last."""
        return f"xp.at[{operand * (len(self.shape) + 1) + axis}]"

    def _place(self, operand: int, part: int, in_loop: bool, shift: str = "") -> tuple[str, str]:
        """Return an operand's position, and the step between its lanes."""
        axes = range(self.rank, len(self.shape)) if in_loop else ()
        at = f"at{operand}{shift}" + "".join(f" + i{a} * {self._stride(operand, a)}" for a in axes)
        has_lanes = in_loop or not self.routine.order.along
        step = self._stride(operand, self.vector_axis) if has_lanes else "0"
        if self.routine.operands[operand].parts == 1:
            return at, step
        return f"({at}) * 2 + {part}", step if step == "0" else f"{step} * 2"

    def _call(self, signature: Signature) -> str:
        self.signatures.add(signature)
        return signature.name

    def _splat(self, type: str, word: str) -> str:
        return f"({type}{self.width})(XP_WORD_{type}({word}))"

    def _value(self, position: int) -> str:
        instruction = self.routine.code[position]
        op, type, args, detail = instruction
        vector = f"{type}{self.width}"
        if op == "scalar":
            value = self._splat(type, f"xp.words[{self.words[detail]}]")
        elif op == "constant":
            value = self._splat(type, f"{detail:#x}UL")
        elif op == "product":
            value = "result"
        elif op == "custom":
            value = f"{detail.name}({', '.join(f'v{arg}' for arg in args)})"
        elif op in ("load", "index"):
            i, part = detail
            at, step = self._place(i, part, self.in_loop[position])
            if op == "index":
                value = f"(long)({at}) + (long)({step}) * convert_{vector}(XP_LANE)"
            elif step == "0":
                value = f"({vector})(({type})xp_m{i}[{at}])"
            else:
                memory = self.routine.operands[i].type
                value = f"convert_{vector}(xp_load_{memory}(xp_m{i}, {at}, {step}, n))"
        else:
            function = self._call(signature_of(self.routine.code, instruction))
            value = f"{function}({', '.join(f'v{arg}' for arg in args)})"
        return f"const {vector} v{position} = {value};"

    def _store(self, store: Store) -> str:
        is_partial = self.routine.order.chunks > 1 and not store.in_loop
        shift = " + rest * xp.rows" if is_partial else ""
        at, step = self._place(store.operand, store.part, store.in_loop, shift)
        type = self.routine.operands[store.operand].type
        value = f"convert_{type}{self.width}(v{store.value})"
        return f"xp_store_{type}(xp_m{store.operand}, {at}, {step}, n, {value});"

    def _rows(self) -> list[str]:
        """Return the code for one slot: what is the same along a row, and the passes over it."""
        routine, lines = self.routine, []
        views = iter(range(len(self.words), routine.word_count))
        for i, operand in enumerate(routine.operands):
            terms = [self._entry(i, len(self.shape))]
            terms += [f"i{axis} * {self._stride(i, axis)}" for axis in range(self.rank)]
            if operand.view is not None:
                terms.append(f"(xp_index)xp.words[{next(views)}]")
            lines.append(f"const xp_index at{i} = {' + '.join(terms)};")
        # Storing only in the last pass lets a routine write over its own input.
        stores = [store for store in routine.stores if store.in_loop]
        phases = [self.phase[i] for i in routine.reductions]
        passes = max([0, *phases, *(self.phase[store.value] + 1 for store in stores)])
        for phase in range(passes + 1):
            lines += [
                self._value(i)
                for i, instruction in enumerate(routine.code)
                if self.phase[i] == phase and not self.in_loop[i] and instruction.op != "reduce"
            ]
            if phase < passes:
                reductions = [i for i in routine.reductions if self.phase[i] == phase + 1]
                lines += self._pass(reductions, stores if phase == passes - 1 else [])
        once = [self._store(store) for store in routine.stores if not store.in_loop]
        return [*lines, "if (is_first) {", *once, "}"]

    def _pass(self, reductions: list[int], stores: list[Store]) -> list[str]:
        code, along, last = self.routine.code, self.routine.order.along, len(self.shape) - 1
        needed = {code[i].args[0] for i in reductions} | {store.value for store in stores}
        for position in reversed(range(len(code))):
            if position in needed and self.in_loop[position]:
                needed.update(code[position].args)

        step = ["xp_index run = rest * xp.steps + step, turn = run;"]
        if last > self.rank:
            step.append("run /= xp.run_steps; turn -= run * xp.run_steps;")
        for axis in reversed(range(self.rank, last)):
            step.append(
                f"const xp_index i{axis} = run % xp.shape[{axis}]; run /= xp.shape[{axis}];"
            )
        step.append(
            f"const xp_index i{last} = (turn * threads + thread) * {self.width if along else 1};"
        )
        if self.traits.schedule == "gpu":
            step.append(f"if (i{last} >= xp.shape[{last}]) continue;")
        if along:
            step.append(self._lanes(last))
        step += [self._value(i) for i in sorted(needed) if self.in_loop[i]]
        pieces = [self._accumulator(i) for i in reductions]
        return [
            *(piece.start for piece in pieces),
            "for (xp_index block = 0; block < steps; block += XP_BLOCK) {",
            *(piece.open_block for piece in pieces),
            "for (xp_index step = block; step < min(block + XP_BLOCK, steps); step++) {",
            *step,
            *(piece.step for piece in pieces),
            *map(self._store, stores),
            "}",
            *(piece.close_block for piece in pieces),
            "}",
            *(piece.finish for piece in pieces),
        ]

    def _accumulator(self, position: int) -> _Accumulator:
        _, type, (source,), op = self.routine.code[position]
        along, vector, total = self.routine.order.along, f"{type}{self.width}", f"v{position}"
        combine = self._call(Signature(op, type, type))
        identity = self._splat(type, f"{identity_bits(op, type):#x}UL")
        value = f"v{source}"
        if along:
            select = self._call(Signature("select", type, type))
            value = f"(n == {self.width} ? {value} : {select}(XP_LANE < n, {value}, {identity}))"
        finish = f"XP_FOLD({combine}, {total});" if along else ""
        if self.traits.schedule == "gpu":
            shared = f"{type}, .s0" if along else f"{vector}, .s0123"
            finish += f" XP_SHARE({vector}, {shared}, {combine}, {total})"
        start = f"{vector} {total} = {identity};"
        if op != "add" or type not in FLOATS:
            return _Accumulator(start, "", f"{total} = {combine}({total}, {value});", "", finish)
        error, block = f"error{position}", f"block{position}"
        return _Accumulator(
            f"{start} {vector} {error} = {identity};",
            f"{vector} {block} = {identity};",
            f"{block} = {combine}({block}, {value});",
            f"XP_ADD_BLOCK({vector}, {total}, {error}, {block})",
            f"{total} = XP_COMPENSATED({vector}, {total}, {error}); {finish}",
        )


class _Accumulator(NamedTuple):
    """A reduction's statements, by their place in a pass."""

    start: str
    open_block: str
    step: str
    close_block: str
    finish: str
