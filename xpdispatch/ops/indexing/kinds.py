"""The kind of an array's dtype, whether or not its backend uses NumPy's dtypes."""

from __future__ import annotations

from typing import Any, Final

import numpy as np

from xpdispatch.ops.dtypes import dtype_kind

KINDS: Final = {
    "b": "bool",
    "u": "unsigned integer",
    "i": "signed integer",
    "f": "real floating",
    "c": "complex floating",
}
"""NumPy's letters and the standard's names. A "same_kind" cast never goes up this list."""


def kind_of(x: Any) -> str:
    """Return NumPy's letter for the kind of an array's elements."""
    if isinstance(dtype := x.dtype, np.dtype):
        return dtype_kind(dtype)
    xp = x.__array_namespace__()
    return next(letter for letter, name in KINDS.items() if xp.isdtype(dtype, name))
