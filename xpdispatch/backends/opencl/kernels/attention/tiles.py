"""Which attention kernel serves a pass, with what tiles, and its source."""

from __future__ import annotations

from functools import cache
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import COMPUTED, DType
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import (
    ceil_div,
    defines,
    elements_source,
    round_up,
    unrolling,
)
from xpdispatch.backends.opencl.kernels.gemm.tensor.cores import HOPPER
from xpdispatch.backends.opencl.runtime.traits import Traits

FORWARD, OF_QUERIES, OF_KEYS = PASSES = range(3)
NO_MASK, BOOLS, LIKE_OPERANDS, LIKE_SUMS = range(4)

FEW_LINES: Final = {"cpu": 6, "gpu": 16}
"""Up to so many lines of queries for a head of keys, the forward pass has narrow tiles."""

MOST_WIDTH: Final = 512
"""Of a head. A work-item's sums would be too many beyond."""


class Variant(NamedTuple):
    """All that a program depends on. No length or stride is among it."""

    dtype: DType
    key_width: int
    value_width: int
    share: int
    """The heads of queries for each head of keys."""
    masking: int
    is_scaled_first: bool
    pass_: int = FORWARD
    has_few_lines: bool = False

    @property
    def sum_bytes(self) -> int:
        """The size of the type that scores and sums have."""
        return max(self.dtype.itemsize, 4)


class Program(NamedTuple):
    """A kernel whose groups of `items` have `own` lines, and meet `other` lines at a time."""

    source: str
    items: int
    own: int
    other: int
    is_on_cores: bool = False


@cache
def portable(variant: Variant, traits: Traits) -> Program | None:
    """Return the program that needs no tensor cores, unless the heads are too wide for any."""
    if max(variant.key_width, variant.value_width) > MOST_WIDTH:
        return None
    return (_on_cpu if traits.schedule == "cpu" else _on_gpu)(variant, traits)


def _program(variant: Variant, width: int, files: str, **macros: object) -> Program:
    dtype = variant.dtype
    source = elements_source(dtype, COMPUTED[dtype], width=width, wide_index=True) + defines(
        PASS=variant.pass_,
        KEY_WIDTH=variant.key_width,
        VALUE_WIDTH=variant.value_width,
        MOST_WIDTH=max(variant.key_width, variant.value_width),
        SHARE=variant.share,
        MASKING=variant.masking,
        IS_SCALED_FIRST=variant.is_scaled_first,
        IS_DOUBLE=dtype.itemsize == 8,
        **macros,
    )
    source += "".join(map(template, ["attention/common", *files.split()]))
    items, own, other = (int(str(macros[name])) for name in ("ITEMS", "OWN", "OTHER"))
    return Program(source, items, own, other, "tensor" in files)


_UNROLLED: Final = '_Pragma("unroll")'

_CPU_OWN_BYTES: Final = 128 << 10
"""For a work-item's own lines and their sums, which stay in its second-level cache."""


def _on_cpu(variant: Variant, traits: Traits) -> Program:
    lanes, widths = 64 // variant.sum_bytes, variant.key_width + variant.value_width
    if variant.has_few_lines:
        name, own, other, columns = "cpu_row", FEW_LINES["cpu"], lanes, 0
    else:
        blocks = _CPU_OWN_BYTES // (128 * widths)
        name, own, other = "cpu", lanes * min(max(blocks, 1), 8), 48 if widths <= 512 else 24
        columns = 12 if traits.native_float_width >= 16 else 6  # Twelve registers of sums.
    files = f"attention/powers_cpu attention/{name}"
    return _program(
        variant, lanes, files, ITEMS=1, OWN=own, OTHER=other, COLUMNS=columns, UNROLL=_UNROLLED
    )


class Portable(NamedTuple):
    """Tiles of `own` x `other` scores, of which `across` work-items share each row."""

    own: int
    other: int
    across: int


PORTABLE_TILES: Final = (
    Portable(64, 32, 8),
    Portable(32, 32, 8),
    Portable(32, 16, 8),
    Portable(16, 16, 8),
    Portable(16, 8, 8),
    Portable(8, 8, 8),
    Portable(8, 4, 4),
    Portable(4, 4, 4),
)
NARROW_TILES: Final = (Portable(4, 32, 32), Portable(4, 16, 16), *PORTABLE_TILES[-3:])

