"""The tiles of a product on tensor cores whose left matrix is packed first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from xpdispatch.backends.opencl.kernels.elements import ceil_div
from xpdispatch.backends.opencl.kernels.gemm.cut import Cut, Schedule, Shape, split_depth
from xpdispatch.backends.opencl.kernels.gemm.tensor.cores import (
    BYTES,
    HOPPER,
    LAUNCH_COST,
    Estimate,
    Packing,
    operand_lists,
)
from xpdispatch.backends.opencl.kernels.gemm.tiles_gpu import GPU_MIN_PART_DEPTH
from xpdispatch.backends.opencl.runtime.traits import Traits

SHARED = ("gemm/tensor/ptx", "gemm/tensor/chunks")
DEPTH = 32
PACK_ITEMS = 128
PACK_MACROS = ("IS_TF32", "PARTS", "TILE_M", "HAS_TAP_BITS")
TABLE_BYTES = 1024
"""The two tables of a chunk, with 64-bit offsets."""

MAX_PACKED_BYTES = 4 << 30

PARTS = {"float16": 1, "tf32": 2, "float32": 3}
"""For each precision, the words that a pair of elements becomes."""


class Tile(NamedTuple):
    """A work-group: teams of 128 work-items, each with 64 columns of `rows` results."""

    rows: int
    teams: int
    chunk_cost: float
    group_cost: float


HOPPER_TILES = {
    "float32": (Tile(128, 2, 1.16, 5), Tile(96, 3, 1.35, 5), Tile(64, 2, 0.72, 3)),
    "tf32": (Tile(256, 2, 1.05, 8), Tile(128, 2, 0.6, 4), Tile(64, 2, 0.5, 3)),
    "float16": (Tile(256, 2, 0.76, 8), Tile(128, 2, 0.5, 4), Tile(64, 2, 0.4, 3)),
}

# One tile, within 48 KiB of local memory. Six products for one would lose on most of these GPUs.
OTHER_TILES = {"float32": (), "tf32": (Tile(64, 2, 0.78, 3),), "float16": (Tile(64, 2, 0.6, 3),)}


def estimates(
    shape: Shape, traits: Traits, precision: str, matrices: int, n: int
) -> Iterator[Estimate]:
    """Yield the best schedule with each tile, for so many matrices of results with `n` columns."""
    m, k, units = shape.m, shape.k, traits.compute_units
    for tile in (HOPPER_TILES if traits.ptx == HOPPER else OTHER_TILES).get(precision, ()):
        tiles_m, tiles_n = ceil_div(m, tile.rows), ceil_div(n, 64 * tile.teams)
        tiles, chunks = matrices * tiles_m * tiles_n, matrices * tiles_m * ceil_div(k, DEPTH)
        nbytes = chunks * (64 * PARTS[precision] * tile.rows + TABLE_BYTES)
        if nbytes > min(MAX_PACKED_BYTES, traits.memory // 8):
            continue
        costs = {}
        for wanted in (1, *(rounds * units // tiles for rounds in (1, 2, 3))):
            parts, depth = split_depth(shape, traits, wanted, GPU_MIN_PART_DEPTH)
            moved = nbytes + 4 * matrices * m * (k + (2 * parts * n if parts > 1 else 0))
            group_cost = ceil_div(depth, DEPTH) * tile.chunk_cost + tile.group_cost
            cost = ceil_div(tiles * parts, units) * group_cost + moved / BYTES / units
            costs[parts, depth] = cost + LAUNCH_COST * (2 if parts > 1 else 1)
        split = min(costs, key=costs.__getitem__)
        cut = Cut(tile.rows, 64 * tile.teams, tiles_m, tiles_n, *split, DEPTH)
        packing = Packing(nbytes, chunks * 4 * tile.rows, (*SHARED, "gemm/tensor/pack"))
        yield Estimate(costs[split], _schedule(cut, tiles, traits, precision), packing)


def _schedule(cut: Cut, tiles: int, traits: Traits, precision: str) -> Schedule:
    is_hopper, is_few = traits.ptx == HOPPER, tiles < 4 * traits.compute_units
    macros = {
        "IS_TF32": precision == "tf32",
        "PARTS": PARTS[precision],
        "TILE_M": cut.tile_m,
        "ITEMS": 2 * cut.tile_n,
        "STAGES": 4 if is_hopper else 3,
        # It costs a fifth of the time, and is needed to match a library that splits k finely.
        "IS_COMPENSATED": precision == "float32" and is_few and cut.part_depth > 1536,
        **operand_lists(cut.tile_m, "{{%{}, %{}, %{}, %{}}}, %{}"),
    }
    plan = Schedule("gemm/tensor/packed", macros, cut, tiles * cut.parts, 2 * cut.tile_n)
    ring = "gemm/tensor/hopper" if is_hopper else "gemm/tensor/ampere"
    return plan._replace(instructions=(*SHARED, ring))
