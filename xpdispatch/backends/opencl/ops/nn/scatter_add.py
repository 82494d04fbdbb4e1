"""`nn.scatter_add` of slices. The decomposition reduces the other form to this one."""

from __future__ import annotations

import struct
from functools import cache, partial
from math import isqrt, prod
from typing import Any, Final

from xpdispatch.backends.opencl.dtypes import INT32, INT64, STORED, DType, dtype_kind
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import (
    ceil_div,
    defines,
    elements_source,
    round_up,
    sum_type,
)
from xpdispatch.backends.opencl.ops.arguments import as_arrays, cast, promote
from xpdispatch.backends.opencl.ops.calls import called, dense
from xpdispatch.backends.opencl.ops.indexing.gather import checked_index
from xpdispatch.backends.opencl.ops.numerics.counting import added_at, can_tally
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import Pick, may_decline, normalize_axis, out_of_range

_NAME: Final = "nn.scatter_add"
_CPU_RUN: Final = 256

_FEW_TARGETS: Final = 1 << 20
_TARGETS_PER_INDEX: Final = 16
"""A tally takes up to 20 bytes for each target, so a few indices into a large array are sorted."""


def _suits_a_tally(x: Array, targets: int, index: Array, dtype: DType) -> bool:
    is_of_elements = x.size == targets <= max(_TARGETS_PER_INDEX * index.size, _FEW_TARGETS)
    return is_of_elements and can_tally(index, targets, dtype)


def _tallied(x: Array, axis: int, index: Array, source: Array, *, is_update: bool = False) -> Array:
    index, terms = (each if each.ndim == 1 else xp.reshape(each, (-1,)) for each in (index, source))
    describe = partial(out_of_range, _NAME, axis, x.size)
    return added_at(_NAME, x, index, terms, describe, is_update=is_update)


def add_rows(x: Array, index: Array, rows: Array) -> None:
    """Add rows of its own dtype to `x` in place, or none if an index is bad."""
    if index._context is x._context and _suits_a_tally(x, x.shape[0], index, x.dtype):
        x[...] = _tallied(x, 0, index, rows, is_update=True)  # This write needs no guard.
    else:
        x[...] = xp.nn.scatter_add(x, 0, index, rows)


@implements(_NAME)
@may_decline
def scatter_add(x: Array, axis: int, index: Array, source: Array, /) -> Any:
    x, index, source = as_arrays(_NAME, x, index, source)
    axis, dtype = normalize_axis(_NAME, axis, x.ndim), promote(_NAME, x, source)
    before, (targets, *after) = x.shape[:axis], x.shape[axis:]
    is_slices = source.shape == (*before, *index.shape, *after)
    if not (is_slices and index.size and index.dtype.kind in "iu" and dtype_kind(dtype) in "iuf"):
        return NotImplemented
    if _suits_a_tally(x, targets, index, dtype):
        return _tallied(cast(x, dtype), axis, index, cast(source, dtype))
    context, pick = x._context, Pick(xp.reshape(index, (-1,)), axis, (targets,), (1,))
    keys = Array._of(context, checked_index(_NAME, context, pick).positions)
    keys = cast(keys, INT32 if targets < 2**31 else INT64)
    traits, outer, columns = context.traits, prod(before), prod(after)
    run, block = _CPU_RUN if traits.schedule == "cpu" else 1, isqrt(index.size)
    blocks, runs = index.size // block, outer * ceil_div(columns, run)
    sizes = struct.pack("6q", outer, index.size, targets, columns, block, blocks)

    def add(stream: Any, keys: Placed, order: Placed, rows: Placed, base: Placed, out: Any) -> None:
        def launch(name: str, items: int, *buffers: Any) -> None:
            group = stream.traits.group_size
            kernel = stream.kernel(name, _source(dtype, keys.dtype, run), label=_NAME)
            kernel.launch(_NAME, (round_up(items, group),), (group,), (sizes, *buffers))

        starts = stream.allocate(8 * (targets + 1))
        block_sums = stream.allocate(outer * blocks * columns * max(dtype.itemsize, 4))
        shared = (order.buffer, rows.buffer, starts, block_sums)
        launch("prepare", targets + 1 + blocks * runs, keys.buffer, *shared)
        launch("scatter_add", targets * runs, *shared, base.buffer, out)

    inputs = keys, xp.argsort(keys), cast(source, dtype), cast(x, dtype)
    return called(context, add, x.shape, dtype, *map(dense, inputs))


@cache
def _source(dtype: DType, key_dtype: DType, run: int) -> str:
    return (
        elements_source(dtype, sum_type(dtype), width=4, wide_index=True)
        + defines(KEY=STORED[key_dtype], RUN=run)
        + template("indexing/scatter_add")
    )