_PORTABLE_SUM_BYTES: Final = 512
"""A work-item's sums. More would leave its registers."""


def _on_gpu(variant: Variant, traits: Traits) -> Program | None:
    runs = [ceil_div(width, 4) for width in (variant.key_width, variant.value_width)]
    summed = (runs[1], runs[0], sum(runs))[variant.pass_]
    for own, other, across in NARROW_TILES if variant.has_few_lines else PORTABLE_TILES:
        items = min(128, traits.group_size, own * across)
        held = own * sum(n | 1 for n in runs[: 1 + (variant.pass_ != FORWARD)])
        passing = other * (sum(n | 1 for n in runs) + 1) + own * (other // 4 | 1)
        rows, run_bytes = own * across // items, 4 * variant.sum_bytes
        fits = (held + passing) * run_bytes <= min(traits.local_memory, 48 << 10) - 64
        has_registers = rows == 1 or rows * summed * run_bytes <= _PORTABLE_SUM_BYTES * across
        if fits and has_registers and items >= across:
            tiles = {"ITEMS": items, "OWN": own, "OTHER": other, "ROWS": rows, "ACROSS": across}
            files = "attention/products attention/gpu"
            return _program(variant, 4, files, STAGES=1, UNROLL=unrolling(traits), **tiles)
    return None


class OnCores(NamedTuple):
    """Groups of `warps` with `rows` own lines each, and a ring of `stages` tiles of `other`."""

    warps: int
    rows: int
    other: int
    stages: int = 2


_SMALLER: Final = (OnCores(4, 16, 32), OnCores(4, 16, 16), OnCores(2, 16, 16), OnCores(1, 16, 16))
CORE_TILES: Final = {
    (2, FORWARD): (OnCores(4, 32, 64), OnCores(4, 32, 32), OnCores(4, 16, 64), *_SMALLER),
    (2, OF_QUERIES): (OnCores(4, 32, 32), OnCores(4, 16, 64), *_SMALLER),
    (2, OF_KEYS): (OnCores(4, 16, 64), *_SMALLER),
    (4, FORWARD): _SMALLER,
    (4, OF_QUERIES): _SMALLER,
    (4, OF_KEYS): _SMALLER,
}
"""By the size of an element and the pass, the best first."""

NARROW_CORE_TILES: Final = (OnCores(1, 16, 32), OnCores(1, 16, 16))

_CORE_REGISTERS: Final = 200
"""For a work-item's scores and sums."""


@cache
def on_cores(variant: Variant, traits: Traits) -> Program | None:
    """Return the program for the device's tensor cores, if it has some that serve."""
    size, pass_ = variant.dtype.itemsize, variant.pass_
    if not traits.ptx or traits.schedule != "gpu" or traits.group_size < 128 or size == 8:
        return None
    widths = [round_up(width, 16) for width in (variant.key_width, variant.value_width)]
    summed = (widths[1], widths[0], sum(widths))[pass_]
    pitches = [width * size + 16 for width in widths]
    # Two groups then share a compute unit of Hopper's. Other cards keep to what they report.
    room = 112 << 10 if traits.ptx == HOPPER else traits.local_memory
    for tile in NARROW_CORE_TILES if variant.has_few_lines else CORE_TILES[size, pass_]:
        warps, rows, other, stages = tile
        held = warps * rows * sum(pitches[: 1 + (pass_ != FORWARD)])
        scores = other * (1 + (pass_ != FORWARD) + (size == 4))
        has_registers = rows * (summed + scores) // 32 <= _CORE_REGISTERS
        has_copiers = 32 * warps * 16 >= max(widths) * size
        if held + stages * other * (sum(pitches) + 12) <= room and has_registers and has_copiers:
            return core_program(variant, tile)
    return None


def core_program(variant: Variant, tile: OnCores) -> Program:
    """Return the program on tensor cores that has these tiles."""
    files = "attention/tensor/elements gemm/tensor/ptx gemm/tensor/copies attention/tensor/products"
    return _program(
        variant,
        4,
        f"{files} attention/gpu",
        ITEMS=32 * tile.warps,
        OWN=tile.warps * tile.rows,
        OTHER=tile.other,
        ROWS=tile.rows // 8,
        STAGES=tile.stages,
        IS_TF32=variant.dtype.itemsize == 4,
        UNROLL=_UNROLLED,
    )
