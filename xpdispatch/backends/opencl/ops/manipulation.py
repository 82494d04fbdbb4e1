"""Ops that rearrange elements. All but `concat` and `stack` give views wherever strides allow."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from math import prod
from typing import Any, Final

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.budget import end_last_step, record
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.graph.layout import (
    Layout,
    Shape,
    broadcast_strides,
    contiguous,
    contiguous_strides,
    reshaped,
)
from xpdispatch.backends.opencl.graph.node import Node, view
from xpdispatch.backends.opencl.graph.ops import INITIALISE, JOIN, Box
from xpdispatch.backends.opencl.graph.selection import SELECTORS
from xpdispatch.backends.opencl.ops.arguments import as_arrays, cast, filled, promote
from xpdispatch.backends.opencl.ops.calls import uninitialised
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.sizes import check_room, checked_shape
from xpdispatch.backends.opencl.state.storage import MAX_WRITES
from xpdispatch.plugin import as_integers, may_decline, normalize_axes, normalize_axis

_SMALL_PIECE: Final = 1 << 18
"""The bytes up to which copying a piece costs less than its launch."""

_MAX_PIECES: Final = 8
"""The arrays that a pending join may have. Every work-item tests its place against each."""


_shape_of: Final = operator.attrgetter("_shape")


def _with_axes(x: Array, axes: Sequence[int | None]) -> Array:
    """Return a view with the given axes of `x`. None stands for a new one of length 1."""
    return x._view(_picked_axes(x._where(), axes))


def _picked_axes(layout: Layout, axes: Sequence[int | None]) -> Layout:
    shape, strides, offset = layout
    return Layout(
        tuple([1 if axis is None else shape[axis] for axis in axes]),
        tuple([0 if axis is None else strides[axis] for axis in axes]),
        offset,
    )


@lru_cache(maxsize=1024)
def _new_shape(old: Shape, given: Shape, dtype: DType) -> Shape:
    sizes = given
    if given.count(-1) == 1 and 0 not in given:
        sizes = tuple(prod(old) // -prod(given) if n == -1 else n for n in given)
    if prod(sizes) != prod(old) or min(sizes, default=0) < 0:
        raise ValueError(
            f"reshape: an array of shape {old} cannot take the shape {given}. "
            "The sizes must multiply to the same number, and one of them may be -1."
        )
    return checked_shape("reshape", sizes, dtype)


@implements("reshape")
def reshape(x: Array, /, shape: Any, *, copy: bool | None = None) -> Array:
    x = x if isinstance(x, Array) else as_arrays("reshape", x)[0]
    sizes = _new_shape(x._shape, as_integers("reshape", "each size in the shape", shape), x._dtype)
    layout = None if copy or 0 in sizes else reshaped(x._where(), sizes)
    if layout is not None:
        return x._view(layout)
    if copy is not None and not copy and x.size:
        raise ValueError(
            f"reshape: copy=False, but this view of shape {x._shape} must be copied to take "
            f"the shape {sizes}. Pass copy=None."
        )
    return x.copy()._view(contiguous(sizes))


@implements("permute_dims")
def permute_dims(x: Array, /, axes: Any) -> Array:
    x = x if isinstance(x, Array) else as_arrays("permute_dims", x)[0]
    given = None if axes is None else as_integers("permute_dims", "axis", axes)
    return x._view(_permuted(x._where(), given))


@lru_cache(maxsize=1024)
def _permuted(layout: Layout, axes: tuple[int, ...] | None) -> Layout:
    shape = layout[0]
    if len(order := normalize_axes("permute_dims", axes, len(shape))) != len(shape):
        raise ValueError(f"permute_dims: {axes} must name each axis of shape {shape} once.")
    return _picked_axes(layout, order)


@implements("moveaxis")
@may_decline
def moveaxis(x: Array, source: Any, destination: Any, /) -> Any:
    if not (isinstance(x, Array) and type(source) is type(destination) is int):
        return NotImplemented
    order = [*range(rank := len(x._shape))]
    source = normalize_axis("moveaxis", source, rank)
    destination = normalize_axis("moveaxis", destination, rank)
    order.insert(destination, order.pop(source))
    return x if source == destination else x._view(_permuted(x._where(), tuple(order)))


@implements("matrix_transpose")
@may_decline
def matrix_transpose(x: Array, /) -> Any:
    if not isinstance(x, Array) or (rank := len(x._shape)) < 2:
        return NotImplemented
    return x._view(_permuted(x._where(), (*range(rank - 2), -1, -2)))


@implements("broadcast_to")
def broadcast_to(x: Array, /, shape: Any) -> Array:
    (x,) = as_arrays("broadcast_to", x)
    sizes = checked_shape("broadcast_to", shape, x._dtype)
    own, strides, offset = x._where()
    pairs = zip(reversed(own), reversed(sizes), strict=False)
    if len(own) > len(sizes) or any(size not in (1, wanted) for size, wanted in pairs):
        raise ValueError(
            f"broadcast_to: the shape {own} does not broadcast to {sizes}. "
            "Counted from the end, each of its sizes must be 1 or the target's."
        )
    return x._view(Layout(sizes, broadcast_strides(strides, len(sizes)), offset))._as_array()


@implements("expand_dims")
def expand_dims(x: Array, /, axis: Any = 0) -> Array:
    (x,) = as_arrays("expand_dims", x)
    ndim = x.ndim + len(as_integers("expand_dims", "axis", axis))
    checked_shape("expand_dims", (1,) * (ndim - x.ndim) + x._shape, x._dtype)
    new, old = normalize_axes("expand_dims", axis, ndim), iter(range(x.ndim))
    return _with_axes(x, [None if i in new else next(old) for i in range(ndim)])._as_array()


@implements("squeeze")
def squeeze(x: Array, /, axis: Any) -> Array:
    (x,) = as_arrays("squeeze", x)
    if axis is None:
        axis = [i for i, size in enumerate(x._shape) if size == 1]
    axes = normalize_axes("squeeze", axis, x.ndim)
    if any(x._shape[i] != 1 for i in axes):
        raise ValueError(f"squeeze: axis {axis} of shape {x._shape} does not have length 1.")
    return _with_axes(x, [i for i in range(x.ndim) if i not in axes])


@implements("flip")
def flip(x: Array, /, *, axis: Any = None) -> Array:
    (x,) = as_arrays("flip", x)
    axes = normalize_axes("flip", axis, x.ndim)
    if not x._shape:
        return x._value()
    shape, strides, offset = x._where()
    offset += sum(strides[i] * (shape[i] - 1) for i in axes)
    return x._view(
        Layout(shape, tuple(-s if i in axes else s for i, s in enumerate(strides)), offset)
    )


@implements("linalg.diagonal")
def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    (x,) = as_arrays("linalg.diagonal", x)
    if x.ndim < 2:
        raise ValueError(f"linalg.diagonal: the shape {x._shape} needs at least two axes.")
    (*shape, rows, columns), (*strides, down, right), start = x._where()
    row, column = max(-operator.index(offset), 0), max(operator.index(offset), 0)
    length = max(min(rows - row, columns - column), 0)
    stride = 0 if length == 1 else down + right
    return x._view(
        Layout((*shape, length), (*strides, stride), start + row * down + column * right)
    )


@implements("concat")
def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    pieces = as_arrays("concat", *arrays)
    if axis is None:
        pieces, axis = tuple(reshape(x, -1) for x in pieces), 0
    dtype, axis = promote("concat", *pieces), normalize_axis("concat", axis, len(pieces[0]._shape))
    measure = _end_to_end if len(pieces) <= _MAX_PIECES else _end_to_end.__wrapped__
    shape, lengths = measure(dtype, axis, *map(_shape_of, pieces))
    return _joined("concat", pieces, shape, dtype, axis, [*lengths])


@lru_cache(maxsize=1024)
def _end_to_end(dtype: DType, axis: int, *shapes: Shape) -> tuple[Shape, Shape]:
    """Return the shape of a concatenation, and the length of each piece."""
    first = shapes[0]
    before, after = first[:axis], first[axis + 1 :]
    for shape in dict.fromkeys(shapes):
        if (len(shape), shape[:axis], shape[axis + 1 :]) != (len(first), before, after):
            raise ValueError(
                f"concat: the shapes {first} and {shape} must be equal on all axes but {axis}."
            )
    lengths = tuple([shape[axis] for shape in shapes])
    return checked_shape("concat", (*before, sum(lengths), *after), dtype), lengths


@implements("stack")
def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    pieces = as_arrays("stack", *arrays) if len(arrays) else ()
    shapes = [*{x._shape: None for x in pieces}]
    if len(shapes) != 1:
        raise ValueError(f"stack: needs one or more arrays of the same shape, got shapes {shapes}.")
    axis, dtype = normalize_axis("stack", axis, len(shapes[0]) + 1), promote("stack", *pieces)
    shape = checked_shape("stack", (*shapes[0][:axis], len(pieces), *shapes[0][axis:]), dtype)
    return _joined("stack", pieces, shape, dtype, axis, [1] * len(pieces))


@implements("roll")
@may_decline
def roll(x: Array, /, shift: Any, *, axis: Any = None) -> Any:
    """Record a stencil's roll directly, in a quarter of the time that slices and `concat` take."""
    if not (isinstance(x, Array) and type(shift) is int and type(axis) is int):
        return NotImplemented
    context, shape, dtype = x._context, x._shape, x._dtype
    axis = normalize_axis("roll", axis, len(shape))
    if 0 in shape or not shift % shape[axis]:
        return NotImplemented
    check_room("roll", context, shape, dtype.itemsize)
    (tail, head), boxes = _rolled(x._where(), axis, shift % shape[axis])
    pieces = x._read_at(tail), x._read_at(head)
    end_last_step(context, pieces[0], shape)
    return Array._of(context, record(context, JOIN, pieces, shape, dtype, boxes))


