"""`vjp`, `vmap` and custom gradients, over flat lists of arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from xpdispatch._transforms.tracing.array import Traced, frozen
from xpdispatch._transforms.tracing.batch import Batching
from xpdispatch._transforms.tracing.levels import Level
from xpdispatch._transforms.tracing.namespace import tracer_of
from xpdispatch._transforms.tracing.tape import Tape, backward
from xpdispatch.ops.decompositions.support import device_of
from xpdispatch.ops.scope import open_transforms

Arrays: TypeAlias = Sequence[Any]


def vjp(
    function: Callable[[Arrays], tuple[Arrays, Arrays]], primals: Arrays, *, once: bool
) -> tuple[Arrays, Arrays, Callable[[Arrays], Arrays]]:
    """Return a function's outputs, its other results, and the outputs' pullback.

    With `once`, the pullback is called a single time.
    """
    with Tape() as tape:
        watched = [tape.record(tracer_of(x), _own(x)) for x in primals]
        inputs, devices = [x._source for x in watched], [x.device for x in watched]
        outputs, others = function(watched)
        outputs = [_value(tape, x) for x in outputs]
        # The tape may hold even a constant, and the caller may write to what it gets.
        others = [_own(tape.lowered(frozen(x))) if isinstance(x, Traced) else x for x in others]
    sources = [x._source if tape.owns(x) else None for x in outputs]

    def pullback(cotangents: Arrays) -> Arrays:
        seeds = [(s, _own(g)) for s, g in zip(sources, cotangents) if s is not None]
        return [
            _own(g) if g is not None else s.tracer.xp.zeros(s.shape, dtype=s.dtype, device=device)
            for g, s, device in zip(backward(seeds, inputs, once), inputs, devices)
        ]

    return (
        [_own(tape.lowered(x)) for x in outputs],
        others,
        lambda cotangents: [*map(_released, pullback(cotangents))],
    )


def vmap(function: Callable[[Arrays], Arrays], batches: Arrays) -> Arrays:
    """Map a function over the first axis of each array, and stack its results."""
    size = batches[0].shape[0]
    results, are_batched = _on_batches(function, size, batches, [True] * len(batches))
    return [_released(_own(x)) for x in _all_batched(size, results, are_batched)]


def unbatched(x: Any, example: Any) -> Any:
    """Return `x`, or None if it varies over the batch that an argument `example` is from."""
    if not isinstance(x, Traced):
        return x
    return None if _is_of(example._level, frozen(x)) else _own(x)


def stop_gradient(x: Any) -> Any:
    """Return an array as a constant."""
    if not isinstance(x, Traced):
        return x
    x = _value(None, x)
    if not isinstance(x, Traced):
        return _own(x)
    if isinstance(level := x._level, Batching):
        return level.wrap(x._tracer, stop_gradient(x._inner))
    return stop_gradient(x._inner) if isinstance(x._inner, Traced) else _own(x._inner)


def custom_vjp(
    function: Callable[[Arrays], Arrays],
    forward: Callable[[Arrays], tuple[Arrays, Arrays]],
    backward: Callable[[Arrays, Arrays], Arrays],
    arrays: Arrays,
) -> Arrays:
    """Return `function(arrays)`, to be differentiated by the other two.

    `forward` gives the outputs and the residuals. `backward` takes the residuals and the
    outputs' cotangents, and gives one for each array, or None for zero.
    """
    given, arrays = arrays, [_value(None, x) for x in arrays]
    levels = [level for x in arrays if isinstance(x, Traced) for level in x._layers()[0]]
    if not any(isinstance(level, Tape) for level in levels):
        return function(given)
    top = max(levels, key=lambda level: level.rank)
    if isinstance(top, Batching):
        return _custom_on_batches(top, function, forward, backward, arrays)
    assert isinstance(top, Tape)
    places = [place for place, x in enumerate(arrays) if top.owns(x)]
    outputs, residuals = (
        [_own(_outside(top, x)) for x in xs]
        for xs in forward([_own(top.lowered(x)) for x in arrays])
    )
    likes = [(x.shape, x.dtype, device_of(x)) for x in outputs]

    def pullback(xp: Any, cotangents: Arrays) -> Arrays:
        cotangents = [
            frozen(xp.zeros(shape, dtype=dtype, device=device)) if g is None else _own(g)
            for g, (shape, dtype, device) in zip(cotangents, likes)
        ]
        results = backward([*map(_own, residuals)], cotangents)
        return [_outside(top, results[place]) for place in places]

    sources = [arrays[place]._source for place in places]
    tracer = tracer_of(arrays[places[0]])
    results = top.record_several(tracer, outputs, [(sources, pullback)], is_nested=True)
    return [*map(_released, results)]


def _custom_on_batches(
    level: Batching, function: Any, forward: Any, backward: Any, arrays: Arrays
) -> Arrays:
    """Keep a custom gradient for the `grad` outside a `vmap`, by mapping its three parts."""
    size, flags = level.size, [_is_of(level, x) for x in arrays]
    residual_flags: list[bool] = []

    def batched_function(batches: Arrays) -> Arrays:
        return _all_batched(size, *_on_batches(function, size, batches, flags))

    def batched_forward(batches: Arrays) -> tuple[Arrays, Arrays]:
        counts = []

        def joined(examples: Arrays) -> Arrays:
            outputs, residuals = forward(examples)
            counts.append(len(outputs))
            return [*outputs, *residuals]

        results, are_batched = _on_batches(joined, size, batches, flags)
        (count,) = counts
        residual_flags[:] = are_batched[count:]
        return _all_batched(size, results[:count], are_batched), results[count:]

    def batched_backward(residuals: Arrays, cotangents: Arrays) -> Arrays:
        count, given = len(residuals), [*residual_flags, *[True] * len(cotangents)]
        results = _on_batches(
            lambda xs: backward(xs[:count], xs[count:]), size, [*residuals, *cotangents], given
        )
        return [
            g if g is None or was_batched else tracer_of(g).xp.sum(g, axis=0)
            for g, was_batched in zip(_all_batched(size, *results), flags)
        ]

    batches = [x._inner if is_own else x for x, is_own in zip(arrays, flags)]
    results = custom_vjp(batched_function, batched_forward, batched_backward, batches)
    return [level.wrap(tracer_of(x), _outside(level, x)) for x in results]


def _is_of(level: Level, x: Any) -> bool:
    return isinstance(x, Traced) and x._level is level


def _value(level: Level | None, x: Any) -> Any:
    """Return the value of an array that enters or leaves a transform, unless it has leaked."""
    if isinstance(x := frozen(x), Traced):
        x._level.check_open("transform" if level is None else level.name)  # type: ignore[union-attr]
    return x


def _own(x: Any) -> Any:
    """Return a value that shares no memory with an array that the user can write to."""
    if isinstance(x, Traced) and isinstance(x := _value(None, x), Traced):
        return x
    return tracer_of(x).copy(x)


def _released(x: Any) -> Any:
    """Return a result to which an outer transform's values can be written."""
    return tracer_of(x).writable(x) if open_transforms.get() else x


