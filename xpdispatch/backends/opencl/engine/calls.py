"""Records calls to families of hand-written kernels."""

from __future__ import annotations

from collections.abc import Sequence

from xpdispatch.backends.opencl.dtypes import BOOL, DType
from xpdispatch.backends.opencl.engine.budget import pending, relieve
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.family import Family
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.ops import CALL, CALL_IN_PLACE, RESULT, Call
from xpdispatch.backends.opencl.runtime import Context


def call(
    context: Context,
    family: Family,
    inputs: Sequence[Node],
    results: Sequence[tuple[Shape, DType]],
    op: Call = CALL,
    changes: Sequence[Node] = (),
    grid: Shape = (),
) -> list[Node]:
    """Return the results of a family that has no epilogue. It may also change some inputs in place.

    Nothing later could join its kernels, so it is evaluated now, and the device works while Python
    goes on. An input that is a view reaches the family where it lies. A prologue runs over `grid`.
    """
    with LOCK:
        relieve(context)
        if log := recording():
            for changed in changes:
                log.will_change(changed.buffer)
        shape, dtype = results[0] if results else ((), BOOL)
        op = op if results else CALL_IN_PLACE
        node = pending(context, op, tuple(inputs), shape, dtype, grid, family)
        nodes = [node]
        for result in results[1:]:
            nodes.append(other := Node(RESULT, (node,), *result))
            other.faults = node.faults
        evaluate(context, nodes)
    return nodes[: len(results)]
