"""What puts numbers in order. NumPy orders complex ones too, by real and then imaginary part."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch.ops.checks import normalize_axes
from xpdispatch.ops.composites.arguments import array_of, is_array
from xpdispatch.ops.composites.maths.promotion import available, common, converted, inexact
from xpdispatch.ops.composites.maths.statistics import shares_of, weights_along
from xpdispatch.ops.composites.translations.shapes import with_axis
from xpdispatch.ops.composites.translations.table import translates, translates_each
from xpdispatch.ops.decompositions.support import (
    cast,
    check_choice,
    device_of,
    flattened,
    is_complex,
    is_scalar,
    refused_where,
)
from xpdispatch.ops.types import Array, Namespace


@translates_each("argsort", "sort")
def sort(
    name: str, xp: Namespace, a: Array, axis: int | None = -1, descending: bool = False
) -> Array:
    a, axis = with_axis(xp, a[None] if name == "argsort" and not a.ndim else a, axis)
    return getattr(xp, name)(a, axis=axis, descending=descending)


@translates("clip")
def clip(
    xp: Namespace,
    a: Array,
    a_min: Any = None,
    a_max: Any = None,
    min: Any = None,
    max: Any = None,
    dtype: Any = None,
) -> Array:
    bounds = (min if a_min is None else a_min, max if a_max is None else a_max)
    low, high = (b if b is None or is_scalar(b) else array_of(xp, b, device_of(a)) for b in bounds)
    # NumPy promotes the array with its bounds, where the standard keeps its dtype.
    a = cast(xp, a, xp.result_type(a, *(bound for bound in (low, high) if bound is not None)))
    if is_complex(xp, a):
        a = xp.maximum(a, a if low is None else low)
        return converted(xp, a if high is None else xp.minimum(a, high), dtype)
    return converted(xp, xp.clip(a, low, high), dtype)


@translates("searchsorted")
def searchsorted(
    xp: Namespace, a: Array, v: Any, side: str = "left", sorter: Array | None = None
) -> Array:
    v = _sought(xp, v, a)
    if not (is_complex(xp, a) or xp.iscomplexobj(v)):
        return xp.searchsorted(a, v, side=side, sorter=sorter)
    check_choice("searchsorted", "side", side, ("left", "right"))
    a, v = common(xp, a if sorter is None else xp.take(a, sorter), v)
    sought = flattened(xp, v)
    # In a stable sort of both, a value's place is the number of the array's elements before it.
    is_sought = xp.arange(a.shape[0] + sought.shape[0], device=device_of(a)) < sought.shape[0]
    if side == "right":
        is_sought = xp.flip(is_sought)
    order = xp.argsort(xp.concat([sought, a] if side == "left" else [a, sought]))
    places = xp.take(xp.cumsum(~xp.take(is_sought, order)), xp.argsort(order))
    found = places[: sought.shape[0]] if side == "left" else places[a.shape[0] :]
    return xp.reshape(found, v.shape)


@translates("isin")
def isin(xp: Namespace, element: Array, test_elements: Any, invert: bool = False) -> Array:
    return xp.isin(element, _sought(xp, test_elements, element), invert=invert)


def _sought(xp: Namespace, value: Any, x: Array) -> Any:
    """Leave a Python number as it is, since a device without fp64 would round it."""
    return value if is_scalar(value) else array_of(xp, value, device_of(x))


class _Samples:
    """The axes that a reduction runs over, as the last axis of a matrix."""

    def __init__(self, xp: Namespace, op_name: str, a: Array, axis: Any, keepdims: bool) -> None:
        axes = normalize_axes(op_name, axis, a.ndim)
        kept = [i for i in range(a.ndim) if i not in axes]
        self._xp, self._order = xp, (*kept, *axes)
        self.shape = [n if i in kept else 1 for i, n in enumerate(a.shape) if keepdims or i in kept]
        self._sizes = math.prod(self.shape), math.prod(a.shape[i] for i in axes)

    def rows(self, x: Array) -> Array:
        """Return an array of the reduced one's shape, with a row for each result."""
        return self._xp.reshape(self._xp.permute_dims(x, self._order), self._sizes)


def _standings(xp: Namespace, name: str, z: Array, axis: Any) -> Array:
    """Return 1 for each extreme of some complex numbers, NaN for NaN, and 0 for the others."""
    best, loser = (xp.max, -math.inf) if name.endswith("max") else (xp.min, math.inf)
    is_best = ~xp.isnan(z)
    for part in (xp.real(z), xp.imag(z)):
        is_best = is_best & (part == best(xp.where(is_best, part, loser), axis=axis, keepdims=True))
    return xp.where(xp.isnan(z), math.nan, xp.astype(is_best, xp.float32))