def _outside(level: Level, x: Any) -> Any:
    """Check that a result of a custom gradient's parts has not bypassed their arguments."""
    if isinstance(x := frozen(x), Traced) and x._level.rank >= level.rank:  # type: ignore[union-attr]
        raise TypeError(
            "custom_vjp: the function uses a traced array that is not among its arguments, so its "
            "rule would miss that gradient. Pass the array in."
        )
    return x


def _on_batches(
    function: Callable[[Arrays], Arrays], size: int, arrays: Arrays, are_batched: list[bool]
) -> tuple[list[Any], list[bool]]:
    """Return a function's results on a batch, and which of them have a batch axis."""
    with Batching(size) as level:
        pairs = zip(arrays, are_batched)
        examples = [level.wrap(tracer_of(x), _value(level, x)) if flag else x for x, flag in pairs]
        results = [_value(level, x) for x in function(examples)]
    flags = [_is_of(level, x) for x in results]
    return [x._inner if flag else x for x, flag in zip(results, flags)], flags


def _all_batched(size: int, arrays: Arrays, are_batched: list[bool]) -> list[Any]:
    return [
        x if flag or x is None else tracer_of(x).bind("broadcast_to", (x, (size, *x.shape)), {})
        for x, flag in zip(arrays, are_batched)
    ]
