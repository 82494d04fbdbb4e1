"""Gradients of products and factorisations.

The Hermitian factorisations read one triangle, but their gradients are Hermitian, as in JAX and
PyTorch: they hold for changes that keep the matrix so.
"""

from __future__ import annotations

import math
from typing import Any

from xpdispatch.ops.composites.arguments import arrays_of
from xpdispatch.ops.declaration import Function
from xpdispatch.ops.decompositions.support import (
    cast,
    conjugated,
    device_of,
    flattened,
    is_complex,
    squared_magnitude,
    widest_float,
)
from xpdispatch.ops.rules.reductions import products_of_others
from xpdispatch.ops.rules.table import REWRITES, Factored, gradient
from xpdispatch.ops.table import OPS
from xpdispatch.ops.types import Array, Namespace

_SINGLE_NOISE, _DOUBLE_NOISE = 2.0**-19, 2.0**-42
"""How far rounding may part equal eigenvalues or singular values, relative to the largest."""


def _rows(xp: Namespace, x: Array) -> Array:
    return x if x.ndim == 2 else xp.reshape(x, (math.prod(x.shape[:-1]), x.shape[-1]))


@gradient("matmul")
def matmul(y: Array, x1: Array, x2: Array) -> Any:
    rank1, rank2 = x1.ndim, x2.ndim

    def as_matrices(xp: Namespace, g: Array) -> Array:
        g = g[..., None] if rank2 == 1 else g
        return g[..., None, :] if rank1 == 1 else g

    def of_first(xp: Namespace, g: Array) -> Array:
        if rank2 == 1:
            return g[..., None] * x2
        if rank1 == 1 and rank2 == 2:
            return xp.matmul(x2, g)
        return xp.matmul(as_matrices(xp, g), xp.matrix_transpose(x2))

    def of_second(xp: Namespace, g: Array) -> Array:
        if rank1 == 1:
            return g * x1 if rank2 == 1 else x1[:, None] * g[..., None, :]
        if rank2 == 1:
            return xp.matmul(flattened(xp, g), _rows(xp, x1))
        if rank2 == 2:  # One product also sums over the batch.
            return Factored(_rows(xp, x1), _rows(xp, g))
        return xp.matmul(xp.matrix_transpose(x1), g)

    return of_first, of_second


def _adjoint(xp: Namespace, x: Array) -> Array:
    return conjugated(xp, xp.matrix_transpose(x))


def _hermitian_part(xp: Namespace, x: Array) -> Array:
    return (x + _adjoint(xp, x)) / 2


def _eye(xp: Namespace, x: Array, dtype: Any = None) -> Array:
    return xp.eye(x.shape[-1], dtype=x.dtype if dtype is None else dtype, device=device_of(x))


def _by_adjoints(formula: Function) -> tuple[Function]:
    """Return the pullback for a formula in the literature's convention, the conjugate of ours."""

    def pullback(xp: Namespace, g: Any) -> Array:
        parts = g if isinstance(g, list) else [g]
        parts = [None if each is None else conjugated(xp, each) for each in parts]
        return conjugated(xp, formula(xp, *parts))

    return (pullback,)


def _resolved(xp: Namespace, divisors: Array, values: Array, is_used: Array) -> Array:
    """Put NaN for each divisor in use that rounding of the spectrum `values` could have made.

    Dividing by it would give a finite number that means nothing.
    """
    if not values.shape[-1]:
        return divisors
    largest = xp.max(xp.abs(values), axis=-1)[..., None, None]
    noise = _DOUBLE_NOISE if xp.finfo(values.dtype).bits == 64 else _SINGLE_NOISE
    is_noise = xp.abs(divisors) <= largest * noise
    return xp.where(is_noise & is_used, math.nan, divisors)


def _over_gaps(xp: Namespace, numerators: Array, values: Array, is_used: Array) -> Array:
    """Divide element (i, j) by `values[j] - values[i]`, and clear the diagonal."""
    is_diagonal = _eye(xp, values, xp.bool)
    gaps = _resolved(xp, values[..., None, :] - values[..., :, None], values, is_used)
    return xp.where(is_diagonal, 0.0, numerators / xp.where(is_diagonal, 1.0, gaps))


@gradient("linalg.solve")
def solve(y: Array, x1: Array, x2: Array) -> Any:
    is_vector = x2.ndim == 1

    def pullback(xp: Namespace, g: Array) -> Any:
        g, solution = (g[..., None], y[..., None]) if is_vector else (g, y)
        of_second = xp.linalg.solve(xp.matrix_transpose(cast(xp, x1, g.dtype)), g)
        of_first = -xp.matmul(of_second, xp.matrix_transpose(solution))
        return of_first, of_second[..., 0] if is_vector else of_second

    return pullback


@gradient("linalg.inv")
def inv(y: Array, x: Array) -> Any:
    return (lambda xp, g: -xp.matrix_transpose(y @ xp.matrix_transpose(g) @ y),)


