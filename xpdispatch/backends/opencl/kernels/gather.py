"""The launchers of the gather and scatter kernels."""

from __future__ import annotations

import struct
from functools import cache, lru_cache
from math import prod
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.layout import Shape, Strides, coalesce
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.traits import Traits

CPU_CHUNK: Final = 8192
"""The consecutive elements that a work-item takes in the CPU schedule."""

_RANKS: Final = (6, 64)
"""The axes that each program can walk. The larger takes its walk in a buffer, not by value."""

_WIDEST: Final = 16


class Walk(NamedTuple):
    """A loop nest over three arrays: the indexed one, the indices and one other."""

    shape: Shape
    strides: tuple[Strides, Strides, Strides]
    size: int
    """The length of the indexed axis, which the strides leave out."""
    step: int
    """The stride of the indexed axis."""
    index_dtype: DType
    itemsize: int = _WIDEST
    offsets: tuple[int, int, int] = (0, 0, 0)
    in_order: bool = False
    """Whether one work-item does it all, which only the CPU schedule allows."""

    def launch(self, context: Context, name: str, label: str, *args: Buffer | bytes | None) -> None:
        """Run a kernel of `gather.cl`."""
        if 0 not in self.shape:
            traits = context.traits
            rank, packed, items = _prepare(self, traits)
            source = _source(rank, traits.schedule == "cpu")
            walk = packed if rank == _RANKS[0] else context.constant(packed)
            kernel = context.kernel(name, source, label=label)
            kernel.launch(label, (items,), (traits.group_size,), (walk, *args))


@lru_cache(1024)
def _prepare(walk: Walk, traits: Traits) -> tuple[int, bytes, int]:
    shape, strides = coalesce(walk.shape, walk.strides)
    axes = [list(axis) for axis in zip(shape, *strides, strict=True)][::-1] or [[1, 0, 0, 0]]
    step, itemsize, (start, index_start, other_start) = walk.step, walk.itemsize, walk.offsets
    # Slices that are contiguous on both sides move as fewer, wider elements.
    while itemsize < _WIDEST and axes[0][1:] == [1, 0, 1]:
        outer = [axis[i] for axis in axes[1:] for i in (1, 3)]
        if any(n % 2 for n in (axes[0][0], step, start, other_start, *outer)):
            break
        axes[0][0] //= 2
        axes[1:] = [[n, x // 2, index, other // 2] for n, x, index, other in axes[1:]]
        step, start, other_start, itemsize = step // 2, start // 2, other_start // 2, itemsize * 2
    count, is_cpu = prod(axis[0] for axis in axes), traits.schedule == "cpu"
    chunk = count if walk.in_order else CPU_CHUNK if is_cpu else 1
    rank = next(rank for rank in _RANKS if rank >= len(axes))
    index_bytes = walk.index_dtype.itemsize * (-1 if walk.index_dtype.kind == "i" else 1)
    fields = [count, chunk, len(axes), walk.size, step, index_bytes, itemsize]
    fields += [start, index_start, other_start, *(n for axis in axes for n in axis)]
    packed = struct.pack(f"{len(fields)}q{32 * (rank - len(axes))}x", *fields)
    return rank, packed, round_up(ceil_div(count, chunk), traits.group_size)


@cache
def _source(rank: int, is_cpu: bool) -> str:
    return defines(RANK=rank, IS_LONG=rank > _RANKS[0], IS_CPU=is_cpu) + template("gather")
