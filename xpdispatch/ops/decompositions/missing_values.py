"""Reductions and scans that pass over NaN, by putting a harmless value in its place."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from xpdispatch.ops.checks import normalize_axes
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    FLOATING,
    as_array,
    cast,
    check_not_empty,
    floating,
    refused_where,
    root,
    squared_magnitude,
    widened,
)
from xpdispatch.ops.types import Array, DType, Namespace


def _checked(xp: Namespace, op_name: str, x: Array, axis: Any) -> Array:
    x = as_array(xp, op_name, x)
    normalize_axes(op_name, axis, x.ndim)
    return x


def _filled(xp: Namespace, x: Array, value: float) -> Array:
    return xp.where(xp.isnan(x), value, x) if xp.isdtype(x.dtype, FLOATING) else x


@decomposition("nansum")
def nansum(
    xp: Namespace,
    x: Array,
    /,
    axis: Any = None,
    dtype: DType | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    x = _checked(xp, "nansum", x, axis)
    return xp.sum(_filled(xp, x, 0), axis=axis, dtype=dtype, keepdims=keepdims)


@decomposition("nanprod")
def nanprod(
    xp: Namespace,
    x: Array,
    /,
    axis: Any = None,
    dtype: DType | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    x = _checked(xp, "nanprod", x, axis)
    return xp.prod(_filled(xp, x, 1), axis=axis, dtype=dtype, keepdims=keepdims)


@decomposition("nancumsum")
def nancumsum(xp: Namespace, x: Array, /, axis: Any = None, dtype: DType | None = None) -> Array:
    return xp.cumsum(_filled(xp, _checked(xp, "nancumsum", x, axis), 0), axis, dtype)


@decomposition("nancumprod")
def nancumprod(xp: Namespace, x: Array, /, axis: Any = None, dtype: DType | None = None) -> Array:
    return xp.cumprod(_filled(xp, _checked(xp, "nancumprod", x, axis), 1), axis, dtype)


@decomposition("nanmax")
def nanmax(xp: Namespace, x: Array, /, axis: Any = None, *, keepdims: bool = False) -> Array:
    return _extreme(xp, "nanmax", xp.max, -math.inf, x, axis, keepdims)


@decomposition("nanmin")
def nanmin(xp: Namespace, x: Array, /, axis: Any = None, *, keepdims: bool = False) -> Array:
    return _extreme(xp, "nanmin", xp.min, math.inf, x, axis, keepdims)


def _extreme(
    xp: Namespace,
    op_name: str,
    extreme: Callable[..., Array],
    loser: float,
    x: Array,
    axis: Any,
    keepdims: bool,
) -> Array:
    x = as_array(xp, op_name, x)
    check_not_empty(op_name, x, axis)
    found = extreme(_filled(xp, x, loser), axis=axis, keepdims=keepdims)
    if not xp.isdtype(x.dtype, FLOATING):
        return found
    return xp.where(xp.all(xp.isnan(x), axis=axis, keepdims=keepdims), math.nan, found)


@decomposition("nanargmax")
def nanargmax(xp: Namespace, x: Array, /, axis: Any = None, *, keepdims: bool = False) -> Array:
    return _position(xp, "nanargmax", xp.argmax, -math.inf, x, axis, keepdims)


@decomposition("nanargmin")
def nanargmin(xp: Namespace, x: Array, /, axis: Any = None, *, keepdims: bool = False) -> Array:
    return _position(xp, "nanargmin", xp.argmin, math.inf, x, axis, keepdims)


def _position(
    xp: Namespace,
    op_name: str,
    position: Callable[..., Array],
    loser: float,
    x: Array,
    axis: Any,
    keepdims: bool,
) -> Array:
    x = as_array(xp, op_name, x)
    check_not_empty(op_name, x, axis)
    found = position(_filled(xp, x, loser), axis=axis, keepdims=keepdims)
    if not xp.isdtype(x.dtype, FLOATING):
        return found
    message = f"{op_name}: x has only NaN along axis={axis}. Mask such samples with xp.isnan."
    return refused_where(xp, xp.all(xp.isnan(x), axis=axis, keepdims=keepdims), found, message)


@decomposition("nanmean")
def nanmean(
    xp: Namespace,
    x: Array,
    /,
    axis: Any = None,
    dtype: DType | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    x, dtype = _as_floats(xp, "nanmean", x, axis, dtype)
    return cast(xp, _mean(xp, x, axis, keepdims), dtype)


@decomposition("nanvar")
def nanvar(
    xp: Namespace,
    x: Array,
    /,
    axis: Any = None,
    dtype: DType | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    variance, dtype = _variance(xp, "nanvar", x, axis, dtype, ddof, keepdims)
    return cast(xp, variance, dtype)


@decomposition("nanstd")
def nanstd(
    xp: Namespace,
    x: Array,
    /,
    axis: Any = None,
    dtype: DType | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    variance, dtype = _variance(xp, "nanstd", x, axis, dtype, ddof, keepdims)
    return cast(xp, root(xp, variance), dtype)


def _as_floats(
    xp: Namespace, op_name: str, x: Array, axis: Any, dtype: DType | None
) -> tuple[Array, DType]:
    """Return `x` in the dtype to compute in, which is never a narrower one, and the result's."""
    x = floating(xp, _checked(xp, op_name, x, axis))
    if dtype is None:
        return widened(xp, x), x.dtype
    dtype = xp.result_type(dtype)
    if not xp.isdtype(dtype, FLOATING):
        raise TypeError(f"{op_name}: dtype is {dtype}, but must be a floating one.")
    return widened(xp, cast(xp, x, xp.result_type(x.dtype, dtype))), dtype


def _count(xp: Namespace, x: Array, axis: Any, keepdims: bool) -> Array:
    """Count the elements that are not NaN, and return that as a real float of their precision."""
    count = xp.count_nonzero(~xp.isnan(x), axis=axis, keepdims=keepdims)
    return xp.astype(count, xp.finfo(x.dtype).dtype)


def _mean(xp: Namespace, x: Array, axis: Any, keepdims: bool) -> Array:
    return xp.sum(_filled(xp, x, 0), axis=axis, keepdims=keepdims) / _count(xp, x, axis, keepdims)


def _variance(
    xp: Namespace,
    op_name: str,
    given: Array,
    axis: Any,
    dtype: DType | None,
    ddof: float,
    keepdims: bool,
) -> tuple[Array, DType]:
    """Return the variance as it was computed, and the dtype of the result."""
    given = as_array(xp, op_name, given)
    x, dtype = _as_floats(xp, op_name, given, axis, dtype)
    deviations = xp.where(xp.isnan(x), 0, x - _mean(xp, x, axis, keepdims=True))
    total = xp.sum(squared_magnitude(xp, deviations), axis=axis, keepdims=keepdims)
    freedom = _count(xp, x, axis, keepdims) - float(ddof)
    # With no degrees of freedom, NumPy divides by 0 only for integers.
    too_few = math.nan if xp.isdtype(given.dtype, FLOATING) else 0.0
    return total / xp.where(freedom > 0, freedom, too_few), xp.finfo(dtype).dtype
