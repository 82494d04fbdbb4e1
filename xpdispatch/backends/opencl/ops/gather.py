"""Indexing and assignment with arrays, `take` and `take_along_axis`.

Every key is reduced to one array of indices into one axis, which is all that the kernels know.
"""

from __future__ import annotations

import struct
from math import gcd, prod
from typing import Any, Final, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.array import HOOKS, Array
from xpdispatch.backends.opencl.dtypes import INT64
from xpdispatch.backends.opencl.eager import Operand, dense, new_array, strided, writable
from xpdispatch.backends.opencl.engine.faults import Flag
from xpdispatch.backends.opencl.graph.layout import (
    Layout,
    Shape,
    Strides,
    broadcast_strides,
    coalesce,
    contiguous_strides,
)
from xpdispatch.backends.opencl.graph.selection import select
from xpdispatch.backends.opencl.kernels.gather import CPU_CHUNK, Walk
from xpdispatch.backends.opencl.ops.arguments import as_arrays, upload
from xpdispatch.backends.opencl.ops.indexing import assigned_value
from xpdispatch.backends.opencl.ops.keys import Key, Pick, as_index, parse
from xpdispatch.backends.opencl.ops.nonzero import flat_nonzero, unravel
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.sizes import checked_shape
from xpdispatch.plugin import broadcast_shapes, normalize_axis

_LONG_SLICE: Final = 64
"""On a CPU, slices shorter than this take less time to write in order than to claim."""


class _Index(NamedTuple):
    """Indices on the device, into one axis."""

    values: Array
    size: int
    step: int
    flag: Flag | None = None
    """What will report an index out of range. None if there can be none."""
    offset: int = 0
    """Where index 0 lies, from the first element of the view."""
    reports: tuple[Flag, ...] = ()
    """The flags of the arrays that were joined into this one."""

    @property
    def flag_buffer(self) -> Buffer | None:
        """Where a kernel reports an index out of range."""
        return self.flag.buffer if self.flag else None

    @property
    def flags(self) -> tuple[Flag, ...]:
        """The errors that a result inherits."""
        return self.reports or ((self.flag,) if self.flag else ())


def _out_of_range(op_name: str, index: int, axis: int, size: int) -> IndexError:
    return IndexError(f"{op_name}: index {index} is out of range for axis {axis} of size {size}.")


def _integers(op_name: str, context: Context, pick: Pick, is_used: bool = True) -> _Index:
    """Check host indices now, or arrange for the kernel to check those on the device."""
    values, axis, (size,), (step,) = pick
    if isinstance(values, Array):
        is_unsigned = values.dtype.kind == "u"

        def describe(index: int) -> IndexError:
            return _out_of_range(op_name, index % 2**64 if is_unsigned else index, axis, size)

        # An assignment that failed changed nothing, so its array is sound once that is known.
        return _Index(values, size, step, Flag(context, describe, once=op_name == "assignment"))
    if values.size and (is_used or not values.ndim):
        for index in (int(values.max()), int(values.min())):
            if not -size <= index < size:
                raise _out_of_range(op_name, index, axis, size)
    return _Index(upload(op_name, context, values), size, step)


def _mask_indices(context: Context, pick: Pick) -> list[_Index]:
    mask = pick.values
    if isinstance(mask, Array):
        positions = flat_nonzero(mask)
    else:
        positions = upload("index", context, np.flatnonzero(mask), INT64)
    sizes, (steps,) = coalesce(pick.sizes, [pick.strides])
    if not sizes or not positions.size:
        return [_Index(positions, 1, 0)]
    return list(map(_Index, unravel(positions, sizes), sizes, steps))


def _reduce(op_name: str, context: Context, picks: list[Pick]) -> _Index:
    """Return one array of indices that stands for all of a key's."""
    masks = [index for pick in picks if pick.is_mask for index in _mask_indices(context, pick)]
    integers = [pick for pick in picks if not pick.is_mask]
    shapes = [each.values.shape for each in masks] + [each.values.shape for each in integers]
    try:
        shape = broadcast_shapes(op_name, *shapes) if len(shapes) > 1 else shapes[0]
    except ValueError:
        raise IndexError(
            f"{op_name}: index arrays of shapes {shapes} do not broadcast together. "
            "A mask counts as a vector as long as its number of True elements."
        ) from None
    indices = masks + [_integers(op_name, context, pick, 0 not in shape) for pick in integers]
    return indices[0] if len(indices) == 1 else _join(op_name, context, indices, shape)


