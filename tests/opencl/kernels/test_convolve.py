"""`convolve` and `correlate` against NumPy, on whole numbers so that every sum is exact."""

import numpy as np
import pytest

import xpdispatch
from tests.opencl.product_helpers import assert_same, whole
from xpdispatch.backends.opencl.kernels.convolve import estimates, launcher


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def check(xp, a, v):
    for function in (np.convolve, np.correlate):
        for mode in ("full", "same", "valid"):
            assert_same(function(xp.asarray(a), xp.asarray(v), mode), function(a, v, mode))


@pytest.mark.parametrize(
    "lengths",
    [(1, 1), (9000, 1), (17_000, 4), (3328, 13), (5, 70), (3400, 417), (2500, 2500), (4100, 4000)],
)
def test_lengths(xp, schedule, rng, lengths):
    check(xp, *(whole(rng, (n,)) for n in lengths))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float64", "complex64"])
def test_dtypes(xp, schedule, rng, dtype):
    check(xp, whole(rng, (2000,), dtype), whole(rng, (30,), dtype))


@pytest.mark.parametrize("taps", [3, 30, 500])
def test_non_finite_values_reach_only_the_sums_that_they_are_in(xp, schedule, rng, taps):
    a, v = (abs(whole(rng, (n,))) + 1 for n in (4000, taps))
    spoilt = a.copy()
    spoilt[[0, 2000, -1]] = np.inf, np.nan, -np.inf
    check(xp, spoilt, v)
    for end, value in ((0, np.inf), (-1, np.nan)):
        spoilt = v.copy()
        spoilt[end] = value
        check(xp, a, spoilt)


def test_a_long_sum_is_accurate(xp, schedule, rng):
    a, v = (rng.random(n, "float32") for n in (300_200, 300_000))
    expected = np.correlate(a.astype(float), v.astype(float))
    np.testing.assert_allclose(xp.correlate(xp.asarray(a), xp.asarray(v)), expected, rtol=1e-6)


@pytest.fixture
def by_fft(xp, monkeypatch):
    """Give short filters the method of long ones."""
    if "float64" not in xp.__array_namespace_info__().dtypes():
        pytest.skip("the device has no double precision")
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "gpu")
    monkeypatch.setattr(estimates, "_MANY_TAPS", {True: 100, False: 100})
    monkeypatch.setattr(estimates, "_MANY_PRODUCTS", 0)
    monkeypatch.setattr(launcher, "_LEAST_PART", 100)


@pytest.mark.parametrize("lengths", [(9000, 300), (700, 300)])
def test_an_fft_keeps_whole_numbers_exact_and_nan_in_its_place(xp, by_fft, rng, lengths):
    a, v = (whole(rng, (n,)) for n in lengths)
    check(xp, a, v)
    a, v = abs(a) + 1, abs(v) + 1
    check(xp, a, v)
    a[[0, 600]] = np.inf, np.nan
    check(xp, a, v)


def test_an_fft_does_not_drown_small_results(xp, by_fft, rng):
    a, v = rng.random(20_000, "float32"), rng.random(300, "float32")
    a[8000:8400] *= 1e-25
    a[15_000] = 1e30
    got, want = np.asarray(xp.convolve(xp.asarray(a), v)), np.convolve(a.astype(float), v)
    np.testing.assert_allclose(got, want, rtol=1e-6)
    # Direct sums would not be correctly rounded.
    np.testing.assert_array_equal(got[:3000], want[:3000].astype("float32"))


@pytest.mark.parametrize("sizes", [(3e38, 1e-3), (3e38, 1e-30), (1e-30, 1), (1e-15, 1e-15)])
def test_an_fft_is_accurate_at_large_and_small_scales(xp, by_fft, rng, sizes):
    a, v = (rng.random(n, "float32") * size for n, size in zip((5000, 300), sizes))
    got = xp.convolve(xp.asarray(a), xp.asarray(v))
    np.testing.assert_allclose(got, np.convolve(a.astype(float), v), rtol=2e-7)


def test_a_compiled_function_replays_it_on_views(xp, schedule, rng):
    compiled = xpdispatch.compile(lambda m: xp.convolve(m[:, 1], m[:7, 0], "same"))
    for _ in range(4):
        m = whole(rng, (300, 2))
        with xpdispatch.profile() as counts:
            assert_same(compiled(xp.asarray(m)), np.convolve(m[:, 1], m[:7, 0], "same"))
    assert counts.replays == 1
