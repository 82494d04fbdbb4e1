"""Weighted means, covariances and order statistics."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch.ops.checks import normalize_axes
from xpdispatch.ops.composites.arguments import array_of, arrays_of, device_among, is_array
from xpdispatch.ops.composites.maths.promotion import (
    common,
    common_dtype,
    constant,
    converted,
    inexact,
)
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.elementwise import from_parts
from xpdispatch.ops.decompositions.support import (
    cast,
    conjugated,
    device_of,
    flattened,
    is_complex,
    is_scalar,
    refused_where,
)
from xpdispatch.ops.types import Array, ArrayLike, DType, Namespace


@composite(scalars=True)
def ptp(
    xp: Namespace,
    a: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """Return the greatest element less the least."""
    a = array_of(xp, a)
    return xp.max(a, axis=axis, keepdims=keepdims) - xp.min(a, axis=axis, keepdims=keepdims)


@composite()
def average(
    xp: Namespace,
    a: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """Return the weighted mean and, if `returned`, the sum of the weights, which must not be 0."""
    if weights is None:
        a = inexact(xp, a)
        axes = normalize_axes("average", axis, a.ndim)
        mean = xp.mean(a, axis=axes, keepdims=keepdims)
        total = constant(xp, math.prod(a.shape[i] for i in axes), mean) if returned else None
    else:
        a, weights = arrays_of(xp, a, weights)
        a, weights = common(xp, inexact(xp, a), weights)
        axes = normalize_axes("average", axis, a.ndim)
        weights = weights_along(xp, "average", weights, a, axis)
        total = xp.sum(weights, axis=axes, keepdims=keepdims)
        problem = "average: the weights sum to zero."
        total = refused_where(xp, total == 0, total, problem, ZeroDivisionError)
        mean = xp.sum(a * weights, axis=axes, keepdims=keepdims) / total
    return (mean, total + xp.zeros_like(mean)) if returned else mean


def weights_along(xp: Namespace, op_name: str, weights: Array, a: Array, axis: Any) -> Array:
    """Shape weights that may have only the axes to reduce, so that they broadcast."""
    shape, axes = tuple(a.shape), normalize_axes(op_name, axis, a.ndim)
    if tuple(weights.shape) == shape:
        return weights
    if axis is None or tuple(weights.shape) != tuple(shape[i] for i in axes):
        raise (TypeError if axis is None else ValueError)(
            f"{op_name}: weights has shape {tuple(weights.shape)}, but a {shape}. "
            "Give them its shape, or that of the axes named by `axis`."
        )
    weights = xp.permute_dims(weights, tuple(np.argsort(axes).tolist()))
    return xp.reshape(weights, tuple(size if i in axes else 1 for i, size in enumerate(shape)))


@composite()
def cov(
    xp: Namespace,
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DType | None = None,
) -> Array:
    """Return the covariances of the rows of `m` and `y`, or of their columns if not `rowvar`."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof is {ddof}, but must be an integer.")
    ddof = int(not bias) if ddof is None else int(ddof)
    given = arrays_of(xp, *(each for each in (m, y) if each is not None))
    dtype = common_dtype(xp, *given, np.float64) if dtype is None else dtype
    parts = [converted(xp, _variables(xp, each, rowvar), dtype) for each in given]
    if not parts[0].shape[0]:
        return converted(xp, xp.zeros((0, 0), device=device_of(parts[0])), np.float64)
    x = parts[0] if y is None else xp.concat(parts)
    if fweights is None and aweights is None:
        weighted = centred = x - xp.mean(x, axis=1, keepdims=True)
        scale = 1 / (x.shape[1] - ddof) if x.shape[1] > ddof else math.inf
    else:
        importance = _weights(xp, "aweights", aweights, x)
        weights = _weights(xp, "fweights", fweights, x) * importance
        centred = x - cast(xp, xp.average(x, 1, weights, keepdims=True), x.dtype)
        weighted, total = centred * weights, xp.sum(weights)
        scale = 1 / xp.maximum(total - ddof * xp.sum(weights * importance) / total, 0.0)
    result = xp.dot(centred, conjugated(xp, xp.matrix_transpose(weighted))) * scale
    return xp.reshape(result, ()) if result.shape[0] == 1 else result


def _variables(xp: Namespace, x: Array, rowvar: bool) -> Array:
    if x.ndim > 2:
        raise ValueError(f"cov: the shape {tuple(x.shape)} has more than two axes.")
    if x.ndim < 2:
        return flattened(xp, x)[None, :]
    return x if rowvar else xp.matrix_transpose(x)


def _weights(xp: Namespace, what: str, weights: ArrayLike | None, x: Array) -> Any:
    if weights is None:
        return 1.0
    weights = converted(xp, array_of(xp, weights, device_of(x)), np.float64)
    if tuple(weights.shape) != (x.shape[1],):
        raise RuntimeError(
            f"cov: {what} has shape {tuple(weights.shape)}, but there are {x.shape[1]} samples."
        )
    if what == "aweights":
        return refused_where(xp, weights < 0, weights, "cov: aweights must not be negative.")
    is_bad = (weights < 0) | (weights != xp.round(weights))
    return refused_where(xp, is_bad, weights, "cov: fweights must be whole and not negative.")


@composite(scalars=True)
def corrcoef(
    xp: Namespace,
    x: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    *,
    dtype: DType | None = None,
) -> Array:
    """Return Pearson's correlations of the variables that `cov` takes."""
    c = xp.cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    variances = xp.linalg.diagonal(c)
    spread = xp.sqrt(xp.real(variances) if is_complex(xp, c) else variances)
    c = c / spread[:, None] / spread
    if is_complex(xp, c):
        return from_parts(xp, xp.clip(xp.real(c), -1, 1), xp.clip(xp.imag(c), -1, 1), c.dtype)
    return xp.clip(c, -1, 1)


@composite()
def percentile(
    xp: Namespace,
    a: ArrayLike,
    q: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """Return the `quantile` at `q / 100`."""
    shares = shares_of(xp, "percentile", q)
    return xp.quantile(_beside(xp, a, q), shares, axis, method=method, keepdims=keepdims)


@composite()
def nanpercentile(
    xp: Namespace,
    a: ArrayLike,
    q: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """Return the `percentile` of the elements that are not NaN."""
    shares = shares_of(xp, "nanpercentile", q)
    return xp.nanquantile(_beside(xp, a, q), shares, axis, method=method, keepdims=keepdims)


def _beside(xp: Namespace, a: ArrayLike, q: ArrayLike) -> Array:
    return array_of(xp, a, device_among([q]))


def shares_of(xp: Namespace, op_name: str, q: ArrayLike) -> Any:
    """Return percentages as shares of 1."""
    if is_array(q):
        return inexact(xp, q) / 100
    shares = q / 100 if is_scalar(q) else np.true_divide(q, 100)
    if not np.all((shares >= 0) & (shares <= 1)):
        raise ValueError(f"{op_name}: q is {q}, but must be from 0 to 100.")
    return shares
