"""The positions of non-zero elements."""

from __future__ import annotations

import struct
from functools import partial
from math import prod
from typing import Any, Final
from weakref import ref

from xpdispatch.backends.opencl.dtypes import BOOL, INT64, UINT64
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.kernels.scan.launcher import Scan
from xpdispatch.backends.opencl.ops.arguments import as_arrays, cast
from xpdispatch.backends.opencl.ops.calls import called, dense
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.state.handle import Array

_LISTED: Final[dict[int, tuple[Any, Node, Node]]] = {}
"""By its id, the last array that was listed, its node and its positions. It leaves as it dies.

A mask often indexes several arrays. Holding its node keeps that from being changed in place. The
entry also goes when memory runs short.
"""


def flat_nonzero(x: Array) -> Array:
    """Return the positions, in C order, of the non-zero elements. Reads their number."""
    _, node, positions = _LISTED.get(key := id(x), (None,) * 3)
    if positions is not None and node is x._node and recording() is None:
        return Array._of(x._context, positions)
    _LISTED.clear()
    node, result = x._node, _listed(x)
    if node is not None:
        _LISTED[key] = ref(x, partial(_LISTED.pop, key)), node, result._read()
        x._context.pool.hoarders.add(_LISTED.clear)
    return result


def _listed(x: Array) -> Array:
    context, mask = x._context, dense(cast(x, BOOL))
    traits = context.traits
    is_cpu = traits.schedule == "cpu"
    chunk = 8192 if is_cpu else 16
    chunks = ceil_div(x.size, chunk)
    source = defines(IS_CPU=is_cpu), template("indexing/nonzero")
    sizes = (round_up(chunks, traits.group_size),), (traits.group_size,)
    shape = struct.pack("2q", x.size, chunk)

    def launch(stream: Any, name: str, *buffers: Any) -> None:
        kernel = stream.kernel(name, *source, label="nonzero")
        kernel.launch("nonzero", *sizes, (shape, *buffers))

    def count(stream: Any, mask: Placed, ends: Any) -> None:
        counts = ends if chunks == 1 else stream.allocate(8 * chunks)
        launch(stream, "count_true", mask.buffer, counts)
        if chunks > 1:
            Scan("nonzero", UINT64).run(stream, (counts,), ends, (1, chunks, 1))

    def list_them(stream: Any, mask: Placed, ends: Placed, out: Any) -> None:
        launch(stream, "list_true", mask.buffer, ends.buffer, out)

    ends = called(context, count, (chunks,), INT64, mask)
    total = int(ends[-1, ...]) if chunks else 0
    return called(context, list_them, (total,), INT64, mask, dense(ends))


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
