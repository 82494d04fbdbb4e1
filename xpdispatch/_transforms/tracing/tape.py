"""The level of `grad`: it records each op's pullbacks, and then runs them in reverse."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from xpdispatch._transforms.tracing.array import Traced, frozen, is_scalar, map_operands
from xpdispatch._transforms.tracing.levels import Level
from xpdispatch._transforms.tracing.tracer import Tracer, map_results
from xpdispatch.ops.decompositions.support import cast, device_of, is_complex
from xpdispatch.ops.rules.table import GRADIENTS, REWRITES, STEPWISE, Placed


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
        count = len(result) if isinstance(result, tuple | list) else None
        step = Step(tracer, next(self._orders), sources, pullback, count, is_nested)
        places = itertools.count()

        def wrap(x: Any) -> Any:
            source = Source(step, next(places), tuple(x.shape), x.dtype)
            if not tracer.is_floating(x):
                return x
            return tracer.array_type(self, x, source, is_scalar=is_scalar(x))

        return map_results(wrap, result)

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
        if not (isinstance(result, tuple) or tracer.is_floating(result)):
            if getattr(result.dtype, "kind", "i") not in "biu":  # Only integers are stepwise.
                raise self.no_rule(f"{op_name}, with a result of {result.dtype},")
            return result
        if gradient.reads_operands:
            lowered = map_operands(lambda x: self._kept(tracer, x), args)
        pullbacks = gradient.rule(result, *lowered, **options)
        sources, pullback = self._joined(tracer, op_name, args, pullbacks)
        is_nested = isinstance(result[0] if isinstance(result, tuple) else result, Traced)
        return self.record(tracer, result, sources, pullback, is_nested)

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
            if type(x) in (list, tuple) and tracer.top(op_name, x) is self:
                raise TypeError(f"{op_name}: got a sequence of traced arrays. Use xp.stack.")
            if self.owns(x):
                if pullback is None:
                    raise self.no_rule(f"{op_name}, for that argument,")
                sources.append(x._source)
                needed.append(pullback)
        return sources, lambda xp, g: [each(xp, g) for each in needed]


def backward(
    seeds: Sequence[tuple[Source, Any]], inputs: Sequence[Source], once: bool
) -> list[Any]:
    """Return the inputs' cotangents, with None for zero. `once` frees each step as it is passed."""
    totals = _Totals()
    for source, cotangent in seeds:
        totals.add(source, cotangent, source.step.tracer.declared)
    while totals.waiting:
        step = heapq.heappop(totals.waiting)[1]
        cotangents = totals.by_step.pop(step)
        assert step.pullback is not None
        is_nested = step.is_nested or any(isinstance(each, Traced) for each in cotangents)
        xp = step.tracer.declared if is_nested else step.tracer.declared_base
        results = step.pullback(xp, cotangents[0] if step.count is None else cotangents)
        for source, cotangent in zip(step.sources, results):
            if cotangent is not None:
                totals.add(source, cotangent, xp)
        if once:
            step.pullback, step.sources = None, ()
    return [totals.by_step.get(source.step, [None])[0] for source in inputs]


class _Totals:
    """The cotangents so far, and the steps that have some, latest first."""

    def __init__(self) -> None:
        self.by_step: dict[Step, list[Any]] = {}
        self.waiting: list[tuple[int, Step]] = []
        self._unshared: set[tuple[int, int]] = set()

    def add(self, source: Source, cotangent: Any, xp: Any) -> None:
        step, place, shape, dtype = source
        if (totals := self.by_step.get(step)) is None:
            totals = self.by_step[step] = [None] * (step.count or 1)
            if step.pullback is not None:
                heapq.heappush(self.waiting, (-step.order, step))
        total = totals[place]
        if isinstance(total, Traced):
            xp = step.tracer.declared
        if type(cotangent) is not Placed:
            cotangent = _fitted(xp, cotangent, shape, dtype)
            total = cotangent if total is None else xp.add(total, cotangent)
        else:
            key, values = cotangent
            if isinstance(values, np.ndarray | np.generic) and not isinstance(total, Traced):
                # In place, or a loop over rows would copy the whole array for each.
                if type(total) is not np.ndarray or (step.order, place) not in self._unshared:
                    total = np.zeros(shape, dtype) if total is None else np.array(total)
                    self._unshared.add((step.order, place))
                total[key] += values
            elif total is None:
                zeros = xp.zeros(shape, dtype=dtype, device=device_of(values))
                total = xp._updated(zeros, key, values, "set")
            else:
                total = xp._updated(total, key, values, "add")
        totals[place] = frozen(total)


def _fitted(xp: Any, g: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    """Undo broadcasting and promotion on a cotangent."""
    if g.shape != shape:
        if (extra := g.ndim - len(shape)) >= 0:
            padded = (1,) * extra + shape
            if axes := tuple([axis for axis, size in enumerate(g.shape) if size != padded[axis]]):
                g = xp.sum(g, axis=axes)
        elif (kept := shape[-extra:]) != g.shape:  # An assigned value may have leading 1s.
            g = _fitted(xp, g, kept, dtype)
        g = g if g.shape == shape else xp.reshape(g, shape)
    if g.dtype == dtype:
        return g
    is_narrowed = is_complex(xp, g) and not xp.isdtype(dtype, "complex floating")
    return cast(xp, xp.real(g) if is_narrowed else g, dtype)
