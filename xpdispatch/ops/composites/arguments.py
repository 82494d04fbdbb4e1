"""Taking arguments as NumPy does: lists and numbers for arrays, and `out`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from xpdispatch.ops.checks import refuse_masked
from xpdispatch.ops.decompositions.support import (
    cast,
    default_dtype,
    device_of,
    is_scalar,
    numpy_dtype,
)
from xpdispatch.ops.dtypes import DTYPES
from xpdispatch.ops.types import Array, ArrayLike, DeviceLike, DType, Namespace


def is_array(value: object) -> bool:
    """Return whether `value` is a backend's array, and not one of NumPy's, a list or a number."""
    is_numpys = isinstance(value, (np.ndarray, np.generic))  # Dynamo cannot join these by `|`.
    return not is_numpys and hasattr(value, "dtype") and hasattr(value, "shape")


def indexes_as_numpy(x: Array) -> bool:
    """Return whether an array has our own indexing and assignment, and not another library's."""
    return hasattr(x, "_is_scalar")


def device_among(values: Iterable[Any], default: DeviceLike = None) -> DeviceLike:
    """Return the device of the first of some values that is a backend's array."""
    return next((device_of(x) for x in values if is_array(x)), default)


def array_of(xp: Namespace, value: ArrayLike, device: DeviceLike = None) -> Array:
    """Return an array as it is, and anything else as an array on `device`."""
    if is_array(value):
        return value
    refuse_masked("asarray", value)
    if isinstance(value, list | tuple) and holds_arrays(value):
        return xp.stack(arrays_of(xp, *value, device=device))
    return xp.asarray(value, device=device)


def arrays_of(xp: Namespace, *values: ArrayLike, device: DeviceLike = None) -> list[Array]:
    """Return arrays. Values that are none yet go to the device of the first that is one."""
    if all(map(is_array, values)):
        return [*values]
    device = device_among(values, device)
    return [array_of(xp, x, device) for x in values]


def holds_arrays(values: list[Any] | tuple[Any, ...]) -> bool:
    """Return whether nested lists have a backend's array in them."""
    if {*map(type, values)} <= {bool, int, float, complex}:
        return False
    return any(holds_arrays(x) if isinstance(x, list | tuple) else is_array(x) for x in values)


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


def for_joining(
    xp: Namespace, op_name: str, pieces: Sequence[Array], dtype: DType | None, casting: str
) -> list[Array]:
    """Return arrays in the dtype that was asked for, if a casting rule allows."""
    if dtype is None and casting == "same_kind":
        return [*pieces]
    dtype = xp.result_type(*pieces) if dtype is None else dtype
    for x in pieces:
        check_cast(xp, op_name, x.dtype, dtype, casting)
    return [cast(xp, x, dtype) for x in pieces]


def write(op_name: str, x: Array, key: Any, values: Any) -> None:
    """Do `x[key] = values`, on a backend whose arrays can be written."""
    if not (is_array(x) and hasattr(x, "__setitem__")) or _is_immutable(x):
        raise TypeError(
            f"{op_name}: cannot write to a {type(x).__name__}. Pass a writable array of this "
            "backend, or make a new one with xp.at(x)[key].set(values)."
        )
    x[key] = values


def _is_immutable(x: Array) -> bool:
    if not hasattr(x, "at"):  # JAX's arrays have a `__setitem__` that only points to this.
        return False
    import array_api_compat

    return not array_api_compat.is_writeable_array(x)


def stored(
    xp: Namespace, op_name: str, result: Array, out: Array | None, casting: str = "same_kind"
) -> Array:
    """Return `result`, or `out` with the result in it."""
    if out is None:
        return result
    if (shape := tuple(np.shape(out))) != tuple(result.shape):
        raise ValueError(f"{op_name}: out has shape {shape}, and the result {tuple(result.shape)}.")
    check_cast(xp, op_name, result.dtype, out.dtype, casting)
    if isinstance(out, np.ndarray):
        out[...] = np.asarray(result)
    else:
        write(op_name, out, ..., xp.astype(result, out.dtype, copy=False))
    return out


def as_assigned(xp: Namespace, value: ArrayLike, like: Array) -> Array:
    """Return a value as assignment to `like` would convert it."""
    if is_array(value):
        return cast(xp, value, like.dtype)
    return xp.asarray(value, dtype=like.dtype, device=device_of(like))


def of_common_dtype(xp: Namespace, values: Sequence[ArrayLike], device: DeviceLike) -> list[Array]:
    """Return arrays of one dtype, in which Python numbers take the precision of the others."""
    if all(map(is_scalar, values)):
        return [*xp.unstack(xp.asarray(list(values), device=device))]
    operands = [x if is_scalar(x) else array_of(xp, x, device) for x in values]
    dtype = xp.result_type(*operands)
    return [xp.asarray(x, dtype=dtype, device=device) for x in operands]


def as_indices(xp: Namespace, op_name: str, indices: Array) -> Array:
    """Return integers, bools or an empty array in the dtype of indices."""
    if 0 not in indices.shape and not xp.isdtype(indices.dtype, ("integral", "bool")):
        raise TypeError(f"{op_name}: the indices are {indices.dtype}. Pass integers.")
    return cast(xp, indices, default_dtype(xp, "indexing", device_of(indices)))


def with_rank(xp: Namespace, x: Array, ndim: int) -> Array:
    """Return `x`, or a view with leading axes of length 1 if it has fewer than `ndim`."""
    return x if x.ndim >= ndim else xp.reshape(x, (1,) * (ndim - x.ndim) + tuple(x.shape))


def check_rank(op_name: str, x: Array, least: int) -> None:
    """Check that `x` has enough axes."""
    if x.ndim < least:
        raise ValueError(f"{op_name}: the shape {tuple(x.shape)} needs {least} or more axes.")