def _join(op_name: str, context: Context, indices: list[_Index], shape: Shape) -> _Index:
    unit = gcd(*(index.step for index in indices)) or 1
    reaches = [max(index.size - 1, 0) * index.step // unit for index in indices]
    origin = -sum(reach for reach in reaches if reach < 0)
    operands = [strided(index.values) for index in indices]
    joint, out = new_array(context, checked_shape(op_name, shape, INT64), INT64, *operands)
    for i, (index, source) in enumerate(zip(indices, operands, strict=True)):
        _index_walk(index._replace(step=index.step // unit), source, shape).launch(
            context,
            "join",
            op_name,
            source.buffer,
            out,
            struct.pack("q", -1 if i else origin),
            index.flag_buffer,
        )
    flags = tuple(flag for index in indices for flag in index.flags)
    return _Index(joint, sum(map(abs, reaches)) + 1, unit, None, -origin * unit, flags)


def _index_walk(index: _Index, source: Operand, shape: Shape) -> Walk:
    """Return the walk of the indices alone, broadcast to `shape`."""
    rank = len(shape)
    strides = ((0,) * rank, broadcast_strides(source.strides, rank), contiguous_strides(shape))
    return Walk(shape, strides, index.size, index.step, source.dtype, offsets=(0, source.offset, 0))


def _inserted(outer: Shape, place: int, inner: Shape) -> Shape:
    return (*outer[:place], *inner, *outer[place:])


def _strides(key: Key, source: Operand) -> tuple[Strides, Strides]:
    """Return the strides, along the result's axes, of the indexed array and of the indices."""
    return (
        _inserted(key.rest.strides, key.place, (0,) * len(source.shape)),
        _inserted((0,) * len(key.rest.shape), key.place, source.strides),
    )


def _read(
    op_name: str, x: Array, index: _Index, source: Operand, view: Layout, index_strides: Strides
) -> Array:
    """Gather from `x`, whose other axes `view` walks in step with the result."""
    context, shape = x._context, checked_shape(op_name, view.shape, x._dtype)
    data = strided(x, may_copy=False)  # `view` counts in the array's own buffer.
    result, out = new_array(context, shape, x._dtype, data, source, *index.flags)
    flag = index.flag_buffer
    if flag and 0 in shape:
        check = _index_walk(index, source, source.shape)
        check.launch(context, "claim", op_name, source.buffer, None, bytes(4), flag)
    Walk(
        shape,
        (view.strides, index_strides, contiguous_strides(shape)),
        index.size,
        index.step,
        source.dtype,
        x._dtype.itemsize,
        (view.offset + index.offset, source.offset, 0),
    ).launch(context, "gather", op_name, source.buffer, data.buffer, out, flag)
    if data.storage and data.storage.is_exported:
        context.finish()
    return result


def _gather(op_name: str, x: Array, key: Key) -> Array:
    index = _reduce(op_name, x._context, key.picks)
    source = strided(index.values)
    strides, index_strides = _strides(key, source)
    view = Layout(_inserted(key.rest.shape, key.place, source.shape), strides, key.rest.offset)
    return _read(op_name, x, index, source, view, index_strides)


def gather(x: Array, key: tuple[Any, ...]) -> Array:
    """Return `x[key]`."""
    parsed = parse(x, key)
    if parsed.picks:
        return _gather("index", x, parsed)
    view = x._view(parsed.rest)  # The key held objects with `__index__`, and no array.
    return view if view.ndim or any(item is ... for item in key) else view._value()


def scatter(x: Array, key: tuple[Any, ...], value: Any) -> None:
    """Do `x[key] = value`."""
    x._check_writable("assignment")
    context, parsed = x._context, parse(x, key)
    picks, rest, place = parsed
    if not picks:
        x._view(rest)[...] = value
        return
    given = value.shape if isinstance(value, Array) else np.shape(value)
    is_one_mask = len(picks) == 1 and picks[0].is_mask
    if is_one_mask and given[::-1][len(rest.shape) - place :][:1] in ((), (1,)):
        _fill_masked(x, parsed, value, is_scalar=not given)
        return
    index = _reduce("assignment", context, picks)
    shape = _inserted(rest.shape, place, index.values.shape)
    # A dense array's positions are also the order in which its indices take effect.
    source, values = dense(index.values), strided(assigned_value(x, value, shape if given else ()))
    if 0 in source.shape:
        return
    target = writable(x, source, values, *index.flags)
    count, total = prod(source.shape), prod(shape)
    may_repeat = count > 1 and total > 0 and not is_one_mask
    in_order = may_repeat and context.traits.schedule == "cpu"
    in_order = in_order and (total <= CPU_CHUNK or total < _LONG_SLICE * count)
    owners = context.allocate(4 * index.size) if may_repeat and not in_order else None
    if owners and count > 2**32:
        raise ValueError(f"assignment: {count} indices are over 2**32. Assign them in parts.")
    failed = context.constant(bytes(16)) if index.reports else index.flag_buffer
    claim = _index_walk(index, source, source.shape)
    if owners or failed:
        claim.launch(context, "claim", "assignment", source.buffer, owners, bytes(4), failed)
    if owners:
        claim.launch(context, "claim", "assignment", source.buffer, owners, b"\1\0\0\0", None)
    Walk(
        shape,
        (*_strides(parsed, source), broadcast_strides(values.strides, len(shape))),
        index.size,
        index.step,
        source.dtype,
        x._dtype.itemsize,
        (rest.offset + index.offset, 0, values.offset),
        in_order,
    ).launch(
        context,
        "scatter",
        "assignment",
        source.buffer,
        target.buffer,
        values.buffer,
        owners,
        failed,
    )


def _fill_masked(x: Array, key: Key, value: Any, is_scalar: bool) -> None:
    """Assign a value that is the same for every True of a mask, with no need to count them."""
    ((mask, _, sizes, steps),), (shape, strides, offset), place = key
    fill = assigned_value(x, value, () if is_scalar else _inserted(shape, place, (1,)))
    layout = Layout(_inserted(shape, place, sizes), _inserted(strides, place, steps), offset)
    if 0 in layout.shape or 0 in mask.shape:
        return
    target = x if layout == x._where() else x._view(layout)
    _, condition = as_arrays("assignment", x, mask)
    if place < len(shape):
        condition = condition[(..., *(None,) * (len(shape) - place))]
    if fill.ndim and len(sizes) != 1:
        fill = xp.reshape(fill, _inserted(shape, place, (1,) * len(sizes)))
    target._write(xp.where(condition, fill, target)._read())


def _axis_pick(op_name: str, x: Array, indices: Any, axis: int) -> Pick:
    shape, strides, _ = x._where()
    pick = Pick(as_index(op_name, x, indices), axis, (shape[axis],), (strides[axis],))
    if pick.is_mask:
        raise IndexError(f"{op_name}: indices is bool, but must hold integers. Use x[mask].")
    return pick


def _array(op_name: str, x: Any, indices: Any) -> Array:
    return x if isinstance(x, Array) else as_arrays(op_name, x, indices)[0]


@implements("take")
def take(x: Array, indices: Any, /, *, axis: int | None = None) -> Array:
    x = _array("take", x, indices)
    if axis is None:
        x, axis = x if x.ndim == 1 else xp.reshape(x, (-1,)), 0
    axis = normalize_axis("take", axis, x.ndim)
    shape, strides, offset = x._where()
    layout = Layout((*shape[:axis], 1, *shape[axis + 1 :]), strides, offset)
    rest = select(layout, (*(slice(None),) * axis, 0))
    return _gather("take", x, Key([_axis_pick("take", x, indices, axis)], rest, axis))


@implements("take_along_axis")
def take_along_axis(x: Array, indices: Any, /, *, axis: int = -1) -> Array:
    name = "take_along_axis"
    x = _array(name, x, indices)
    axis = normalize_axis(name, axis, x.ndim)
    pick = _axis_pick(name, x, indices, axis)
    own, strides, offset = x._where()
    if pick.values.ndim != x.ndim:
        raise ValueError(
            f"{name}: x has shape {own} and indices {pick.values.shape}, "
            "but their ranks must be equal."
        )
    shape = broadcast_shapes(name, (*own[:axis], 1, *own[axis + 1 :]), pick.values.shape)
    if 0 in shape:
        return new_array(x._context, shape, x._dtype)[0]
    index = _integers(name, x._context, pick)
    source = strided(index.values)
    view = Layout(shape, (*strides[:axis], 0, *strides[axis + 1 :]), offset)
    return _read(name, x, index, source, view, source.strides)


HOOKS.update(gather=gather, scatter=scatter)
