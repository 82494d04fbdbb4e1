"""Computing arrays on request, and reading them back to the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.array import HOOKS, Array
from xpdispatch.backends.opencl.engine.evaluate import LOCK, evaluate
from xpdispatch.backends.opencl.engine.faults import raise_first
from xpdispatch.backends.opencl.engine.pending import relieve
from xpdispatch.backends.opencl.graph.layout import Shape, contiguous_strides, span
from xpdispatch.backends.opencl.graph.node import VIEW, Node
from xpdispatch.backends.opencl.runtime.tape import OPEN_TAPES, TAPE
from xpdispatch.backends.opencl.storage import Storage, commit


def compute(arrays: Sequence[Array]) -> None:
    """Evaluate arrays together, so that they can share kernels, and wait for them."""
    context, nodes, elsewhere = arrays[0]._context, [], []
    written: dict[Storage, None] = {}
    is_recording = TAPE.get() is not None
    with LOCK:
        for x in arrays:
            if OPEN_TAPES:
                x._shared().touch()
            if x._context is not context:
                elsewhere.append(x)
            elif x._node is not None or not x._storage.writes:
                nodes.append(x._node or x._storage.node)
            else:
                written[x._storage] = None
        if written:
            commit(context, list(written), nodes)
        else:
            relieve(context)
            evaluate(context, nodes)
    if elsewhere:
        compute(elsewhere)
    context.finish()
    for node in nodes + [storage.node for storage in written] if written else nodes:
        if node.faults and not is_recording:
            raise_first(node.faults)


def to_numpy(x: Array) -> np.ndarray[Any, Any]:
    """Return a copy of an array on the host."""
    context, offset = x._context, 0
    with LOCK:
        source = node = x._node or x._read()
        if node.buffer is None:
            relieve(context)
            if node.op[0] == VIEW and node.op[2] == contiguous_strides(node.shape):
                # One element, or one row, is read from where it lies.
                source, offset = node.args[0], node.offset
            try:
                evaluate(context, (source,))
            except MemoryError:
                if node.op[0] != VIEW or node.args[0].buffer is None:
                    raise
                return _read_in_place(x, node)
    return _download(x, source, x._shape, offset)


def _read_in_place(x: Array, view: Node) -> np.ndarray[Any, Any]:
    """Download all that a view spans, so that a full device can still be emptied."""
    first, last = span(view.layout)
    host = _download(x, view.args[0], (last + 1 - first,), first)
    size = host.itemsize
    strides = [stride * size for stride in view.layout.strides]
    return np.ndarray(x._shape, host.dtype, host, (view.offset - first) * size, strides).copy()


def _download(x: Array, source: Node, shape: Shape, offset: int) -> np.ndarray[Any, Any]:
    """Read consecutive elements of a stored node, or raise the error that it carries."""
    if source.faults:
        raise_first(source.faults)
    host = np.empty(shape, x._dtype)
    x._context.download(source.buffer, host, offset * host.itemsize)
    return host


HOOKS["to_numpy"] = to_numpy
