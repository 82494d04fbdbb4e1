import numpy as np
import pytest

import xpdispatch
from tests.opencl.product_helpers import assert_same, scattered, whole
from xpdispatch.numpy import nn as reference


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_worked_examples(xp, schedule):
    x = xp.asarray(np.float32([[[-3, -6, -9, -12, -15, -18]]]))
    options = {"stride": 2, "padding": 1, "ceil_mode": True}
    assert_same(xp.nn.max_pool(x, 3, **options), np.float32([[[-3, -6, -12, -18]]]))
    # Padding counts towards a mean, and what overhangs the padding does not.
    assert_same(xp.nn.avg_pool(x, 3, **options), np.float32([[[-3, -9, -15, -9]]]))


@pytest.mark.parametrize(("rank", "largest"), [(1, 150), (2, 45), (3, 7)])
def test_random_geometries(xp, schedule, rng, rank, largest):
    for _ in range(30):
        size, stride = rng.integers(1, [[5], [4]], (2, rank))
        x = whole(rng, (2, 3, *(size + rng.integers(0, largest, rank)).tolist()))
        options = {
            "stride": stride.tolist(),
            "padding": rng.integers(0, size // 2 + 1).tolist(),
            "ceil_mode": bool(rng.integers(2)),
        }
        for name in ["max_pool", "avg_pool"]:
            expected = getattr(reference, name)(x, size.tolist(), **options)
            for array in (xp.asarray(x), scattered(xp, rng, x)):
                assert_same(getattr(xp.nn, name)(array, size.tolist(), **options), expected)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float64"])
def test_max_of_each_dtype(xp, schedule, rng, dtype):
    x = whole(rng, (1, 2, 5, 41), dtype)
    expected = reference.max_pool(x, 2, padding=1)
    assert_same(xp.nn.max_pool(xp.asarray(x), 2, padding=1), expected)


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64"])
def test_mean_of_each_dtype(xp, schedule, rng, dtype):
    x = whole(rng, (1, 2, 5, 41), dtype)
    expected = reference.avg_pool(x, 2, padding=1)
    assert_same(xp.nn.avg_pool(xp.asarray(x), 2, padding=1), expected)


@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
def test_non_finite_values_reach_only_their_windows(xp, schedule, rng, name):
    x = whole(rng, (1, 2, 9, 40))
    x[0, 0, 0, 0], x[0, 0, 4, -1], x[0, 1, 2, 7], x[0, 1, 6:, :4] = np.nan, np.nan, np.inf, -np.inf
    expected = getattr(reference, name)(x, 3, stride=2, padding=1)
    assert_same(getattr(xp.nn, name)(xp.asarray(x), 3, stride=2, padding=1), expected)


def test_a_large_window_stays_accurate(xp, schedule, rng):
    x = rng.random((1, 1, 500, 500), "float32")
    got = np.asarray(xp.nn.avg_pool(xp.asarray(x), 500))
    np.testing.assert_allclose(got, x.mean(dtype="float64").reshape(1, 1, 1, 1), rtol=2e-6)


def test_an_empty_batch(xp):
    assert xp.nn.max_pool(xp.ones((0, 3, 8, 8)), 2).shape == (0, 3, 4, 4)


def test_new_sizes_and_ranks_build_nothing(xp, schedule, rng):
    first, second = (xp.asarray(whole(rng, shape)) for shape in [(1, 2, 8, 8), (3, 1, 5, 6, 7)])
    xpdispatch.evaluate(xp.nn.max_pool(first, 2))
    with xpdispatch.profile() as counts:
        xpdispatch.evaluate(xp.nn.max_pool(second, 3, stride=1, padding=1))
    assert (counts.launches, counts.builds) == (1, 0)


def test_complex_numbers_have_no_max(xp):
    with pytest.raises(TypeError, match=r"nn\.max_pool.*complex64"):
        xp.nn.max_pool(xp.ones((1, 1, 4), dtype=xp.complex64), 2)


@pytest.mark.parametrize(
    ("shape", "dtype", "size", "stride", "padding"),
    [
        ((2, 3, 21, 24), "float32", 3, 2, 1),
        ((1, 2, 9, 31), "float16", (2, 4), (1, 3), (1, 2)),
        ((2, 2, 37), "float32", 2, 4, 0),
    ],
)
@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
def test_a_small_window_has_kernels_of_its_own_with_the_same_bits(
    xp, rng, monkeypatch, name, shape, dtype, size, stride, padding
):
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "gpu")
    host = whole(rng, shape, dtype) / 3
    host.flat[rng.integers(0, host.size, 9)] = [np.nan, np.inf, -np.inf] * 3
    host[0, 0, :3] = -np.inf
    forward, backward = getattr(xp.nn, name), getattr(xp.nn, f"{name}_grad")
    for ceil_mode, x in [(False, xp.asarray(host)), (True, scattered(xp, rng, host))]:
        options, results = {"stride": stride, "padding": padding, "ceil_mode": ceil_mode}, []
        for tier in ("generic", "specialised"):
            monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", tier)
            pooled = forward(x, size, **options)
            grad = xp.asarray(np.random.default_rng(1).normal(size=pooled.shape).astype(dtype))
            results.append([np.asarray(pooled), np.asarray(backward(grad, x, size, **options))])
        for general, own in zip(*results):
            np.testing.assert_array_equal(own, general, strict=True)
