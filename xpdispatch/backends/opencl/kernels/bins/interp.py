"""The launcher of `interp`."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any

from xpdispatch.backends.opencl.dtypes import STORED, DType
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.bins.guide import cells_for, fill_guide, guide_source
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, elements_source


def interpolate(
    stream: Any, x: Placed, knots: Placed, values: Any, left: Any, right: Any, out: Any
) -> None:
    """Fill `out` with the values at the vector `x`. The dense rest share one floating dtype.

    `left` and `right` are buffers of one element, or None for the end values.
    """
    traits, (count,), (length,) = stream.traits, x.shape, knots.shape
    run, group = 8192 if traits.schedule == "cpu" else 4, traits.group_size
    source, cells = _source(x.dtype, knots.dtype, run, group), cells_for(length, count, traits)
    starts = fill_guide(stream, "interp", source, knots.buffer, length, cells)
    points = struct.pack("5q", count, x.offset, x.strides[0], length, cells)
    stream.kernel("interp", source, label="interp").launch(
        "interp",
        (ceil_div(count, run * group) * group,),
        (group,),
        (points, x.buffer, knots.buffer, starts, values, left, right, out),
    )


@cache
def _source(point: DType, dtype: DType, run: int, group: int) -> str:
    return (
        elements_source(dtype, STORED[dtype], width=4, wide_index=True)
        + guide_source(dtype)
        + defines(POINT=STORED[point], RUN=run, APART=group)
        + template("bins/interp")
    )
