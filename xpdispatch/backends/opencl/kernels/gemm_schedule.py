"""How a product is cut into tiles, from its shape and the device alone.

Strides play no part here, so the order of every sum is the same for any layout.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from xpdispatch.backends.opencl.kernels.elements import ceil_div, round_up
from xpdispatch.backends.opencl.traits import Traits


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
    if shape.m <= THIN_ROWS or (not shape.groups and shape.m * shape.n <= THIN_RESULTS):
        return _thin_schedule(shape, traits)
    return _tiled_schedule(shape, traits)


def _split(shape: Shape, traits: Traits, wanted: int, min_depth: int) -> tuple[int, int]:
    """Return how many parts to cut k into, and their depth, given `wanted` for parallelism."""
    parts = max(min(wanted, shape.k // min_depth), ceil_div(shape.k, MAX_PART_DEPTH))
    part_bytes = shape.batches * shape.m * round_up(shape.n, traits.width) * shape.itemsize
    parts = min(parts, MAX_PARTS, min(MAX_PARTIAL_BYTES, traits.memory // 16) // part_bytes)
    if parts <= 1:
        return 1, shape.k
    depth = round_up(ceil_div(shape.k, parts), 32)
    return ceil_div(shape.k, depth), depth


# The CPU schedule.

CPU_SCRATCH_BYTES = 400 << 10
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
def _cpu_scratch(traits: Traits, itemsize: int) -> _Scratch:
    """Return the register tile and the scratch sizes, as `gemm_cpu.cl` names them."""
    if traits.native_float_width >= 16:  # AVX-512: 16 of 32 registers hold sums.
        rows, vectors = 8, 2
    else:  # AVX2: 12 of 16. NEON: 24 of 32.
        rows, vectors = 6, 1
    vector_bytes = 16 * itemsize
    budget = min(traits.local_memory - 1024, CPU_SCRATCH_BYTES) // vector_bytes
    depth = min(1024 // itemsize, 1 << (budget // 6).bit_length() - 1)
    budget -= rows * depth // 16
    panel_vectors = max(budget * 7 // 20 // (depth + 1) // 2 * 2, 2) * (depth + 1)
    return _Scratch(rows, vectors, 64 // itemsize, depth, panel_vectors, budget - panel_vectors)


def _cpu_schedule(shape: Shape, traits: Traits) -> Schedule:
    batches, m, n, k, itemsize, groups = shape
    scratch = _cpu_scratch(traits, itemsize)
    is_row = m == 1 and k >= CPU_MIN_ROW_DEPTH and not groups
    cores = traits.compute_units
    # A small result cannot be shared out without packing the same inputs again and again.
    wanted = ceil_div(2 * cores, batches * ceil_div(m, 128) * ceil_div(n, 128))
    if k > MAX_PART_DEPTH:
        wanted = round_up(max(wanted, ceil_div(k, MAX_PART_DEPTH)), cores)
    parts, part_depth = _split(shape, traits, wanted, CPU_MIN_PART_DEPTH)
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
THIN_RESULTS = 64
THIN_STEPS = 8
"""The fewest steps of k that are worth a work-item of their own."""

GPU_ITEMS_PER_UNIT = 1024
GPU_REGISTERS_PER_UNIT = 1 << 16
GPU_MIN_PART_DEPTH = 128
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


LARGE_TILES = (_Tile(128, 128, 8, 16, 8), _Tile(64, 128, 16, 8, 8), _Tile(64, 64, 16, 4, 4))
SMALL_TILES = (_Tile(32, 32, 16, 4, 4), _Tile(32, 32, 8, 4, 4))


def _tiled_schedule(shape: Shape, traits: Traits) -> Schedule:
    batches, m, n, k, itemsize, groups = shape
    if groups:  # A conv's tiles run across its images.
        batches, n = groups, batches // groups * round_up(n, 4)

    def count(tile: _Tile) -> int:
        return batches * ceil_div(m, tile.tile_m) * ceil_div(n, tile.tile_n)

    def suits(tile: _Tile) -> bool:
        is_filled = 2 * m > tile.tile_m and 2 * n > tile.tile_n
        is_plenty = count(tile) * max(k // 512, 1) >= max(traits.compute_units * 3 // 4, 8)
        # Taller tiles make a conv no faster, and would waste rows on more channel counts.
        return is_filled and is_plenty and not (groups and tile.tile_m > 64)

    tiles = [tile for tile in LARGE_TILES if suits(tile)] + list(SMALL_TILES)
    tile = next(tile for tile in tiles if tile.fits(traits, itemsize, is_conv=groups > 0))
    slots = traits.compute_units * tile.resident_groups(itemsize)
    parts, part_depth = _split(shape, traits, _filling(count(tile), slots, k), GPU_MIN_PART_DEPTH)
    tiles_m, tiles_n = ceil_div(m, tile.tile_m), ceil_div(n, tile.tile_n)
    cut = Cut(tile.tile_m, tile.tile_n, tiles_m, tiles_n, parts, part_depth, tile.depth)
    macros = {name.upper(): value for name, value in tile._asdict().items()}
    return Schedule("gemm_gpu", macros, cut, count(tile) * parts, tile.items, tile in LARGE_TILES)


def _filling(tiles: int, slots: int, k: int) -> int:
    """Return into how many parts to cut k so that few of a device's slots stay idle."""
    if k < 4 * GPU_MIN_PART_DEPTH or 4 * tiles > 3 * slots:
        return 1

    def steps(parts: int) -> int:
        return ceil_div(tiles * parts, slots) * (k // parts + GPU_MIN_PART_DEPTH)

    return min((max(waves * slots // tiles, 2) for waves in (1, 2, 3)), key=steps)


def _thin_schedule(shape: Shape, traits: Traits) -> Schedule:
    items = traits.group_size
    runs = ceil_div(shape.n, 4)
    teams = shape.batches * shape.m * runs
    # A team of 32 reads whole cache lines along k, and leaves a group 32 columns across it.
    largest = items if runs == 1 else min(32, items)
    if shape.groups and teams >= traits.compute_units * GPU_ITEMS_PER_UNIT:
        largest = 1
    members = min(largest, 1 << max(shape.k // THIN_STEPS, 1).bit_length() - 1)
    wanted = traits.compute_units * GPU_ITEMS_PER_UNIT // (teams * members)
    parts, part_depth = _split(shape, traits, wanted, 32 * members)
    cut = Cut(1, 4, shape.m, runs, parts, part_depth, members)
    work_groups = ceil_div(teams * parts, items // members)
    return Schedule("gemm_gpu_thin", {"ITEMS": items}, cut, work_groups, items)