@translates_each("argmax", "argmin", "nanargmax", "nanargmin")
def position(name: str, xp: Namespace, a: Array, axis: Any = None, keepdims: bool = False) -> Array:
    if is_complex(xp, a):
        name, a = name.replace("min", "max"), _standings(xp, name, a, axis)
    return getattr(xp, name)(a, axis=axis, keepdims=keepdims)


def extreme(name: str, xp: Namespace, a: Array, axis: Any, keepdims: bool) -> Array:
    """Return the `max`, `min`, `nanmax` or `nanmin` of any dtype."""
    if not is_complex(xp, a):
        return getattr(xp, name)(a, axis=axis, keepdims=keepdims)
    samples = _Samples(xp, name, a, axis, keepdims)
    standings = _standings(xp, name, rows := samples.rows(a), 1)
    found = xp.argmax(standings == 1 if "nan" in name else standings, axis=1, keepdims=True)
    return xp.reshape(xp.take_along_axis(rows, found, axis=1), samples.shape)


@translates("ptp")
def ptp(xp: Namespace, a: Array, axis: Any = None, keepdims: bool = False) -> Array:
    if not is_complex(xp, a):
        return xp.ptp(a, axis, keepdims=keepdims)
    return extreme("max", xp, a, axis, keepdims) - extreme("min", xp, a, axis, keepdims)


@translates_each("median", "nanmedian")
def median(name: str, xp: Namespace, a: Array, axis: Any = None, keepdims: bool = False) -> Array:
    if not is_complex(xp, a):
        return getattr(xp, name)(a, axis, keepdims=keepdims)
    if 0 in a.shape:
        return xp.mean(a, axis=axis, keepdims=keepdims)
    samples = _Samples(xp, name, a, axis, keepdims)
    rows = xp.sort(samples.rows(a), axis=1)
    count = xp.count_nonzero(~xp.isnan(rows), axis=1, keepdims=True)
    low, high = (xp.take_along_axis(rows, n // 2, axis=1) for n in (count - 1, count))
    middle = (low + high) / 2
    if name == "median":
        middle = xp.where(count < rows.shape[1], rows[:, -1:], middle)
    result = xp.reshape(middle, samples.shape)
    return result if keepdims else result[()]


@translates_each("nanpercentile", "nanquantile", "percentile", "quantile")
def quantile(
    name: str,
    xp: Namespace,
    a: Array,
    q: Any,
    axis: Any = None,
    method: str = "linear",
    keepdims: bool = False,
    weights: Array | None = None,
) -> Array:
    if weights is None:
        return getattr(xp, name)(a, q, axis, method=method, keepdims=keepdims)
    if is_complex(xp, a):
        raise TypeError(f"{name}: {a.dtype} has no order. Take xp.abs or xp.real.")
    if method != "inverted_cdf":
        raise ValueError(f"{name}: method is {method!r}, but only 'inverted_cdf' takes weights.")
    shares = shares_of(xp, name, q) if name.endswith("percentile") else q
    if not is_array(shares):
        host, device = np.asarray(shares), device_of(a)
        shares = xp.asarray(host, dtype=available(xp, host.dtype, device), device=device)
    shares = inexact(xp, shares)
    samples = _Samples(xp, name, a, axis, keepdims)
    weights = xp.broadcast_to(weights_along(xp, name, weights, a, axis), a.shape)
    order = xp.argsort(rows := samples.rows(a), axis=1)
    rows, weights = (xp.take_along_axis(x, order, axis=1) for x in (rows, samples.rows(weights)))
    weights = converted(xp, weights, "float64")
    is_bad = xp.any(weights < 0) | xp.any(~((shares >= 0) & (shares <= 1)))
    if name.startswith("nan"):
        weights = xp.where(xp.isnan(rows), 0.0, weights)
    totals = xp.cumulative_sum(weights, axis=1)
    is_weightless = ~(xp.isfinite(totals[:, -1]) & (totals[:, -1] > 0)) & ~xp.isnan(rows[:, 0])
    cdf = cast(xp, totals / totals[:, -1:], shares.dtype)[:, None, :]
    ranks = xp.count_nonzero((cdf < flattened(xp, shares)[:, None]) | (cdf == 0), axis=2)
    found = xp.take_along_axis(rows, xp.minimum(ranks, rows.shape[1] - 1), axis=1)
    if not name.startswith("nan"):
        found = xp.where(xp.isnan(rows[:, -1:]), rows[:, -1:], found)
    problem = f"{name}: q is out of range, or the weights are negative, all 0 or not finite."
    found = refused_where(xp, is_bad | xp.any(is_weightless), found, problem)
    result = xp.reshape(xp.matrix_transpose(found), (*shares.shape, *samples.shape))
    return result if keepdims else result[()]
