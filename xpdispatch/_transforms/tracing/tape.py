"""The level of `grad`: it records each op's pullbacks, and then runs them in reverse."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from typing import Any, TypeAlias

from xpdispatch._transforms.tracing.array import SEQUENCES, Traced, frozen, is_scalar, map_operands
from xpdispatch._transforms.tracing.levels import Level
from xpdispatch._transforms.tracing.totals import Part, Total, is_finished
from xpdispatch._transforms.tracing.tracer import Tracer, map_results
from xpdispatch.ops.rules.table import GETITEM, GRADIENTS, REWRITES, STEPWISE

Edge: TypeAlias = tuple["Step | list[Step]", Callable[[Any, Any], Any]]
"""An operand's step and its pullback. For a list of steps, the pullback gives a list."""


class Step:
    """One recorded op, and what its result is like.

    An op with several results has no shape or dtype, and each result has a further step.

    Attributes:
        order: Less than that of any step before it.
        is_nested: Whether the pullbacks keep arrays of lower levels.
    """

    __slots__ = ("dtype", "edges", "is_nested", "order", "shape", "tracer")

    def __init__(
        self,
        tracer: Tracer,
        order: int,
        edges: Sequence[Edge],
        is_nested: bool,
        shape: Any = None,
        dtype: Any = None,
    ) -> None:
        self.tracer, self.order, self.edges = tracer, order, edges
        self.is_nested, self.shape, self.dtype = is_nested, shape, dtype


class Tape(Level):
    """Its arrays are floating, and each has a `Step` as its source."""

    name = "grad"

    def __init__(self) -> None:
        super().__init__()
        self._orders = itertools.count(step=-1)

    def owns(self, x: Any) -> bool:
        """Return whether a value is one of this level's arrays, as it was when last refreshed."""
        return isinstance(x, Traced) and x._level is self

    def lowered(self, x: Any) -> Any:
        """Return a value as the lower levels see it."""
        return x._inner if self.owns(x) else frozen(x)

    def record(self, tracer: Tracer, x: Any, edges: Sequence[Edge] = ()) -> Traced:
        """Add a step, and return its floating result as this level's. An input has no edges."""
        wrapped = tracer.array_type(self, x)
        shape, is_nested = wrapped.shape, isinstance(x, Traced)
        wrapped._source = Step(tracer, next(self._orders), edges, is_nested, shape, wrapped.dtype)
        if not shape:
            wrapped._is_scalar = is_scalar(x)
        return wrapped

    def record_several(
        self, tracer: Tracer, results: Any, edges: Sequence[Edge], *, is_nested: bool
    ) -> Any:
        """Add a step whose pullbacks take a list of cotangents, and return its results."""
        step, count = Step(tracer, next(self._orders), edges, is_nested), len(results)
        places = itertools.count()

        def wrap(x: Any) -> Any:
            edge = step, functools.partial(_part, next(places), count)
            return self.record(tracer, x, [edge]) if tracer.is_floating(x) else x

        return map_results(wrap, results)

    def no_rule(self, op_name: str) -> TypeError:
        return TypeError(
            f"grad: {op_name} has no gradient. Give it one with xpdispatch.custom_vjp, or make "
            "its argument a constant with xpdispatch.stop_gradient."
        )

    def apply(self, tracer: Tracer, op_name: str, args: Any, options: dict[str, Any]) -> Any:
        gradient = GRADIENTS.get(op_name)
        if gradient is None and op_name not in STEPWISE:
            rewrite = REWRITES.get(op_name)
            return NotImplemented if rewrite is None else rewrite(tracer.declared, *args, **options)
        if gradient and gradient.applies and not gradient.applies(*args, **options):
            return NotImplemented
        lowered = map_operands(self.lowered, args)
        if options:
            if gradient and tracer.top(op_name, options.values()) is self:
                raise self.no_rule(f"{op_name}, for its keyword arguments,")
            options = dict(zip(options, map_operands(self.lowered, options.values())))
        result = tracer.bind(op_name, lowered, options)
        if gradient is None:
            return result
        if gradient.reads_operands:
            lowered = map_operands(lambda x: self._kept(tracer, x), args)
        return self.follow(tracer, op_name, args, result, lowered, options)

    def _kept(self, tracer: Tracer, x: Any) -> Any:
        """Return an operand for the backward pass. The user might yet write to a plain array."""
        if type(x) is slice:
            return tracer.fixed_slice(x)
        if not isinstance(x, Traced):
            return tracer.copy(x) if tracer.is_array(x) else x
        root = x if x._view is None else x._view.root
        is_numpy_view = x._level is None and getattr(x._inner, "base", None) is not None
        return tracer.copy(frozen(x)) if root._is_borrowed or is_numpy_view else self.lowered(x)

    def follow(
        self, tracer: Tracer, op_name: str, args: Any, result: Any, kept: Any, options: Any
    ) -> Any:
        """Record an op that the lower levels have computed. Its rule gets the `kept` arguments."""
        is_one = not isinstance(result, tuple)
        if is_one and not tracer.is_floating(result):
            if getattr(result.dtype, "kind", "i") not in "biu":  # Only integers are stepwise.
                raise self.no_rule(f"{op_name}, with a result of {result.dtype},")
            return result
        pullbacks = GRADIENTS[op_name].rule(result, *kept, **options)
        if callable(pullbacks):
            edges = [self._joint_edge(op_name, args, pullbacks)]
        else:
            edges = self._edges(tracer, op_name, args, pullbacks)
        if is_one:
            return self.record(tracer, result, edges)
        return self.record_several(tracer, result, edges, is_nested=isinstance(result[0], Traced))

    def _edges(self, tracer: Tracer, op_name: str, args: Any, pullbacks: Any) -> list[Edge]:
        """Pair this level's operands with their pullbacks, and let go of the others'."""
        if type(pullbacks[0]) is list:
            args, pullbacks = args[0], pullbacks[0]
        edges = []
        for x, pullback in itertools.zip_longest(args, pullbacks):
            if type(x) is tracer.array_type and x._level is self:
                if pullback is None:
                    raise self.no_rule(f"{op_name}, for that argument,")
                edges.append((x._source, pullback))
            elif op_name != GETITEM and type(x) in SEQUENCES and tracer.top(op_name, x) is self:
                raise TypeError(f"{op_name}: got a sequence of traced arrays. Use xp.stack.")
        return edges

    def _joint_edge(self, op_name: str, args: Any, pullback: Any) -> Edge:
        """Return the edge to this level's operands, given one pullback for all arguments."""
        places = [place for place, x in enumerate(args) if self.owns(x)]

        def picked(xp: Any, g: Any) -> list[Any]:
            cotangents = pullback(xp, g)
            if places and places[-1] >= len(cotangents):
                raise self.no_rule(f"{op_name}, for that argument,")
            needed = [cotangents[place] for place in places]
            return [each() if callable(each) else each for each in needed]

        return [args[place]._source for place in places], picked


