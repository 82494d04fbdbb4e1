"""Taking arguments as NumPy does: lists and numbers for arrays, and `out`."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.ops.checks import refuse_masked
from xpdispatch.ops.decompositions.support import device_of, numpy_dtype
from xpdispatch.ops.dtypes import DTYPES
from xpdispatch.ops.types import Array, ArrayLike, DeviceLike, DType, Namespace


def is_array(value: object) -> bool:
    """Return whether `value` is a backend's array, and not one of NumPy's, a list or a number."""
    is_numpys = isinstance(value, np.ndarray | np.generic)
    return not is_numpys and hasattr(value, "dtype") and hasattr(value, "shape")


def array_of(xp: Namespace, value: ArrayLike, device: DeviceLike = None) -> Array:
    """Return an array as it is, and anything else as an array on `device`."""
    if is_array(value):
        return value
    refuse_masked("asarray", value)
    if isinstance(value, list | tuple) and _holds_arrays(value):
        return xp.stack(arrays_of(xp, *value, device=device))
    return xp.asarray(value, device=device)


def arrays_of(xp: Namespace, *values: ArrayLike, device: DeviceLike = None) -> list[Array]:
    """Return arrays. Values that are none yet go to the device of the first that is one."""
    device = next((device_of(x) for x in values if is_array(x)), device)
    return [array_of(xp, x, device) for x in values]


def _holds_arrays(values: list[Any] | tuple[Any, ...]) -> bool:
    if {*map(type, values)} <= {bool, int, float, complex}:
        return False
    return any(_holds_arrays(x) if isinstance(x, list | tuple) else is_array(x) for x in values)


def host_dtype(xp: Namespace, dtype: DType) -> np.dtype[Any]:
    """Return NumPy's dtype for a backend's, or for anything that NumPy takes as one."""
    try:
        return np.dtype(dtype)
    except TypeError:
        if (found := numpy_dtype(xp, dtype, *DTYPES)) is None:
            raise
        return found


def own_dtype(xp: Namespace, dtype: DType) -> DType:
    """Return the backend's dtype for one such as `float` or `"int32"`. None stays None."""
    if not isinstance(dtype, str | type | np.dtype) or isinstance(xp.float32, np.dtype | type):
        return dtype
    return getattr(xp, np.dtype(dtype).name, dtype)


def check_cast(xp: Namespace, op_name: str, source: DType, target: DType, casting: Any) -> None:
    """Check that one of NumPy's casting rules allows a conversion."""
    source, target = host_dtype(xp, source), host_dtype(xp, target)
    if not np.can_cast(source, target, casting):
        raise TypeError(
            f"{op_name}: cannot store {source} values in an array of {target} with "
            f"casting={casting!r}. Convert one of them with xp.astype."
        )


def write(op_name: str, x: Array, key: Any, values: Any) -> None:
    """Do `x[key] = values`, on a backend whose arrays can be written."""
    if not (is_array(x) and hasattr(x, "__setitem__")) or hasattr(x, "at"):
        raise TypeError(
            f"{op_name}: cannot write to a {type(x).__name__}. Pass a writable array of this "
            "backend, or make a new one with xp.where."
        )
    x[key] = values


def stored(
    xp: Namespace, op_name: str, result: Array, out: Array | None, casting: str = "same_kind"
) -> Array:
    """Return `result`, or `out` with the result in it."""
    if out is None:
        return result
    if (shape := tuple(np.shape(out))) != tuple(result.shape):
        raise ValueError(f"{op_name}: out has shape {shape}, and the result {tuple(result.shape)}.")
    check_cast(xp, op_name, result.dtype, out.dtype, casting)
    write(op_name, out, ..., xp.astype(result, out.dtype, copy=False))
    return out
