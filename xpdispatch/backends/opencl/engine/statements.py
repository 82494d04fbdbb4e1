"""Launches a write that a loop repeats, as in `b[1:-1] = a[2:] + a[:-2]`, straight from its graph.

A *statement* is straight-line Python for a frequent plan that is one write in one launch. It
matches the graph as that plan's pattern does, sees that nothing else reads what will be written,
and enqueues the kernel. Where it declines, it has changed nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, TypeAlias

from xpdispatch.backends.opencl.engine.commands import argument_texts
from xpdispatch.backends.opencl.engine.plans import Plan
from xpdispatch.backends.opencl.engine.steps.program import PROGRAMS
from xpdispatch.backends.opencl.engine.tiers import Step
from xpdispatch.backends.opencl.graph.layout import Layout, may_overlap
from xpdispatch.backends.opencl.graph.node import Keep, Node
from xpdispatch.backends.opencl.graph.ops import VIEW, WRITE
from xpdispatch.backends.opencl.graph.pattern import Matcher
from xpdispatch.backends.opencl.graph.trace import Trace
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.runtime.straight_line import define

Statement: TypeAlias = Callable[[Any, Layout, Node], bool | None]
"""Takes a storage, and the layout and node of its one pending write. If it enqueues that, it
empties the storage's `writes` and returns True. Hold the lock, outside any recording."""

_MOST_BYTES: Final = 1 << 16
"""Of further outputs, such as a sum that the program names. More might need `relieve`."""


def only_step(plan: Plan, numbers: list[Any], traced: Trace) -> Step | None:
    """Return a plan's one step, if the plan can become a statement once that is specialised."""
    write, *others = traced.nodes
    if write.op is not WRITE or traced.target_count > 1 or plan.is_small or len(plan.stages) != 1:
        return None
    (stage,), base = plan.stages, write.args[1].args[0]
    is_read_whole = any(node.op is not VIEW and base in node.args for node in others)
    is_light = sum(numbers[nbytes] for _, nbytes in stage.allocations) <= _MOST_BYTES
    if is_read_whole or not is_light or stage.donations or stage.reports or len(stage.steps) > 1:
        return None
    return step if isinstance(step := stage.steps[0], Step) and step.is_one_kernel else None


def statement_of(
    context: Context, plan: Plan, numbers: list[Any], traced: Trace, step: Step
) -> Statement:
    """Return the statement of a plan whose `only_step` has run in its own kernel."""
    nodes, (stage,) = traced.nodes, plan.stages
    write, (value, target) = nodes[0], nodes[0].args
    base, matcher = target.args[0], Matcher(traced)
    name = matcher.names
    reads_target = value is target or any(target in node.args for node in nodes[1:])

    lines = [f"if layout[1] != strides or {name[write]}.faults is not None: return None"]
    lines += [f"{name[base]} = storage.node"]
    lines += matcher.lines([write], only_holder_of=base, args={write: (value,)})
    if reads_target:
        lines.append(f"if {name[target]}.offset != layout[2]: return None")
    for view in nodes:
        if view.op is VIEW and view.args[0] is base and view is not target:
            own = f"({name[view]}.shape, {name[view]}.geometry, {name[view]}.offset)"
            lines.append(f"if may_overlap(layout, {own}): return None")

    lines += [f"b{i} = {name[nodes[i]]}.buffer" for i in plan.inputs]
    in_steps = " or ".join(f"b{i}.address" for i in plan.inputs)
    lines.append(f"if {in_steps}: hand_over([{', '.join(f'b{i}' for i in plan.inputs)}])")
    lines += [f"b{slot} = allocate({numbers[nbytes]})" for slot, nbytes in stage.allocations]

    routine, launch, table = step.launch_at(numbers)
    arguments, pack = argument_texts(
        routine,
        "table",
        buffer="b{}".format,
        scalar=matcher.scalars.__getitem__,
        offset=lambda i: "layout[2]" if nodes[i] is target else f"{name[nodes[i]]}.offset",
    )
    # Any other launch can simply be repeated after Ctrl-C.
    lines += [
        f"receipts = {'[]' if routine.overwrites else 'None'}",
        "try:",
        f"    launch([{', '.join(arguments)}], receipts)",
        *(f"    {name[nodes[i]]}.store(b{i})" for i in stage.outputs),
        "    storage.writes = {}",
        "except BaseException:",
        "    if receipts:",
        *(f"        {name[nodes[i]]}.store(b{i})" for i in stage.outputs),
        "        storage.writes = {}",
        "    raise",
        *(f"{name[nodes[i]]}.keep = COMPUTED_BEFORE" for i in plan.recomputed if not nodes[i].keep),
        "return True",
    ]
    return define(
        f"storage, layout, {name[write]}",
        lines,
        **matcher.scope,
        COMPUTED_BEFORE=Keep.COMPUTED_BEFORE,
        allocate=context.allocate,
        hand_over=PROGRAMS[context].hand_over,
        launch=launch,
        may_overlap=may_overlap,
        pack=pack,
        strides=target.geometry,
        table=table,
    )
