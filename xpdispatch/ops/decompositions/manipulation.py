"""Rearrangements made from `reshape`, `permute_dims`, `broadcast_to`, `concat` and `take`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from xpdispatch.ops import checks
from xpdispatch.ops.checks import (
    as_count,
    as_integers,
    normalize_axes,
    normalize_axis,
    normalize_shape,
)
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    along,
    as_array,
    as_arrays,
    between,
    cast,
    default_dtype,
    device_of,
    flattened,
    fresh,
    refused_where,
    replaced,
)
from xpdispatch.ops.types import Array, Namespace


@decomposition("broadcast_shapes")
def broadcast_shapes(xp: Namespace, *shapes: tuple[int, ...]) -> tuple[int, ...]:
    # A size of None is unknown. It fits anything, and leaves the result unknown unless a
    # size other than 1 settles it.
    known = [
        normalize_shape("broadcast_shapes", [1 if n is None else n for n in shape])
        for shape in shapes
    ]
    result: list[Any] = list(checks.broadcast_shapes("broadcast_shapes", *known))
    for shape in shapes:
        for axis, size in enumerate(shape, -len(shape)):
            if size is None and result[axis] == 1:
                result[axis] = None
    return tuple(result)


@decomposition("broadcast_arrays")
def broadcast_arrays(xp: Namespace, *arrays: Array) -> tuple[Array, ...]:
    inputs = as_arrays(xp, "broadcast_arrays", *arrays)
    shape = checks.broadcast_shapes("broadcast_arrays", *(x.shape for x in inputs))
    return tuple(x if shape and x.shape == shape else xp.broadcast_to(x, shape) for x in inputs)


@decomposition("expand_dims")
def expand_dims(xp: Namespace, x: Array, /, axis: int | tuple[int, ...]) -> Array:
    x = as_array(xp, "expand_dims", x)
    new = as_integers("expand_dims", "axis", axis)
    shape = list(x.shape)
    for index in sorted(normalize_axes("expand_dims", new, x.ndim + len(new))):
        shape.insert(index, 1)
    return xp.reshape(x, tuple(shape))


@decomposition("squeeze")
def squeeze(xp: Namespace, x: Array, /, axis: int | tuple[int, ...]) -> Array:
    x = as_array(xp, "squeeze", x)
    axes = normalize_axes("squeeze", as_integers("squeeze", "axis", axis), x.ndim)
    if any(x.shape[a] != 1 for a in axes):
        raise ValueError(f"squeeze: axis {axis} of the shape {tuple(x.shape)} must have size 1.")
    return xp.reshape(x, tuple(n for a, n in enumerate(x.shape) if a not in axes))


@decomposition("flip")
def flip(xp: Namespace, x: Array, /, *, axis: int | tuple[int, ...] | None = None) -> Array:
    x = as_array(xp, "flip", x)
    axes = normalize_axes("flip", axis, x.ndim)
    return x[tuple(slice(None, None, -1 if a in axes else 1) for a in range(x.ndim))]


@decomposition("transpose")
def transpose(xp: Namespace, x: Array, /, axes: Any = None) -> Array:
    x = as_array(xp, "transpose", x)
    order = tuple(reversed(range(x.ndim))) if axes is None else axes
    return xp.permute_dims(x, normalize_axes("transpose", order, x.ndim))


@decomposition("moveaxis")
def moveaxis(
    xp: Namespace, x: Array, source: int | tuple[int, ...], destination: int | tuple[int, ...], /
) -> Array:
    x = as_array(xp, "moveaxis", x)
    sources = normalize_axes("moveaxis", as_integers("moveaxis", "source", source), x.ndim)
    targets = normalize_axes(
        "moveaxis", as_integers("moveaxis", "destination", destination), x.ndim
    )
    if len(sources) != len(targets):
        raise ValueError(
            f"moveaxis: source {source} and destination {destination} differ in length."
        )
    if x.ndim and sources == targets:
        return x
    order = [a for a in range(x.ndim) if a not in sources]
    for target, axis in sorted(zip(targets, sources, strict=True)):
        order.insert(target, axis)
    return xp.permute_dims(x, tuple(order))


@decomposition("stack")
def stack(xp: Namespace, arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    inputs = as_arrays(xp, "stack", *arrays)
    shapes = list(dict.fromkeys(tuple(x.shape) for x in inputs))
    if len(shapes) != 1:
        raise ValueError(f"stack: needs one or more arrays of the same shape, got shapes {shapes}.")
    axis = normalize_axis("stack", axis, inputs[0].ndim + 1)
    return xp.concat([xp.expand_dims(x, axis=axis) for x in inputs], axis=axis)


@decomposition("unstack")
def unstack(xp: Namespace, x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    x = as_array(xp, "unstack", x)
    axis = normalize_axis("unstack", axis, x.ndim)
    if x.ndim == 1:  # Its elements are scalars, and no views.
        return tuple(x[index] for index in range(x.shape[0]))
    return tuple(along(x, axis, index) for index in range(x.shape[axis]))


@decomposition("roll")
def roll(
    xp: Namespace,
    x: Array,
    /,
    shift: int | tuple[int, ...],
    *,
    axis: int | tuple[int, ...] | None = None,
) -> Array:
    x = as_array(xp, "roll", x)
    shifts = as_integers("roll", "shift", shift)
    if axis is None:
        return xp.reshape(roll(xp, flattened(xp, x), sum(shifts), axis=0), x.shape)
    axes = [normalize_axis("roll", a, x.ndim) for a in as_integers("roll", "axis", axis)]
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    elif len(shifts) != len(axes):
        raise ValueError(f"roll: shift {shift} and axis {axis} differ in length.")
    result = x
    for places, a in zip(shifts, axes, strict=True):
        size = x.shape[a]
        if size and (cut := -places % size):
            result = xp.concat([between(result, a, cut, size), between(result, a, 0, cut)], axis=a)
    return fresh(xp, x) if result is x else result


@decomposition("tile")
def tile(xp: Namespace, x: Array, repetitions: Sequence[int], /) -> Array:
    x = as_array(xp, "tile", x)
    counts = normalize_shape("tile", repetitions)
    rank = max(x.ndim, len(counts))
    counts = (1,) * (rank - len(counts)) + counts
    sizes = (1,) * (rank - x.ndim) + tuple(x.shape)
    pairs = list(zip(counts, sizes, strict=True))
    runs = [run for count, size in pairs for run in ((1, count), (size, size))]
    return _spread(xp, x, runs, tuple(count * size for count, size in pairs))


@decomposition("repeat")
def repeat(
    xp: Namespace,
    x: Array,
    repeats: int | Array,
    /,
    *,
    axis: int | None = None,
    total_repeat_length: int | None = None,
) -> Array:
    x = as_array(xp, "repeat", x)
    if axis is None:
        x, axis = flattened(xp, x), 0
    axis = normalize_axis("repeat", axis, x.ndim)
    size = x.shape[axis]
    if isinstance(repeats, list | tuple):
        repeats = np.asarray(as_integers("repeat", "repeats", repeats), dtype=np.int64)
    if (total := total_repeat_length) is not None:
        total = as_count("repeat", "total_repeat_length", total)
        if total and not size:
            raise ValueError(
                f"repeat: axis {axis} is empty, so nothing can fill a length of {total}."
            )
        repeats = xp.asarray(repeats, device=device_of(x))
        repeats = repeats if repeats.ndim else xp.reshape(repeats, (1,))
    if getattr(repeats, "ndim", 0):
        counts = as_array(xp, "repeat", repeats, device_of(x))
        if not xp.isdtype(counts.dtype, ("integral", "bool")):
            raise TypeError(f"repeat: repeats is {counts.dtype}, but must hold integers.")
        if counts.shape not in ((1,), (size,)):
            raise ValueError(
                f"repeat: repeats has shape {tuple(counts.shape)}, but must have one count, or "
                f"one for each of the {size} slices along axis {axis}."
            )
        if total is not None:
            return xp.take(
                x, _some_positions(xp, xp.broadcast_to(counts, (size,)), total), axis=axis
            )
        if counts.shape != (1,):
            return xp.take(x, _repeated_positions(xp, counts), axis=axis)
        repeats = int(counts[0])
    count = as_count("repeat", "repeats", repeats)
    runs = [(n, n) for n in x.shape]
    runs.insert(axis + 1, (1, count))
    return _spread(xp, x, runs, replaced(x.shape, axis, size * count))


def _repeated_positions(xp: Namespace, counts: Array) -> Array:
    """Return each position `i`, `counts[i]` times."""
    device = device_of(counts)
    counts = cast(xp, counts, default_dtype(xp, "indexing", device))
    if counts.shape[0] == 0:
        return counts
    ends = xp.cumulative_sum(counts)
    # One read gives both the result's length and whether the counts are valid.
    total = int(xp.where(xp.any(counts < 0), -1, ends[-1]))
    if total < 0:
        raise ValueError("repeat: repeats holds a negative count.")
    return xp.searchsorted(ends, xp.arange(total, device=device), side="right")


def _some_positions(xp: Namespace, counts: Array, total: int) -> Array:
    """Return the first so many of `_repeated_positions`, padded with the last position."""
    device = device_of(counts)
    counts = cast(xp, counts, index := default_dtype(xp, "indexing", device))
    ranks = xp.arange(total, dtype=index, device=device)
    if not total:
        return ranks
    ends = refused_where(
        xp, counts < 0, xp.cumulative_sum(counts), "repeat: repeats holds a negative count."
    )
    return xp.minimum(xp.searchsorted(ends, ranks, side="right"), counts.shape[0] - 1)


def _spread(xp: Namespace, x: Array, runs: list[tuple[int, int]], shape: tuple[int, ...]) -> Array:
    """Reshape `x` to the first size of each run, broadcast to the second, and copy to `shape`."""
    runs = [run for run in runs if run != (1, 1)]
    narrow = xp.reshape(x, tuple(size for size, _ in runs))
    return xp.reshape(fresh(xp, xp.broadcast_to(narrow, tuple(size for _, size in runs))), shape)
