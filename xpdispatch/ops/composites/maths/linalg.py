"""What `numpy.linalg` has beyond the standard, and SciPy's `solve_triangular`."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from xpdispatch.ops.checks import normalize_axes
from xpdispatch.ops.composites.arguments import arrays_of
from xpdispatch.ops.composites.maths.promotion import common, common_dtype, converted, inexact
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import (
    as_matrices,
    check_choice,
    conjugated,
    device_of,
    flattened,
    is_known_true,
    refused_where,
    squared_magnitude,
)
from xpdispatch.ops.dtypes import part_dtype
from xpdispatch.ops.types import Array, ArrayLike, Namespace

_SOLVED_WHOLE = 128
"""A larger triangle is halved, since a general solver's work grows with the cube of its size."""


@composite("linalg", scalars=True)
def norm(
    xp: Namespace,
    x: ArrayLike,
    ord: float | str | None = None,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
) -> Array:
    """Return the `vector_norm` over one axis or the `matrix_norm` over two; by default over all."""
    x = inexact(xp, x)
    axes = normalize_axes("linalg.norm", axis, x.ndim)
    if len(axes) == 1 or (ord is None and (axis is None or len(axes) == 2)):
        return xp.linalg.vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"linalg.norm: ord={ord!r} needs one axis or two, not {axes}.")
    matrices = xp.moveaxis(x, axes, (-2, -1))
    result = xp.linalg.matrix_norm(matrices, ord="fro" if ord == "f" else ord)
    kept = tuple(1 if i in axes else size for i, size in enumerate(x.shape))
    return xp.reshape(result, kept) if keepdims else result


@composite("linalg", scalars=True)
def cond(xp: Namespace, x: ArrayLike, p: float | str | None = None) -> Array:
    """Return the condition number in the norm `p`, by default 2. A singular matrix's is inf."""
    by_svd = p is None or p in (2, -2)
    x = as_matrices(xp, "linalg.cond", inexact(xp, x), square=not by_svd)
    if 0 in x.shape[-2:]:
        raise np.linalg.LinAlgError(f"linalg.cond: the matrices of {tuple(x.shape)} are empty.")
    if by_svd:
        values = xp.linalg.svdvals(x)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    else:
        is_singular = xp.linalg.slogdet(x)[0] == 0
        identity = xp.eye(x.shape[-1], dtype=x.dtype, device=device_of(x))
        inverse = xp.linalg.inv(xp.where(is_singular[..., None, None], identity, x))
        ratio = xp.linalg.matrix_norm(x, ord=p) * xp.linalg.matrix_norm(inverse, ord=p)
        ratio = xp.where(is_singular, math.nan, ratio)
    return xp.where(xp.isnan(ratio) & ~xp.any(xp.isnan(x), axis=(-2, -1)), math.inf, ratio)


