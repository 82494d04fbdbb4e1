"""The variance that reads a large array once, against two passes in double precision."""

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy

LAYOUTS = [((1031, 1028), 0), ((350_003, 3), 0), ((1_050_001,), None), ((601, 37, 49), (0, 2))]


def samples(shape):
    """Yield data that defeats a sum of squares, a fixed pivot or a running mean."""
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    yield noise
    yield noise + 1e6
    for at in (0, -1):
        outlier = noise.copy()
        outlier[at] = 1e7
        yield outlier
    yield np.sort(noise * 100 + 1e4, axis=0)
    yield noise * 1e15 + 1e21


@pytest.mark.parametrize(("shape", "axis"), LAYOUTS)
def test_accuracy_whatever_the_mean_and_the_order(xp, schedule, shape, axis):
    for host in samples(shape):
        x = xp.asarray(host)
        with xpdispatch.profile() as profile:
            got = np.asarray(xp.var(x, axis=axis, correction=1))
        assert profile.launches <= 2
        np.testing.assert_allclose(got, host.astype(float).var(axis, ddof=1), rtol=5e-7)


def test_constant_and_special_columns(xp, schedule):
    host = np.full((1031, 1028), 0.1, np.float32)
    host[0, 1], host[500, 2], host[-1, 3] = np.nan, np.inf, -np.inf
    got = np.asarray(xp.var(xp.asarray(host), axis=0, correction=1))
    np.testing.assert_array_equal(got, [0, np.nan, np.nan, np.nan] + [0] * 1024)
    assert np.isnan(np.asarray(xp.var(xp.asarray(host), axis=0, correction=1031))).all()


def test_what_a_formula_would_give_past_the_end_does_not_count(xp, schedule):
    size = 2**20 + 37
    got = xp.var(xp.sqrt(xp.astype(size - 1 - xp.arange(size), xp.float32)))
    np.testing.assert_allclose(np.asarray(got), np.sqrt(np.arange(size)).var(), rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64", "int16"])
def test_other_dtypes(xp, schedule, dtype):
    real, imag = np.random.default_rng(0).standard_normal((2, 1031, 1028)) * 30
    host = (real + 1j * imag if dtype == "complex64" else real).astype(dtype)
    got = np.asarray(xp.std(xp.asarray(host), axis=0, keepdims=True))
    assert got.dtype == np.zeros(2, dtype).std().dtype
    want = host.astype(complex).std(0, keepdims=True)
    np.testing.assert_allclose(got, want, rtol=max(2 * np.finfo(got.dtype).eps, 1e-14))


@pytest.mark.parametrize(
    ("shape", "counts"), [((120, 3, 56, 56), (3, 4)), ((40, 600, 7, 7), (1, 1))]
)
def test_batch_norm_passes_over_its_input_twice_at_most(xp, schedule, specialised, shape, counts):
    """A long sum takes two launches, and a large batch's gradient first averages a sample."""
    grad, x = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    host = (grad, x + 20)

    def both(xp, grad, x):
        yield (xp.nn.batch_norm(x, None, None, training=True),)
        yield xp.nn.batch_norm_grad(grad, x, None, None, training=True)

    wanted = both(xpdispatch.numpy, *(each.astype(float) for each in host))
    for results, wants, launches in zip(both(xp, *map(xp.asarray, host)), wanted, counts):
        with xpdispatch.profile() as profile:
            xpdispatch.evaluate(*results)
        assert profile.launches == launches
        for got, want in zip(results, wants, strict=True):
            np.testing.assert_allclose(np.asarray(got), want, atol=1e-5 * abs(want).max())
