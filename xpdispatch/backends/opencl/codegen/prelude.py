"""The source in front of a fused kernel of either tier."""

from __future__ import annotations

from collections.abc import Iterable

from xpdispatch.backends.opencl.codegen.scalar_ops import Signature, definition
from xpdispatch.backends.opencl.kernels import template


def prelude(
    width: int, index_type: str, memory_types: Iterable[str], signatures: Iterable[Signature]
) -> str:
    """Return the macros, and the functions that load, store and compute what is named."""
    return "".join(
        [
            f"#define XP_WIDTH {width}\n#define XP_LANES {width if width > 1 else ''}\n",
            f"typedef {index_type} xp_index;\n",
            template("fused"),
            *(f"XP_DEFINE_ACCESS({type})\n" for type in sorted(set(memory_types))),
            *(definition(signature, width) for signature in sorted(set(signatures))),
        ]
    )
