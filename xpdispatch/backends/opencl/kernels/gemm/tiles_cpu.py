"""The tiles of a product under the CPU schedule."""

from __future__ import annotations

from functools import cache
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

SCRATCH_KIB = 400
"""Within the smallest second-level cache of current cores."""

MIN_SHARED_WORK = 1 << 18
"""Fewer multiply-adds than this take less time than waking a second core."""

MIN_PART_DEPTH = 4096
MIN_ROW_DEPTH = 16
ROW_DEPTH = 4096

# MANY products with no side over TINY are worth a kernel of their own.
TINY = 32
MANY = 64

# What packing one element costs, in multiply-adds.
PACK_A_COST = 8
PACK_B_COST = 12


class _Scratch(NamedTuple):
    rows: int
    vectors: int
    lanes: int
    max_depth: int
    panel_vectors: int
    sum_vectors: int


@cache
def _scratch(
    local_memory: int, itemsize: int, rows: int, vectors: int, depth_bytes: int, scratch_kib: int
) -> _Scratch:
    """Return the register tile and the scratch sizes, as `cpu.cl` names them."""
    vector_bytes = 16 * itemsize
    budget = min(local_memory - 1024, scratch_kib << 10) // vector_bytes
    depth = min(depth_bytes // itemsize, 1 << (budget // 6).bit_length() - 1)
    budget -= rows * depth // 16
    panel_vectors = max(budget * 7 // 20 // (depth + 1) // 2 * 2, 2) * (depth + 1)
    return _Scratch(rows, vectors, 64 // itemsize, depth, panel_vectors, budget - panel_vectors)


def default_choice(traits: Traits) -> Choice:
    """Return the choice for an untuned device."""
    # With AVX-512, 16 of 32 registers hold sums. With AVX2 it is 12 of 16, with NEON 24 of 32.
    rows, vectors = (8, 2) if traits.native_float_width >= 16 else (6, 1)
    return {"rows": rows, "vectors": vectors, "depth_bytes": 1024, "scratch_kib": SCRATCH_KIB}


def can_run(choice: Choice, traits: Traits, itemsize: int) -> bool:
    """Return whether a choice's scratch holds one register tile."""
    scratch = _scratch(traits.local_memory, itemsize, **choice)
    spans = max(scratch.vectors * scratch.lanes // 16, 1)
    return (
        scratch.panel_vectors >= spans * (scratch.max_depth + 1)
        and scratch.sum_vectors >= spans * scratch.rows
    )


def schedule(shape: Shape, traits: Traits, choice: Choice) -> Schedule:
    """Return the schedule with the chosen register tile and scratch."""
    batches, m, n, k, itemsize, groups = shape
    is_row = m == 1 and k >= MIN_ROW_DEPTH and not groups
    cores = traits.compute_units
    # A small result cannot be shared out without packing the same inputs again and again.
    wanted = ceil_div(2 * cores, batches * ceil_div(m, 128) * ceil_div(n, 128))
    if k > MAX_PART_DEPTH:
        wanted = round_up(max(wanted, ceil_div(k, MAX_PART_DEPTH)), cores)
    parts, part_depth = split_depth(shape, traits, wanted, MIN_PART_DEPTH)
    if batches * m * n * k * (8 if is_row else 1) < MIN_SHARED_WORK:
        cores = 1
    if is_row:
        return _row_schedule(shape, traits, cores, parts, part_depth)
    if batches >= MANY and max(m, n, k) <= TINY and not groups:
        return _tiny_schedule(shape, traits)

    scratch = _scratch(traits.local_memory, itemsize, **choice)
    blocks = max(ceil_div(part_depth, scratch.max_depth), 1)
    depth = part_depth if blocks == 1 else round_up(ceil_div(part_depth, blocks), 16)
    tile_m, tile_n = _tile(m, n, depth, batches * parts, cores, scratch)
    cut = Cut(tile_m, tile_n, ceil_div(m, tile_m), ceil_div(n, tile_n), parts, part_depth, depth)
    macros = {name.upper(): value for name, value in scratch._asdict().items()}
    return Schedule("gemm/cpu", macros, cut, batches * parts * cut.tiles_m * cut.tiles_n, 1)


def _row_schedule(
    shape: Shape, traits: Traits, cores: int, parts: int, part_depth: int
) -> Schedule:
    budget = min(traits.local_memory - 1024, SCRATCH_KIB << 10) // (16 * shape.itemsize)
    depth = 16 * min(ROW_DEPTH // 16, budget // 8)
    vectors = (budget - depth // 16 - 1) // 17
    copies = shape.batches * parts
    tiles = round_up(ceil_div(shape.n, 16 * vectors), ceil_div(cores, copies))
    tile_n = round_up(ceil_div(shape.n, tiles), 16)
    cut = Cut(1, tile_n, 1, ceil_div(shape.n, tile_n), parts, part_depth, depth)
    streams = 8 if traits.native_float_width >= 16 else 4
    macros = {"STREAMS": streams, "MAX_DEPTH": depth, "MAX_VECTORS": vectors}
    return Schedule("gemm/cpu_row", macros, cut, copies * cut.tiles_n, 1)


def _tiny_schedule(shape: Shape, traits: Traits) -> Schedule:
    lanes = 4 if shape.n <= 4 else 8 if shape.n <= 8 else 16
    # Twelve registers hold sums on any CPU.
    rows = min(4, 12 * 4 * max(traits.native_float_width, 8) // (lanes * shape.itemsize))
    work = shape.m * round_up(shape.n, lanes) * max(shape.k, 1)
    each = max(ceil_div(MIN_SHARED_WORK, work), ceil_div(shape.batches, 16 * traits.compute_units))
    cut = Cut(each, shape.n, 1, 1, 1, shape.k, shape.k)
    macros = {"ROWS": rows if shape.m > 1 else 1, "LANES": lanes, "MAX_DEPTH": TINY}
    return Schedule("gemm/cpu_tiny", macros, cut, ceil_div(shape.batches, each), 1)


def _tile(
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
            cost = tile_m * tile_n + PACK_A_COST * tile_m + PACK_B_COST * tile_n
            # Cores never start or run quite alike, which costs a share of one more tile.
            candidates.append(((ceil_div(tiles, cores) + 0.15) * cost, tile_m, tile_n))
    return min(candidates)[1:]
