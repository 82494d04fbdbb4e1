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
from xpdispatch.backends.opencl.kernels.gemm.tensor.cores import HOPPER, operand_lists
from xpdispatch.backends.opencl.runtime.traits import Traits

FORWARD, OF_QUERIES, OF_KEYS = range(3)
NO_MASK, BOOLS, LIKE_OPERANDS, LIKE_SUMS = range(4)

FEW_LINES: Final = {"cpu": 6, "gpu": 16}
"""Up to so many lines of queries for a head of keys, the forward pass has narrow tiles."""

MOST_WIDTH: Final = 512
"""Of a head. A work-item's sums would be too many beyond."""


class Variant(NamedTuple):
    """All that a program depends on. No length is among it."""

    dtype: DType
    key_width: int
    value_width: int
    share: int
    """The heads of queries for each head of keys."""
    masking: int
    is_scaled_first: bool
    pass_: int = FORWARD
    has_few_lines: bool = False
    has_far_lines: bool = False
    """Whether the stride between some operand's lines is too large for an int."""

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
        LINE_STRIDE="long" if variant.has_far_lines else "int",
        **macros,
    )
    source += "".join(map(template, ["attention/common", *files.split()]))
    items, own, other = (int(str(macros[name])) for name in ("ITEMS", "OWN", "OTHER"))
    return Program(source, items, own, other)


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
            tiles["IS_ASYNCHRONOUS"] = False
            files = "attention/products attention/gpu"
            return _program(variant, 4, files, STAGES=1, UNROLL=unrolling(traits), **tiles)
    return None


class OnCores(NamedTuple):
    """Groups of `warps` with `rows` own lines each, and a ring of `stages` tiles of `other`."""

    warps: int
    rows: int
    other: int
    stages: int = 2
    is_asynchronous: bool = False
    """Whether it multiplies by Hopper's `wgmma`."""


def _each(*tiles: tuple[int, int], stages: int = 2, rows: int = 16) -> tuple[OnCores, ...]:
    return tuple(OnCores(warps, rows, other, stages) for warps, other in tiles)


def _by_wgmma(*tiles: tuple[int, int]) -> tuple[OnCores, ...]:
    return tuple(OnCores(warps, 16, other, is_asynchronous=True) for warps, other in tiles)


_SMALLER: Final = _each((4, 32), (4, 16), (2, 16), (1, 16))
CORE_TILES: Final = {
    (2, FORWARD): (*_by_wgmma((8, 64)), *_each((4, 64)), *_SMALLER),
    (2, OF_QUERIES): (*_by_wgmma((8, 64), (4, 64)), *_each((4, 64)), *_SMALLER),
    (2, OF_KEYS): (*_by_wgmma((8, 64), (8, 32)), *_SMALLER),
    (4, FORWARD): _SMALLER,
    (4, OF_QUERIES): _SMALLER,
    (4, OF_KEYS): _SMALLER,
}
"""By the size of an element and the pass, the best first."""

NARROW_CORE_TILES: Final = _each((1, 32), (1, 16))

_CORE_REGISTERS: Final = 200
"""For a work-item's scores and sums."""

_WGMMA_WIDTH: Final = 256

_HOPPER_LOCAL_MEMORY: Final = 224 << 10
"""A compute unit's, though the driver reports 48 KiB. Other cards keep to what they report."""


@cache
def on_cores(variant: Variant, traits: Traits) -> Program | None:
    """Return the program for the device's tensor cores, if it has some that serve."""
    size = variant.dtype.itemsize
    if not traits.ptx or traits.schedule != "gpu" or size == 8:
        return None
    listed = NARROW_CORE_TILES if variant.has_few_lines else CORE_TILES[size, variant.pass_]
    return next((_core_program(variant, x) for x in listed if _fits(variant, traits, x)), None)


def _fits(variant: Variant, traits: Traits, tile: OnCores) -> bool:
    size, pass_, is_hopper = variant.dtype.itemsize, variant.pass_, traits.ptx == HOPPER
    widths = [round_up(width, 16) for width in (variant.key_width, variant.value_width)]
    pitches = [round_up(n, 64) * size if tile.is_asynchronous else n * size + 16 for n in widths]
    held = tile.warps * tile.rows * sum(pitches[: 1 + (pass_ != FORWARD)])
    passing = tile.stages * tile.other * (sum(pitches) + 12)
    # A compute unit needs eight warps to keep busy.
    room = (
        _HOPPER_LOCAL_MEMORY // (1 if tile.warps >= 8 else 2) if is_hopper else traits.local_memory
    )
    summed = (widths[1], widths[0], sum(widths))[pass_]
    scores = tile.other * (1 + (pass_ != FORWARD) + (size == 4))
    return (
        held + passing <= room
        and tile.rows * (summed + scores) // 32 <= _CORE_REGISTERS
        and max(widths) * size // 16 <= 32 * tile.warps <= traits.max_work_group
        and (not tile.is_asynchronous or (is_hopper and max(widths) <= _WGMMA_WIDTH))
    )


def _core_program(variant: Variant, tile: OnCores) -> Program:
    """Return the program on tensor cores that has these tiles."""
    files = "attention/tensor/elements gemm/tensor/ptx gemm/tensor/copies attention/tensor/tiles"
    lists: dict[str, str] = {}
    if tile.is_asynchronous:
        from_registers = "{{%{}, %{}, %{}, %{}}}, %{}"
        lists |= _wgmma_lists("DOT", tile.other, "%{}, %{}")
        lists |= _wgmma_lists("KEY", round_up(variant.key_width, 16), from_registers)
        lists |= _wgmma_lists("VALUE", round_up(variant.value_width, 16), from_registers)
    return _program(
        variant,
        4,
        f"{files} attention/tensor/{'wgmma' if tile.is_asynchronous else 'mma'} attention/gpu",
        ITEMS=32 * tile.warps,
        OWN=tile.warps * tile.rows,
        OTHER=tile.other,
        ROWS=tile.rows // 8,
        STAGES=tile.stages,
        IS_TF32=variant.dtype.itemsize == 4,
        IS_ASYNCHRONOUS=tile.is_asynchronous,
        UNROLL=_UNROLLED,
        **lists,
    )


def _wgmma_lists(side: str, width: int, factors: str) -> dict[str, str]:
    """Return the macros of a `wgmma` whose results, `width` across, are kept row by row."""
    places = [n // 2 % 2 * (width // 4) + n // 4 * 2 + n % 2 for n in range(width // 2)]
    return {
        f"{side}_SHAPE": f'"m64n{width}k16"',
        f"{side}_OPERANDS": operand_lists(width, factors)["WGMMA_OPERANDS"],
        f"{side}_SUMS(as, sums)": ", ".join(f"as(sums[{place}])" for place in places),
    }
