"""The positions of non-zero elements."""

from __future__ import annotations

import struct
from functools import cache, partial
from math import prod
from typing import Any, Final
from weakref import ref

from xpdispatch.backends.opencl.dtypes import BOOL, INT64
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.ops.arguments import as_arrays, cast
from xpdispatch.backends.opencl.ops.calls import called, dense
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.runtime.traits import Traits
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.transfer import to_numpy

_MAX_TILES: Final = 1024
"""The host adds up their counts, and each work-group those before its own, so no scan is needed."""

_SMALLEST_TILE: Final = 8192

_LISTED: Final[dict[int, tuple[Any, Node, Node]]] = {}
"""By its id, the last array that was listed, its node and its positions. It leaves as it dies.

A mask often indexes several arrays. Holding its node keeps that from being changed in place. The
entry also goes when memory runs short.
"""


def flat_nonzero(x: Array) -> Array:
    """Return the positions, in C order, of the non-zero elements. Reads their number."""
    return Array._of(x._context, true_positions(x))


def true_positions(x: Array) -> Node:
    """Return the node of `flat_nonzero`."""
    _, node, positions = _LISTED.get(key := id(x), (None,) * 3)
    if positions is not None and node is x._node and recording() is None:
        return positions
    _LISTED.clear()
    node, positions = x._node, _listed(x)._read()
    if node is not None:
        _LISTED[key] = ref(x, partial(_LISTED.pop, key)), node, positions
        x._context.pool.hoarders.add(_LISTED.clear)
    return positions


def _listed(x: Array) -> Array:
    context, mask = x._context, dense(cast(x, BOOL))
    one_round = 16 * context.traits.group_size
    tile = round_up(max(ceil_div(x.size, _MAX_TILES), _SMALLEST_TILE), one_round)
    tiles, shape = ceil_div(x.size, tile), struct.pack("2q", x.size, tile)

    def run(name: str, stream: Any, *arrays: Any) -> None:
        group = stream.traits.group_size
        kernel = stream.kernel(name, _source(stream.traits), label="nonzero")
        *inputs, result = arrays
        arguments = shape, *(each.buffer for each in inputs), result
        kernel.launch("nonzero", (tiles * group,), (group,), arguments)

    counts = called(context, partial(run, "count_true"), (tiles,), INT64, mask)
    total = int(to_numpy(counts).sum())
    return called(context, partial(run, "list_true"), (total,), INT64, mask, dense(counts))


@cache
def _source(traits: Traits) -> str:
    if traits.schedule == "cpu":
        return template("indexing/nonzero_cpu")
    macros = defines(GROUP=traits.group_size, HAS_PTX=traits.ptx > 0)
    return macros + template("indexing/group") + template("indexing/nonzero_gpu")


def unravel(positions: Array, shape: Shape) -> tuple[Array, ...]:
    """Return positions in C order as one array of indices for each axis."""
    indices = []
    for axis, size in enumerate(shape):
        index = positions if axis == len(shape) - 1 else positions // prod(shape[axis + 1 :])
        indices.append(index % size if axis else index)
    return tuple(indices)


@implements("nonzero")
def nonzero(x: Array, /) -> tuple[Array, ...]:
    (x,) = as_arrays("nonzero", x)
    if x.ndim == 0:
        raise ValueError("nonzero: x is 0-d. Give it an axis with xp.reshape(x, (1,)).")
    return unravel(flat_nonzero(x), x._shape)
