"""Reads the key of `x[key]` by NumPy's rules, for any array type."""

from __future__ import annotations

import math
import operator
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np

from xpdispatch.ops.checks import broadcast_shapes, refuse_masked
from xpdispatch.ops.indexing.kinds import kind_of

_MAX_RANK: Final = 64

Shape: TypeAlias = tuple[int, ...]
ArrayType: TypeAlias = type | tuple[type, ...]


class Layout(NamedTuple):
    """Where a view's elements lie, counted in elements. An axis of length 1 has stride 0."""

    shape: Shape
    strides: tuple[int, ...]
    offset: int


class Pick(NamedTuple):
    """Integers or a mask, on the device or the host, and the axes that they index."""

    values: Any
    axis: int
    """The first of those axes, as the caller counts them."""
    sizes: Shape
    strides: tuple[int, ...]

    @property
    def is_mask(self) -> bool:
        """Whether the values are bools."""
        return kind_of(self.values) == "b"


class Key(NamedTuple):
    """A key's arrays, and the view of the axes that they leave."""

    picks: list[Pick]
    rest: Layout
    place: int
    """How many axes of `rest` come before the arrays' own in the result."""

    @property
    def has_only_scalars(self) -> bool:
        """Whether any arrays are integers that NumPy would have as scalars, which select views."""
        return all(getattr(p.values, "_is_scalar", False) and not p.is_mask for p in self.picks)


def in_c_order(shape: Shape) -> Layout:
    """Return the layout of a whole array."""
    strides = (0 if n == 1 else math.prod(shape[axis + 1 :]) for axis, n in enumerate(shape))
    return Layout(shape, tuple(strides), 0)


def parse_key(op_name: str, layout: Layout, key: tuple[Any, ...], own: ArrayType = ()) -> Key:
    """Apply the basic parts of a key to a layout, and match its arrays to their axes.

    Arrays of the type `own` stay as they are, and other sequences become ndarrays. Their integers
    are for the caller to check.
    """
    sizes, steps, offset = layout
    items = [_item(op_name, index, own) for index in key]
    widths = [*map(_axes_used, items)]
    used, ellipses = sum(widths), [item is ... for item in items].count(True)
    if used > len(sizes) or ellipses > 1:
        raise IndexError(
            f"{op_name}: a key for {used} axes with {ellipses} ellipses does not suit an array of "
            f"shape {sizes}. Give at most one index for each axis, and at most one ellipsis."
        )
    shape: list[int] = []
    strides: list[int] = []
    picks: list[Pick] = []
    advanced: list[int] = []
    axis = place = 0
    for position, (item, width) in enumerate(zip(items, widths)):
        if item is None:
            shape.append(1)
            strides.append(0)
        elif item is ...:
            width = len(sizes) - used
            shape += sizes[axis : axis + width]
            strides += steps[axis : axis + width]
        elif type(item) is slice:
            span = _span(op_name, item, axis, sizes[axis])
            shape.append(len(span))
            strides.append(0 if len(span) == 1 else steps[axis] * span.step)
            offset += span.start * steps[axis]
        else:
            place = place if advanced else len(shape)
            advanced.append(position)
            if type(item) is not int:
                picks.append(_pick(op_name, item, axis, width, layout))
            elif -sizes[axis] <= item < sizes[axis]:
                offset += item % sizes[axis] * steps[axis]
            else:
                raise out_of_range(op_name, axis, sizes[axis], item)
        axis += width
    rest = Layout((*shape, *sizes[axis:]), (*strides, *steps[axis:]), offset)
    if len(rest.shape) > _MAX_RANK:
        raise IndexError(f"{op_name}: {key} would give shape {sizes} more than {_MAX_RANK} axes.")
    are_adjacent = bool(advanced) and advanced[-1] - advanced[0] < len(advanced)
    return Key(picks, rest, place if are_adjacent else 0)


def as_index(op_name: str, index: Any, own: ArrayType) -> Any:
    """Return an index as integers or bools, in an array of the type `own` or in an ndarray."""
    values = index
    if not isinstance(index, own):
        refuse_masked(op_name, index)
        if isinstance(index, list | tuple | range | int | np.generic):
            values = _from_python(op_name, index, own)
    is_array = isinstance(values, (own, np.ndarray))
    if not is_array or kind_of(values) not in "biu":
        raise IndexError(
            f"{op_name}: cannot index with {type(index).__name__}"
            f"{f' of {values.dtype}' if is_array else ''}. An index is an integer of at most 64 "
            "bits, a slice, None, an ellipsis, or an array of integers or bools."
        )
    return values


def picked_shape(op_name: str, shapes: list[Shape]) -> Shape:
    """Return the shape that a key's index arrays broadcast to."""
    try:
        return broadcast_shapes(op_name, *shapes) if len(shapes) > 1 else shapes[0]
    except ValueError:
        raise IndexError(
            f"{op_name}: index arrays of shapes {shapes} do not broadcast together. "
            "A mask counts as a vector as long as its number of True elements."
        ) from None


def out_of_range(op_name: str, axis: int, size: int, index: object) -> IndexError:
    """Return the error of an index that its axis does not have."""
    return IndexError(f"{op_name}: index {index} is out of range for axis {axis} of size {size}.")


def extra_axes(given: Shape, shape: Shape) -> int:
    """Check an assigned value's shape against its target's, and count the leading 1s to drop."""
    extra = max(len(given) - len(shape), 0)
    pairs = zip(reversed(given), (*reversed(shape), *(1,) * extra), strict=False)
    if any(size not in (1, wanted) for size, wanted in pairs):
        raise ValueError(
            f"assignment: cannot broadcast a value of shape {given} into shape {shape}. "
            "Counted from the end, each of the value's sizes must be 1 or the target's."
        )
    return extra


def _from_python(op_name: str, index: Any, own: ArrayType) -> Any:
    for each in index if isinstance(index, list | tuple) else ():
        if isinstance(each, own):
            inner: Any = each
            return inner.__array_namespace__().asarray(index, device=inner.device)
    try:
        values = np.asarray(index)
    except ValueError as error:
        raise ValueError(f"{op_name}: the indices are not a regular array: {error}") from None
    return values if values.size else values.astype(np.int64)


def _item(op_name: str, index: Any, own: ArrayType) -> Any:
    """Return a part of a key as None, an ellipsis, a slice, an int or an array."""
    if index is None or index is ... or type(index) is slice:
        return index
    if not isinstance(index, (own, np.ndarray, bool, np.bool_)) and hasattr(index, "__index__"):
        return int(operator.index(index))
    return as_index(op_name, index, own)


def _axes_used(item: Any) -> int:
    if item is None or item is ...:
        return 0
    is_mask = type(item) not in (int, slice) and kind_of(item) == "b"
    return len(item.shape) if is_mask else 1


def _span(op_name: str, item: slice, axis: int, size: int) -> range:
    try:
        return range(size)[item]
    except (TypeError, ValueError) as error:
        raise type(error)(f"{op_name}: {item} on axis {axis}: {error}") from None


def _pick(op_name: str, values: Any, axis: int, width: int, layout: Layout) -> Pick:
    axes = slice(axis, axis + width)
    pick = Pick(values, axis, layout.shape[axes], layout.strides[axes])
    # NumPy lets a mask's empty axis stand for an axis of any length.
    if pick.is_mask and any(n not in (0, size) for n, size in zip(values.shape, pick.sizes)):
        raise IndexError(
            f"{op_name}: a mask of shape {values.shape} does not match an array of shape "
            f"{layout.shape} from axis {axis} on. Give it the shape {pick.sizes}."
        )
    return pick
