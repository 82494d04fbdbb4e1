"""Questions about dtypes, for a backend whose dtypes are NumPy's."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import check_choice, default_dtype, device_of, is_scalar
from xpdispatch.ops.dtypes import dtype_kind, float_limits, promoted_dtype
from xpdispatch.ops.types import Array, DType, FloatInfo, IntInfo, Namespace

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@decomposition("result_type")
def result_type(xp: Namespace, *arrays_and_dtypes: Array | DType | complex) -> DType:
    dtypes = [_dtype("result_type", x) for x in arrays_and_dtypes if not is_scalar(x)]
    result = promoted_dtype(*dtypes, *filter(is_scalar, arrays_and_dtypes))
    if result not in dtypes and result.name in ("float64", "complex128"):
        # On a device without double precision, a promotion stops at single.
        device = next((device_of(x) for x in arrays_and_dtypes if _is_on_device(x)), None)
        return default_dtype(
            xp, "real floating" if dtype_kind(result) == "f" else "complex floating", device
        )
    return result


def _is_on_device(value: object) -> bool:
    return hasattr(value, "device") and not isinstance(value, type | np.ndarray | np.generic)


@decomposition("can_cast")
def can_cast(xp: Namespace, from_: DType | Array, to: DType, /) -> bool:
    return bool(np.can_cast(_dtype("can_cast", from_), _dtype("can_cast", to)))


@decomposition("isdtype")
def isdtype(xp: Namespace, dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    if not isinstance(dtype, np.dtype):
        if not isinstance(dtype, type):
            raise TypeError(
                f"isdtype: dtype is a {type(dtype).__name__}. Pass a dtype, such as x.dtype."
            )
        dtype = _dtype("isdtype", dtype)
    if isinstance(kind, tuple):
        return any(isdtype(xp, dtype, each) for each in kind)
    if not isinstance(kind, str):
        return bool(dtype == _dtype("isdtype", kind))
    if kind not in _KINDS:
        check_choice("isdtype", "kind", kind, list(_KINDS))
    return dtype_kind(dtype) in _KINDS[kind]


@decomposition("finfo")
def finfo(xp: Namespace, type: DType | Array, /) -> FloatInfo:
    return _float_info(_dtype("finfo", type))


@decomposition("iinfo")
def iinfo(xp: Namespace, type: DType | Array, /) -> IntInfo:
    return _int_info(_dtype("iinfo", type))


@functools.cache
def _float_info(dtype: np.dtype[Any]) -> FloatInfo:
    if dtype_kind(dtype) not in "fc":
        raise ValueError(f"finfo: {dtype} is not a floating dtype. For integers, use iinfo.")
    info = float_limits(dtype)
    eps, most, tiny = float(info.eps), float(info.max), float(info.smallest_normal)
    return FloatInfo(info.bits, eps, most, -most, tiny, info.dtype, tiny, float(info.resolution))


@functools.cache
def _int_info(dtype: np.dtype[Any]) -> IntInfo:
    if dtype.kind not in "iu":
        raise ValueError(f"iinfo: {dtype} is not an integer dtype. For floats, use finfo.")
    info = np.iinfo(dtype)
    return IntInfo(info.bits, info.max, info.min, dtype)


def _dtype(op_name: str, value: Any) -> np.dtype[Any]:
    if isinstance(value, np.dtype):
        return value
    if isinstance(value, type | str):
        return np.dtype(value)
    dtype = getattr(value, "dtype", None)
    if not isinstance(dtype, np.dtype):
        raise TypeError(f"{op_name}: expected a dtype or an array, got {value!r}.")
    return dtype
