"""`at`, as a write to a copy. That takes over the input's buffer if nothing else needs it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Final
from weakref import ref

from xpdispatch.backends.opencl.dtypes import INT64, dtype_kind
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.layout import contiguous
from xpdispatch.backends.opencl.graph.selection import SELECTORS
from xpdispatch.backends.opencl.ops.arguments import cast
from xpdispatch.backends.opencl.ops.assignment import assigned_value
from xpdispatch.backends.opencl.ops.indexing.gather import (
    checked_index,
    is_masked_fill,
    parsed_key,
    planned_scatter,
)
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.state.deferred import Deferred, succeed
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.storage import Storage
from xpdispatch.plugin import Layout, Pick, may_decline

_WORTH_DEFERRING: Final = 1 << 16
"""The elements below which a copy costs little, and often fuses with its neighbours."""


@implements("fill_diagonal")
@may_decline
def fill_diagonal(a: Array, val: Any, wrap: bool = False) -> Any:
    """Write through a view, where the decomposition scatters."""
    is_matrix = isinstance(a, Array) and a.ndim == 2 and a.size > 0
    if not is_matrix or (wrap and a._shape[0] > a._shape[1]):
        return NotImplemented
    diagonal = xp.linalg.diagonal(a)
    if isinstance(val, Array) and val.size:
        val = val if val._shape in ((), diagonal.shape) else xp.resize(val, diagonal.shape)
    elif type(val) is not int and not (type(val) is float and dtype_kind(a._dtype) in "fc"):
        return NotImplemented
    diagonal[...] = val
    return None


def _written(x: Array, write: Callable[[Storage], None]) -> Array:
    """Return a copy of `x`, to whose storage something is written."""
    result = x._value()._as_array()
    storage = result._shared()
    assert isinstance(storage, Storage)
    if x.size < _WORTH_DEFERRING or recording() is not None:
        write(storage)
        return result
    if x._node is None and isinstance(x._storage, Storage) and x._layout == result._layout:
        succeed(storage, x._storage)
    result._storage = deferred = Deferred(storage, partial(write, storage))
    deferred.owner = ref(result)
    return result


@implements("_updated")
@may_decline
def _updated(x: Array, key: Any, values: Any, how: str, /) -> Any:
    if how != "set":  # The decomposition combines the values, and comes back to the ops below.
        return NotImplemented
    key = key if isinstance(key, tuple) else (key,)
    if (select := SELECTORS[x.ndim, *map(type, key)]) is not None:
        return _with_view(x, select(contiguous(x.shape), key), values)
    copy = x._value()._as_array()
    parsed = parsed_key(copy, key)
    if not parsed.picks:
        return _with_view(x, parsed.rest, values)
    if is_masked_fill(parsed, values):
        return NotImplemented
    scatter, inputs = planned_scatter("at.set", copy, parsed, values)

    def write(storage: Storage) -> None:
        scatter(storage)
        for node in inputs:  # Unlike an assignment, a result with a bad index raises at every read.
            storage.node.faults = merged(storage.node.faults, node.faults)

    return _written(x, write)


def _with_view(x: Array, layout: Layout, values: Any) -> Array:
    node = assigned_value(x, values, layout.shape)._read()
    if 0 in layout.shape:
        return x._value()._as_array()
    return _written(x, lambda storage: storage.write(layout, node))


@implements("_with_block")
def _with_block(x: Array, slices: tuple[slice, ...], values: Array, /) -> Any:
    return _updated(x, slices, values, "set")


@implements("_with_rows")
def _with_rows(x: Array, positions: Array, rows: Array, /) -> Any:
    return _updated(x, positions, rows, "set")


@implements("_positions")
def _positions(indices: Array, size: int, op_name: str, axis: int, /) -> Array:
    index = checked_index(op_name, indices._context, Pick(indices, axis, (size,), (1,)))
    return cast(Array._of(indices._context, index.positions), INT64)
