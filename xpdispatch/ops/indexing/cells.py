"""Reading and writing an array's cells, which count its elements in C order, by `take` alone."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    cast,
    default_dtype,
    device_of,
    flattened,
    is_known_true,
)
from xpdispatch.ops.indexing.keys import Key, Layout, Pick, extra_axes, out_of_range, picked_shape
from xpdispatch.ops.types import Array, Namespace


def cells_of(xp: Namespace, layout: Layout, device: Any) -> Array:
    """Return the cell of each element of a view."""
    shape, strides, offset = layout
    dtype = default_dtype(xp, "indexing", device)
    if 0 in shape:
        return xp.zeros(shape, dtype=dtype, device=device)
    cells = xp.asarray(offset, dtype=dtype, device=device)
    for size, stride in zip(shape, strides):
        cells = (
            xp.reshape(cells, (*cells.shape, 1))
            + xp.arange(size, dtype=dtype, device=device) * stride
        )
    return cells


def selected_cells(xp: Namespace, op_name: str, key: Key, device: Any) -> Array:
    """Return the cell of each element that a key with arrays selects."""
    picks, rest, place = key
    cells = cells_of(xp, rest, device)
    moves = [move for pick in picks for move in _moves(xp, op_name, pick, device)]
    own = picked_shape(op_name, [move.shape for move in moves])
    before, after = rest.shape[:place], rest.shape[place:]
    moved = xp.reshape(sum(moves[1:], moves[0]), (*own, *(1,) * len(after)))
    return xp.reshape(cells, (*before, *(1,) * len(own), *after)) + moved


def read(xp: Namespace, x: Array, cells: Array) -> Array:
    """Return the elements in some cells."""
    return xp.reshape(xp.take(flattened(xp, x), flattened(xp, cells), axis=0), cells.shape)


def written(xp: Namespace, x: Array, cells: Array, values: Array) -> Array:
    """Return `x` with new elements in one or more cells. Of repeated cells, the last wins."""
    table = with_rows(xp, flattened(xp, x), flattened(xp, cells), flattened(xp, values))
    return xp.reshape(table, x.shape)


def with_rows(xp: Namespace, x: Array, targets: Array, rows: Array) -> Array:
    """Return `x` with `rows[i]` for `x[targets[i]]`. Of repeated targets, the last wins."""
    # No primitive scatters, so each row looks for the last of the targets that is itself.
    every = xp.arange(x.shape[0], dtype=targets.dtype, device=device_of(x))
    order = xp.argsort(targets, stable=True)
    last = xp.searchsorted(xp.take(targets, order, axis=0), every, side="right") - 1
    source = xp.take(order, xp.maximum(last, 0), axis=0)
    is_new = xp.reshape(xp.take(targets, source, axis=0) == every, (-1, *(1,) * (x.ndim - 1)))
    return xp.where(is_new, xp.take(rows, source, axis=0), x)


def assigned_value(xp: Namespace, x: Array, value: Any, shape: tuple[int, ...]) -> Array:
    """Return what is assigned to a part of `x`, with its dtype and that part's shape."""
    value = xp.asarray(value, dtype=x.dtype, device=x.device)
    extra = extra_axes(value.shape, shape)
    return xp.broadcast_to(xp.reshape(value, value.shape[extra:]), shape)


def checked_positions(xp: Namespace, op_name: str, pick: Pick, device: Any) -> Array:
    """Return a pick's integers on the device, counted from the start of their axis."""
    indices, axis, (size,), _ = pick
    if not isinstance(indices, np.ndarray):
        return xp._positions(xp.asarray(indices, device=device), size, op_name, axis)
    for index in (int(indices.min()), int(indices.max())) if indices.size else ():
        if not -size <= index < size:
            raise out_of_range(op_name, axis, size, index)
    positions = np.asarray(indices.astype(np.int64) % max(size, 1))
    return xp.asarray(positions, dtype=default_dtype(xp, "indexing", device), device=device)


def _moves(xp: Namespace, op_name: str, pick: Pick, device: Any) -> list[Array]:
    """Return, for each axis of a pick, how many cells its indices move."""
    values = pick.values
    if values.dtype != (bool if isinstance(values, np.ndarray) else xp.bool):
        return [checked_positions(xp, op_name, pick, device) * pick.strides[0]]
    if isinstance(values, np.ndarray):  # Its count is known even to a tracer.
        found = [xp.asarray(each, device=device) for each in np.nonzero(np.atleast_1d(values))]
    else:
        values = xp.asarray(values, device=device)
        found = xp.nonzero(values if values.ndim else xp.reshape(values, (1,)))
    return [indices * stride for indices, stride in zip(found, pick.strides or (0,))]


@decomposition("_positions")
def _positions(xp: Namespace, indices: Array, size: int, op_name: str, axis: int, /) -> Array:
    # An unsigned index that the cast makes negative is far too large.
    least = 0 if xp.isdtype(indices.dtype, "unsigned integer") else -size
    wide = cast(xp, indices, default_dtype(xp, "indexing", device_of(indices)))
    if xp._take_checks_indices:  # Then a lazy backend need not wait.
        every = xp.arange(size, dtype=wide.dtype, device=device_of(wide))
        with suppress(IndexError):
            chosen = flattened(xp, xp.where(wide < 0, size, wide) if least == 0 else wide)
            return xp.reshape(xp.take(every, chosen, axis=0), wide.shape)
    if is_known_true(xp, xp.any(is_outside := (wide < least) | (wide >= size))):
        first = int(xp.argmax(xp.astype(is_outside, wide.dtype)))
        raise out_of_range(op_name, axis, size, int(flattened(xp, indices)[first]))
    return xp.where(wide < 0, wide + size, wide)
