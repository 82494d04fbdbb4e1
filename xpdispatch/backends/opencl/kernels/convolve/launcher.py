"""The launcher of the sums that `convolve` and `correlate` are made of."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any, Final

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.convolve import estimates
from xpdispatch.backends.opencl.kernels.elements import (
    ceil_div,
    defines,
    elements_source,
    round_up,
    sum_type,
    unrolling,
)
from xpdispatch.backends.opencl.runtime import Context, estimated
from xpdispatch.backends.opencl.runtime.traits import Traits

_LABEL: Final = "convolve"

_CPU_TILE: Final = 1 << 13

_GPU_RUNS: Final = {4: 13, 8: 7}
"""A work-item's results, by the size of a sum. 256 work-items then fit in 16 KiB."""

_GROUPS_PER_UNIT: Final = 4

_LEAST_PART: Final = 1024
"""The taps that are worth a part of a split sum."""


def slide(
    device: Context, stream: Any, signal: Placed, taps: Placed, before: int, results: int, out: Any
) -> None:
    """Fill `out` with the sums of `signal[k - before + i] * taps[i]` over `i`.

    Both are dense vectors of one dtype: an integer, float32 or float64.
    """
    traits, (length,), (depth,) = stream.traits, signal.shape, taps.shape
    (source, tile), group = _program(signal.dtype, traits), traits.group_size
    tiles = ceil_div(results, tile)
    parts = max(min(_GROUPS_PER_UNIT * traits.compute_units // tiles, depth // _LEAST_PART), 1)
    part_taps, doubts = ceil_div(depth, parts), None
    sizes = struct.pack("8q", length, depth, before, results, tiles, parts, part_taps, tile)
    if estimates.gains(traits, taps, results):
        direct = source, sizes, tiles
        doubts = estimates.fill(device, stream, signal, taps, before, results, direct, out)
    sums = out if parts == 1 else stream.allocate(parts * results * signal.dtype.itemsize)
    size = estimated((parts * tiles * group,), results * depth, signal.dtype.itemsize)
    stream.kernel("slide", source, label=_LABEL).launch(
        _LABEL, size, (group,), (sizes, signal.buffer, taps.buffer, sums, doubts)
    )
    if parts > 1:
        stream.kernel("add_parts", source, label=_LABEL).launch(
            _LABEL, (round_up(results, group),), (group,), (sizes, sums, out, doubts)
        )


@cache
def _program(dtype: DType, traits: Traits) -> tuple[str, int]:
    """Return the source, and the results of a work-group."""
    source = elements_source(dtype, sum_type(dtype), width=traits.width, wide_index=True)
    source, size = source + template("convolve/common"), max(dtype.itemsize, 4)
    if traits.schedule == "cpu":
        vectors = 2 * max(traits.native_float_width, 4) // size  # Eight registers.
        macros = defines(TILE=_CPU_TILE, VECTORS=vectors)
        return source + macros + template("convolve/cpu"), _CPU_TILE
    macros = defines(GROUP=traits.group_size, RUN=_GPU_RUNS[size], UNROLL=unrolling(traits))
    return source + macros + template("convolve/gpu"), traits.group_size * _GPU_RUNS[size]
