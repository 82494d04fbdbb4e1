"""A trace's kernels and buffers, worked out once for each graph structure."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, Final

from xpdispatch.backends.opencl.codegen.lower import lower
from xpdispatch.backends.opencl.codegen.schedule import scheduled
from xpdispatch.backends.opencl.engine.faults import Heirs
from xpdispatch.backends.opencl.engine.tiers import Step, work_of
from xpdispatch.backends.opencl.graph import planner
from xpdispatch.backends.opencl.graph.group import LOAD, LOAD_VIEW, Group, Term
from xpdispatch.backends.opencl.graph.node import MAP, PRODUCT, REDUCE, VIEW, WRITE, Node
from xpdispatch.backends.opencl.graph.pattern import Pattern, pattern_of
from xpdispatch.backends.opencl.graph.trace import Trace, trace
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.traits import Traits

MAX_PLANS: Final = 4096

FREQUENT: Final = 8
"""The uses after which a plan gets a pattern, which takes less time to write than the plan did."""

_REDUCTION_NAMES: Final = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "moments": "var",
}

_WORTH_RELEASING: Final = 1 << 20
"""A plan that allocates fewer bytes holds all its buffers to its end."""


@dataclass(slots=True)
class Stage:
    """One group's work. A slot is a node's place in the trace, or a temporary's after them."""

    allocations: list[tuple[int, int]]
    """The slot and bytes of each new buffer."""
    steps: list[Step]
    outputs: list[int]
    writes: list[int]
    releases: list[int]
    """The slots that no later stage needs."""


@dataclass(slots=True)
class Plan:
    """How to evaluate every trace of one structure."""

    stages: list[Stage]
    slots: list[Any]
    """None for each."""
    inputs: list[int]
    """The nodes that are stored already."""
    heirs: Heirs
    recomputed: list[int]
    """The nodes that are computed but stay pending while the program holds them."""
    unsafe: list[int]
    """See `planner.Grouping`. A plan with any has no stages."""


@dataclass(slots=True)
class _Entry:
    traits: Traits
    plan: Plan
    uses: int = 0
    pattern: Pattern | None = None


_plans: dict[tuple[Any, ...], _Entry] = {}

_likely: dict[tuple[Any, ...], tuple[_Entry, ...]] = {}
"""For a glance at some targets, the few frequent plans that last served ones like them."""


def plan_for(
    context: Context, targets: list[Node], is_frugal: bool
) -> tuple[Plan, list[Any], list[bytes]]:
    """Return the plan for distinct pending nodes, and their trace's nodes and scalars."""
    traits = context.traits
    first = targets[0]
    glance = (first.op, first.shape, first.depth, len(targets))
    for likely in () if is_frugal else _likely.get(glance, ()):
        if likely.traits is traits and likely.pattern and (found := likely.pattern(*targets)):
            return likely.plan, found[0], found[1]
    traced = trace(targets)
    key = (traits, traced.held, traced.structure, is_frugal)
    entry = _plans.get(key)
    if entry is None:
        if len(_plans) >= MAX_PLANS:
            del _plans[next(iter(_plans))]
        entry = _plans[key] = _Entry(traits, _make(context, traits, traced, is_frugal))
    entry.uses += 1
    if entry.uses >= FREQUENT and not is_frugal:
        if len(_likely) >= MAX_PLANS:
            _likely.clear()
        entry.pattern = entry.pattern or pattern_of(traced)
        _likely[glance] = (*_likely.get(glance, ())[-2:], entry)
    return entry.plan, traced.nodes, traced.scalars


def _label(group: Group) -> str:
    names = {
        term.item.op[1].name if term.kind == MAP else _REDUCTION_NAMES[term.item.op[1]]: None
        for term in group.terms.values()
        if term.kind in (MAP, REDUCE)
    }
    return ", ".join([*names][:6] + ["..."] * (len(names) > 6)) or "copy"


def _sources(root: Term) -> list[int]:
    terms, seen, items = [root], set(), []
    for term in terms:
        if term.kind == LOAD:
            items.append(term.item)
        elif term.kind == LOAD_VIEW:
            items.append(term.item.children[0])
        elif term.kind == PRODUCT:
            items += [c.children[0] if c.kind == VIEW else c for c in term.item.children]
        new = [arg for arg in term.args if isinstance(arg, Term) and arg not in seen]
        seen.update(new)
        terms += new
    return sorted({item.index for item in items})


def _make(context: Context, traits: Traits, traced: Trace, is_frugal: bool) -> Plan:
    groups, unsafe = planner.plan(traced, is_frugal, traits)
    if unsafe:
        return Plan([], [], [], Heirs({}), [], [view.index for view in unsafe])
    stages: list[Stage] = []
    slots: list[Any] = [None] * len(traced.nodes)
    inputs = [i for i, node in enumerate(traced.nodes) if node.buffer is not None]
    sources = {i: 1 << i for i in inputs}
    last_use: dict[int, int] = {}
    recomputed: set[int] = set()

    def new_slot(nbytes: int) -> int:
        slot = len(slots)
        slots.append(None)
        stages[-1].allocations.append((slot, nbytes))
        last_use[slot] = len(stages) - 1
        return slot

    for position, group in enumerate(groups):
        outputs = [item for item in group.outputs if item.kind != WRITE]
        writes = [item.index for item in group.outputs if item.kind == WRITE]
        allocations = [(item.index, item.nbytes) for item in outputs]
        for item, (term, _) in group.outputs.items():
            sources[item.index] = reduce(or_, map(sources.__getitem__, _sources(term)), 0)
        stored = [item.index for item in outputs]
        stages.append(Stage(allocations, [], stored, writes, []))
        used = {term.item for term in group.terms.values()}
        used.update(c for t in group.terms.values() if t.kind != LOAD for c in t.item.children)
        used.update(base for item in list(used) if item.is_input for base in item.children)
        used.update(term for item in list(used) for term in item.terms)
        last_use.update((item.index, position) for item in used)
        recomputed.update(item.index for item in used if item.held and not item.is_input)
        largest = max(item.size for item in used)
        routines = [lower(group)] if group.product else scheduled(lower(group), traits, new_slot)
        # A group's small launches follow its large one, or they might build the interpreter.
        work = max(work_of(routine, has_product=bool(group.product)) for routine in routines)
        stages[-1].steps.extend(
            Step(context, traits, _label(group), routine, group.product, largest, work)
            for routine in routines
        )
    if is_frugal or sum(n for stage in stages for _, n in stage.allocations) > _WORTH_RELEASING:
        for slot, position in last_use.items():
            if position < len(stages) - 1 and slot not in recomputed:
                stages[position].releases.append(slot)
    recomputed.difference_update(*(stage.outputs + stage.writes for stage in stages))
    made = {slot: bits for slot, bits in sources.items() if slot not in inputs}
    return Plan(stages, slots, inputs, Heirs(made), sorted(recomputed), [])
