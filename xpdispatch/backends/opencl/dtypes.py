"""How each dtype is stored in a buffer and held in a register."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from xpdispatch.plugin import BFLOAT16, DTYPES, NARROWER, dtype_named
from xpdispatch.plugin import dtype_kind as dtype_kind
from xpdispatch.plugin import is_bfloat16 as is_bfloat16
from xpdispatch.plugin import is_half as is_half
from xpdispatch.plugin import part_dtype as part_dtype
from xpdispatch.plugin import working_dtype as working_dtype

DType: TypeAlias = np.dtype[Any]
T = TypeVar("T")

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
    "bfloat16": ("bfloat", "float"),
    "float32": ("float", "float"),
    "float64": ("double", "double"),
    "complex64": ("float", "float"),
    "complex128": ("double", "double"),
}


class _ByDType(dict[DType, T]):
    """An entry for each dtype. That of bfloat16 is made when it is first needed."""

    def __init__(self, entry: Callable[[str], T]) -> None:
        super().__init__({dtype: entry(name) for name, dtype in DTYPES.items()})
        self._entry = entry

    def __missing__(self, dtype: DType) -> T:
        if not (isinstance(dtype, np.dtype) and is_bfloat16(dtype) and dtype.isnative):
            raise KeyError(dtype)
        return self.setdefault(dtype_named(BFLOAT16), self._entry(BFLOAT16))


STORED: dict[DType, str] = _ByDType(lambda name: _C_TYPES[name][0])
"""The OpenCL C type in memory. `half` and `bfloat` are reached only through `kernels/halves.cl`."""

COMPUTED: dict[DType, str] = _ByDType(lambda name: _C_TYPES[name][1])
"""The OpenCL C type that arithmetic is done in."""

CANONICAL: dict[DType, DType] = _ByDType(dtype_named)
"""Maps each supported dtype, however it was spelt, to the one object that arrays carry."""

WITHOUT_FP64: dict[DType, DType] = {
    dtype: DTYPES[NARROWER[dtype.name]] for dtype, c in STORED.items() if c == "double"
}
"""What a promotion gives instead on a device with no double precision."""
