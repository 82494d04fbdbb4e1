"""Reading and writing an array's cells, which count its elements in C order, by `take` alone."""

from __future__ import annotations

import math
from typing import Any

from xpdispatch._array.keys import Key, Layout, Pick, extra_axes, out_of_range, picked_shape
from xpdispatch._array.kinds import kind_of
from xpdispatch.ops.decompositions.support import cast, default_dtype, flattened
from xpdispatch.ops.types import Array, Namespace


def cells_of(xp: Namespace, layout: Layout, device: Any) -> Array:
    """Return the cell of each element of a view."""
    shape, strides, offset = layout
    dtype = default_dtype(xp, "indexing", device)
    if 0 in shape:
        return xp.zeros(shape, dtype=dtype, device=device)
    cells = xp.asarray(offset, dtype=dtype, device=device)
    for size, stride in zip(shape, strides):
        cells = xp.reshape(cells, (*cells.shape, 1)) + xp.arange(size, device=device) * stride
    return cells


def selected_cells(xp: Namespace, op_name: str, key: Key, device: Any) -> Array:
    """Return the cell of each element that a key with arrays selects."""
    picks, rest, place = key
    cells = cells_of(xp, rest, device)
    moves = [move for pick in picks for move in _moves(xp, op_name, pick, device)]
    own = picked_shape(op_name, [move.shape for move in moves])
    before, after = rest.shape[:place], rest.shape[place:]
    moved = xp.reshape(sum(moves), (*own, *(1,) * len(after)))
    return xp.reshape(cells, (*before, *(1,) * len(own), *after)) + moved


def read(xp: Namespace, x: Array, cells: Array) -> Array:
    """Return the elements in some cells."""
    return xp.reshape(xp.take(flattened(xp, x), flattened(xp, cells), axis=0), cells.shape)


def written(xp: Namespace, x: Array, cells: Array, values: Array) -> Array:
    """Return `x` with new elements in one or more cells. Of repeated cells, the last wins."""
    # No primitive scatters, so each cell looks for the last of the targets that is itself.
    every, targets = xp.arange(math.prod(x.shape), device=x.device), flattened(xp, cells)
    order = xp.argsort(targets, stable=True)
    last = xp.searchsorted(xp.take(targets, order), every, side="right") - 1
    source = xp.take(order, xp.maximum(last, 0))
    new = xp.take(flattened(xp, values), source)
    return xp.reshape(xp.where(xp.take(targets, source) == every, new, flattened(xp, x)), x.shape)


def assigned_value(xp: Namespace, x: Array, value: Any, shape: tuple[int, ...]) -> Array:
    """Return what is assigned to a part of `x`, with its dtype and that part's shape."""
    value = xp.asarray(value, dtype=x.dtype, device=x.device)
    extra = extra_axes(value.shape, shape)
    return xp.broadcast_to(xp.reshape(value, value.shape[extra:]), shape)


def _moves(xp: Namespace, op_name: str, pick: Pick, device: Any) -> list[Array]:
    """Return, for each axis of a pick, how many cells its indices move."""
    values = xp.asarray(pick.values, device=device)
    if not pick.is_mask:
        return [_from_zero(xp, op_name, values, pick.axis, pick.sizes[0]) * pick.strides[0]]
    found = xp.nonzero(values if values.ndim else xp.reshape(values, (1,)))
    return [indices * stride for indices, stride in zip(found, pick.strides or (0,))]


def _from_zero(xp: Namespace, op_name: str, index: Array, axis: int, size: int) -> Array:
    # An unsigned index that the cast makes negative is far too large.
    least = 0 if kind_of(index) == "u" else -size
    wide = cast(xp, index, default_dtype(xp, "indexing", index.device))
    if not xp.any(is_outside := (wide < least) | (wide >= size)):
        return xp.where(wide < 0, wide + size, wide)
    first = int(xp.argmax(xp.astype(is_outside, wide.dtype)))
    raise out_of_range(op_name, axis, size, int(flattened(xp, index)[first]))
