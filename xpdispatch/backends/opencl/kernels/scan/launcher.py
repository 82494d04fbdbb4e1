"""The launcher of the scan kernels."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import FLOAT32, STORED, UINT32, DType, dtype_kind
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import (
    ceil_div,
    ceil_power_of_two,
    defines,
    halves_source,
    round_up,
)
from xpdispatch.backends.opencl.runtime import Buffer, Context, Kernel
from xpdispatch.backends.opencl.runtime.traits import Traits

_CHAIN: Final = 128
"""The longest chain of additions, which bounds the rounding error."""

_STRIP: Final = 256
"""The neighbouring lanes that a work-item takes in the CPU schedule."""

_CPU_SHARE: Final = 1 << 14
"""The elements of short rows that are worth a CPU's work-item."""

_FEW_TILES: Final = 4
"""A work-group goes through this many tiles in less time than two more launches take."""

_TOTAL_TILES: Final = 8
"""The most tiles in a segment of a total. They repay the group's tree."""

_GROUPS: Final = 8
"""The work-groups that keep a GPU's compute unit busy."""

_LOG_RADIX: Final = 5
_RADIX: Final = 1 << _LOG_RADIX
"""The most children that a node has in the tree over the segments."""

_MAX_DEPTH: Final = 6
"""With segments of 128 elements or more, these levels span an axis of 2 ** 37."""

_FEW_NODES: Final = 512
"""One work-group takes all the levels of the tree that have no more parents than this."""

SHORTEST_TOTAL: Final = 4097
"""The least length for `Scan.totals`. On a GPU, a row that long has a whole work-group."""

_pack_shape = struct.Struct("10q").pack
_pack_int = struct.Struct("i").pack

_Sizes = tuple[tuple[int], tuple[int]]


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
        plan = _plan(self.dtype, self.is_product, context.traits, shape, lead)
        kernel = context.kernel("scan", prologue, plan.source, label=self.label)
        tree = self._tree(context, plan, kernel, inputs) if plan.carries else None
        for packed in plan.shapes:
            kernel.launch(self.label, *plan.sizes, (packed, tree, out, *inputs))

    def totals(
        self,
        context: Context,
        inputs: Sequence[Buffer | bytes],
        out: Buffer,
        shape: tuple[int, int, int],
        prologue: str = "",
    ) -> None:
        """Fill `out` with only the last results of a product of floats or complex numbers."""
        label, group = self.label, context.traits.group_size
        plan = _plan(self.dtype, True, context.traits, shape, 0, is_total=True)
        kernel = context.kernel("scan", prologue, plan.source, label=label)
        if context.traits.schedule == "cpu":
            kernel.launch(label, *plan.sizes, (plan.shapes[0], None, out, *inputs))
            return
        arguments = plan.shapes[0], self._tree(context, plan, kernel, inputs), out
        context.kernel("write_totals", plan.carry_source, label=label).launch(
            label, (round_up(shape[0] * shape[2], group),), (group,), arguments
        )

    def _tree(
        self, context: Context, plan: _Plan, kernel: Kernel, inputs: Sequence[Buffer | bytes]
    ) -> Buffer:
        """Return the carries of the segments."""
        label, tree = self.label, context.allocate(plan.tree_bytes)
        kernel.launch(label, *plan.sizes, (plan.shapes[0], tree, None, *inputs))
        carry = context.kernel("carry", plan.carry_source, label=label)
        for sizes, lowest, end in plan.carries:
            carry.launch(label, *sizes, (plan.shapes[0], tree, lowest, end))
        return tree


class _Plan(NamedTuple):
    """The launches that scan one shape."""

    source: str
    sizes: _Sizes
    shapes: list[bytes]
    """The `shape_t` of each launch that writes results."""
    carry_source: str
    carries: list[tuple[_Sizes, bytes, bytes]]
    """The launches that find carries, each with its range of levels."""
    tree_bytes: int


