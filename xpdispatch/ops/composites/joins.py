"""Joining arrays, and adding or removing their elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from xpdispatch.ops.checks import normalize_axis, normalize_shape
from xpdispatch.ops.composites.arguments import (
    array_of,
    arrays_of,
    as_assigned,
    as_indices,
    device_among,
    for_joining,
    is_array,
    of_common_dtype,
    own_dtype,
    stored,
    with_rank,
)
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import between, device_of, flattened, is_scalar, replaced
from xpdispatch.ops.types import Array, ArrayLike, DType, Namespace


@composite()
def concatenate(
    xp: Namespace,
    arrays: Sequence[ArrayLike],
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: DType | None = None,
    casting: str = "same_kind",
) -> Array:
    """Join arrays along an axis that they have. `axis=None` flattens them first."""
    pieces = _pieces(xp, "concatenate", arrays)
    if axis is None and dtype is None and out is None and any(map(is_scalar, arrays)):
        pieces = of_common_dtype(xp, arrays, device_of(pieces[0]))
    if out is not None and dtype is not None:
        raise TypeError("concatenate: got both out and dtype. Pass only one.")
    dtype = own_dtype(xp, dtype) if out is None else out.dtype
    pieces = for_joining(xp, "concatenate", pieces, dtype, casting)
    return stored(xp, "concatenate", xp.concat(pieces, axis=axis), out)


@composite()
def hstack(
    xp: Namespace,
    tup: Sequence[ArrayLike],
    *,
    dtype: DType | None = None,
    casting: str = "same_kind",
) -> Array:
    """Join arrays along their second axis, or vectors end to end."""
    pieces = [with_rank(xp, x, 1) for x in _pieces(xp, "hstack", tup)]
    return xp.concatenate(pieces, 0 if pieces[0].ndim == 1 else 1, dtype=dtype, casting=casting)


@composite()
def vstack(
    xp: Namespace,
    tup: Sequence[ArrayLike],
    *,
    dtype: DType | None = None,
    casting: str = "same_kind",
) -> Array:
    """Join arrays along their first axis, with vectors as rows."""
    pieces = [with_rank(xp, x, 2) for x in _pieces(xp, "vstack", tup)]
    return xp.concatenate(pieces, dtype=dtype, casting=casting)


@composite()
def dstack(xp: Namespace, tup: Sequence[ArrayLike]) -> Array:
    """Join arrays along their third axis, as `atleast_3d` gives it."""
    return xp.concat([xp.atleast_3d(x) for x in _pieces(xp, "dstack", tup)], axis=2)


@composite()
def column_stack(xp: Namespace, tup: Sequence[ArrayLike]) -> Array:
    """Join arrays along their second axis, with vectors as columns."""
    pieces = _pieces(xp, "column_stack", tup)
    return xp.concat([flattened(xp, x)[:, None] if x.ndim < 2 else x for x in pieces], axis=1)


def _pieces(xp: Namespace, op_name: str, values: Sequence[ArrayLike]) -> list[Array]:
    if not hasattr(values, "__getitem__"):
        raise TypeError(f"{op_name}: got a {type(values).__name__}. Pass a list of arrays.")
    if not len(values):
        raise ValueError(f"{op_name}: got no arrays. Pass one or more.")
    return arrays_of(xp, *values)


@composite()
def block(xp: Namespace, arrays: Any) -> Array:
    """Assemble an array from nested lists of blocks. The innermost lists join on the last axis."""
    leaves, depths = zip(*_blocks(arrays, 0))
    if len(set(depths)) > 1:
        raise ValueError(f"block: the lists are nested to the depths {set(depths)}. Use one.")
    blocks = arrays_of(xp, *leaves)
    ndim, remaining = max(depths[0], *(x.ndim for x in blocks)), iter(blocks)

    def join(part: Any, axis: int) -> Array:
        if not isinstance(part, list):
            return with_rank(xp, next(remaining), ndim)
        return xp.concat([join(each, axis + 1) for each in part], axis=axis)

    return join(arrays, -depths[0]) if depths[0] else xp.asarray(blocks[0], copy=True)


def _blocks(part: Any, depth: int) -> list[tuple[Any, int]]:
    if isinstance(part, tuple):
        raise TypeError("block: got a tuple. Arrange the blocks in lists.")
    if not isinstance(part, list):
        return [(part, depth)]
    if not part:
        raise ValueError("block: a list is empty. Each needs one block or more.")
    return [found for each in part for found in _blocks(each, depth + 1)]


@composite()
def append(xp: Namespace, arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """Return a copy with values at the end of an axis. `axis=None` flattens both first."""
    return xp.concat(arrays_of(xp, arr, values), axis=axis)


@composite()
def insert(
    xp: Namespace, arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None
) -> Array:
    """Return a copy with values before some indices of an axis. `axis=None` flattens first."""
    x, axis = _with_axis(xp, "insert", arr, obj, axis)
    size, new = x.shape[axis], with_rank(xp, as_assigned(xp, values, x), x.ndim)
    places = _places(xp, "insert", x, axis, obj)
    if places.ndim > 1:
        raise ValueError(f"insert: obj has shape {tuple(places.shape)}. Pass one axis at most.")
    if places.dtype == xp.bool:
        (places,) = xp.nonzero(places)
    new = new if places.ndim else xp.moveaxis(new, 0, axis)
    count = new.shape[axis] if math.prod(places.shape) == 1 else places.shape[0]
    new = xp.broadcast_to(new, replaced(x.shape, axis, count))
    if isinstance(obj, int | np.integer):
        if not -size <= obj <= size:
            raise IndexError(f"insert: index {obj} is out of range for size {size}.")
        at = int(obj) + size * (int(obj) < 0)
        return xp.concat([between(x, axis, 0, at), new, between(x, axis, at, size)], axis=axis)
    places = xp.broadcast_to(as_indices(xp, "insert", places), (count,))
    places = xp._positions(xp.where(places < 0, places - 1, places), size + 1, "insert", axis)
    sources = every = xp.arange(size + count, device=device_of(x))
    if count:
        order = xp.argsort(places, stable=True)
        is_new = xp.isin(every, xp.take(places, order) + every[:count])
        so_far = xp.cumulative_sum(as_indices(xp, "insert", is_new))
        latest = xp.take(order, xp.maximum(so_far - 1, 0))
        sources = xp.where(is_new, latest, every - so_far + count)
    return xp.take(xp.concat([new, x], axis=axis), sources, axis=axis)


@composite()
def delete(xp: Namespace, arr: ArrayLike, obj: Any, axis: int | None = None) -> Array:
    """Return a copy without some indices of an axis. `axis=None` flattens first."""
    x, axis = _with_axis(xp, "delete", arr, obj, axis)
    size = x.shape[axis]
    if isinstance(obj, int | np.integer) and not isinstance(obj, bool):
        if not -size <= obj < size:
            raise IndexError(f"delete: index {obj} is out of range for size {size}.")
        at = int(obj) % size
        return xp.concat([between(x, axis, 0, at), between(x, axis, at + 1, size)], axis=axis)
    is_deleted = places = _places(xp, "delete", x, axis, obj)
    if places.dtype != xp.bool:
        every = xp.arange(size, device=device_of(x))
        is_deleted = xp.isin(every, xp._positions(flattened(xp, places), size, "delete", axis))
    elif tuple(places.shape) != (size,):
        raise ValueError(f"delete: the mask has shape {tuple(places.shape)}, and not ({size},).")
    is_count_known = xp._is_traced(is_deleted) and not is_array(obj)
    kept = np.delete(np.empty(size, bool), obj).size if is_count_known else None
    return xp.take(x, xp.nonzero(~is_deleted, size=kept)[0], axis=axis)


def _with_axis(
    xp: Namespace, op_name: str, arr: ArrayLike, obj: Any, axis: int | None
) -> tuple[Array, int]:
    x = array_of(xp, arr, device_among([obj]))
    return (flattened(xp, x), 0) if axis is None else (x, normalize_axis(op_name, axis, x.ndim))


def _places(xp: Namespace, op_name: str, x: Array, axis: int, obj: Any) -> Array:
    """Return a slice, indices or a mask of an axis as an array."""
    if isinstance(obj, slice):
        run = range(x.shape[axis])[obj] or range(0)
        return xp.arange(run.start, run.stop, run.step, device=device_of(x))
    places = array_of(xp, obj, device_of(x))
    return places if places.dtype == xp.bool else as_indices(xp, op_name, places)


@composite()
def resize(xp: Namespace, a: ArrayLike, new_shape: Any) -> Array:
    """Return an array of another shape, filled with the elements over and over."""
    flat, shape = flattened(xp, array_of(xp, a)), normalize_shape("resize", new_shape)
    if not flat.shape[0]:
        return xp.zeros(shape, dtype=flat.dtype, device=device_of(flat))
    size = math.prod(shape)
    repeated = xp.tile(flat[: min(size, flat.shape[0])], (-(-size // flat.shape[0]),))
    return xp.reshape(repeated[:size], shape)
