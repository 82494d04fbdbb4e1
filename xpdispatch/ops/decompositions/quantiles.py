"""Medians and quantiles, read from a copy that is in order where it matters, with NaN last."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from xpdispatch.ops.checks import normalize_axes, refuse_masked
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    as_array,
    cast,
    check_choice,
    default_dtype,
    device_of,
    floating,
    is_complex,
    is_scalar,
    narrowed,
    numpy_dtype,
    refused_where,
    widened,
    widest_float,
    working_float,
)
from xpdispatch.ops.dtypes import dtype_kind
from xpdispatch.ops.types import Array, DType, Namespace

# Hyndman and Fan's alpha and beta, for the methods that are plain interpolations.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_PICKING = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")
_METHODS = ("linear", "midpoint", *_PICKING, "averaged_inverted_cdf", *_PLOTTING_POSITIONS)


class _Rows:
    """An array as a matrix, in which each row is one sample."""

    def __init__(self, xp: Namespace, op_name: str, x: Array, axis: Any, keepdims: bool) -> None:
        x = as_array(xp, op_name, x)
        if is_complex(xp, x):
            raise TypeError(f"{op_name}: {x.dtype} has no order. Take xp.abs or xp.real.")
        axes = normalize_axes(op_name, axis, x.ndim)
        kept = [a for a in range(x.ndim) if a not in axes]
        self.xp, self.keepdims = xp, keepdims
        self.shape = tuple(
            x.shape[a] if a in kept else 1 for a in range(x.ndim) if keepdims or a in kept
        )
        rows, length = math.prod(self.shape), math.prod(x.shape[a] for a in axes)
        if length:
            self.matrix = xp.reshape(xp.permute_dims(x, (*kept, *axes)), (rows, length))
        else:
            dtype = floating(xp, x).dtype
            self.matrix = xp.full((rows, 1), math.nan, dtype=dtype, device=device_of(x))
        self.has_floats = xp.isdtype(self.matrix.dtype, "real floating")
        self.skips_nan = self.has_floats and op_name.startswith("nan")

    def count(self) -> Array | int:
        """Return the size of the samples: a column if it differs between them. It is never 0."""
        if not self.skips_nan:
            return int(self.matrix.shape[1])
        xp = self.xp
        return xp.maximum(xp.count_nonzero(~xp.isnan(self.matrix), axis=1, keepdims=True), 1)

    def order(self, ranks: Iterable[int] | None) -> None:
        """Put the elements of some ranks where sorting would. None is for ranks on the device."""
        xp, matrix, last = self.xp, self.matrix, self.matrix.shape[1] - 1
        if ranks is None:
            self.matrix = xp.sort(matrix, axis=1, stable=False)
            return
        places = {min(max(int(rank), 0), last) for rank in ranks}
        places |= {last} if self.has_floats else set()  # It shows whether there is a NaN.
        self.matrix = xp._partitioned(matrix, tuple(sorted(places)), 1, False)

    def at(self, rank: Array | int) -> Array:
        """Return the elements of a rank, or of a matrix of ranks, that is in `order`."""
        xp, matrix = self.xp, self.matrix
        if isinstance(rank, int):
            found = matrix[:, rank : rank + 1]
        else:
            rank = xp.broadcast_to(rank, (matrix.shape[0], rank.shape[1]))
            found = xp.take_along_axis(matrix, rank, axis=1)
        if self.skips_nan or not self.has_floats:
            return found
        return xp.where(xp.isnan(matrix[:, -1:]), math.nan, found)

    def result(self, values: Array, leading: tuple[int, ...] = ()) -> Array:
        """Give values the result's shape. Unlike a sum, a 0-d one is an array with `keepdims`."""
        result = self.xp.reshape(values, (*leading, *self.shape))
        return result if result.ndim or self.keepdims else result[()]


@decomposition("median")
def median(xp: Namespace, x: Array, /, axis: Any = None, *, keepdims: bool = False) -> Array:
    return _median(xp, _Rows(xp, "median", x, axis, keepdims))


@decomposition("nanmedian")
def nanmedian(xp: Namespace, x: Array, /, axis: Any = None, *, keepdims: bool = False) -> Array:
    return _median(xp, _Rows(xp, "nanmedian", x, axis, keepdims))


def _median(xp: Namespace, rows: _Rows) -> Array:
    count = rows.count()
    ranks = (count - 1) // 2, count // 2
    rows.order(ranks if isinstance(count, int) else None)
    low, high = (floating(xp, rows.at(rank)) for rank in ranks)
    mean = narrowed(xp, (widened(xp, low) + widened(xp, high)) / 2, low)
    # One middle element is itself the answer, even if twice it overflows.
    return rows.result(xp.where((low == high) & xp.isinf(mean), low, mean))


