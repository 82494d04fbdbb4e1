"""NumPy's indexing and assignment, for any namespace, made from `take` and `reshape`."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from xpdispatch.ops.checks import broadcast_shapes
from xpdispatch.ops.decompositions.support import cast, default_dtype, flattened
from xpdispatch.ops.types import Array, Namespace

_ALL = slice(None)


class _Key(NamedTuple):
    """A key with one part for each axis of `shape`, which includes the key's new axes."""

    shape: tuple[int, ...]
    parts: list[Any]
    """Each a slice, an int from 0 or an index array from 0."""
    is_adjacent: bool
    """Whether the ints and arrays stand together, so that their axes keep their place."""


def getitem(xp: Namespace, x: Array, key: Any, op_name: str = "getitem") -> Array:
    """Return `x[key]`."""
    shape, parts, is_adjacent = _parse(xp, op_name, x, key)
    x = xp.reshape(x, shape)
    picked = {axis: part for axis, part in enumerate(parts) if not isinstance(part, slice)}
    for axis, part in enumerate(parts):
        if isinstance(part, int):
            x = xp.take(x, xp.arange(part, part + 1, device=x.device), axis=axis)
            picked[axis] = 0
    for axis, part in enumerate(parts):
        if axis not in picked and (span := range(shape[axis])[part]) != range(shape[axis]):
            start, step = (span[0], span.step if len(span) > 1 else 1) if span else (0, 1)
            indices = xp.arange(start, start + step * len(span), step, device=x.device)
            x = xp.take(x, indices, axis=axis)
    kept = [axis for axis in range(len(shape)) if axis not in picked]
    sizes = tuple(x.shape[axis] for axis in kept)
    if all(isinstance(part, int) for part in picked.values()):
        return xp.reshape(x, sizes)

    flat: Array = 0
    for axis, part in picked.items():
        flat = flat * x.shape[axis] + part
    rows = math.prod(x.shape[axis] for axis in picked)
    x = xp.reshape(xp.permute_dims(x, (*picked, *kept)), (rows, *sizes))
    x = xp.reshape(xp.take(x, flattened(xp, flat), axis=0), (*flat.shape, *sizes))
    front = range(flat.ndim)
    before = min(picked) if is_adjacent else 0
    return xp.moveaxis(x, tuple(front), tuple(axis + before for axis in front))


def assigned(xp: Namespace, x: Array, key: Any, value: Any) -> Array:
    """Return what `x` becomes under `x[key] = value`. Of repeated indices, the last wins."""
    value = xp.asarray(value, dtype=x.dtype, device=x.device)
    if key is ... or (isinstance(key, slice) and x.ndim and key == _ALL):
        return xp.astype(_spread(xp, value, x.shape), x.dtype, copy=True)
    cells = xp.arange(math.prod(x.shape), device=x.device)
    targets = getitem(xp, xp.reshape(cells, x.shape), key, "setitem")
    values = flattened(xp, _spread(xp, value, targets.shape))
    if 0 in targets.shape:
        return x
    # No primitive scatters, so each cell looks for the last of the targets that is itself.
    order = xp.argsort(targets := flattened(xp, targets), stable=True)
    last = xp.searchsorted(xp.take(targets, order), cells, side="right") - 1
    source = xp.take(order, xp.maximum(last, 0))
    merged = xp.where(xp.take(targets, source) == cells, xp.take(values, source), flattened(xp, x))
    return xp.reshape(merged, x.shape)


def _spread(xp: Namespace, value: Array, shape: tuple[int, ...]) -> Array:
    extra = max(value.ndim - len(shape), 0)
    fits = all(n in (1, m) for n, m in zip(value.shape[::-1], (*shape[::-1], *(1,) * extra)))
    if not fits:
        raise ValueError(
            f"setitem: a value of shape {value.shape} does not broadcast to the shape {shape} "
            "that the key selects."
        )
    return xp.broadcast_to(xp.reshape(value, value.shape[extra:]), shape)


def _parse(xp: Namespace, op_name: str, x: Array, key: Any) -> _Key:
    items = [_item(xp, op_name, x, item) for item in (key if isinstance(key, tuple) else (key,))]
    if sum(item is ... for item in items) > 1:
        raise IndexError(f"{op_name}: a key can have only one ellipsis.")
    if not any(item is ... for item in items):
        items.append(...)
    is_mask = [getattr(item, "shape", None) is not None and item.dtype == xp.bool for item in items]
    widths = [i.ndim if m else int(i is not None and i is not ...) for i, m in zip(items, is_mask)]
    if (spare := x.ndim - sum(widths)) < 0:
        raise IndexError(f"{op_name}: {sum(widths)} indices are too many for shape {x.shape}.")

    shape: list[int] = []
    parts: list[Any] = []
    axis = 0
    for item, masks, width in zip(items, is_mask, widths):
        sizes = x.shape[axis : axis + (spare if item is ... else width)]
        if item is None or item is ...:
            parts += [_ALL] * (1 if item is None else spare)
        elif isinstance(item, slice):
            parts.append(item)
        elif not masks:
            parts.append(_from_zero(xp, op_name, item, axis, sizes[0]))
        elif all(n in (0, m) for n, m in zip(item.shape, sizes)):
            parts += xp.nonzero(item if item.ndim else xp.reshape(item, (1,)))
        else:
            raise IndexError(
                f"{op_name}: a mask of shape {item.shape} does not fit the sizes {sizes} "
                f"from axis {axis}."
            )
        shape += sizes or (() if item is ... else (1,))
        axis += len(sizes)

    try:
        broadcast_shapes(op_name, *(part.shape for part in parts if hasattr(part, "shape")))
    except ValueError as error:
        raise IndexError(str(error)) from None
    picks = [n for n, i in enumerate(items) if not (i is None or i is ... or isinstance(i, slice))]
    return _Key(tuple(shape), parts, not picks or picks[-1] - picks[0] < len(picks))


def _item(xp: Namespace, op_name: str, x: Array, item: Any) -> Any:
    """Return an item of a key as None, an ellipsis, a slice, an int or an array."""
    if item is None or item is ... or isinstance(item, slice):
        return item
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        return operator.index(item)
    if isinstance(item, bool | list | tuple | range) or hasattr(item, "shape"):
        array = xp.asarray(item, device=x.device)
        if xp.isdtype(array.dtype, ("bool", "integral")):
            return array
        if 0 in array.shape and not hasattr(item, "shape"):
            return xp.astype(array, xp.int32)
    kind = f"an array of {item.dtype}" if hasattr(item, "dtype") else repr(item)
    raise IndexError(
        f"{op_name}: {kind} is no index. Use integers, slices, None, an ellipsis, or arrays of "
        "integers or bools."
    )


def _from_zero(xp: Namespace, op_name: str, index: Any, axis: int, size: int) -> Any:
    if isinstance(index, int):
        if -size <= index < size:
            return index % size
    else:
        # An unsigned index that the cast makes negative is far too large.
        least = 0 if xp.isdtype(index.dtype, "unsigned integer") else -size
        wide = cast(xp, index, default_dtype(xp, "indexing", index.device))
        if not xp.any(is_outside := (wide < least) | (wide >= size)):
            return xp.where(wide < 0, wide + size, wide)
        index = int(flattened(xp, index)[int(xp.argmax(xp.astype(is_outside, wide.dtype)))])
    raise IndexError(f"{op_name}: index {index} is out of range for axis {axis} of size {size}.")
