"""The positions of non-zero elements."""

from __future__ import annotations

import struct
from math import prod

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.dtypes import BOOL, INT64, UINT64
from xpdispatch.backends.opencl.eager import dense, new_array
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import ceil_div, defines, round_up
from xpdispatch.backends.opencl.kernels.scan import Scan
from xpdispatch.backends.opencl.ops.arguments import as_arrays, cast
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.runtime import Buffer


def flat_nonzero(x: Array) -> Array:
    """Return the positions, in C order, of the non-zero elements. Reads their number."""
    context, mask = x._context, dense(cast(x, BOOL))
    if not x.size:
        return new_array(context, (0,), INT64, mask)[0]
    traits = context.traits
    is_cpu = traits.schedule == "cpu"
    chunk = 8192 if is_cpu else 16
    chunks = ceil_div(x.size, chunk)
    source = defines(IS_CPU=is_cpu), template("nonzero")
    sizes = (round_up(chunks, traits.group_size),), (traits.group_size,)
    shape = struct.pack("2q", x.size, chunk)
    running, ends = new_array(context, (chunks,), INT64, mask)
    counts = ends if chunks == 1 else context.allocate(8 * chunks)

    def launch(name: str, *buffers: Buffer) -> None:
        kernel = context.kernel(name, *source, label="nonzero")
        kernel.launch("nonzero", *sizes, (shape, mask.buffer, *buffers))

    launch("count_true", counts)
    if chunks > 1:
        Scan("nonzero", UINT64).run(context, (counts,), ends, (1, chunks, 1))
    result, out = new_array(context, (int(running[-1, ...]),), INT64)
    if result.size:
        launch("list_true", ends, out)
    return result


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
