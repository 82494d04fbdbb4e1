"""The table of dtypes, from which every other list of them is made."""

from __future__ import annotations

import sys
from functools import cache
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
"""The dtypes of a namespace, by name, but for bfloat16, which `dtype_named` loads."""

BFLOAT16 = "bfloat16"
"""The one dtype that NumPy lacks. ml_dtypes adds it, and takes longer to import than NumPy."""

SCALAR_TYPES: dict[str, type] = {name: dtype.type for name, dtype in DTYPES.items()}
"""The same as NumPy's namespace has them, so that `float32(1.5)` makes a number."""

NARROWER = {"float64": "float32", "complex128": "complex64", "int64": "int32"}
"""What stands in for a default dtype on a device that lacks it."""


@cache
def dtype_named(name: str) -> NumPyDType:
    """Return NumPy's dtype of a name. For bfloat16 that may raise ImportError."""
    if name != BFLOAT16:
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError as error:
        raise ImportError(
            "bfloat16 needs ml_dtypes, which did not import. "
            "Run `pip install 'xpdispatch[bfloat16]'`."
        ) from error
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def is_bfloat16(dtype: NumPyDType) -> bool:
    """Return whether a dtype is bfloat16, without importing ml_dtypes."""
    return dtype.type.__name__ == BFLOAT16


def dtype_kind(dtype: NumPyDType) -> str:
    """Return NumPy's letter for a dtype's kind, and "f" for bfloat16, which NumPy calls "V"."""
    kind = dtype.kind
    return "f" if kind == "V" and is_bfloat16(dtype) else kind


def is_half(dtype: NumPyDType) -> bool:
    """Return whether a dtype is float16 or bfloat16: stored narrow, and computed in float32."""
    return dtype.itemsize == 2 and dtype_kind(dtype) == "f"


def working_dtype(dtype: NumPyDType) -> NumPyDType:
    """Return float32 for float16 and bfloat16, and any other dtype as it is."""
    return DTYPES["float32"] if is_half(dtype) else dtype


def promoted_dtype(*operands: Any) -> NumPyDType:
    """Return `numpy.result_type`, in which bfloat16 counts as float16 does, and both as float32.

    Before 0.7, ml_dtypes itself lets a Python float widen bfloat16, and refuses most integers.
    """
    if "ml_dtypes" not in sys.modules:
        return np.result_type(*operands)
    dtypes = [
        np.dtype(x) if isinstance(x, type | str) else getattr(x, "dtype", x) for x in operands
    ]
    halves = {x for x in dtypes if isinstance(x, np.dtype) and is_half(x)}
    if not any(map(is_bfloat16, halves)):
        return np.result_type(*operands)
    stand_in = DTYPES["float16" if len(halves) == 1 else "float32"]
    others = [x for x in dtypes if not (isinstance(x, np.dtype) and x in halves)]
    result = np.result_type(stand_in, *others)
    return halves.pop() if is_half(result) else result


def float_limits(dtype: NumPyDType) -> Any:
    """Return `numpy.finfo(dtype)`, for bfloat16 too."""
    if not is_bfloat16(dtype):
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]


class _ByName(type):
    def __instancecheck__(cls, value: object) -> bool:
        return type(value).__name__ == BFLOAT16


class Bfloat16Scalar(metaclass=_ByName):
    """Stands in `isinstance` for the scalars of bfloat16, which are no `numpy.number`."""


def part_dtype(dtype: NumPyDType) -> NumPyDType:
    """Return the dtype of a complex dtype's parts, and any other dtype as it is."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype
