"""Enqueues the kernels that compute pending nodes."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, Final

from xpdispatch.backends.opencl.engine.faults import merged
from xpdispatch.backends.opencl.engine.plans import plan_for
from xpdispatch.backends.opencl.graph.node import Fault, Node
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.runtime.tape import TAPE

LOCK: Final = threading.RLock()
"""Held to change a node or a storage. Recording an op changes neither, and needs no lock."""

_buffer_of = attrgetter("buffer")


def _inherited(nodes: list[Node], sources: dict[int, list[int]]) -> dict[int, tuple[Fault, ...]]:
    faults = {}
    for slot, read in sources.items():
        first: tuple[Fault, ...] = ()
        for i in read:
            if (other := nodes[i].faults) and other is not first:
                first = merged((first, other)) if first else other
        faults[slot] = first
    return faults


def evaluate(context: Context, targets: Iterable[Node]) -> list[Node]:
    """Store each target, without waiting for the device.

    If writes among them would change views that are still needed, do nothing and return
    those views. A write that has been enqueued is left with no arguments.
    """
    with LOCK:
        pending: dict[Node, None] = {}
        for node in targets:
            if node.buffer is None:
                pending[node] = None
        if not pending:
            return []
        plan, nodes, scalars = plan_for(context, [*pending])
        stages, temporaries, recomputed, unsafe = plan
        if unsafe:
            return [nodes[i] for i in unsafe]
        buffers: list[Any] = [*map(_buffer_of, nodes), *temporaries]
        tier, allocate = context.tier, context.allocate
        if tier == "auto" and TAPE.get():
            tier = "specialised"  # What is recorded will be repeated.
        for allocations, steps, outputs, writes, inputs, sources, releases in stages:
            faults: dict[int, tuple[Fault, ...]] = {}
            for i in inputs:
                if nodes[i].faults:
                    faults = _inherited(nodes, sources)
                    break
            for slot, nbytes in allocations:
                buffers[slot] = allocate(nbytes)
            if writes and len(steps) > 1:
                steps[-1].choose(tier)  # Ctrl-C in a build between steps would repeat the write.
            for step in steps:
                step.choose(tier).run(buffers, nodes, scalars)
            for i in writes:
                if faults.get(i):
                    base = nodes[i].args[1].args[0]
                    if base.faults is not faults[i]:
                        base.faults = merged((base.faults, faults[i]))
                nodes[i].args = ()
            for i in outputs:
                nodes[i].store(buffers[i], faults.get(i, ()))
            for slot in releases:
                buffers[slot] = None
                if slot < len(nodes):
                    nodes[slot] = None
        # What is needed twice is likely to be needed again, so the next kernel stores it.
        for i in recomputed:
            nodes[i].keep = True
        return []
