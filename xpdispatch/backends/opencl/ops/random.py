"""Random words, as one elementwise node that fuses with whatever reads it."""

from __future__ import annotations

from typing import Any

from xpdispatch.backends.opencl.dtypes import INT64, UINT64
from xpdispatch.backends.opencl.engine.budget import record
from xpdispatch.backends.opencl.engine.faults import checked
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.ops import map_op
from xpdispatch.backends.opencl.ops.arguments import cast
from xpdispatch.backends.opencl.ops.creation import iota
from xpdispatch.backends.opencl.ops.elementwise import record_map
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.sizes import check_room, checked_shape
from xpdispatch.plugin import may_decline

_PHILOX = map_op("philox", (UINT64,) * 3, UINT64)
_IS_SET = map_op("astype", (INT64,), INT64)


@implements("random.default_rng")
@may_decline
def default_rng(seed: Any = None, *, device: Any = None) -> Any:
    if seed is None and (log := recording()):
        log.drew_entropy = True
    return NotImplemented


@implements("random._philox")
def philox(counter: Array, key: int, shape: Shape, /) -> Array:
    context, shape = counter._context, checked_shape("random", shape, INT64)
    check_room("random", context, shape, 1)  # The words become elements of any size.
    return philox_at(counter, key, iota(context, shape))


@implements("random._philox_at")
def philox_at(counters: Array, key: int, places: Array, /) -> Array:
    return cast(record_map(counters._context, _PHILOX, [places, counters, key]), INT64)


@implements("random._refused_where")
def refused_where(is_bad: Array, x: Array, message: str, error: type[Exception], /) -> Array:
    if not is_bad.size:
        return x
    context, dtype, flags = x._context, x._dtype, is_bad._read()
    check = checked(context, _IS_SET, (flags,), lambda _: error(message))
    node = record(context, map_op("astype", (dtype,), dtype), (x._read(),), x._shape, dtype)
    node.faults = merged(merged(node.faults, flags.faults), check)
    return Array._of(context, node)._as_array()