@gradient("linalg.pinv")
def pinv(y: Array, x: Array, *, rtol: Any = None) -> Any:
    if rtol is not None:
        return _by_adjoints(lambda xp, g: _of_truncated_inverse(xp, g, x, y))

    # For a constant rank. Unlike the way through `svd`, it allows equal singular values.
    def formula(xp: Namespace, g: Array) -> Array:
        y_h, g_h = _adjoint(xp, y), _adjoint(xp, g)
        left, right = g_h @ y @ y_h, y_h @ y @ g_h
        return -y_h @ g @ y_h + (left - x @ (y @ left)) + (right - right @ y @ x)

    return _by_adjoints(formula)


def _of_truncated_inverse(xp: Namespace, g: Array, x: Array, y: Array) -> Array:
    """Pull back through a `pinv` that may have dropped singular values which are not zero.

    The divided differences of `1 / s` have a closed form, so only a kept and a dropped value are
    ever subtracted.
    """
    u, s, vh = xp.linalg.svd(cast(xp, x, g.dtype), full_matrices=False)
    u_h, v, g_h = _adjoint(xp, u), _adjoint(xp, vh), _adjoint(xp, g)
    is_kept = xp.real(xp.linalg.diagonal(vh @ y @ u)) * s > 0.5  # It is 1 or 0.
    gains = xp.where(is_kept, 1 / xp.where(is_kept, s, 1.0), 0.0)
    by_row, by_column = gains[..., :, None], gains[..., None, :]
    is_mixed = is_kept[..., :, None] != is_kept[..., None, :]
    gaps = xp.where(is_mixed, s[..., :, None] - s[..., None, :], 1.0)
    sums = xp.where(is_mixed, s[..., :, None] + s[..., None, :], 1.0)
    stretch = xp.where(is_mixed, (by_row - by_column) / gaps, -by_row * by_column)
    turn = xp.where(is_mixed, (by_row + by_column) / sums, by_row * by_column)
    inner = vh @ g @ u
    hermitian = _hermitian_part(xp, inner)
    total = u @ (stretch * hermitian - turn * (inner - hermitian)) @ vh
    if x.shape[-2] > x.shape[-1]:
        outer = g_h @ (v * by_column**2) @ vh
        return total + (outer - u @ (u_h @ outer))
    if x.shape[-2] < x.shape[-1]:
        outer = (u * by_column**2) @ u_h @ g_h
        return total + (outer - outer @ v @ vh)
    return total


def _least_squares(xp: Namespace, a: Any, b: Any, rcond: float | None = None) -> Any:
    """Solve by `pinv`, whose rule allows equal singular values."""
    a, b = arrays_of(xp, a, b)
    decomposition: Any = OPS["linalg.lstsq"].decomposition
    like, residuals, rank, values = decomposition(xp, a, b, rcond)
    wide = xp.result_type(like.dtype, widest_float(xp, device_of(like)))
    a, b = cast(xp, a, wide), cast(xp, b, wide)
    if rcond is not None:
        rcond = float(rcond if 0 < rcond < 1 else xp.finfo(wide).eps)
    x = xp.linalg.pinv(a, rtol=rcond) @ b
    if 0 not in residuals.shape:
        squares = xp.sum(squared_magnitude(xp, b - a @ x), axis=0)
        residuals = cast(xp, xp.reshape(squares, residuals.shape), residuals.dtype)
    return cast(xp, x, like.dtype), residuals, rank, values


REWRITES["linalg.lstsq"] = _least_squares


@gradient("linalg.slogdet")
def slogdet(y: Any, x: Array) -> Any:
    sign = y[0]

    def pullback(xp: Namespace, g: list[Array]) -> Array:
        of_sign, total = g
        if of_sign is not None and is_complex(xp, x):
            turn = 1j * xp.imag(of_sign * sign)
            total = turn if total is None else total + turn
        if total is None:
            return None
        return total[..., None, None] * xp.matrix_transpose(xp.linalg.inv(x))

    return (pullback,)


@gradient("linalg.det")
def det(y: Array, x: Array) -> Any:
    def pullback(xp: Namespace, g: Array) -> Array:
        # A singular matrix has its adjugate from `svd`. Each way gets an easy stand-in for the
        # matrices that take the other, so nothing is read.
        is_singular = (y == 0)[..., None, None]
        easy = xp.cumulative_sum(xp.ones(x.shape[-1], dtype=x.dtype, device=device_of(x)))
        easy = _eye(xp, x) * easy
        regular = y[..., None, None] * xp.linalg.inv(xp.where(is_singular, easy, x))
        u, s, vh = xp.linalg.svd(xp.where(is_singular, x, easy), full_matrices=False)
        singular = _adjoint(xp, (u * products_of_others(xp, s)[..., None, :]) @ vh)
        singular = xp.linalg.slogdet(u @ vh)[0][..., None, None] * singular
        return g[..., None, None] * xp.matrix_transpose(xp.where(is_singular, singular, regular))

    return (pullback,)


