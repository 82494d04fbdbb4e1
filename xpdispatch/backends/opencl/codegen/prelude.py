"""The source in front of a fused kernel of either tier."""

from __future__ import annotations

from collections.abc import Iterable

from xpdispatch.backends.opencl.codegen.math.scalar_ops import SCALAR_OPS, Signature, definition
from xpdispatch.backends.opencl.kernels import template


def prelude(
    width: int,
    index_type: str,
    memory_types: Iterable[str],
    signatures: Iterable[Signature],
    *,
    has_masks: bool = False,
    outlines: bool = False,
) -> str:
    """Return the macros, and the functions that load, store and compute what is named.

    With `outlines`, transcendental functions are called rather than inlined.
    """
    types = sorted(set(memory_types))
    parts = [
        f"#define XP_WIDTH {width}\n#define XP_LANES {width if width > 1 else ''}\n",
        f"typedef {index_type} xp_index;\n",
        template("fused", beside=__file__),
        *(f"XP_DEFINE_ACCESS({type})\n" for type in types),
    ]
    if has_masks:
        parts += [
            template("masks", beside=__file__),
            *(f"XP_DEFINE_MASKED({type})\n" for type in types),
        ]
    for signature in sorted(set(signatures)):
        text = definition(signature, width)
        if outlines and SCALAR_OPS[signature].is_transcendental:
            head = f" {signature.result}{width if width > 1 else ''} {signature.name}("
            text = text.replace(f"XP_INLINE{head}", f"XP_OUTLINE{head}")
        parts.append(text)
    return "".join(parts)
