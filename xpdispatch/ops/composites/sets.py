"""Sets as sorted vectors, and sorting by several keys."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from xpdispatch.ops.checks import normalize_axis
from xpdispatch.ops.composites.arguments import array_of, arrays_of, as_indices, check_rank
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.fixed_size import Chosen, run_lengths
from xpdispatch.ops.decompositions.sets import run_starts, sorted_values, stable_order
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
    size: int | None = None,
    fill_value: Any = None,
) -> Any:
    """Return the distinct elements, or slices along an axis, in ascending order.

    Then, as asked: where each first occurs, which of them each element is, and their counts.
    """
    x = array_of(xp, ar)
    if axis is not None:
        axis = normalize_axis("unique", axis, x.ndim)
    if axis is None or x.ndim == 1:
        items, axis, inverse_shape = flattened(xp, x), 0, x.shape
        if return_index or return_inverse:
            ordered, order = xp._sorted_with_order(items)
        else:
            ordered, order = sorted_values(xp, items), None
        is_first = run_starts(xp, ordered, equal_nan=equal_nan)
    else:
        items, inverse_shape = xp.moveaxis(x, axis, 0), (x.shape[axis],)
        rows = xp.reshape(items, (items.shape[0], math.prod(items.shape[1:])))
        order = xp.arange(rows.shape[0], device=device_of(x))
        order = xp.lexsort(xp.unstack(rows, axis=1)[::-1]) if rows.shape[1] else order
        ordered = xp.take(items, order, axis=0)
        differs = xp.any(ordered[1:, ...] != ordered[:-1, ...], axis=tuple(range(1, x.ndim)))
        is_first = padded(xp, differs, 0, min(items.shape[0], 1), 0, True)
    starts = Chosen(xp, "unique", is_first, size)
    results = [xp.moveaxis(starts.of(ordered, fill_value), 0, axis)]
    if return_index:
        results.append(starts.of(order))
    if return_inverse:
        runs = xp.cumulative_sum(as_indices(xp, "unique", is_first)) - 1
        results.append(xp.reshape(xp._unsorted(runs, order), inverse_shape))
    if return_counts:
        results.append(run_lengths(xp, starts, is_first))
    return tuple(results) if len(results) > 1 else results[0]


@composite()
def _sorted_with_order(xp: Namespace, x: Array) -> tuple[Array, Array]:
    """Return a vector of any dtype in its stable order, and that order."""
    order = stable_order(xp, x)
    return xp.take(x, order), order


@composite()
def _unsorted(xp: Namespace, x: Array, order: Array) -> Array:
    """Return the vector that has `x[i]` at `order[i]`, given a permutation."""
    return xp.take(x, xp.argsort(order))  # Sorting a permutation inverts it, with no write.


@composite()
def _is_member(xp: Namespace, keys: Array, among: Array) -> Array:
    """Return whether each key equals one of some members. Both are vectors of one real dtype."""
    ordered = xp.sort(among)
    nearest = xp.minimum(xp.searchsorted(ordered, keys), among.shape[0] - 1)
    return xp.take(ordered, nearest) == keys


@composite()
def union1d(
    xp: Namespace,
    ar1: ArrayLike,
    ar2: ArrayLike,
    *,
    size: int | None = None,
    fill_value: Any = None,
) -> Array:
    """Return the distinct elements that are in either array."""
    return xp.unique(xp.concatenate((ar1, ar2), None), size=size, fill_value=fill_value)


@composite()
def intersect1d(
    xp: Namespace,
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    return_indices: bool = False,
    *,
    size: int | None = None,
    fill_value: Any = None,
) -> Any:
    """Return the distinct elements that are in both arrays, and if asked their first indices."""
    first, second = (flattened(xp, x) for x in arrays_of(xp, ar1, ar2))
    both = xp.concat([first, second])
    if not return_indices:
        ordered = sorted_values(xp, both[: first.shape[0]])
        is_common = xp.isin(ordered, second) & run_starts(xp, ordered)
        return Chosen(xp, "intersect1d", is_common, size).of(ordered, fill_value)
    ordered, order = xp._sorted_with_order(both)
    is_second, is_start = order >= first.shape[0], run_starts(xp, ordered)
    # A run of equal elements has those of the first array first.
    meets = padded(xp, is_second[1:] & ~is_second[:-1], 0, min(both.shape[0], 1), 0, False)
    seconds = Chosen(xp, "intersect1d", meets & ~is_start, size)
    common = seconds.of(ordered, fill_value)
    runs = xp.cumulative_sum(as_indices(xp, "intersect1d", is_start))
    firsts = xp.take(order, xp.searchsorted(runs, runs))
    return common, seconds.of(firsts), seconds.of(order) - first.shape[0]


@composite()
def setdiff1d(
    xp: Namespace,
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    *,
    size: int | None = None,
    fill_value: Any = None,
) -> Array:
    """Return the distinct elements of one array that are not in another."""
    kept, removed = arrays_of(xp, ar1, ar2)
    kept = flattened(xp, kept) if assume_unique else sorted_values(xp, flattened(xp, kept))
    is_kept = xp.isin(kept, removed, invert=True)
    if not assume_unique:
        is_kept = is_kept & run_starts(xp, kept, equal_nan=True)
    return Chosen(xp, "setdiff1d", is_kept, size).of(kept, fill_value)


@composite()
def setxor1d(
    xp: Namespace,
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    *,
    size: int | None = None,
    fill_value: Any = None,
) -> Array:
    """Return the distinct elements that are in just one of two arrays."""
    sets = [flattened(xp, x) for x in arrays_of(xp, ar1, ar2)]
    if assume_unique:
        ordered = sorted_values(xp, xp.concat(sets))
        is_first = run_starts(xp, ordered)
        is_last = padded(xp, is_first[1:], 0, 0, min(ordered.shape[0], 1), True)
        return Chosen(xp, "setxor1d", is_first & is_last, size).of(ordered, fill_value)
    sets = [sorted_values(xp, x) for x in sets]
    marks = [
        xp.isin(x, other, invert=True) & run_starts(xp, x, equal_nan=True)
        for x, other in zip(sets, sets[::-1])
    ]
    order = stable_order(xp, both := xp.concat(sets))
    chosen = Chosen(xp, "setxor1d", xp.take(xp.concat(marks), order), size)
    return chosen.of(xp.take(both, order), fill_value)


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
