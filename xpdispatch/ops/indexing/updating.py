"""Functional updates, which come down to replacing a block or some rows."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from xpdispatch.ops.checks import refuse_masked
from xpdispatch.ops.composites.arguments import (
    array_of,
    as_assigned,
    holds_arrays,
    host_dtype,
    indexes_as_numpy,
    is_array,
)
from xpdispatch.ops.declaration import Function, decomposition
from xpdispatch.ops.decompositions.support import (
    along,
    as_array,
    device_of,
    flattened,
    fresh,
    is_scalar,
    run_totals,
)
from xpdispatch.ops.dtypes import promoted_dtype
from xpdispatch.ops.indexing.cells import checked_positions, read, selected_cells, with_rows
from xpdispatch.ops.indexing.keys import Key, Pick, extra_axes, in_c_order, parse_key
from xpdispatch.ops.types import Array, At, Namespace

_COMBINERS = {"add": "add", "multiply": "multiply", "min": "minimum", "max": "maximum"}
_FOR_BOOLS = {
    "add": "logical_or",
    "multiply": "logical_and",
    "min": "logical_and",
    "max": "logical_or",
}

_SPARSE = 8
"""With this many rows for each index, it pays to visit only the rows that change."""


@decomposition("at")
def at(xp: Namespace, x: Array, /) -> At:
    return At(xp, as_array(xp, "at", x))


@decomposition("_updated")
def _updated(xp: Namespace, x: Array, key: Any, values: Any, how: str, /) -> Array:
    name = f"at.{how}"
    items = [_as_item(xp, x, item) for item in (key if isinstance(key, tuple) else (key,))]
    parsed = parse_key(name, in_c_order(tuple(x.shape)), tuple(items), _OnDevice)
    values = _operand(xp, x, values, how)
    if not parsed.picks:
        return _update_block(xp, x, items, _fitted(xp, values, parsed.rest.shape), how)
    if _is_masked_fill(items, parsed, values):
        return _update_masked(xp, x, parsed, values, how)
    picks = _unwrapped(parsed)
    if len(items) == 1 and not parsed.picks[0].is_mask:
        table, positions = x, checked_positions(xp, name, picks[0], device_of(x))
    else:
        table = flattened(xp, x)
        positions = selected_cells(xp, name, parsed._replace(picks=picks), device_of(x))
    values = _fitted(xp, values, (*positions.shape, *table.shape[1:]))
    if 0 in values.shape:
        return fresh(xp, x)
    positions = flattened(xp, positions)
    rows = xp.reshape(values, (positions.shape[0], *table.shape[1:]))
    table = _update_rows(xp, table, positions, rows, how)
    return table if table.shape == x.shape else xp.reshape(table, x.shape)


def gathered(xp: Namespace, x: Array, key: tuple[Any, ...]) -> Array:
    """Return `x[key]` by `take`, for a key that has arrays."""
    items = tuple([_as_item(xp, x, item) for item in key])
    parsed = parse_key("index", in_c_order(tuple(x.shape)), items, _OnDevice)
    picks = _unwrapped(parsed)
    if len(items) > 1 or parsed.picks[0].is_mask:
        return read(xp, x, selected_cells(xp, "index", parsed._replace(picks=picks), device_of(x)))
    rows = checked_positions(xp, "index", picks[0], device_of(x))
    return xp.reshape(xp.take(x, flattened(xp, rows), axis=0), (*rows.shape, *x.shape[1:]))


def _unwrapped(key: Key) -> list[Pick]:
    return [pick._replace(values=getattr(pick.values, "array", pick.values)) for pick in key.picks]


class _OnDevice:
    """An array in a key, as the parser sees it whatever its library's dtypes are."""

    def __init__(self, xp: Namespace, array: Array) -> None:
        self.array, self.shape = array, tuple(array.shape)
        self.dtype = host_dtype(xp, array.dtype)


def _as_item(xp: Namespace, x: Array, item: Any) -> Any:
    if isinstance(item, list | tuple) and holds_arrays(item):
        item = array_of(xp, item, device_of(x))
    return _OnDevice(xp, _of_the_same_backend(xp, x, item)) if is_array(item) else item


def _of_the_same_backend(xp: Namespace, x: Array, other: Array) -> Array:
    if type(other) is not type(x):
        xp._get_namespace(x, other)
    return other


def _operand(xp: Namespace, x: Array, values: Any, how: str) -> Array:
    """Return the values in the dtype of `x`. Only `set` may make them of a lower kind."""
    if is_array(values):
        _of_the_same_backend(xp, x, values)
    elif isinstance(values, list | tuple) and holds_arrays(values):
        values = array_of(xp, values, device_of(x))
    elif not is_scalar(values):
        refuse_masked(f"at.{how}", values)
        values = values if how == "set" else np.asarray(values)
    if how == "set" or 0 in getattr(values, "shape", ()):
        return as_assigned(xp, values, x)
    own = host_dtype(xp, x.dtype)
    given = promoted_dtype(own, values) if is_scalar(values) else host_dtype(xp, values.dtype)
    are_integers = own.kind in "iu" and given.kind in "iu"
    if not (are_integers or np.can_cast(given, own, "same_kind")):
        raise TypeError(
            f"at.{how}: cannot put {given} values into an array of {own}. "
            "Convert one of them with xp.astype."
        )
    if how in ("min", "max"):
        if own.kind == "c":
            raise TypeError(f"at.{how}: {own} has no order. Update a real array.")
        if are_integers and not np.can_cast(given, own):  # A bound that wrapped would be another.
            low, high = np.iinfo(own), np.iinfo(given)
            clip = xp.clip if is_array(values) else np.clip
            values = clip(values, max(low.min, high.min), min(low.max, high.max))
    return as_assigned(xp, values, x)


