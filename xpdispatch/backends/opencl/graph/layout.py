"""Arithmetic on shapes, strides and offsets, all counted in elements."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Final, TypeAlias

from xpdispatch.plugin import Layout as Layout

MAX_RANK: Final = 64

Shape: TypeAlias = tuple[int, ...]
Strides: TypeAlias = tuple[int, ...]


def c_order(shape: Shape) -> Strides:
    """Return the strides of C order. Planning calls this: its sizes must stay out of caches."""
    strides, step = [], 1
    for extent in reversed(shape):
        strides.append(0 if extent == 1 else step)
        step *= extent
    return tuple(reversed(strides))


contiguous_strides: Final = lru_cache(maxsize=4096)(c_order)


@lru_cache(maxsize=4096)
def contiguous(shape: Shape) -> Layout:
    """Return the layout of a whole buffer."""
    return Layout(shape, contiguous_strides(shape), 0)


def broadcast_strides(strides: Strides, ndim: int) -> Strides:
    """Return the strides that repeat a layout along new leading axes and its unit axes."""
    return (0,) * (ndim - len(strides)) + strides


def coalesce(shape: Shape, strides: Sequence[Strides]) -> tuple[Shape, list[Strides]]:
    """Drop unit axes, and merge neighbours that every set of strides walks as one."""
    extents: list[int] = []
    columns: list[list[int]] = []
    for axis, extent in enumerate(shape):
        if extent == 1:
            continue
        column = [each[axis] for each in strides]
        if extents and columns[-1] == [stride * extent for stride in column]:
            extents[-1] *= extent
            columns[-1] = column
        else:
            extents.append(extent)
            columns.append(column)
    return tuple(extents), [tuple(c[i] for c in columns) for i in range(len(strides))]


def _digits(position: int, shape: Shape) -> list[int]:
    digits = []
    for extent in reversed(shape[1:]):
        position, digit = divmod(position, extent)
        digits.append(digit)
    return [position, *digits[::-1]] if shape else []


def compose(walk: Layout, layout: Layout) -> Layout | None:
    """Follow `walk`, which counts a view's elements in C order, through to that view's buffer.

    Return None if no strides describe the result: one of the walk's axes would have to carry from
    one of the view's axes into another.
    """
    domain, steps, start = walk
    shape, (strides,) = coalesce(layout.shape, [layout.strides])
    origin = _digits(start, shape)
    low, high = origin[:], origin[:]
    result = []
    for extent, step in zip(domain, steps, strict=True):
        stride = 0
        for axis, digit in enumerate(_digits(start + step, shape) if step else ()):
            move = digit - origin[axis]
            (high if move > 0 else low)[axis] += move * (extent - 1)
            stride += move * strides[axis]
        result.append(stride)
    if any(a < 0 or b >= extent for a, b, extent in zip(low, high, shape, strict=True)):
        return None
    first = sum(digit * stride for digit, stride in zip(origin, strides, strict=True))
    return Layout(domain, tuple(result), layout.offset + first)


def reshaped(layout: Layout, shape: Shape) -> Layout | None:
    """Return a non-empty view's elements in another shape, or None if that takes a copy."""
    strides = _reshaped(layout[0], layout[1], shape)
    return None if strides is None else tuple.__new__(Layout, (shape, strides, layout[2]))


@lru_cache(maxsize=4096)
def _reshaped(old: Shape, strides: Strides, shape: Shape) -> Strides | None:
    found = compose(contiguous(shape), Layout(old, strides, 0))
    return None if found is None else found.strides


def span(layout: tuple[Shape, Strides, int], below: int = 0) -> tuple[int, int]:
    """Return the first and last position reached, by the axes with strides under any `below`."""
    shape, strides, low = layout
    high = low
    for extent, stride in zip(shape, strides):
        if below and abs(stride) >= below:
            continue
        if stride > 0:
            high += stride * (extent - 1)
        else:
            low += stride * (extent - 1)
    return low, high


@lru_cache(maxsize=4096)
def reach(shape: Shape, strides: Strides) -> tuple[int, int]:
    """Return a view's `span`, counted from its offset."""
    return span((shape, strides, 0))


def as_block(layout: Layout, shape: Shape) -> tuple[Shape, Shape] | None:
    """Return the start and shape of the block of an array's indices that a view has, if it is one.

    The view must also take them in C order.
    """
    extents, start = [1] * len(shape), _digits(layout.offset, shape)
    axes = iter(enumerate(contiguous_strides(shape)))
    for extent, stride in zip(layout.shape, layout.strides, strict=True):
        if extent > 1:
            axis = next((axis for axis, own in axes if own == stride), None)
            if axis is None or start[axis] + extent > shape[axis]:
                return None
            extents[axis] = extent
    return tuple(start), tuple(extents)


def may_overlap(a: Layout, b: Layout) -> bool:
    """Return False only if two non-empty views of one buffer share no element."""
    return _may_overlap(a[0], a[1], b[0], b[1], b[2] - a[2])


@lru_cache(maxsize=4096)
def _may_overlap(
    a_shape: Shape, a_strides: Strides, b_shape: Shape, b_strides: Strides, distance: int
) -> bool:
    a, b = (a_shape, a_strides, 0), (b_shape, b_strides, distance)
    (a_low, a_high), (b_low, b_high) = span(a), span(b)
    if a_high < b_low or b_high < a_low:
        return False
    # Interleaved views, such as blocks of columns, keep apart modulo a row's length.
    strides = {*map(abs, a_strides + b_strides)}
    for period in strides:
        if period > 1 and all(s < period or s % period == 0 for s in strides):
            (a_low, a_high), (b_low, b_high) = span(a, period), span(b, period)
            gap = (b_low - a_low) % period
            if a_high - a_low < gap and gap + b_high - b_low < period:
                return False
    return True
