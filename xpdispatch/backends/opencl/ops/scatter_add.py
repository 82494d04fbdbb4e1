"""`nn.scatter_add` of whole slices. The decomposition reduces the other form to this one."""

from __future__ import annotations

import struct
from functools import cache
from math import isqrt, prod
from typing import Any, Final

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.dtypes import INT32, INT64, STORED, DType
from xpdispatch.backends.opencl.eager import dense, new_array
from xpdispatch.backends.opencl.engine.faults import Flag
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import (
    ceil_div,
    defines,
    elements_source,
    round_up,
    sum_type,
)
from xpdispatch.backends.opencl.ops.arguments import as_arrays, cast, promote
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.plugin import may_decline, normalize_axis

_NAME: Final = "nn.scatter_add"
_CPU_RUN: Final = 256


@implements(_NAME)
@may_decline
def scatter_add(x: Array, axis: int, index: Array, source: Array, /) -> Any:
    x, index, source = as_arrays(_NAME, x, index, source)
    axis, dtype = normalize_axis(_NAME, axis, x.ndim), promote(_NAME, x, source)
    before, (targets, *after) = x.shape[:axis], x.shape[axis:]
    is_slices = source.shape == (*before, *index.shape, *after)
    if not (is_slices and index.size and index.dtype.kind in "iu" and dtype.kind in "iuf"):
        return NotImplemented
    context, is_signed = x._context, index.dtype.kind == "i"

    def describe(value: int) -> IndexError:
        return IndexError(
            f"{_NAME}: index {value if is_signed else value % 2**64} is out of range for axis "
            f"{axis} of size {targets}."
        )

    index = xp.reshape(cast(index, INT64), (-1,))
    indices, flag = dense(index), Flag(context, describe)
    keys = xp.clip(xp.where(index < 0, index + targets, index) if is_signed else index, -1, targets)
    keys = cast(keys, INT32 if targets < 2**31 else INT64)
    order = dense(xp.argsort(keys))
    rows, base = dense(cast(source, dtype)), dense(cast(x, dtype))
    result, out = new_array(context, x.shape, dtype, indices, rows, base, flag)

    traits, outer, columns = context.traits, prod(before), prod(after)
    run, block = _CPU_RUN if traits.schedule == "cpu" else 1, isqrt(index.size)
    blocks, runs = index.size // block, outer * ceil_div(columns, run)
    sizes = struct.pack("6q", outer, index.size, targets, columns, block, blocks)
    starts = context.allocate(8 * (targets + 1))
    block_sums = context.allocate(outer * blocks * columns * max(dtype.itemsize, 4))

    def launch(name: str, items: int, *buffers: Any) -> None:
        group = traits.group_size
        kernel = context.kernel(name, _source(dtype, keys.dtype, run), label=_NAME)
        kernel.launch(_NAME, (round_up(items, group),), (group,), (sizes, *buffers))

    shared = (order.buffer, rows.buffer, starts, block_sums)
    items = targets + 1 + blocks * runs
    launch("prepare", items, indices.buffer, dense(keys).buffer, *shared, flag.buffer)
    if result.size:
        launch("scatter_add", targets * runs, *shared, base.buffer, out)
    return result


@cache
def _source(dtype: DType, key_dtype: DType, run: int) -> str:
    return (
        elements_source(dtype, sum_type(dtype), width=4, wide_index=True)
        + defines(KEY=STORED[key_dtype], RUN=run)
        + template("scatter_add")
    )