def _combiner(xp: Namespace, x: Array, how: str) -> Function:
    function: Function = getattr(xp, (_FOR_BOOLS if x.dtype == xp.bool else _COMBINERS)[how])
    return function


def _fitted(xp: Namespace, values: Array, shape: tuple[int, ...]) -> Array:
    if extra := extra_axes(tuple(values.shape), shape):
        values = xp.reshape(values, values.shape[extra:])
    return values if values.shape == shape else xp.broadcast_to(values, shape)


def _update_block(xp: Namespace, x: Array, items: list[Any], values: Array, how: str) -> Array:
    if 0 in values.shape:
        return fresh(xp, x)
    spans = _spans(x, items)
    if (shape := tuple(map(len, spans))) != values.shape:
        values = xp.reshape(values, shape)
    if backwards := tuple(axis for axis, span in enumerate(spans) if span.step < 0):
        values = xp.flip(values, axis=backwards)
    ascending = (span if span.step > 0 else span[::-1] for span in spans)
    slices = tuple(slice(span[0], span[-1] + 1, span.step) for span in ascending)
    if how != "set":
        values = _combiner(xp, x, how)(xp._block(x, slices), values)
    return xp._with_block(x, slices, values)


def _spans(x: Array, items: list[Any]) -> list[range]:
    """Return what a valid key with no arrays selects on each axis."""
    parts = [item for item in items if item is not None]
    gap = next((i for i, item in enumerate(parts) if item is ...), len(parts))
    before, after = parts[:gap], parts[gap + 1 :]
    parts = [*before, *[slice(None)] * (x.ndim - len(before) - len(after)), *after]

    def span(size: int, part: Any) -> range:
        if isinstance(part, slice):
            return range(size)[part]
        return range(start := operator.index(part) % size, start + 1)

    return [*map(span, x.shape, parts)]


def _is_masked_fill(items: list[Any], key: Key, values: Array) -> bool:
    """Whether one mask alone selects, and each True gets the same, so that none need be counted."""
    (mask, *others), rest, place = key
    narrowing = [item for item in items if item is not ... and not _is_whole(item)]
    if others or len(narrowing) > 1 or not mask.is_mask or mask.values.shape != mask.sizes:
        return False
    mask_axis = values.ndim - (len(rest.shape) - place) - 1
    return bool(mask_axis < 0 or values.shape[mask_axis] == 1)


def _is_whole(item: Any) -> bool:
    return isinstance(item, slice) and item.start is item.stop is item.step is None


def _update_masked(xp: Namespace, x: Array, key: Key, values: Array, how: str) -> Array:
    (pick,), rest, place = key
    before, after = rest.shape[:place], rest.shape[place:]
    mask = xp.asarray(getattr(pick.values, "array", pick.values), device=device_of(x))
    mask = xp.reshape(mask, (*pick.sizes, *(1,) * len(after)))
    values = _fitted(xp, values, (*before, 1, *after))
    values = xp.reshape(values, (*before, *(1,) * len(pick.sizes), *after))
    return xp.where(mask, values if how == "set" else _combiner(xp, x, how)(x, values), x)


def _update_rows(xp: Namespace, x: Array, positions: Array, rows: Array, how: str) -> Array:
    count, size = positions.shape[0], x.shape[0]
    is_sum = how == "add" and x.dtype != xp.bool
    # Only an array of our own can take over its input's memory. Another's is copied in any case.
    if is_sum and (count * _SPARSE > size or not indexes_as_numpy(x)):
        return xp.nn.scatter_add(x, 0, positions, rows)
    if count > 1:
        order = xp.argsort(positions, stable=True)
        positions, rows = xp.take(positions, order, axis=0), xp.take(rows, order, axis=0)
    if how != "set":
        combine = _combiner(xp, x, how)
        if is_sum and count > 1:  # One pass, where the scan would take several.
            last = xp.searchsorted(positions, positions, side="right") - 1
            totals = xp.nn.scatter_add(xp.zeros_like(rows), 0, last, rows)
        else:
            totals = run_totals(xp, combine, positions, rows)
        rows = combine(xp.take(x, positions, axis=0), totals)
    return xp._with_rows(x, positions, rows)


@decomposition("_block")
def _block(xp: Namespace, x: Array, slices: tuple[slice, ...], /) -> Array:
    return x[slices] if slices else x


@decomposition("_with_block")
def _with_block(xp: Namespace, x: Array, slices: tuple[slice, ...], values: Array, /) -> Array:
    return fresh(xp, values) if values.shape == x.shape else _spliced(xp, x, slices, values, 0)


def _spliced(xp: Namespace, x: Array, slices: tuple[slice, ...], values: Array, axis: int) -> Array:
    """Put the values into `x`, which is as long as they are on the axes before `axis`."""
    if axis == x.ndim:
        return values
    part, size, count = slices[axis], x.shape[axis], values.shape[axis]
    inner = _spliced(xp, along(x, axis, part), slices, values, axis + 1)
    if count == size:
        return inner
    if part.stop - part.start == count:
        before = [along(x, axis, slice(part.start))] if part.start else []
        after = [along(x, axis, slice(part.stop, None))] if part.stop < size else []
        return xp.concat([*before, inner, *after], axis=axis)
    sources = np.arange(size)
    sources[part] = size + np.arange(count)
    both = xp.concat([x, inner], axis=axis)
    return xp.take(both, xp.asarray(sources.tolist(), device=device_of(x)), axis=axis)


@decomposition("_with_rows")
def _with_rows(xp: Namespace, x: Array, positions: Array, rows: Array, /) -> Array:
    return with_rows(xp, x, positions, rows)
