"""Computing arrays on request, and reading them back to the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.engine.budget import relieve
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.faults import raise_first
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.program import download
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.layout import Shape, contiguous_strides, span
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.ops import VIEW
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.mirror import MAX_REMEMBERED, Mirror
from xpdispatch.backends.opencl.state.storage import Storage, commit
from xpdispatch.plugin import ArrayProtocol


def compute(arrays: Sequence[Array]) -> None:
    """Evaluate arrays together, so that they can share kernels, and wait for them."""
    context, nodes, elsewhere = arrays[0]._context, [], []
    written: dict[Storage, None] = {}
    is_recording = recording() is not None
    with LOCK:
        for x in arrays:
            if x._context is not context:
                elsewhere.append(x)
            elif x._node is not None:
                nodes.append(x._node)
            else:
                nodes += [index.positions for index in x._storage.indices]
                (root := x._storage.root).use()
                if root.writes:
                    written[root] = None
                else:
                    nodes.append(root.node)
        if written:
            commit(context, list(written), nodes)
        else:
            relieve(context)
            evaluate(context, nodes)
    if elsewhere:
        compute(elsewhere)
    try:
        for node in nodes + [storage.node for storage in written] if written else nodes:
            if (faults := node.faults) is not None and not is_recording:
                raise_first(context, faults)
                if faults.is_clear and node.faults is faults:
                    node.faults = None
    finally:
        context.finish()  # Last, since reading a report has waited already.


def to_numpy(x: Array) -> np.ndarray[Any, Any]:
    """Return a copy of an array on the host."""
    context, offset = x._context, 0
    if x._is_scalar and x._dtype.kind in "iu" and (mirror := x._mirrored()):
        return mirror.elements.reshape(()).copy()
    with LOCK:
        source = node = x._node or x._read()
        if node.buffer is None:
            relieve(context)
            if node.op is VIEW and node.geometry == contiguous_strides(node.shape):
                # One element, or one row, is read from where it lies.
                source, offset = node.args[0], node.offset
            try:
                evaluate(context, (source,))
            except MemoryError:
                if node.op is not VIEW or node.args[0].buffer is None:
                    raise
                return _read_in_place(x, node)
    host = _download(x, source, x._shape, offset)
    if x._node is node and x._dtype.kind in "iu" and 0 < host.size <= MAX_REMEMBERED:
        x._mirror = Mirror(node, host.flatten())
    return host


def to_number(x: Array, op_name: str) -> Any:
    """Return an array's one element. A loop may test a scalar at every step, so that is quick."""
    node = x._node
    if node is None or not x._is_scalar or node.buffer is None or node.faults is not None:
        return ArrayProtocol._number(x, op_name)
    if x._dtype.kind in "iu" and (mirror := x._mirrored()):
        return mirror.elements.item()
    host = np.empty(1, x._dtype)
    download(x._context, node.buffer, host)
    return host.item()


def _read_in_place(x: Array, view: Node) -> np.ndarray[Any, Any]:
    """Download all that a view spans, so that a full device can still be emptied."""
    first, last = span(view.layout)
    host = _download(x, view.args[0], (last + 1 - first,), first)
    size = host.itemsize
    strides = [stride * size for stride in view.layout.strides]
    return np.ndarray(x._shape, host.dtype, host, (view.offset - first) * size, strides).copy()


def _download(x: Array, source: Node, shape: Shape, offset: int) -> np.ndarray[Any, Any]:
    """Read consecutive elements of a stored node, or raise the error that it carries."""
    if source.faults is not None:
        raise_first(x._context, source.faults)
    host = np.empty(shape, x._dtype)
    download(x._context, source.buffer, host, offset * host.itemsize)
    return host
