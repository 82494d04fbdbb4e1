"""`xpdispatch.compile` on JAX: one trace to a jaxpr, which XLA compiles."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Final

import jax
import numpy as np

from xpdispatch.plugin import Recording, Symbol, value_of

_SLOTS: Final = 32
"""The ints, and the floats, that may be inputs. Any more are constants of the recording."""


class _Numbers:
    """Spare inputs of a trace, since a symbol may first reach JAX at any point of it."""

    def __init__(self, floats: Sequence[Any], ints: Sequence[Any]) -> None:
        self._free = {float: [*enumerate(floats)], int: [*enumerate(ints, len(floats))]}
        self._tracers: dict[int, Any] = {}
        self.symbols: dict[int, Symbol] = {}
        """By the index of the input that each has taken."""

    def operand(self, symbol: Symbol) -> Any:
        """Return a tracer that is as weakly typed as a Python number, or else the number."""
        position, free = symbol.position, self._free.get(type(value_of(symbol)))
        if position is not None and position not in self._tracers and free:
            slot, self._tracers[position] = free.pop()
            self.symbols[slot] = symbol
        return self._tracers[position] if position in self._tracers else symbol.pinned()


_numbers: ContextVar[_Numbers | None] = ContextVar("numbers", default=None)


def operand_for(symbol: Symbol) -> Any:
    """Return what JAX is to compute with in place of a symbol."""
    numbers = _numbers.get()
    return symbol.pinned() if numbers is None else numbers.operand(symbol)


# Most of JAX's functions are under `jit`, which takes a foreign type only as a container.
jax.tree_util.register_pytree_node(
    Symbol, lambda symbol: ([operand_for(symbol)], None), lambda _, leaves: leaves[0]
)


def _settings() -> tuple[object, ...]:
    """Return those of JAX's that change what a function traces to."""
    options = jax.enable_x64, jax.default_matmul_precision, jax.numpy_dtype_promotion
    return tuple(option.value for option in options)


class _Jaxpr(Recording):
    def __init__(self, traced: Any, arrays: Sequence[Any], symbols: dict[int, Symbol]) -> None:
        self._traced, self._settings = traced, _settings()
        self._types = [*map(jax.typeof, arrays)]
        self._positions: list[Any] = [symbol.position for symbol in symbols.values()]
        slots = [*symbols]

        def run(constants: Any, arrays: Any, numbers: Any) -> Any:
            inputs = _spare_inputs()
            for slot, number in zip(slots, numbers):
                inputs[slot] = number
            return jax.core.eval_jaxpr(traced.jaxpr, constants, *arrays, *inputs)

        self.run = functools.partial(jax.jit(run), traced.consts)

    @functools.cached_property
    def fingerprint(self) -> object:  # type: ignore[override]
        constants = (x for x in self._traced.consts if isinstance(x, np.ndarray))
        return str(self._traced), [x.tobytes() for x in constants]

    def unsuitable(self, arrays: Sequence[Any]) -> int | None:
        if _settings() != self._settings:
            return 0
        return next((i for i, x in enumerate(arrays) if jax.typeof(x) != self._types[i]), None)

    def replay(self, arrays: Sequence[Any], numbers: Sequence[Any]) -> Sequence[Any]:
        outputs: Sequence[Any] = self.run(arrays, [numbers[i] for i in self._positions])
        return outputs


def _spare_inputs() -> list[float]:
    return [0.0] * _SLOTS + [0] * _SLOTS


def record(
    function: Callable[[Sequence[Any]], Sequence[Any]], arrays: Sequence[Any]
) -> tuple[Recording, Sequence[Any]]:
    """Trace a function, and run the result."""
    symbols: dict[int, Symbol] = {}

    def trace(tracers: Sequence[Any], spare: Sequence[Any]) -> Sequence[Any]:
        token = _numbers.set(numbers := _Numbers(spare[:_SLOTS], spare[_SLOTS:]))
        try:
            return function(tracers)
        finally:
            symbols.update(numbers.symbols)
            _numbers.reset(token)

    recording = _Jaxpr(jax.make_jaxpr(trace)(arrays, _spare_inputs()), arrays, symbols)
    return recording, recording.run(arrays, [*map(value_of, symbols.values())])
