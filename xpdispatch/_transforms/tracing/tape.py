"""The level of `grad`: it records each op's pullbacks, and then runs them in reverse."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from xpdispatch._transforms.tracing.array import (
    SEQUENCES,
    Traced,
    frozen,
    is_inert,
    is_scalar,
    map_operands,
)
from xpdispatch._transforms.tracing.levels import Level
from xpdispatch._transforms.tracing.totals import Total, is_finished, summed
from xpdispatch._transforms.tracing.tracer import Tracer, map_results
from xpdispatch.ops.rules.table import GETITEM, GRADIENTS, REWRITES, STEPWISE


class Source(NamedTuple):
    """Which result of which step a value is."""

    step: Step
    place: int
    shape: tuple[int, ...]
    dtype: Any


class Step:
    """One recorded op.

    Attributes:
        pullback: Takes `xp` and the results' cotangents, and gives one for each of `sources`.
        count: The number of results, or None for a single array.
        is_nested: Whether the pullback keeps arrays of lower levels.
    """

    __slots__ = ("count", "is_nested", "order", "pullback", "sources", "tracer")

    def __init__(
        self,
        tracer: Tracer,
        order: int,
        sources: Sequence[Source],
        pullback: Callable[[Any, Any], Sequence[Any]] | None,
        count: int | None,
        is_nested: bool,
    ) -> None:
        self.tracer, self.order, self.sources, self.pullback = tracer, order, sources, pullback
        self.count, self.is_nested = count, is_nested


class Tape(Level):
    """Its arrays are floating, and each has a `Source`."""

    name = "grad"

    def __init__(self) -> None:
        super().__init__()
        self._orders = itertools.count()

    def owns(self, x: Any) -> bool:
        """Return whether a value is one of this level's arrays, as it was when last refreshed."""
        return isinstance(x, Traced) and x._level is self

    def lowered(self, x: Any) -> Any:
        """Return a value as the lower levels see it."""
        return x._inner if self.owns(x) else frozen(x)

    def watch(self, tracer: Tracer, x: Any) -> Traced:
        """Return an input."""
        (watched,) = self.record(tracer, [x], (), None, is_nested=False)
        return watched  # type: ignore[no-any-return]

    def record(
        self, tracer: Tracer, result: Any, sources: Sequence[Source], pullback: Any, is_nested: bool
    ) -> Any:
        """Add a step, and return its results as this level's arrays."""
        count = len(result) if isinstance(result, SEQUENCES) else None
        step = Step(tracer, next(self._orders), sources, pullback, count, is_nested)
        if count is None:  # The caller has seen that it is floating.
            return self._wrapped(step, 0, result)
        places = itertools.count()

        def wrap(x: Any) -> Any:
            place = next(places)
            return self._wrapped(step, place, x) if tracer.is_floating(x) else x

        return map_results(wrap, result)

    def _wrapped(self, step: Step, place: int, x: Any) -> Traced:
        wrapped = step.tracer.array_type(self, x)
        wrapped._source = tuple.__new__(Source, (step, place, wrapped.shape, wrapped.dtype))
        wrapped._is_scalar = not wrapped.shape and is_scalar(x)
        return wrapped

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
        lowered = self._bare(tracer, args)
        if is_bare := lowered is not None and all(map(is_inert, options.values())):
            result = tracer.own(op_name)(*lowered, **options)
        else:
            lowered = map_operands(self.lowered, args)
            if options:
                if gradient and tracer.top(op_name, options.values()) is self:
                    raise self.no_rule(f"{op_name}, for its keyword arguments,")
                options = dict(zip(options, map_operands(self.lowered, options.values())))
            result = tracer.bind(op_name, lowered, options)
        if gradient is None:
            return result
        if not (isinstance(result, tuple) or tracer.is_floating(result)):
            if getattr(result.dtype, "kind", "i") not in "biu":  # Only integers are stepwise.
                raise self.no_rule(f"{op_name}, with a result of {result.dtype},")
            return result
        if gradient.reads_operands and not is_bare:
            lowered = map_operands(lambda x: self._kept(tracer, x), args)
        pullbacks = gradient.rule(result, *lowered, **options)
        sources, pullback = self._joined(tracer, op_name, args, pullbacks)
        is_nested = isinstance(result[0] if isinstance(result, tuple) else result, Traced)
        return self.record(tracer, result, sources, pullback, is_nested)

    def _bare(self, tracer: Tracer, args: Any) -> Any:
        """Return the backend's arguments if no other level, and no later write, concerns them."""
        bare, array_type = [], tracer.array_type
        for x in args:
            if type(x) is array_type:
                if x._level is not self or type(x := x._inner) is array_type:
                    return None
            elif not is_inert(x):
                return None
            bare.append(x)
        return bare

    def _kept(self, tracer: Tracer, x: Any) -> Any:
        """Return an operand for the backward pass. The user might yet write to a plain array."""
        if type(x) is slice:
            return tracer.fixed_slice(x)
        if not isinstance(x, Traced):
            return tracer.copy(x) if tracer.is_array(x) else x
        root = x if x._view is None else x._view.root
        is_numpy_view = x._level is None and getattr(x._inner, "base", None) is not None
        return tracer.copy(frozen(x)) if root._is_borrowed or is_numpy_view else self.lowered(x)

    def _joined(
        self, tracer: Tracer, op_name: str, args: Any, pullbacks: Any
    ) -> tuple[list[Source], Any]:
        """Return the sources of this level's operands, and one pullback for just those."""
        if callable(pullbacks):
            places = [place for place, x in enumerate(args) if self.owns(x)]

            def picked(xp: Any, g: Any) -> list[Any]:
                cotangents = pullbacks(xp, g)
                if places and places[-1] >= len(cotangents):
                    raise self.no_rule(f"{op_name}, for that argument,")
                needed = [cotangents[place] for place in places]
                return [each() if callable(each) else each for each in needed]

            return [args[place]._source for place in places], picked
        if type(pullbacks[0]) is list:
            args, pullbacks = args[0], pullbacks[0]
        sources, needed = [], []
        for x, pullback in itertools.zip_longest(args, pullbacks[: len(args)]):
            if (kind := type(x)) is tracer.array_type and x._level is self:
                if pullback is None:
                    raise self.no_rule(f"{op_name}, for that argument,")
                sources.append(x._source)
                needed.append(pullback)
            elif kind in SEQUENCES and op_name != GETITEM and tracer.top(op_name, x) is self:
                raise TypeError(f"{op_name}: got a sequence of traced arrays. Use xp.stack.")
        return sources, lambda xp, g: [each(xp, g) for each in needed]


