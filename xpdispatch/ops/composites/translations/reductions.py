"""Reductions, with NumPy's `dtype`, `ddof`, `initial`, `where` and `mean`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch.ops.composites.translations.ordering import extreme
from xpdispatch.ops.composites.translations.table import translates_each
from xpdispatch.ops.decompositions.support import (
    cast,
    device_of,
    floating,
    reduced_count,
    squared_magnitude,
    widened,
)
from xpdispatch.ops.dtypes import dtype_kind
from xpdispatch.ops.types import Array, Namespace


def _masked(xp: Namespace, a: Array, where: Array | None, other: Any) -> Array:
    """Return `a`, with `other` in the places that a reduction must pass over."""
    if where is None:
        return a
    other = xp.asarray(other, dtype=a.dtype, device=device_of(a))
    return xp.where(xp.broadcast_to(where, a.shape), a, other)


def _counted(name: str, xp: Namespace, a: Array, where: Array | None) -> Array | None:
    """Return which elements a reduction takes, or None for all."""
    if not name.startswith("nan") or dtype_kind(a.dtype) not in "fc":
        return where
    return _masked(xp, ~xp.isnan(a), where, False)


@translates_each("nanprod", "nansum", "prod", "sum")
def total(
    name: str,
    xp: Namespace,
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Array | None = None,
) -> Array:
    is_product = name.endswith("prod")
    terms = _masked(xp, a, where, is_product)
    result = getattr(xp, name)(terms, axis=axis, dtype=dtype, keepdims=keepdims)
    if initial is None:
        return result
    initial = xp.asarray(initial, dtype=result.dtype, device=device_of(a))
    return result * initial if is_product else result + initial


@translates_each("amax", "amin", "max", "min", "nanmax", "nanmin")
def bounded_extreme(
    name: str,
    xp: Namespace,
    a: Array,
    axis: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Array | None = None,
) -> Array:
    if initial is None:
        if where is not None:
            raise ValueError(f"{name}: where may leave no element, so it needs initial too.")
        return extreme(name.removeprefix("a"), xp, a, axis, keepdims)
    initial = xp.asarray(initial, dtype=a.dtype, device=device_of(a))
    if 0 in a.shape:
        shape = xp.any(a, axis=axis, keepdims=keepdims).shape
        return xp.astype(xp.broadcast_to(initial, shape), a.dtype)
    found = extreme(name.removeprefix("a"), xp, _masked(xp, a, where, initial), axis, keepdims)
    pair = (xp.fmax, xp.fmin) if name.startswith("nan") else (xp.maximum, xp.minimum)
    return pair[name.endswith("min")](found, initial)


@translates_each("all", "any")
def truth(
    name: str,
    xp: Namespace,
    a: Array,
    axis: Any = None,
    keepdims: bool = False,
    where: Array | None = None,
) -> Array:
    return getattr(xp, name)(_masked(xp, a, where, name == "all"), axis=axis, keepdims=keepdims)


def _is_floating_like(a: Array, dtype: Any) -> bool:
    return dtype is None or dtype_kind(np.dtype(dtype)) == ("c" if a.dtype.kind == "c" else "f")


def _average(
    xp: Namespace, a: Array, axis: Any, dtype: Any, keepdims: bool, where: Any, ddof: float = 0
) -> Array:
    """Return the sum in `dtype` of the elements that count, over their number less `ddof`."""
    a = floating(xp, a) if dtype is None else cast(xp, a, dtype)
    wide = widened(xp, a)  # float16 holds neither a long sum nor its count.
    terms = _masked(xp, wide, where, 0)
    total = floating(xp, xp.sum(terms, axis=axis, dtype=wide.dtype, keepdims=keepdims))
    taken = _masked(xp, xp.ones_like(a, dtype=xp.bool), where, False)
    count = xp.astype(xp.count_nonzero(taken, axis=axis, keepdims=keepdims), xp.real(total).dtype)
    return cast(xp, total / xp.maximum(count - ddof, 0), a.dtype)


@translates_each("mean", "nanmean")
def mean(
    name: str,
    xp: Namespace,
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    where: Array | None = None,
) -> Array:
    if name == "nanmean" and dtype_kind(a.dtype) in "fc":
        return xp.nanmean(_masked(xp, a, where, math.nan), axis, dtype, keepdims=keepdims)
    if where is None and _is_floating_like(a, dtype):
        return xp.mean(a if dtype is None else cast(xp, a, dtype), axis=axis, keepdims=keepdims)
    return _average(xp, a, axis, dtype, keepdims, where)


@translates_each("nanstd", "nanvar", "std", "var")
def spread(
    name: str,
    xp: Namespace,
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    where: Array | None = None,
    mean: Array | None = None,
    correction: float | None = None,
) -> Array:
    if ddof and correction is not None:
        raise ValueError(f"{name}: got both correction and ddof, which are one. Pass either.")
    ddof = ddof if correction is None else correction
    skips_nan = name.startswith("nan") and dtype_kind(a.dtype) in "fc"
    if skips_nan and mean is None:
        a = _masked(xp, a, where, math.nan)
        return getattr(xp, name)(a, axis, dtype, ddof=ddof, keepdims=keepdims)
    # With no degrees of freedom NumPy divides by 0, where the standard gives NaN.
    is_standard = ddof < reduced_count(name, a, axis) and _is_floating_like(a, dtype)
    if is_standard and where is None and mean is None:
        # Narrowing first would round away the deviations of data that lies far from zero.
        a = a if dtype is None else cast(xp, a, xp.result_type(a, dtype))
        function = xp.std if name.endswith("std") else xp.var
        result = function(a, axis=axis, correction=ddof, keepdims=keepdims)
        return result if dtype is None else cast(xp, result, dtype)
    where = _counted(name, xp, a, where)
    deviations = a - (_average(xp, a, axis, dtype, True, where) if mean is None else mean)
    squares = squared_magnitude(xp, widened(xp, deviations))
    variance = _average(xp, squares, axis, dtype, keepdims, where, ddof)
    result = xp.sqrt(variance) if name.endswith("std") else variance
    return cast(xp, result, xp.real(floating(xp, deviations)).dtype if dtype is None else dtype)
