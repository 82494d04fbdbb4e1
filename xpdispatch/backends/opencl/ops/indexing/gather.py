"""Indexing and assignment with arrays, `take` and `take_along_axis`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.dtypes import INT64
from xpdispatch.backends.opencl.engine.budget import record
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.layout import Layout, Shape, coalesce, contiguous_strides
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.ops import FILL, GATHER, Indexing, Lookup
from xpdispatch.backends.opencl.ops.arguments import as_arrays, common_context, upload
from xpdispatch.backends.opencl.ops.assignment import assigned_value
from xpdispatch.backends.opencl.ops.calls import strided, uninitialised
from xpdispatch.backends.opencl.ops.indexing.nonzero import flat_nonzero, unravel
from xpdispatch.backends.opencl.ops.indexing.quick_keys import assigns_few, masked_vector
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state import indexed
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.indexed import Index, checked_positions, inserted
from xpdispatch.backends.opencl.state.indirect import at_indices
from xpdispatch.backends.opencl.state.sizes import checked_shape
from xpdispatch.backends.opencl.state.storage import Storage
from xpdispatch.plugin import (
    Key,
    Pick,
    as_index,
    broadcast_shapes,
    normalize_axis,
    out_of_range,
    parse_key,
    picked_shape,
)


def parsed_key(x: Array, key: tuple[Any, ...]) -> Key:
    """Read a key whose arrays must be on the device of `x`."""
    parsed = parse_key("index", x._where(), key, Array)
    common_context("index", [x, *[pick.values for pick in parsed.picks]])
    return parsed


def checked_index(op_name: str, context: Context, pick: Pick, is_used: bool = True) -> Index:
    """Check host indices now, or arrange for a kernel to check those on the device."""
    values, axis, (size,), (step,) = pick
    error, is_checked = partial(out_of_range, op_name, axis, size), is_used or not values.ndim
    if isinstance(values, Array):
        if not (values.size and is_checked):
            return Index(values._read(), size, step)
        if not size:
            raise error("array")
        if (mirror := values._mirrored()) and mirror.bounds[0] >= 0 and mirror.bounds[1] < size:
            return Index(values._read(), size, step)
        log, node = recording(), values._read()
        known = log.checked_scalars if log is not None and not values._shape else {}
        if (key := (node, op_name, axis, size)) not in known:
            known[key] = checked_positions(context, node, size, error)
        return Index(known[key], size, step)
    if values.size and is_checked:
        lowest = int(values.min())
        for index in (int(values.max()), lowest):
            if not -size <= index < size:
                raise error(index)
        values = values.astype(np.int64) % size if lowest < 0 else values
    return Index(upload(op_name, context, values)._read(), size, step)


def _mask_indices(context: Context, pick: Pick) -> list[Index]:
    mask = pick.values
    if isinstance(mask, Array):
        positions = flat_nonzero(mask)
    else:
        positions = upload("index", context, np.flatnonzero(mask), INT64)
    sizes, (steps,) = coalesce(pick.sizes, [pick.strides])
    if not sizes or not positions.size:
        return [Index(positions._read(), 1, 0)]
    return list(map(Index, (each._read() for each in unravel(positions, sizes)), sizes, steps))


def _indices(op_name: str, context: Context, picks: list[Pick]) -> tuple[list[Index], Shape]:
    """Return the indices of a key, and the shape that they broadcast to."""
    masks = [index for pick in picks if pick.is_mask for index in _mask_indices(context, pick)]
    integers = [pick for pick in picks if not pick.is_mask]
    shapes = [each.positions.shape for each in masks] + [each.values.shape for each in integers]
    shape = picked_shape(op_name, shapes)
    checked = [checked_index(op_name, context, pick, 0 not in shape) for pick in integers]
    return masks + checked, shape


def _gather(op_name: str, x: Array, key: Key) -> Array:
    context, (picks, rest, place) = x._context, key
    indices, own = _indices(op_name, context, picks)
    shape = checked_shape(op_name, inserted(rest.shape, place, own), x._dtype)
    if 0 in shape:  # It still has the errors of its indices.
        positions = tuple(index.positions for index in indices)
        return Array._of(context, record(context, FILL, positions, shape, x._dtype))
    return Array._of(context, indexed.gather(context, x._read_at, indices, rest, place))


def _picks_rows(x: Array, item: Any) -> bool:
    """Whether a key's one item is a plain lookup in a table, which needs no parsing."""
    if not (isinstance(item, Array) and item._context is x._context and item._dtype.kind in "iu"):
        return False
    return bool(x._shape and item._shape) and 0 not in x._shape + item._shape


def _rows(x: Array, rows: Array) -> Array:
    context, (shape, strides, offset) = x._context, x._where()
    checked_shape("index", rows._shape + shape[1:], x._dtype)
    index = checked_index("index", context, Pick(rows, 0, shape[:1], strides[:1]))
    rest = Layout(shape[1:], strides[1:], offset)
    return Array._of(context, indexed.gather(context, x._read_at, [index], rest))


def gather(x: Array, key: tuple[Any, ...]) -> Array:
    """Return `x[key]`."""
    if len(key) == 1 and _picks_rows(x, key[0]):
        return _rows(x, key[0])
    if len(key) == 1 and (chosen := masked_vector(x, key[0])) is not None:
        return chosen
    parsed = parsed_key(x, key)
    is_element = not parsed.rest.shape and not any(item is ... for item in key)
    if not parsed.picks:  # The key held objects with `__index__`, and no array.
        view = x._view(parsed.rest)
        return view._value() if is_element else view
    is_view = parsed.has_only_scalars and not x._is_scalar and 0 not in parsed.rest.shape
    if is_element or not is_view:
        return _gather("index", x, parsed)
    indices, _ = _indices("index", x._context, parsed.picks)
    return x._indirect(at_indices(x._shared(), indices), parsed.rest, x._dtype)


