"""The launcher of the scan kernels."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import FLOAT16, FLOAT32, STORED, UINT32, DType
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.traits import Traits

_CHAIN: Final = 128
"""The longest chain of additions, which bounds the rounding error."""

_STRIP: Final = 256
"""The neighbouring lanes that a work-item takes in the CPU schedule."""

_CPU_SHARE: Final = 1 << 14
"""The elements of short rows that are worth a CPU's work-item."""

_FEW_TILES: Final = 4
"""A work-group goes through this many tiles in less time than two more launches take."""

_pack_shape = struct.Struct("8q").pack


class Scan(NamedTuple):
    """A running sum or product of unsigned integers, floats or complex numbers."""

    label: str
    dtype: DType
    is_product: bool = False

    def run(
        self,
        context: Context,
        inputs: Sequence[Buffer | bytes],
        out: Buffer,
        shape: tuple[int, int, int],
        lead: int = 0,
        prologue: str = "",
    ) -> None:
        """Scan the middle axis of a non-empty dense array, into `out` from position `lead` on.

        `inputs` holds the array's buffer. Real rows, whose `shape` ends in 1, may instead come
        from a prologue, and `inputs` then holds its arguments.
        """
        last_passes = []
        for level in _levels(self.dtype, self.is_product, context.traits, shape, lead):
            kernel = context.kernel("scan", prologue, level.source, label=self.label)
            totals = running = None
            if level.total_bytes:
                totals = context.allocate(level.total_bytes)
                running = context.allocate(level.total_bytes)
                kernel.launch(self.label, *level.sizes, (level.shape, totals, None, *inputs))
            last_passes.append((kernel, level.sizes, (level.shape, running, out, *inputs)))
            if totals and running:
                inputs, out, prologue = (totals,), running, ""
        for kernel, sizes, arguments in reversed(last_passes):
            kernel.launch(self.label, *sizes, arguments)


class _Level(NamedTuple):
    """The scan of an array, or of the totals of the level before."""

    source: str
    shape: bytes
    sizes: tuple[tuple[int], tuple[int]]
    total_bytes: int
    """Those of its segments' totals, or 0 if a segment is the whole axis."""


@lru_cache(256)
def _levels(
    dtype: DType, is_product: bool, traits: Traits, shape: tuple[int, int, int], lead: int
) -> list[_Level]:
    (outer, length, inner), group = shape, traits.group_size
    source, total_size, runs = _program(dtype, is_product, traits, inner > 1)
    levels: list[_Level] = []
    while not levels or length > 1:
        if inner > 1:
            segment, share = _CHAIN, 0
            items = ceil_div(inner, _STRIP if traits.schedule == "cpu" else 1)
            items *= outer * ceil_div(length, segment)
        elif traits.schedule == "cpu":
            segment = _CHAIN * traits.width
            share = _CPU_SHARE // min(segment, length)
            items = ceil_div(outer * ceil_div(length, segment), share)
        else:
            share = min(group, 1 << (ceil_div(length, 4 * runs) - 1).bit_length())
            tiles = ceil_div(length, 4 * runs * share)
            is_whole = tiles <= (_CHAIN if outer >= 2 * traits.compute_units else _FEW_TILES)
            segment = 4 * runs * share * (tiles if is_whole else 1)
            items = outer * ceil_div(length, segment) * share
        segments = ceil_div(length, segment)
        packed = _pack_shape(outer, length, inner, segment, segments, lead, bool(levels), share)
        total_bytes = outer * segments * inner * total_size if segments > 1 else 0
        levels.append(_Level(source, packed, ((round_up(items, group),), (group,)), total_bytes))
        length, lead = segments, 0
        source = _program(_working(dtype), is_product, traits, inner > 1)[0]
    return levels


def _working(dtype: DType) -> DType:
    """Return the dtype that totals build up in."""
    return dtype if dtype.itemsize >= 4 else FLOAT32 if dtype.kind == "f" else UINT32


@cache
def _program(
    dtype: DType, is_product: bool, traits: Traits, has_lanes: bool
) -> tuple[str, int, int]:
    """Return the source, the bytes of a total, and a GPU work-item's runs of a tile."""
    is_float, is_complex = dtype.kind in "fc", dtype.kind == "c"
    part, size = STORED[_working(dtype)], _working(dtype).itemsize
    total_size = round_up(size + 8, 16) if is_product and is_float else size
    # With one more for the sums, 256 work-items take at most 10 KiB, or 16 for the widest totals.
    runs = min(4, 32 // total_size)
    source = defines(
        ELEMENT=part + "2" * is_complex,
        PART=part,
        STORED=STORED[dtype] + "2" * is_complex,
        IS_PRODUCT=is_product,
        IS_FLOAT=is_float,
        IS_HALF=dtype == FLOAT16,
        IS_DOUBLE=part == "double",
        IS_COMPLEX=is_complex,
        WIDTH=traits.width,
    ) + template("scan")
    if has_lanes:
        strip, burst = (_STRIP, 1) if traits.schedule == "cpu" else (1, 2 * runs)
        source += defines(STRIP=strip, BURST=burst) + template("scan_lanes")
    elif traits.schedule == "cpu":
        source += template("scan_rows_cpu")
    else:
        source += defines(GROUP=traits.group_size, RUNS=runs) + template("scan_rows_gpu")
    return source, total_size, runs
