"""The layers' gradients against finite differences, and the optimisers against their formulas."""

import layers
import numpy as np
import pytest
from layers import (
    LSTM,
    Add,
    BatchNorm,
    Chain,
    Concat,
    Conv,
    Dense,
    Embedding,
    Pass,
    Store,
    nn_layer,
)
from trainer import Adam, Momentum

import xpdispatch.numpy


class WideStore(Store):
    """Keeps float64, in which finite differences are sharp."""

    def zeros(self, *shape):
        return np.zeros(shape)


def images(rng):
    return rng.normal(size=(3, 4, 7, 7))


CASES = {
    "dense": (lambda s: Chain(layers.flatten, Dense(s, 196, 5), layers.relu), images),
    "conv": (lambda s: Chain(Conv(s, 4, 6, 3, stride=2, groups=2), layers.global_average), images),
    "batch norm": (lambda s: BatchNorm(s, 4), images),
    "residual": (lambda s: Add(Conv(s, 4, 4, 3, bias=False), Chain()), images),
    "inception": (
        lambda s: Concat(Conv(s, 4, 2, 1), nn_layer("max_pool", 3, stride=1, padding=1)),
        images,
    ),
    "lstm": (lambda s: LSTM(s, 3, 4, carry=False), lambda rng: rng.normal(size=(5, 2, 12))),
    "embedding": (lambda s: Embedding(s, 4, 3), lambda rng: rng.integers(4, size=(5, 2))),
}


@pytest.mark.parametrize("name", CASES)
def test_gradients_match_finite_differences(name):
    make_layer, make_input = CASES[name]
    rng, store = np.random.default_rng(0), WideStore(xpdispatch.numpy, 0)
    layer, x = make_layer(store), make_input(rng)
    weights = rng.normal(size=layer(x, Pass(store.parameters, training=True)).shape)

    def total(parameters, x):
        return (layer(x, Pass(parameters, training=True)) * weights).sum()

    of_parameters, *of_x = xpdispatch.grad(total, (0,) if name == "embedding" else (0, 1))(
        store.parameters, x
    )
    for value, grad in zip([*store.parameters, x], [*of_parameters, *of_x]):
        step = 1e-6 * rng.normal(size=value.shape)
        value += step
        above = total(store.parameters, x)
        value -= 2 * step
        below = total(store.parameters, x)
        value += step
        assert np.sum(grad * step) == pytest.approx((above - below) / 2, rel=1e-5)


def test_cross_entropy():
    loss = layers.cross_entropy(np.log([[[1.0, 3.0], [1.0, 1.0]]]), np.array([[1, 0]]))
    assert loss == pytest.approx(-np.log(0.75 * 0.5) / 2)


def test_an_lstm_carries_its_state_until_it_is_reset():
    store = WideStore(xpdispatch.numpy, 0)
    lstm, run = LSTM(store, 3, 2, carry=True), Pass(store.parameters, training=False)
    x = np.random.default_rng(0).normal(size=(6, 2, 12))
    whole = lstm(x, run)
    lstm.reset()
    np.testing.assert_allclose([lstm(x[t : t + 1], run)[0] for t in range(6)], whole)


def test_dropout_keeps_the_mean():
    dropout, x = layers.Dropout(Store(xpdispatch.numpy, 0), 0.75), np.ones(10_000, np.float16)
    y = dropout(x, Pass([x], training=True))
    assert y.dtype == x.dtype and set(y) == {0, 4} and y.mean() == pytest.approx(1, abs=0.05)
    assert dropout(x, Pass([x], training=False)) is x


def test_batch_norm_learns_the_statistics_for_prediction():
    store = WideStore(xpdispatch.numpy, 0)
    norm, x = BatchNorm(store, 4), 5 + 3 * images(np.random.default_rng(0))
    for _ in range(200):
        y = norm(x, Pass(store.parameters, training=True))
    np.testing.assert_allclose(
        norm(x[:1], Pass(store.parameters, training=False)), y[:1], atol=1e-6
    )


@pytest.mark.parametrize(("optimiser", "expected"), [(Adam, -0.2), (Momentum, -0.87)])
def test_two_updates_with_a_steady_gradient(optimiser, expected):
    value = np.zeros(1, np.float32)
    rule = optimiser(Store(xpdispatch.numpy, 0), value)
    for count in (1.0, 2.0):
        rule.update(np.full(1, 3, np.float32), 0.1, count)
    assert value[0] == pytest.approx(expected, rel=1e-4)
