"""Reads a key that holds arrays or bools, by NumPy's rules."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from xpdispatch.backends.opencl.graph.layout import Layout, Shape, Strides
from xpdispatch.backends.opencl.graph.selection import select
from xpdispatch.backends.opencl.ops.arguments import common_context
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import refuse_masked

Values: TypeAlias = Array | np.ndarray[Any, Any]


class Pick(NamedTuple):
    """Integers or a mask, on the device or the host, and the axes that they index."""

    values: Values
    axis: int
    """The first of those axes, as the caller counts them."""
    sizes: Shape
    strides: Strides

    @property
    def is_mask(self) -> bool:
        """Whether the values are bools."""
        return self.values.dtype.kind == "b"


class Key(NamedTuple):
    """A key's arrays, and the view of the axes that they leave."""

    picks: list[Pick]
    rest: Layout
    place: int
    """How many axes of `rest` come before the arrays' own in the result."""


def as_index(op_name: str, x: Array, index: Any) -> Values:
    """Return an index as an array of integers or bools, wherever it lives."""
    values = index
    if not isinstance(index, Array):
        refuse_masked(op_name, index)
    if isinstance(index, list | tuple) and any(isinstance(each, Array) for each in index):
        values = xp.asarray(index, device=x.device)
    elif isinstance(index, list | tuple | range | int | np.generic):
        try:
            values = np.asarray(index)
        except ValueError as error:
            raise ValueError(f"{op_name}: the indices are not a regular array: {error}") from None
        values = values if values.size else values.astype(np.int64)
    is_array = isinstance(values, Array | np.ndarray)
    if not is_array or values.dtype.kind not in "biu":
        raise IndexError(
            f"{op_name}: cannot index with {type(index).__name__}"
            f"{f' of {values.dtype}' if is_array else ''}. An index is an integer of at most 64 "
            "bits, a slice, None, an ellipsis, or an array of integers or bools."
        )
    common_context(op_name, (x, values))
    result: Values = values
    return result


def _item(x: Array, index: Any) -> Any:
    if index is None or index is ... or isinstance(index, slice):
        return index
    if hasattr(index, "__index__") and not isinstance(index, bool | np.bool_ | Array | np.ndarray):
        return operator.index(index)
    return as_index("index", x, index)


def _axes_used(item: Any) -> int:
    if isinstance(item, Array | np.ndarray):
        return item.ndim if item.dtype.kind == "b" else 1
    return 0 if item is None or item is ... else 1


def parse(x: Array, key: tuple[Any, ...]) -> Key:
    """Apply the basic parts of a key, and match its arrays to their axes."""
    items = [_item(x, index) for index in key]
    used, ellipses = sum(map(_axes_used, items)), sum(item is ... for item in items)
    if used > x.ndim or ellipses > 1:
        raise IndexError(
            f"index: a key for {used} axes with {ellipses} ellipses does not suit an array of "
            f"shape {x._shape}. Give at most one index for each axis, and at most one ellipsis."
        )
    extents, steps, _ = layout = x._where()
    picks: list[Pick] = []
    basic: list[Any] = []
    advanced: list[int] = []
    axis = kept = place = 0
    for position, item in enumerate(items):
        width = x.ndim - used if item is ... else _axes_used(item)
        if isinstance(item, Array | np.ndarray | int):
            place = place if advanced else kept
            advanced.append(position)
        else:
            kept += 1 if item is None else width
        if isinstance(item, Array | np.ndarray):
            pick = Pick(item, axis, extents[axis : axis + width], steps[axis : axis + width])
            if pick.is_mask and item.shape != pick.sizes:
                _check_mask(pick, x._shape)
            picks.append(pick)
            basic += [0] * width
            # Index 0 drops an axis and moves nothing, and must do so to an empty axis too.
            sizes = (*layout.shape[:axis], *(1,) * width, *extents[axis + width :])
            layout = layout._replace(shape=sizes) if 0 in pick.sizes else layout
        else:
            basic.append(item)
        axis += width
    are_adjacent = advanced[-1] - advanced[0] < len(advanced)
    return Key(picks, select(layout, tuple(basic)), place if are_adjacent else 0)


def _check_mask(pick: Pick, shape: Shape) -> None:
    # NumPy lets a mask's empty axis stand for an axis of any length.
    if any(n not in (0, size) for n, size in zip(pick.values.shape, pick.sizes, strict=True)):
        raise IndexError(
            f"index: a mask of shape {pick.values.shape} does not match an array of shape "
            f"{shape} from axis {pick.axis} on. Give it the shape {pick.sizes}."
        )
