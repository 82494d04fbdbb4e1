"""`scatter_add` by sorting, which adds each target's terms in a fixed order."""

from __future__ import annotations

import math

from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    as_arrays,
    cast,
    device_of,
    flattened,
    fresh,
    positions,
    run_totals,
    widened,
)
from xpdispatch.ops.geometry import scatter_geometry
from xpdispatch.ops.types import Array, Namespace


@decomposition("nn.scatter_add")
def scatter_add(xp: Namespace, x: Array, axis: int, index: Array, source: Array, /) -> Array:
    name = "nn.scatter_add"
    x, index, source = as_arrays(xp, name, x, index, source)
    if not xp.isdtype(index.dtype, "integral"):
        raise TypeError(f"{name}: index is {index.dtype}, but must hold integers. Use xp.astype.")
    axis, is_slices = scatter_geometry(name, x.shape, axis, index.shape, source.shape)
    dtype = xp.result_type(x, source)
    x, source = cast(xp, x, dtype), cast(xp, source, dtype)
    if 0 in index.shape:
        return fresh(xp, x)
    if not x.shape[axis]:  # An empty result could carry no deferred error.
        raise IndexError(f"{name}: axis {axis} of x is empty, so every index is out of range.")
    keys = xp._positions(flattened(xp, index), x.shape[axis], name, axis)
    if not is_slices:
        along, keys = xp.reshape(keys, index.shape), 0
        for i, size in enumerate(x.shape):
            keys = keys * size + (along if i == axis else positions(xp, index, i))
        used = source[tuple(map(slice, index.shape))]
        return xp.reshape(xp.nn.scatter_add(flattened(xp, x), 0, keys, used), x.shape)
    outer, inner = math.prod(x.shape[:axis]), math.prod(x.shape[axis + 1 :])
    base = widened(xp, xp.reshape(x, (outer, x.shape[axis], inner)))
    rows = widened(xp, xp.reshape(source, (outer, keys.shape[0], inner)))
    sums = _add_rows(xp, base, keys, rows)
    return cast(xp, xp.reshape(sums, x.shape), dtype)


def _add_rows(xp: Namespace, x: Array, keys: Array, rows: Array) -> Array:
    """Add `rows[:, i, :]` to `x[:, keys[i], :]`. There is a key, and each is in range."""
    order = xp.argsort(keys, stable=True)
    keys, rows = xp.take(keys, order), xp.take(rows, order, axis=1)
    rows = run_totals(xp, xp.add, keys, rows, 1)
    targets = xp.arange(x.shape[1], device=device_of(x))
    last = xp.maximum(xp.searchsorted(keys, targets, side="right") - 1, 0)
    return xp.where((xp.take(keys, last) == targets)[:, None], x + xp.take(rows, last, axis=1), x)