def _part(place: int, count: int, xp: Any, g: Any) -> Part:
    return Part(place, count, g)


def backward(seeds: Sequence[tuple[Step, Any]], inputs: Sequence[Step], once: bool) -> list[Any]:
    """Return the inputs' cotangents, with None for zero. `once` frees each step as it is passed."""
    totals: dict[Step, Any] = {}
    waiting: list[tuple[int, Step]] = []  # A heap of the steps that have one, latest first.

    def add(step: Step, term: Any) -> None:
        if term is None:
            return
        if (total := totals.get(step)) is None:
            if step.edges:
                heappush(waiting, (step.order, step))
            if is_finished(term, step.shape, step.dtype):
                totals[step] = term
                return
        if type(total) is not Total:
            total = totals[step] = Total(step.tracer, step.shape, step.dtype, total)
        total.add(term)

    def pull_back(step: Step) -> None:
        tracer, g = step.tracer, totals.pop(step)
        is_nested = step.is_nested
        if type(g) is Total:  # Any other is a plain array.
            g = g.result()
            is_nested |= tracer.array_type in map(type, g if type(g) is list else (g,))
        xp = tracer.declared if is_nested else tracer.declared_base
        for source, pullback in step.edges:
            if isinstance(source, Step):
                add(source, pullback(xp, g))
            else:
                for each, term in zip(source, pullback(xp, g)):
                    add(each, term)
        if once:
            step.edges = ()

    for seed in seeds:
        add(*seed)
    while waiting:
        pull_back(heappop(waiting)[1])
    return [g.result() if type(g) is Total else g for g in map(totals.get, inputs)]