def backward(
    seeds: Sequence[tuple[Source, Any]], inputs: Sequence[Source], once: bool
) -> list[Any]:
    """Return the inputs' cotangents, with None for zero. `once` frees each step as it is passed."""
    totals: dict[Step, list[Any]] = {}
    waiting: list[tuple[int, Step]] = []  # A heap of the steps that have some, latest first.

    def add(sources: Iterable[Source], cotangents: Iterable[Any]) -> None:
        for (step, place, shape, dtype), cotangent in zip(sources, cotangents):
            if cotangent is None:
                continue
            if (own := totals.get(step)) is None:
                own = totals[step] = [None] * (step.count or 1)
                if step.pullback is not None:
                    heapq.heappush(waiting, (-step.order, step))
            if (total := own[place]) is None and is_finished(cotangent, shape, dtype):
                own[place] = cotangent
                continue
            if type(total) is not Total:
                own[place] = Total(step.tracer, shape, dtype, total)
            own[place].add(cotangent)

    add([source for source, _ in seeds], [cotangent for _, cotangent in seeds])
    while waiting:
        step = heapq.heappop(waiting)[1]
        cotangents = [*map(summed, totals.pop(step))]
        assert step.pullback is not None
        is_nested = step.is_nested or step.tracer.array_type in map(type, cotangents)
        xp = step.tracer.declared if is_nested else step.tracer.declared_base
        add(step.sources, step.pullback(xp, cotangents[0] if step.count is None else cotangents))
        if once:
            step.pullback, step.sources = None, ()
    return [summed(totals[x.step][0]) if x.step in totals else None for x in inputs]
