"""Writes a routine as OpenCL C of its own.

The source depends on ranks, types and which strides are 0 or 1; that of a GPU's reduction also on
whether its rows are aligned, and how much of one it keeps in registers. Sizes, offsets and scalars
arrive in one struct, because each argument costs host time.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from string import Template
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.codegen.c import vectors
from xpdispatch.backends.opencl.codegen.c.passes import Passes
from xpdispatch.backends.opencl.codegen.c.statements import Statements
from xpdispatch.backends.opencl.codegen.c.tiles import Tile, tile_shape
from xpdispatch.backends.opencl.codegen.ir import BYTES, MOMENTS, PACKING
from xpdispatch.backends.opencl.codegen.math.custom import definitions
from xpdispatch.backends.opencl.codegen.math.scalar_ops import transcendental_calls
from xpdispatch.backends.opencl.codegen.prelude import prelude
from xpdispatch.backends.opencl.codegen.routine import Routine
from xpdispatch.backends.opencl.codegen.schedule import spread
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines
from xpdispatch.backends.opencl.runtime.traits import Traits

_MAX_INLINED: Final = 64
"""The calls of transcendental functions past which a kernel keeps one copy of each, to build in
seconds."""


class Specialised(NamedTuple):
    """A kernel that takes the routine's buffers, and then its words followed by `table`."""

    source: str
    table: list[int]
    packing: str
    """The table's format in the `struct` module."""
    global_size: int = 0
    is_spilled: bool = False
    """Whether the words and the table are too long for an argument, and so lie in a buffer."""


def fused_kernel(routine: Routine, traits: Traits, largest_buffer: int) -> Specialised:
    """Return the kernel `fused`. No buffer has more than `largest_buffer` elements."""
    text, order = Statements(routine, traits, largest_buffer), routine.order
    units = [1] * text.rank
    if routine.tile > 1:
        units[-2:] = tile_shape(routine, traits)
    elif not order.along:
        units[-1] = text.width * routine.run.members * routine.run.vectors
    slots = order.chunks * prod(map(ceil_div, routine.kept, units))
    threads = traits.group_size if routine.tile > 1 else order.threads * routine.run.members
    global_size, batch = spread(slots, routine.size * len(routine.code), traits, threads)

    body = _locate(text, units)
    log_threads: object = order.threads.bit_length() - 1
    if routine.tile > 1:
        body += Tile(text).lines()
    elif routine.reduced:
        body.append("const int n = 1;" if order.along else text.count_lanes(text.rank - 1))
        body += (passes := Passes(text)).lines()
        if not (passes.is_resident and order.along):
            log_threads = text.number("threads", order.threads.bit_length() - 1)
    elif text.is_gpu:
        before, after = _staging(text)
        body += [*before, *vectors.on_gpu(text), *after]
    else:
        body += vectors.on_cpu(text)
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
            XP_MEMBERS=routine.run.members,
            XP_IS_STAGED=bool(text.staged),
            XP_SCRATCH=("uint" if widest == 4 else "ulong") + ("" if order.along else text.lanes),
        )
    else:
        settings.update(XP_BATCH=text.number("batch", batch))

    packing = _padded(text)
    nbytes = (
        8 * (len(routine.slots) + routine.word_count) + len(text.table) * BYTES[text.index_type]
    )
    is_spilled = nbytes > traits.max_parameter_bytes
    kernel = Template(template(traits.schedule, beside=__file__)).substitute(
        parameters=_parameters(text, is_spilled=is_spilled), body="\n".join(filter(None, body))
    )
    source = (
        _header(text) + "#define xp (*xp_spilled)\n" * is_spilled + defines(**settings) + kernel
    )
    return Specialised(source, text.table, packing, global_size, is_spilled)


def _staging(text: Statements) -> tuple[list[str], list[str]]:
    """Return what goes round a GPU's code so that neighbours store neighbouring vectors.

    A work-item has several vectors of a stack, side by side. They change hands in local memory.
    """
    routine, group, width = text.routine, text.traits.group_size, text.width
    before, after, room = [], [], text.traits.local_memory // 2
    for index in sorted({store.operand for store in routine.stores}):
        operand = routine.operands[index]
        is_layered = operand.parts > 2 and operand.strides == (1,) and operand.view is None
        nbytes = group * width * operand.parts * BYTES.get(operand.type, 2)
        if not (text.is_gpu and width > 1 and is_layered and nbytes <= room):
            continue
        count, room = text.staged.setdefault(index, operand.parts), room - nbytes
        before.append(f"local {operand.type}{width} staged{index}[XP_GROUP * {count}];")
        after += [
            f"XP_UNROLL for (int u = 0; u < {count}; u++) {{",
            f"const xp_index block = (xp_index)get_group_id(0) * {count} + u;",
            f"const xp_index at = (block * XP_GROUP + member) * {width};",
            f"const xp_index left = {text.extent(0)} * {count} - at;",
            f"if (left > 0) xp_store_{operand.type}({text.buffer(index)}, at, 1, "
            f"min(left, (xp_index){width}), staged{index}[u * XP_GROUP + member]);",
            "}",
        ]
    return before, ["barrier(CLK_LOCAL_MEM_FENCE);", *after] * bool(after)


