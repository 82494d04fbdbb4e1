"""The table of dtypes, from which every other list of them is made."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

NumPyDType: TypeAlias = np.dtype[Any]

STANDARD_DTYPES = (
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float32",
    "float64",
    "complex64",
    "complex128",
)

DTYPES: dict[str, NumPyDType] = {name: np.dtype(name) for name in (*STANDARD_DTYPES, "float16")}
"""Every dtype that a namespace may have, by name."""

SCALAR_TYPES: dict[str, type] = {name: dtype.type for name, dtype in DTYPES.items()}
"""The same as NumPy's namespace has them, so that `float32(1.5)` makes a number."""

NARROWER = {"float64": "float32", "complex128": "complex64", "int64": "int32"}
"""What stands in for a default dtype on a device that lacks it."""


def part_dtype(dtype: NumPyDType) -> NumPyDType:
    """Return the dtype of a complex dtype's parts, and any other dtype as it is."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype
