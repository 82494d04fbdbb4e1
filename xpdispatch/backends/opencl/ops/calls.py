"""Arrays as the inputs and results of calls to families of hand-written kernels."""

from __future__ import annotations

from math import prod
from typing import Final

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.budget import record, relieve
from xpdispatch.backends.opencl.engine.calls import call
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.streams import stream_to
from xpdispatch.backends.opencl.graph.family import Family, Product
from xpdispatch.backends.opencl.graph.layout import Shape, contiguous
from xpdispatch.backends.opencl.graph.node import Node, stored
from xpdispatch.backends.opencl.graph.ops import CALL, PRODUCT, VIEW
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.storage import Storage

_WORTH_A_BUILD: Final = 1 << 20


def strided(x: Array) -> Node:
    """Return an input that a family reads where it lies, which is in the node's `layout`."""
    if x._node is not None:
        return dense(x) if x._node.op is VIEW else x._node
    storage = x._storage
    if isinstance(storage, Storage) and not storage.is_exported:
        is_whole = x._shape == storage.node.shape and x._layout == contiguous(x._shape)
        return storage.whole() if is_whole else storage.pinned(x._layout)
    return dense(x)


def dense(x: Array) -> Node:
    """Return an input that a family reads in C order, from the start of a buffer."""
    if x._node is None and x._layout == contiguous(x._shape):
        storage = x._storage
        if isinstance(storage, Storage) and not storage.is_exported:
            return storage.pinned(x._layout)
    node = x._read()
    if node.op is VIEW:
        evaluate(x._context, [node])
    return node


def called(context: Context, family: Family, shape: Shape, dtype: DType, *inputs: Node) -> Array:
    """Return the one result of a family. It is not run for an empty one."""
    if 0 in shape:
        return Array._of(context, record(context, CALL, inputs, shape, dtype))
    return Array._of(context, call(context, family, inputs, [(shape, dtype)])[0])


def computed(x: Array) -> Node:
    """Return an input of a product: a stored node, or a view in one.

    Computing it now keeps graphs small and alike from step to step, and starts the device while
    Python goes on.
    """
    node = x._node
    if node is None:
        storage = x._storage
        if isinstance(storage, Storage) and not storage.is_exported:
            return storage.pinned(x._layout)
        node = x._read()
    if node.buffer is None:
        evaluate(x._context, [node])
    return node


def record_product(
    context: Context, product: Product, shape: Shape, inputs: tuple[Node, ...]
) -> Array:
    """Return the pending result of a GEMM, conv or FFT, which elementwise ops may still join."""
    relieve(context)
    node = record(context, PRODUCT, inputs, shape, product.dtype, product.grid, product)
    return Array._of(context, node)


def uninitialised(context: Context, shape: Shape, dtype: DType) -> Array:
    """Return an array whose elements are whatever its memory held."""
    relieve(context)
    buffer = stream_to(context).allocate(prod(shape) * dtype.itemsize)
    return Array._of(context, stored(buffer, shape, dtype))


def deserves_build(context: Context, size: int) -> bool:
    """Whether work on so many elements gets a kernel of its own, in place of its family's."""
    tier = context.tier
    return size >= _WORTH_A_BUILD if tier == "auto" else tier == "specialised"