@decomposition("quantile")
def quantile(
    xp: Namespace,
    x: Array,
    /,
    q: Any,
    axis: Any = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    return _quantile(xp, "quantile", _Rows(xp, "quantile", x, axis, keepdims), q, method)


@decomposition("nanquantile")
def nanquantile(
    xp: Namespace,
    x: Array,
    /,
    q: Any,
    axis: Any = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    return _quantile(xp, "nanquantile", _Rows(xp, "nanquantile", x, axis, keepdims), q, method)


def _quantile(xp: Namespace, op_name: str, rows: _Rows, q: Any, method: str) -> Array:
    check_choice(op_name, "method", method, _METHODS)
    device, count = device_of(rows.matrix), rows.count()
    real, index = working_float(xp, rows.matrix), default_dtype(xp, "indexing", device)
    given = _as_shares(xp, op_name, q)
    is_on_host = isinstance(given, np.ndarray)
    if method == "linear" and is_on_host and given.dtype.kind in "iu":
        method = "lower"  # An integer `q` falls on an element, which keeps its dtype.
    dtype = _interpolated_dtype(xp, rows.matrix, None if is_scalar(q) else given, real)
    precision = _rank_precision(np if is_on_host else xp, given, rows.matrix.shape[1])

    # Ranks that the host can work out are found there, in a precision that a device may lack.
    if is_on_host and isinstance(count, int):
        ns, shares = np, given.astype(precision or np.float64).reshape(1, given.size)
    else:
        working = (
            widest_float(xp, device) if precision is None else getattr(xp, precision, xp.float32)
        )
        ns, shares = xp, xp.asarray(given, dtype=working, device=device)
        shares = xp.reshape(shares, (1, math.prod(given.shape)))
        if not is_on_host:
            message = f"{op_name}: an element of q is NaN, or outside [0, 1]."
            shares = refused_where(xp, ~((shares >= 0) & (shares <= 1)), shares, message)
    rank = _rank(ns, shares, count, method)
    rows.order([*np.floor(rank).flat, *np.ceil(rank).flat] if ns is np else None)
    is_single = ns is np and rank.size == 1  # Its numbers then need no upload.

    def element(whole: Array) -> Array:
        if is_single:
            return rows.at(min(max(int(whole.item()), 0), count - 1))
        whole = xp.asarray(ns.astype(whole, np.int64) if ns is np else whole, device=device)
        return rows.at(xp.minimum(xp.maximum(cast(xp, whole, index), 0), count - 1))

    found = element(ns.floor(rank))
    if method not in _PICKING:
        low, high = (widened(xp, cast(xp, x, dtype)) for x in (found, element(ns.ceil(rank))))
        part = rank - ns.floor(rank)
        if is_single:
            part = xp.full((1, 1), part.item(), dtype=low.dtype, device=device)
        else:
            part = xp.asarray(part, dtype=low.dtype, device=device)
        if xp._may_differentiate and not is_on_host:  # On an element, `q` still needs a slope.
            after = widened(xp, cast(xp, element(ns.floor(rank) + 1), dtype))
            high = xp.where(xp.isfinite(after - low), after, high)
        # Starting from the nearer end keeps the result between the two.
        between = xp.where(part < 0.5, low + (high - low) * part, high - (high - low) * (1 - part))
        found = cast(xp, xp.where((low == high) & xp.isinf(low), low, between), dtype)
    return rows.result(xp.permute_dims(found, (1, 0)), given.shape)


def _as_shares(xp: Namespace, op_name: str, q: Any) -> Array:
    """Return `q` as an array: a checked one of NumPy's if it is on the host."""
    if not isinstance(q, int | float | list | tuple | np.ndarray | np.generic):
        return as_array(xp, op_name, q)
    refuse_masked(op_name, q)
    shares = np.asarray(q)
    if dtype_kind(shares.dtype) not in "biuf" or not np.all((shares >= 0) & (shares <= 1)):
        raise ValueError(f"{op_name}: q is {q!r}, but must lie between 0 and 1.")
    return shares


def _interpolated_dtype(xp: Namespace, x: Array, q: Array | None, widest: DType) -> DType:
    """Return the dtype of a value between two elements. A Python scalar `q` is None."""
    if q is None:
        return x.dtype if xp.isdtype(x.dtype, "real floating") else widest
    if isinstance(q, np.ndarray):
        is_narrow = dtype_kind(q.dtype) == "f" and q.dtype.itemsize < 8
        shares = getattr(xp, q.dtype.name, xp.float32) if is_narrow else widest
    else:
        shares = floating(xp, q).dtype
    return xp.result_type(x, shares)


def _rank_precision(xp: Namespace, q: Array, length: int) -> str | None:
    """Name the dtype of a narrow `q`, in which NumPy finds the ranks; None if they need more.

    Ten times float32's 0.1 is 1 in float32, but widening first would make it a little more.
    """
    own = numpy_dtype(xp, q.dtype, "float16", "float32")
    return own.name if own is not None and length < float(np.finfo(own).max) else None


def _rank(xp: Namespace, q: Array, count: Array | int, method: str) -> Array:
    """Return where each quantile lies among the ranks 0, 1, ..., which it may overshoot."""
    count, last = (n if isinstance(n, int) else xp.astype(n, q.dtype) for n in (count, count - 1))
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return count * q + (alpha + q * (1 - alpha - beta)) - 1
    if method == "inverted_cdf":
        return xp.ceil(count * q - 1)
    if method == "averaged_inverted_cdf":
        return (xp.ceil(count * q) + xp.floor(count * q) - 1) / 2
    if method == "closest_observation":
        return xp.round(count * q) - 1
    rank = last * q
    if method == "midpoint":
        return (xp.floor(rank) + xp.ceil(rank)) / 2
    rounding = {"lower": xp.floor, "higher": xp.ceil, "nearest": xp.round}
    return rounding[method](rank) if method in rounding else rank
