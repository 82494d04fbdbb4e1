"""The launcher of a partition: it selects the keys of some ranks, and moves each element once."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any, Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import UINT32, DType
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, unrolling
from xpdispatch.backends.opencl.kernels.scan.launcher import Scan
from xpdispatch.backends.opencl.kernels.sort.launcher import (
    MAX_LENGTH,
    gpu_tile,
    order_source,
    packed_order,
)
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.runtime.traits import Traits

_RANKS: Final = (1, 3, 7)
"""The ranks that each program takes. Seven make 15 classes, which fit in a digit of 4 bits."""

_SHORTEST: Final = {"cpu": 64, "gpu": 2049}
"""A shorter row is sorted in less time."""

_CPU_TILE: Final = 1 << 17
"""The longest row that stays in one core's cache, and the least that is worth its own tables."""

_GPU_SPAN: Final = 64
"""The elements that a work-item counts."""

_GPU_CLASSES: Final = 16


class Partition(NamedTuple):
    """A partition of the rows of a dense matrix, at ranks that ascend."""

    dtype: DType
    rows: int
    length: int
    ranks: tuple[int, ...]
    gives_indices: bool

    def beats_sorting(self, traits: Traits) -> bool:
        """Return whether it can run, and is faster than a sort."""
        is_long = _SHORTEST[traits.schedule] <= self.length <= MAX_LENGTH
        return is_long and 0 < len(self.ranks) <= _RANKS[-1]

    def run(self, context: Context, x: Buffer, out: Buffer) -> None:
        """Fill `out` with the elements, or with their int64 indices."""
        rows, length, traits = self.rows, self.length, context.traits
        elements, places = (None, out) if self.gives_indices else (out, None)
        if traits.schedule == "gpu":
            pivots = self._select(context, x, ceil_div(length, _GPU_SPAN * traits.group_size), 1)
            tiles = ceil_div(length, gpu_tile(self.dtype.itemsize, traits))
            counts, ends = (context.allocate(4 * rows * _GPU_CLASSES * tiles) for _ in range(2))
            start = context, rows * tiles, self._pack(tiles), pivots, x
            self._launch("count_tiles", *start, counts)
            Scan(self._label, UINT32).run(context, (counts,), ends, (rows, _GPU_CLASSES * tiles, 1))
            self._launch("move_tiles", *start, None, ends, elements, None, places)
        elif length > _CPU_TILE:
            tiles = min(length // _CPU_TILE, ceil_div(2 * traits.compute_units, rows))
            pivots = self._select(context, x, tiles, tiles)
            counts = context.allocate(4 * rows * tiles * (2 * self._slots + 1))
            start = context, rows * tiles, self._pack(tiles), pivots, x
            self._launch("count_classes", *start, counts)
            self._launch("move_classes", *start, counts, elements, places)
        else:
            share = ceil_div(rows, 8 * traits.compute_units)
            items = ceil_div(rows, share)
            keys = context.allocate(items * (length // 16 + 1) * 16 * max(self.dtype.itemsize, 4))
            arguments = self._pack(share), self._wanted(0), x, keys, elements, places
            self._launch("partition_rows", context, items, *arguments)

    def _select(self, context: Context, x: Buffer, tiles: int, copies: int) -> Buffer:
        """Return each row's pivots."""
        rows, size, traits = self.rows, self.dtype.itemsize, context.traits
        bits, choosers = _radix_bits(size, traits), ceil_div(rows, traits.group_size)
        tables = context.allocate(4 * rows * copies * self._slots << bits)
        pivots, wanted = context.allocate(16 * rows * self._slots), self._wanted(copies)
        for shift in range(8 * size, -1, -bits):
            shape = self._pack(tiles, shift)
            if shift < 8 * size:
                self._launch("count_digits", context, rows * tiles, shape, x, pivots, tables)
            self._launch("choose_digits", context, choosers, shape, wanted, tables, pivots)
        return pivots

    def _launch(self, name: str, context: Context, groups: int, *arguments: Any) -> None:
        label, traits = self._label, context.traits
        carries_indices = self.gives_indices and traits.schedule == "gpu"
        source = _source(self.dtype.itemsize, self._slots, carries_indices, traits)
        sizes = (groups * traits.group_size,), (traits.group_size,)
        context.kernel(name, source, label=label).launch(label, *sizes, arguments)

    @property
    def _label(self) -> str:
        return "argpartition" if self.gives_indices else "partition"

    @property
    def _slots(self) -> int:
        return next(count for count in _RANKS if count >= len(self.ranks))

    def _pack(self, tiles: int, shift: int = 0) -> bytes:
        sizes = struct.pack("4q", self.rows, self.length, tiles, shift)
        return packed_order(self.dtype, False) + sizes

    def _wanted(self, copies: int) -> bytes:
        spare = self.ranks[-1:] * (self._slots - len(self.ranks))
        return struct.pack(f"{1 + self._slots}q", copies, *self.ranks, *spare)


def _radix_bits(itemsize: int, traits: Traits) -> int:
    return 16 if traits.schedule == "cpu" and itemsize > 1 else 8


@cache
def _source(itemsize: int, ranks: int, has_indices: bool, traits: Traits) -> str:
    is_cpu, group = traits.schedule == "cpu", traits.group_size
    macros = defines(RANKS=ranks, RADIX_BITS=_radix_bits(itemsize, traits), HAS_COPIES=is_cpu)
    if is_cpu:
        macros += defines(SIGNED_WORD="long" if itemsize == 8 else "int")
        names = ("order_cpu", "select", "select_cpu")
    else:
        macros += defines(GROUP=group, SPAN=_GPU_SPAN * group, TILE=gpu_tile(itemsize, traits))
        macros += defines(HAS_INDICES=has_indices, UNROLL=unrolling(traits))
        names = ("select", "select_gpu", "radix_gpu")
    return order_source(itemsize) + macros + "".join(template(f"sort/{name}") for name in names)
