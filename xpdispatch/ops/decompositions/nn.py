"""Convolution and pooling made from slices, `matmul` and reductions."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    as_array,
    as_arrays,
    between,
    cast,
    floating,
    fresh,
    is_complex,
    is_scalar,
    narrowed,
    padded,
    positions,
    widened,
)
from xpdispatch.ops.geometry import PoolGeometry, conv_geometry, pool_geometry
from xpdispatch.ops.types import Array, Namespace


@decomposition("nn.conv")
def conv(
    xp: Namespace,
    x: Array,
    w: Array,
    /,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | str = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Array:
    x, w = as_arrays(xp, "nn.conv", x, w)
    geometry = conv_geometry("nn.conv", x.shape, w.shape, stride, padding, dilation, groups)
    batch, filters, *space = geometry.out_shape
    dtype = xp.result_type(x, w)
    taps = [widened(xp, cast(xp, x, dtype))]
    axes = zip(
        space, geometry.kernel, geometry.stride, geometry.padding, geometry.dilation, strict=True
    )
    for axis, (count, size, step, before, gap) in enumerate(axes, 2):
        reach = (count - 1) * step + 1
        after = reach + (size - 1) * gap - before - x.shape[axis]
        taps = [
            between(whole, axis, k * gap, k * gap + reach, step)
            for whole in (padded(xp, tap, axis, before, after) for tap in taps)
            for k in range(size)
        ]
    # Each reshape only splits axes or only merges them, since Dask cannot do both at once.
    groups, depth, cells = geometry.groups, math.prod(w.shape[1:]), math.prod(space)
    columns = xp.reshape(xp.stack(taps, axis=2), (batch, groups * depth, cells))
    columns = xp.reshape(columns, (batch, groups, depth, cells))
    weights = xp.reshape(cast(xp, w, columns.dtype), (filters, depth))
    weights = xp.reshape(weights, (groups, filters // groups, depth))
    products = xp.reshape(xp.matmul(weights, columns), (batch, filters, cells))
    return cast(xp, xp.reshape(products, geometry.out_shape), dtype)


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
    return _pooled(xp, x, geometry, least, xp.maximum, xp.max)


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
    cells: Any = 1
    axes = zip(geometry.size, geometry.stride, geometry.padding, strict=True)
    for axis, (width, step, pad) in enumerate(axes, 2):
        extent = x.shape[axis] + 2 * pad
        if (totals.shape[axis] - 1) * step + width <= extent:
            cells = cells * width
        else:
            cells = cells * xp.minimum(extent - positions(xp, totals, axis) * step, width)
    return narrowed(xp, totals / (cells if is_scalar(cells) else xp.astype(cells, totals.dtype)), x)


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
