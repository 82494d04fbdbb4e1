"""The launchers of the sorting kernels."""

from __future__ import annotations

import struct
from functools import cache
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import UINT32, DType, dtype_kind
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.kernels.scan.launcher import Scan
from xpdispatch.backends.opencl.kernels.sort.order import order_source, packed_order, packed_sort
from xpdispatch.backends.opencl.kernels.sort.radix import Passes, row_group, tiling
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.runtime.traits import Traits

MAX_LENGTH: Final = 2**32 - 1
"""The longest row: counts and indices travel as 32 bits."""

_NETWORK_LENGTHS: Final = range(33, 1 << 23)
"""The rows whose values a CPU sorts by a bitonic network, which costs n log(n)**2."""

_BLOCK_BYTES: Final = 1 << 18
"""The part of a row that stays in one core's cache."""

_CPU_SHORT: Final = 128
_CPU_TILE: Final = 1 << 17

_MERGED: Final = 128
"""The longest row that a GPU merges, for each 4 bytes of an element. Radix passes cost more."""

_MERGED_PER_ITEM: Final = 8


class Sort(NamedTuple):
    """A stable sort of the rows of a non-empty dense matrix."""

    dtype: DType
    rows: int
    length: int
    descending: bool
    gives_indices: bool

    def run(self, context: Context, x: Buffer, out: Buffer) -> None:
        """Fill `out` with the sorted elements, or with their int64 indices."""
        traits, itemsize, length = context.traits, self.dtype.itemsize, self.length
        if traits.schedule == "gpu":
            self._run_gpu(context, x, out)
        elif itemsize >= 4 and not self.gives_indices and length in _NETWORK_LENGTHS:
            self._run_network(context, x, out)
        elif length <= _CPU_SHORT:
            self._run_short(context, _cpu_source(itemsize), _CPU_SHORT, x, out)
        else:
            self._run_cpu_passes(context, x, out)

    @property
    def _label(self) -> str:
        return "argsort" if self.gives_indices else "sort"

    def _run_gpu(self, context: Context, x: Buffer, out: Buffer) -> None:
        dtype, rows, length, _, gives_indices = self
        traits, label = context.traits, self._label
        merged = _MERGED_PER_ITEM * traits.group_size
        if length <= min(_MERGED * ceil_div(dtype.itemsize, 4), merged):
            self._run_short(context, _merge_source(dtype.itemsize, traits), merged, x, out)
        elif group := row_group(dtype.itemsize, length, traits):
            source = tiling("rows_gpu", dtype, gives_indices, group, traits).source
            kernel = context.kernel("sort_rows", source, label=label)
            kernel.launch(label, (rows * group,), (group,), (self._pack(0, 0), x, out))
        else:
            self.run_passes(context, x, *((None, out) if gives_indices else (out, None)))

    def takes_passes(self, traits: Traits) -> bool:
        """Return whether the rows are long ones on a GPU."""
        is_gpu = traits.schedule == "gpu"
        return is_gpu and row_group(self.dtype.itemsize, self.length, traits) is None

    def run_passes(
        self, context: Context, x: Buffer, out: Buffer | None, places: Buffer | None
    ) -> None:
        """Sort such rows. One that gives indices can give the elements too."""
        dtype, rows, length, descending, gives_indices = self
        traits = context.traits
        program = tiling("radix_gpu", dtype, gives_indices, traits.group_size, traits)
        passes = Passes(self._label, program, dtype, rows, length, descending, dtype.itemsize)
        passes.run(context, x, out, places)

    def _run_short(self, context: Context, source: str, room: int, x: Buffer, out: Buffer) -> None:
        """Give each work-group as many rows as fit in `room` elements."""
        group, groups = context.traits.group_size, ceil_div(self.rows, room // self.length)
        outputs = (None, out) if self.gives_indices else (out, None)
        context.kernel("sort_short", source, label=self._label).launch(
            self._label, (groups * group,), (group,), (self._pack(0, 0), x, *outputs)
        )

    def _run_cpu_passes(self, context: Context, x: Buffer, out: Buffer) -> None:
        label, source = self._label, _cpu_source(self.dtype.itemsize)
        elements, places = (None, out) if self.gives_indices else (out, None)
        tiles, passes = ceil_div(self.length, _CPU_TILE), self.dtype.itemsize
        sizes, size = ((self.rows * tiles,), (1,)), self.rows * self.length
        counts = ends = origins = None
        if tiles > 1:
            counts, ends = (context.allocate(self.rows * 256 * tiles * 4) for _ in range(2))
        for digit in range(passes):
            shape, left = self._pack(tiles, 8 * digit), passes - 1 - digit
            if counts and ends:
                count = context.kernel("count_tiles", source, label=label)
                count.launch(label, *sizes, (shape, x, counts))
                Scan(label, UINT32).run(context, (counts,), ends, (self.rows, 256 * tiles, 1))
            # `out` is the scratch space of every second pass, counting back from the last.
            moved = elements if left % 2 == 0 else None
            moved = moved or (context.allocate(size * self.dtype.itemsize) if left else None)
            carried = context.allocate(size * 4) if places and left else None
            context.kernel("move_tiles", source, label=label).launch(
                label, *sizes, (shape, x, origins, ends, moved, carried, None if left else places)
            )
            x, origins = moved or x, carried

    def _run_network(self, context: Context, x: Buffer, out: Buffer) -> None:
        rows, itemsize = self.rows, self.dtype.itemsize
        vectors = round_up(ceil_div(self.length, 16), 4)
        block = _BLOCK_BYTES // (16 * itemsize)
        while block > 256 and rows * vectors < 2 * context.traits.compute_units * block:
            block //= 2
        blocks = ceil_div(vectors, block)
        share = max(block // vectors, 1)
        items = ceil_div(rows * blocks, share)
        keys = context.allocate((items if blocks == 1 else rows) * vectors * 16 * itemsize)
        has_ties = context.allocate(rows * blocks)
        start = packed_order(self.dtype, self.descending)
        start += struct.pack("5q", rows, self.length, vectors, block, blocks)

        def launch(name: str, count: int, fields: tuple[int, ...], *buffers: Buffer | None) -> None:
            kernel = context.kernel(name, _network_source(itemsize), label="sort")
            kernel.launch("sort", (count,), (1,), (start + struct.pack("3q", *fields), *buffers))

        launch("sort_blocks", items, (share, 0, 0), x, keys, out if blocks == 1 else None, has_ties)
        half = block
        while half < vectors:
            gap = half
            while gap >= block:
                parts = round_up(vectors, 2 * gap) // block
                launch("sort_across", rows * parts, (parts, gap, gap == half), keys)
                gap //= 4
            half *= 2
            launch(
                "sort_blocks", items, (1, 0, 0), None, keys, out if half >= vectors else None, None
            )
        if dtype_kind(self.dtype) == "f":
            launch("restore", ceil_div(rows, share), (share, 0, 0), x, out, has_ties)

    def _pack(self, tiles: int, shift: int) -> bytes:
        return packed_sort(self.dtype, self.descending, self.rows, self.length, tiles, shift)


@cache
def _network_source(itemsize: int) -> str:
    return order_source(itemsize) + template("sort/order_cpu") + template("sort/network_cpu")


@cache
def _cpu_source(itemsize: int) -> str:
    macros = defines(SHORT=_CPU_SHORT, TILE=_CPU_TILE)
    return order_source(itemsize) + template("sort/order_cpu") + macros + template("sort/cpu")


@cache
def _merge_source(itemsize: int, traits: Traits) -> str:
    macros = defines(GROUP=traits.group_size, SHORT=_MERGED_PER_ITEM * traits.group_size)
    return order_source(itemsize) + macros + template("sort/short_gpu")
