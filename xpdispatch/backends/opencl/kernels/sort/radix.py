"""The radix sorts of the GPU schedule."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any, Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import DType, dtype_kind
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import (
    ceil_div,
    ceil_power_of_two,
    defines,
    round_up,
    unrolling,
)
from xpdispatch.backends.opencl.kernels.sort.order import order_source, packed_sort
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.runtime.traits import Traits

_ITEMS: Final = 16
"""The elements that a work-item holds, where local memory has room for them."""

_WARP: Final = 32
_LARGEST_GROUP: Final = 512
_TILES_PER_MEMBER: Final = 4
"""The table's entries that are worth a work-item of `place_tiles`."""

_pack_int: Final = struct.Struct("i").pack


class Tiling(NamedTuple):
    """A program whose work-groups each rank a tile."""

    group: int
    items: int
    source: str

    @property
    def tile(self) -> int:
        """The elements of a work-group."""
        return self.group * self.items


def _items(itemsize: int, group: int, traits: Traits) -> int:
    """Return the elements that fit in a work-item's share of local memory, beside its counters."""
    counters = 2 * 256 // min(group, _WARP) + 5
    return min(_ITEMS, ((traits.local_memory - 1280) // group - counters) // max(itemsize, 4))


@cache
def tiling(
    name: str, dtype: DType, has_indices: bool, group: int, traits: Traits, digits: str = ""
) -> Tiling:
    """Return the program of a file that follows `rank_gpu.cl`. `digits` may define other digits."""
    items = _items(dtype.itemsize, group, traits)
    macros = defines(
        GROUP=group,
        ITEMS=items,
        HAS_PTX=traits.ptx > 0 and group >= _WARP,
        # A GPU is short of integer units, and a CPU slow to build one more program.
        IS_FLOAT="(s.order.infinity != 0)" if traits.is_cpu else dtype_kind(dtype) == "f",
        HAS_INDICES=has_indices,
        UNROLL=unrolling(traits),
    )
    start = order_source(dtype.itemsize) + macros + template("indexing/group") + digits
    return Tiling(group, items, start + template("sort/rank_gpu") + template(f"sort/{name}"))


def row_group(itemsize: int, length: int, traits: Traits) -> int | None:
    """Return the fewest work-items that hold a whole row, or None if no group does."""
    group = max(ceil_power_of_two(ceil_div(length, _ITEMS)), min(_WARP, traits.group_size))
    largest = min(_LARGEST_GROUP, traits.max_work_group) if traits.ptx else traits.group_size
    return group if group <= largest and length <= group * _items(itemsize, group, traits) else None


class Passes(NamedTuple):
    """The passes that order dense rows by the digits of a program of `radix_gpu.cl`."""

    label: str
    program: Tiling
    dtype: DType
    rows: int
    length: int
    descending: bool
    passes: int
    digits: int = 256

    def run(
        self, context: Context, x: Buffer, out: Buffer | None, places: Buffer | None, *extra: Any
    ) -> None:
        """Fill `out` with elements, and `places` with indices. `extra` ends `DIGIT_PARAMS`."""
        label, program, dtype, rows, length, descending, passes, digits = self
        group, tiles, size = program.group, ceil_div(length, program.tile), rows * length
        team = min(ceil_power_of_two(ceil_div(tiles, _TILES_PER_MEMBER)), group)
        count, place, move = (
            context.kernel(name, program.source, label=label)
            for name in ("count_tiles", "place_tiles", "move_tiles")
        )

        def scratch(itemsize: int, is_used: bool) -> Buffer | None:
            return context.allocate(size * itemsize) if is_used else None

        even = out or scratch(dtype.itemsize, passes > 2)
        odd = scratch(dtype.itemsize, passes > 1)
        indices = [scratch(4, places is not None and passes > least) for least in (2, 1)]
        table, offsets = (context.allocate(4 * rows * digits * tiles) for _ in range(2))
        wanted = context.allocate(4 * rows * tiles) if passes > 1 else None
        found, known = wanted and context.allocate(4), None
        by_tiles = (rows * tiles * group,), (group,)
        by_teams, members = ((round_up(rows * digits * team, group),), (group,)), _pack_int(team)
        ends = *indices, places, _pack_int(out is not None)
        for shift in range(0, 8 * passes, 8):
            shape = packed_sort(dtype, descending, rows, length, tiles, shift)
            count.launch(label, *by_tiles, (shape, *extra, known, x, even, odd, table, wanted))
            placed = shape, members, known, table, offsets, wanted, wanted and found
            place.launch(label, *by_teams, placed)
            known, wanted = found, None
            moved = shape, *extra, known, x, even, odd, offsets, *ends
            move.launch(label, *by_tiles, moved)
