"""The checks of `compile` serve any backend's compiler."""

import types

import numpy as np
import pytest

import xpdispatch
from tests.core.toy import WIDE, Toy, ToyBackend
from xpdispatch.plugin import Recording, Symbol, value_of


class Trace(Recording):
    """Steps on a list of values, which starts with the inputs."""

    def __init__(self, arrays):
        self.shapes, self.steps = [x.shape for x in arrays], []

    def unsuitable(self, arrays):
        return next((i for i, x in enumerate(arrays) if x.shape != self.shapes[i]), None)

    def replay(self, arrays, numbers):
        values = [x.values for x in arrays]
        for function, operands in self.steps:
            values.append(function(*(operand(values, numbers) for operand in operands)))
        return [Toy(values[i], WIDE) for i in self.outputs]


class TracingBackend(ToyBackend):
    """Calls the function on stand-ins that hold no values, as JAX does."""

    def __init__(self):
        super().__init__(add=self._traced(np.add), multiply=self._traced(np.multiply))

    def _tracer(self, index):
        tracer = Toy(np.nan, WIDE)
        tracer.index = index
        return tracer

    def _traced(self, function):
        def operand(x):
            if type(x) is Symbol:
                position, self.numbers[x.position] = x.position, value_of(x)
                return lambda _, numbers: numbers[position]
            return lambda values, _: values[x.index]

        def op(x1, x2, /):
            self.trace.steps.append((function, [operand(x1), operand(x2)]))
            return self._tracer(len(self.trace.shapes) + len(self.trace.steps) - 1)

        return op

    def record(self, function, arrays):
        self.trace, self.numbers = Trace(arrays), {}
        outputs = function([*map(self._tracer, range(len(arrays)))])
        self.trace.outputs = [x.index for x in outputs]
        return self.trace, self.trace.replay(arrays, self.numbers)


def test_a_tracer_gets_the_state_as_inputs_and_outputs(install):
    xp = install(TracingBackend())
    model = types.SimpleNamespace(pair=(xp.ones(2), xp.ones(2)))

    @xpdispatch.compile
    def step(x, rate):
        w, fixed = model.pair
        model.pair = w + x * (2 * rate), fixed
        return {"y": w + fixed}

    with xpdispatch.profile() as profile:
        results = [step(xp.ones(2), rate)["y"].values.tolist() for rate in (0.5, 1.0, 2.0)]
    assert results == [[2, 2], [3, 3], [5, 5]]
    assert [x.values.tolist() for x in model.pair] == [[8, 8], [1, 1]]
    assert (profile.recordings, profile.replays) == (1, 2)


class FreezingBackend(ToyBackend):
    """Its compiler keeps each function's first result."""

    def __init__(self):
        super().__init__()
        self.results = {}

    def compile(self, function):
        def compiled(*args):
            if function not in self.results:
                self.results[function] = function(*args)
            return self.results[function]

        return compiled


def test_a_backends_own_compile_is_asked_again_for_other_state(install):
    xp = install(backend := FreezingBackend())
    x, state = xp.ones(1), {"rate": 1, "w": xp.ones(1)}
    f = xpdispatch.compile(lambda x: x * state["rate"] + state["w"])
    changes = [{}, {}, {"rate": 2}, {"w": xp.zeros(1)}, {}]
    assert [state.update(change) or f(x).values.item() for change in changes] == [2, 2, 3, 2, 2]
    assert len(backend.results) == 3


def test_a_backends_own_compile_is_left_for_a_function_that_changes_state(install):
    xp = install(FreezingBackend())
    state = {"w": xp.zeros(1)}
    f = xpdispatch.compile(lambda x: state.update(w=state["w"] + x))
    with pytest.warns(RuntimeWarning, match="changes state"):
        for _ in range(5):
            f(xp.ones(1))
    assert state["w"].values.item() == 5
