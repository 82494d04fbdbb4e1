"""Counts keys into bins, or adds their weights there, with the same bits on every run."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any, Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import STORED, DType, dtype_kind
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.bins.guide import cells_for, fill_guide, guide_source
from xpdispatch.backends.opencl.kernels.elements import (
    ceil_div,
    defines,
    elements_source,
    round_up,
    sum_type,
    unrolling,
)
from xpdispatch.backends.opencl.runtime.traits import Traits

MAX_KEYS: Final = 2**32 - 1
"""Counts, and the position of a bad index, travel as 32 bits."""

_CPU_SHARE: Final = 1 << 15
"""The keys that are worth a CPU's work-item, and the bins that one finishes."""

_KEYS_PER_BIN: Final = 4
"""With fewer in a part, its table would cost more than its work-item saves."""

_BATCH: Final = 4
"""The keys that a GPU's work-item loads at once."""

_GROUPS_PER_UNIT: Final = 6
_MOST_TURNS: Final = 256
"""A GPU has few work-groups, since each ends with atomics on the table, but none runs for long."""

_LOCAL_BYTES: Final = 32 << 10
_MOST_COPIES: Final = 32

_pack = struct.Struct("11q").pack


class _Program(NamedTuple):
    source: str
    words: int
    """The size of a bin's sum, in units of 4 bytes."""
    slots: int


class Tally(NamedTuple):
    """The keys are a vector that is not empty: indices, or values if there are dense `edges`."""

    label: str
    bins: int
    dtype: DType
    keys: Placed
    weights: Placed | None = None
    edges: Placed | None = None

    def run(self, stream: Any, base: Any, out: Any, report: Any = None) -> None:
        """Fill `out` with the sums, added to `base` if there is one.

        `report` gets an int64: an index that is out of range, or else zero.
        """
        label, bins, dtype, keys, weights, edges = self
        traits, (count,) = stream.traits, keys.shape
        program = _program(
            dtype, keys.dtype, weights and weights.dtype, edges and edges.dtype, traits
        )
        group, is_cpu = traits.group_size, traits.schedule == "cpu"
        cells, starts = 0, None
        if edges:
            cells = cells_for(bins + 1, count, traits)
            starts = fill_guide(stream, label, program.source, edges.buffer, bins + 1, cells)
        if is_cpu:
            parts = count // max(_KEYS_PER_BIN * bins, _CPU_SHARE)
            groups = parts = min(max(parts, 1), 2 * traits.compute_units)
            pitch, copies = round_up(bins + 1, 1024) + 32, 0  # No two parts share a cache line.
            nbytes = 4 * program.words * parts * pitch
        else:
            turns = ceil_div(count, group * _BATCH)
            groups = min(turns, max(_GROUPS_PER_UNIT * traits.compute_units, turns // _MOST_TURNS))
            parts, pitch = 1, round_up((program.words + (dtype_kind(dtype) == "f")) * bins, 4)
            copies = min(1 << (program.slots // bins).bit_length() >> 1, _MOST_COPIES)
            nbytes = 4 * pitch
        weight_walk = (weights.offset, weights.strides[0]) if weights else (0, 0)
        walks = keys.offset, keys.strides[0], *weight_walk
        sizes = _pack(count, *walks, bins, cells, parts, pitch, copies, 63 - count.bit_length())

        def launch(name: str, items: int, *buffers: Any) -> None:
            kernel = stream.kernel(name, program.source, label=label)
            kernel.launch(label, (round_up(items, group),), (group,), (sizes, *buffers))

        faults, table = stream.allocate(4 * max(parts, 3)), stream.allocate(nbytes)
        inputs = keys.buffer, weights and weights.buffer, edges and edges.buffer, starts
        if not is_cpu:
            launch("clear", max(pitch // 4, 3), faults, table)
            if dtype_kind(dtype) == "f":
                launch("find_span", groups * group, weights and weights.buffer, base, faults)
                launch("find_levels", groups * group, *inputs, faults, table)
        launch("add", groups * group, *inputs, faults, table)
        items = ceil_div(bins, _CPU_SHARE) if is_cpu else bins
        launch("finish", items, keys.buffer, faults, base, out, report, table)


@cache
def _program(
    dtype: DType, key: DType, weight: DType | None, edge: DType | None, traits: Traits
) -> _Program:
    working = "uint" if weight is None else sum_type(dtype)
    if traits.schedule == "cpu" and dtype_kind(dtype) == "f" and traits.fp64:
        working = "double"  # A part's terms are added one after another.
    words, slots = 2 if working in ("ulong", "double") else 1, 0
    if traits.schedule == "cpu":
        schedule = defines(RUN=_CPU_SHARE) + template("bins/tally_cpu")
    else:
        words = 2 * (words + 1) if dtype_kind(dtype) == "f" else words
        room = min(traits.local_memory - 256, _LOCAL_BYTES)  # A driver keeps a little for itself.
        slots = 1 << (room // (4 * (words + 1))).bit_length() - 1
        schedule = defines(
            GROUP=traits.group_size,
            BATCH=_BATCH,
            SLOTS=slots,
            WORDS=words,
            UNROLL=unrolling(traits),
        ) + template("bins/tally_gpu")
    parts = (
        elements_source(dtype, working, width=4, wide_index=True),
        "" if edge is None else guide_source(edge),
        "" if weight is None else defines(WEIGHT=STORED[weight]),
        defines(KEY=STORED[key], HAS_EDGES=edge is not None),
        template("bins/tally"),
        schedule,
    )
    return _Program("".join(parts), words, slots)
