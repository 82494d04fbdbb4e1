"""Running sums and products."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.dtypes import FLOAT16, FLOAT32, INT32, INT64, DType
from xpdispatch.backends.opencl.eager import dense, new_array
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
    source = dense(cast(cast(x, dtype), working))
    result, out = new_array(context, (*before, length + lead, *after), working, source)
    if x.size:
        # Signed integers wrap to the same bits as unsigned ones.
        bits = np.dtype(f"u{working.itemsize}") if working.kind == "i" else working
        shape = (prod(before), length, prod(after))
        Scan(name, bits, is_product).run(context, source.buffer, out, shape, lead)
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
