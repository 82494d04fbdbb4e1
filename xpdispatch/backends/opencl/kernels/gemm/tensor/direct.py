"""The tiles of a matmul whose inputs reach NVIDIA's tensor cores without being packed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from xpdispatch.backends.opencl.kernels.elements import ceil_div
from xpdispatch.backends.opencl.kernels.gemm.cut import Cut, Schedule, Shape, split_depth
from xpdispatch.backends.opencl.kernels.gemm.tensor.cores import (
    AMPERE,
    BYTES,
    HOPPER,
    LAUNCH_COST,
    Estimate,
    operand_lists,
)
from xpdispatch.backends.opencl.kernels.gemm.tiles_gpu import GPU_MIN_PART_DEPTH
from xpdispatch.backends.opencl.runtime.traits import Traits

START_COST = 4
"""Of filling the ring and emptying it. Work that takes less would not repay a build either."""

PART_COST = 0.06
"""Of waiting for each part of a split sum, however few its results."""

NARROW = 16
"""A product with so few rows or columns only waits for memory, and has tiles of its own."""


class Tile(NamedTuple):
    """A work-group's results, those of each warp, and its ring of `stages` times `depth` steps."""

    tile_m: int
    tile_n: int
    rows: int
    columns: int
    depth: int
    stages: int
    is_pipelined: bool = False
    """Whether a warp holds two sets of operands, which takes nearly all its registers."""
    is_swizzled: bool = False
    """Whether `wgmma` reads the tiles, and not `mma.sync`."""


class Speed(NamedTuple):
    """How fast a compute unit gets through tiles."""

    products: int
    """The multiply-adds of a microsecond."""
    extra_steps: int
    """The steps of k that take as long as starting a tile and storing it."""
    fewest_groups: float
    """Fewer work-groups than this take as long."""
    ragged_slowdown: float
    """Where rows are no multiple of 16 bytes long, and so are copied element by element."""


TILES: dict[tuple[int, str], dict[Tile, Speed]] = {
    (HOPPER, "float64"): {
        Tile(64, 128, 32, 64, 32, 2, is_pipelined=True): Speed(212_000, 45, 1.3, 1.3),
        Tile(64, 128, 32, 64, 16, 3): Speed(190_000, 35, 1.3, 1.06),
        Tile(64, 64, 32, 32, 16, 3): Speed(185_000, 40, 2, 1.15),
        Tile(32, 64, 16, 32, 16, 3): Speed(160_000, 36, 2.3, 1.5),
        Tile(16, 128, 16, 32, 16, 3): Speed(65_000, 60, 3, 1),
        Tile(128, 16, 32, 16, 16, 3): Speed(65_000, 20, 3, 1.1),
    },
    (HOPPER, "float32"): {
        Tile(64, 64, 32, 32, 32, 3): Speed(210_000, 15, 2, 1.05),
        Tile(16, 128, 16, 32, 32, 3): Speed(122_000, 60, 3, 1.15),
        Tile(128, 16, 32, 16, 32, 3): Speed(115_000, 15, 3, 1.15),
    },
    (HOPPER, "tf32"): {
        Tile(128, 128, 64, 64, 16, 4): Speed(490_000, 50, 1.3, 1.3),
        Tile(64, 64, 32, 32, 16, 4): Speed(330_000, 34, 2.4, 1.2),
        Tile(16, 128, 16, 32, 32, 3): Speed(122_000, 60, 3, 1.15),
        Tile(128, 16, 32, 16, 32, 3): Speed(115_000, 15, 3, 1.15),
    },
    (HOPPER, "float16"): {
        Tile(128, 256, 16, 256, 64, 4, is_swizzled=True): Speed(2_300_000, 375, 1, 3.5),
        Tile(256, 128, 16, 128, 64, 4, is_swizzled=True): Speed(1_750_000, 220, 1, 2.4),
        Tile(64, 64, 32, 32, 32, 4): Speed(680_000, 80, 2.4, 2),
        Tile(16, 128, 16, 32, 64, 3): Speed(225_000, 100, 3, 2),
        Tile(128, 16, 32, 16, 64, 3): Speed(215_000, 100, 3, 2),
    },
    # Within 48 KiB of local memory. The tensor cores of other cards gain nothing in float64.
    (AMPERE, "float64"): {Tile(64, 64, 32, 32, 8, 3): Speed(105_000, 10, 2, 1)},
}
"""For each compute capability and precision."""


def estimates(shape: Shape, traits: Traits, precision: str) -> Iterator[Estimate]:
    """Yield the best schedule with each tile."""
    batches, m, n, k, itemsize, groups = shape
    is_narrow = min(m, n) <= NARROW
    if groups or (is_narrow and (min(m, n) == 1 or max(m, n) < 8 * NARROW)):
        return
    units, element = traits.compute_units, 2 if precision == "float16" else itemsize
    is_ragged = bool(n * element % 16 or k * element % 16)
    streaming = batches * (m * k + k * n + m * n) * element / BYTES / units
    adding = 2 * batches * m * n * itemsize / BYTES / units + PART_COST
    for tile, speed in TILES.get((traits.ptx, precision), {}).items():
        if is_narrow != (min(tile.tile_m, tile.tile_n) <= NARROW):
            continue
        tiles = batches * ceil_div(m, tile.tile_m) * ceil_div(n, tile.tile_n)
        costs = {}
        for wanted in (1, *(rounds * units // tiles for rounds in (2, 3, 4, 6, 8))):
            parts, depth = split_depth(shape, traits, wanted, GPU_MIN_PART_DEPTH)
            steps = depth * (speed.ragged_slowdown if is_ragged else 1) + speed.extra_steps
            rounds = max(ceil_div(tiles * parts, units), speed.fewest_groups)
            multiplying = rounds * tile.tile_m * tile.tile_n * steps / speed.products
            costs[wanted] = START_COST + max(multiplying, streaming)
            if parts > 1:
                costs[wanted] += LAUNCH_COST + parts * adding
        wanted = min(costs, key=costs.__getitem__)
        yield Estimate(costs[wanted], _schedule(shape, traits, precision, tile, wanted))


def _schedule(shape: Shape, traits: Traits, precision: str, tile: Tile, wanted: int) -> Schedule:
    tiles_m, tiles_n = ceil_div(shape.m, tile.tile_m), ceil_div(shape.n, tile.tile_n)
    parts, depth = split_depth(shape, traits, wanted, GPU_MIN_PART_DEPTH)
    cut = Cut(tile.tile_m, tile.tile_n, tiles_m, tiles_n, parts, depth, tile.depth)
    macros = {name.upper(): value for name, value in tile._asdict().items()}
    macros |= {"IS_TF32": precision == "tf32", "IS_HOPPER": traits.ptx == HOPPER}
    if tile.is_swizzled:
        macros |= operand_lists(tile.columns, "%{}, %{}")
    names = ("ptx", "tiles", "copies", "wgmma" if tile.is_swizzled else "mma")
    instructions = tuple(f"gemm/tensor/{name}" for name in names)
    groups = shape.batches * tiles_m * tiles_n * parts
    items = 32 * (tile.tile_m // tile.rows) * (tile.tile_n // tile.columns)
    return Schedule("gemm/tensor/direct", macros, cut, groups, items, True, instructions)
