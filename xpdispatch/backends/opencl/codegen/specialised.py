"""Writes a routine as OpenCL C of its own.

The source depends on ranks, types and which strides are 0 or 1; that of a GPU's reduction also on
whether its rows are aligned, and how much of one it keeps in registers. Sizes, offsets and scalars
arrive in one struct, because each argument costs host time.
"""

from __future__ import annotations

import struct
from dataclasses import replace
from math import prod
from string import Template
from typing import NamedTuple

from xpdispatch.backends.opencl.codegen.custom import definitions
from xpdispatch.backends.opencl.codegen.ir import BYTES, MOMENTS, PACKING
from xpdispatch.backends.opencl.codegen.passes import Passes
from xpdispatch.backends.opencl.codegen.prelude import prelude
from xpdispatch.backends.opencl.codegen.routine import Routine
from xpdispatch.backends.opencl.codegen.schedule import spread
from xpdispatch.backends.opencl.codegen.statements import Statements
from xpdispatch.backends.opencl.codegen.tiles import Tile
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines
from xpdispatch.backends.opencl.traits import Traits


class Specialised(NamedTuple):
    """A kernel that takes the routine's buffers, and then its words followed by `geometry`."""

    source: str
    geometry: bytes
    global_size: int
    overflow: bytes = b""
    """A table too large for the device's arguments, which a last one points to."""


def fused_kernel(routine: Routine, traits: Traits, largest_buffer: int) -> Specialised:
    """Return the kernel `fused`. No buffer has more than `largest_buffer` elements."""
    text, order = Statements(routine, traits, largest_buffer), routine.order
    units = [1] * text.rank
    if routine.tile > 1:
        units[-2:] = [routine.tile] * 2
    elif not order.along:
        units[-1] = text.width
    slots = order.chunks * prod(map(ceil_div, routine.kept, units))
    threads = traits.group_size if routine.tile > 1 else order.threads
    global_size, batch = spread(slots, routine.size * len(routine.code), traits, threads)

    body = _locate(text, units)
    log_threads = str(order.threads.bit_length() - 1)
    if routine.tile > 1:
        body += Tile(text).lines()
    else:
        body.append("const int n = 1;" if order.along else text.count_lanes(text.rank - 1))
        body += (passes := Passes(text)).lines()
        if routine.reduced and not (passes.is_resident and order.along):
            log_threads = text.number("threads", int(log_threads))
    settings: dict[str, object] = {"XP_SLOTS": text.number("slots", slots)}
    if text.is_gpu:
        widest = max((BYTES[routine.code[i].type] for i in routine.reductions), default=4)
        settings.update(
            XP_GROUP=traits.group_size,
            XP_LOG_GROUP=traits.group_size.bit_length() - 1,
            XP_LOG_THREADS=log_threads,
            XP_REDUCES=bool(routine.reduced),
            XP_ALONG=order.along,
            XP_IS_TILED=routine.tile > 1,
            XP_SCRATCH=("uint" if widest == 4 else "ulong") + ("" if order.along else text.lanes),
        )
    else:
        settings.update(XP_BATCH=text.number("batch", batch))

    table, parameters = _packed(text), _parameters(text)
    nbytes = 8 * (len(routine.operands) + routine.word_count) + len(table)
    overflows = nbytes > traits.max_parameter_bytes
    kernel = Template(template(f"fused_{traits.schedule}")).substitute(
        parameters=parameters + ", global const xp_index *xp_table" * overflows,
        body="\n".join(filter(None, body)),
    )
    source = _header(text, overflows=overflows) + defines(**settings) + kernel
    if overflows:
        return Specialised(source, bytes(8), global_size, table)
    return Specialised(source, table, global_size)


def epilogue(routine: Routine, traits: Traits, largest_buffer: int) -> Specialised:
    """Return the macros that `graph.product` describes, for a routine over a product's grid."""
    text = Statements(routine, traits, largest_buffer)
    type = next(each.type for each in routine.code if each.op == "product")
    own = {"i0": "xp_index", "i1": "xp_index", "i2": "xp_index", "n": "int"}
    return _function(text, "epilogue", {**own, "result": type + text.lanes})


def prologue(routine: Routine, traits: Traits, largest_buffer: int) -> Specialised:
    """Return the macros that `engine.prologue` describes, for a routine over one axis."""
    (store,) = routine.stores
    operands = list(routine.operands)
    operands[store.operand] = operands[store.operand]._replace(slot=None)
    text = Statements(replace(routine, operands=tuple(operands), stores=()), traits, largest_buffer)
    return _function(text, "prologue", {"i0": "xp_index", "n": "int"}, store.value)


def _function(text: Statements, name: str, own: dict[str, str], result: int = -1) -> Specialised:
    """Return a routine as a function for another family's kernel, and the macros that call it."""
    body = "\n".join(Passes(text).lines() + [f"return v{result};"] * (result >= 0))
    table, parameters, names = _packed(text), _parameters(text), ", ".join(own)
    declared = "".join(f", {type} {each}" for each, type in own.items())
    buffers = [f"xp_m{i}" for i, o in enumerate(text.routine.operands) if o.slot is not None]
    source = (
        f"{_header(text)}XP_INLINE {text.vector(result) if result >= 0 else 'void'} "
        f"xp_{name}({parameters}{declared}) {{\nconst bool is_first = true;\n{body}\n}}\n"
        f"#define {name.upper()}_PARAMS {parameters}\n"
        f"#define {name.upper()}({names}) xp_{name}({', '.join([*buffers, 'xp', names])})\n"
    )
    return Specialised(source, table, 0)


def _locate(text: Statements, units: list[int]) -> list[str]:
    """Take `slot` apart into the kept axes' indices, and the chunk."""
    names = [f"i{axis}" for axis in range(text.rank)]
    if text.routine.tile > 1:
        names[-2:] = ["top", "left"]
    is_split = text.routine.order.chunks > 1
    lines = ["xp_index rest = slot;"]
    for axis in reversed(range(not is_split, text.rank)):
        lines += text.split("rest", names[axis], axis, units[axis])
    outermost = "chunk = rest" if is_split else f"{names[0]} = rest * {units[0]}"
    return [*lines, f"const xp_index {outermost};"]


def _packed(text: Statements) -> bytes:
    # Mesa gets a struct's size wrong if it has padding at its end.
    text.table += [0] * (len(text.table) % 2 if text.table else 2)
    return struct.pack(f"<{len(text.table)}{PACKING[text.index_type]}", *text.table)


def _header(text: Statements, *, overflows: bool = False) -> str:
    routine, words = text.routine, text.routine.word_count
    types = [operand.type for operand in routine.operands if operand.slot is not None]
    moments = {text.vector(i) for i in routine.reductions if routine.code[i].detail == MOMENTS}
    members = f"ulong words[{words}]; " if words else ""
    members += "ulong spare;" if overflows else f"xp_index table[{len(text.table)}];"
    return (
        prelude(text.width, text.index_type, types, text.signatures)
        + definitions(routine.code, text.width)
        + (template("fused_moments") if moments else "")
        + "".join(f"XP_DEFINE_MOMENTS({vector})\n" for vector in sorted(moments))
        + f"typedef struct {{ {members} }} xp_parameters;\n"
        + ("" if overflows else "#define xp_table xp.table\n")
    )


def _parameters(text: Statements) -> str:
    written = {store.operand for store in text.routine.stores}
    buffers = [
        f"global {'' if i in written else 'const '}{operand.type} *xp_m{i}"
        for i, operand in enumerate(text.routine.operands)
        if operand.slot is not None
    ]
    return ", ".join([*buffers, "const xp_parameters xp"])
