"""Pooling and its gradients, from slices along one axis at a time."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.nn.shared import Sliding, gradient, real_input
from xpdispatch.ops.decompositions.support import (
    as_array,
    between,
    floating,
    fresh,
    is_complex,
    is_scalar,
    narrowed,
    padded,
    positions,
    widened,
)
from xpdispatch.ops.geometry import PoolGeometry, pool_geometry
from xpdispatch.ops.types import Array, Namespace


@decomposition("nn.max_pool")
def max_pool(
    xp: Namespace,
    x: Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
) -> Array:
    x = as_array(xp, "nn.max_pool", x)
    geometry = pool_geometry("nn.max_pool", x.shape, size, stride, padding, ceil_mode)
    if is_complex(xp, x):
        raise TypeError(f"nn.max_pool: x is {x.dtype}, which has no order. Pool xp.abs(x) instead.")
    if x.dtype == xp.bool:
        return _pooled(xp, x, geometry, False, xp.logical_or, xp.any)
    least = xp.iinfo(x.dtype).min if xp.isdtype(x.dtype, "integral") else -math.inf
    if xp._may_differentiate and isinstance(least, float):
        return _first_greatest(xp, x, geometry)
    return _pooled(xp, x, geometry, least, xp.maximum, xp.max)


def _first_greatest(xp: Namespace, x: Array, geometry: PoolGeometry) -> Array:
    """Pool so that a tie's whole gradient goes where `max_pool_grad` sends it."""
    for sliding in reversed(_slidings(x.shape, geometry)):
        x, *rivals = sliding.taps(xp, x, -math.inf)
        for rival in rivals:
            x = xp.where((rival > x) | xp.isnan(rival), rival, x)
    return fresh(xp, x) if geometry.size[0] == 1 else x


@decomposition("nn.avg_pool")
def avg_pool(
    xp: Namespace,
    x: Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
) -> Array:
    x = floating(xp, as_array(xp, "nn.avg_pool", x))
    geometry = pool_geometry("nn.avg_pool", x.shape, size, stride, padding, ceil_mode)
    totals = _pooled(xp, widened(xp, x), geometry, 0, xp.add, xp.sum)
    return narrowed(xp, _averaged(xp, totals, x.shape, geometry), x)


@decomposition("nn.max_pool_grad")
def max_pool_grad(
    xp: Namespace,
    grad: Array,
    x: Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
) -> Array:
    name = "nn.max_pool_grad"
    x = real_input(xp, name, x)
    geometry = pool_geometry(name, x.shape, size, stride, padding, ceil_mode)
    grad = gradient(xp, name, grad, x, geometry.out_shape)
    # Pooling the last axis first makes the winner of a tie the first in C order.
    best, stages = x, []
    for sliding in reversed(_slidings(x.shape, geometry)):
        best, *rivals = sliding.taps(xp, best, -math.inf)
        winner = xp.maximum(sliding.before - positions(xp, best, sliding.axis) * sliding.step, 0)
        winner = xp.astype(winner, xp.int8 if sliding.size < 128 else winner.dtype)
        for k, rival in enumerate(rivals, 1):
            wins = (rival > best) | xp.isnan(rival)
            winner = xp.maximum(winner, xp.astype(wins, winner.dtype) * k)  # Quicker than `where`.
            best = xp.maximum(best, rival)
        stages.append((sliding, winner))
    for sliding, winner in reversed(stages):
        shares = [xp.where(winner == k, grad, 0) for k in range(sliding.size)]
        grad = sliding.overlap_add(xp, shares)
    return narrowed(xp, grad, x)


@decomposition("nn.avg_pool_grad")
def avg_pool_grad(
    xp: Namespace,
    grad: Array,
    x: Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
) -> Array:
    name = "nn.avg_pool_grad"
    x = real_input(xp, name, x)
    geometry = pool_geometry(name, x.shape, size, stride, padding, ceil_mode)
    grad = _averaged(xp, gradient(xp, name, grad, x, geometry.out_shape), x.shape, geometry)
    for sliding in _slidings(x.shape, geometry):
        grad = sliding.overlap_add(xp, [grad] * sliding.size)
    return narrowed(xp, grad, x)


def _slidings(shape: Sequence[int], geometry: PoolGeometry) -> list[Sliding]:
    size, stride, padding, _, out_shape = geometry
    axes = zip(shape[2:], out_shape[2:], size, stride, padding, strict=True)
    return [Sliding(axis, *fields) for axis, fields in enumerate(axes, 2)]


def _averaged(xp: Namespace, totals: Array, shape: Sequence[int], geometry: PoolGeometry) -> Array:
    """Divide by the number of each window's cells in an input of `shape` or in its padding."""
    cells: Any = 1
    axes = zip(geometry.size, geometry.stride, geometry.padding, strict=True)
    for axis, (width, step, pad) in enumerate(axes, 2):
        extent = shape[axis] + 2 * pad
        if (totals.shape[axis] - 1) * step + width <= extent:
            cells = cells * width
        else:
            cells = cells * xp.minimum(extent - positions(xp, totals, axis) * step, width)
    return totals / (cells if is_scalar(cells) else xp.astype(cells, totals.dtype))


def _pooled(
    xp: Namespace,
    x: Array,
    geometry: PoolGeometry,
    neutral: Any,
    combine: Callable[..., Array],
    reduce: Callable[..., Array],
) -> Array:
    """Reduce the windows one axis at a time, at the cost of their sides' sum, not product."""
    axes = zip(
        geometry.out_shape[2:], geometry.size, geometry.stride, geometry.padding, strict=True
    )
    for axis, (count, size, step, before) in enumerate(axes, 2):
        reach = (count - 1) * step + 1
        x = padded(xp, x, axis, before, reach + size - 1 - before - x.shape[axis], neutral)
        # One op for each window or for each place in a window, whichever is fewer.
        if count < size:
            windows = (between(x, axis, start, start + size) for start in range(0, reach, step))
            x = xp.concat([reduce(w, axis=axis, keepdims=True) for w in windows], axis=axis)
        else:
            x = functools.reduce(
                combine, [between(x, axis, k, k + reach, step) for k in range(size)]
            )
    return fresh(xp, x) if geometry.size[-1] == 1 else x
