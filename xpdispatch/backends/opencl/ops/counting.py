"""`bincount` for a few bins, such as a data set's classes, as one fused reduction."""

from __future__ import annotations

from typing import Any, Final

from xpdispatch.backends.opencl.dtypes import FLOAT64, INT64
from xpdispatch.backends.opencl.ops.arguments import available, cast
from xpdispatch.backends.opencl.ops.creation import iota
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import may_decline

_MOST_BINS: Final = 32
"""Each bin reads every element, so more are left to the decomposition, which sorts."""


@implements("bincount")
@may_decline
def bincount(x: Array, /, weights: Array | None = None, minlength: int = 0) -> Any:
    # The decomposition also says what is wrong with any bad argument.
    if not (isinstance(x, Array) and x.ndim == 1 and x.size and x.dtype.kind in "biu"):
        return NotImplemented
    if weights is not None and not (
        isinstance(weights, Array) and weights.shape == x.shape and weights.dtype.kind != "c"
    ):
        return NotImplemented
    if type(minlength) is not int or not 0 <= minlength <= _MOST_BINS:
        return NotImplemented
    x = cast(x, INT64)
    greatest = int(xp.max(xp.where(x < 0, _MOST_BINS, x)))
    if greatest >= _MOST_BINS:
        return NotImplemented
    hits = x == iota(x._context, (max(greatest + 1, minlength), 1))
    if weights is None:
        return xp.sum(hits, axis=1)
    return xp.sum(xp.where(hits, cast(weights, available(x._context, FLOAT64)), 0), axis=1)
