"""The launchers of the sorting and searching kernels."""

from __future__ import annotations

import struct
from functools import cache
from typing import Final, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.dtypes import UINT32, DType, dtype_kind
from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up, unrolling
from xpdispatch.backends.opencl.kernels.scan.launcher import Scan
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.runtime.traits import Traits

MAX_LENGTH: Final = 2**32 - 1
"""The longest row: counts and indices travel as 32 bits."""

_NETWORK_LENGTHS: Final = range(33, 1 << 23)
"""The rows whose values a CPU sorts by a bitonic network, which costs n log(n)**2."""

_BLOCK_BYTES: Final = 1 << 18
"""The part of a row that stays in one core's cache."""

_BITS: Final = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}


class _Schedule(NamedTuple):
    short: int
    """The longest row that one launch sorts, and the elements that a work-group then takes."""
    short_source: str
    tile: int
    radix_source: str


class Sort(NamedTuple):
    """A stable sort of the rows of a non-empty dense matrix."""

    dtype: DType
    rows: int
    length: int
    descending: bool
    gives_indices: bool

    def run(self, context: Context, x: Buffer, out: Buffer) -> None:
        """Fill `out` with the sorted elements, or with their int64 indices."""
        traits, label = context.traits, "argsort" if self.gives_indices else "sort"
        is_wide = traits.schedule == "cpu" and self.dtype.itemsize >= 4
        if is_wide and not self.gives_indices and self.length in _NETWORK_LENGTHS:
            self._run_network(context, x, out)
            return
        schedule = _schedule(self.dtype.itemsize, self.gives_indices, traits)
        elements, places = (None, out) if self.gives_indices else (out, None)
        group = traits.group_size
        if self.length <= schedule.short:
            groups = ceil_div(self.rows, schedule.short // self.length)
            context.kernel("sort_short", schedule.short_source, label=label).launch(
                label, (groups * group,), (group,), (self._pack(0, 0), x, elements, places)
            )
            return

        tiles, passes = ceil_div(self.length, schedule.tile), self.dtype.itemsize
        sizes, size = ((self.rows * tiles * group,), (group,)), self.rows * self.length
        counts = ends = origins = None
        if tiles > 1 or traits.schedule == "gpu":
            counts, ends = (context.allocate(self.rows * 256 * tiles * 4) for _ in range(2))
        for digit in range(passes):
            shape, left = self._pack(tiles, 8 * digit), passes - 1 - digit
            if counts and ends:
                count = context.kernel("count_tiles", schedule.radix_source, label=label)
                count.launch(label, *sizes, (shape, x, counts))
                Scan(label, UINT32).run(context, (counts,), ends, (self.rows, 256 * tiles, 1))
            # `out` is the scratch space of every second pass, counting back from the last.
            moved = elements if left % 2 == 0 else None
            moved = moved or (context.allocate(size * self.dtype.itemsize) if left else None)
            carried = context.allocate(size * 4) if places and left else None
            context.kernel("move_tiles", schedule.radix_source, label=label).launch(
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
        sizes = struct.pack("4q", self.rows, self.length, tiles, shift)
        return packed_order(self.dtype, self.descending) + sizes


def search(
    context: Context,
    dtype: DType,
    ordered: Buffer,
    layout: Layout,
    values: Buffer,
    count: int,
    is_right: bool,
    out: Buffer,
) -> None:
    """Fill `out` with where each of the dense `values` goes in a vector of the same dtype."""
    traits, ((length,), (stride,), offset) = context.traits, layout
    chunk = 16 if traits.schedule == "cpu" else 1
    shape = packed_order(dtype, False) + struct.pack("5q", length, stride, offset, count, is_right)
    context.kernel("search", _search_source(dtype.itemsize, chunk), label="searchsorted").launch(
        "searchsorted",
        (round_up(ceil_div(count, chunk), traits.group_size),),
        (traits.group_size,),
        (shape, ordered, values, out),
    )


@cache
def packed_order(dtype: DType, descending: bool) -> bytes:
    """Return the struct `order_t`."""
    width = 8 * dtype.itemsize
    infinity = (
        np.array(np.inf, dtype).view(f"u{dtype.itemsize}").item() if dtype_kind(dtype) == "f" else 0
    )
    flip = (dtype.kind == "i") << (width - 1)
    return struct.pack("2Q", infinity, flip ^ (2**width - 1) if descending else flip)


def order_source(itemsize: int) -> str:
    """Return `order.cl` for elements of a size."""
    return defines(BITS=_BITS[itemsize], WORD=_BITS[max(itemsize, 4)]) + template("sort/order")


def gpu_tile(itemsize: int, traits: Traits) -> int:
    """Return the elements that a work-group takes in `radix_gpu.cl`."""
    return (15 if itemsize < 8 else 11) * traits.group_size


@cache
def _network_source(itemsize: int) -> str:
    return order_source(itemsize) + template("sort/order_cpu") + template("sort/network_cpu")


@cache
def _search_source(itemsize: int, chunk: int) -> str:
    return order_source(itemsize) + defines(CHUNK=chunk) + template("sort/search")


@cache
def _schedule(itemsize: int, has_indices: bool, traits: Traits) -> _Schedule:
    order, group = order_source(itemsize), traits.group_size
    if traits.schedule == "cpu":
        short, tile = 128, 1 << 17
        source = (
            order
            + template("sort/order_cpu")
            + defines(SHORT=short, TILE=tile)
            + template("sort/cpu")
        )
        return _Schedule(short, source, tile, source)
    order += defines(UNROLL=unrolling(traits))
    short, tile = 8 * group, gpu_tile(itemsize, traits)
    return _Schedule(
        short,
        order + defines(GROUP=group, SHORT=short) + template("sort/short_gpu"),
        tile,
        order
        + defines(GROUP=group, TILE=tile, HAS_INDICES=has_indices)
        + template("sort/radix_gpu"),
    )
