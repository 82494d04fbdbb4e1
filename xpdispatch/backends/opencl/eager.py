"""What kernels outside the fuser use to reach arrays' buffers and to make new arrays."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.evaluate import LOCK, evaluate
from xpdispatch.backends.opencl.engine.faults import Flag, merged
from xpdispatch.backends.opencl.engine.pending import record, relieve
from xpdispatch.backends.opencl.graph.layout import Layout, Shape, Strides, contiguous
from xpdispatch.backends.opencl.graph.node import PRODUCT, Fault, Node, stored, view
from xpdispatch.backends.opencl.graph.product import Product
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.sizes import check_room
from xpdispatch.backends.opencl.storage import Storage

_WORTH_A_BUILD = 1 << 20


class Operand(NamedTuple):
    """A computed array. Strides and offset count elements; an axis of length 1 has stride 0."""

    buffer: Buffer
    shape: Shape
    strides: Strides
    offset: int
    dtype: DType
    context: Context
    node: Node
    """The stored node that owns the buffer."""
    storage: Storage | None

    @property
    def faults(self) -> tuple[Fault, ...]:
        """The deferred errors that anything made from this array inherits."""
        return self.node.faults


def _operand(x: Array, node: Node, layout: Layout, storage: Storage | None) -> Operand:
    shape, strides, offset = layout
    fields = (node.buffer, shape, strides, offset, x._dtype, x._context, node, storage)
    return tuple.__new__(Operand, fields)


def strided(x: Array, *, may_copy: bool = True) -> Operand:
    """Compute an array, and return it where it lies, or a copy of it if it is exported.

    With `may_copy` false, the caller must wait for its kernel if the array is exported.
    """
    node = x._node
    if node is None:
        storage = x._storage
        if not (may_copy and storage.is_exported):
            return _operand(x, storage.settled(x._layout), x._layout, storage)
        node = x._read()  # A copy, since others may write while a kernel waits in the queue.
    if node.buffer is None:
        evaluate(x._context, [node])
    return _operand(x, node, contiguous(x._shape), None)


def dense(x: Array) -> Operand:
    """Compute an array, and return it in C order from the start of a buffer."""
    layout = contiguous(x._shape)
    if x._node is not None or x._layout == layout:
        return strided(x)
    with LOCK:
        node = x._read()
        evaluate(x._context, [node])
        return _operand(x, node, layout, None)


def writable(x: Array, *sources: Operand | Flag) -> Operand:
    """Return an array where it lies, for a kernel to change in place at once.

    Get every other operand first: one that shares the buffer then keeps the old elements.
    The array inherits the deferred errors of `sources`.
    """
    x._check_writable("assignment")
    storage = x._shared()
    node = storage.exclusive()
    node.faults = merged([node.faults, *(source.faults for source in sources)])
    return _operand(x, node, x._layout, storage)


def new_array(
    context: Context, shape: Shape, dtype: DType, *sources: Operand | Flag
) -> tuple[Array, Buffer]:
    """Return an uninitialised array, which inherits the deferred errors of `sources`."""
    relieve(context)
    buffer = context.allocate(prod(shape) * dtype.itemsize)
    faults = merged(source.faults for source in sources) if sources else ()
    return Array._of(context, stored(buffer, shape, dtype, faults)), buffer


def deserves_build(context: Context, size: int) -> bool:
    """Whether work on so many elements gets a kernel of its own, in place of its family's."""
    tier = context.tier
    return size >= _WORTH_A_BUILD if tier == "auto" else tier == "specialised"


def product_input(x: Array) -> Node:
    """Compute an array that is not exported, and return it where it lies, as a node."""
    node = x._node
    if node is None:
        return x._storage.pinned(x._storage.settled(x._layout), x._layout)
    if node.buffer is None:
        evaluate(x._context, [node])
    return node


def record_product(product: Product, shape: Shape, *inputs: Operand) -> Array:
    """Return the pending result of a GEMM or conv, which elementwise ops may still join."""
    context, args = inputs[0].context, []
    check_room(product.label, context, shape, product.dtype.itemsize)
    relieve(context)
    for operand in inputs:
        node, storage = operand.node, operand.storage
        if storage is not None:
            place = operand[1:4]
            if place[0] != node.shape or place != contiguous(node.shape):
                node = storage.pinned(node, place)
        elif operand.offset:
            node = view(node, operand[1:4])
        args.append(node)
    node = record(context, (PRODUCT, product, shape), tuple(args), shape, product.dtype)
    return Array._of(context, node)
