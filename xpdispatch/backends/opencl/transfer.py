"""Computing arrays on request, and reading them back to the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.array import HOOKS, Array
from xpdispatch.backends.opencl.engine.evaluate import LOCK, evaluate
from xpdispatch.backends.opencl.engine.faults import raise_first
from xpdispatch.backends.opencl.graph.layout import contiguous_strides
from xpdispatch.backends.opencl.graph.node import VIEW, Node
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.storage import commit


def _base(x: Array) -> Node:
    return x._node or x._storage.node


def _enqueue(context: Context, arrays: Sequence[Array]) -> None:
    with LOCK:
        written = {x._storage: None for x in arrays if x._node is None and x._storage.writes}
        if not written:
            evaluate(context, map(_base, arrays))
            return
        others = [_base(x) for x in arrays if x._node or x._storage not in written]
        commit(context, list(written), others)


def compute(arrays: Sequence[Array]) -> None:
    """Evaluate arrays together, so that they can share kernels, and wait for them."""
    contexts = {x._context: None for x in arrays}
    for context in contexts:
        _enqueue(context, [x for x in arrays if x._context is context])
    for context in contexts:
        context.finish()
    for x in arrays:
        raise_first(_base(x).faults)


def to_numpy(x: Array) -> np.ndarray[Any, Any]:
    """Return a copy of an array on the host."""
    context, offset = x._context, 0
    with LOCK:
        node = x._node or x._read()
        if node.buffer is None:
            if node.op[0] == VIEW and node.op[2] == contiguous_strides(node.shape):
                # One element, or one row, is read from where it lies.
                node, offset = node.args[0], node.offset
            evaluate(context, (node,))
    if node.faults:
        raise_first(node.faults)
    host = np.empty(x._shape, x._dtype)
    context.download(node.buffer, host, offset * host.itemsize)
    return host


HOOKS["to_numpy"] = to_numpy
