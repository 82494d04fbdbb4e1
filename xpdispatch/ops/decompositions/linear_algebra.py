"""Contractions made from `matmul` and `sum`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from xpdispatch.ops.checks import as_integer, broadcast_shapes, normalize_axes, normalize_axis
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import as_arrays, as_matrices, cast, conjugated, widened
from xpdispatch.ops.types import Array, Namespace


@decomposition("matrix_transpose")
def matrix_transpose(xp: Namespace, x: Array, /) -> Array:
    x = as_matrices(xp, "matrix_transpose", x)
    return xp.permute_dims(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


@decomposition("tensordot")
def tensordot(
    xp: Namespace, x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    x1, x2 = as_arrays(xp, "tensordot", x1, x2)
    summed1, summed2 = _summed_axes(x1, x2, axes)
    kept1 = [a for a in range(x1.ndim) if a not in summed1]
    kept2 = [a for a in range(x2.ndim) if a not in summed2]
    product = xp.matmul(_as_matrix(xp, x1, kept1, summed1), _as_matrix(xp, x2, summed2, kept2))
    shape = (*(x1.shape[a] for a in kept1), *(x2.shape[a] for a in kept2))
    return product if product.shape == shape else xp.reshape(product, shape)


def _summed_axes(x1: Array, x2: Array, axes: Any) -> tuple[Sequence[int], Sequence[int]]:
    shapes = f"{tuple(x1.shape)} and {tuple(x2.shape)}"
    problem = f"tensordot: cannot sum the shapes {shapes} over axes={axes!r}."
    if not isinstance(axes, tuple | list):
        count = as_integer("tensordot", "axes", axes)
        if not 0 <= count <= min(x1.ndim, x2.ndim):
            raise ValueError(f"{problem} A count must lie between 0 and the lower rank.")
        axes = range(-count, 0), range(count)
    if len(axes) != 2:
        raise ValueError(f"{problem} Give a count, or one sequence of axes for each array.")
    summed1 = normalize_axes("tensordot", axes[0], x1.ndim)
    summed2 = normalize_axes("tensordot", axes[1], x2.ndim)
    if [x1.shape[a] for a in summed1] != [x2.shape[a] for a in summed2]:
        raise ValueError(f"{problem} The axes must pair up, with equal sizes.")
    return summed1, summed2


def _as_matrix(xp: Namespace, x: Array, rows: Sequence[int], columns: Sequence[int]) -> Array:
    shape = tuple(math.prod(x.shape[a] for a in axes) for axes in (rows, columns))
    return xp.reshape(xp.permute_dims(x, (*rows, *columns)), shape)


@decomposition("vecdot")
def vecdot(xp: Namespace, x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    x1, x2 = as_vectors(xp, "vecdot", x1, x2, axis)
    dtype = xp.result_type(x1, x2)
    if dtype == xp.bool:
        return xp.any(x1 & x2, axis=-1)
    products = conjugated(xp, widened(xp, cast(xp, x1, dtype))) * widened(xp, cast(xp, x2, dtype))
    return cast(xp, xp.sum(products, axis=-1, dtype=products.dtype), dtype)


def as_vectors(xp: Namespace, op_name: str, x1: Array, x2: Array, axis: int) -> list[Array]:
    """Move `axis` last in both arrays, and check that it matches and that the rest broadcast."""
    inputs = as_arrays(xp, op_name, x1, x2)
    a, b = (xp.moveaxis(x, normalize_axis(op_name, axis, x.ndim), -1) for x in inputs)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(
            f"{op_name}: the shapes {tuple(x1.shape)} and {tuple(x2.shape)} must have the same "
            f"size along axis {axis}."
        )
    broadcast_shapes(op_name, a.shape, b.shape)
    return [a, b]
