"""Whether a product runs on NVIDIA's tensor cores, and in which tiles.

As in `gemm_schedule.py`, only the shape and the device decide. Costs are microseconds of one
compute unit, fitted on an H200.
"""

from __future__ import annotations

from typing import NamedTuple

from xpdispatch.backends.opencl.kernels.elements import MAX_INT_INDEX, ceil_div, round_up
from xpdispatch.backends.opencl.kernels.gemm.cut import Cut, Schedule, Shape, split_depth
from xpdispatch.backends.opencl.kernels.gemm.tiles_gpu import GPU_MIN_PART_DEPTH
from xpdispatch.backends.opencl.runtime.traits import Traits

HOPPER = 90
DEPTH = 32
PACK_ITEMS = 128
PACK_MACROS = ("IS_TF32", "PARTS", "TILE_M", "HAS_TAP_BITS")
TABLE_BYTES = 1024
"""The two tables of a chunk, with 64-bit offsets."""

MAX_PACKED_BYTES = 4 << 30

PARTS = {"float16": 1, "tf32": 2, "float32": 3}
"""For each precision, the words that a pair of elements becomes."""

PORTABLE_PRODUCTS = 135_000
"""The multiply-adds that the portable kernel does in a microsecond."""

BYTES = 26_000
"""The bytes that are moved in a microsecond."""

LAUNCH_COST = 16
"""Of a launch for packing or for adding parts, on the host and the device together."""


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


class Packing(NamedTuple):
    """The launch that packs the left matrix, and the templates of both kernels."""

    nbytes: int
    work_items: int
    templates: tuple[str, ...]
    product_templates: tuple[str, ...]


def tensor_schedule(
    shape: Shape, traits: Traits, precision: str
) -> tuple[Schedule, Packing] | None:
    """Return the schedule on tensor cores, if the device has them and they should be faster."""
    matrices, m, n, k, _, groups = shape
    if groups:  # A conv's tiles run across its images.
        matrices, n = groups, matrices // groups * round_up(n, 4)
    if not traits.ptx or traits.schedule != "gpu" or k < DEPTH or max(m, n, k) > MAX_INT_INDEX:
        return None
    units, is_hopper = traits.compute_units, traits.ptx == HOPPER
    work = matrices * round_up(m, 16) * round_up(n, 64) * k
    best, least = None, work / PORTABLE_PRODUCTS / units
    for tile in (HOPPER_TILES if is_hopper else OTHER_TILES)[precision]:
        tiles_m, tiles_n = ceil_div(m, tile.rows), ceil_div(n, 64 * tile.teams)
        tiles, chunks = matrices * tiles_m * tiles_n, matrices * tiles_m * ceil_div(k, DEPTH)
        nbytes = chunks * (64 * PARTS[precision] * tile.rows + TABLE_BYTES)
        if nbytes > min(MAX_PACKED_BYTES, traits.memory // 8):
            continue
        for wanted in (1, *(rounds * units // tiles for rounds in (1, 2, 3))):
            parts, depth = split_depth(shape, traits, wanted, GPU_MIN_PART_DEPTH)
            moved = nbytes + 4 * matrices * m * (k + (2 * parts * n if parts > 1 else 0))
            group_cost = ceil_div(depth, DEPTH) * tile.chunk_cost + tile.group_cost
            cost = ceil_div(tiles * parts, units) * group_cost + moved / BYTES / units
            cost += LAUNCH_COST * (2 if parts > 1 else 1)
            if cost < least:
                cut = Cut(tile.rows, 64 * tile.teams, tiles_m, tiles_n, parts, depth, DEPTH)
                best, least = (cut, tiles, chunks, nbytes), cost
    if best is None:
        return None

    cut, tiles, chunks, nbytes = best
    macros = {
        "IS_TF32": precision == "tf32",
        "PARTS": PARTS[precision],
        "TILE_M": cut.tile_m,
        "ITEMS": 2 * cut.tile_n,
        "STAGES": 4 if is_hopper else 3,
        # It costs a fifth of the time, and is needed to match a library that splits k finely.
        "IS_COMPENSATED": precision == "float32" and tiles < 4 * units and cut.part_depth > 1536,
    }
    shared = ("gemm/tensor/ptx", "gemm/tensor/chunks")
    return (
        Schedule("gemm/tensor/product", macros, cut, tiles * cut.parts, 2 * cut.tile_n),
        Packing(
            nbytes,
            chunks * 4 * cut.tile_m,
            (*shared, "gemm/tensor/pack"),
            (
                *shared,
                "gemm/tensor/hopper" if is_hopper else "gemm/tensor/ampere",
                "gemm/tensor/product",
            ),
        ),
    )


def operand_lists(rows: int) -> dict[str, str]:
    """Return the macros in which `hopper.cl` finds the operands of a `wgmma`."""
    count = rows // 2
    sums = ", ".join(f"%{i}" for i in range(count))
    words = ", ".join(f"%{count + i}" for i in range(4))
    return {
        "WGMMA_OPERANDS": f'"{{{sums}}}, {{{words}}}, %{count + 4}"',
        "WGMMA_SUMS(sums)": ", ".join(f'"+f"(sums[{i}])' for i in range(count)),
    }
