"""Counts and sums in bins: under `bincount`, the histograms and `nn.scatter_add`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from xpdispatch.backends.opencl.dtypes import (
    INT64,
    UINT64,
    DType,
    dtype_kind,
    working_dtype,
)
from xpdispatch.backends.opencl.engine.calls import call
from xpdispatch.backends.opencl.engine.faults import remembered
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.graph.faults import Check, Refusal, merged
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.ops.arguments import cast, common_context, promote
from xpdispatch.backends.opencl.ops.calls import called, dense, strided
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.sizes import check_room
from xpdispatch.plugin import may_decline

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.bins import guide, tally
else:
    guide = on_first_use("bins.guide")
    tally = on_first_use("bins.tally")


def can_tally(keys: Array, bins: int, dtype: DType) -> bool:
    """Return whether the kernels take these keys, and give so many sums of a dtype."""
    return (
        0 < keys.size <= tally.MAX_KEYS
        and 0 < bins < guide.MAX_EDGES
        and dtype_kind(dtype) in "iuf"
    )


def readable(x: Array) -> Array:
    """Return real numbers in a dtype that a kernel can read plainly."""
    return cast(x, working_dtype(x.dtype))


@implements("_tally")
@may_decline
def _tally(index: Array, size: int, weights: Array | None, dtype: DType | None = None) -> Any:
    dtype = INT64 if weights is None else weights.dtype if dtype is None else dtype
    if not can_tally(index, size, dtype):
        return NotImplemented
    if weights is not None and weights.dtype != dtype:
        weights = readable(weights)
    return _sums("bincount", size, dtype, keys=index, weights=weights)


@implements("_histogram")
@may_decline
def _histogram(a: Array, edges: Array, weights: Array | None) -> Any:
    name, bins = "histogram", edges.size - 1
    dtype, compared = INT64 if weights is None else weights.dtype, promote(name, a, edges)
    if not can_tally(a, bins, dtype) or compared.kind == "c":
        return NotImplemented
    edges = readable(cast(edges, compared))
    return _sums(name, bins, dtype, keys=readable(a), weights=weights, edges=edges)


def _sums(name: str, bins: int, dtype: DType, **operands: Array | None) -> Array:
    given = {role: x for role, x in operands.items() if x is not None}
    context, roles = common_context(name, given.values()), tuple(given)
    check_room(name, context, (bins,), dtype.itemsize)

    def run(stream: Any, *buffers: Any) -> None:
        *inputs, out = buffers
        tally.Tally(name, bins, dtype, **dict(zip(roles, inputs, strict=True))).run(
            stream, None, out
        )

    nodes = [dense(x) if role == "edges" else strided(x) for role, x in given.items()]
    return called(context, run, (bins,), dtype, *nodes)


def added_at(
    name: str,
    x: Array,
    index: Array,
    terms: Array,
    describe: Callable[[int], Exception],
    *,
    is_update: bool = False,
) -> Array:
    """Return `x` with a vector of terms added at a vector of its flat indices.

    The kernel that reads the indices also checks them, and `describe` makes the error of a bad one.
    An update that has one is refused: its result is `x`, and raises only once.
    """
    context, bins, dtype, is_unsigned = x._context, x.size, x.dtype, index.dtype == UINT64

    def run(stream: Any, base: Placed, keys: Placed, terms: Placed, out: Any, report: Any) -> None:
        tally.Tally(name, bins, dtype, keys, terms).run(stream, base.buffer, out, report)

    inputs = dense(x), strided(index), strided(terms)
    sums, report = call(context, run, inputs, [(x.shape, dtype), ((), INT64)])
    report.faults = None
    check = Check(report, lambda found: describe(found % 2**64 if is_unsigned else found))
    remembered(context, check)
    sums.faults = merged(sums.faults, Refusal((check,)) if is_update else check)
    return Array._of(context, sums)