@implements("pad")
@may_decline
def pad(x: Array, /, pad_width: Any, mode: str = "constant", **options: Any) -> Any:
    """Record a constant border as one join, where the decomposition has one for each axis."""
    value = options.pop("constant_values", 0)
    is_plain = isinstance(x, Array) and x.size and type(value) in (int, float) and not options
    widths = _plain_widths(pad_width, x.ndim) if is_plain and mode == "constant" else ()
    if not any(map(any, widths)):
        return NotImplemented
    context, dtype = x._context, x._dtype
    sizes = tuple([size + sum(pair) for size, pair in zip(x._shape, widths)])
    check_room("pad", context, shape := checked_shape("pad", sizes, dtype), dtype.itemsize)
    pieces = filled("pad", context, shape, value, dtype)._read(), x._read()
    boxes = Box((0,) * len(shape), shape), Box(tuple([before for before, _ in widths]), x._shape)
    end_last_step(context, pieces[1], shape)
    return Array._of(context, record(context, JOIN, pieces, shape, dtype, boxes))


def _plain_widths(given: Any, ndim: int) -> Sequence[Sequence[int]]:
    """Return a pair for each axis, from one width or from such pairs. Anything else gives none."""
    pairs = [(given, given)] * ndim if type(given) is int else given
    if not (isinstance(pairs, list | tuple) and len(pairs) == ndim):
        return ()
    are_pairs = all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs)
    return pairs if are_pairs and all(type(n) is int and n >= 0 for p in pairs for n in p) else ()


