"""The backward passes against finite differences, and the optimisers against their formulas."""

import layers
import numpy as np
import pytest
from layers import LSTM, Add, BatchNorm, Chain, Concat, Conv, Dense, Embedding, Store, nn_layer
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
    "lstm": (lambda s: LSTM(s, 3, 6, 4, carry=False), lambda rng: rng.normal(size=(5, 2, 12))),
    "embedding": (lambda s: Embedding(s, 4, 3), lambda rng: rng.integers(4, size=(5, 2))),
}


@pytest.mark.parametrize("name", CASES)
def test_gradients_match_finite_differences(name):
    make_layer, make_input = CASES[name]
    rng, store = np.random.default_rng(0), WideStore(xpdispatch.numpy, 0)
    layer, x = make_layer(store), make_input(rng)
    y, backward = layer(x, True)
    weights = rng.normal(size=y.shape)
    x_grad = backward(weights)
    pairs = [(parameter.value, parameter.grad) for parameter in store.parameters]
    for value, grad in pairs if name == "embedding" else [*pairs, (x, x_grad)]:
        assert grad.shape == value.shape
        step = 1e-6 * rng.normal(size=value.shape)
        value += step
        above = np.sum(layer(x, True)[0] * weights)
        value -= 2 * step
        below = np.sum(layer(x, True)[0] * weights)
        value += step
        assert np.sum(grad * step) == pytest.approx((above - below) / 2, rel=1e-5)


def test_cross_entropy():
    loss, grad = layers.cross_entropy(np.log([[1.0, 3.0], [1.0, 1.0]]), np.array([1, 0]))
    assert loss == pytest.approx(-np.log(0.75 * 0.5) / 2)
    np.testing.assert_allclose(grad, [[0.125, -0.125], [-0.25, 0.25]], rtol=1e-6)


def test_an_lstm_carries_its_state_until_it_is_reset():
    lstm = LSTM(WideStore(xpdispatch.numpy, 0), 3, 6, 2, carry=True)
    x = np.random.default_rng(0).normal(size=(6, 2, 12))
    whole = lstm(x, False)[0].copy()
    lstm.reset()
    np.testing.assert_allclose([lstm(x[t : t + 1], False)[0][0].copy() for t in range(6)], whole)


def test_dropout_keeps_the_mean_and_masks_the_gradient():
    dropout, x = layers.Dropout(Store(xpdispatch.numpy, 0), 0.75), np.ones(10_000, np.float16)
    y, backward = dropout(x, True)
    assert y.dtype == x.dtype and set(y) == {0, 4} and y.mean() == pytest.approx(1, abs=0.05)
    np.testing.assert_array_equal(backward(x), y)
    assert dropout(x, False)[0] is x


def test_batch_norm_learns_the_statistics_for_prediction():
    norm, x = BatchNorm(WideStore(xpdispatch.numpy, 0), 4), 5 + 3 * images(np.random.default_rng(0))
    for _ in range(200):
        y = norm(x, True)[0]
    np.testing.assert_allclose(norm(x[:1], False)[0], y[:1], atol=1e-6)


@pytest.mark.parametrize(("optimiser", "expected"), [(Adam, -0.2), (Momentum, -0.87)])
def test_two_updates_with_a_steady_gradient(optimiser, expected):
    value = np.zeros(1, np.float32)
    rule = optimiser(Store(xpdispatch.numpy, 0), value)
    for count in (1.0, 2.0):
        rule.update(np.full(1, 3, np.float32), 0.1, count)
    assert value[0] == pytest.approx(expected, rel=1e-4)
