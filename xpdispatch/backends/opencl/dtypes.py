"""How each dtype is stored in a buffer and held in a register."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from xpdispatch.plugin import DTYPES, NARROWER
from xpdispatch.plugin import part_dtype as part_dtype

DType: TypeAlias = np.dtype[Any]

BOOL = DTYPES["bool"]
INT32 = DTYPES["int32"]
INT64 = DTYPES["int64"]
UINT32 = DTYPES["uint32"]
UINT64 = DTYPES["uint64"]
FLOAT16 = DTYPES["float16"]
FLOAT32 = DTYPES["float32"]
FLOAT64 = DTYPES["float64"]
COMPLEX64 = DTYPES["complex64"]
COMPLEX128 = DTYPES["complex128"]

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

STORED: dict[DType, str] = {dtype: _C_TYPES[name][0] for name, dtype in DTYPES.items()}
"""The OpenCL C type in memory. `half` is reached only by `vload_half` and `vstore_half`."""

COMPUTED: dict[DType, str] = {dtype: _C_TYPES[name][1] for name, dtype in DTYPES.items()}
"""The OpenCL C type that arithmetic is done in."""

CANONICAL: dict[DType, DType] = {dtype: dtype for dtype in DTYPES.values()}
"""Maps each supported dtype, however it was spelt, to the one object that arrays carry."""

WITHOUT_FP64: dict[DType, DType] = {
    dtype: DTYPES[NARROWER[dtype.name]] for dtype, c in STORED.items() if c == "double"
}
"""What a promotion gives instead on a device with no double precision."""