@gradient("linalg.cholesky")
def cholesky(y: Array, x: Array, *, upper: bool = False) -> Any:
    def formula(xp: Namespace, g: Array) -> Array:
        factor, g = (y, _adjoint(xp, g)) if upper else (_adjoint(xp, y), g)
        middle = xp.tril(factor @ g) * (1 - _eye(xp, y) / 2)
        half = xp.linalg.solve(factor, _hermitian_part(xp, middle))
        return xp.linalg.solve(factor, _adjoint(xp, half))

    return _by_adjoints(formula)


@gradient("linalg.eigh")
def eigh(y: Any, x: Array) -> Any:
    w, v = y

    def formula(xp: Namespace, of_w: Array, of_v: Array) -> Array:
        left = 0.0 if of_w is None else v * of_w[..., None, :]
        if of_v is not None:
            inner = _adjoint(xp, v) @ of_v
            left = left + v @ _over_gaps(xp, inner, w, inner != 0)
        return _hermitian_part(xp, left @ _adjoint(xp, v))

    return _by_adjoints(formula)


@gradient("linalg.eig")
def eig(y: Any, x: Array) -> Any:
    v = y[1]

    def pullback(xp: Namespace, g: list[Array]) -> Array:
        if g[1] is not None:
            raise TypeError(
                "grad: linalg.eig has no gradient for its eigenvectors, whose phase is arbitrary. "
                "Use linalg.eigh if the matrix is Hermitian."
            )
        return xp.linalg.solve(xp.matrix_transpose(v), g[0][..., None] * xp.matrix_transpose(v))

    return (pullback,)


REWRITES["linalg.eigvals"] = lambda xp, x: xp.linalg.eig(x)[0]


@gradient("linalg.svd")
def svd(y: Any, x: Array, *, full_matrices: bool = True) -> Any:
    *_, rows, columns = x.shape
    rank = min(rows, columns)

    def formula(xp: Namespace, of_u: Array, of_s: Array, of_vh: Array) -> Array:
        if full_matrices and rows != columns and (of_u if rows > columns else of_vh) is not None:
            raise TypeError(
                "grad: linalg.svd has no gradient for the arbitrary vectors that "
                "full_matrices=True adds. Pass full_matrices=False."
            )
        u, s, vh = y[0][..., :rank], y[1], y[2][..., :rank, :]
        by_column, by_row = s[..., None, :], s[..., :, None]
        left = 0.0 if of_s is None else u * of_s[..., None, :]
        rest = 0.0

        def turn(inner: Array) -> Array:
            sums = xp.where(_eye(xp, s, xp.bool), 1.0, by_column + by_row)
            return _over_gaps(xp, inner - _adjoint(xp, inner), s, inner != 0) / sums

        def divisors(of_columns: Array) -> Array:
            return _resolved(xp, by_column, s, xp.any(of_columns != 0, axis=-2, keepdims=True))

        if of_u is not None:
            inner = _adjoint(xp, u) @ of_u
            left = left + u @ (turn(inner) * by_column)
            if rows > rank:
                left = left + (of_u - u @ inner) / divisors(of_u)
            if is_complex(xp, u):
                left = left + u * (0.5j * xp.imag(xp.linalg.diagonal(inner)) / s)[..., None, :]
        if of_vh is not None:
            inner = vh @ _adjoint(xp, of_vh)
            left = left + u @ (by_row * turn(inner))
            if columns > rank:
                rest = (u / divisors(xp.matrix_transpose(of_vh))) @ (
                    of_vh - _adjoint(xp, inner) @ vh
                )
            if is_complex(xp, u):
                left = left - u * (0.5j * xp.imag(xp.linalg.diagonal(inner)) / s)[..., None, :]
        return left @ vh + rest

    return _by_adjoints(formula)


@gradient("linalg.qr")
def qr(y: Any, x: Array, *, mode: str = "reduced") -> Any:
    *_, rows, columns = x.shape
    if mode != "reduced" and (mode != "complete" or rows > columns):
        raise TypeError(f"grad: linalg.qr has no gradient with {mode=}. Pass mode='reduced'.")
    q, r = y

    def of_tall(xp: Namespace, r: Array, of_q: Array, of_r: Array) -> Array:
        inner = r @ _adjoint(xp, of_r) - _adjoint(xp, of_q) @ q
        mirrored = 2 * _hermitian_part(xp, xp.tril(inner) * (1 - _eye(xp, r) / 2))
        return _adjoint(xp, xp.linalg.solve(r, _adjoint(xp, of_q + q @ mirrored)))

    def formula(xp: Namespace, of_q: Array, of_r: Array) -> Array:
        of_q = xp.zeros_like(q) if of_q is None else of_q
        of_r = xp.zeros_like(r) if of_r is None else of_r
        if rows >= columns:
            return of_tall(xp, r, of_q, of_r)
        # The first columns decide Q, and the rest are only multiplied by it.
        of_q = of_q + q @ r[..., rows:] @ _adjoint(xp, of_r[..., rows:])
        first = of_tall(xp, r[..., :rows], of_q, of_r[..., :rows])
        return xp.concat([first, q @ of_r[..., rows:]], axis=-1)

    return _by_adjoints(formula)
