"""Records nodes, and bounds the depth of pending work and the memory that it holds."""

from __future__ import annotations

import contextlib
from operator import attrgetter
from typing import Any, Final
from weakref import ref

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.evaluate import LOCK, evaluate
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import MAP, PRODUCT, REDUCE, Node, stored
from xpdispatch.backends.opencl.graph.trace import trace
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.runtime.heap import instances_of
from xpdispatch.backends.opencl.runtime.tape import OPEN_TAPES

MAX_DEPTH: Final = 64
"""The longest chain of pending ops. The planner recurses along it."""

MEMORY_SHARE: Final = 16
"""Inputs that only pending work keeps alive may take about this fraction of a device."""

WATCHED: Final[dict[ref[Node], None]] = {}
"""Live pending nodes, oldest first. Each leaves as it is collected."""

forget = WATCHED.pop
_next_review: dict[Context, int] = {}

UNDER_PRESSURE: Final[dict[Context, int]] = {}
"""The devices that have lately used their share, each with the calls of `relieve` that it must
pass below that to leave. Recorded nodes are watched only while there is one: it adds a third to
their cost."""

_patience = 2048
"""It doubles each time that watching begins, since that takes a walk over the whole heap."""


def record(
    context: Context, op: tuple[Any, ...], args: tuple[Any, ...], shape: Shape, dtype: DType
) -> Node:
    """Return a pending node. One with no elements is stored at once, so no plan meets it."""
    if 0 in shape:
        return stored(context.allocate(0), shape, dtype)
    depth = 0
    for arg in args:
        if arg.__class__ is Node and arg.depth > depth:
            depth = arg.depth
    if depth >= MAX_DEPTH:
        _shorten(context, args)
        return record(context, op, args, shape, dtype)
    node = Node(op, args, shape, dtype, depth + 1)
    if UNDER_PRESSURE:
        note(node)
    return node


def note(node: Node) -> None:
    """Let `relieve` find a pending node."""
    WATCHED[ref(node, forget)] = None


def _shorten(context: Context, args: tuple[Any, ...]) -> None:
    if deep := [arg for arg in args if arg.__class__ is Node and arg.depth >= MAX_DEPTH]:
        relieve(context)
        evaluate(context, deep)


def watch(context: Context, view: Node) -> None:
    """Put a view that an array takes as its own value under the same bounds."""
    if view.depth >= MAX_DEPTH:
        _shorten(context, (view,))
    note(view)


def relieve(context: Context) -> None:
    """Evaluate pending work whose dead inputs have piled up. Call before memory grows."""
    in_use, budget = context.pool.in_use, context.pool.limit // MEMORY_SHARE
    due = _next_review.get(context, budget)
    if in_use < due:
        if in_use + budget < due:
            _next_review[context] = in_use + budget
        if calls := UNDER_PRESSURE.get(context):
            _wind_down(context, calls - 1 if in_use < budget else _patience)
        return
    with LOCK:
        if OPEN_TAPES:
            return  # A recording would gain work that is not its own, or miss some that is.
        if not UNDER_PRESSURE:
            _watch_existing()
        UNDER_PRESSURE[context] = _patience
        for node in _worth_evaluating(context, budget):
            with contextlib.suppress(MemoryError):  # The caller did not ask for this one.
                evaluate(context, [node])
        _next_review[context] = context.pool.in_use + budget


def _wind_down(context: Context, calls: int) -> None:
    with LOCK:
        if calls:
            UNDER_PRESSURE[context] = calls
        else:
            UNDER_PRESSURE.pop(context, None)


def _watch_existing() -> None:
    global _patience
    _patience *= 2
    # One that another thread is still making has no `keep` yet.
    nodes = [node for node in instances_of(Node) if hasattr(node, "keep")]
    for node in sorted(nodes, key=attrgetter("depth")):
        if node.op[0] in (MAP, REDUCE, PRODUCT):
            note(node)


def _worth_evaluating(context: Context, budget: int) -> list[Node]:
    """Return, oldest first, the results that are no larger than the dead inputs they hold."""
    alive = (reference() for reference in WATCHED.copy())
    traced = trace(node for node in alive if node is not None and node.buffer is None)
    held = dict(zip(traced.nodes, traced.held, strict=True))
    inputs = (node for node in held if node.buffer is not None and not held[node])
    dead = {node for node in inputs if node.buffer._pool is context.pool}
    if sum(node.nbytes for node in dead) <= budget:
        return []
    results = [node for node in traced.nodes[: traced.structure[0]] if held[node]]
    return [
        result
        for result in results
        if result.nbytes <= sum(node.nbytes for node in trace([result]).nodes if node in dead)
    ]
