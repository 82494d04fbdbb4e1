"""The generic tier's programs: the interpreter, its bytecode, and the plain reduction."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import groupby
from math import prod
from string import Template
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.codegen.bytecode.steps import kernel_source
from xpdispatch.backends.opencl.codegen.ir import FLOATS, INTEGERS, MASK, WALKS, Instruction
from xpdispatch.backends.opencl.codegen.math.casts import loaded_type, memory_type
from xpdispatch.backends.opencl.codegen.math.scalar_ops import SCALAR_OPS, Signature, signature_of
from xpdispatch.backends.opencl.codegen.prelude import prelude
from xpdispatch.backends.opencl.codegen.routine import Routine, Store
from xpdispatch.backends.opencl.codegen.schedule import spread
from xpdispatch.backends.opencl.dtypes import STORED
from xpdispatch.backends.opencl.graph.layout import Shape, Strides
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, round_up
from xpdispatch.backends.opencl.planner.group import MAX_OPERANDS
from xpdispatch.backends.opencl.runtime.traits import Traits

_FIELDS: Final = 7
"""An instruction's words: its opcode, its register and five arguments."""

REDUCTIONS: Final = ("add", "multiply", "maximum", "minimum")

_FEWEST_REGISTERS: Final = 64

_REGISTER_TYPE: Final = {memory_type(dtype): loaded_type(dtype) for dtype in STORED}


def _cases() -> dict[Signature, str]:
    """Return the C of each opcode. Moves name their type twice, to share the table's key."""
    cases = {
        Signature(
            "index", "long", "long"
        ): "D.long_ = at[code[2]] + steps[code[2]] * XP_CONVERT(long)(XP_LANE);",
        Signature("constant", MASK, MASK): "D.mask_ = code[2];",
        Signature(
            "inside", "long", MASK
        ): "D.mask_ = LANES & xp_inside(at[code[2]], steps[code[2]], limits[code[2]]);",
        Signature(
            "report", "long", "long"
        ): "xp_report((global long *)memory[buffers[code[2]]], n, D.long_);",
    }
    for type in INTEGERS + FLOATS:
        for op, word in (("scalar", "WORD(code[2])"), ("constant", "code[2]")):
            cases[Signature(op, type, type)] = f"D.{type}_ = XP_WORD_{type}({word});"
        select = Signature("select", type, type).name
        cases[Signature("choose", type, type)] = (
            f"D.{type}_ = {select}(XP_LANES_OF(A.mask_), B.{type}_, C.{type}_);"
        )
    for memory, type in _REGISTER_TYPE.items():
        cases[Signature("load", memory, type)] = (
            f"D.{type}_ = XP_CONVERT({type})(xp_load_{memory}(PLACE({memory})));"
        )
        cases[Signature("pick", memory, type)] = (
            f"D.{type}_ = XP_CONVERT({type})(xp_pick_{memory}(PLACE({memory}), LANES, JUMPS));"
        )
        cases[Signature("store", memory, type)] = (
            f"xp_store_{memory}(PLACE({memory}), XP_CONVERT({memory})(D.{type}_));"
        )
    for signature, entry in SCALAR_OPS.items():
        args = [f"{name}.{signature.operand}_" for name in "ABC"[: entry.arity]]
        if signature.op == "select":
            args[0] = "A.int_"
        cases[signature] = f"D.{signature.result}_ = {signature.name}({', '.join(args)});"
    return cases


_CASES: Final = _cases()
_OPCODES: Final = {signature: opcode for opcode, signature in enumerate(_CASES)}


class Needs(NamedTuple):
    """Which interpreter a routine needs. The smaller ones build much sooner."""

    transcendental: frozenset[str]
    """The float types whose transcendental functions it has."""
    registers: int

    def with_those(self, other: Needs) -> Needs:
        """Return what serves for both."""
        if other.transcendental <= self.transcendental and other.registers <= self.registers:
            return self
        return Needs(self.transcendental | other.transcendental, max(self[1], other[1]))


LEAST: Final = Needs(frozenset(), _FEWEST_REGISTERS)


def width_of(traits: Traits) -> int:
    """Return the interpreter's lanes. A GPU's vectors are four scalars, so one gives their bits."""
    return traits.width if traits.schedule == "cpu" else 1


def interpreter_group(traits: Traits) -> int:
    """Return the interpreter's local size. Steps have one group, so it is large where it can be."""
    is_wide = traits.ptx and traits.schedule == "gpu" and traits.max_work_group >= 512
    return 512 if is_wide else traits.group_size


def interpreter_words(traits: Traits) -> int:
    """Return the words that the interpreter takes as an argument, whatever a routine uses.

    Steps that fit there need no upload, which would double the time of a round trip.
    """
    return 256 if traits.max_parameter_bytes >= 4096 else 80


def _switch(signatures: Iterable[Signature]) -> str:
    cases = "\n".join(f"case {_OPCODES[s]}: {_CASES[s]} break;" for s in signatures)
    return f"switch (opcode) {{\n{cases}\n}}"


def _nested_switch(signatures: list[Signature]) -> str:
    # Mesa turns a switch into nested ifs, and llvmpipe silently skips those past a depth of 80.
    groups = groupby(signatures, lambda signature: _OPCODES[signature] >> 4)
    cases = "\n".join(f"case {high}: {_switch(group)} break;" for high, group in groups)
    return f"switch (opcode >> 4) {{\n{cases}\n}}"


