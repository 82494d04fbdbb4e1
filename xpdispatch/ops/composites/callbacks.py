"""Applying a Python function to parts of an array, which stay on their device."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from xpdispatch.ops.checks import as_integers, normalize_axis
from xpdispatch.ops.composites.arguments import array_of, as_assigned, as_indices
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import cast, device_of, flattened
from xpdispatch.ops.types import Array, ArrayLike, Namespace


@composite()
def apply_along_axis(
    xp: Namespace, func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """Call a function on each vector along an axis. The axes of its results replace that one."""
    x = array_of(xp, arr)
    axis = normalize_axis("apply_along_axis", axis, x.ndim)
    lines = xp.moveaxis(x, axis, -1)
    if 0 in (others := tuple(lines.shape[:-1])):
        raise ValueError(f"apply_along_axis: the shape {tuple(x.shape)} has no vector to pass.")
    results = [
        func1d(lines[(*index, ...)], *args, **kwargs)
        for index in itertools.product(*map(range, others))
    ]
    first = array_of(xp, results[0], device_of(x))
    stacked = xp.stack([xp.broadcast_to(as_assigned(xp, y, first), first.shape) for y in results])
    new_axes = tuple(range(-first.ndim, 0)), tuple(range(axis, axis + first.ndim))
    return xp.moveaxis(xp.reshape(stacked, (*others, *first.shape)), *new_axes)


@composite()
def apply_over_axes(xp: Namespace, func: Callable[..., Any], a: ArrayLike, axes: Any) -> Array:
    """Call `func(a, axis)` for each axis in turn, keeping any axis that it removes."""
    x = array_of(xp, a)
    for given in as_integers("apply_over_axes", "each axis", axes):
        axis = normalize_axis("apply_over_axes", given, x.ndim)
        result = array_of(xp, func(x, axis), device_of(x))
        if result.ndim not in (x.ndim, x.ndim - 1):
            raise ValueError(
                f"apply_over_axes: func made the shape {tuple(result.shape)} of "
                f"{tuple(x.shape)}. It may remove one axis at most, and add none."
            )
        x = result if result.ndim == x.ndim else xp.expand_dims(result, axis=axis)
    return x


@composite()
def piecewise(
    xp: Namespace,
    x: ArrayLike,
    condlist: Any,
    funclist: Sequence[Callable[..., Any] | complex],
    *args: Any,
    **kw: Any,
) -> Array:
    """Apply each function, or constant, where its condition is true. One more serves elsewhere."""
    x = array_of(xp, x)
    masks = cast(xp, array_of(xp, condlist, device_of(x)), xp.bool)
    masks = masks[None, ...] if masks.ndim <= min(x.ndim, 1) else masks
    conditions = [*xp.unstack(masks)]
    if len(funclist) == len(conditions) + 1:
        conditions.append(~xp.any(masks, axis=0))
    if len(funclist) != len(conditions):
        raise ValueError(
            f"piecewise: got {len(conditions)} conditions and {len(funclist)} functions. "
            "Pass a function for each, or one more."
        )
    flat = flattened(xp, x)
    result = xp.zeros_like(flat)
    for condition, piece in zip(conditions, funclist):
        # As an index, a condition covers the leading axes.
        leading = xp.reshape(condition, (*condition.shape, *(1,) * (x.ndim - condition.ndim)))
        mask = flattened(xp, xp.broadcast_to(leading, x.shape))
        if not callable(piece):
            result = xp.where(mask, as_assigned(xp, piece, x), result)
        elif xp._is_traced(mask):  # The count is not known, so the function sees every element.
            result = xp.where(mask, as_assigned(xp, piece(flat, *args, **kw), x), result)
        elif (chosen := xp.compress(mask, flat)).shape[0]:
            values = xp.broadcast_to(as_assigned(xp, piece(chosen, *args, **kw), x), chosen.shape)
            turns = xp.cumulative_sum(as_indices(xp, "piecewise", mask)) - 1
            result = xp.where(mask, xp.take(values, turns), result)
    return xp.reshape(result, x.shape)
