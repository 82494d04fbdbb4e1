"""Sets as sorted vectors, and sorting by several keys."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from xpdispatch.ops.checks import (
    normalize_axis,
)
from xpdispatch.ops.composites.arguments import (
    array_of,
    arrays_of,
    as_indices,
    check_rank,
)
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.sets import sorted_values, stable_order
from xpdispatch.ops.decompositions.support import (
    default_dtype,
    device_of,
    flattened,
    is_complex,
    padded,
)
from xpdispatch.ops.types import Array, ArrayLike, Namespace


@composite()
def unique(
    xp: Namespace,
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Return the distinct elements, or slices along an axis, in ascending order.

    Then, as asked: where each first occurs, which of them each element is, and their counts.
    """
    x = array_of(xp, ar)
    if axis is not None:
        axis = normalize_axis("unique", axis, x.ndim)
    if axis is None or x.ndim == 1:
        items, axis, inverse_shape = flattened(xp, x), 0, x.shape
        order = stable_order(xp, items) if return_index or return_inverse else None
        ordered = sorted_values(xp, items) if order is None else xp.take(items, order)
        differs = ordered[1:] != ordered[:-1]
        if equal_nan and xp.isdtype(x.dtype, ("real floating", "complex floating")):
            differs = differs & ~xp.isnan(ordered[:-1])
    else:
        items, inverse_shape = xp.moveaxis(x, axis, 0), (x.shape[axis],)
        rows = xp.reshape(items, (items.shape[0], math.prod(items.shape[1:])))
        order = xp.arange(rows.shape[0], device=device_of(x))
        order = xp.lexsort(xp.unstack(rows, axis=1)[::-1]) if rows.shape[1] else order
        ordered = xp.take(items, order, axis=0)
        differs = xp.any(ordered[1:] != ordered[:-1], axis=tuple(range(1, x.ndim)))
    count = items.shape[0]
    is_first = padded(xp, differs, 0, min(count, 1), 0, True)
    (starts,) = xp.nonzero(is_first)
    results = [xp.moveaxis(xp.take(ordered, starts, axis=0), 0, axis)]
    if return_index:
        results.append(xp.take(order, starts))
    if return_inverse:
        runs = xp.cumulative_sum(as_indices(xp, "unique", is_first)) - 1
        results.append(xp.reshape(xp.take(runs, xp.argsort(order)), inverse_shape))
    if return_counts:
        results.append(xp.diff(padded(xp, starts, 0, 0, 1, count)))
    return tuple(results) if len(results) > 1 else results[0]


@composite()
def union1d(xp: Namespace, ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """Return the distinct elements that are in either array."""
    return xp.unique(xp.concatenate((ar1, ar2), None))


@composite()
def intersect1d(
    xp: Namespace,
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    return_indices: bool = False,
) -> Any:
    """Return the distinct elements that are in both arrays, and if asked their first indices."""
    sets = [xp.unique(x, return_index=True) for x in arrays_of(xp, ar1, ar2)]
    both, origins = (xp.concat(parts) for parts in zip(*sets))
    order = stable_order(xp, both)
    ordered = xp.take(both, order)
    (pairs,) = xp.nonzero(ordered[1:] == ordered[:-1])
    common = xp.take(ordered, pairs)
    if not return_indices:
        return common
    return common, *(xp.take(origins, xp.take(order, pairs + side)) for side in (0, 1))


@composite()
def setdiff1d(xp: Namespace, ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """Return the distinct elements of one array that are not in another."""
    kept, removed = arrays_of(xp, ar1, ar2)
    kept = flattened(xp, kept) if assume_unique else xp.unique(kept)
    return xp.compress(xp.isin(kept, removed, invert=True), kept)


@composite()
def setxor1d(xp: Namespace, ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """Return the distinct elements that are in just one of two arrays."""
    sets = [x if assume_unique else xp.unique(x) for x in arrays_of(xp, ar1, ar2)]
    values, counts = xp.unique(xp.concatenate(sets, None), return_counts=True, equal_nan=False)
    return xp.compress(counts == 1, values)


@composite()
def lexsort(xp: Namespace, keys: Sequence[ArrayLike], axis: int = -1) -> Array:
    """Return the indices that sort by the last key, with ties settled by the keys before it."""
    arrays = arrays_of(xp, *keys)
    if not arrays:
        raise TypeError("lexsort: got no keys. Pass one or more.")
    if len(shapes := {tuple(x.shape) for x in arrays}) > 1:
        raise ValueError(f"lexsort: the keys have the shapes {shapes}. They must be alike.")
    if not arrays[0].ndim:
        return xp.argmax(xp.zeros((1,), device=device_of(arrays[0])))
    first, *others = (part for key in arrays for part in _real_keys(xp, key))
    order = xp.argsort(first, axis=axis, stable=True)
    for key in others:
        ranks = xp.argsort(xp.take_along_axis(key, order, axis=axis), axis=axis, stable=True)
        order = xp.take_along_axis(order, ranks, axis=axis)
    return order


def _real_keys(xp: Namespace, x: Array) -> list[Array]:
    """Return keys that `argsort` takes and that order `x` as NumPy does, the least first."""
    if not is_complex(xp, x):
        return [xp.astype(x, xp.uint8) if x.dtype == xp.bool else x]
    parts = [xp.imag(x), xp.real(x)]
    return [*parts, *(xp.astype(xp.isnan(part), xp.uint8) for part in parts)]


@composite()
def sort_complex(xp: Namespace, a: ArrayLike) -> Array:
    """Sort the last axis by real and then imaginary parts, into a complex array."""
    check_rank("sort_complex", x := array_of(xp, a), 1)
    ordered = xp.take_along_axis(x, xp.lexsort([x]), axis=-1)
    if is_complex(xp, x):
        return ordered
    is_short = xp.isdtype(x.dtype, "integral") and xp.iinfo(x.dtype).bits <= 16
    widest = default_dtype(xp, "complex floating", device_of(x))
    return xp.astype(ordered, xp.complex64 if is_short else widest)