@cache
def interpreter_source(needs: Needs, traits: Traits) -> str:
    """Return the source of the kernel `interpret`."""
    width, fp64 = width_of(traits), traits.fp64

    def is_included(signature: Signature) -> bool:
        entry = SCALAR_OPS.get(signature)
        if entry is not None and entry.is_transcendental:
            return signature.operand in needs.transcendental
        return fp64 or "double" not in signature

    included = [signature for signature in _CASES if is_included(signature)]
    types = [s.operand for s in included if s.op == "scalar"]
    memory = [s.operand for s in included if s.op == "load"]
    return (
        prelude(width, "long", memory, (s for s in included if s in SCALAR_OPS), has_masks=True)
        + f"#define XP_OPERANDS {MAX_OPERANDS}\n#define XP_WORDS {interpreter_words(traits)}\n"
        + f"#define XP_REGISTERS {needs.registers}\n#define XP_FIELDS {_FIELDS}\n"
        + f"#define XP_HAS_WINDOW {int(width == 1 and traits.shares_launches)}\n"
        + Template(template("interpreter", beside=__file__)).substitute(
            members=" ".join(f"XP_VECTOR({type}) {type}_;" for type in types),
            switch=_switch(included) if width > 1 else _nested_switch(included),
        )
        + kernel_source(interpreter_group(traits), fp64, traits.shares_launches)
    )


@cache
def reduction_source(type: str) -> str:
    """Return the source of the kernel `reduce_plain`."""
    signatures = [Signature(op, type, type) for op in REDUCTIONS]
    choices = "".join(f"how == {i} ? {s.name}(a, b) : " for i, s in enumerate(signatures))
    return (
        prelude(1, "long", (), signatures)
        + f"#define T {type}\n#define IS_FLOAT {int(type in FLOATS)}\n"
        + f"XP_INLINE T combine(long how, T a, T b) {{ return {choices}a; }}\n"
        + template("reduce_plain", beside=__file__)
    )


@lru_cache(maxsize=1024)
def _assemble(
    code: tuple[Instruction, ...], stores: tuple[Store, ...], types: tuple[tuple[str, int], ...]
) -> tuple[bytes, Needs]:
    """Return the words of each instruction."""
    last_use = {arg: i for i, instruction in enumerate(code) for arg in instruction.args}
    last_use.update((store.value, len(code)) for store in stores)
    register: list[int] = []
    free: list[int] = []
    used = scalars = 0
    transcendental = set()
    words = array("q")
    for position, instruction in enumerate(code):
        op, type, args, detail = instruction
        signature, fields = Signature(op, type, type), [register[arg] for arg in args]
        if op in WALKS:
            memory, parts = types[detail[0]]
            name = "pick" if op.startswith("load_") else op
            signature, fields = Signature(name, memory, type), [*detail, parts, *fields, -1]
        elif op == "scalar":
            fields, scalars = [scalars], scalars + 1
        elif op == "constant":
            fields = [detail - (detail >> 63 << 64)]
        elif op != "choose":
            signature = signature_of(code, instruction)
            if SCALAR_OPS[signature].is_transcendental:
                transcendental.add(signature.operand)
        free += {register[arg] for arg in args if last_use[arg] == position}
        if not free:
            free, used = [used], used + 1
        register.append(free.pop())
        words.extend([_OPCODES[signature], register[-1], *fields, 0, 0, 0, 0][:_FIELDS])
    for operand, part, value, _, is_report in stores:
        memory, parts = types[operand]
        opcode = _OPCODES[Signature("report" if is_report else "store", memory, code[value].type)]
        words.extend((opcode, register[value], operand, part, parts, 0, 0))
    registers = max(_FEWEST_REGISTERS, 1 << (used - 1).bit_length())
    return words.tobytes(), Needs(frozenset(transcendental), registers)


class Bytecode(NamedTuple):
    """What one launch of the interpreter needs, besides buffers and words."""

    header: list[int]
    """The 64-bit integers that go in front of `code`, to make the program."""
    code: bytes
    needs: Needs
    global_size: int


def assembled(routine: Routine) -> tuple[bytes, Needs]:
    """Return a routine's instructions, and the interpreter that they need."""
    types = tuple([(o.type, o.parts) for o in routine.operands])
    return _assemble(routine.code, routine.stores, types)


def _slots(shape: Shape, width: int) -> int:
    return prod(shape[:-1]) * ceil_div(shape[-1], width)


def _header(
    shape: Shape,
    strides: Sequence[Strides],
    code: bytes,
    slots: int,
    batch: int,
    *columns: Iterable[int],
) -> list[int]:
    """`columns` have each operand's offset, its view's word, its buffer and its limit."""
    header = [len(shape), len(strides), len(code) // (8 * _FIELDS), slots, batch, *shape]
    for column in (*columns, *zip(*strides)):
        header += column
    return header


def plain_header(shape: Shape, strides: Sequence[Strides], code: bytes, width: int) -> list[int]:
    """Return the header for operands that each lie at the start of a buffer of their own."""
    count = len(strides)
    columns = [0] * count, [-1] * count, range(count), [0] * count
    return _header(shape, strides, code, _slots(shape, width), 1, *columns)


def bytecode(routine: Routine, traits: Traits) -> Bytecode:
    """Return the program of a routine with no reduced axes."""
    operands, shape = routine.operands, routine.kept
    code, needs = assembled(routine)
    slots = _slots(shape, width_of(traits))
    global_size, batch = spread(slots, 4 * routine.size * len(routine.code), traits)
    words = {view: len(routine.scalars) + i for i, view in enumerate(routine.views)}
    header = _header(
        shape,
        [o.strides for o in operands],
        code,
        slots,
        batch,
        [o.offset for o in operands],
        [-1 if o.view is None else words[o.view] for o in operands],
        [0 if o.slot is None else routine.slots.index(o.slot) for o in operands],
        [o.limit for o in operands],
    )
    return Bytecode(header, code, needs, round_up(global_size, interpreter_group(traits)))
