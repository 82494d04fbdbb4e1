"""Turns a trace into the buffers and commands that evaluate it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Final, NamedTuple, Protocol

from xpdispatch.backends.opencl.codegen.c import specialised
from xpdispatch.backends.opencl.codegen.lower import lower
from xpdispatch.backends.opencl.codegen.schedule import scheduled
from xpdispatch.backends.opencl.engine.commands import Command, FamilyCall, binding
from xpdispatch.backends.opencl.engine.steps.planned import is_small
from xpdispatch.backends.opencl.engine.tiers import Accounts, Setting, Step, work_of
from xpdispatch.backends.opencl.graph.ops import CALL_IN_PLACE, GATHER, Map, Reduce, Report, Write
from xpdispatch.backends.opencl.graph.trace import Trace
from xpdispatch.backends.opencl.planner import placement
from xpdispatch.backends.opencl.planner.donation import donations
from xpdispatch.backends.opencl.planner.group import Group, Source
from xpdispatch.backends.opencl.planner.items import Item
from xpdispatch.backends.opencl.planner.sizes import Numbers
from xpdispatch.backends.opencl.runtime.traits import Traits

_REDUCTION_NAMES: Final = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "moments": "var",
}

_WORTH_RELEASING: Final = 1 << 20
"""A plan that allocates fewer bytes holds all its buffers to its end."""


class Choice(Protocol):
    """Work that has a command for each tier."""

    def choose(self, tier: str, numbers: list[int]) -> Command:
        """Return the command to run now."""

    def prepare(self, *, is_shared: bool) -> None:
        """Write every command that `choose` may return."""


class _Only(NamedTuple):
    """Work that is the same in both tiers."""

    command: Command

    def choose(self, tier: str, numbers: list[int]) -> Command:
        return self.command

    def prepare(self, *, is_shared: bool) -> None:
        pass


@dataclass(slots=True)
class Stage:
    """One group's work. A slot is a node's place in the trace, or a temporary's after them."""

    allocations: list[tuple[int, int]] = field(default_factory=list)
    """The slot of each new buffer, and the index of its bytes in the plan's numbers."""
    donations: list[tuple[int, int, int]] = field(default_factory=list)
    """The same, with the slot of a dead input whose buffer serves if nothing else holds that."""
    reports: list[int] = field(default_factory=list)
    """The slots that start as one zero."""
    steps: list[Choice] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    writes: list[int] = field(default_factory=list)
    releases: list[int] = field(default_factory=list)
    """The slots that no later stage needs."""


@dataclass(slots=True)
class Plan:
    """How to evaluate the traces of one structure."""

    stages: list[Stage] = field(default_factory=list)
    slots: list[None] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    """The nodes that are stored already."""
    recomputed: list[int] = field(default_factory=list)
    """The nodes that are computed but stay pending while the program holds them."""
    unsafe: list[int] = field(default_factory=list)
    """See `placement.Grouping`. A plan with any has no stages."""
    is_small: bool = True
    """Whether all its work can be steps of a shared launch."""
    sums_products: bool = False
    """Whether it joins two products in one launch, which holds only for those very products."""


def _label(group: Group) -> str:
    names: dict[str, None] = {}
    for op in (term.item.op for term in group.terms.values() if not term.is_load):
        if isinstance(op, Map):
            names[op.name] = None
        elif type(op) is Reduce:
            names[_REDUCTION_NAMES[op.how]] = None
        elif op is GATHER:
            names["take"] = None
    return ", ".join([*names][:6] + ["..."] * (len(names) > 6)) or "copy"


def _used_by(group: Group) -> set[Item]:
    """Return the items whose nodes or buffers a group's commands look at, or that it computes."""
    used = {term.item for term in group.terms.values()}.union(group.outputs)
    owners = [term.item for term in group.terms.values() if term.source is not Source.BUFFER]
    used.update(child for item in (*owners, *group.outputs) for child in item.children)
    used.update([item.base for item in used])
    used.update([summand for item in used for summand in item.summands])
    return used


