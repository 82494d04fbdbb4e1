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

_BIDS: Final = 4
"""The indices that a work-item bids for."""

_TARGETS_PER_INDEX: Final = 4
"""Up to so many, a GPU takes less time to go through all the targets than to jump among them."""

_WINDOW: Final = 1 << 22
_MOST_WINDOWS: Final = 6
"""Bids for more targets than a cache holds take several sweeps over the indices."""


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
        value_strides, traits = broadcast_strides(values.strides, len(shape)), stream.traits
        index_axes = [axis for axis, stride in enumerate(self.index_strides) if stride]
        # On NVIDIA one of the stores that meet is sure to happen, and equal values need no more.
        is_harmless = traits.ptx and not any(value_strides[axis] for axis in index_axes)
        may_repeat = self.may_repeat and count > 1 and not is_harmless
        is_cpu, has_short_slices = traits.schedule == "cpu", total < _LONG_SLICE * count
        in_order = may_repeat and is_cpu and (has_short_slices or total <= _CPU_CHUNK)
        is_dense = not is_cpu and self.size <= _TARGETS_PER_INDEX * count
        owners = self._owners(stream, indices, is_dense) if may_repeat and not in_order else None
        walk = _Walk(
            shape,
            (strides, self.index_strides, value_strides),
            self.step,
            x.dtype.itemsize,
            (offset, 0, values.offset),
            in_order,
        )
        buffers = x.buffer, values.buffer, owners, failed and failed.buffer
        if owners and is_dense and len(index_axes) == 1:
            walk.over_targets(index_axes[0], self.size).launch(stream, "collect", *buffers)
        else:
            walk.launch(stream, "scatter", indices.buffer, *buffers)

    def _owners(self, stream: Any, indices: Placed, is_dense: bool) -> Any:
        """Return a buffer that tells, for each target that is named, which index names it last."""
        group, count, fours = stream.traits.group_size, prod(indices.shape), ceil_div(self.size, 4)
        owners, source = stream.allocate(16 * fours), _source(_RANKS[0], stream.traits.schedule)
        windows = ceil_div(self.size, _WINDOW)
        windows = windows if is_dense and windows <= _MOST_WINDOWS else 1

        def launch(name: str, count: int, items: int, sweeps: int, *buffers: Any) -> None:
            claim = struct.pack("2q", count, ceil_div(self.size, windows))
            stream.kernel(name, source, label="assignment").launch(
                "assignment", (round_up(items, group), sweeps), (group, 1), (claim, *buffers)
            )

        if is_dense:
            launch("clear_all", fours, fours, 1, owners)
        else:
            launch("clear_named", count, count, 1, indices.buffer, owners)
        launch("bid", count, ceil_div(count, _BIDS), windows, indices.buffer, owners)
        return owners


class _Walk(NamedTuple):
    """A loop nest over three arrays: the target, the indices and the values."""

    shape: Shape
    strides: tuple[Strides, Strides, Strides]
    step: int
    itemsize: int
    offsets: tuple[int, int, int]
    in_order: bool
    """Whether one work-item does it all, which only the CPU schedule allows."""

    def over_targets(self, axis: int, size: int) -> _Walk:
        """Return the walk of `collect`, whose indexed `axis` goes through the `size` targets."""
        x, index, value = self.strides

        def replaced(items: Shape, item: int) -> Shape:
            return (*items[:axis], item, *items[axis + 1 :])

        strides = replaced(x, self.step), index, replaced(value, 0)
        return self._replace(shape=replaced(self.shape, size), strides=strides, step=value[axis])

    def launch(self, stream: Any, name: str, *args: Any) -> None:
        traits = stream.traits
        rank, packed, items = _prepare(self, traits)
        walk = packed if rank == _RANKS[0] else stream.constant(packed)
        kernel = stream.kernel(name, _source(rank, traits.schedule), label="assignment")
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
def _source(rank: int, schedule: str) -> str:
    macros = defines(RANK=rank, IS_LONG=rank > _RANKS[0], BIDS=_BIDS, IS_CPU=schedule == "cpu")
    return macros + template("indexing/scatter")
