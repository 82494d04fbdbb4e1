"""NumPy's promotion on any backend, in the dtypes that a device has."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.ops.composites.arguments import (
    array_of,
    arrays_of,
    device_among,
    host_dtype,
    is_array,
)
from xpdispatch.ops.decompositions.support import cast, device_of, flattened, is_scalar, numpy_dtype
from xpdispatch.ops.dtypes import DTYPES, NARROWER, NumPyDType, dtype_kind, promoted_dtype
from xpdispatch.ops.types import Array, ArrayLike, DeviceLike, DType, Namespace


def kind(xp: Namespace, x: Array) -> str:
    """Return NumPy's letter for the kind of an array's dtype."""
    return dtype_kind(_standard_dtype(xp, x.dtype))


def _standard_dtype(xp: Namespace, dtype: DType) -> NumPyDType:
    """Return NumPy's dtype for a backend's. A float that NumPy lacks is a float32."""
    if isinstance(dtype, np.dtype) and dtype_kind(dtype) in "biufc":
        return dtype
    found = numpy_dtype(xp, dtype, *DTYPES)
    return np.dtype("float32") if found is None else found


def available(xp: Namespace, dtype: Any, device: DeviceLike) -> DType:
    """Return the backend's dtype for one of NumPy's, or the narrower one that the device has."""
    if (given := host_dtype(xp, dtype)).kind in "MOSTUm" or given.fields:
        raise TypeError(f"astype: {given} is not a dtype of numbers. Keep such data in NumPy.")
    name = given.name
    if name in NARROWER and name not in xp.__array_namespace_info__().dtypes(device=device):
        name = NARROWER[name]
    return getattr(xp, name, xp.float32)


def converted(xp: Namespace, x: Array, dtype: Any) -> Array:
    """Return `x` in the dtype that is `available`. None leaves it as it is."""
    if dtype is None or _standard_dtype(xp, x.dtype) == host_dtype(xp, dtype):
        return x
    return cast(xp, x, available(xp, dtype, device_of(x)))


def common_dtype(xp: Namespace, *values: Any) -> NumPyDType:
    """Return NumPy's `result_type` of arrays, Python numbers and NumPy's dtypes."""
    return promoted_dtype(*(_for_promotion(xp, x) for x in values))


def _for_promotion(xp: Namespace, x: Any) -> Any:
    if is_scalar(x):  # Only its kind counts, so `compile` may replay it with another value.
        return next(each() for each in (bool, int, float, complex) if isinstance(x, each))
    return _standard_dtype(xp, x.dtype) if is_array(x) and not isinstance(x, type) else x


def common(xp: Namespace, *values: ArrayLike, least: Any = False) -> list[Array]:
    """Return arrays of one dtype, promoted with `least` too. Python numbers count as arrays."""
    arrays = arrays_of(xp, *values)
    if least is False and all(x.dtype is arrays[0].dtype for x in arrays):
        return arrays
    dtype = common_dtype(xp, *arrays, least)
    return [converted(xp, x, dtype) for x in arrays]


def operands(xp: Namespace, *values: ArrayLike, ufunc: np.ufunc | None = None) -> list[Array]:
    """Return arrays in the dtypes of a ufunc's loop, or of their common one.

    A Python number takes the precision of the arrays beside it.
    """
    device = device_among(values)
    given = [x if is_scalar(x) else array_of(xp, x, device) for x in values]
    dtypes = [common_dtype(xp, *given)] * len(given)
    if ufunc is not None:
        own = [common_dtype(xp, x) for x in given] if all(map(is_array, given)) else dtypes
        try:
            dtypes = list(ufunc.resolve_dtypes((*own, *[None] * ufunc.nout)))
        except TypeError:
            raise TypeError(
                f"{ufunc.__name__}: not defined for {dtypes[0]}. "
                "Convert to a dtype it takes with xp.astype."
            ) from None
    return [
        xp.asarray(x, dtype=available(xp, dtype, device), device=device)
        if is_scalar(x)
        else converted(xp, x, dtype)
        for x, dtype in zip(given, dtypes)
    ]


def inexact(xp: Namespace, x: ArrayLike) -> Array:
    """Return an array, in the widest float if it holds integers or bools."""
    return common(xp, x, least=1.0)[0]


def constant(xp: Namespace, values: Any, like: Array) -> Array:
    """Return numbers of the host in the dtype, and on the device, of `like`."""
    host = np.asarray(values, _standard_dtype(xp, like.dtype))
    return xp.asarray(host, dtype=like.dtype, device=device_of(like))


def gathered(xp: Namespace, table: Array, index: Array) -> Array:
    """Return `table[index]` for a 1-d table and an index of any shape."""
    return xp.reshape(xp.take(table, flattened(xp, index)), index.shape)


def vector(xp: Namespace, op_name: str, what: str, x: Array) -> Array:
    """Check that `x` has at most one axis and some elements, and give it that axis."""
    if x.ndim > 1 or 0 in x.shape:
        raise ValueError(
            f"{op_name}: {what} has shape {tuple(x.shape)}, but must be 1-d and not empty."
        )
    return flattened(xp, x)
