"""Histograms. A bin holds its left edge, and the last one its right edge too."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch.ops.checks import as_integer
from xpdispatch.ops.composites.arguments import (
    array_of,
    arrays_of,
    device_among,
    host_dtype,
    is_array,
)
from xpdispatch.ops.composites.maths.promotion import (
    available,
    common,
    common_dtype,
    converted,
    inexact,
    kind,
    vector,
)
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import (
    cast,
    check_choice,
    default_dtype,
    device_of,
    flattened,
    is_complex,
    refused_where,
    replaced,
    run_totals,
    widened,
)
from xpdispatch.ops.types import Array, ArrayLike, DType, Namespace

_ESTIMATORS = ("auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges")
_NO_ROOM = "{}: the range is not finite, or too narrow for {} bins. Pass another."


@composite(scalars=True)
def digitize(xp: Namespace, x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """Return the bin of each element, among edges that ascend or descend."""
    x, bins = common(xp, x, bins)
    if is_complex(xp, x):
        raise TypeError(f"digitize: {x.dtype} has no order. Take xp.abs or xp.real.")
    if bins.ndim != 1:
        raise ValueError(f"digitize: bins has shape {tuple(bins.shape)}, but must be 1-d.")
    side = "left" if right else "right"
    if bins.shape[0] < 2:
        return xp.searchsorted(bins, x, side=side)
    descends = bins[0] > bins[-1]
    ascending = _checked_edges(xp, "digitize", xp.where(descends, xp.flip(bins), bins))
    index = xp.searchsorted(ascending, x, side=side)
    return xp.where(descends, bins.shape[0] - index, index)


@composite()
def histogram_bin_edges(
    xp: Namespace, a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike | None = None
) -> Array:
    """Return the edges that `histogram` would use."""
    a, weights = _sample(xp, "histogram_bin_edges", a, bins, weights)
    return _edges(xp, "histogram_bin_edges", a, bins, range, is_weighted=weights is not None)


@composite()
def histogram(
    xp: Namespace,
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Return the count, or the sum of `weights`, in each bin, and the bins' edges.

    `bins` is their number, their edges, or a rule for their width such as "auto".
    """
    a, weights = _sample(xp, "histogram", a, bins, weights)
    edges = _edges(xp, "histogram", a, bins, range, is_weighted=weights is not None)
    counts = xp._histogram(a, edges, weights)
    if density:
        shares, widths = common(xp, counts, xp.diff(edges), least=np.float64)
        counts = shares / widths / xp.sum(shares)
    return counts, edges


