"""Polynomials, as vectors of coefficients with the highest power first."""

from __future__ import annotations

import itertools
import warnings
from typing import Any

import numpy as np

from xpdispatch.ops.checks import as_count
from xpdispatch.ops.composites.arguments import array_of, arrays_of
from xpdispatch.ops.composites.maths.promotion import common, constant, inexact
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import (
    device_of,
    flattened,
    fresh,
    is_complex,
    is_known_true,
    padded,
    widest_float,
)
from xpdispatch.ops.types import Array, ArrayLike, Namespace

_FEW_POWERS = 8
"""So many columns are quicker to stack than to scan."""


@composite(scalars=True)
def polyval(xp: Namespace, p: ArrayLike, x: ArrayLike) -> Array:
    """Evaluate a polynomial by Horner's rule."""
    p, x = arrays_of(xp, p, x)
    if not p.ndim:
        raise TypeError("polyval: p is 0-d, but must be a sequence of coefficients.")
    if not p.shape[0]:
        return xp.zeros_like(x)
    p, x = common(xp, p, x)
    total = xp.zeros_like(x)
    for coefficient in xp.unstack(p):
        total = total * x + coefficient
    return total


@composite()
def polyadd(xp: Namespace, a1: ArrayLike, a2: ArrayLike) -> Array:
    """Add two polynomials."""
    return xp.add(*_aligned(xp, a1, a2))


@composite()
def polysub(xp: Namespace, a1: ArrayLike, a2: ArrayLike) -> Array:
    """Subtract the second polynomial from the first."""
    return xp.subtract(*_aligned(xp, a1, a2))


def _aligned(xp: Namespace, a1: ArrayLike, a2: ArrayLike) -> list[Array]:
    both = [p if p.ndim else p[None] for p in common(xp, a1, a2)]
    length = max(p.shape[0] for p in both)
    return [padded(xp, p, 0, length - p.shape[0], 0) for p in both]


@composite()
def polymul(xp: Namespace, a1: ArrayLike, a2: ArrayLike) -> Array:
    """Multiply two polynomials, without their leading zeros."""
    factors = []
    for p in arrays_of(xp, a1, a2):
        p = _coefficients(xp, "polymul", p)
        used = range(p.shape[0]) if xp._is_traced(p) else _used(xp, p)
        factors.append(p[used.start :] if used else padded(xp, p[:0], 0, 1, 0))
    return xp.convolve(*factors)


def _coefficients(xp: Namespace, op_name: str, p: ArrayLike) -> Array:
    if (p := array_of(xp, p)).ndim > 1:
        raise ValueError(
            f"{op_name}: the coefficients have shape {tuple(p.shape)}, but must be 1-d."
        )
    return flattened(xp, p)


def _used(xp: Namespace, p: Array) -> range:
    """Return the places from the first coefficient that is not zero to the last."""
    (places,) = xp.nonzero(p)
    return range(int(places[0]), int(places[-1]) + 1) if places.shape[0] else range(0)


def _exponents(xp: Namespace, op_name: str, p: Array, lowest: int) -> Array:
    if p.ndim != 1:
        raise (ValueError if p.ndim else TypeError)(
            f"{op_name}: p has shape {tuple(p.shape)}, but must be 1-d."
        )
    return xp.flip(xp.arange(p.shape[0], device=device_of(p))) + lowest


def _order(op_name: str, m: int) -> int:
    if m < 0:
        raise ValueError(f"{op_name}: m is {m}, but must not be negative.")
    return int(m)


@composite()
def polyder(xp: Namespace, p: ArrayLike, m: int = 1) -> Array:
    """Return the derivative of order `m`."""
    p = array_of(xp, p)
    for _ in range(_order("polyder", m)):
        p = xp.multiply(*common(xp, p, _exponents(xp, "polyder", p, 0)))[:-1]
    return p


@composite()
def polyint(xp: Namespace, p: ArrayLike, m: int = 1, k: ArrayLike | None = None) -> Array:
    """Integrate `m` times, with the constants `k`: one for all, or one for each time."""
    p, k = arrays_of(xp, p, 0.0 if k is None else k)
    k = flattened(xp, k)
    if k.shape[0] != 1 and k.shape[0] < m:
        raise ValueError(f"polyint: k has {k.shape[0]} constants, but needs 1 or {m}.")
    for i in range(_order("polyint", m)):
        p = xp.divide(*common(xp, p, _exponents(xp, "polyint", p, 1), least=1.0))
        p = xp.concat(common(xp, p, k if k.shape[0] == 1 else k[i : i + 1]))
    return p


