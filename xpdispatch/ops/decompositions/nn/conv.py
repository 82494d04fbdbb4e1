"""Convolution and its gradients as `matmul` of the unfolded windows.

Each reshape only splits axes or only merges them, since Dask cannot do both at once.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from xpdispatch.ops.checks import normalize_shape
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.nn.shared import Sliding
from xpdispatch.ops.decompositions.support import as_array, as_arrays, cast, conjugated, widened
from xpdispatch.ops.geometry import ConvGeometry, check_grad_shape, conv_geometry, window_geometry
from xpdispatch.ops.types import Array, DType, Namespace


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
    dtype, x, w = _operands(xp, "nn.conv", x, w)
    geometry = conv_geometry("nn.conv", x.shape, w.shape, stride, padding, dilation, groups)
    columns = _grouped(xp, _unfolded(xp, x, geometry), 1, geometry)
    products = xp.matmul(_grouped(xp, w, 0, geometry), columns)
    return cast(xp, _ungrouped(xp, products, 1, geometry.out_shape), dtype)


@decomposition("nn.conv_grad_input")
def conv_grad_input(
    xp: Namespace,
    grad: Array,
    w: Array,
    input_shape: Sequence[int],
    /,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | str = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Array:
    name = "nn.conv_grad_input"
    dtype, grad, w = _operands(xp, name, grad, w)
    shape = normalize_shape(name, input_shape)
    geometry = conv_geometry(name, shape, w.shape, stride, padding, dilation, groups)
    check_grad_shape(name, grad.shape, geometry.out_shape)
    weights = xp.matrix_transpose(_grouped(xp, conjugated(xp, w), 0, geometry))
    products = xp.matmul(weights, _grouped(xp, grad, 1, geometry))
    depth = shape[1] * math.prod(geometry.kernel)
    columns = xp.reshape(products, (shape[0], depth, products.shape[-1]))
    return cast(xp, _folded(xp, columns, shape, geometry), dtype)


@decomposition("nn.conv_grad_weight")
def conv_grad_weight(
    xp: Namespace,
    grad: Array,
    x: Array,
    weight_shape: Sequence[int],
    /,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | str = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Array:
    name = "nn.conv_grad_weight"
    dtype, grad, x = _operands(xp, name, grad, x)
    shape = normalize_shape(name, weight_shape)
    geometry = conv_geometry(name, x.shape, shape, stride, padding, dilation, groups)
    check_grad_shape(name, grad.shape, geometry.out_shape)
    left, right = (
        _grouped(xp, xp.moveaxis(each, 0, 1), 0, geometry)
        for each in (grad, _unfolded(xp, conjugated(xp, x), geometry))
    )
    return cast(xp, _ungrouped(xp, xp.matmul(left, xp.matrix_transpose(right)), 0, shape), dtype)


@decomposition("nn.unfold")
def unfold(
    xp: Namespace,
    x: Array,
    /,
    kernel_size: int | Sequence[int],
    dilation: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
) -> Array:
    x = as_array(xp, "nn.unfold", x)
    geometry = window_geometry("nn.unfold", x.shape, kernel_size, stride, padding, dilation)
    return _unfolded(xp, x, geometry)


@decomposition("nn.fold")
def fold(
    xp: Namespace,
    x: Array,
    /,
    output_size: int | Sequence[int],
    kernel_size: int | Sequence[int],
    dilation: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
) -> Array:
    x = as_array(xp, "nn.fold", x)
    space = normalize_shape("nn.fold", output_size)
    if not hasattr(output_size, "__len__"):
        space *= 2
    geometry = window_geometry("nn.fold", (1, 1, *space), kernel_size, stride, padding, dilation)
    taps, windows = math.prod(geometry.kernel), math.prod(geometry.out_shape[2:])
    if x.ndim != 3 or x.shape[1] % taps or x.shape[2] != windows:
        raise ValueError(
            f"nn.fold: x has shape {tuple(x.shape)}, but must be (N, C * {taps}, {windows}) "
            f"for images of {space} and these options."
        )
    shape = (x.shape[0], x.shape[1] // taps, *space)
    return xp.astype(_folded(xp, widened(xp, x), shape, geometry), x.dtype, copy=True)


def _operands(xp: Namespace, op_name: str, x1: Any, x2: Any) -> tuple[DType, Array, Array]:
    """Return the result's dtype, and both operands in the dtype of its sums."""
    x1, x2 = as_arrays(xp, op_name, x1, x2)
    dtype = xp.result_type(x1, x2)
    return dtype, widened(xp, cast(xp, x1, dtype)), widened(xp, cast(xp, x2, dtype))


def _slidings(shape: Sequence[int], geometry: ConvGeometry) -> list[Sliding]:
    kernel, stride, padding, dilation, _, out_shape = geometry
    axes = zip(shape[2:], out_shape[2:], kernel, stride, padding, dilation, strict=True)
    return [Sliding(axis, *fields) for axis, fields in enumerate(axes, 2)]


def _unfolded(xp: Namespace, x: Array, geometry: ConvGeometry) -> Array:
    """Return (N, C * taps, windows)."""
    taps = [x]
    for sliding in _slidings(x.shape, geometry):
        taps = [tap for whole in taps for tap in sliding.taps(xp, whole)]
    shape = (x.shape[0], x.shape[1] * len(taps), math.prod(geometry.out_shape[2:]))
    return xp.reshape(xp.stack(taps, axis=2), shape)


def _folded(xp: Namespace, columns: Array, shape: Sequence[int], geometry: ConvGeometry) -> Array:
    """Return the transpose of `_unfolded`, as images of `shape`."""
    split = (*shape[:2], math.prod(geometry.kernel), *geometry.out_shape[2:])
    taps = xp.unstack(xp.reshape(columns, split), axis=2)
    for sliding in reversed(_slidings(shape, geometry)):
        size = sliding.size
        taps = [sliding.overlap_add(xp, taps[i : i + size]) for i in range(0, len(taps), size)]
    return taps[0]


def _grouped(xp: Namespace, x: Array, axis: int, geometry: ConvGeometry) -> Array:
    """Split one axis into groups, and merge the axes after it."""
    *outer, channels = x.shape[: axis + 1]
    rest, groups = math.prod(x.shape[axis + 1 :]), geometry.groups
    merged = xp.reshape(x, (*outer, channels, rest))
    return xp.reshape(merged, (*outer, groups, channels // groups, rest))


def _ungrouped(xp: Namespace, x: Array, axis: int, shape: tuple[int, ...]) -> Array:
    """Undo `_grouped`."""
    return xp.reshape(xp.reshape(x, (*shape[: axis + 1], x.shape[-1])), shape)
