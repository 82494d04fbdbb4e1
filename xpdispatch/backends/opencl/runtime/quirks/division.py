"""`XP_DIVIDE(a, b)` and `XP_SQRT(a)`, which are correctly rounded on every device.

Kernels use them for all floats, with operands of one type. OpenCL lets the plain forms of float32
be a few ulp off, and Intel's Iris Xe computes `a * (1 / b)`, so that `41 / 41` is not 1.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Final

_NATIVE: Final = "#define XP_DIVIDE(a, b) ((a) / (b))\n#define XP_SQRT(a) sqrt(a)\n"


@cache
def _corrected() -> str:
    return Path(__file__).with_suffix(".cl").read_text(encoding="utf-8")


def definitions(source: str, *, is_native: bool) -> str:
    """Return what goes in front of a program, on a device that rounds them itself or not."""
    if "XP_DIVIDE" not in source and "XP_SQRT" not in source:
        return ""
    return _NATIVE if is_native else _corrected()
