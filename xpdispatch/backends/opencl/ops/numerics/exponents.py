"""`ldexp` and `frexp` on a float's bits. Their decompositions need a table and a logarithm."""

from __future__ import annotations

from typing import Any

from xpdispatch.backends.opencl.dtypes import INT32, INT64, dtype_kind
from xpdispatch.backends.opencl.graph.ops import map_op
from xpdispatch.backends.opencl.ops.elementwise import record_map
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import may_decline


def _is_float_array(x: Any) -> bool:
    return isinstance(x, Array) and dtype_kind(x._dtype) == "f"


@implements("ldexp")
@may_decline
def ldexp(x1: Any, x2: Any, /) -> Any:
    are_signed = isinstance(x2, Array) and x2._dtype.kind == "i"
    if not (_is_float_array(x1) and are_signed and x1._context is x2._context):
        return NotImplemented
    return record_map(x1._context, map_op("ldexp", (INT64, x1._dtype), x1._dtype), [x2, x1])


@implements("frexp")
@may_decline
def frexp(x: Any, /) -> Any:
    if not _is_float_array(x):
        return NotImplemented
    results = {"frexp mantissa": x._dtype, "frexp exponent": INT32}
    return tuple(
        record_map(x._context, map_op(name, (x._dtype,), dtype), [x])
        for name, dtype in results.items()
    )