def epilogue(routine: Routine, traits: Traits, largest_buffer: int) -> Specialised:
    """Return the macros that `graph.family` describes, for a routine over a product's grid."""
    text = Statements(routine, traits, largest_buffer)
    product = next(each for each in routine.code if each.op == "product")
    result = product.type + ("2" if product.detail else text.lanes)
    written = _function(text, "epilogue", {**_indices(text), "result": result})
    return written._replace(source="") if routine.is_narrow and _only_stores(routine) else written


def _only_stores(routine: Routine) -> bool:
    """Whether an epilogue puts all of its product, as it is, in a new buffer."""
    (out, *others), code = routine.operands, routine.code
    stored = [
        (store.part, code[store.value].op, code[store.value].detail) for store in routine.stores
    ]
    as_it_is = ([(0, "product", None)], [(0, "product", "x"), (1, "product", "y")])
    return not others and out.view is None and out.type == code[0].type and stored in as_it_is


def prologue(routine: Routine, traits: Traits, largest_buffer: int) -> Specialised:
    """Return the macros that `graph.family` describes, for a routine over one axis or three."""
    text = Statements(routine, traits, largest_buffer)
    text.go_on_with(replace(routine, stores=()))
    return _function(text, "prologue", _indices(text), [store.value for store in routine.stores])


def _indices(text: Statements) -> dict[str, str]:
    """Return the parameters that say which elements a prologue or epilogue is to take."""
    own = {f"i{axis}": "xp_index" for axis in range(text.rank)}
    return own if text.routine.is_narrow else {**own, "n": "int"}


def _function(
    text: Statements, name: str, own: dict[str, str], results: Sequence[int] = ()
) -> Specialised:
    """Return a routine as a function for another family's kernel, and the macros that call it."""
    lines, returned = ["const int n = 1;"] * ("n" not in own) + Passes(text).lines(), "void"
    if results:
        returned = text.vector(results[0]) + ("2" if len(results) == 2 else "")
        lines.append(f"return ({returned})({', '.join(f'v{each}' for each in results)});")
    body = "\n".join(lines)
    packing, names = _padded(text), ", ".join(own)
    # Single elements are many calls, whose loads must be free to pass each other's stores.
    of_kernel = _parameters(text, is_restricted=text.routine.is_narrow)
    declared = "".join(f", {type} {each}" for each, type in own.items())
    buffers = [f"xp_m{i}" for i in range(len(text.routine.slots))]
    source = (
        f"{_header(text)}XP_INLINE {returned} "
        f"xp_{name}({_parameters(text)}{declared}) {{\nconst bool is_first = true;\n{body}\n}}\n"
        f"#define {name.upper()}_PARAMS {of_kernel}\n"
        f"#define {name.upper()}({names}) xp_{name}({', '.join([*buffers, 'xp', names])})\n"
    )
    return Specialised(source, text.table, packing)


def _locate(text: Statements, units: list[int]) -> list[str]:
    """Take `slot` apart into the kept axes' indices, and the chunk."""
    names = [f"i{axis}" for axis in range(text.rank)]
    if text.routine.tile > 1:
        names[-2:] = ["top", "left"]
    elif not text.routine.reduced:
        names[-1] = "left"
    is_split = text.routine.order.chunks > 1
    lines = ["xp_index rest = slot;"]
    for axis in reversed(range(not is_split, text.rank)):
        lines += text.split("rest", names[axis], axis, units[axis])
    outermost = "chunk = rest" if is_split else f"{names[0]} = rest * {units[0]}"
    return [*lines, f"const xp_index {outermost};"]


def _padded(text: Statements) -> str:
    """Finish the table, and return its format."""
    # Mesa gets a struct's size wrong if it has padding at its end.
    text.table += [0] * (len(text.table) % 2 if text.table else 2)
    return f"<{len(text.table)}{PACKING[text.index_type]}"


def _header(text: Statements) -> str:
    routine, words = text.routine, text.routine.word_count
    types = [operand.type for operand in routine.operands if operand.slot is not None]
    moments = {text.vector(i) for i in routine.reductions if routine.code[i].detail == MOMENTS}
    members = f"ulong words[{words}]; " if words else ""
    has_masks = not routine.is_plain or any(store.is_report for store in routine.stores)
    return (
        prelude(
            text.width,
            text.index_type,
            types,
            text.signatures,
            has_masks=has_masks,
            outlines=transcendental_calls(routine.code) > _MAX_INLINED,
        )
        + definitions(routine.code, text.width)
        + (template("moments", beside=__file__) if moments else "")
        + (template("tiles_cpu", beside=__file__) if routine.tile > 1 and not text.is_gpu else "")
        + "".join(f"XP_DEFINE_MOMENTS({vector})\n" for vector in sorted(moments))
        + f"typedef struct {{ {members}xp_index table[{len(text.table)}]; }} xp_parameters;\n"
        + "#define xp_table xp.table\n"
    )


def _parameters(text: Statements, *, is_spilled: bool = False, is_restricted: bool = False) -> str:
    routine = text.routine
    types = {operand.slot: operand.type for operand in routine.operands}
    written = {routine.operands[store.operand].slot for store in routine.stores}
    buffers = [
        f"global {'' if slot in written else 'const '}{types[slot]} *"
        f"{'restrict ' * is_restricted}xp_m{i}"
        for i, slot in enumerate(routine.slots)
    ]
    spilled = "global const xp_parameters *restrict xp_spilled"
    return ", ".join([*buffers, spilled if is_spilled else "const xp_parameters xp"])
