"""Pending elementwise work, computed inside the kernel of a family that reads it in order.

The source that goes in front of that kernel defines two macros:

- `PROLOGUE_PARAMS`, the end of the kernel's parameter list;
- `PROLOGUE(i, n)`, a vector of `traits.width` lanes of the dtype's computed type, whose first `n`
  are the elements from position `i` on, in C order.

It keeps to names that begin with `xp_` or `XP_`. The values are those that any other kernel of
either tier would store, so a family that does without a prologue gives the same bits.
"""

from __future__ import annotations

from dataclasses import replace
from math import prod
from typing import Any, Final, NamedTuple

from xpdispatch.backends.opencl.codegen import specialised
from xpdispatch.backends.opencl.codegen.lower import lower
from xpdispatch.backends.opencl.dtypes import FLOAT16
from xpdispatch.backends.opencl.engine.faults import merged
from xpdispatch.backends.opencl.engine.launches import Binding
from xpdispatch.backends.opencl.graph import planner
from xpdispatch.backends.opencl.graph.layout import coalesce
from xpdispatch.backends.opencl.graph.node import Fault, Node
from xpdispatch.backends.opencl.graph.trace import Trace, trace
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.traits import Traits

_MAX_COST: Final = 40
"""A family may compute each element twice, so costlier work is stored instead."""

_MAX_READS: Final = 3
"""So is work that reads more than this many times the bytes that storing it would write."""

_MAX_OPERANDS: Final = 8
"""With the cost, this keeps the arguments well inside any device's limit."""

_MAX_STRUCTURES: Final = 1024


class Prologue(NamedTuple):
    """One pending value, ready for a kernel to compute."""

    source: str
    arguments: list[Any]
    faults: tuple[Fault, ...]
    """The deferred errors that anything made from the value inherits."""


class _Written(NamedTuple):
    source: str
    binding: Binding
    recomputed: list[int]
    """The nodes that stay pending while the program holds them."""


_written: dict[tuple[Any, ...], _Written | None] = {}


def prologue_of(context: Context, node: Node) -> Prologue | None:
    """Return a node as a prologue, or None if it is better stored.

    Hold the engine's lock until the kernels are enqueued, or a write could reach the inputs first.
    """
    if node.buffer is not None or node.keep or node.dtype.kind == "c":
        return None
    traced = trace([node])
    key = (context.traits, traced.held, traced.structure)
    if key not in _written:
        if len(_written) >= _MAX_STRUCTURES:
            _written.clear()
        _written[key] = _write(context.traits, traced)
    if (written := _written[key]) is None:
        return None
    nodes = traced.nodes
    for i in written.recomputed:
        nodes[i].keep = True
    arguments = written.binding.arguments([each.buffer for each in nodes], nodes, traced.scalars)
    faults = merged([each.faults for each in nodes if each.buffer is not None])
    return Prologue(written.source, arguments, faults)


def _write(traits: Traits, traced: Trace) -> _Written | None:
    # A caller holds its argument, so only what is known to be wanted again is worth storing.
    wanted = tuple(held and node.keep for node, held in zip(traced.nodes, traced.held))
    (group, *others), _ = planner.plan(traced._replace(held=wanted))
    if others or group.axes or group.product or len(group.outputs) > 1:
        return None
    (root,) = group.outputs
    read = sum(
        min(term.item.nbytes, root.size * term.item.dtype.itemsize) for term in group.loads()
    )
    if root.cost > _MAX_COST or read > _MAX_READS * root.nbytes:
        return None
    routine = lower(group)
    shape, strides = coalesce(routine.kept, [operand.strides for operand in routine.operands])
    if len(shape) != 1 or len(routine.operands) > _MAX_OPERANDS:
        return None
    operands = tuple(o._replace(strides=each) for o, each in zip(routine.operands, strides))
    (store,) = routine.stores
    if root.dtype == FLOAT16:  # What would be stored is the bits.
        store = store._replace(value=routine.code[store.value].args[0])
    routine = replace(routine, kept=shape, operands=operands, stores=(store,))
    largest = max(prod(node.shape) for node in traced.nodes)
    source, geometry, *_ = specialised.prologue(routine, traits, largest)
    # The result's operand has no parameter.
    bound = list(operands)
    del bound[store.operand]
    items = {term.item for term in group.terms.values()}
    recomputed = [item.index for item in items if traced.held[item.index] and not item.is_input]
    return _Written(
        source, Binding(replace(routine, operands=tuple(bound), stores=()), geometry), recomputed
    )