@lru_cache(256)
def _plan(
    dtype: DType,
    is_product: bool,
    traits: Traits,
    shape: tuple[int, int, int],
    lead: int,
    is_total: bool = False,
) -> _Plan:
    (outer, length, inner), group = shape, traits.group_size
    has_exponent, size = is_product and dtype_kind(dtype) in "fc", _working(dtype).itemsize
    total_size = (32 if dtype.kind == "c" else 16) if has_exponent else size
    runs = min(4, 32 // total_size)  # So 256 work-items take at most 11 KiB of local memory.
    if has_exponent and traits.schedule == "cpu":
        strip = _STRIP if inner > 1 else 1
        name, macros = "scan/chains_cpu", defines(STRIP=strip)
        segment, share = length, 1 if inner > 1 else ceil_div(_CPU_SHARE, length)
        items = ceil_div(outer, share) * ceil_div(inner, strip)
    elif inner > 1:
        strip, burst = (_STRIP, 1) if traits.schedule == "cpu" else (1, 2 * runs)
        name, macros = "scan/lanes", defines(STRIP=strip, BURST=burst)
        segment, share = _CHAIN, 0
        items = outer * ceil_div(length, segment) * ceil_div(inner, strip)
    elif traits.schedule == "cpu":
        name, macros = "scan/rows_cpu", ""
        segment = _CHAIN * traits.width
        share = _CPU_SHARE // min(segment, length)
        items = ceil_div(outer * ceil_div(length, segment), share)
    else:
        share = min(group, ceil_power_of_two(ceil_div(length, 4 * runs)))
        tiles = ceil_div(length, 4 * runs * share)
        is_whole = tiles <= (_CHAIN if outer >= 2 * traits.compute_units else _FEW_TILES)
        each = tiles if is_whole else 1
        if is_total:
            each = min(tiles, _TOTAL_TILES, ceil_div(outer * tiles, _GROUPS * traits.compute_units))
        segment = 4 * runs * share * each
        items = outer * ceil_div(length, segment) * share
        name, has_tiles = "scan/rows_gpu", is_whole and tiles > 1 and not is_total
        macros = defines(
            GROUP=group, RUNS=runs, IS_LONG=share == group, HAS_TILES=has_tiles, IS_TOTAL=is_total
        )
    segments = ceil_div(length, segment)
    depth = ceil_div((segments - 1).bit_length(), _LOG_RADIX)
    nodes = [ceil_div(segments, _RADIX**level) for level in range(depth + 1)]
    slots = 1 + sum(min(children, _RADIX) * parents for children, parents in pairwise(nodes))
    shapes = [
        _pack_shape(
            outer, length, inner, segment, segments, lead, share, depth, is_mending, is_total
        )
        for is_mending in ((False, True) if has_exponent and depth else (False,))
    ]
    return _Plan(
        _source(name, macros, dtype, is_product, traits.width),
        ((round_up(items, group),), (group,)),
        shapes,
        _source("scan/carry", "", dtype if is_total else _working(dtype), is_product, traits.width),
        _carry_launches([outer * parents * inner for parents in nodes[1:]], group),
        outer * slots * inner * total_size,
    )


def _carry_launches(parents: list[int], group: int) -> list[tuple[_Sizes, bytes, bytes]]:
    """Return a launch for each level with many parents, and one for the rest."""
    wide = sum(count > _FEW_NODES for count in parents)
    launches = [(round_up(parents[level], group), level, level + 1) for level in range(wide)]
    if wide < len(parents):
        launches.append((group, wide, len(parents)))
    return [(((items,), (group,)), _pack_int(low), _pack_int(end)) for items, low, end in launches]


def _working(dtype: DType) -> DType:
    """Return the dtype that totals build up in."""
    return dtype if dtype.itemsize >= 4 else FLOAT32 if dtype_kind(dtype) == "f" else UINT32


@cache
def _source(name: str, macros: str, dtype: DType, is_product: bool, width: int) -> str:
    is_complex, part = dtype.kind == "c", STORED[_working(dtype)]
    macros += defines(
        ELEMENT=part + "2" * is_complex,
        PART=part,
        STORED=STORED[dtype] + "2" * is_complex,
        IS_PRODUCT=is_product,
        IS_FLOAT=dtype_kind(dtype) in "fc",
        IS_DOUBLE=part == "double",
        IS_COMPLEX=is_complex,
        WIDTH=width,
        LOG_RADIX=_LOG_RADIX,
        MAX_DEPTH=_MAX_DEPTH,
    )
    return macros + halves_source(dtype) + template("scan/common") + template(name)
