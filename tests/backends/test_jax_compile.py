"""`xpdispatch.compile` on JAX gives what the function gives, from few traces."""

import functools
import types

import jax
import numpy as np
import pytest

import xpdispatch


class Model:
    def __init__(self, xp):
        self.w, self.t, self.losses = xp.ones(3), 0, []

    def step(self, x, rate, *, kind="plain"):
        xp = xpdispatch.get_namespace(x)
        self.t += 1
        self.w = xp.at(self.w - rate / (1 - 0.5**self.t) * (self.w - x))[0].set(rate)
        self.losses.append(xp.sum(self.w))
        return {kind: xp.nn.softmax(self.w), "t": self.t}


def test_state_and_numbers_are_replayed(jax_xp):
    plain, model, x = Model(jax_xp), Model(jax_xp), jax_xp.arange(3.0)
    step = xpdispatch.compile(model.step)
    with xpdispatch.profile() as counts:
        for rate in np.linspace(0.1, 0.2, 8).tolist():
            got, want = step(x, rate, kind="y"), plain.step(x, rate, kind="y")
            np.testing.assert_allclose(got["y"], want["y"], rtol=1e-5, strict=True)
            assert got["t"] == want["t"]
    assert (counts.recordings, counts.replays) == (2, 6)
    np.testing.assert_allclose(model.losses, plain.losses, rtol=1e-5)


def test_what_it_reaches_is_checked(jax_xp):
    xp, state = jax_xp, {"w": jax_xp.ones(2), "sign": "+"}
    f = xpdispatch.compile(lambda x: x + state["w"] if state["sign"] == "+" else x - state["w"])
    changes = [{}, {"w": xp.full(2, 3.0)}, {"sign": "-"}, {"w": xp.ones(1)}]
    assert [state.update(each) or f(xp.zeros(2))[0] for each in changes] == [1, 3, -3, -1]
    state["f"] = functools.partial(xp.add, xp.ones(()))  # Nothing can stand in for this array.
    g = xpdispatch.compile(lambda x: state["f"](x))
    assert [g(xp.zeros(())) for _ in range(3)] == [1, 1, 1]
    state["f"] = functools.partial(xp.add, xp.ones(()) * 2)
    assert g(xp.zeros(())) == 2


def test_a_number_that_jax_takes_only_as_it_is(jax_xp):
    state = types.SimpleNamespace(total=jax_xp.zeros(2), log=[])

    @xpdispatch.compile
    def f(x, value):
        state.log.append(x)
        state.total = state.total + x
        return jax_xp.full(2, value)

    assert [f(jax_xp.ones(2), value).tolist() for value in (0.5, 2.0)] == [[0.5] * 2, [2.0] * 2]
    assert (state.total.tolist(), len(state.log)) == ([2, 2], 2)


def test_no_tracer_outlives_a_call_that_cannot_be_replayed(jax_xp):
    state, rng = {"w": jax_xp.zeros(())}, np.random.default_rng(0)

    @xpdispatch.compile
    def noisy(x):
        state["w"] = state["w"] + rng.random()
        return types.SimpleNamespace(y=x + state["w"])

    with pytest.warns(RuntimeWarning, match="draws from rng"):
        got = [float(noisy(jax_xp.zeros(())).y) for _ in range(5)]
    np.testing.assert_allclose(got, np.random.default_rng(0).random(5).cumsum(), rtol=1e-6)

    @xpdispatch.compile
    def reading(x):
        state["w"] = x + 1
        return float(x)

    with pytest.raises(TypeError, match="concrete value"):
        reading(jax_xp.ones(()))
    assert float(state["w"]) == 2


def test_under_jax_own_transforms_and_settings(jax_xp):
    f = xpdispatch.compile(lambda x: (x * x).sum() + jax_xp.zeros(()))
    x = jax_xp.arange(3.0)
    assert jax.jit(jax.grad(f))(x).tolist() == [0, 2, 4]
    assert jax.vmap(f)(x).tolist() == [0, 1, 4]
    assert f(x).dtype == np.float32
    with jax.enable_x64(True):
        assert f(x).dtype == np.float64


def test_a_function_with_no_jax_array_is_not_traced(jax_xp):
    assert xpdispatch.compile(lambda: float(jax_xp.ones(())))() == 1
