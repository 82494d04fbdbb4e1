"""Sorting, searching and gathering made from `argsort`, `take` and `cumulative_sum`."""

from __future__ import annotations

import math
from typing import Any

from xpdispatch.ops.checks import broadcast_shapes, normalize_axis
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.fixed_size import Chosen
from xpdispatch.ops.decompositions.support import (
    as_array,
    as_arrays,
    cast,
    check_choice,
    default_dtype,
    device_of,
    flattened,
    fresh,
    is_scalar,
    positions,
    replaced,
    replayed_in_double,
    rounded_like,
)
from xpdispatch.ops.types import Array, Namespace


@decomposition("sort")
def sort(
    xp: Namespace, x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> Array:
    x = as_array(xp, "sort", x)
    axis = normalize_axis("sort", axis, x.ndim)
    order = xp.argsort(x, axis=axis, descending=descending, stable=stable)
    return xp.take_along_axis(x, order, axis=axis)


@decomposition("take_along_axis")
def take_along_axis(xp: Namespace, x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    x, indices = as_arrays(xp, "take_along_axis", x, indices)
    axis = normalize_axis("take_along_axis", axis, x.ndim)
    if not xp.isdtype(indices.dtype, "integral"):
        raise IndexError(f"take_along_axis: indices is {indices.dtype}, but must hold integers.")
    if indices.ndim != x.ndim:
        raise ValueError(
            f"take_along_axis: x has shape {tuple(x.shape)} and indices {tuple(indices.shape)}, "
            "but their ranks must be equal."
        )
    shape = broadcast_shapes("take_along_axis", replaced(x.shape, axis, 1), indices.shape)
    size = x.shape[axis]
    index = cast(xp, indices, default_dtype(xp, "indexing", device_of(x)))
    least = 0 if xp.isdtype(indices.dtype, "unsigned integer") else -size
    is_valid = (index >= least) & (index < size)
    index = xp.where(index < 0, index + size, index)
    offset = sum(
        (index if a == axis else positions(xp, x, a)) * math.prod(x.shape[a + 1 :])
        for a in range(x.ndim)
    )
    # A bad index could land in another lane. Sent past the end, it makes `take` raise.
    offset = xp.where(is_valid, offset, math.prod(x.shape))
    return xp.reshape(xp.take(flattened(xp, x), flattened(xp, offset)), shape)


@decomposition("searchsorted")
def searchsorted(
    xp: Namespace,
    x1: Array,
    x2: Array | float,
    /,
    *,
    side: str = "left",
    sorter: Array | None = None,
) -> Array:
    check_choice("searchsorted", "side", side, ("left", "right"))
    x1 = as_array(xp, "searchsorted", x1)
    device = device_of(x1)
    if is_scalar(x2):
        key, side = _scalar_key(xp, x1, x2, side)
        return xp.searchsorted(x1, key, side=side, sorter=sorter)
    values = as_array(xp, "searchsorted", x2, device)
    if x1.ndim != 1 or (sorter is not None and sorter.shape != x1.shape):
        raise ValueError(
            f"searchsorted: x1 has shape {tuple(x1.shape)}, but must be 1-d and of the same "
            "shape as any sorter."
        )
    if sorter is not None:
        x1 = xp.take(x1, sorter)
    keys, size = flattened(xp, values), x1.shape[0]
    # Every key's binary search runs at once, settling one bit of its answer at each step.
    below = xp.zeros(keys.shape, dtype=default_dtype(xp, "indexing", device), device=device)
    for bit in reversed(range(size.bit_length())):
        trial = xp.minimum(below + (1 << bit), size)
        last = xp.take(x1, trial - 1)
        fits = _precedes(last, keys) if side == "left" else ~_precedes(keys, last)
        below = xp.where(fits, trial, below)
    return xp.reshape(below, values.shape)


def _scalar_key(xp: Namespace, x: Array, number: Any, side: str) -> tuple[Array, str]:
    """Return a 0-d array and a side that find the place of a Python number in `x`.

    No element lies between a number and its nearest neighbour in the dtype of `x`, so the search
    is for that neighbour, on the side that faces the number.
    """
    if (exact := replayed_in_double(xp, number, x)) is not None:
        return exact, side
    if isinstance(number, complex):
        nearest = number
    elif xp.isdtype(x.dtype, "integral") and (isinstance(number, int) or abs(number) < 2**53):
        limits = xp.iinfo(x.dtype)
        nearest = min(max(math.floor(number), limits.min), limits.max)
    else:
        nearest = rounded_like(xp, number, x)
    if nearest != number and number == number:
        side = "right" if nearest < number else "left"
    return xp.asarray(nearest, dtype=xp.result_type(x, nearest), device=device_of(x)), side


def _precedes(a: Array, b: Array) -> Array:
    """Return `a < b` in the order of `sort`, where NaN comes last."""
    return (a < b) | ((a == a) & (b != b))


@decomposition("nonzero")
def nonzero(
    xp: Namespace, x: Array, /, *, size: int | None = None, fill_value: Any = None
) -> tuple[Array, ...]:
    x = as_array(xp, "nonzero", x)
    if x.ndim == 0:
        raise ValueError("nonzero: x is 0-d. Give it an axis with xp.reshape(x, (1,)).")
    if size is not None:
        return _some_nonzero(xp, x, size, fill_value)
    device = device_of(x)
    ones = xp.astype(cast(xp, flattened(xp, x), xp.bool), default_dtype(xp, "indexing", device))
    if ones.shape[0] == 0:
        return tuple(fresh(xp, ones) for _ in x.shape)
    seen = xp.cumulative_sum(ones)
    offsets = xp.searchsorted(seen, xp.arange(int(seen[-1]), device=device), side="right")
    return _unravelled(offsets, x.shape)


def _some_nonzero(xp: Namespace, x: Array, size: int, fill_value: Any) -> tuple[Array, ...]:
    fills = fill_value if isinstance(fill_value, tuple) else (fill_value,) * x.ndim
    if len(fills) != x.ndim:
        raise ValueError(
            f"nonzero: fill_value is {fills}. Give one, or one for each of {x.ndim} axes."
        )
    chosen = Chosen(xp, "nonzero", flattened(xp, x), size)
    indices = _unravelled(chosen.positions, tuple(max(n, 1) for n in x.shape))
    return tuple(
        chosen.filled(each, 0 if fill is None else fill) for each, fill in zip(indices, fills)
    )


def _unravelled(offsets: Array, shape: tuple[int, ...]) -> tuple[Array, ...]:
    return tuple(offsets // math.prod(shape[a + 1 :]) % shape[a] for a in range(len(shape)))
