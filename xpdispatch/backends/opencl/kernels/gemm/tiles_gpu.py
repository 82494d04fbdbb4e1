"""The kernel and tiles of a product under the GPU schedule."""

from __future__ import annotations

from math import ceil
from typing import NamedTuple

from xpdispatch.backends.opencl.kernels.elements import ceil_div, round_up
from xpdispatch.backends.opencl.kernels.gemm.cut import (
    MAX_PART_DEPTH,
    Cut,
    Schedule,
    Shape,
    split_depth,
)
from xpdispatch.backends.opencl.runtime.traits import Choice, Traits

THIN_ROWS = 2
THIN_COLUMNS = 3
THIN_RESULTS = 128
THIN_STEPS = 8
"""The fewest steps of k that are worth a work-item of their own."""

# A large matrix is cut into enough work-groups that the last, partly idle round is short.
THIN_LARGE_BYTES = 32 << 20
THIN_ROUNDS = 8
THIN_MAX_PARTS = 32

GPU_ITEMS_PER_UNIT = 1024
GPU_REGISTERS_PER_UNIT = 1 << 16
GPU_MIN_PART_DEPTH = 128
GPU_MIN_SPLIT_DEPTH = 768
"""Splitting a shorter sum saves less than its second launch costs the host."""

GPU_SURE_ITEMS = 64
"""Every kernel on every GPU can run in groups of this size."""

MAX_SUM_BYTES = 512
"""What a work-item may keep in registers as sums."""


