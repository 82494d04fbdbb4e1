"""The launcher of a partition: it selects the keys of some ranks, and moves each element once."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any, Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines
from xpdispatch.backends.opencl.kernels.sort.launcher import MAX_LENGTH
from xpdispatch.backends.opencl.kernels.sort.order import order_source, packed_sort
from xpdispatch.backends.opencl.kernels.sort.radix import Passes, Tiling, row_group, tiling
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.runtime.traits import Traits

_RANKS: Final = (1, 3, 7)
"""The ranks that each program takes. Seven make 15 classes, which fit in a digit of 4 bits."""

_CPU_SHORTEST: Final = 64
"""A shorter row is sorted in less time."""

_BEATS_NETWORK: Final = {1: 160, 3: 2048, 7: 32768}
"""The same, by the ranks of a program, where a CPU has its sorting network."""

_SAMPLED: Final = 8192
"""The shortest row that a CPU samples."""

_CPU_TILE: Final = 1 << 15
"""The elements that are worth a work-item."""

_GPU_SPAN: Final = 64
"""The elements that a work-item counts."""

_GPU_CLASSES: Final = 16
_GPU_RADIX: Final = 256


class Partition(NamedTuple):
    """A partition of the rows of a dense matrix, at ranks that ascend."""

    dtype: DType
    rows: int
    length: int
    ranks: tuple[int, ...]
    gives_indices: bool

    def beats_sorting(self, traits: Traits) -> bool:
        """Return whether it can run, and is faster than a sort."""
        if not 0 < len(self.ranks) <= _RANKS[-1] or self.length > MAX_LENGTH:
            return False
        if traits.schedule == "gpu":
            return row_group(self.dtype.itemsize, self.length, traits) is None
        has_network = self.dtype.itemsize >= 4 and not self.gives_indices
        return self.length >= (_BEATS_NETWORK[self._slots] if has_network else _CPU_SHORTEST)

    def run(self, context: Context, x: Buffer, out: Buffer) -> None:
        """Fill `out` with the elements, or with their int64 indices."""
        run = self._run_cpu if context.traits.schedule == "cpu" else self._run_gpu
        run(context, x, *((None, out) if self.gives_indices else (out, None)))

    def _run_cpu(self, context: Context, x: Buffer, *outputs: Buffer | None) -> None:
        rows, length, units = self.rows, self.length, context.traits.compute_units
        items, is_sampled = min(rows, 4 * units), length >= _SAMPLED
        areas = 2 + self.gives_indices if is_sampled else 1
        room = context.allocate(areas * items * (length + 32) * max(self.dtype.itemsize, 4))
        tiles = min(ceil_div(length, _CPU_TILE), ceil_div(4 * units, rows))
        # A sample of length ** (2 / 3) balances its own cost against that of the classes it leaves.
        shape = self._pack(tiles, round(length ** (1 / 3)))
        by_rows = context, items, shape, self._wanted, x, room
        if not is_sampled:
            self._launch("partition_rows", *by_rows, *outputs)
            return
        ranges = context.allocate(16 * rows * self._slots)
        counts = context.allocate(4 * rows * tiles * (2 * self._slots + 1))
        by_tiles = context, rows * tiles, shape, ranges, x, counts
        self._launch("sample_rows", *by_rows, ranges)
        self._launch("count_classes", *by_tiles)
        self._launch("move_classes", *by_tiles, *outputs)
        self._launch("settle_rows", *by_rows, ranges, counts, *outputs)

    def _run_gpu(
        self, context: Context, x: Buffer, out: Buffer | None, places: Buffer | None
    ) -> None:
        rows, size, group = self.rows, self.dtype.itemsize, context.traits.group_size
        spans, digits = ceil_div(self.length, _GPU_SPAN * group), self._slots * _GPU_RADIX
        tables, pivots = (
            context.allocate(4 * rows * digits),
            context.allocate(16 * rows * self._slots),
        )
        for shift in range(8 * size, -1, -8):
            if shift < 8 * size:
                counted = self._pack(spans, shift), x, pivots, tables
                self._launch("count_digits", context, rows * spans, *counted)
            chosen = self._pack(0, shift), self._wanted, tables, pivots
            self._launch("choose_digits", context, rows, *chosen)

        program = _gpu_program(self.dtype, self._slots, self.gives_indices, context.traits)
        passes = Passes(self._label, program, self.dtype, rows, self.length, False, 1, _GPU_CLASSES)
        passes.run(context, x, out, places, pivots)

    def _launch(self, name: str, context: Context, groups: int, *arguments: Any) -> None:
        label, traits = self._label, context.traits
        if traits.schedule == "cpu":
            source = _cpu_source(self.dtype.itemsize, self._slots)
        else:
            source = _gpu_program(self.dtype, self._slots, self.gives_indices, traits).source
        sizes = (groups * traits.group_size,), (traits.group_size,)
        context.kernel(name, source, label=label).launch(label, *sizes, arguments)

    @property
    def _label(self) -> str:
        return "argpartition" if self.gives_indices else "partition"

    @property
    def _slots(self) -> int:
        return next(count for count in _RANKS if count >= len(self.ranks))

    def _pack(self, tiles: int, shift: int = 0) -> bytes:
        return packed_sort(self.dtype, False, self.rows, self.length, tiles, shift)

    @property
    def _wanted(self) -> bytes:
        spare = self.ranks[-1:] * (self._slots - len(self.ranks))
        return struct.pack(f"{self._slots}q", *self.ranks, *spare)


@cache
def _cpu_source(itemsize: int, ranks: int) -> str:
    macros = defines(RANKS=ranks, SIGNED_WORD="long" if itemsize == 8 else "int")
    names = ("order_cpu", "select", "select_cpu")
    return order_source(itemsize) + macros + "".join(template(f"sort/{name}") for name in names)


@cache
def _gpu_program(dtype: DType, ranks: int, has_indices: bool, traits: Traits) -> Tiling:
    classes = defines(RANKS=ranks, SPAN=_GPU_SPAN * traits.group_size)
    classes += template("sort/select") + template("sort/select_gpu")
    return tiling("radix_gpu", dtype, has_indices, traits.group_size, traits, classes)
