"""How a product is cut into tiles, from its shape and the device alone.

Strides play no part here, so the order of every sum is the same for any layout.
"""

from __future__ import annotations

import dataclasses
from functools import cache
from math import ceil
from typing import NamedTuple

from xpdispatch.backends.opencl.kernels.elements import ceil_div, round_up
from xpdispatch.backends.opencl.kernels.gemm_choices import ALL_CHOICES
from xpdispatch.backends.opencl.traits import Choice, Traits


class Shape(NamedTuple):
    """`batches` products of (m x k) by (k x n), summed in elements of `itemsize` bytes.

    A conv has one batch for each image and group, and its weight gradient one for each group.
    `groups` is 0 for a plain GEMM.
    """

    batches: int
    m: int
    n: int
    k: int
    itemsize: int
    groups: int


class Cut(NamedTuple):
    """The last fields of `Geometry` in `gemm_common.cl`."""

    tile_m: int
    tile_n: int
    tiles_m: int
    tiles_n: int
    parts: int
    part_depth: int
    depth: int


class Schedule(NamedTuple):
    """A kernel template, the macros that it needs, and how to launch it."""

    template: str
    macros: dict[str, int]
    cut: Cut
    work_groups: int
    group_size: int
    fixes_layout: bool = False
    """Whether the work is large enough to repay a build for each layout of the inputs."""


MAX_PART_DEPTH = 1 << 15
"""Longer sums are split for accuracy, as far as `MAX_PARTIAL_BYTES` allows."""

MAX_PARTIAL_BYTES = 64 << 20
MAX_PARTS = 1024


def schedule(shape: Shape, traits: Traits) -> Schedule:
    """Return the schedule of a product with a non-empty result."""
    if traits.schedule == "cpu":
        return _cpu_schedule(shape, traits)
    return (_thin_schedule if _is_thin(shape) else _tiled_schedule)(shape, traits)


