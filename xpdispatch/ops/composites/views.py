"""Rearranging and splitting arrays. Where NumPy gives a view, so do these."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from xpdispatch.ops.checks import (
    as_integer,
    as_integers,
    normalize_axes,
    normalize_axis,
    normalize_shape,
)
from xpdispatch.ops.composites.arguments import array_of, arrays_of, check_rank, with_rank
from xpdispatch.ops.composites.memory import is_fortran, order_letter, stand_in
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import (
    along,
    check_choice,
    device_of,
    flattened,
    fresh,
    replaced,
)
from xpdispatch.ops.types import Array, ArrayLike, Namespace


@composite()
def ravel(xp: Namespace, a: ArrayLike, order: str = "C") -> Array:
    """Return the elements along one axis: a view, if they are contiguous in that order."""
    x, order = array_of(xp, a), order_letter("ravel", order)
    if order == "K":
        # A broadcast axis has no place in memory, and keeps its own.
        strides = stand_in(x).strides
        in_memory = [axis for axis, step in enumerate(strides) if step]
        slowest = iter(sorted(in_memory, key=lambda axis: -abs(strides[axis])))
        x = xp.transpose(x, [next(slowest) if i in in_memory else i for i in range(x.ndim)])
    elif is_fortran(x, order):
        x = xp.transpose(x)
    flat = xp.reshape(x, (math.prod(x.shape),))
    return flat if stand_in(flat).flags.c_contiguous else fresh(xp, flat)


@composite()
def swapaxes(xp: Namespace, a: ArrayLike, axis1: int, axis2: int) -> Array:
    """Return a view with two axes exchanged."""
    x = array_of(xp, a)
    axes = list(range(x.ndim))
    first, second = (normalize_axis("swapaxes", axis, x.ndim) for axis in (axis1, axis2))
    axes[first], axes[second] = second, first
    return xp.permute_dims(x, tuple(axes))


@composite()
def rollaxis(xp: Namespace, a: ArrayLike, axis: int, start: int = 0) -> Array:
    """Return a view with an axis moved to just before the axis `start`."""
    x = array_of(xp, a)
    axis = normalize_axis("rollaxis", axis, x.ndim)
    start = start if start == x.ndim else normalize_axis("rollaxis", start, x.ndim)
    return xp.moveaxis(x, axis, start - (axis < start))


@composite()
def fliplr(xp: Namespace, m: ArrayLike) -> Array:
    """Return a view with the second axis reversed."""
    return xp.flip(array_of(xp, m), axis=1)


@composite()
def flipud(xp: Namespace, m: ArrayLike) -> Array:
    """Return a view with the first axis reversed."""
    return xp.flip(array_of(xp, m), axis=0)


@composite()
def rot90(xp: Namespace, m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """Return a view after `k` quarter turns, from the first of two axes towards the second."""
    x, turns = array_of(xp, m), as_integer("rot90", "k", k) % 4
    if len(plane := normalize_axes("rot90", axes, x.ndim)) != 2:
        raise ValueError(f"rot90: axes is {axes}, but must name two.")
    if turns % 2:
        return xp.swapaxes(xp.flip(x, axis=plane[turns == 1]), *plane)
    return xp.flip(x, axis=plane) if turns else x[...]


@composite()
def diagonal(xp: Namespace, a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """Return the diagonals between two axes, along a new last axis."""
    matrices = xp.moveaxis(array_of(xp, a), (axis1, axis2), (-2, -1))
    return xp.linalg.diagonal(matrices, offset=offset)


@composite()
def atleast_1d(xp: Namespace, *arys: ArrayLike) -> Any:
    """Give an array, or each of several, one axis if it has none."""
    return _one_or_all([with_rank(xp, x, 1) for x in arrays_of(xp, *arys)])


@composite()
def atleast_2d(xp: Namespace, *arys: ArrayLike) -> Any:
    """Give an array, or each of several, leading axes until it has two."""
    return _one_or_all([with_rank(xp, x, 2) for x in arrays_of(xp, *arys)])


@composite()
def atleast_3d(xp: Namespace, *arys: ArrayLike) -> Any:
    """Give an array, or each of several, three axes: `(n,)` becomes `(1, n, 1)`."""
    arrays = arrays_of(xp, *arys)
    return _one_or_all([x if x.ndim > 2 else with_rank(xp, x, 2)[..., None] for x in arrays])


def _one_or_all(arrays: list[Array]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


@composite()
def array_split(
    xp: Namespace, ary: ArrayLike, indices_or_sections: Any, axis: int = 0
) -> list[Array]:
    """Cut an axis at some indices, or into that many views of nearly equal length."""
    x = array_of(xp, ary)
    axis = normalize_axis("array_split", axis, x.ndim)
    bounds: list[int | None]
    if not _is_count(indices_or_sections):
        bounds = [0, *np.asarray(indices_or_sections).tolist(), None]
    elif (count := int(indices_or_sections)) > 0:
        size, extra = divmod(x.shape[axis], count)
        bounds = [0, *accumulate(size + (i < extra) for i in range(count))]
    else:
        raise ValueError(f"array_split: got {count} sections. Ask for at least one.")
    return [along(x, axis, slice(*pair)) for pair in pairwise(bounds)]


@composite()
def split(xp: Namespace, ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Cut an axis at some indices, or into that many views of equal length."""
    x = array_of(xp, ary)
    pieces: list[Array] = xp.array_split(x, indices_or_sections, axis)
    if _is_count(indices_or_sections) and x.shape[axis] % len(pieces):
        raise ValueError(
            f"split: axis {axis} of shape {tuple(x.shape)} has no {len(pieces)} equal parts. "
            "Use array_split."
        )
    return pieces


