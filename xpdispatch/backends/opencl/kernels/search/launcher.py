"""The launcher of the searching kernels."""

from __future__ import annotations

import struct
from functools import cache
from math import prod
from typing import Any, Final

from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import MAX_INT_INDEX, ceil_div, defines, unrolling
from xpdispatch.backends.opencl.kernels.sort.order import order_source, packed_order
from xpdispatch.backends.opencl.runtime.traits import Traits

_CPU_CHUNK: Final = 16
_GPU_BATCH: Final = 4
"""The searches that a work-item keeps in step."""

_HEAP_BYTES: Final = 16 << 10
_GROUPS_PER_UNIT: Final = 8
_MOST_TURNS: Final = 64
"""A GPU has few work-groups, since each fills a heap, but none runs for long."""


def search(stream: Any, ordered: Placed, values: Placed, out: Any, *, is_right: bool) -> None:
    """Fill `out` with where each of the dense `values` goes in a vector of the same dtype."""
    traits, (length,), (stride,) = stream.traits, ordered.shape, ordered.strides
    itemsize, group, count = ordered.dtype.itemsize, traits.group_size, prod(values.shape)
    if traits.schedule == "cpu":
        groups, levels, is_wide = ceil_div(count, _CPU_CHUNK), 0, True
    else:
        turns = ceil_div(count, group * _GPU_BATCH)
        groups = min(turns, max(_GROUPS_PER_UNIT * traits.compute_units, turns // _MOST_TURNS))
        levels = min(_levels(itemsize, traits), length.bit_length(), (count // groups).bit_length())
        is_wide = length * max(abs(stride), 1) > MAX_INT_INDEX
    shape = packed_order(ordered.dtype, False)
    shape += struct.pack("6q", length, stride, ordered.offset, count, is_right, levels)
    stream.kernel("search", _source(itemsize, is_wide, traits), label="searchsorted").launch(
        "searchsorted", (groups * group,), (group,), (shape, ordered.buffer, values.buffer, out)
    )


def _levels(itemsize: int, traits: Traits) -> int:
    return (min(_HEAP_BYTES, traits.local_memory // 2) // max(itemsize, 4)).bit_length() - 1


@cache
def _source(itemsize: int, is_wide: bool, traits: Traits) -> str:
    macros = defines(CHUNK=_CPU_CHUNK)
    if traits.schedule == "gpu":
        macros = defines(
            GROUP=traits.group_size,
            LEVELS=_levels(itemsize, traits),
            BATCH=_GPU_BATCH,
            INDEX="long" if is_wide else "int",
            UNROLL=unrolling(traits),
        )
    return order_source(itemsize) + macros + template(f"search/{traits.schedule}")
