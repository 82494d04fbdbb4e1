"""Linear interpolation, under `interp`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.ops.arguments import common_context
from xpdispatch.backends.opencl.ops.calls import called, dense, strided
from xpdispatch.backends.opencl.ops.numerics.counting import readable
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import may_decline

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.bins import guide, interp
else:
    guide = on_first_use("bins.guide")
    interp = on_first_use("bins.interp")


@implements("_interpolated")
@may_decline
def _interpolated(
    x: Array, knots: Array, values: Array, left: Array | None, right: Array | None
) -> Any:
    ends = [end for end in (left, right) if end is not None]
    if knots.size >= guide.MAX_EDGES or any(end.ndim for end in ends):
        return NotImplemented
    context = common_context("interp", (x, knots, values, *ends))
    has_left, has_right = left is not None, right is not None

    def run(stream: Any, points: Placed, knots: Placed, values: Placed, *rest: Any) -> None:
        before, after = rest[0].buffer if has_left else None, rest[-2].buffer if has_right else None
        interp.interpolate(stream, points, knots, values.buffer, before, after, rest[-1])

    points = strided(readable(x if x.ndim == 1 else xp.reshape(x, (x.size,))))
    return called(context, run, x.shape, values.dtype, points, *map(dense, (knots, values, *ends)))
