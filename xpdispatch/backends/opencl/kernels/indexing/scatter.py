"""Writes elements at positions that an array of indices gives."""

from __future__ import annotations

import struct
from functools import cache, lru_cache
from math import prod
from typing import Any, Final, NamedTuple

from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.graph.layout import (
    Layout,
    Shape,
    Strides,
    broadcast_strides,
    coalesce,
    contiguous_strides,
)
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.runtime.traits import Traits

_CPU_CHUNK: Final = 8192
"""The consecutive elements that a work-item takes in the CPU schedule."""

_LONG_SLICE: Final = 64
"""On a CPU, slices shorter than this take less time to write in order than to claim."""

_RANKS: Final = (6, 64)
"""The axes that each program can walk. The larger takes its walk in a buffer, not by value."""

_WIDEST: Final = 16


class Scatter(NamedTuple):
    """A family that writes values into its target. Where indices repeat, the last one wins."""

    target: Layout
    """Where each value would go for index 0."""
    index_strides: Strides
    size: int
    """The length of the indexed axis. Every index is below it, and none is negative."""
    step: int
    """The stride of the indexed axis."""
    may_repeat: bool

    def run(
        self, stream: Any, x: Placed, indices: Placed, values: Placed, failed: Placed | None = None
    ) -> None:
        """The indices are dense int64s. Nothing is written unless the int64 `failed` is zero."""
        shape, strides, offset = self.target
        count, total = prod(indices.shape), prod(shape)
        may_repeat = self.may_repeat and count > 1
        is_quick = total <= _CPU_CHUNK or total < _LONG_SLICE * count
        in_order = may_repeat and stream.traits.schedule == "cpu" and is_quick
        owners = stream.allocate(4 * self.size) if may_repeat and not in_order else None
        if owners:
            claim = _Walk((count,), ((0,), contiguous_strides((count,)), (0,)), 0)
            for is_bid in (0, 1):
                claim.launch(stream, "claim", indices.buffer, owners, struct.pack("i", is_bid))
        walk = _Walk(
            shape,
            (strides, self.index_strides, broadcast_strides(values.strides, len(shape))),
            self.step,
            x.dtype.itemsize,
            (offset, 0, values.offset),
            in_order,
        )
        buffers = indices.buffer, x.buffer, values.buffer, owners, failed and failed.buffer
        walk.launch(stream, "scatter", *buffers)


class _Walk(NamedTuple):
    """A loop nest over three arrays: the target, the indices and the values."""

    shape: Shape
    strides: tuple[Strides, Strides, Strides]
    step: int
    itemsize: int = _WIDEST
    offsets: tuple[int, int, int] = (0, 0, 0)
    in_order: bool = False
    """Whether one work-item does it all, which only the CPU schedule allows."""

    def launch(self, stream: Any, name: str, *args: Any) -> None:
        traits = stream.traits
        rank, packed, items = _prepare(self, traits)
        walk = packed if rank == _RANKS[0] else stream.constant(packed)
        kernel = stream.kernel(name, _source(rank, traits.schedule == "cpu"), label="assignment")
        kernel.launch("assignment", (items,), (traits.group_size,), (walk, *args))


@lru_cache(1024)
def _prepare(walk: _Walk, traits: Traits) -> tuple[int, bytes, int]:
    shape, strides = coalesce(walk.shape, walk.strides)
    axes = [list(axis) for axis in zip(shape, *strides, strict=True)][::-1] or [[1, 0, 0, 0]]
    step, itemsize, (start, index_start, value_start) = walk.step, walk.itemsize, walk.offsets
    # Slices that are contiguous on both sides move as fewer, wider elements.
    while itemsize < _WIDEST and axes[0][1:] == [1, 0, 1]:
        outer = [axis[i] for axis in axes[1:] for i in (1, 3)]
        if any(n % 2 for n in (axes[0][0], step, start, value_start, *outer)):
            break
        axes[0][0] //= 2
        axes[1:] = [[n, x // 2, index, value // 2] for n, x, index, value in axes[1:]]
        step, start, value_start, itemsize = step // 2, start // 2, value_start // 2, itemsize * 2
    count, is_cpu = prod(axis[0] for axis in axes), traits.schedule == "cpu"
    chunk = count if walk.in_order else _CPU_CHUNK if is_cpu else 1
    rank = next(rank for rank in _RANKS if rank >= len(axes))
    fields = [count, chunk, len(axes), step, itemsize]
    fields += [start, index_start, value_start, *(n for axis in axes for n in axis)]
    packed = struct.pack(f"{len(fields)}q{32 * (rank - len(axes))}x", *fields)
    return rank, packed, round_up(ceil_div(count, chunk), traits.group_size)


@cache
def _source(rank: int, is_cpu: bool) -> str:
    return defines(RANK=rank, IS_LONG=rank > _RANKS[0], IS_CPU=is_cpu) + template(
        "indexing/scatter"
    )
