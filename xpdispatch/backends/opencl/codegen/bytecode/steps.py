"""Lays out the steps that share a launch of the interpreter.

A step is a *form*, which has its op, sizes and strides, and then its operands. Those are a 64-bit
address for each array and then the bytes of any scalars. A *plain* step is a map or a fold
that has a loop of its own in `steps.cl`. Any other is bytecode.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from ctypes import c_int32
from functools import cache, lru_cache
from string import Template
from typing import Final

from xpdispatch.backends.opencl.codegen.math.scalar_ops import Signature, identity_bits
from xpdispatch.backends.opencl.graph.layout import Shape, Strides
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.planner.group import MAX_BUFFERS

SLOT_SHIFT: Final = 48
"""An address is a count of bytes, under the number of a buffer. The scratch memory is number 0."""

OWN: Final = (MAX_BUFFERS + 1) << SLOT_SHIFT
"""The address of a step's own operands."""

MAX_FOLDED: Final = 1 << 18
"""The most terms of a fold."""

# The scratch memory has the steps, then what one pass of a fold leaves to the next, then arrays.
PARTIALS: Final = 320 << 10
_PARTIAL_BYTES: Final = MAX_FOLDED
ARRAYS: Final = PARTIALS + 2 * _PARTIAL_BYTES

SHORT: Final = 8
"""The fewest elements that are worth a CPU's vectors lying along them."""

HOWS: Final = ("add", "multiply", "maximum", "minimum", "subtract", "divide", "copy")
"""What a plain map can do. A fold can do the first four."""

_TYPES: Final = ("int", "long", "float", "double")

_HEAD: Final = 3
"""The 64-bit words of `xp_step`."""

_PLAIN_WORDS: Final = 17
"""No plain step is longer."""

MAX_REACH: Final = 1 << 30
"""The elements that a plain step's operand may span, since its positions have 32 bits."""

PLAIN_OPERANDS: Final = 4
"""The words after a plain step's form: its result's address, two others, and a scalar."""


def plain_type(how: str, type: str) -> str | None:
    """Return the type whose plain steps can do a scalar op on another, if any."""
    if how not in HOWS or (how == "divide" and type not in ("float", "double")):
        return None
    if type in ("uint", "ulong") and how not in ("maximum", "minimum"):
        return type[1:]
    return type if type in _TYPES else None


def _form(sizes: Sequence[int], passes: int, items: int, kind: int, how: int) -> bytes:
    """Return the form of a plain step."""
    start, padding = _HEAD + (len(sizes) + 1) // 2, (0,) * (len(sizes) % 2)
    head = start + PLAIN_OPERANDS, passes, items, start, kind, how
    return array("i", (*head, *sizes, *padding)).tobytes()


def map_form(
    how: str, type: str, rows: int, columns: int, strides: Sequence[int], width: int
) -> bytes:
    """Return a plain map. It has two strides for its result, and for each of two operands."""
    items, kind = rows * -(-columns // width), 1 + _TYPES.index(type)
    return _form((columns, *strides), 1, items, kind, HOWS.index(how))


def fold_form(
    how: str,
    type: str,
    sizes: tuple[int, int, int],
    walks: Sequence[Strides],
    width: int,
    *,
    is_along: bool,
    sign: int = 0,
    run: int = 0,
    jumps: Strides = (0, 0),
) -> bytes:
    """Return a fold over the last of three sizes, of one operand or of the product of two.

    A walk is an offset and then strides. The result's comes first. With a `sign`, the totals are
    added to the result, or subtracted from it. Given a `run`, each operand skips one of `jumps`
    after every so many terms.
    """
    rows, columns, length = sizes
    result, first, *second = walks
    words = (*sizes, is_along, len(second), sign, *result, *first, *(second or [first])[0])
    per_run = c_int32(-(-(1 << 32) // run)).value if run else 0
    words += (per_run, *jumps)
    passes = max(((length - 1).bit_length() + 3) // 4, 1) if width == 1 else 1
    items, kind = rows * columns * -(-length // 16), 1 + len(_TYPES) + _TYPES.index(type)
    return _form(words, passes, items, kind, HOWS.index(how))


@lru_cache(maxsize=1024)
def reduction_form(
    how: str, type: str, kept: Shape, length: int, walk: Strides, width: int
) -> bytes:
    """Return a fold whose results are in C order. Its bits depend on nothing but the elements."""
    rows, columns = (1, 1, *kept)[-2:]
    strides = (0, 0, *walk)[-3:]
    is_along = length >= SHORT if width > 1 else abs(strides[2]) <= abs(strides[1]) or columns == 1
    walks = (0, columns, 1), (0, *strides)
    return fold_form(how, type, (rows, columns, length), walks, width, is_along=is_along)


BYTECODE_PACKING: Final = "<6i{}q"
"""Of a `bytecode_head`, given the length of its header."""


def bytecode_head(header: Sequence[int], code: bytes, addresses: int, words: int) -> list[int]:
    """Return the words in front of a bytecode step's `code`, which end with its `header`."""
    start = _HEAD + len(header) + len(code) // 8
    return [start + addresses + words, 1, header[3], start, 0, addresses, *header]


def _definitions(type: str) -> str:
    vector = f"XP_VECTOR({type})"
    hows = [how for how in HOWS[:-1] if plain_type(how, type)]
    cases = "".join(
        f"case XP_{how.upper()}: return {Signature(how, type, type).name}(a, b);\n" for how in hows
    )
    identities = "".join(
        f"how == XP_{how.upper()} ? {identity_bits(how, type)}UL : " for how in HOWS[1:4]
    )
    return (
        f"XP_INLINE {vector} xp_apply_{type}(int how, {vector} a, {vector} b) {{\n"
        f"switch (how) {{\n{cases}}}\nreturn a;\n}}\n"
        f"XP_INLINE {type} xp_identity_{type}(int how) {{\n"
        f"return XP_WORD_{type}({identities}0UL);\n}}\n"
        f"XP_DEFINE_MAP({type})\nXP_DEFINE_FOLD({type})\n"
    )


@cache
def kernel_source(group: int, fp64: bool, has_steps: bool) -> str:
    """Return the kernel `interpret`, to follow the source of `xp_run`."""
    types = (_TYPES if fp64 else _TYPES[:-1]) if has_steps else ()
    buffers = [f"m{i}" for i in range(MAX_BUFFERS)]
    macros = {how.upper(): i for i, how in enumerate(HOWS)}
    macros |= {"GROUP": group, "BUFFERS": MAX_BUFFERS, "SLOT_SHIFT": SLOT_SHIFT}
    macros |= {
        "PARTIALS": PARTIALS,
        "PARTIAL_BYTES": _PARTIAL_BYTES,
        "PLAIN_WORDS": _PLAIN_WORDS,
        "HAS_STEPS": int(has_steps),
    }
    cases = [
        f"case {1 + len(_TYPES) * i + _TYPES.index(type)}: XP_CALL_{loop}({type}); break;"
        for i, loop in enumerate(("MAP", "FOLD"))
        for type in types
    ]
    return "".join(f"#define XP_{name} {value}\n" for name, value in macros.items()) + Template(
        template("steps", beside=__file__)
    ).substitute(
        definitions="".join(map(_definitions, types)),
        cases="\n".join(cases),
        parameters=", ".join(f"global uchar *{name}" for name in buffers),
        buffers=", ".join(buffers),
    )
