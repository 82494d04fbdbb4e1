"""Describe a matmul or a conv of strided inputs as a `Gemm`."""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise
from math import prod

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.kernels.elements import three_axes
from xpdispatch.backends.opencl.kernels.gemm import CACHED_PRODUCTS, Ints
from xpdispatch.backends.opencl.kernels.gemm.geometry import BATCH_AXES, Matrices, Windows
from xpdispatch.backends.opencl.kernels.gemm.product import Gemm
from xpdispatch.plugin import ConvGeometry


@lru_cache(CACHED_PRODUCTS)
def matmul_product(
    precision: str,
    dtype: DType,
    batch_shape: Ints,
    shape1: Ints,
    strides1: Ints,
    shape2: Ints,
    strides2: Ints,
) -> tuple[Gemm, bool] | None:
    """Return the product, and whether it takes its two inputs in the opposite order.

    Return None if the batch axes cannot be merged into as few as the kernels take.
    """
    m, a_row = (shape1[-2], strides1[-2]) if len(shape1) > 1 else (1, 0)
    k, a_step = shape1[-1], strides1[-1]
    n, b_column = (shape2[-1], strides2[-1]) if len(shape2) > 1 else (1, 0)
    b_step = strides2[-2] if len(shape2) > 1 else strides2[0]

    axes: list[tuple[int, int, int]] = []
    for size, a_stride, b_stride in zip(
        batch_shape,
        _batch_strides(len(batch_shape), shape1, strides1),
        _batch_strides(len(batch_shape), shape2, strides2),
        strict=True,
    ):
        if axes and axes[-1][1:] == (size * a_stride, size * b_stride):
            axes[-1] = (axes[-1][0] * size, a_stride, b_stride)
        elif size > 1:
            axes.append((size, a_stride, b_stride))
    if len(axes) > BATCH_AXES:
        return None
    # The first axis costs the kernels no division, so the spare ones go last.
    sizes, a_batch, b_batch = zip(*axes, *[(1, 0, 0)] * (BATCH_AXES - len(axes)), strict=True)

    # Results are stored in runs along n. One column is the same memory as one row.
    is_swapped = n == 1 and m > 1
    if is_swapped:
        matrices = Matrices(n, m, k, 0, b_step, a_step, a_row, sizes, b_batch, a_batch)
    else:
        matrices = Matrices(m, n, k, a_row, a_step, b_step, b_column, sizes, a_batch, b_batch)
    return Gemm("matmul", dtype, matrices, None, precision), is_swapped


def _batch_strides(rank: int, shape: Ints, strides: Ints) -> list[int]:
    own = [stride if size > 1 else 0 for size, stride in zip(shape[:-2], strides, strict=False)]
    return [0] * (rank - len(own)) + own


@lru_cache(CACHED_PRODUCTS)
def conv_product(
    label: str,
    precision: str,
    dtype: DType,
    x_shape: Ints,
    x_strides: Ints,
    w_strides: Ints,
    geometry: ConvGeometry,
    *,
    skips_padding: bool = False,
) -> Gemm | None:
    """Return the product of the weights and the images, in that order.

    Return None if one filter's weights are not evenly spaced in memory.
    """
    groups, out_shape = geometry.groups, geometry.out_shape
    m, channels = out_shape[1] // groups, x_shape[1] // groups
    filter_shape = (channels, *geometry.kernel)
    a_step = _even_step(filter_shape, w_strides[1:])
    if a_step is None:
        return None
    matrices = Matrices(
        m=m,
        n=prod(out_shape[2:]),
        k=prod(filter_shape),
        a_row=w_strides[0],
        a_step=a_step,
        b_step=x_strides[1],
        b_column=0,
        batch_shape=(1, x_shape[0], groups),
        a_batch=(0, 0, m * w_strides[0]),
        b_batch=(0, x_strides[0], channels * x_strides[1]),
    )
    windows = _windows(x_shape, x_strides, geometry)
    if skips_padding and windows.reach_padding:
        windows = windows._replace(skips_padding=True)
    return Gemm(label, dtype, matrices, windows, precision)


@lru_cache(CACHED_PRODUCTS)
def weight_gradient_product(
    label: str,
    precision: str,
    dtype: DType,
    x_shape: Ints,
    x_strides: Ints,
    strides: Ints,
    geometry: ConvGeometry,
) -> Gemm | None:
    """Return the product of a conv's gradient, which has `strides`, and the images.

    Return None if one plane of the gradient is not evenly spaced in memory.
    """
    groups, out_shape = geometry.groups, geometry.out_shape
    m, channels = out_shape[1] // groups, x_shape[1] // groups
    a_step = _even_step(out_shape[2:], strides[2:])
    if a_step is None:
        return None
    matrices = Matrices(
        m=m,
        n=channels * prod(geometry.kernel),
        k=x_shape[0] * prod(out_shape[2:]),
        a_row=strides[1],
        a_step=a_step,
        b_step=x_strides[1],
        b_column=x_strides[0],
        batch_shape=(1, 1, groups),
        a_batch=(0, 0, m * strides[1]),
        b_batch=(0, 0, channels * x_strides[1]),
    )
    windows = _windows(x_shape, x_strides, geometry)._replace(a_image=strides[0])
    return Gemm(label, dtype, matrices, windows, precision)


def _even_step(shape: Ints, strides: Ints) -> int | None:
    """Return the one stride that walks these axes in C order, if there is one."""
    axes = [axis for axis in zip(shape, strides, strict=True) if axis[0] > 1 and 0 not in shape]
    if any(outer != size * inner for (_, outer), (size, inner) in pairwise(axes)):
        return None
    return axes[-1][1] if axes else 1


def _windows(x_shape: Ints, x_strides: Ints, geometry: ConvGeometry) -> Windows:
    return Windows(
        in_shape=three_axes(x_shape[2:], 1),
        in_strides=three_axes(x_strides[2:], 0),
        out_shape=three_axes(geometry.out_shape[2:], 1),
        stride=three_axes(geometry.stride, 1),
        padding=three_axes(geometry.padding, 0),
        kernel=three_axes(geometry.kernel, 1),
        dilation=three_axes(geometry.dilation, 1),
    )
