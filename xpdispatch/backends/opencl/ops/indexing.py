"""Indexing and assignment with integers and slices, and in-place updates."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.backends.opencl.array import HOOKS, Array
from xpdispatch.backends.opencl.dtypes import CANONICAL, DType
from xpdispatch.backends.opencl.engine.evaluate import LOCK
from xpdispatch.backends.opencl.graph.layout import Layout, Shape
from xpdispatch.backends.opencl.ops.arguments import (
    PYTHON_SCALARS,
    as_array,
    as_number,
    cast,
    common_context,
    filled,
    upload,
)
from xpdispatch.backends.opencl.ops.creation import MAX_RANK
from xpdispatch.backends.opencl.ops.manipulation import broadcast_to, reshape

_BASIC = {int, slice, type(None), type(...)}
_NUMBERS = {*PYTHON_SCALARS, *(dtype.type for dtype in CANONICAL)}


def _is_basic(index: Any) -> bool:
    kind = index.__class__
    if kind is int or kind is slice or index is None or index is ...:
        return True
    return isinstance(index, int | np.integer) and kind is not bool


def select(layout: Layout, key: tuple[Any, ...]) -> Layout:
    """Apply a key of integers, slices, None and at most one ellipsis."""
    extents, steps, offset = layout
    ellipses = key.count(...)
    spare = len(extents) - len(key) + key.count(None) + ellipses
    if spare < 0 or ellipses > 1:
        raise IndexError(
            f"index: {key} does not suit an array of shape {extents}. "
            "Give at most one index for each axis, and at most one ellipsis."
        )
    shape: list[int] = []
    strides: list[int] = []
    axis = 0
    for index in key:
        if index is None:
            shape.append(1)
            strides.append(0)
            continue
        if index is ...:
            shape += extents[axis : axis + spare]
            strides += steps[axis : axis + spare]
            axis += spare
            continue
        extent, stride = extents[axis], steps[axis]
        if index.__class__ is slice:
            try:
                start, stop, step = index.indices(extent)
            except (TypeError, ValueError) as error:
                raise type(error)(f"index: {index} on axis {axis}: {error}") from None
            length = stop - start if step == 1 and start <= stop else len(range(start, stop, step))
            shape.append(length)
            strides.append(0 if length == 1 else stride * step)
            offset += start * stride
        elif -extent <= index < extent:
            offset += int(index) % extent * stride
        else:
            raise IndexError(f"index: {index} is out of range for axis {axis} of shape {extents}.")
        axis += 1
    shape += extents[axis:]
    strides += steps[axis:]
    if len(shape) > MAX_RANK:
        raise IndexError(f"index: {key} would give shape {extents} more than {MAX_RANK} axes.")
    return tuple.__new__(Layout, (tuple(shape), tuple(strides), offset))


def _row(layout: Layout, index: int) -> Layout:
    """Return `select(layout, (index,))`, sooner: loops over the first axis are common."""
    shape, strides, offset = layout
    if not -shape[0] <= index < shape[0]:
        return select(layout, (index,))
    return tuple.__new__(Layout, (shape[1:], strides[1:], offset + index % shape[0] * strides[0]))


def getitem(x: Array, key: Any) -> Array:
    """Return `x[key]`."""
    if type(key) is int and len(x._shape) > 1:
        return x._view(_row(x._layout if x._node is None else x._where(), key))
    key = key if isinstance(key, tuple) else (key,)
    if not _BASIC.issuperset(map(type, key)) and not all(map(_is_basic, key)):
        gathered: Array = HOOKS["gather"](x, key)
        return gathered
    view = x._view(select(x._layout if x._node is None else x._where(), key))
    # One element is a value, as NumPy's scalar is, so `x[i], x[j] = x[j], x[i]` swaps.
    return view if view._shape or ... in key else view.copy()


def setitem(x: Array, key: Any, value: Any) -> None:
    """Do `x[key] = value`."""
    is_alike = type(value) is Array and value._dtype is x._dtype and value._context is x._context
    if is_alike and type(key) is int and x._shape and value._shape == x._shape[1:]:
        layout = x._layout if x._node is None else x._where()
        if 0 in layout[1]:
            x._check_writable("assignment")
        x._view(_row(layout, key))._write(value._node or value._read())
        return
    key = key if isinstance(key, tuple) else (key,)
    if not all(map(_is_basic, key)):
        with LOCK:  # Another thread's write to other elements may move the buffer.
            HOOKS["scatter"](x, key, value)
        if x._node is None and x._storage.is_exported:
            x._context.finish()
        return
    x._check_writable("assignment")
    layout = select(x._where(), key)
    if not layout.shape and type(value) in _NUMBERS:
        data = as_number("assignment", value, x._dtype).tobytes()
        if x._shared().patch(layout, data):
            return
    is_view = isinstance(value, Array) and value._node is None and x._node is None
    if is_view and value._storage is x._storage and value._layout == layout:
        return  # The end of `x[key] += y`.
    source = assigned_value(x, value, layout.shape)
    (x if layout == x._where() else x._view(layout))._write(source._read())


def assigned_value(x: Array, value: Any, shape: Shape) -> Array:
    """Return what is assigned to a part of `x`, with its dtype and that part's shape."""
    context, dtype = common_context("assignment", (x, value)), x._dtype
    if isinstance(value, (*PYTHON_SCALARS, np.number, np.bool_)):
        return filled("assignment", context, shape, value, dtype)
    if isinstance(value, np.ndarray | list | tuple) and not np.iscomplexobj(value):
        value = upload("assignment", context, value, dtype)
    source = as_array("assignment", context, value)
    if source._dtype.kind == "c" and dtype.kind not in "bc":
        raise _unsafe_cast("assignment", source._dtype, dtype)
    given = source._shape
    extra = max(len(given) - len(shape), 0)
    pairs = zip(reversed(given), (*reversed(shape), *(1,) * extra), strict=False)
    if any(size not in (1, wanted) for size, wanted in pairs):
        raise ValueError(
            f"assignment: cannot broadcast a value of shape {given} into shape {shape}. "
            "Counted from the end, each of the value's sizes must be 1 or the target's."
        )
    source = cast(reshape(source, given[extra:]) if extra else source, dtype)
    return source if source._shape == shape else broadcast_to(source, shape)


def _unsafe_cast(op_name: str, source: DType, target: DType) -> TypeError:
    return TypeError(
        f"{op_name}: cannot cast {source} values to the array's dtype, {target}. "
        "Convert one of them with xp.astype."
    )


def update(op_name: str, x: Array, result: Array) -> Array:
    """Finish an in-place operator."""
    if result._shape != x._shape:
        raise ValueError(
            f"{op_name}: cannot store a result of shape {result._shape} in place in an array "
            f"of shape {x._shape}. Assign it to a new name instead."
        )
    if result._dtype is not x._dtype and not np.can_cast(result._dtype, x._dtype, "same_kind"):
        raise _unsafe_cast(op_name, result._dtype, x._dtype)
    if x._node is None:
        x._check_writable(op_name)
    x._write(cast(result, x._dtype)._read())
    return x


HOOKS.update(getitem=getitem, setitem=setitem, update=update)
# Loops index all the time, so the operators skip the hooks once there is something to call.
Array.__getitem__, Array.__setitem__ = getitem, setitem  # type: ignore[method-assign]
