"""How each dtype is stored in a buffer and held in a register."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

BOOL = np.dtype("bool")
INT32 = np.dtype("int32")
INT64 = np.dtype("int64")
UINT32 = np.dtype("uint32")
UINT64 = np.dtype("uint64")
FLOAT16 = np.dtype("float16")
FLOAT32 = np.dtype("float32")
FLOAT64 = np.dtype("float64")
COMPLEX64 = np.dtype("complex64")
COMPLEX128 = np.dtype("complex128")

# A complex number is two consecutive reals, so its entry names the type of one part.
_C_TYPES = {
    "bool": ("uchar", "int"),
    "int8": ("char", "int"),
    "uint8": ("uchar", "int"),
    "int16": ("short", "int"),
    "uint16": ("ushort", "int"),
    "int32": ("int", "int"),
    "uint32": ("uint", "uint"),
    "int64": ("long", "long"),
    "uint64": ("ulong", "ulong"),
    "float16": ("half", "float"),
    "float32": ("float", "float"),
    "float64": ("double", "double"),
    "complex64": ("float", "float"),
    "complex128": ("double", "double"),
}

STORED: dict[DType, str] = {np.dtype(name): c[0] for name, c in _C_TYPES.items()}
"""The OpenCL C type in memory. `half` is reached only by `vload_half` and `vstore_half`."""

COMPUTED: dict[DType, str] = {np.dtype(name): c[1] for name, c in _C_TYPES.items()}
"""The OpenCL C type that arithmetic is done in."""

CANONICAL: dict[DType, DType] = {dtype: dtype for dtype in STORED}
"""Maps each supported dtype, however it was spelt, to the one object that arrays carry."""

WITHOUT_FP64: dict[DType, DType] = {FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}
"""What a promotion gives instead on a device with no double precision."""


def part_dtype(dtype: DType) -> DType:
    """Return the dtype of a complex dtype's parts; any other dtype is returned as it is."""
    if dtype.kind != "c":
        return dtype
    return FLOAT32 if dtype == COMPLEX64 else FLOAT64
