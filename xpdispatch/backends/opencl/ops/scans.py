"""Running sums and products."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.dtypes import FLOAT16, FLOAT32, INT32, INT64, DType
from xpdispatch.backends.opencl.eager import dense, deserves_build, new_array
from xpdispatch.backends.opencl.engine.evaluate import LOCK
from xpdispatch.backends.opencl.engine.pending import relieve
from xpdispatch.backends.opencl.engine.prologue import prologue_of
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import stored
from xpdispatch.backends.opencl.kernels.scan import Scan
from xpdispatch.backends.opencl.ops.arguments import as_arrays, as_dtype, available, cast
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.plugin import OPS, normalize_axis


def _working_dtype(dtype: DType) -> DType:
    if dtype.kind == "b":
        return INT64  # A count of Trues must not wrap to zero.
    if dtype.kind in "iu" and dtype.itemsize < 4:
        return INT32
    return FLOAT32 if dtype == FLOAT16 else dtype


def _fused(
    scan: Scan, x: Array, shape: tuple[int, int, int], lead: int, result_shape: Shape
) -> Array | None:
    """Return the scan of an array that is computed on the way, or None if it is better stored."""
    context = x._context
    if shape[2] != 1 or not x.size or not deserves_build(context, x.size):
        return None
    relieve(context)
    with LOCK:
        if (prologue := prologue_of(context, x._read())) is None:
            return None
        out = context.allocate(prod(result_shape) * x._dtype.itemsize)
        scan.run(context, prologue.arguments, out, shape, lead, prologue.source)
    return Array._of(context, stored(out, result_shape, x._dtype, prologue.faults))


def _scan(name: str, x: Array, axis: int | None, dtype: Any, include_initial: bool) -> Array:
    (x,) = as_arrays(name, x)
    context, is_product = x._context, name == "cumulative_prod"
    if axis is None and x.ndim > 1:
        raise ValueError(f"{name}: x has shape {x._shape}, so it needs an axis. Pass axis=.")
    x = x if x.ndim else xp.reshape(x, (1,))
    axis = normalize_axis(name, 0 if axis is None else axis, x.ndim)
    if dtype is None:
        dtype = available(context, OPS[name].result_dtype(x._dtype))
    dtype = as_dtype(name, dtype, context)
    working, lead = _working_dtype(dtype), int(bool(include_initial))
    before, length, after = x._shape[:axis], x._shape[axis], x._shape[axis + 1 :]
    x, shape = cast(cast(x, dtype), working), (prod(before), length, prod(after))
    # Signed integers wrap to the same bits as unsigned ones.
    bits = np.dtype(f"u{working.itemsize}") if working.kind == "i" else working
    scan = Scan(name, bits, is_product)
    result_shape = (*before, length + lead, *after)
    result = _fused(scan, x, shape, lead, result_shape)
    if result is None:
        source = dense(x)
        result, out = new_array(context, result_shape, working, source)
        if x.size:
            scan.run(context, (source.buffer,), out, shape, lead)
    if lead:
        result[(*(slice(None),) * axis, 0)] = int(is_product)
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
