"""A product's sizes and strides, and the struct `Geometry` in which kernels get them."""

from __future__ import annotations

import struct
from itertools import chain
from math import prod
from typing import NamedTuple

from xpdispatch.backends.opencl.kernels.elements import extent

BATCH_AXES = 3

pack_offsets = struct.Struct("qq").pack
"""Returns the first two fields of `Geometry`, which change from launch to launch."""


class Matrices(NamedTuple):
    """The sizes and strides of a batch of products of a (m x k) by b (k x n).

    A step goes along k. Each of the last three fields has `BATCH_AXES` entries.
    """

    m: int
    n: int
    k: int
    a_row: int
    a_step: int
    b_step: int
    b_column: int
    batch_shape: tuple[int, ...]
    a_batch: tuple[int, ...]
    b_batch: tuple[int, ...]


class Windows(NamedTuple):
    """How a conv finds the columns of b in an image. Each tuple has three spatial axes.

    The batch axes are then (1, images, groups), and `b_step` is the stride of the channels.
    For a weight gradient they are (1, 1, groups), and `b_column` is the stride of the images.
    """

    in_shape: tuple[int, ...]
    in_strides: tuple[int, ...]
    out_shape: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    kernel: tuple[int, ...]
    dilation: tuple[int, ...]
    a_image: int | None = None
    """For a weight gradient, whose steps are windows: the stride of the images in a."""
    skips_padding: bool = False
    """Whether a tap in the padding adds nothing, even if its weight is infinite or NaN."""

    @property
    def of_weights(self) -> bool:
        """Whether the product is a weight gradient."""
        return self.a_image is not None

    @property
    def reach_padding(self) -> bool:
        """Whether any tap of any window lies outside the image."""
        return any(
            padding > 0 or (count - 1) * step + (size - 1) * gap - padding >= length
            for length, _, count, step, padding, size, gap in zip(*self[:7], strict=True)
        )


def fields(matrices: Matrices, windows: Windows | None) -> list[int]:
    """Return the fields of `Geometry` in `common.cl`, from `m` to `batches`."""
    return [
        *matrices[:7],
        *matrices.batch_shape,
        *matrices.a_batch,
        *matrices.b_batch,
        matrices.batch_shape[-1] if windows else 1,
        *_b_extent(matrices, windows),
        *_window_fields(matrices, windows),
        *along_k(matrices, windows),
        prod(matrices.batch_shape),
    ]


def along_k(matrices: Matrices, windows: Windows | None) -> tuple[bool, bool]:
    """Return whether the closest elements of a, and of b, are neighbours along k."""
    if windows and windows.of_weights:
        return True, True
    m, n, _, a_row, a_step, b_step, b_column = matrices[:7]
    b_along_k = not windows and (n == 1 or abs(b_step) < abs(b_column))
    return m == 1 or abs(a_step) <= abs(a_row), b_along_k


def _window_fields(matrices: Matrices, windows: Windows | None) -> list[int]:
    """Return the fields of `Geometry` from `in_shape` to `unused`."""
    if windows is None:
        return [0] * 25
    count = prod(windows.out_shape)
    skip = 0 if windows.a_image is None else windows.a_image - count * matrices.a_step
    return [*chain(*windows[:7]), count, skip, windows.skips_padding, 0]


def _outer_axes(matrices: Matrices, windows: Windows) -> list[tuple[int, int]]:
    """Return the size and stride in b of a group's channels, and of any images along k."""
    taps = prod(windows.kernel)
    if not windows.of_weights:
        return [(matrices.k // taps, matrices.b_step)]
    images = matrices.k // prod(windows.out_shape)
    return [(matrices.n // taps, matrices.b_step), (images, matrices.b_column)]


def _b_extent(matrices: Matrices, windows: Windows | None) -> tuple[int, int]:
    """Return the offsets between which a kernel may load whole vectors of b."""
    if windows is None:
        shape = (*matrices.batch_shape, matrices.k, matrices.n)
        return extent(shape, (*matrices.b_batch, matrices.b_step, matrices.b_column))
    sizes, strides = zip(*_outer_axes(matrices, windows), strict=True)
    return extent(
        (*matrices.batch_shape, *sizes, *windows.in_shape),
        (*matrices.b_batch, *strides, *windows.in_strides),
    )


def reach(matrices: Matrices, windows: Windows | None) -> int:
    """Return a bound on every offset that a kernel computes, within an input or just past it."""
    m, n, k, a_row, a_step, b_step, b_column, batch_shape, a_batch, b_batch = matrices
    steps = 0 if k == 0 else k + 32
    a_axes = [(m, a_row), (steps, a_step), *zip(batch_shape, a_batch, strict=True)]
    b_axes = list(zip(batch_shape, b_batch, strict=True))
    if windows is None:
        b_axes += [(n, b_column), (steps, b_step)]
    else:
        b_axes += [(size + 32, stride) for size, stride in _outer_axes(matrices, windows)]
        for _, stride, count, step, padding, size, gap in zip(*windows[:7], strict=True):
            b_axes.append((count * step + size * gap + abs(padding), stride or 1))
        if windows.a_image is not None:
            a_axes += [(steps, a_step), (k // prod(windows.out_shape) + 1, windows.a_image)]
    return max(sum(size * abs(stride) for size, stride in axes) for axes in (a_axes, b_axes))
