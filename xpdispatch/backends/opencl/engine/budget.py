"""Records nodes, and bounds pending work: its nodes, and the bytes that it keeps alive."""

from __future__ import annotations

import contextlib
from collections.abc import Container, Iterable, Iterator, Sequence
from contextvars import ContextVar
from itertools import islice
from math import prod
from operator import attrgetter
from typing import Any, Final
from weakref import ref

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.program import PROGRAMS
from xpdispatch.backends.opencl.engine.streams import stream_to
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import CLOCK, Keep, Node
from xpdispatch.backends.opencl.graph.ops import JOIN, VIEW, Op
from xpdispatch.backends.opencl.graph.trace import trace
from xpdispatch.backends.opencl.runtime import Context

MAX_WEIGHT: Final = 1024.0
"""The pending work under one node: so many elementwise ops, or fewer of the heavier ones.

A node's age by the `CLOCK` is at least that work's weight, and costs almost nothing to follow. Only
a node that is old enough has its work counted.
"""

_LIGHT: Final = MAX_WEIGHT / 8
"""Work that its readers may repeat. A backward pass meets much of it, and a search takes long."""

MEMORY_SHARE: Final = 16
"""Inputs that only pending work keeps alive may take about this fraction of a device."""

_PATIENCE: Final = 2048
"""The calls of `relieve` that a device must pass within its share, for the pressure to be over."""

_RECENT: Final = 64
"""How many of the latest watched nodes are looked at, for the readers of some work."""

WATCHED: Final[dict[ref[Node], None]] = {}
"""Pending nodes, oldest first, that may be far smaller than what they read. Each leaves as it is
collected. Under pressure, elementwise ones are watched too, which adds a third to their cost."""

_allocate: Final = object.__new__
_since: Final = attrgetter("since")
_forget: Final = WATCHED.pop

UNDER_PRESSURE: Final[dict[Context, int]] = {}
"""The devices that have lately used their share, each with the patience that it has left."""

_next_review: dict[Context, int] = {}
_is_relief_off: Final = ContextVar("xpdispatch_opencl_is_relief_off", default=False)


def record(
    context: Context,
    op: Op,
    args: tuple[Any, ...],
    shape: Shape,
    dtype: DType,
    geometry: tuple[Any, ...] = (),
    family: Any = None,
) -> Node:
    """Return a pending node. One with no elements is stored at once, so no kernel meets it."""
    node = pending(context, op, args, shape, dtype, geometry, family)
    if 0 in shape:
        node.store(stream_to(context).allocate(0))
    elif UNDER_PRESSURE or op.weight > 1.0:
        WATCHED[ref(node, _forget)] = None
    return node


def pending(
    context: Context,
    op: Op,
    args: tuple[Any, ...],
    shape: Shape,
    dtype: DType,
    geometry: tuple[Any, ...] = (),
    family: Any = None,
) -> Node:
    """Return a node that has its arguments' faults, and is within the budget."""
    since, faults = CLOCK[0], None
    for arg in args:
        if arg.__class__ is Node:
            if arg.since < since:
                since = arg.since
            if arg.faults is not faults:
                faults = merged(faults, arg.faults)
    if CLOCK[0] - since >= MAX_WEIGHT:
        since = _within_budget(context, args)
    # A trace counts one holder for each use, so no two nodes may share their tuple.
    node = _allocate(Node)
    node.op, node.args, node.geometry = op, (*args,), geometry
    node.shape, node.dtype, node.family = shape, dtype, family
    node.since, node.faults, node.buffer = since, faults, None
    node.keep = Keep.NO
    CLOCK[0] += op.weight
    return node


def begin(context: Context, inputs: list[Node], weight: float) -> float:
    """Count several nodes that are about to be made from some inputs. Return their `since`."""
    since = min(CLOCK[0], *map(_since, inputs))
    if CLOCK[0] - since >= MAX_WEIGHT:
        since = _within_budget(context, inputs)
    CLOCK[0] += weight
    return since


def note(node: Node) -> None:
    """Let `relieve` and `finish_readers` find a pending node."""
    WATCHED[ref(node, _forget)] = None


def watch(context: Context, view: Node) -> None:
    """Put a view that an array takes as its own value under the same bounds."""
    if CLOCK[0] - view.since >= MAX_WEIGHT:
        _within_budget(context, [view])
    note(view)


def end_last_step(context: Context, piece: Node, joined: Shape) -> None:
    """Evaluate what a join's piece is a view of, if that is computed from an earlier join.

    A time loop of rolls is then cut at the same place in each step, so its plans repeat. Cuts by
    weight alone would drift, and each would need new kernels.
    """
    source = piece.base
    if piece.op is not VIEW or source.buffer is not None or source.op is JOIN:
        return
    with LOCK:
        is_all_used = prod(source.shape) <= prod(joined)
        if is_all_used and any(node.op is JOIN for node in trace([source]).nodes):
            evaluate(context, [source])


def _is_work(node: Node) -> bool:
    return node.buffer is None and node.base.buffer is None


def _light_weight(nodes: list[Node]) -> float | None:
    """Return the weight under some nodes if it is light, and make that the age of all its nodes.

    This is far quicker than a trace.
    """
    found, weight = [*nodes], 0.0
    for node in found:
        if node.op is not VIEW or node.args[0].buffer is None:
            weight += node.op.weight
            if weight >= _LIGHT:
                return None
            for arg in node.args:
                if arg.__class__ is Node and arg.buffer is None and arg not in found:
                    found.append(arg)
    since = CLOCK[0] - weight
    for node in found:
        node.since = since
    return weight


