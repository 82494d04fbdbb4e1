"""Runs the commands that compute pending nodes."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Final

from xpdispatch.backends.opencl.engine.commands import OVERWRITTEN, Frame
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.program import PROGRAMS, Program
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.faults import merged, pending_reports
from xpdispatch.backends.opencl.graph.node import Keep, Node
from xpdispatch.backends.opencl.graph.ops import RESULT, Write
from xpdispatch.backends.opencl.graph.ownership import other_holders
from xpdispatch.backends.opencl.runtime import Context, GroupTooLargeError

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.engine.plan_cache import PlanCache
    from xpdispatch.backends.opencl.engine.plans import Stage

_ZERO: Final = bytes(8)


class _Caches(dict[Context, "PlanCache"]):
    def __missing__(self, context: Context) -> PlanCache:
        # The planner and the writer of kernels take long to import, and steps need neither.
        from xpdispatch.backends.opencl.engine.plan_cache import PlanCache

        return self.setdefault(context, PlanCache(context))


PLANS: Final = _Caches()
"""Each device's cache."""


def evaluate(context: Context, targets: Iterable[Node]) -> list[Node]:
    """Store each target, without waiting for the device.

    If writes among them would change views that are still needed, stop and return those views.
    A write that has been enqueued is left with no arguments.
    """
    with LOCK:
        pending: list[Node] = []
        reports: list[Node] = []
        for node in targets:
            if node.buffer is None:
                pending.append(node)
                if node.faults is not None and not node.faults.is_requested:
                    reports += pending_reports(node.faults)
        if reports or len(pending) > 1:
            pending = [*dict.fromkeys(pending + reports)]
        elif not pending:
            return []
        try:
            return _run(context, pending, False)
        except (MemoryError, GroupTooLargeError) as error:
            is_frugal = _prepare_retry(context, error)  # Its traceback holds buffers until then.
        return _run_again(context, pending, is_frugal)


def _prepare_retry(context: Context, error: MemoryError | GroupTooLargeError) -> bool:
    """Plan with smaller groups if one was refused, or else return True: plans must be frugal."""
    if isinstance(error, MemoryError):
        return True
    context.narrow(error.allowed)
    return False


def _run_again(context: Context, targets: list[Node], is_frugal: bool) -> list[Node]:
    """Run what a failed plan has left, for as long as a further plan could do better."""
    while left := [node for node in targets if not _is_done(node)]:
        traits, was_frugal = context.traits, is_frugal
        try:
            return _run_frugally(context, left) if is_frugal else _run(context, left, False)
        except (MemoryError, GroupTooLargeError) as error:
            is_frugal |= _prepare_retry(context, error)
            if context.traits is traits and is_frugal == was_frugal:
                raise
    return []


def _is_done(node: Node) -> bool:
    return node.buffer is not None or (type(node.op) is Write and not node.args)


def _run_frugally(context: Context, targets: list[Node]) -> list[Node]:
    """Take the targets one at a time, so that each can free its inputs for the next."""
    for node in sorted(targets, key=attrgetter("since"), reverse=True):
        if _is_done(node) or node.op is RESULT:
            continue
        results = [each for each in targets if each.op is RESULT and each.args[0] is node]
        if unsafe := _run(context, [node, *results], True):
            return unsafe
    return []


def _run(context: Context, targets: list[Node], is_frugal: bool) -> list[Node]:
    frame = Frame()
    plan, numbers, nodes, frame.scalars = PLANS[context].find(targets, is_frugal)
    if plan.unsafe:
        return [nodes[i] for i in plan.unsafe]
    buffers: list[Any] = plan.slots.copy()
    for i in plan.inputs:
        buffers[i] = nodes[i].buffer
    tier: str = context.tier
    log, program = recording(), PROGRAMS[context]
    stream = context if log is None else log.recorder(context)
    if plan.is_small and program.is_open():
        stream, tier = program, "shared"
    else:
        for i in plan.inputs:
            if buffers[i].address:
                program.hand_over(buffers)
                break
    if log is not None:
        log.will_read(nodes[i] for i in plan.inputs)
    if tier == "auto" and (is_frugal or log):
        tier = "specialised"  # It needs no temporaries, and what is recorded will be repeated.
    frame.stream, frame.buffers, frame.nodes, frame.numbers = stream, buffers, nodes, numbers
    allocate = stream.allocate
    for stage in plan.stages:
        for slot, nbytes in stage.allocations:
            buffers[slot] = allocate(numbers[nbytes])
        if stage.donations or stage.reports or log is not None:
            _provide(stage, frame, log)
        OVERWRITTEN.clear()
        is_enqueued = False
        try:
            for step in stage.steps:
                step.choose(tier, numbers).run(frame)
            is_enqueued = True
            _settle(stage, buffers, nodes)
        except BaseException:
            # Any other stage can simply be run again.
            if is_enqueued or OVERWRITTEN:
                _settle(stage, buffers, nodes)
            raise
        for slot in stage.releases:
            buffers[slot] = None
            if slot < len(nodes):
                nodes[slot] = None
    for i in plan.recomputed:
        nodes[i].keep = nodes[i].keep or Keep.COMPUTED_BEFORE
    return []


def _provide(stage: Stage, frame: Frame, log: Any) -> None:
    """Give a stage those of its buffers that are not simply new."""
    stream, buffers, nodes = frame.stream, frame.buffers, frame.nodes
    for slot in stage.reports:
        buffers[slot] = stream.constant(_ZERO)
    for slot, nbytes, donor in stage.donations:
        # A replay's input may be alive, however dead it is in the call that is recorded.
        is_ours = other_holders(nodes[donor], "buffer") == 1
        is_free = is_ours and (log is None or log.is_fresh(buffers[donor]))
        buffers[slot] = buffers[donor] if is_free else stream.allocate(frame.numbers[nbytes])
    for i in stage.writes if log and type(stream) is not Program else ():
        log.will_change(nodes[i].args[1].args[0].buffer)


def _settle(stage: Stage, buffers: list[Any], nodes: list[Any]) -> None:
    """Note that a stage is enqueued. Noting it twice does no harm."""
    for i in stage.writes:
        write = nodes[i]
        if write.faults is not None and write.args:
            base = write.args[1].args[0]
            base.faults = merged(base.faults, write.faults)
        write.args = ()
    for i in stage.outputs:
        nodes[i].store(buffers[i])
