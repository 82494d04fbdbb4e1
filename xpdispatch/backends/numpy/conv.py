"""Convolution and its gradients as BLAS products with the input's windows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xpdispatch.plugin import (
    ConvGeometry,
    conv_geometry,
    may_decline,
    normalize_shape,
    refuse_masked,
    working_dtype,
)

# The windows overlap, so BLAS needs a copy of them. This bounds how much is copied at a time.
_BLOCK_BYTES = 16 << 20


def conv(
    x: Any, w: Any, /, *, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1
) -> Any:
    dtype, x, w = _operands("nn.conv", x=x, w=w)
    geometry = conv_geometry("nn.conv", x.shape, w.shape, stride, padding, dilation, groups)
    if w.size == 0 or x.shape[0] == 0:
        return np.zeros(geometry.out_shape, dtype)
    windows, weights = _windows(_padded(x, geometry), geometry), _matrices(w, 0, geometry)
    result = np.empty(geometry.out_shape, x.dtype)
    out = _matrices(result, 1, geometry)
    for block, part in _blocks(windows):
        np.matmul(weights, _columns(windows[block], geometry), out=out[part])
    return result.astype(dtype, copy=False)


@may_decline
def conv_grad_input(
    grad: Any,
    w: Any,
    input_shape: Any,
    /,
    *,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    name = "nn.conv_grad_input"
    (dtype, grad, w), shape = _operands(name, grad=grad, w=w), normalize_shape(name, input_shape)
    geometry = conv_geometry(name, shape, w.shape, stride, padding, dilation, groups)
    if grad.shape != geometry.out_shape or not (grad.size and w.size):
        return NotImplemented
    padded = np.zeros(_padded_shape(shape, geometry), w.dtype)
    windows, weights = _windows(padded, geometry), _matrices(w, 0, geometry).conj().mT
    grad = _matrices(grad, 1, geometry)
    for block, part in _blocks(windows):
        targets = windows[block]
        columns = (weights @ grad[part]).reshape(targets.shape)
        for tap in np.ndindex(geometry.kernel):  # Within one tap, no two windows overlap.
            target = targets[:, :, *tap]
            target += columns[:, :, *tap]
    return np.ascontiguousarray(padded[_inside(shape, geometry)], dtype)


@may_decline
def conv_grad_weight(
    grad: Any,
    x: Any,
    weight_shape: Any,
    /,
    *,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    name = "nn.conv_grad_weight"
    (dtype, grad, x), shape = _operands(name, grad=grad, x=x), normalize_shape(name, weight_shape)
    geometry = conv_geometry(name, x.shape, shape, stride, padding, dilation, groups)
    if grad.shape != geometry.out_shape or not (grad.size and x.size):
        return NotImplemented
    windows, grad = _windows(_padded(x.conj(), geometry), geometry), _matrices(grad, 1, geometry)
    result = np.zeros(shape, x.dtype)
    total = _matrices(result, 0, geometry)
    for block, part in _blocks(windows):
        # The samples join the summed axis, so that a block is one product.
        left = np.moveaxis(grad[part], 0, 2).reshape(*total.shape[:2], -1)
        right = np.moveaxis(windows[block], 0, x.ndim - 1).reshape(len(total), total.shape[2], -1)
        total += left @ right.mT
    return result.astype(dtype, copy=False)


def _operands(op_name: str, **operands: Any) -> tuple[Any, ...]:
    """Return the result's dtype, then each operand in the dtype of its sums."""
    for name, value in operands.items():
        if not isinstance(value, np.ndarray):
            raise TypeError(
                f"{op_name}: {name} is a {type(value).__name__}, not a NumPy array. "
                "Move it with xpdispatch.to_device, or make one with numpy.asarray."
            )
        refuse_masked(op_name, value)
    dtype = np.result_type(*operands.values())
    working = working_dtype(dtype)
    return dtype, *(np.asarray(value, working) for value in operands.values())


def _matrices(x: Any, axis: int, geometry: ConvGeometry) -> Any:
    """Split one axis into groups, and merge the axes after it."""
    return x.reshape(*x.shape[:axis], geometry.groups, x.shape[axis] // geometry.groups, -1)


def _columns(windows: Any, geometry: ConvGeometry) -> Any:
    """Copy windows into (N, groups, taps of a group, windows)."""
    count = math.prod(windows.shape[2 + len(geometry.kernel) :])
    return np.ascontiguousarray(windows).reshape(len(windows), geometry.groups, -1, count)


def _blocks(windows: Any) -> Iterator[tuple[tuple[slice, ...], tuple[slice, ...]]]:
    """Yield each block's index into the windows, and into the result's `_matrices`."""
    row_axis, whole = windows.ndim // 2 + 1, slice(None)
    rows, row_size = windows.shape[row_axis], math.prod(windows.shape[row_axis + 1 :])
    block_rows = max(1, _BLOCK_BYTES * rows // windows[0].nbytes)
    block_samples = max(1, block_rows // rows)
    for sample in range(0, len(windows), block_samples):
        samples = slice(sample, sample + block_samples)
        for row in range(0, rows, block_rows):
            places = slice(row * row_size, (row + block_rows) * row_size)
            block = (samples, *(whole,) * (row_axis - 1), slice(row, row + block_rows))
            yield block, (samples, whole, whole, places)


def _padded_shape(shape: tuple[int, ...], geometry: ConvGeometry) -> tuple[int, ...]:
    axes = zip(shape[2:], geometry.out_shape[2:], *geometry[:4], strict=True)
    space = [max(p + n, (count - 1) * s + (k - 1) * d + 1) for n, count, k, s, p, d in axes]
    return (*shape[:2], *space)


def _inside(shape: tuple[int, ...], geometry: ConvGeometry) -> tuple[slice, ...]:
    return tuple([slice(p, p + n) for p, n in zip((0, 0, *geometry.padding), shape, strict=True)])


def _padded(x: Any, geometry: ConvGeometry) -> Any:
    shape = _padded_shape(x.shape, geometry)
    if shape == x.shape:
        return x
    padded = np.zeros(shape, x.dtype)
    padded[_inside(x.shape, geometry)] = x
    return padded


def _windows(padded: Any, geometry: ConvGeometry) -> Any:
    """Return a view of the padded input as (N, C, *kernel, *output space)."""
    gaps = geometry.dilation + geometry.stride
    steps = [step * n for step, n in zip(padded.strides[2:] * 2, gaps, strict=True)]
    shape = (*padded.shape[:2], *geometry.kernel, *geometry.out_shape[2:])
    return as_strided(padded, shape, (*padded.strides[:2], *steps))