@composite()
def histogramdd(
    xp: Namespace,
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """Return the histogram of points, as floats, and the edges on each axis.

    `sample` is an array with a row for each point, or a sequence with an array for each axis.
    """
    points = array_of(xp, sample, device_among([weights]))
    if points.ndim > 2:
        raise ValueError(f"histogramdd: sample has shape {tuple(points.shape)}, but must be 2-d.")
    if points.ndim < 2:
        columns = [flattened(xp, points)]
    else:
        columns = list(xp.unstack(points, axis=0 if isinstance(sample, list | tuple) else 1))
    bins = list(bins) if _rank(bins) else [bins] * len(columns)
    ranges = [None] * len(columns) if range is None else list(range)
    if not len(bins) == len(ranges) == len(columns):
        raise ValueError(
            f"histogramdd: there are {len(bins)} bins and {len(ranges)} ranges for points with "
            f"{len(columns)} coordinates. Give one of each for each coordinate."
        )
    edges = [
        _edges(xp, "histogramdd", x, count, limits, follows_sample=False)
        for x, count, limits in zip(columns, bins, ranges)
    ]
    # Each axis has a further bin at either end, for what lies outside.
    shape, index = tuple(cuts.shape[0] + 1 for cuts in edges), 0
    for x, cuts, size in zip(columns, edges, shape):
        index = index * size + _bin_of(xp, x, cuts)
    if weights is not None:
        weights = converted(xp, _sample(xp, "histogramdd", columns[0], None, weights)[1], float)
    counts = xp.reshape(xp._tally(index, math.prod(shape), weights), shape)
    counts = converted(xp, counts[(slice(1, -1),) * len(shape)], np.float64)
    if density:
        total = xp.sum(counts)
        for axis, cuts in enumerate(edges):
            widths = cast(xp, xp.diff(cuts), counts.dtype)
            counts = counts / xp.reshape(widths, replaced((1,) * len(shape), axis, -1))
        counts = counts / total
    return counts, edges


@composite()
def histogram2d(
    xp: Namespace,
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """Return the `histogramdd` of the points `(x, y)`, and the edges of `x` and of `y`."""
    x, y = common(xp, x, y)
    if x.shape != y.shape:
        raise ValueError(f"histogram2d: x has shape {tuple(x.shape)}, but y {tuple(y.shape)}.")
    if _rank(bins) and (bins.shape[0] if is_array(bins) else len(bins)) > 2:
        bins = [bins, bins]
    counts, edges = xp.histogramdd([x, y], bins, range, density, weights)
    return counts, edges[0], edges[1]


def _rank(bins: Any) -> int:
    return int(getattr(bins, "ndim", isinstance(bins, list | tuple | range)))


def _sample(
    xp: Namespace, op_name: str, a: ArrayLike, bins: Any, weights: ArrayLike | None
) -> tuple[Array, Array | None]:
    """Return the values and their weights, flattened."""
    device = device_among((a, weights, bins))
    a = array_of(xp, a, device)
    a = xp.astype(a, xp.uint8) if kind(xp, a) == "b" else a
    if weights is None:
        return flattened(xp, a), None
    weights = array_of(xp, weights, device)
    if weights.shape != a.shape:
        raise ValueError(
            f"{op_name}: weights has shape {tuple(weights.shape)}, but the sample "
            f"{tuple(a.shape)}. Give one weight for each value."
        )
    return flattened(xp, a), flattened(xp, weights)


def _checked_edges(xp: Namespace, op_name: str, edges: Array) -> Array:
    message = f"{op_name}: the edges of the bins must be in order. Sort them."
    return refused_where(xp, edges[:-1] > edges[1:], edges, message)


def _edges(
    xp: Namespace,
    op_name: str,
    a: Array,
    bins: Any,
    limits: Any,
    *,
    is_weighted: bool = False,
    follows_sample: bool = True,
) -> Array:
    """Return the edges. With `follows_sample`, even given limits take the precision of `a`."""
    if _rank(bins):
        edges = array_of(xp, bins, device_of(a))
        return _checked_edges(xp, op_name, vector(xp, op_name, "bins", edges))
    if limits is None and not a.shape[0]:
        limits = (0, 1)
    if limits is None:
        first, last = inexact(xp, xp.min(a)), inexact(xp, xp.max(a))
        dtype = first.dtype
    else:
        if len(limits := list(limits)) != 2:
            raise ValueError(f"{op_name}: range is {limits}, but must be a (low, high) pair.")
        if not any(map(is_array, limits)) and not -math.inf < limits[0] <= limits[1] < math.inf:
            raise ValueError(f"{op_name}: range is {limits}, but must be finite and ascend.")
        if not isinstance(bins, str) and all(type(limit) in (int, float) for limit in limits):
            dtype = common_dtype(xp, a, 1.0) if follows_sample else np.float64
            return _constant_edges(xp, op_name, a, _count(op_name, bins), limits, dtype)
        first, last = common(xp, *arrays_of(xp, *limits, device=device_of(a)), least=1.0)
        dtype = common_dtype(xp, a, *limits, 1.0) if follows_sample else first.dtype
    margin = xp.astype(first == last, first.dtype) * 0.5
    first, last = first - margin, last + margin
    if isinstance(bins, str):
        check_choice(op_name, "bins", bins, _ESTIMATORS)
        if is_weighted:
            raise TypeError(f"{op_name}: bins={bins!r} takes no weights. Give a number of bins.")
        bins = _estimated_count(xp, a, bins, first, last)
    count = _count(op_name, bins)
    edges = converted(xp, xp.concat([_left_edges(xp, first, last, count), last[None]]), dtype)
    return refused_where(xp, ~(edges[:-1] < edges[1:]), edges, _NO_ROOM.format(op_name, count))


def _count(op_name: str, bins: Any) -> int:
    if (count := as_integer(op_name, "bins", bins)) < 1:
        raise ValueError(f"{op_name}: bins is {count}, but must be positive.")
    return count


def _constant_edges(
    xp: Namespace, op_name: str, a: Array, count: int, limits: list[float], dtype: Any
) -> Array:
    """Return edges that depend on no array. One upload takes less time than their formula."""
    first, last = map(float, limits)
    margin, dtype = 0.5 * (first == last), available(xp, dtype, device_of(a))
    with np.errstate(all="ignore"):
        edges = np.linspace(first - margin, last + margin, count + 1, dtype=host_dtype(xp, dtype))
    if not np.all(edges[:-1] < edges[1:]):
        raise ValueError(_NO_ROOM.format(op_name, count))
    return xp.asarray(edges, dtype=dtype, device=device_of(a))


def _left_edges(xp: Namespace, first: Array, last: Array, count: int) -> Array:
    steps = xp.astype(xp.arange(count, device=device_of(first)), first.dtype)
    return steps * ((last - first) / count) + first


def _bin_of(xp: Namespace, x: Array, edges: Array) -> Array:
    """Return the bin of each value from 1 on, with 0 for below and the highest for above or NaN."""
    x, edges = common(xp, x, edges)
    index = xp.searchsorted(edges, x, side="right")
    return xp.where(x == edges[-1], index - 1, index)


@composite()
def _histogram(xp: Namespace, a: Array, edges: Array, weights: Array | None) -> Array:
    """Return the counts of a vector, or the sums of its weights, between ascending edges."""
    if weights is not None:
        return xp._tally(_bin_of(xp, a, edges), edges.shape[0] + 1, weights)[1:-1]
    ordered, cuts = common(xp, xp.sort(a, stable=False), edges)
    below = xp.searchsorted(ordered, cuts[:-1])
    return xp.diff(xp.concat([below, xp.searchsorted(ordered, cuts[-1:], side="right")]))


@composite()
def _tally(
    xp: Namespace, index: Array, size: int, weights: Array | None, dtype: DType | None = None
) -> Array:
    """Return `bincount` of the indices below `size`, with no read. Weights add up in `dtype`."""
    device = device_of(index)
    index = cast(xp, index, default_dtype(xp, "indexing", device))
    bins = xp.arange(size + 1, dtype=index.dtype, device=device)
    if weights is None:
        return xp.diff(xp.searchsorted(xp.sort(index, stable=False), bins))
    dtype = weights.dtype if dtype is None else dtype
    if not index.shape[0]:
        return xp.zeros(size, dtype=dtype, device=device)
    order = xp.argsort(index, stable=True)
    index, terms = xp.take(index, order), xp.take(widened(xp, cast(xp, weights, dtype)), order)
    starts = xp.searchsorted(index, bins)
    last = xp.take(run_totals(xp, xp.add, index, terms), xp.maximum(starts[1:] - 1, 0))
    return cast(xp, xp.where(starts[1:] > starts[:-1], last, xp.zeros_like(last)), dtype)


def _estimated_count(xp: Namespace, a: Array, rule: str, first: Array, last: Array) -> int:
    """Return the number of bins by one of NumPy's rules, which is read from the device."""
    x = inexact(xp, a)
    x = xp.take(x, xp.nonzero((x >= first) & (x <= last))[0])
    spread = float(xp.ptp(x)) if x.shape[0] else 0.0
    span = float(last - first)
    width = _width(xp, x, rule, spread, (first, last)) if 0 < spread < math.inf else 0.0
    if width and kind(xp, a) != "f":
        width = max(width, 1.0)
    return math.ceil(span / width) if width else 1


def _width(xp: Namespace, x: Array, rule: str, spread: float, limits: tuple[Array, Array]) -> float:
    n = int(x.shape[0])
    divisors: dict[str, float] = {
        "sqrt": math.sqrt(n),
        "sturges": math.log2(n) + 1,
        "rice": 2 * n ** (1 / 3),
    }
    if rule in divisors:
        return spread / divisors[rule]
    if rule == "scott":
        return float((24 * math.sqrt(math.pi) / n) ** (1 / 3) * float(xp.std(x)))
    if rule == "doane":
        if n <= 2:
            return 0.0
        skew = abs(float(xp.mean(((x - xp.mean(x)) / xp.std(x)) ** 3)))
        noise = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
        return spread / (divisors["sturges"] + math.log2(1 + skew / noise))
    if rule == "stone":

        def risk(count: int) -> float:
            shares = inexact(xp, xp.histogram(x, count, limits)[0]) / n
            return float(2 - (n + 1) * xp.sum(shares * shares)) * count

        return spread / min(range(1, max(100, math.isqrt(n)) + 1), key=risk)
    quartiles = xp.percentile(x, [25, 75])
    by_quartiles = float(2 * float(quartiles[1] - quartiles[0]) * n ** (-1 / 3))
    if rule == "fd":
        return by_quartiles
    return min(max(by_quartiles, spread / divisors["sqrt"] / 2), spread / divisors["sturges"])