class Tile(NamedTuple):
    """A work-group's results and steps of k, and the results of each of its work-items."""

    tile_m: int
    tile_n: int
    depth: int
    rows: int
    columns: int

    @property
    def items(self) -> int:
        """The work-items of a group."""
        return self.tile_m // self.rows * (self.tile_n // self.columns)

    def resident_groups(self, itemsize: int) -> int:
        """Return about how many work-groups share a compute unit, which registers limit."""
        registers = 96 + self.rows * self.columns * itemsize // 4
        return max(GPU_REGISTERS_PER_UNIT // (registers * self.items), 1)

    def fits(self, traits: Traits, itemsize: int, *, is_conv: bool) -> bool:
        """Return whether the tile is within the device's limits."""
        local_bytes = 2 * self.depth * (self.tile_m + self.tile_n + 8) * itemsize
        if is_conv:
            local_bytes += 2 * self.items * 40  # The rings of steps, at their largest.
        return (
            self.items <= traits.max_work_group
            and local_bytes <= traits.local_memory
            and self.rows * self.columns * itemsize <= MAX_SUM_BYTES
        )


# A device uses the first tile of each family that fits its limits.
LARGE_TILES = {
    (Tile(128, 128, 8, 16, 8),): 1.0,
    (Tile(64, 128, 16, 8, 8), Tile(64, 128, 8, 8, 8)): 0.94,
    (Tile(64, 64, 16, 8, 4), Tile(64, 64, 8, 8, 4), Tile(64, 64, 8, 8, 8)): 0.78,
    (Tile(16, 128, 16, 4, 4), Tile(16, 128, 8, 4, 4), Tile(16, 64, 8, 4, 4)): 0.71,
}
"""The families, with how fast each multiplies."""

SMALL_TILES = (Tile(32, 32, 16, 4, 4), Tile(32, 32, 8, 4, 4), Tile(16, 32, 8, 4, 4))
SMALL_TILE_SPEED = 0.65

FIRST_CHOICE: Choice = Tile(64, 64, 8, 4, 4)._asdict()
"""Where a search starts."""


def can_run(choice: Choice, traits: Traits, itemsize: int, *, is_conv: bool) -> bool:
    """Return whether a chosen tile can be loaded by its work-items, and fits the device."""
    tile = Tile(**choice)
    return tile.items >= 2 * tile.depth and tile.fits(traits, itemsize, is_conv=is_conv)


def schedule(shape: Shape, traits: Traits, choice: Choice | None) -> Schedule:
    """Return the schedule, with the chosen tile if the product fills it."""
    if _is_thin(shape):
        return _thin_schedule(shape, traits)
    return _tiled_schedule(shape, traits, choice)


def _is_thin(shape: Shape) -> bool:
    batches, m, n, k, _, groups = shape
    if groups:
        return m <= THIN_ROWS
    return (
        m <= THIN_ROWS
        or n <= THIN_COLUMNS
        or m * n <= THIN_RESULTS
        or (m <= 2 * THIN_ROWS and k <= THIN_STEPS)
        or (batches * m * n <= 4 * THIN_RESULTS and k >= MAX_PART_DEPTH)
    )


def _tiled_schedule(shape: Shape, traits: Traits, choice: Choice | None) -> Schedule:
    batches, m, n, k, itemsize, groups = shape
    units = traits.compute_units
    if groups:  # A conv's tiles run across its images.
        batches, n = groups, batches // groups * round_up(n, 4)

    def fits(tile: Tile) -> bool:
        return tile.fits(traits, itemsize, is_conv=groups > 0)

    def count(tile: Tile) -> int:
        return batches * ceil_div(m, tile.tile_m) * ceil_div(n, tile.tile_n)

    def split(tile: Tile) -> tuple[int, int]:
        wanted = _filling(count(tile), units * tile.resident_groups(itemsize), k)
        return split_depth(shape, traits, wanted, GPU_MIN_PART_DEPTH)

    def cost(tile: Tile) -> float:
        """Estimate the work of the busiest compute unit."""
        (parts, part_depth), resident = split(tile), tile.resident_groups(itemsize)
        share = count(tile) * parts / units
        # Groups start in rounds, and the last round takes nearly as long however few it has.
        share = (
            ceil(share)
            if share <= resident
            else (share + 3 * ceil(share / resident) * resident) / 4
        )
        steps = round_up(part_depth, tile.depth) + tile.rows * tile.columns / 6
        return share * tile.tile_m * tile.tile_n * steps

    def is_filled(tile: Tile) -> bool:
        padded = count(tile) * tile.tile_m * tile.tile_n
        return count(tile) >= units and 4 * padded <= 5 * batches * m * n

    tile = small = next(filter(fits, SMALL_TILES), SMALL_TILES[-1])
    if choice and is_filled(Tile(**choice)):
        tile = Tile(**choice)
    elif count(small) * max(k // 256, 1) >= max(4 * units, 32):  # Else it would not repay a build.
        speeds = {small: SMALL_TILE_SPEED}
        for family, speed in LARGE_TILES.items():
            large = next(filter(fits, family), None)
            # Taller tiles make a conv no faster.
            if large and not (groups and large.tile_m > 64):
                speeds[large] = speed
        tile = min(speeds, key=lambda each: cost(each) / speeds[each])
    parts, part_depth = split(tile)
    tiles_m, tiles_n = ceil_div(m, tile.tile_m), ceil_div(n, tile.tile_n)
    cut = Cut(tile.tile_m, tile.tile_n, tiles_m, tiles_n, parts, part_depth, tile.depth)
    macros = {name.upper(): value for name, value in tile._asdict().items()}
    return Schedule("gemm/gpu", macros, cut, count(tile) * parts, tile.items, tile != small)


def _filling(tiles: int, slots: int, k: int) -> int:
    """Return into how many parts to cut k so that few of a device's slots stay idle."""
    if k < GPU_MIN_SPLIT_DEPTH or 4 * tiles > 3 * slots:
        return 1

    def steps(parts: int) -> int:
        return ceil_div(tiles * parts, slots) * (k // parts + GPU_MIN_PART_DEPTH)

    return min((max(waves * slots // tiles, 2) for waves in (1, 2, 3)), key=steps)


def _thin_schedule(shape: Shape, traits: Traits) -> Schedule:
    items = traits.group_size
    runs = ceil_div(shape.n, 4)
    teams = shape.batches * shape.m * runs
    # A team of 32 reads whole cache lines along k, and leaves a group 32 columns across it.
    largest = min(32, items)
    slots = traits.compute_units * GPU_ITEMS_PER_UNIT
    if shape.groups and teams >= slots:
        largest = 1
    elif runs == 1 and (shape.m <= THIN_ROWS or shape.groups):
        is_split = shape.k >= 64 * items and 2 * teams * items <= slots
        largest = items if is_split else min(GPU_SURE_ITEMS, items)
    members = min(largest, 1 << max(shape.k // THIN_STEPS, 1).bit_length() - 1)
    wanted = slots // (teams * members)
    if not shape.groups and 4 * teams * shape.k * shape.itemsize >= THIN_LARGE_BYTES:
        wanted = max(wanted, min(THIN_ROUNDS * slots // (teams * members), THIN_MAX_PARTS))
    parts, part_depth = split_depth(shape, traits, wanted, 32 * members)
    cut = Cut(1, 4, shape.m, runs, parts, part_depth, members)
    work_groups = ceil_div(teams * parts, items // members)
    return Schedule("gemm/gpu_thin", {"ITEMS": items}, cut, work_groups, items)
