"""The `linalg` extension made from `matmul` and the factorisations."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch.ops.checks import as_integer, broadcast_shapes, normalize_axes
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.linear_algebra import as_vectors
from xpdispatch.ops.decompositions.support import (
    as_array,
    as_arrays,
    as_matrices,
    between,
    cast,
    check_choice,
    conjugated,
    device_of,
    floating,
    fresh,
    is_scalar,
    narrowed,
    root,
    squared_magnitude,
    widened,
    widest_float,
)
from xpdispatch.ops.types import Array, DType, Namespace

_MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf, None)


@decomposition("linalg.cross")
def cross(xp: Namespace, x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    a, b = as_vectors(xp, "linalg.cross", x1, x2, axis)
    if a.shape[-1] != 3:
        raise ValueError(
            f"linalg.cross: x1 has shape {tuple(x1.shape)}, but axis {axis} must have size 3."
        )
    u, v = ([x[..., i] for i in range(3)] for x in (a, b))
    return xp.stack([u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))], axis=axis)


@decomposition("linalg.outer")
def outer(xp: Namespace, x1: Array, x2: Array, /) -> Array:
    x1, x2 = as_arrays(xp, "linalg.outer", x1, x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(
            f"linalg.outer: the shapes are {tuple(x1.shape)} and {tuple(x2.shape)}, "
            "but both must be 1-d."
        )
    return x1[:, None] * x2


@decomposition("linalg.diagonal")
def diagonal(xp: Namespace, x: Array, /, *, offset: int = 0) -> Array:
    x = as_matrices(xp, "linalg.diagonal", x)
    offset = as_integer("linalg.diagonal", "offset", offset)
    *batch, rows, columns = x.shape
    row, column = max(-offset, 0), max(offset, 0)
    length = max(min(rows - row, columns - column), 0)
    start, step = row * columns + column, columns + 1
    cells = xp.reshape(x, (*batch, rows * columns))
    return between(cells, len(batch), start, start + length * step, step)


@decomposition("linalg.trace")
def trace(xp: Namespace, x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    x = as_matrices(xp, "linalg.trace", x)
    offset = as_integer("linalg.trace", "offset", offset)
    return xp.sum(xp.linalg.diagonal(x, offset=offset), axis=-1, dtype=dtype)


@decomposition("linalg.det")
def det(xp: Namespace, x: Array, /) -> Array:
    sign, logarithm = xp.linalg.slogdet(as_matrices(xp, "linalg.det", x, square=True))
    return sign * xp.exp(logarithm)


@decomposition("linalg.inv")
def inv(xp: Namespace, x: Array, /) -> Array:
    x = floating(xp, as_matrices(xp, "linalg.inv", x, square=True))
    return xp.linalg.solve(x, _identity(xp, x))


@decomposition("linalg.eigvalsh")
def eigvalsh(xp: Namespace, x: Array, /) -> Array:
    return xp.linalg.eigh(as_matrices(xp, "linalg.eigvalsh", x, square=True))[0]


@decomposition("linalg.svdvals")
def svdvals(xp: Namespace, x: Array, /) -> Array:
    return xp.linalg.svd(as_matrices(xp, "linalg.svdvals", x), full_matrices=False)[1]


@decomposition("linalg.matrix_power")
def matrix_power(xp: Namespace, x: Array, n: int, /) -> Array:
    x = as_matrices(xp, "linalg.matrix_power", x, square=True)
    n = as_integer("linalg.matrix_power", "n", n)
    if n == 0:
        return fresh(xp, _identity(xp, x))
    base = result = xp.linalg.inv(x) if n < 0 else x
    for bit in f"{abs(n):b}"[1:]:
        result = xp.matmul(result, result)
        if bit == "1":
            result = xp.matmul(result, base)
    return result


def _identity(xp: Namespace, x: Array) -> Array:
    return xp.broadcast_to(xp.eye(x.shape[-1], dtype=x.dtype, device=device_of(x)), x.shape)


@decomposition("linalg.matrix_rank")
def matrix_rank(xp: Namespace, x: Array, /, *, rtol: Array | float | None = None) -> Array:
    x = floating(xp, as_matrices(xp, "linalg.matrix_rank", x))
    values = xp.linalg.svdvals(_precise_enough(xp, x, rtol))
    return xp.count_nonzero(_is_significant(xp, "linalg.matrix_rank", x, values, rtol), axis=-1)


@decomposition("linalg.pinv")
def pinv(xp: Namespace, x: Array, /, *, rtol: Array | float | None = None) -> Array:
    x = floating(xp, as_matrices(xp, "linalg.pinv", x))
    u, values, vh = xp.linalg.svd(_precise_enough(xp, x, rtol), full_matrices=False)
    keep = _is_significant(xp, "linalg.pinv", x, values, rtol)
    inverses = xp.where(keep, 1 / xp.where(keep, values, 1.0), 0.0)
    adjoint = xp.matmul(u * inverses[..., None, :], vh)
    return cast(xp, conjugated(xp, xp.matrix_transpose(adjoint)), x.dtype)


def _rounding_noise(xp: Namespace, x: Array) -> float:
    """Return how large rounding can make a singular value of zero, relative to the largest."""
    eps = float(xp.finfo(x.dtype).eps)
    # A narrower float is factored in float32, but its own elements are rounded more coarsely.
    return max(eps, max(x.shape[-2:]) * min(eps, float(xp.finfo(xp.float32).eps)))


def _precise_enough(xp: Namespace, x: Array, rtol: Any) -> Array:
    """Return `x` in double precision if it can be, where a cut-off may lie in single's noise."""
    is_number = is_scalar(rtol) or isinstance(rtol, np.generic)
    if rtol is None or (is_number and rtol >= _rounding_noise(xp, x)):
        return widened(xp, x)
    return cast(xp, x, xp.result_type(x.dtype, widest_float(xp, device_of(x))))


