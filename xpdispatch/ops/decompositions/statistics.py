"""Reductions made from `sum` and `max`, NumPy's scans, and differences."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable
from typing import Any

from xpdispatch.ops.checks import as_count, normalize_axes, normalize_axis
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    FLOATING,
    as_array,
    between,
    cast,
    check_not_empty,
    default_dtype,
    device_of,
    flattened,
    floating,
    is_scalar,
    narrowed,
    positions,
    reduced_count,
    replaced,
    root,
    squared_magnitude,
    widened,
)
from xpdispatch.ops.types import Array, DType, Namespace


@decomposition("min")
def min(
    xp: Namespace, x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> Array:
    x = as_array(xp, "min", x)
    check_not_empty("min", x, axis)
    # Both reverse the order exactly; negating the least integer would not.
    reverse = xp.negative if xp.isdtype(x.dtype, FLOATING) else xp.bitwise_invert
    return reverse(xp.max(reverse(x), axis=axis, keepdims=keepdims))


@decomposition("argmax")
def argmax(xp: Namespace, x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return _first_extreme(xp, "argmax", xp.max, x, axis, keepdims)


@decomposition("argmin")
def argmin(xp: Namespace, x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return _first_extreme(xp, "argmin", xp.min, x, axis, keepdims)


def _first_extreme(
    xp: Namespace,
    op_name: str,
    extreme: Callable[..., Array],
    x: Array,
    axis: int | None,
    keepdims: bool,
) -> Array:
    x = as_array(xp, op_name, x)
    check_not_empty(op_name, x, axis)
    if axis is None:
        index = _first_extreme(xp, op_name, extreme, flattened(xp, x), 0, False)
        return xp.reshape(index, (1,) * x.ndim) if keepdims else index
    axis = normalize_axis(op_name, axis, x.ndim)
    found = (x == extreme(x, axis=axis, keepdims=True)) | (x != x)
    candidates = xp.where(found, positions(xp, x, axis), x.shape[axis])
    return xp.min(candidates, axis=axis, keepdims=keepdims)


@decomposition("count_nonzero")
def count_nonzero(
    xp: Namespace, x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> Array:
    x = as_array(xp, "count_nonzero", x)
    normalize_axes("count_nonzero", axis, x.ndim)
    ones = xp.astype(cast(xp, x, xp.bool), default_dtype(xp, "indexing", device_of(x)))
    return xp.sum(ones, axis=axis, keepdims=keepdims)


@decomposition("any")
def any(
    xp: Namespace, x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> Array:
    normalize_axes("any", axis, as_array(xp, "any", x).ndim)
    return xp.count_nonzero(x, axis=axis, keepdims=keepdims) != 0


@decomposition("all")
def all(
    xp: Namespace, x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> Array:
    count = reduced_count("all", as_array(xp, "all", x), axis)
    return xp.count_nonzero(x, axis=axis, keepdims=keepdims) == count


@decomposition("mean")
def mean(
    xp: Namespace, x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> Array:
    x = floating(xp, as_array(xp, "mean", x))
    count = reduced_count("mean", x, axis)
    return narrowed(xp, xp.sum(widened(xp, x), axis=axis, keepdims=keepdims) / count, x)


@decomposition("var")
def var(
    xp: Namespace,
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    correction: float = 0.0,
    keepdims: bool = False,
) -> Array:
    x = floating(xp, as_array(xp, "var", x))
    return narrowed(xp, _variance(xp, "var", widened(xp, x), axis, correction, keepdims), x)


@decomposition("std")
def std(
    xp: Namespace,
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    correction: float = 0.0,
    keepdims: bool = False,
) -> Array:
    x = floating(xp, as_array(xp, "std", x))
    variance = _variance(xp, "std", widened(xp, x), axis, correction, keepdims)
    return narrowed(xp, root(xp, variance), x)


def _variance(
    xp: Namespace, op_name: str, x: Array, axis: Any, correction: float, keepdims: bool
) -> Array:
    freedom = reduced_count(op_name, x, axis) - float(correction)
    # Two passes: the mean of the squares less the square of the mean would cancel.
    deviations = x - xp.mean(x, axis=axis, keepdims=True)
    total = xp.sum(squared_magnitude(xp, deviations), axis=axis, keepdims=keepdims)
    return total / (freedom if freedom > 0 else math.nan)


@decomposition("cumsum")
def cumsum(xp: Namespace, x: Array, /, axis: Any = None, dtype: DType | None = None) -> Array:
    x = as_array(xp, "cumsum", x)
    return xp.cumulative_sum(flattened(xp, x) if axis is None else x, axis=axis, dtype=dtype)


@decomposition("cumprod")
def cumprod(xp: Namespace, x: Array, /, axis: Any = None, dtype: DType | None = None) -> Array:
    x = as_array(xp, "cumprod", x)
    return xp.cumulative_prod(flattened(xp, x) if axis is None else x, axis=axis, dtype=dtype)


@decomposition("diff")
def diff(
    xp: Namespace,
    x: Array,
    /,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    x = as_array(xp, "diff", x)
    axis = normalize_axis("diff", axis, x.ndim)
    n = as_count("diff", "n", n)
    if prepend is not None or append is not None:
        x = xp.concat([*_edge(xp, x, axis, prepend), x, *_edge(xp, x, axis, append)], axis=axis)
    for _ in range(builtins.min(n, x.shape[axis])):
        size = x.shape[axis]
        later, earlier = between(x, axis, 1, size), between(x, axis, 0, size - 1)
        x = later != earlier if x.dtype == xp.bool else later - earlier
    return x


def _edge(xp: Namespace, x: Array, axis: int, value: Any) -> list[Array]:
    if value is None:
        return []
    if is_scalar(value) or isinstance(value, list | tuple):
        value = xp.asarray(value, device=device_of(x))
    edge = as_array(xp, "diff", value, device_of(x))
    if edge.ndim == 0:
        return [xp.broadcast_to(edge, replaced(x.shape, axis, 1))]
    if edge.ndim != x.ndim or replaced(edge.shape, axis) != replaced(x.shape, axis):
        raise ValueError(
            f"diff: cannot join the shape {tuple(edge.shape)} to {tuple(x.shape)}. "
            f"They may differ only along axis {axis}."
        )
    return [edge]
