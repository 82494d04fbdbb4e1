"""Histograms, sums by index and interpolation, against NumPy."""

import math

import numpy as np
import pytest

import xpdispatch
from tests.opencl.ordering_helpers import assert_identical

EDGES = {
    "even": np.linspace(-2, 2, 41),
    "crowded": np.geomspace(1e-9, 3, 300),
    "repeated": [-1, -1, 0, 0, 0, 0.5, 2, 2],
    "infinite": [-np.inf, -1, 0, 3, np.inf],
    "overflowing": [-3e38, 0, 1, 3e38],
    "empty": [0.5, 0.5],
    "many": np.linspace(-3, 3, 9001),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def sample(rng, edges):
    """Return float32 values on each edge, beside it and elsewhere."""
    edges = np.float32(edges)
    near = [np.nextafter(edges, np.float32(side)) for side in (-np.inf, np.inf)]
    parts = [edges, *near, rng.normal(size=9000), [np.nan, np.inf, -np.inf, -0.0]]
    values = np.concatenate(parts, dtype="float32")
    is_subnormal = (values != 0) & (abs(values) < 1e-37)  # Some devices flush them.
    return rng.permutation(values[~is_subnormal])


def indices(rng, kind, bins, size):
    return rng.zipf(1.3, size) % bins if kind == "skewed" else rng.integers(bins, size=size)


@pytest.mark.parametrize("name", EDGES)
def test_a_histogram_with_given_edges(xp, schedule, rng, name):
    edges, x = np.float32(EDGES[name]), sample(rng, EDGES[name])
    for weights in (None, np.float32(rng.integers(-9, 9, x.size))):
        got = np.histogram(xp.asarray(x), edges, weights=weights)[0]
        np.testing.assert_array_equal(got, np.histogram(x, edges, weights=weights)[0], strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float32", "float64"])
def test_a_histogram_with_even_bins(xp, schedule, rng, dtype):
    x = (rng.random((300, 301)) * 200).astype(dtype)
    for options in ({}, {"bins": 16, "range": (0, 128)}):
        assert_identical(xp.histogram(xp.asarray(x), **options)[0], np.histogram(x, **options)[0])


def test_a_range_of_numbers_gives_numpys_edges_or_is_refused(xp):
    x = np.float32([0.1, 0.3, 0.7])
    for limits in ((0.1, 0.7), (-3, 10), (0.3, 0.3)):
        got, expected = (np.histogram(each, 6, limits) for each in (xp.asarray(x), x))
        for pair in zip(got, expected, strict=True):
            assert_identical(*pair)
    with pytest.raises(ValueError, match=r"^histogram: .*too narrow for 6 bins"):
        xp.histogram(xp.asarray(x), 6, (1, 1 + 1e-7))


@pytest.mark.parametrize("dtype", ["int8", "float16", "complex64"])
def test_a_histogram_has_the_dtype_of_its_weights(xp, rng, dtype):
    x, weights = rng.random(99, "float32"), rng.integers(3, size=99).astype(dtype)
    for size in (99, 0):
        got, expected = (
            np.histogram(each[:size], 4, (0, 1), weights=weights[:size])
            for each in (xp.asarray(x), x)
        )
        assert_identical(got[0], expected[0])


def test_integer_edges_are_compared_exactly(xp, schedule, rng):
    x, edges = 2**60 + rng.integers(-3, 30, 999), 2**60 + np.arange(0, 25, 3)
    assert_identical(xp.histogram(xp.asarray(x), edges)[0], np.histogram(x, edges)[0])


def test_edges_out_of_order_are_refused(xp, schedule, rng):
    counts, _ = xp.histogram(*(xp.asarray(rng.random(n, "float32")) for n in (999, 99)))
    with pytest.raises(ValueError, match=r"^histogram: .*in order"):
        np.asarray(counts)


@pytest.mark.parametrize(
    ("kind", "bins"),
    [("even", 1), ("even", 100), ("even", 1000), ("even", 50_000), ("skewed", 9000)],
)
def test_sums_by_index_are_accurate_and_repeatable(xp, schedule, rng, kind, bins):
    index = indices(rng, kind, bins, 140_001)
    assert_identical(xp.bincount(xp.asarray(index)), np.bincount(index))
    assert_identical(xp.bincount(xp.asarray(index), length=50), np.bincount(index, None, 50)[:50])
    # Each bin has a scale of its own, and terms of many sizes.
    terms = np.float32(rng.normal(size=index.size) ** 5 * 10.0 ** (index % 50 - 25))
    results = []
    for _ in range(2):
        results.append(xp.zeros(bins, dtype=xp.float32))
        np.add.at(results[-1], xp.asarray(index - bins * (index % 2)), xp.asarray(terms))
    assert_identical(*results)
    error = abs(np.asarray(results[0]) - np.bincount(index, terms, bins))
    assert np.all(error <= 2e-7 * np.bincount(index, abs(terms), bins) + 1e-37)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_many_small_terms_count_beside_a_large_one(xp, schedule, dtype):
    terms = np.full(70_000, 1.1e-9, dtype)
    terms[-1] = 1
    got = xp.nn.scatter_add(xp.zeros(1, dtype=dtype), 0, np.zeros(terms.size, int), terms)
    assert float(got[0]) == pytest.approx(math.fsum(terms), rel=4 * float(np.finfo(dtype).eps))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_special_terms_stay_in_their_bins(xp, schedule, dtype):
    inf, info = np.inf, np.finfo(dtype)
    bins = [
        [],
        [-0.0],
        [0.0],
        [1, -1],
        [inf, 1],
        [-inf, -inf],
        [inf, -inf],
        [2, np.nan],
        [info.max],
    ]
    bins += [[info.max, info.max], [info.tiny, info.tiny], [1 + info.eps]]
    index = np.repeat(np.arange(len(bins)), [*map(len, bins)])
    terms, expected = np.concatenate(bins).astype(dtype), np.full(len(bins), -0.0, dtype)
    got = xp.asarray(expected)
    xp.add.at(got, xp.asarray(index), xp.asarray(terms))
    with np.errstate(all="ignore"):
        np.add.at(expected, index, terms)
    assert_identical(got, expected)


@pytest.mark.parametrize(("dtype", "key"), [("int8", "int8"), ("int64", "uint16")])
def test_integer_sums_wrap(xp, schedule, rng, dtype, key):
    info = np.iinfo(dtype)
    for bins in (100, 9000):
        expected = np.ones(bins, dtype)
        limits = np.iinfo(key)
        index = rng.integers(max(limits.min, -bins), min(limits.max, bins), 20_000, key)
        terms, got = rng.integers(info.min, info.max, 40_000, dtype), xp.asarray(expected)
        for module, target in ((xp, got), (np, expected)):
            module.add.at(target, module.asarray(index)[::-1], module.asarray(terms)[1::2])
            module.add.at(target, module.asarray(index), np.array(3, dtype))
        assert_identical(got, expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_small_term_loses_no_bit_to_a_large_one_in_another_bin(xp, schedule, dtype):
    index, start = xp.asarray([0, 1, 2, 2]), xp.asarray(np.zeros(4, dtype))
    for gap in range(0, 140, 3):
        terms = np.array([-(2.0**20) / 3, 2.0 ** (20 - gap) / 3, 1, -1], dtype)
        got = xp.nn.scatter_add(start, 0, index, xp.asarray(terms))
        assert_identical(got, np.array([*terms[:2], 0, 0], dtype))


@pytest.mark.parametrize("bad", [5, -6, 2**32, -(2**63), np.uint64(2**64 - 1)])
@pytest.mark.parametrize("wrap", [lambda f: f, xpdispatch.compile], ids=["plain", "compiled"])
def test_a_bad_index_adds_nothing(xp, schedule, wrap, bad):
    @wrap
    def count(x, index):
        xp.add.at(x, index, 1)

    x, index = xp.zeros(5, dtype=xp.float32), np.zeros(70_000, type(bad))
    for _ in range(3):
        count(x, xp.asarray(index))
    index[-9] = bad
    with pytest.raises(IndexError, match=f"index {bad} is out of range"):
        count(x, xp.asarray(index))
        np.asarray(x)
    assert_identical(x, np.float32([210_000, 0, 0, 0, 0]))


@pytest.mark.parametrize("name", sorted(EDGES.keys() - {"overflowing"}))
def test_interp(xp, schedule, rng, name):
    knots, x = np.float32(EDGES[name]), sample(rng, EDGES[name])
    values = np.float32(rng.normal(size=knots.size))
    for ends in ({}, {"left": 7}, {"right": np.nan}):
        got = np.interp(xp.asarray(x)[::-1], knots, values, **ends)
        expected = np.interp(x[::-1], knots, values, **ends)
        np.testing.assert_allclose(got, expected, rtol=0, atol=20 * np.finfo(got.dtype).eps)
        values[rng.integers(knots.size) :][:2] = np.inf


def test_interp_of_few_points_and_of_one_knot(xp, schedule, rng):
    x = np.float32([[-1, 0, 2.5], [np.nan, 998.25, 2000]])
    for count in (1, 2, 1000):
        knots, values = np.arange(count, dtype="f4"), np.float32(rng.integers(99, size=count))
        got = xp.interp(xp.asarray(x), knots, values, -5, 5)
        np.testing.assert_array_equal(got, np.interp(x, knots, values, -5, 5))


def test_a_compiled_function_replays_them_with_no_read(xp, schedule, rng):
    def summary(xp, x, knots):
        return xp.histogram(x, 7, weights=x * x)[0], xp.interp(x, knots, knots * knots)

    compiled = xpdispatch.compile(lambda *arrays: summary(xp, *arrays))
    for _ in range(4):
        arrays = rng.random(999, "float32"), np.sort(rng.random(9, "float32"))
        with xpdispatch.profile() as counts:
            results = compiled(*map(xp.asarray, arrays))
        for got, expected in zip(results, summary(np, *arrays), strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-5)
    assert (counts.replays, counts.downloads) == (1, 0)
