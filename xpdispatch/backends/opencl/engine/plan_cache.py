"""A device's plans, and the three ways to find one: by pattern, by exact sizes, and by formula."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Final, TypeAlias

from xpdispatch.backends.opencl.engine.plans import Plan, make_plan
from xpdispatch.backends.opencl.engine.statements import Statement, only_step, statement_of
from xpdispatch.backends.opencl.engine.tiers import Accounts, Step
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.pattern import pattern_of
from xpdispatch.backends.opencl.graph.trace import Trace, trace
from xpdispatch.backends.opencl.planner.sizes import (
    Numbers,
    Sizer,
    SymbolicNumbers,
    leaves,
    nesting,
)
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.runtime.traits import Traits

MAX_BYTES: Final = 128 << 20
"""The host memory that a device's plans may take, by the estimates below."""

_NODE_BYTES: Final = 1024
_STEP_BYTES: Final = 24 << 10

FREQUENT: Final = 8
"""The uses after which a plan gets a pattern, which takes less time to write than the plan did."""

EXACT_SIZES: Final = 3
"""The sizes at which a structure is planned exactly, before those that vary become symbolic."""

_MAX_LIKELY: Final = 8
"""The patterns that are tried on some targets before they are traced."""

_MAX_VARIANTS: Final = 64
"""The symbolic plans of one structure. Each serves the sizes at which the planner decides alike."""

_MAX_SIGHTINGS: Final = 1024
"""How many of the latest sizes that a symbolic plan served are remembered, to notice repeats."""


_Found: TypeAlias = tuple[Plan, list[Any], Any, Any]


@dataclass(slots=True, eq=False)
class _Exact:
    """A plan at one trace's sizes."""

    traits: Traits
    plan: Plan
    numbers: list[Any]
    uses: int = 0
    pattern: Any = None
    """A `Pattern`, once it is frequent."""
    only_step: Step | None = None
    """Set if it is frequent, and has a statement or will."""
    statement: Statement | None = None


@dataclass(slots=True, eq=False)
class _Structure:
    """What is known of the traces that differ only in their sizes."""

    traits: Traits
    seen: dict[Any, list[list[int]]] = field(default_factory=dict)
    """For each nesting of the sizes, the first few that were planned."""
    variants: list[tuple[Sizer, Plan]] = field(default_factory=list)
    """The latest used comes first."""
    nbytes: int = 0
    new_sizes: int = 0
    """How often a variant has served after a trace."""
    pattern: Any = None
    """A `Pattern` at any size, once that is frequent."""

    def at(self, sizes: tuple[Any, ...]) -> tuple[Plan, list[Any]] | None:
        """Return a symbolic plan that holds at some sizes, and its numbers there."""
        for position, (sizer, plan) in enumerate(self.variants):
            if (values := sizer(sizes)) is not None:
                if position:
                    self.variants.insert(0, self.variants.pop(position))
                return plan, values
        return None


