"""Reads and writes of the elements that arrays of indices choose."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from math import gcd, prod
from typing import Final, NamedTuple

import numpy as np

from xpdispatch.backends.opencl.dtypes import INT64, UINT64
from xpdispatch.backends.opencl.engine.budget import record
from xpdispatch.backends.opencl.engine.calls import call
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.faults import checked, failure
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.layout import (
    Layout,
    Shape,
    Strides,
    broadcast_strides,
    contiguous_strides,
)
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.ops import GATHER, Indexing, Lookup, map_op
from xpdispatch.backends.opencl.kernels.indexing.scatter import Scatter
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.storage import Storage

_word: Final = struct.Struct("<q").pack

_ADD: Final = map_op("add", (INT64, INT64), INT64)
_MULTIPLY: Final = map_op("multiply", (INT64, INT64), INT64)

_MAX_LOOKUPS: Final = 8
"""The arrays of indices that one gather may have. Each takes one of its kernel's buffers."""


class Index(NamedTuple):
    """Integers that index one axis. None is negative or past its end."""

    positions: Node
    size: int
    step: int
    """The axis's stride."""


def checked_positions(
    context: Context, indices: Node, size: int, describe: Callable[[int], Exception]
) -> Node:
    """Count indices from the start of an axis that is not empty, and have a kernel check them."""
    is_unsigned = indices.dtype == UINT64
    operands, args = (UINT64 if is_unsigned else INT64,) * 2, (indices, _word(size))
    error = (lambda index: describe(index % 2**64)) if is_unsigned else describe
    check = checked(context, map_op("bad_index", operands, INT64), args, error)
    positions = record(context, map_op("wrap_index", operands, INT64), args, indices.shape, INT64)
    positions.faults = merged(positions.faults, check)
    return positions


def inserted(outer: Shape, place: int, inner: Shape) -> Shape:
    """Return some axes with others put in at a place."""
    return (*outer[:place], *inner, *outer[place:])


def _shape_of(indices: Sequence[Index]) -> Shape:
    shapes = [index.positions.shape for index in indices]
    return shapes[0] if len(shapes) == 1 else np.broadcast_shapes(*shapes)


@lru_cache(1024)
def _strides_among(other_axes: int, place: int, index_axes: int, positions: Shape) -> Strides:
    own = broadcast_strides(contiguous_strides(positions), index_axes)
    return inserted((0,) * other_axes, place, own)


def all_choices(indices: Sequence[Index], rest: Layout) -> Layout:
    """Return the view that has an axis for each index, and then those of `rest`."""
    sizes, steps = zip(*((size, step * (size > 1)) for _, size, step in indices), strict=True)
    return Layout((*sizes, *rest.shape), (*steps, *rest.strides), rest.offset)


def gather(
    context: Context,
    read: Callable[[Layout], Node],
    indices: Sequence[Index],
    rest: Layout,
    place: int = 0,
) -> Node:
    """Return what indices choose. Their axes go among those of `rest`, after the first `place`."""
    source, shape = read(all_choices(indices, rest)), _shape_of(indices)
    strides = contiguous_strides(source.shape)
    along_rest = inserted(strides[len(indices) :], place, (0,) * len(shape))
    indices = [Index(positions, size, step) for (positions, size, _), step in zip(indices, strides)]
    if len(indices) > _MAX_LOOKUPS:
        indices = [_joined(context, indices)[0]]
    lookups = [
        Lookup(_strides_among(len(rest.shape), place, len(shape), positions.shape), size, step)
        for positions, size, step in indices
    ]
    geometry = Indexing(along_rest, tuple(lookups))
    args = (source, *(index.positions for index in indices))
    return record(context, GATHER, args, inserted(rest.shape, place, shape), source.dtype, geometry)


def _joined(context: Context, indices: Sequence[Index]) -> tuple[Index, int]:
    """Return one int64 index that stands for several, and where its 0 lies from theirs."""
    if len(indices) == 1 and indices[0].positions.dtype == INT64:
        return indices[0], 0
    unit = gcd(*(index.step for index in indices)) or 1
    reaches = [(index.size - 1) * index.step // unit for index in indices]
    origin = -sum(reach for reach in reaches if reach < 0)
    total: Node | bytes = _word(origin)
    for count, (positions, _, step) in enumerate(indices, 1):
        term = record(context, _MULTIPLY, (positions, _word(step // unit)), positions.shape, INT64)
        total = record(context, _ADD, (term, total), _shape_of(indices[:count]), INT64)
    assert isinstance(total, Node)
    return Index(total, sum(map(abs, reaches)) + 1, unit), -origin * unit


def scatter(
    storage: Storage,
    indices: Sequence[Index],
    rest: Layout,
    place: int,
    values: Node,
    *,
    may_repeat: bool = True,
) -> None:
    """Assign to what `gather` would choose. The values broadcast, and are read where they lie."""
    context = storage.context
    (positions, size, step), origin = _joined(context, indices)
    if prod(positions.shape) >= 2**32:
        raise ValueError(
            f"assignment: {prod(positions.shape)} indices are 2**32 or more. Assign them in parts."
        )
    target = Layout(
        inserted(rest.shape, place, positions.shape),
        inserted(rest.strides, place, (0,) * len(positions.shape)),
        rest.offset + origin,
    )
    index_strides = _strides_among(len(rest.shape), place, len(positions.shape), positions.shape)
    with LOCK:
        failed, faults = failure(context, reduce(merged, (positions.faults, values.faults)))
        inputs = [positions, values, *([] if failed is None else [failed])]
        # First, so that work which reads the target no longer makes a copy of it necessary.
        evaluate(context, [positions, values.base, *inputs[2:]])
        storage.use(by_place=True)
        base = storage.exclusive()
        base.faults = merged(base.faults, faults)
        if 0 not in target.shape:
            family = Scatter(target, index_strides, size, step, may_repeat)
            call(context, family.run, [base, *inputs], [], changes=[base])
    if storage.is_exported:
        context.finish()