def scatter(x: Array, key: tuple[Any, ...], value: Any) -> None:
    """Do `x[key] = value`."""
    x._check_writable("assignment")
    storage = x._shared()
    with LOCK:  # Some ways read the array and write it all, which must not undo another thread's.
        if isinstance(storage, Storage):
            if not assigns_few(x, storage, key, value):
                _scatter(x, storage, parsed_key(x, key), value)
        else:
            scatter(copy := x.copy(), key, value)
            x._write(copy._read())


def _scatter(x: Array, storage: Storage, key: Key, value: Any) -> None:
    if not key.picks:
        x._view(key.rest)[...] = value
    elif is_masked_fill(key, value):
        _fill_masked(x, key, value, is_scalar=not _shape_of(value))
    else:
        planned_scatter("assignment", x, key, value)[0](storage)


def is_masked_fill(key: Key, value: Any) -> bool:
    """Whether a key's one array is a mask, and the value is the same for each of its Trues."""
    (picks, rest, place), given = key, _shape_of(value)
    mask_axis = len(given) - (len(rest.shape) - place) - 1
    return len(picks) == 1 and picks[0].is_mask and (mask_axis < 0 or given[mask_axis] == 1)


def _shape_of(value: Any) -> Shape:
    return value.shape if isinstance(value, Array) else np.shape(value)


def planned_scatter(
    op_name: str, x: Array, key: Key, value: Any
) -> tuple[Callable[[Storage], None], list[Node]]:
    """Check an assignment with arrays. Return what does it to a storage, and what that reads."""
    picks, rest, place = key
    indices, own = _indices(op_name, x._context, picks)
    shape = inserted(rest.shape, place, own) if _shape_of(value) else ()
    values = assigned_value(x, value, shape)
    if 0 in own:
        return lambda storage: None, []
    may_repeat, source = len(picks) > 1 or not picks[0].is_mask, strided(values)

    def write(storage: Storage) -> None:
        indexed.scatter(storage, indices, rest, place, source, may_repeat=may_repeat)

    return write, [source, *(index.positions for index in indices)]


def _fill_masked(x: Array, key: Key, value: Any, is_scalar: bool) -> None:
    """Assign a value that is the same for every True of a mask, with no need to count them."""
    ((mask, _, sizes, steps),), (shape, strides, offset), place = key
    fill = assigned_value(x, value, () if is_scalar else inserted(shape, place, (1,)))
    layout = Layout(inserted(shape, place, sizes), inserted(strides, place, steps), offset)
    if 0 in layout.shape or 0 in mask.shape:
        return
    target = x if layout == x._where() else x._view(layout)
    _, condition = as_arrays("assignment", x, mask)
    if place < len(shape):
        condition = condition[(..., *(None,) * (len(shape) - place))]
    if fill.ndim and len(sizes) != 1:
        fill = xp.reshape(fill, inserted(shape, place, (1,) * len(sizes)))
    target._write(xp.where(condition, fill, target)._read())


def _axis_pick(op_name: str, x: Array, indices: Any, axis: int) -> Pick:
    shape, strides, _ = x._where()
    pick = Pick(as_index(op_name, indices, Array), axis, (shape[axis],), (strides[axis],))
    common_context(op_name, (x, pick.values))
    if pick.is_mask:
        raise IndexError(f"{op_name}: indices is bool, but must hold integers. Use x[mask].")
    return pick


def _array(op_name: str, x: Any, indices: Any) -> Array:
    return x if isinstance(x, Array) else as_arrays(op_name, x, indices)[0]


@implements("take")
def take(x: Array, indices: Any, /, *, axis: int | None = None) -> Array:
    x = _array("take", x, indices)
    if axis is None:
        x, axis = x if x.ndim == 1 else xp.reshape(x, (-1,)), 0
    axis = normalize_axis("take", axis, x.ndim)
    shape, strides, offset = x._where()
    rest = Layout(shape[:axis] + shape[axis + 1 :], strides[:axis] + strides[axis + 1 :], offset)
    return _gather("take", x, Key([_axis_pick("take", x, indices, axis)], rest, axis))


@implements("take_along_axis")
def take_along_axis(x: Array, indices: Any, /, *, axis: int = -1) -> Array:
    name = "take_along_axis"
    x = _array(name, x, indices)
    axis = normalize_axis(name, axis, x.ndim)
    pick = _axis_pick(name, x, indices, axis)
    own = x._shape
    if pick.values.ndim != x.ndim:
        raise ValueError(
            f"{name}: x has shape {own} and indices {pick.values.shape}, "
            "but their ranks must be equal."
        )
    shape = broadcast_shapes(name, (*own[:axis], 1, *own[axis + 1 :]), pick.values.shape)
    if 0 in shape:
        return uninitialised(x._context, shape, x._dtype)
    positions, size, _ = checked_index(name, x._context, pick)
    strides = contiguous_strides(own)
    lookup = Lookup(contiguous_strides(positions.shape), size, strides[axis])
    geometry = Indexing((*strides[:axis], 0, *strides[axis + 1 :]), (lookup,))
    args = x._read(), positions
    return Array._of(x._context, record(x._context, GATHER, args, shape, x._dtype, geometry))