@lru_cache(1024)
def _rolled(layout: Layout, axis: int, shift: int) -> tuple[list[Layout], tuple[Box, ...]]:
    """Return the two parts that a roll exchanges, and where each goes."""
    cut, before = layout.shape[axis] - shift, (slice(None),) * axis
    select = SELECTORS[len(layout.shape), *[slice] * (axis + 1)]
    assert select is not None
    parts = [select(layout, (*before, part)) for part in (slice(cut, None), slice(cut))]
    return parts, _boxes(layout.shape, axis, (shift, cut))


@lru_cache(1024)
def _boxes(shape: Shape, axis: int, lengths: tuple[int, ...]) -> tuple[Box, ...]:
    """Return the places of pieces that follow one another along an axis."""
    before, after = shape[:axis], shape[axis + 1 :]
    return tuple(
        Box((0,) * len(before) + (start,) + (0,) * len(after), (*before, length, *after))
        for start, length in zip(accumulate(lengths, initial=0), lengths)
    )


def _in_runs(
    context: Context, nodes: tuple[Node, ...], lengths: list[int], shape: Shape, axis: int
) -> tuple[tuple[Node, ...], list[int]]:
    """Return joins of neighbouring pieces and their lengths, so that a launch copies several."""
    runs, totals = [], []
    for first in range(0, len(nodes), _MAX_PIECES):
        own = tuple(lengths[first : first + _MAX_PIECES])
        totals.append(sum(own))
        part = (*shape[:axis], totals[-1], *shape[axis + 1 :])
        pieces = nodes[first : first + _MAX_PIECES]
        runs.append(record(context, JOIN, pieces, part, pieces[0].dtype, _boxes(part, axis, own)))
    return tuple(runs), totals


def _joined(
    name: str, pieces: Sequence[Array], shape: Shape, dtype: DType, axis: int, lengths: list[int]
) -> Array:
    """Put pieces one after another along an axis, on which they have these lengths."""
    context = pieces[0]._context
    check_room(name, context, shape, dtype.itemsize)
    if 0 in shape or 0 not in lengths:
        shown = pieces
    else:
        shown, lengths = [x for x in pieces if x._shape[axis]], [*filter(None, lengths)]
    nodes = tuple([(x if x._dtype is dtype else cast(x, dtype))._read() for x in shown])
    if len(nodes) <= _MAX_PIECES or 0 in shape:
        for node in nodes:
            end_last_step(context, node, shape)
        boxes = _boxes(shape, axis, tuple(lengths))
        return Array._of(context, record(context, JOIN, nodes, shape, dtype, boxes))
    if all(node.base.buffer is not None and node.nbytes <= _SMALL_PIECE for node in nodes):
        nodes, lengths = _in_runs(context, nodes, lengths, shape, axis)
    boxes = _boxes.__wrapped__(shape, axis, tuple(lengths))  # Too many to keep.
    result, strides, writes = uninitialised(context, shape, dtype), contiguous_strides(shape), []
    base = result._read()
    for node, (corner, extents) in zip(nodes, boxes, strict=True):
        own = tuple([stride * (extent > 1) for stride, extent in zip(strides, extents)])
        place = view(base, Layout(extents, own, corner[axis] * strides[axis]))
        writes.append(Node(INITIALISE, (node, place), extents, dtype))
        writes[-1].faults = node.faults
    # Nothing else can see the new buffer yet, so these writes need none of a storage's care.
    for first in range(0, len(writes), MAX_WRITES):
        evaluate(context, writes[first : first + MAX_WRITES])
    return result