class _Builder:
    """Makes a plan, a stage for each group."""

    def __init__(self, traced: Trace, traits: Traits, accounts: Accounts, numbers: Numbers) -> None:
        self.traits, self.accounts, self.numbers = traits, accounts, numbers
        inputs = [i for i, node in enumerate(traced.nodes) if node.buffer is not None]
        self.plan = Plan(slots=[None] * len(traced.nodes), inputs=inputs)
        self.last_use: dict[int, int] = {}
        self.nbytes = 0

    def allocate(self, slot: int, nbytes: int) -> None:
        self.plan.stages[-1].allocations.append((slot, self.numbers.add(nbytes)))
        self.nbytes += nbytes

    def new_slot(self, nbytes: int) -> int:
        slot = len(self.plan.slots)
        self.plan.slots.append(None)
        self.allocate(slot, nbytes)
        self.last_use[slot] = len(self.plan.stages) - 1
        return slot

    def add(self, group: Group, used: set[Item], donors: dict[Item, Item]) -> None:
        self.plan.stages.append(stage := Stage())
        for item in group.outputs:
            (stage.writes if type(item.op) is Write else stage.outputs).append(item.index)
            if type(item.op) is Report:
                stage.reports.append(item.index)
            elif item in donors:
                nbytes = self.numbers.add(item.nbytes)
                stage.donations.append((item.index, nbytes, donors[item].index))
            elif type(item.op) is not Write:
                self.allocate(item.index, item.nbytes)
        self.last_use.update((item.index, len(self.plan.stages) - 1) for item in used)
        # In order, so that the same comparisons are made each time.
        largest = max(item.size for item in sorted(used, key=lambda item: item.index))
        if group.is_closed:
            self.plan.is_small = False
            stage.steps.append(_Only(self._call(group, largest)))
            return
        routine = lower(group)
        routine = replace(routine, overwrites=routine.overwrites or bool(stage.donations))
        routines = [routine] if group.call else scheduled(routine, self.traits, self.new_slot)
        # A group's small launches follow its large one, or they might build the interpreter.
        work = max(work_of(each, has_product=bool(group.call)) for each in routines)
        shared = self.traits, self.accounts, self.numbers, _label(group), group.call, largest
        setting = Setting(*shared, self.numbers.add(work))
        stage.steps += [Step(setting, each) for each in routines]
        self.plan.is_small = self.plan.is_small and len(routines) == 1 and is_small(routine)
        self.plan.sums_products |= bool(group.call and group.call.summands)

    def _call(self, group: Group, largest: int) -> Command:
        assert group.call is not None
        results = [item.index for item in group.outputs if item.op is not CALL_IN_PLACE]
        if group.prologue is None:
            return FamilyCall(group.call, results)
        routine = lower(group)
        written = specialised.prologue(routine, self.traits, largest)
        table = self.numbers.add_packed(written.packing, written.table)
        return FamilyCall(group.call, results, (written.source, binding(routine, table)))


def make_plan(
    traced: Trace, traits: Traits, accounts: Accounts, numbers: Numbers, is_frugal: bool
) -> Plan:
    """Return a trace's plan. A frugal one takes as little memory as it can."""
    grouping = placement.plan(traced, is_frugal, traits)
    if grouping.unsafe:
        return Plan(unsafe=[view.index for view in grouping.unsafe])
    builder, donors = _Builder(traced, traits, accounts, numbers), donations(grouping, is_frugal)
    recomputed: set[int] = set()
    for group in grouping.groups:
        builder.add(group, _used_by(group), donors)
        computed = (term.item for term in group.terms.values() if not term.is_load)
        recomputed.update(item.index for item in computed if item.held)
    plan = builder.plan
    if is_frugal or builder.nbytes > _WORTH_RELEASING:
        for slot, position in builder.last_use.items():
            if position < len(plan.stages) - 1 and slot not in recomputed:
                plan.stages[position].releases.append(slot)
    recomputed.difference_update(*(stage.outputs + stage.writes for stage in plan.stages))
    plan.recomputed = sorted(recomputed)
    return plan
