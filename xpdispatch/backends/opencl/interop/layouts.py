"""NumPy's functions that set an array's strides or compare its addresses."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib import stride_tricks
from numpy.lib.stride_tricks import as_strided

from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.interop.memory import set_read_only
from xpdispatch.backends.opencl.interop.order import in_order, stand_in
from xpdispatch.backends.opencl.interop.sharing import first_byte
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.runtime.sharing import pointer_of
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import may_decline

_WINDOWS = "lib.stride_tricks.sliding_window_view"


@implements("array")
@may_decline
def array(object: Any, dtype: Any = None, *, order: Any = None, **options: Any) -> Any:
    if order is None:
        return NotImplemented
    return in_order("array", xp.array(object, dtype, **options), order, object, options.get("copy"))


@implements(_WINDOWS)
@may_decline
def sliding_window_view(
    x: Any, window_shape: Any, axis: Any = None, *, subok: bool = False, writeable: bool = False
) -> Any:
    x = x if isinstance(x, Array) and x.ndim else xp.asarray(x)
    shape, strides, offset = x._where()
    try:  # In an array of bytes, the strides count elements.
        model = stride_tricks.sliding_window_view(
            stand_in(np.int8, shape, strides), window_shape, axis
        )
    except (TypeError, ValueError):
        return NotImplemented  # The decomposition words the error.
    if writeable or not model.size:
        return NotImplemented
    steps = tuple(step * (size > 1) for size, step in zip(model.shape, model.strides))
    windows = x._view(Layout(model.shape, steps, offset))
    set_read_only(windows, True)  # They overlap, so that a write would have no one outcome.
    return windows


def _memory_of(x: Array) -> object:
    storage = x._shared().root
    if storage.is_exported and (log := recording()):
        # No signature says which exported arrays are one memory.
        raise log.refuse("compares the memory of an exported array", "Ask outside the function")
    storage.use(by_place=True)
    return pointer_of(storage.node.buffer) if storage.is_exported else storage


def _share(function: Any, a: Any, b: Any, max_work: Any) -> bool:
    if not (isinstance(a, Array) and isinstance(b, Array)) or _memory_of(a) != _memory_of(b):
        return False
    # NumPy compares addresses and reads nothing, so these need no memory behind them.
    origin = np.empty(16, np.uint8)
    stand_ins = [
        as_strided(origin.view(x.dtype), (2, *x.shape), (first_byte(x), *x.strides)) for x in (a, b)
    ]
    return bool(function(*(each[1, ...] for each in stand_ins), max_work=max_work))


@implements("may_share_memory")
def may_share_memory(a: Any, b: Any, /, max_work: int = 0) -> bool:
    return _share(np.may_share_memory, a, b, max_work)


@implements("shares_memory")
def shares_memory(a: Any, b: Any, /, max_work: int = -1) -> bool:
    return _share(np.shares_memory, a, b, max_work)
