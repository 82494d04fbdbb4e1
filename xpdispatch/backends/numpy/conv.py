"""Convolution as a BLAS product of the weights with the input's windows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xpdispatch.plugin import ConvGeometry, conv_geometry

# The windows overlap, so BLAS needs a copy of them. This bounds how much is copied at a time.
_BLOCK_BYTES = 16 << 20


def conv(
    x: Any, w: Any, /, *, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1
) -> Any:
    for name, value in (("x", x), ("w", w)):
        if not isinstance(value, np.ndarray):
            raise TypeError(
                f"nn.conv: {name} is a {type(value).__name__}, not a NumPy array. "
                "Move it with xpdispatch.to_device, or make one with numpy.asarray."
            )
    geometry = conv_geometry("nn.conv", x.shape, w.shape, stride, padding, dilation, groups)
    dtype = np.result_type(x, w)
    if w.size == 0 or x.shape[0] == 0:
        return np.zeros(geometry.out_shape, dtype)
    working = np.dtype(np.float32) if dtype == np.float16 else dtype
    windows = _windows(x.astype(working, copy=False), geometry)

    batch, filters, rows, *rest = geometry.out_shape
    groups, depth, row_size = geometry.groups, w[0].size, math.prod(rest)
    weights = w.astype(working, copy=False).reshape(groups, filters // groups, depth)
    out = np.empty((batch, groups, filters // groups, rows * row_size), working)

    block_rows = max(1, _BLOCK_BYTES // (groups * depth * row_size * working.itemsize))
    block_samples = max(1, block_rows // rows)
    channels_and_kernel = (slice(None),) * (x.ndim - 1)
    for sample in range(0, batch, block_samples):
        samples = slice(sample, sample + block_samples)
        for row in range(0, rows, block_rows):
            block = windows[(samples, *channels_and_kernel, slice(row, row + block_rows))]
            columns = np.ascontiguousarray(block).reshape(len(block), groups, depth, -1)
            places = slice(row * row_size, (row + block_rows) * row_size)
            np.matmul(weights, columns, out=out[samples, :, :, places])
    return out.reshape(geometry.out_shape).astype(dtype, copy=False)


def _windows(x: Any, geometry: ConvGeometry) -> Any:
    """Return a view of the padded input as (N, C, *kernel, *output space)."""
    kernel, stride, padding, dilation, _, out_shape = geometry
    space = tuple(
        max(p + n, (count - 1) * s + (k - 1) * d + 1)
        for n, count, k, s, p, d in zip(
            x.shape[2:], out_shape[2:], kernel, stride, padding, dilation, strict=True
        )
    )
    if space != x.shape[2:]:
        padded = np.zeros(x.shape[:2] + space, x.dtype)
        inside = [slice(p, p + n) for p, n in zip((0, 0, *padding), x.shape, strict=True)]
        padded[tuple(inside)] = x
        x = padded
    steps = [step * n for step, n in zip(x.strides[2:] * 2, dilation + stride, strict=True)]
    shape = (*x.shape[:2], *kernel, *out_shape[2:])
    return as_strided(x, shape, (*x.strides[:2], *steps), writeable=False)