@composite()
def vander(xp: Namespace, x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """Return the matrix whose columns are the first `N` powers of `x`, by default descending."""
    (x,) = common(xp, x, least=np.int64)
    if x.ndim != 1:
        raise ValueError(f"vander: x has shape {tuple(x.shape)}, but must be 1-d.")
    count = x.shape[0] if N is None else as_count("vander", "N", N)
    if 0 < count <= _FEW_POWERS:
        columns = [xp.ones_like(x), *itertools.accumulate([x] * (count - 1), xp.multiply)]
        return xp.stack(columns if increasing else columns[::-1], axis=1)
    factors = xp.where(xp.arange(count, device=device_of(x)) == 0, 1, x[:, None])
    powers = xp.cumulative_prod(factors, axis=1, dtype=x.dtype)
    return powers if increasing else xp.flip(powers, axis=1)


@composite()
def polyfit(
    xp: Namespace,
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    """Fit a polynomial of degree `deg` by least squares, with the weights `w` on the residuals.

    `full` adds the diagnostics of `linalg.lstsq` and `rcond`; `cov` adds the covariance matrix.
    """
    x, y = (inexact(xp, each) for each in arrays_of(xp, x, y))
    if deg < 0:
        raise ValueError(f"polyfit: deg is {deg}, but must not be negative.")
    if x.ndim != 1 or y.ndim not in (1, 2) or not x.shape[0] or x.shape[0] != y.shape[0]:
        raise TypeError(
            f"polyfit: x has shape {tuple(x.shape)} and y {tuple(y.shape)}, "
            "but they must be (M,) and (M,) or (M, K), and not empty."
        )
    points, order = x.shape[0], int(deg) + 1
    rcond = points * float(xp.finfo(x.dtype).eps) if rcond is None else rcond
    design, targets = xp.vander(x, order), y if y.ndim == 2 else y[:, None]
    if w is not None:
        w = inexact(xp, array_of(xp, w, device_of(x)))
        if w.shape != x.shape:
            raise TypeError(f"polyfit: w has shape {tuple(w.shape)}, but x {tuple(x.shape)}.")
        design, targets = (xp.multiply(*common(xp, each, w[:, None])) for each in (design, targets))
    scale = xp.sqrt(xp.sum(design * design, axis=0))  # Columns of one length condition it better.
    design = design / scale
    scaled, residuals, rank, singular = xp.linalg.lstsq(design, targets, rcond)
    fit = scaled / scale[:, None] if y.ndim == 2 else scaled[:, 0] / scale
    if full:
        return fit, residuals, rank, singular, rcond
    if is_known_true(xp, rank != order):
        warnings.warn("polyfit: the fit is poorly conditioned.", np.exceptions.RankWarning, 4)
    if not cov:
        return fit
    spread = xp.linalg.inv(xp.matmul(xp.matrix_transpose(design), design)) / xp.outer(scale, scale)
    spread = spread if y.ndim == 1 else spread[:, :, None]
    if cov == "unscaled":
        return fit, spread
    if points <= order:
        raise ValueError(f"polyfit: cov needs more than {order} points, but there are {points}.")
    return fit, spread * (residuals / (points - order))


@composite()
def poly(xp: Namespace, seq_of_zeros: ArrayLike) -> Any:
    """Return the polynomial that has these roots, or a square matrix's characteristic one."""
    zeros = inexact(xp, seq_of_zeros)
    if zeros.ndim == 2 and zeros.shape[0] == zeros.shape[1] != 0:
        is_real, zeros = not is_complex(xp, zeros), xp.linalg.eigvals(zeros)
    else:
        is_real, zeros = False, _coefficients(xp, "poly", zeros)
    if not zeros.shape[0]:
        return 1.0
    p = constant(xp, [1], zeros)
    for zero in xp.unstack(zeros):
        p = padded(xp, p, 0, 0, 1) - zero * padded(xp, p, 0, 1, 0)
    if is_complex(xp, p) and (is_real or _are_conjugate_pairs(xp, zeros)):
        return fresh(xp, xp.real(p))
    return p


def _are_conjugate_pairs(xp: Namespace, z: Array) -> bool:
    same, mirrored = (xp.count_nonzero(z[:, None] == other, axis=1) for other in (z, xp.conj(z)))
    return bool(xp.all(same == mirrored))


@composite()
def roots(xp: Namespace, p: ArrayLike) -> Array:
    """Return a polynomial's roots, as the eigenvalues of its companion matrix."""
    p = _coefficients(xp, "roots", inexact(xp, p))
    used = _used(xp, p)
    if len(used) < 2:
        found = xp.zeros(0, dtype=widest_float(xp, device_of(p)), device=device_of(p))
    else:
        top = -p[used.start + 1 : used.stop] / p[used.start]
        shift = xp.eye(len(used) - 2, len(used) - 1, dtype=p.dtype, device=device_of(p))
        found = xp.linalg.eigvals(xp.concat([top[None, :], shift]))
        if not is_complex(xp, p) and not bool(xp.any(xp.imag(found) != 0)):
            found = fresh(xp, xp.real(found))
    return padded(xp, found, 0, 0, p.shape[0] - used.stop if used else 0)