@composite("linalg")
def lstsq(
    xp: Namespace, a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[Array, Array, Array, Array]:
    """Return the shortest `x` that brings `a @ x` nearest to `b`, with three diagnostics.

    They are the squared residuals (empty unless `a` is tall and of full rank), the rank and the
    singular values. Those up to `rcond` times the largest count as zero.
    """
    a, b = (inexact(xp, each) for each in arrays_of(xp, a, b))
    if a.ndim != 2 or b.ndim not in (1, 2) or a.shape[0] != b.shape[0]:
        raise np.linalg.LinAlgError(
            f"linalg.lstsq: a has shape {tuple(a.shape)} and b {tuple(b.shape)}, "
            "but they must be (M, N) and (M,) or (M, K)."
        )
    dtype, (rows, columns) = common_dtype(xp, a, b), a.shape
    a, targets = common(xp, a, b if b.ndim == 2 else b[:, None], least=np.float64)
    eps = float(xp.finfo(a.dtype).eps)
    if rcond is None:
        rcond = eps * max(rows, columns)
    elif not 0 < rcond < 1:  # LAPACK's rule.
        rcond = eps
    u, values, vh = xp.linalg.svd(a, full_matrices=False)
    keep = values > values[:1] * float(rcond)
    gains = xp.where(keep, 1 / xp.where(keep, values, 1.0), 0.0)[:, None]
    x = xp.matmul(adjoint(xp, vh), gains * xp.matmul(adjoint(xp, u), targets))
    rank = xp.astype(xp.count_nonzero(keep), xp.int32)
    if rows > columns and not is_known_true(xp, rank != columns):
        residuals = xp.sum(squared_magnitude(xp, targets - xp.matmul(a, x)), axis=0)
    else:
        residuals = values[:0]
    real = part_dtype(dtype)
    x = converted(xp, x if b.ndim == 2 else x[:, 0], dtype)
    return x, converted(xp, residuals, real), rank, converted(xp, values, real)


def adjoint(xp: Namespace, x: Array) -> Array:
    """Return the conjugate transposes."""
    return conjugated(xp, xp.matrix_transpose(x))


@composite("linalg", scalars=True)
def multi_dot(xp: Namespace, arrays: Sequence[ArrayLike]) -> Array:
    """Multiply a chain of matrices in the cheapest order. The first and last may be vectors."""
    chain = arrays_of(xp, *arrays)
    if len(chain) < 2:
        raise ValueError(f"linalg.multi_dot: got {len(chain)} arrays, but needs two or more.")
    if len(chain) == 2:
        return xp.dot(*chain)
    first, *middle, last = chain
    if {first.ndim, last.ndim} - {1, 2} or any(x.ndim != 2 for x in middle):
        shapes = ", ".join(str(tuple(x.shape)) for x in chain)
        raise np.linalg.LinAlgError(f"linalg.multi_dot: the shapes {shapes} must be 2-d.")
    sizes = [
        math.prod(first.shape[:-1]),
        *(x.shape[0] for x in chain[1:]),
        math.prod(last.shape[1:]),
    ]

    @functools.cache
    def cheapest(i: int, j: int) -> tuple[int, int]:
        """Return the cost of `chain[i:j]`, and where to split it."""
        costs = (
            (cheapest(i, k)[0] + cheapest(k, j)[0] + sizes[i] * sizes[k] * sizes[j], k)
            for k in range(i + 1, j)
        )
        return min(costs, default=(0, i))

    return _chained(xp, chain, 0, len(chain), cheapest)


def _chained(xp: Namespace, chain: list[Array], i: int, j: int, cheapest: Any) -> Array:
    if j == i + 1:
        return chain[i]
    k = cheapest(i, j)[1]
    return xp.dot(_chained(xp, chain, i, k, cheapest), _chained(xp, chain, k, j, cheapest))


@composite("linalg")
def tensorinv(xp: Namespace, a: ArrayLike, ind: int = 2) -> Array:
    """Return the inverse for `tensordot` over `ind` axes."""
    a = inexact(xp, a)
    if ind < 1 or not a.ndim:
        raise ValueError(
            f"linalg.tensorinv: ind is {ind} and a has {a.ndim} axes, but both must be positive."
        )
    front, back = tuple(a.shape[:ind]), tuple(a.shape[ind:])
    matrix = xp.reshape(a, (math.prod(front), math.prod(back)))
    return xp.reshape(xp.linalg.inv(matrix), back + front)


@composite("linalg")
def tensorsolve(
    xp: Namespace, a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None
) -> Array:
    """Return `x` with `tensordot(a, x, x.ndim) == b`, after moving `axes` of `a` to its end."""
    a, b = common(xp, *(inexact(xp, each) for each in arrays_of(xp, a, b)))
    if axes is not None:
        a = xp.moveaxis(a, tuple(axes), tuple(range(-len(axes), 0)))
    front, back = tuple(a.shape[: b.ndim]), tuple(a.shape[b.ndim :])
    matrix = xp.reshape(a, (math.prod(front), math.prod(back)))
    return xp.reshape(xp.linalg.solve(matrix, flattened(xp, b)), back)


@composite("linalg")
def solve_triangular(
    xp: Namespace,
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Return `x` with `a @ x == b`, reading only the upper triangle of `a`, or the `lower`.

    `trans` "T" (1) takes its transpose, and "C" (2) its adjoint. `b` is never overwritten.
    """
    name = "linalg.solve_triangular"
    check_choice(name, "trans", trans, (0, 1, 2, "N", "T", "C"))
    a, b = common(xp, a, b, least=1.0)
    a, targets = as_matrices(xp, name, a, square=True), b[:, None] if b.ndim == 1 else b
    if b.ndim == 0 or targets.shape[-2] != a.shape[-1]:
        raise ValueError(
            f"{name}: a has shape {tuple(a.shape)}, which b's {tuple(b.shape)} does not fit."
        )
    if check_finite:
        is_bad = ~(xp.all(xp.isfinite(a)) & xp.all(xp.isfinite(b)))
        targets = refused_where(xp, is_bad, targets, f"{name}: a and b must be finite.")
    if trans not in (0, "N"):
        a, lower = xp.matrix_transpose(a) if trans in (1, "T") else adjoint(xp, a), not lower
    if lower:
        a, targets = xp.flip(a, axis=(-2, -1)), xp.flip(targets, axis=-2)
    if unit_diagonal:
        a = xp.triu(a, k=1) + xp.eye(a.shape[-1], dtype=a.dtype, device=device_of(a))
    x = xp._substituted(xp.triu(a), targets)
    x = xp.flip(x, axis=-2) if lower else x
    return x[..., 0] if b.ndim == 1 else x


@composite()
def _substituted(xp: Namespace, upper: Array, b: Array) -> Array:
    """Return the solution for upper triangles with zeros below them."""
    if upper.shape[-1] <= _SOLVED_WHOLE:
        return xp.linalg.solve(upper, b)  # With zeros below the diagonal, no row is exchanged.
    half = upper.shape[-1] // 2
    tail = _substituted(xp, upper[..., half:, half:], b[..., half:, :])
    rest = b[..., :half, :] - xp.matmul(upper[..., :half, half:], tail)
    return xp.concat([_substituted(xp, upper[..., :half, :half], rest), tail], axis=-2)


@composite()
def _reflections(xp: Namespace, a: Array) -> tuple[Array, Array, Array]:
    """Return the V, taus and R of LAPACK's QR, whose Q is the product of `I - tau v v^H`."""
    *batch, rows, columns = a.shape
    count, places = min(rows, columns), xp.arange(rows, device=device_of(a))[:, None]
    vectors = [a[..., :0]]
    taus = [xp.zeros((*batch, 1, 0), dtype=a.dtype, device=device_of(a))]
    for j in range(count):
        column = a[..., j : j + 1]
        head, tail = column[..., j : j + 1, :], xp.where(places > j, column, 0)
        is_done = xp.all(tail == 0, axis=-2, keepdims=True) & (head == xp.real(head))
        sizes = xp.abs(column[..., j:, :])
        unit = xp.where(is_done, 1, xp.max(sizes, axis=-2, keepdims=True))
        length = unit * xp.linalg.vector_norm(sizes / unit, axis=-2, keepdims=True)
        beta = xp.where(is_done, 1, -xp.copysign(length, xp.real(head)))
        tau = xp.where(is_done, 0, (beta - head) / beta)
        v = xp.where(places == j, 1, tail / xp.where(is_done, 1, head - beta))
        a = a - conjugated(xp, tau) * v * xp.matmul(adjoint(xp, v), a)
        vectors.append(v)
        taus.append(tau)
    r = xp.triu(a[..., :count, :])
    return xp.concat(vectors, axis=-1), xp.concat(taus, axis=-1)[..., 0, :], r