def _is_count(value: Any) -> bool:
    return not isinstance(value, Sequence) and not getattr(value, "ndim", 0)


@composite()
def hsplit(xp: Namespace, ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` the second axis, or a vector's only one."""
    x = array_of(xp, ary)
    return [*xp.split(x, indices_or_sections, 1 if x.ndim > 1 else 0)]


@composite()
def vsplit(xp: Namespace, ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` the first of two or more axes."""
    check_rank("vsplit", x := array_of(xp, ary), 2)
    return [*xp.split(x, indices_or_sections)]


@composite()
def dsplit(xp: Namespace, ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` the third axis."""
    return [*xp.split(ary, indices_or_sections, 2)]


@composite()
def trim_zeros(xp: Namespace, filt: ArrayLike, trim: str = "fb", axis: Any = None) -> Array:
    """Return a view without the zeros at the front ("f") or the back ("b") of some axes."""
    x = array_of(xp, filt)
    check_choice("trim_zeros", "trim", trim := trim.lower(), ("fb", "bf", "f", "b"))
    key = [slice(None)] * x.ndim
    for each in normalize_axes("trim_zeros", axis, x.ndim):
        (kept,) = xp.nonzero(xp.any(x, axis=tuple(i for i in range(x.ndim) if i != each)))
        if kept.shape[0]:
            start = int(kept[0]) if "f" in trim else None
            key[each] = slice(start, int(kept[-1]) + 1 if "b" in trim else None)
        else:
            key[each] = slice(0)
    return x[tuple(key)] if key else x


def _windows(
    shape: Sequence[int], window_shape: Any, axis: Any, writeable: bool
) -> list[tuple[int, int]]:
    """Check the arguments of `sliding_window_view`, and return each window's axis and width."""
    name = "lib.stride_tricks.sliding_window_view"
    if writeable:
        raise ValueError(f"{name}: windows overlap, so cannot be writeable. Write to the array.")
    widths, counts = normalize_shape(name, window_shape), list(shape)
    axes = range(len(shape)) if axis is None else as_integers(name, "axis", axis)
    if len(axes) != len(widths):
        raise ValueError(f"{name}: window_shape is {widths}, but needs {len(axes)} sizes.")
    windows = [(normalize_axis(name, a, len(shape)), width) for a, width in zip(axes, widths)]
    for each, width in windows:
        if width > counts[each]:
            raise ValueError(f"{name}: a window of {widths} is too large for {tuple(shape)}.")
        counts[each] -= width - 1
    return windows


@composite("lib.stride_tricks")
def sliding_window_view(
    xp: Namespace,
    x: ArrayLike,
    window_shape: Any,
    axis: Any = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """Return every window of a shape, along new last axes. The result is for reading only."""
    x = array_of(xp, x)
    for each, width in _windows(x.shape, window_shape, axis, writeable):
        count = x.shape[each] - width + 1
        starts, steps = (xp.arange(n, device=device_of(x)) for n in (count, width))
        taken = xp.take(x, flattened(xp, starts[:, None] + steps), axis=each)
        x = xp.moveaxis(xp.reshape(taken, replaced(x.shape, each, count, width)), each + 1, -1)
    return x