class PlanCache:
    """The plans of one device. Hold the engine's lock to use it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._accounts = Accounts(context)
        self._exact: dict[tuple[Any, ...], _Exact] = {}
        self._structures: dict[tuple[Any, ...], _Structure] = {}
        self._likely: dict[tuple[Any, ...], list[_Exact]] = {}
        """For the op, shape and number of some targets, the frequent plans that last served."""
        self._varying: dict[tuple[Any, ...], list[_Structure]] = {}
        """For the op and number of some targets, the same for structures whose sizes change."""
        self.statements: dict[tuple[int, ...], list[Any]] = {}
        """For the shape of a write, the plans with statements that last served."""
        self._sightings: set[int] = set()
        self.nbytes = 0
        self.plans_made = 0

    def find(self, targets: list[Node], is_frugal: bool) -> _Found:
        """Return the plan for distinct pending nodes, its numbers, and the nodes and scalars."""
        traits, first = self._context.traits, targets[0]
        outline = (first.op, first.shape, len(targets))
        candidates: Sequence[_Exact] = () if is_frugal else self._likely.get(outline, ())
        for likely in candidates:
            if likely.traits is traits and (found := likely.pattern(*targets)):
                if likely is not candidates[0]:
                    _put_first(self._likely, outline, likely)
                if likely.statement is not None:
                    _put_first(self.statements, first.shape, likely)
                elif likely.only_step is not None and likely.only_step.has_run_specialised:
                    del found  # Its nodes would look held.
                    return self._with_statement(likely, likely.only_step, trace(targets))
                return likely.plan, likely.numbers, found[0], found[1]
        if self._varying and not is_frugal and (served := self._at_new_sizes(targets, traits)):
            return served
        traced = trace(targets)
        structure = (traits, traced.held, traced.structure, is_frugal)
        key = (structure, traced.sizes, traced.products)
        exact = self._exact.get(key) or self._find_new(key, traced)
        exact.uses += 1
        if exact.uses >= FREQUENT and not is_frugal:
            if exact.pattern is None:
                exact.only_step = only_step(exact.plan, exact.numbers, traced)
                exact.pattern = pattern_of(traced)
            _put_first(self._likely, outline, exact)
        return exact.plan, exact.numbers, traced.nodes, traced.scalars

    def _with_statement(self, exact: _Exact, step: Step, traced: Trace) -> _Found:
        exact.statement = statement_of(self._context, exact.plan, exact.numbers, traced, step)
        _put_first(self.statements, traced.nodes[0].shape, exact)
        return exact.plan, exact.numbers, traced.nodes, traced.scalars

    def _at_new_sizes(self, targets: list[Node], traits: Traits) -> _Found | None:
        """Find a symbolic plan with no trace, unless the sizes have come up lately."""
        for known in self._varying.get((targets[0].op, len(targets)), ()):
            if known.traits is traits and (found := known.pattern(*targets)):
                nodes, scalars, sizes = found
                if not self._is_repeated(sizes) and (sized := known.at(sizes)):
                    return sized[0], sized[1], nodes, scalars
                break
        return None

    def _find_new(self, key: tuple[Any, ...], traced: Trace) -> _Exact:
        traits, _, _, is_frugal = key[0]
        if self.nbytes > MAX_BYTES:
            self._forget()
        known = self._structures.setdefault(key[0], _Structure(traits))
        if sized := known.at(traced.sizes):
            exact = _Exact(traits, *sized)
            if self._is_repeated(key):
                self._keep(key, exact, known, len(traced.nodes) * _NODE_BYTES)
            elif not is_frugal:
                self._note_new_sizes(known, traced)
            return exact

        numbers = _numbers_for(traced, known)
        if isinstance(numbers, SymbolicNumbers):
            traced = traced._replace(sizes=numbers.sizes)
        plan = make_plan(traced, traits, self._accounts, numbers, is_frugal)
        self.plans_made += 1
        steps = [step for stage in plan.stages for step in stage.steps]
        if isinstance(numbers, SymbolicNumbers):
            for step in steps:
                step.prepare(is_shared=plan.is_small)
            sizer = numbers.finished()
            if not plan.sums_products:
                known.variants = [(sizer, plan), *known.variants[: _MAX_VARIANTS - 1]]
        exact = _Exact(traits, plan, numbers.values)
        self._keep(key, exact, known, len(traced.nodes) * _NODE_BYTES + len(steps) * _STEP_BYTES)
        return exact

    def _note_new_sizes(self, known: _Structure, traced: Trace) -> None:
        known.new_sizes += 1
        if known.new_sizes >= FREQUENT:
            known.pattern = known.pattern or pattern_of(traced, at_any_size=True)
            _put_first(self._varying, (traced.nodes[0].op, traced.target_count), known)

    def _is_repeated(self, key: tuple[Any, ...]) -> bool:
        """Count a sighting. Sizes that a loop passes through only once are not worth keeping."""
        if len(self._sightings) >= _MAX_SIGHTINGS:
            self._sightings.clear()
        count = len(self._sightings)
        self._sightings.add(hash(key))
        return len(self._sightings) == count

    def _keep(self, key: tuple[Any, ...], exact: _Exact, known: _Structure, nbytes: int) -> None:
        self._exact[key] = exact
        known.nbytes += nbytes
        self.nbytes += nbytes

    def _forget(self) -> None:
        """Drop the oldest structures, until half the room is free."""
        for structure in [*self._structures]:
            if self.nbytes > MAX_BYTES // 2:
                self.nbytes -= self._structures.pop(structure).nbytes
        self._exact = {key: each for key, each in self._exact.items() if key[0] in self._structures}
        self._likely.clear()
        self.statements.clear()
        self._varying.clear()


def _put_first(table: dict[Any, list[Any]], outline: tuple[Any, ...], entry: Any) -> None:
    others = [other for other in table.get(outline, ()) if other is not entry]
    table[outline] = [entry, *others[: _MAX_LIKELY - 1]]


def _numbers_for(traced: Trace, known: _Structure) -> Numbers:
    """Return plain numbers for a structure's first few sizes, and symbolic ones after that."""
    earlier, sizes = known.seen.setdefault(nesting(traced.sizes), []), [*leaves(traced.sizes)]
    if len(earlier) < EXACT_SIZES:
        earlier.append(sizes)
        return Numbers()
    varies = [any(size != other for other in others) for size, *others in zip(sizes, *earlier)]
    return SymbolicNumbers(traced.sizes, varies)