def _within_budget(context: Context, args: Sequence[Any]) -> float:
    """Return the `since` of work on some arguments, of which at least one is old.

    The old ones are usually light, and then the others' ages need no checking.
    """
    with LOCK:
        since, old = CLOCK[0], []
        limit = since - MAX_WEIGHT
        for arg in args:
            if arg.__class__ is Node:
                if arg.since <= limit:
                    old.append(arg)
                elif arg.since < since:
                    since = arg.since
        if (weight := _light_weight(old)) is not None and since - weight > limit:
            return since - weight
        return _cut_if_heavy(context, [arg for arg in args if arg.__class__ is Node])


def _weighed(work: list[Node]) -> tuple[list[Node], float]:
    """Return the small readers of some work, which would each repeat it, and the weight of all."""
    if (weight := _light_weight(work)) is not None:
        return [], weight
    needed = {*filter(_is_work, trace(work).nodes)}
    readers = _small_readers(needed, max((node.nbytes for node in needed), default=0))
    return readers, sum(node.op.weight for node in needed.union(readers))


def _cut_if_heavy(context: Context, nodes: list[Node]) -> float:
    """Evaluate nodes if their work is over the budget. Return the `since` that they now have."""
    work = [*dict.fromkeys(filter(_is_work, nodes))]
    readers, weight = _weighed(work)
    if weight >= MAX_WEIGHT:
        relieve(context)
        # A view stays one, since its base may have other views that would compute it again.
        evaluate(context, [*readers, *(node.base for node in work)])
        weight = 0.0
    since = CLOCK[0] - weight
    for node in nodes:
        if node.buffer is None:
            node.since = since
    return since


def _still_pending(references: Iterable[ref[Node]]) -> Iterator[Node]:
    """Yield them one by one, since a list would make each look held."""
    for reference in references:
        if (node := reference()) is not None and node.buffer is None:
            yield node


def _reads_any(reader: Node, nodes: Container[Node]) -> bool:
    found, seen = [reader], set()
    for node in found:
        for arg in node.args:
            if arg in nodes:
                return True
            if arg.__class__ is Node and arg not in seen:
                seen.add(arg)
                found.append(arg)
    return False


def _small_readers(nodes: Container[Node], nbytes: int) -> list[Node]:
    """Return recent pending results that read some nodes, and take half of `nbytes` at most."""
    readers, room, recent = [], nbytes // 2, []
    with contextlib.suppress(RuntimeError):  # One was collected just then. They are only a help.
        recent = [*islice(reversed(WATCHED), _RECENT)]
    for node in _still_pending(reversed(recent)):
        is_other_work = _is_work(node) and node not in nodes
        if is_other_work and node.nbytes <= room and _reads_any(node, nodes):
            readers.append(node)
            room -= node.nbytes
    return readers


def finish_readers(context: Context, base: Node) -> None:
    """Evaluate small pending results that read a node, so that a write need not copy it."""
    evaluate(context, _small_readers((base,), base.nbytes))


def store_if_affordable(context: Context, node: Node, *also: Node) -> bool:
    """Evaluate a node that nobody has asked for, and return True, if it is within the share."""
    if node.nbytes <= context.pool.limit // MEMORY_SHARE:
        relieve(context)
        with contextlib.suppress(MemoryError):
            evaluate(context, [node, *also])
    return node.buffer is not None


def relieve(context: Context) -> None:
    """Evaluate pending work whose dead inputs have piled up. Call before memory grows.

    What was recorded before the pressure began can hold no more than the share.
    """
    if (program := PROGRAMS[context]).has_large_buffers:
        program.release_dead()
    in_use, budget = context.pool.in_use, context.pool.limit // MEMORY_SHARE
    due = _next_review.get(context, budget)
    if in_use < due:
        if in_use + budget < due:
            _next_review[context] = in_use + budget
        if calls := UNDER_PRESSURE.get(context):
            _wind_down(context, calls - 1 if in_use < budget else _PATIENCE)
        return
    if _is_relief_off.get():
        return
    with LOCK:
        UNDER_PRESSURE[context] = _PATIENCE
        for node in _worth_evaluating(context, budget):
            with contextlib.suppress(MemoryError):  # The caller did not ask for this one.
                evaluate(context, [node])
        _next_review[context] = context.pool.in_use + budget


@contextlib.contextmanager
def without_relief() -> Iterator[None]:
    """Forget any pressure, and have this thread evaluate nothing because of it for a while.

    A recording would gain work that is not its own, or lose some while it is paused. And two
    recordings of one call must launch the same kernels, however full the device is.
    """
    with LOCK:
        UNDER_PRESSURE.clear()
        _next_review.clear()
    token = _is_relief_off.set(True)
    try:
        yield
    finally:
        _is_relief_off.reset(token)


def _wind_down(context: Context, calls: int) -> None:
    with LOCK:
        if calls:
            UNDER_PRESSURE[context] = calls
        else:
            UNDER_PRESSURE.pop(context, None)


def _worth_evaluating(context: Context, budget: int) -> list[Node]:
    """Return, oldest first, the results that are no larger than the dead inputs they hold."""
    traced = trace(_still_pending(WATCHED.copy()))
    held = dict(zip(traced.nodes, traced.held, strict=True))
    inputs = (node for node in held if node.buffer is not None and not held[node])
    dead = {node for node in inputs if node.buffer._pool is context.pool}
    if sum(node.nbytes for node in dead) <= budget:
        return []
    results = [node for node in traced.nodes[: traced.target_count] if held[node]]
    return [
        result
        for result in results
        if result.nbytes <= sum(node.nbytes for node in trace([result]).nodes if node in dead)
    ]
