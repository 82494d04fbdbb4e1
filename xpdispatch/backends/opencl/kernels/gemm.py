"""GEMM and conv as products that the fuser can put a tail on."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cache
from itertools import chain
from math import prod
from typing import Any, NamedTuple

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.product import RunProduct
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import (
    MAX_INT_INDEX,
    ceil_div,
    defines,
    elements_source,
    extent,
    pack_indices,
    round_up,
    sum_type,
)
from xpdispatch.backends.opencl.kernels.gemm_schedule import Shape, schedule
from xpdispatch.backends.opencl.traits import Traits

BATCH_AXES = 3
MAX_TAP_BITS = 31

_pack_offsets = struct.Struct("qq").pack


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

    @property
    def of_weights(self) -> bool:
        """Whether the product is a weight gradient."""
        return self.a_image is not None


class _Launch(NamedTuple):
    source: str
    geometry: bytes
    global_size: tuple[int]
    local_size: tuple[int]
    # A product that is split along k runs `split_source` first, and `source` adds its parts.
    split_source: str
    partial_bytes: int
    sum_size: tuple[int]


class Gemm:
    """A `Product` of two inputs: a batch of matrices, or weights and images if `windows`."""

    __slots__ = ("_hash", "_key", "_launches", "_matrices", "_windows", "dtype", "grid", "label")

    def __init__(
        self, label: str, dtype: DType, matrices: Matrices, windows: Windows | None = None
    ) -> None:
        self.label = label
        self.dtype = dtype
        groups = matrices.batch_shape[-1] if windows else 1
        self.grid = (prod(matrices.batch_shape) // groups, groups * matrices.m, matrices.n)
        self._matrices = matrices
        self._windows = windows
        self._key = (label, dtype, matrices, windows)
        self._hash = hash(self._key)
        self._launches: dict[Traits, _Launch] = {}

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Gemm) and self._key == other._key

    def source(self, traits: Traits) -> str:
        """Return the source of the kernel `product`."""
        return (self._launches.get(traits) or self._prepare(traits)).source

    def build(self, context: Any, traits: Traits, epilogue: str) -> RunProduct:
        """Return what launches the product, with the tail whose source is `epilogue`."""
        launch = self._launches.get(traits) or self._prepare(traits)
        kernel = context.kernel("product", epilogue, launch.source)
        split = context.kernel("product", launch.split_source) if launch.split_source else None
        label = self.label

        def run(inputs: Sequence[tuple[Any, int]], epilogue_args: Sequence[Any]) -> None:
            (a, a_offset), (b, b_offset) = inputs
            geometry = _pack_offsets(a_offset, b_offset) + launch.geometry
            if split is None:
                args = (geometry, a, b, *epilogue_args)
                kernel.launch(label, launch.global_size, launch.local_size, args)
                return
            sums = context.allocate(launch.partial_bytes)
            split.launch(label, launch.global_size, launch.local_size, (geometry, a, b, sums))
            args = (geometry, sums, *epilogue_args)
            kernel.launch(label, launch.sum_size, (traits.group_size,), args)

        return run

    def _prepare(self, traits: Traits) -> _Launch:
        matrices, windows, dtype = self._matrices, self._windows, self.dtype
        m, n, k = matrices[:3]
        batches = prod(matrices.batch_shape)
        groups = matrices.batch_shape[-1] if windows else 0
        itemsize = max(dtype.itemsize, 4)
        plan = schedule(Shape(batches, m, n, k, itemsize, groups), traits)

        a_along_k, b_along_k = _layout(matrices, windows)
        runs = batches * m * ceil_div(n, traits.width)
        fields = [
            *matrices[:7],
            *matrices.batch_shape,
            *matrices.a_batch,
            *matrices.b_batch,
            groups or 1,
            *_b_extent(matrices, windows),
            *_window_fields(matrices, windows),
            a_along_k,
            b_along_k,
            batches,
            *plan.cut,
        ]
        largest = max(*map(abs, fields), _reach(matrices, windows), runs * plan.cut.parts * 16)
        wide = largest > MAX_INT_INDEX

        macros: dict[str, object] = {**plan.macros, "IS_CPU": traits.is_cpu}
        of_weights = windows is not None and windows.of_weights
        macros["A_ALONG_K"] = a_along_k if plan.fixes_layout or of_weights else "g.a_along_k"
        macros["B_ALONG_K"] = b_along_k if plan.fixes_layout or windows else "g.b_along_k"
        if windows and plan.template == "gemm_gpu":
            macros["HAS_TAP_BITS"] = sum(windows.kernel) <= MAX_TAP_BITS
        is_split = plan.cut.parts > 1
        kind = (dtype, traits.width, wide, windows is not None)
        main = _source(*kind, of_weights, is_split, plan.template, defines(**macros))
        launch = self._launches[traits] = _Launch(
            source=_source(*kind, False, False, "gemm_parts", "") if is_split else main,
            geometry=pack_indices(fields, wide),
            global_size=(plan.work_groups * plan.group_size,),
            local_size=(plan.group_size,),
            split_source=main if is_split else "",
            partial_bytes=runs * plan.cut.parts * traits.width * itemsize,
            sum_size=(round_up(runs, traits.group_size),),
        )
        return launch


@cache
def _source(
    dtype: DType,
    width: int,
    wide: bool,
    is_conv: bool,
    of_weights: bool,
    is_split: bool,
    name: str,
    macros: str,
) -> str:
    return "".join(
        (
            elements_source(dtype, sum_type(dtype), width=width, wide_index=wide),
            defines(IS_CONV=is_conv, OF_WEIGHTS=of_weights, IS_SPLIT=is_split),
            macros,
            template("gemm_common"),
            template("conv_windows") if is_conv else "",
            template("conv_cpu") if is_conv and name == "gemm_cpu" else "",
            template(name),
        )
    )


def _layout(matrices: Matrices, windows: Windows | None) -> tuple[bool, bool]:
    """Return whether the closest elements of a, and of b, are neighbours along k."""
    if windows and windows.of_weights:
        return True, True
    m, n, _, a_row, a_step, b_step, b_column = matrices[:7]
    b_along_k = not windows and (n == 1 or abs(b_step) < abs(b_column))
    return m == 1 or abs(a_step) <= abs(a_row), b_along_k


def _window_fields(matrices: Matrices, windows: Windows | None) -> list[int]:
    """Return the fields of `Geometry` from `in_shape` to `a_skip`."""
    if windows is None:
        return [0] * 23
    count = prod(windows.out_shape)
    skip = 0 if windows.a_image is None else windows.a_image - count * matrices.a_step
    return [*chain(*windows[:7]), count, skip]


def _outer_axes(matrices: Matrices, windows: Windows) -> list[tuple[int, int]]:
    """Return the size and stride in b of a group's channels, and of any images along k."""
    taps = prod(windows.kernel)
    if not windows.of_weights:
        return [(matrices.k // taps, matrices.b_step)]
    images = matrices.k // prod(windows.out_shape)
    return [(matrices.n // taps, matrices.b_step), (images, matrices.b_column)]


def _b_extent(matrices: Matrices, windows: Windows | None) -> tuple[int, int]:
    """Return the offsets between which a conv may load whole vectors of its images."""
    if windows is None:
        return 0, 0
    sizes, strides = zip(*_outer_axes(matrices, windows), strict=True)
    return extent(
        (*matrices.batch_shape, *sizes, *windows.in_shape),
        (*matrices.b_batch, *strides, *windows.in_strides),
    )


def _reach(matrices: Matrices, windows: Windows | None) -> int:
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