def _is_significant(xp: Namespace, op_name: str, x: Array, values: Array, rtol: Any) -> Array:
    """Mark the singular values of `x` that exceed `rtol` times the largest."""
    if rtol is None:
        rtol = _rounding_noise(xp, x)
    elif isinstance(rtol, np.generic):
        rtol = rtol.item()
    elif not is_scalar(rtol):
        rtol = as_array(xp, op_name, rtol, device_of(x))[..., None]
        broadcast_shapes(op_name, x.shape[:-2], rtol.shape[:-1])
    return values > between(values, values.ndim - 1, 0, 1) * rtol


@decomposition("linalg.vector_norm")
def vector_norm(
    xp: Namespace,
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
) -> Array:
    x = floating(xp, as_array(xp, "linalg.vector_norm", x))
    axes = normalize_axes("linalg.vector_norm", axis, x.ndim)
    if not isinstance(ord, int | float | np.integer | np.floating):
        raise ValueError(f"linalg.vector_norm: ord is {ord!r}, but must be a number.")
    return narrowed(xp, _vector_norm(xp, widened(xp, x), axes, keepdims, float(ord)), x)


def _vector_norm(
    xp: Namespace, x: Array, axes: tuple[int, ...], keepdims: bool, order: float
) -> Array:
    over = {"axis": axes, "keepdims": keepdims}
    if order == 2:
        return root(xp, xp.sum(squared_magnitude(xp, x), **over))
    magnitudes = xp.abs(x)
    # The greatest of no magnitudes is 0, like their sum.
    if order == 1 or (order == math.inf and any(x.shape[a] == 0 for a in axes)):
        return xp.sum(magnitudes, **over)
    if order == 0:
        return xp.astype(xp.count_nonzero(x, **over), magnitudes.dtype)
    if math.isinf(order):
        return (xp.max if order > 0 else xp.min)(magnitudes, **over)
    total = xp.sum(magnitudes**order, **over)
    if order > 1 and xp._may_differentiate:  # As in `root`.
        return xp.where(total == 0, 0.0, xp.where(total == 0, 1.0, total) ** (1 / order))
    return total ** (1 / order)


@decomposition("linalg.matrix_norm")
def matrix_norm(
    xp: Namespace, x: Array, /, *, keepdims: bool = False, ord: float | str | None = "fro"
) -> Array:
    x = floating(xp, as_matrices(xp, "linalg.matrix_norm", x))
    check_choice("linalg.matrix_norm", "ord", ord, _MATRIX_ORDERS)
    wide = widened(xp, x)
    if ord is None or ord == "fro":
        norm = _vector_norm(xp, wide, (-2, -1), False, 2)
    elif isinstance(ord, str):
        norm = xp.sum(xp.linalg.svdvals(wide), axis=-1)
    else:
        if abs(ord) == 2:
            candidates = xp.linalg.svdvals(wide)
        else:
            candidates = xp.sum(xp.abs(wide), axis=-2 if abs(ord) == 1 else -1)
        norm = _vector_norm(xp, candidates, (-1,), False, math.copysign(math.inf, ord))
    return narrowed(xp, norm[..., None, None] if keepdims else norm, x)