def narrowed(shape: Shape, traits: Traits, items: int) -> Schedule:
    """Return the schedule again, for a kernel that turns out to take only `items` work-items.

    It has the same parts, and so the same order of summation wherever a tail could matter.
    """
    usual = schedule(shape, traits).cut
    plan = schedule(shape, dataclasses.replace(traits, max_work_group=items))
    cut = plan.cut._replace(parts=usual.parts, part_depth=usual.part_depth)
    if plan.template == "gemm_gpu_thin":
        teams = shape.batches * cut.tiles_m * cut.tiles_n * cut.parts
        return plan._replace(cut=cut, work_groups=ceil_div(teams, plan.group_size // cut.depth))
    return plan._replace(cut=cut, work_groups=plan.work_groups // plan.cut.parts * cut.parts)


def tuning_key(traits: Traits, itemsize: int, *, is_conv: bool) -> str:
    """Return the name in the tuning file of the choice for such products."""
    return f"{traits.schedule} {'conv' if is_conv else 'matmul'} {8 * itemsize}"


def tuned(shape: Shape, traits: Traits) -> Choice | None:
    """Return what `xpdispatch tune` chose for products of this kind, if it fits the device."""
    is_conv = shape.groups > 0
    choice = traits.tuning.get(tuning_key(traits, shape.itemsize, is_conv=is_conv))
    return choice if choice and is_usable(choice, traits, shape.itemsize, is_conv=is_conv) else None


def is_usable(choice: Choice, traits: Traits, itemsize: int, *, is_conv: bool) -> bool:
    """Return whether a choice is one of the search's, and within the device's limits."""
    if choice not in ALL_CHOICES[traits.schedule]:
        return False
    if traits.schedule == "gpu":
        tile = _Tile(**choice)
        return tile.items >= 2 * tile.depth and tile.fits(traits, itemsize, is_conv=is_conv)
    scratch = _cpu_scratch(traits.local_memory, itemsize, **choice)
    spans = max(scratch.vectors * scratch.lanes // 16, 1)
    return (
        scratch.panel_vectors >= spans * (scratch.max_depth + 1)
        and scratch.sum_vectors >= spans * scratch.rows
    )


def default_choice(traits: Traits) -> Choice:
    """Return the CPU schedule's choice for an untuned device, or where a GPU's search starts."""
    if traits.schedule == "gpu":
        return _Tile(64, 64, 8, 4, 4)._asdict()
    # With AVX-512, 16 of 32 registers hold sums. With AVX2 it is 12 of 16, with NEON 24 of 32.
    rows, vectors = (8, 2) if traits.native_float_width >= 16 else (6, 1)
    return {"rows": rows, "vectors": vectors, "depth_bytes": 1024, "scratch_kib": CPU_SCRATCH_KIB}


def split_depth(shape: Shape, traits: Traits, wanted: int, min_depth: int) -> tuple[int, int]:
    """Return how many parts to cut k into, and their depth, given `wanted` for parallelism."""
    parts = max(min(wanted, shape.k // min_depth), ceil_div(shape.k, MAX_PART_DEPTH))
    part_bytes = shape.batches * shape.m * round_up(shape.n, traits.width) * shape.itemsize
    parts = min(parts, MAX_PARTS, min(MAX_PARTIAL_BYTES, traits.memory // 16) // part_bytes)
    if parts <= 1:
        return 1, shape.k
    depth = round_up(ceil_div(shape.k, parts), 32)
    return ceil_div(shape.k, depth), depth


# The CPU schedule.

CPU_SCRATCH_KIB = 400
"""Within the smallest second-level cache of current cores."""

CPU_MIN_SHARED_WORK = 1 << 18
"""Fewer multiply-adds than this take less time than waking a second core."""

CPU_MIN_PART_DEPTH = 4096
CPU_MIN_ROW_DEPTH = 16
CPU_ROW_DEPTH = 1024

# What packing one element costs, in multiply-adds.
CPU_PACK_A_COST = 8
CPU_PACK_B_COST = 12


class _Scratch(NamedTuple):
    rows: int
    vectors: int
    lanes: int
    max_depth: int
    panel_vectors: int
    sum_vectors: int


@cache
def _cpu_scratch(
    local_memory: int, itemsize: int, rows: int, vectors: int, depth_bytes: int, scratch_kib: int
) -> _Scratch:
    """Return the register tile and the scratch sizes, as `gemm_cpu.cl` names them."""
    vector_bytes = 16 * itemsize
    budget = min(local_memory - 1024, scratch_kib << 10) // vector_bytes
    depth = min(depth_bytes // itemsize, 1 << (budget // 6).bit_length() - 1)
    budget -= rows * depth // 16
    panel_vectors = max(budget * 7 // 20 // (depth + 1) // 2 * 2, 2) * (depth + 1)
    return _Scratch(rows, vectors, 64 // itemsize, depth, panel_vectors, budget - panel_vectors)


def _cpu_schedule(shape: Shape, traits: Traits) -> Schedule:
    batches, m, n, k, itemsize, groups = shape
    choice = tuned(shape, traits) or default_choice(traits)
    scratch = _cpu_scratch(traits.local_memory, itemsize, **choice)
    is_row = m == 1 and k >= CPU_MIN_ROW_DEPTH and not groups
    cores = traits.compute_units
    # A small result cannot be shared out without packing the same inputs again and again.
    wanted = ceil_div(2 * cores, batches * ceil_div(m, 128) * ceil_div(n, 128))
    if k > MAX_PART_DEPTH:
        wanted = round_up(max(wanted, ceil_div(k, MAX_PART_DEPTH)), cores)
    parts, part_depth = split_depth(shape, traits, wanted, CPU_MIN_PART_DEPTH)
    if batches * m * n * k * (8 if is_row else 1) < CPU_MIN_SHARED_WORK:
        cores = 1

    if is_row:
        depth = min(CPU_ROW_DEPTH, scratch.rows * scratch.max_depth)
        widest = 16 * min(scratch.panel_vectors // 16, scratch.sum_vectors - 1)
        tiles = round_up(ceil_div(n, widest), ceil_div(cores, batches * parts))
        tile_m, tile_n = 1, round_up(ceil_div(n, tiles), 16)
    else:
        blocks = max(ceil_div(part_depth, scratch.max_depth), 1)
        depth = part_depth if blocks == 1 else round_up(ceil_div(part_depth, blocks), 16)
        tile_m, tile_n = _cpu_tile(m, n, depth, batches * parts, cores, scratch)
    cut = Cut(tile_m, tile_n, ceil_div(m, tile_m), ceil_div(n, tile_n), parts, part_depth, depth)
    macros = {name.upper(): value for name, value in scratch._asdict().items()}
    return Schedule("gemm_cpu", macros, cut, batches * parts * cut.tiles_m * cut.tiles_n, 1)


def _cpu_tile(
    m: int, n: int, depth: int, copies: int, cores: int, scratch: _Scratch
) -> tuple[int, int]:
    """Return the tile that fits the scratch and lets the last core finish soonest."""
    columns = max(16, scratch.vectors * scratch.lanes)
    panels = min(scratch.panel_vectors // (depth + 1), scratch.sum_vectors // scratch.rows)
    widest = min(16 * panels, 512) // columns * columns
    counts = sorted({1, 2, 3, 4, 6, 8, cores}) if cores > 1 else [1]
    candidates = []
    for across in counts:
        tile_n = round_up(ceil_div(n, ceil_div(n, widest) + across - 1), columns)
        tallest = scratch.sum_vectors // (tile_n // 16) // scratch.rows * scratch.rows
        for down in counts:
            tile_m = round_up(ceil_div(m, ceil_div(m, tallest) + down - 1), scratch.rows)
            tiles = copies * ceil_div(m, tile_m) * ceil_div(n, tile_n)
            cost = tile_m * tile_n + CPU_PACK_A_COST * tile_m + CPU_PACK_B_COST * tile_n
            # Cores never start or run quite alike, which costs a share of one more tile.
            candidates.append(((ceil_div(tiles, cores) + 0.15) * cost, tile_m, tile_n))
    return min(candidates)[1:]


# The GPU schedule.

THIN_ROWS = 2
THIN_COLUMNS = 3
THIN_RESULTS = 128
THIN_STEPS = 8
"""The fewest steps of k that are worth a work-item of their own."""

GPU_ITEMS_PER_UNIT = 1024
GPU_REGISTERS_PER_UNIT = 1 << 16
GPU_MIN_PART_DEPTH = 128
GPU_MIN_SPLIT_DEPTH = 768
"""Splitting a shorter sum saves less than its second launch costs the host."""

GPU_SURE_ITEMS = 64
"""Every kernel on every GPU can run in groups of this size."""

MAX_SUM_BYTES = 512
"""What a work-item may keep in registers as sums."""


class _Tile(NamedTuple):
    tile_m: int
    tile_n: int
    depth: int
    rows: int
    columns: int

    @property
    def items(self) -> int:
        return self.tile_m // self.rows * (self.tile_n // self.columns)

    def resident_groups(self, itemsize: int) -> int:
        """Return about how many work-groups share a compute unit, which registers limit."""
        registers = 96 + self.rows * self.columns * itemsize // 4
        return max(GPU_REGISTERS_PER_UNIT // (registers * self.items), 1)

    def fits(self, traits: Traits, itemsize: int, *, is_conv: bool) -> bool:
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
    (_Tile(128, 128, 8, 16, 8),): 1.0,
    (_Tile(64, 128, 16, 8, 8), _Tile(64, 128, 8, 8, 8)): 0.94,
    (_Tile(64, 64, 16, 8, 4), _Tile(64, 64, 8, 8, 4), _Tile(64, 64, 8, 8, 8)): 0.78,
    (_Tile(16, 128, 16, 4, 4), _Tile(16, 128, 8, 4, 4), _Tile(16, 64, 8, 4, 4)): 0.71,
}
"""The families, with how fast each multiplies."""

SMALL_TILES = (_Tile(32, 32, 16, 4, 4), _Tile(32, 32, 8, 4, 4), _Tile(16, 32, 8, 4, 4))
SMALL_TILE_SPEED = 0.65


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


def _tiled_schedule(shape: Shape, traits: Traits) -> Schedule:
    batches, m, n, k, itemsize, groups = shape
    units = traits.compute_units
    if groups:  # A conv's tiles run across its images.
        batches, n = groups, batches // groups * round_up(n, 4)

    def fits(tile: _Tile) -> bool:
        return tile.fits(traits, itemsize, is_conv=groups > 0)

    def count(tile: _Tile) -> int:
        return batches * ceil_div(m, tile.tile_m) * ceil_div(n, tile.tile_n)

    def split(tile: _Tile) -> tuple[int, int]:
        wanted = _filling(count(tile), units * tile.resident_groups(itemsize), k)
        return split_depth(shape, traits, wanted, GPU_MIN_PART_DEPTH)

    def cost(tile: _Tile) -> float:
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

    def is_filled(tile: _Tile) -> bool:
        padded = count(tile) * tile.tile_m * tile.tile_n
        return count(tile) >= units and 4 * padded <= 5 * batches * m * n

    tile = small = next(filter(fits, SMALL_TILES), SMALL_TILES[-1])
    choice = tuned(shape, traits)
    if choice and is_filled(_Tile(**choice)):
        tile = _Tile(**choice)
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
    return Schedule("gemm_gpu", macros, cut, count(tile) * parts, tile.items, tile != small)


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
    parts, part_depth = split_depth(shape, traits, slots // (teams * members), 32 * members)
    cut = Cut(1, 4, shape.m, runs, parts, part_depth, members)
    work_groups = ceil_div(teams * parts, items // members)
    return Schedule("gemm_gpu_thin", {"ITEMS": items}, cut, work_groups, items)
