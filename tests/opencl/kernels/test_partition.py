"""Partitions, and the medians and quantiles that are read from them, against NumPy."""

import numpy as np
import pytest

import xpdispatch
from tests.opencl.ordering_helpers import assert_identical, varied


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def check(xp, host, kth, axis=-1):
    """Each stretch between the ranks must hold what a sort puts there."""
    x, length = xp.asarray(host), host.shape[axis]
    order = np.asarray(x.argpartition(kth, axis))
    assert_identical(np.sort(order, axis), np.sort(np.argsort(host, axis), axis))
    ranks = np.unique(np.atleast_1d(kth) % length)
    cuts, expected = np.union1d(ranks, ranks + 1), np.sort(host, axis)
    for got in (np.asarray(np.partition(x, kth, axis)), np.take_along_axis(host, order, axis)):
        settled = [np.sort(part, axis) for part in np.split(got, cuts, axis)]
        np.testing.assert_array_equal(np.concatenate(settled, axis), expected, strict=True)
        assert np.signbit(got).sum() == np.signbit(host).sum()


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "uint32", "int64", "float64"])
def test_dtypes(xp, schedule, rng, dtype):
    check(xp, varied(rng, (3, 4001), dtype), 1500)
    check(xp, varied(rng, (70_001,), dtype), -20_000)


@pytest.mark.parametrize("length", [64, 175, 2049, 3841, 8192, 70_001])
def test_several_ranks(xp, schedule, rng, length):
    host = varied(rng, (2, length), "float32")
    for kth in (
        0,
        -1,
        [5, 4],
        [0, length // 2, -1, -1],
        [9, 9, 10, 11, 40, -2, 63],
        range(1, 60, 5),
    ):
        check(xp, host, kth if isinstance(kth, int) else list(kth))


@pytest.mark.parametrize("length", [2500, 140_000])
def test_ties_and_order(xp, schedule, length):
    ramp = np.arange(length, dtype="float32")
    rows = [ramp, -ramp, ramp * 0, ramp % 2, ramp * np.nan, 1 + ramp % 300 * 2**-23]
    check(xp, np.stack(rows), [1, length // 2 - 1, length // 2])


def test_a_sample_that_misleads(xp, schedule, rng):
    """Only the elements that a CPU samples are small, so each rank falls far from its range."""
    host, stretches = 1 + rng.random(30**3, "float32"), np.arange(30**2)
    host[30 * stretches + (stretches * 0x9E3779B1 % 2**32 * 30 >> 32)] -= 1
    for kth in (1, 13_000, [400, 901, 26_999]):
        check(xp, host, kth)


def test_any_axis(xp, schedule, rng):
    host = varied(rng, (2, 2100, 3), "int32")
    for axis in range(3):
        check(xp, host, 1, axis)
    assert int(xp.partition(xp.asarray(host), 99, None)[99]) == np.sort(host, None)[99]
    assert xp.partition(xp.asarray(host)[:0], 5, 1).shape == (0, 2100, 3)


@pytest.mark.parametrize("length", [2500, 140_001])
def test_medians_and_quantiles(xp, schedule, rng, length):
    host = rng.standard_normal((3, length), "float32")
    host[1, 7] = np.nan
    x, shares = xp.asarray(host), np.float32([0.25, 0.5, 1])
    assert_identical(xp.median(x, 1), np.median(host, 1))
    for method in ("linear", "higher", "weibull"):
        got, expected = (np.quantile(each, shares, 1, method=method) for each in (x, host))
        np.testing.assert_allclose(got, expected, rtol=1e-6)


def test_a_long_row_is_not_sorted_and_is_replayed(xp, schedule, rng):
    compiled = xpdispatch.compile(lambda x: xp.partition(x, 1000))
    for _ in range(4):
        host = rng.random(50_000, "float32")  # A GPU sorts any row that fits a work-group.
        with xpdispatch.profile() as counts:
            got = np.asarray(compiled(xp.asarray(host)))
        assert got[1000] == np.sort(host)[1000]
        assert np.any(np.diff(got) < 0)
    assert counts.replays == 1
