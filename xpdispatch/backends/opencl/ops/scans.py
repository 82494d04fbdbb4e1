"""Running sums and products."""

from __future__ import annotations

from functools import cache, lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.dtypes import INT64, DType
from xpdispatch.backends.opencl.eager import dense, deserves_build, new_array
from xpdispatch.backends.opencl.engine.evaluate import LOCK
from xpdispatch.backends.opencl.engine.pending import relieve
from xpdispatch.backends.opencl.engine.prologue import prologue_of
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import stored
from xpdispatch.backends.opencl.kernels.scan import Scan
from xpdispatch.backends.opencl.ops.arguments import as_arrays, as_dtype, available, cast
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.plugin import OPS, normalize_axis


@cache
def _default_dtype(name: str, context: Context, given: DType) -> DType:
    return available(context, OPS[name].result_dtype(given))


class _Call(NamedTuple):
    """What follows from a scan's arguments, but for the elements."""

    scan: Scan
    working: DType
    shape: tuple[int, int, int]
    """The elements before the axis, along it and after it."""
    result_shape: Shape


@lru_cache(256)
def _call(name: str, shape: Shape, axis: int, dtype: DType, lead: int) -> _Call:
    working = INT64 if dtype.kind == "b" else dtype  # A count of Trues must not wrap to zero.
    # Signed integers wrap to the same bits as unsigned ones.
    bits = np.dtype(f"u{working.itemsize}") if working.kind == "i" else working
    before, length, after = shape[:axis], shape[axis], shape[axis + 1 :]
    return _Call(
        Scan(name, bits, name == "cumulative_prod"),
        working,
        (prod(before), length, prod(after)),
        (*before, length + lead, *after),
    )


def _fused(call: _Call, x: Array, lead: int) -> Array | None:
    """Return the scan of an array that is computed on the way, or None if it is better stored."""
    context, (outer, length, inner) = x._context, call.shape
    if inner != 1 or not outer * length or not deserves_build(context, outer * length):
        return None
    relieve(context)
    with LOCK:
        if (prologue := prologue_of(context, x._read())) is None:
            return None
        out = context.allocate(outer * (length + lead) * call.working.itemsize)
        call.scan.run(context, prologue.arguments, out, call.shape, lead, prologue.source)
    return Array._of(context, stored(out, call.result_shape, call.working, prologue.faults))


def _scan(name: str, x: Array, axis: int | None, dtype: Any, include_initial: bool) -> Array:
    if x.__class__ is not Array:
        (x,) = as_arrays(name, x)
    x = x if x._shape else xp.reshape(x, (1,))
    context, shape, lead = x._context, x._shape, 1 if include_initial else 0
    if axis is None and len(shape) > 1:
        raise ValueError(f"{name}: x has shape {shape}, so it needs an axis. Pass axis=.")
    axis = 0 if axis is None else normalize_axis(name, axis, len(shape))
    if dtype is None:
        dtype = _default_dtype(name, context, x._dtype)
    else:
        dtype = as_dtype(name, dtype, context)
    call = _call(name, shape, axis, dtype, lead)
    x = cast(cast(x, dtype), call.working)
    result = _fused(call, x, lead)
    if result is None:
        source = dense(x)
        result, out = new_array(context, call.result_shape, call.working, source)
        if 0 not in shape:
            call.scan.run(context, (source.buffer,), out, call.shape, lead)
    if lead:
        result[(*(slice(None),) * axis, 0)] = int(call.scan.is_product)
    return cast(result, dtype)


@implements("cumulative_sum")
def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Array:
    return _scan("cumulative_sum", x, axis, dtype, include_initial)


@implements("cumulative_prod")
def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Array:
    return _scan("cumulative_prod", x, axis, dtype, include_initial)
