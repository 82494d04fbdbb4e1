"""Enqueues the kernels that compute pending nodes."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, Final

from xpdispatch.backends.opencl.engine.faults import inherited, merged
from xpdispatch.backends.opencl.engine.launches import OVERWRITTEN
from xpdispatch.backends.opencl.engine.plans import Stage, plan_for
from xpdispatch.backends.opencl.graph.node import WRITE, Fault, Node
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.runtime.tape import TAPE

LOCK: Final = threading.RLock()
"""Held to change a node or a storage. Recording an op changes neither, and needs no lock."""

if hasattr(os, "register_at_fork"):  # The thread that held it does not exist in a child.
    os.register_at_fork(after_in_child=LOCK._at_fork_reinit)  # type: ignore[attr-defined]


def evaluate(context: Context, targets: Iterable[Node]) -> list[Node]:
    """Store each target, without waiting for the device.

    If writes among them would change views that are still needed, stop and return those views.
    A write that has been enqueued is left with no arguments.
    """
    with LOCK:
        pending: list[Node] = []
        for node in targets:
            if node.buffer is None:
                pending.append(node)
        if len(pending) > 1:
            pending = [*dict.fromkeys(pending)]
        elif not pending:
            return []
        try:
            return _run(context, pending, False)
        except MemoryError:
            pass  # Its traceback holds buffers until this block ends.
        return _run_frugally(context, pending)


def _run_frugally(context: Context, targets: list[Node]) -> list[Node]:
    """Take the targets one at a time, so that each can free its inputs for the next."""
    for node in sorted(targets, key=attrgetter("depth")):
        is_done = node.buffer is not None or (node.op[0] == WRITE and not node.args)
        if not is_done and (unsafe := _run(context, [node], True)):
            return unsafe
    return []


def _run(context: Context, targets: list[Node], is_frugal: bool) -> list[Node]:
    plan, nodes, scalars = plan_for(context, targets, is_frugal)
    if plan.unsafe:
        return [nodes[i] for i in plan.unsafe]
    buffers = plan.slots.copy()
    carried: dict[tuple[Fault, ...], int] = {}
    for i in plan.inputs:
        buffers[i] = nodes[i].buffer
        if group := nodes[i].faults:
            carried[group] = carried.get(group, 0) | 1 << i
    faults = inherited(nodes, carried, plan.heirs) if carried else {}
    tier, allocate = context.tier, context.allocate
    if tier == "auto" and (is_frugal or TAPE.get()):
        tier = "specialised"  # It needs no temporaries, and what is recorded will be repeated.
    for stage in plan.stages:
        for slot, nbytes in stage.allocations:
            buffers[slot] = allocate(nbytes)
        OVERWRITTEN.clear()
        is_enqueued = False
        try:
            for step in stage.steps:
                step.choose(tier).run(buffers, nodes, scalars)
            is_enqueued = True
            _settle(stage, buffers, nodes, faults)
        except BaseException:
            # Any other stage can simply be run again.
            if is_enqueued or OVERWRITTEN:
                _settle(stage, buffers, nodes, faults)
            raise
        for slot in stage.releases:
            buffers[slot] = None
            if slot < len(nodes):
                nodes[slot] = None
    # What is needed twice is likely to be needed again, so the next kernel stores it.
    for i in plan.recomputed:
        nodes[i].keep = True
    return []


def _settle(
    stage: Stage, buffers: list[Any], nodes: list[Any], faults: dict[int, tuple[Fault, ...]]
) -> None:
    """Note that a stage is enqueued. Noting it twice does no harm."""
    for i in stage.writes:
        if i in faults and nodes[i].args:
            base = nodes[i].args[1].args[0]
            if base.faults is not faults[i]:
                base.faults = merged((base.faults, faults[i]))
        nodes[i].args = ()
    for i in stage.outputs:
        nodes[i].store(buffers[i], faults.get(i, ()))
