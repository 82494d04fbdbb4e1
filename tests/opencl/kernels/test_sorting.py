import numpy as np
import pytest

import xpdispatch
from tests.opencl.ordering_helpers import DTYPES, REAL_DTYPES, assert_identical, varied, views
from xpdispatch.backends.opencl.kernels.sort import launcher as sort


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def stable_order(host, axis, descending):
    if not descending:
        return np.argsort(host, axis, stable=True)
    backwards = np.argsort(np.flip(host, axis), axis, stable=True)
    return host.shape[axis] - 1 - np.flip(backwards, axis)


def check_sorts(xp, x, host, axis=-1):
    for descending in (False, True):
        order = stable_order(host, axis, descending)
        assert_identical(xp.argsort(x, axis=axis, descending=descending), order)
        got = xp.sort(x, axis=axis, descending=descending)
        assert_identical(got, np.take_along_axis(host, order, axis))


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype(xp, schedule, rng, dtype):
    for shape in [(70, 37), (2, 8001)]:
        host = varied(rng, shape, dtype)
        check_sorts(xp, xp.asarray(host), host)


@pytest.mark.parametrize(
    "length", [1, 2, 16, 17, 33, 64, 65, 128, 129, 2049, 4096, 4097, 8193, 2**17 + 1]
)
def test_lengths_at_the_edges_of_tiles(xp, schedule, rng, length):
    host = varied(rng, (2 + 3000 // length, length), "float32")
    check_sorts(xp, xp.asarray(host), host)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_zeros_and_nans_keep_their_order_and_their_bits(xp, schedule, rng, dtype):
    for shape in [(90, 70), (3, 21_000)]:
        host = varied(rng, shape, dtype)
        host[1] = rng.normal(size=shape[1])
        bits = host.view(f"u{host.itemsize}")
        bits[np.isnan(host)] += rng.integers(0, 99, np.isnan(host).sum(), bits.dtype)
        for descending in (False, True):
            got = np.asarray(xp.sort(xp.asarray(host), descending=descending))
            order = stable_order(host, -1, descending)
            assert_identical(got.view(bits.dtype), np.take_along_axis(bits, order, -1))


def test_digits_that_all_keys_share_are_passed_over_safely(xp, schedule, rng):
    for shape in [(3, 2049), (3, 9001)]:
        small = rng.integers(-100, 100, shape)
        outlier = np.where(np.arange(small.size).reshape(shape) == small.size - 7, 1 << 41, small)
        for host in (small, abs(small) + 2**62, small << 16, small * 0, -1 - abs(small), outlier):
            check_sorts(xp, xp.asarray(host), host)
        quarters = np.float32(small / 4)
        check_sorts(xp, xp.asarray(quarters), quarters)


def test_rows_too_long_for_the_network(xp, rng, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "cpu")
    host = varied(rng, (sort._NETWORK_LENGTHS.stop + 5,), "int32")
    assert_identical(xp.sort(xp.asarray(host)), np.sort(host))


def test_views_along_every_axis(xp, schedule, rng):
    for x, host in views(xp, varied(rng, (30, 300), "int32")):
        for axis in (0, 1):
            check_sorts(xp, x, host, axis)
    with pytest.raises((ValueError, IndexError), match="sort"):
        xp.sort(xp.asarray(1))


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_searchsorted(xp, schedule, rng, dtype):
    host, keys = varied(rng, (1501,), dtype), varied(rng, (20, 35), dtype)
    ordered, sorter = np.sort(host), xp.asarray(np.argsort(host))
    for side in ("left", "right"):
        for length in (0, 1, 2, 1501):
            x = xp.asarray(ordered[:length][::-1])[::-1]
            got = xp.searchsorted(x, xp.asarray(keys).T, side=side)
            assert_identical(got, np.searchsorted(ordered[:length], keys.T, side))
        got = xp.searchsorted(xp.asarray(host), xp.asarray(keys), side=side, sorter=sorter)
        assert_identical(got, np.searchsorted(ordered, keys, side))


def test_searchsorted_for_many_values(xp, schedule, rng):
    ordered, keys = np.sort(varied(rng, (70_001,), "float32")), varied(rng, (90_001,), "float32")
    got = xp.searchsorted(xp.asarray(ordered), xp.asarray(keys), side="right")
    assert_identical(got, np.searchsorted(ordered, keys, "right"))


def test_searchsorted_promotes(xp, schedule):
    host = np.int8([-128, 2, 2, 127])
    for key in (2, 2.5, 127, 300, -300, True, np.nan, np.int64(200), np.float32([1.5]), host[:0]):
        for side in ("left", "right"):
            got = xp.searchsorted(xp.asarray(host), key, side=side)
            assert_identical(got, np.searchsorted(host, key, side))


def test_searchsorted_refuses(xp):
    x = xp.arange(3)
    with pytest.raises(ValueError, match="side is 'up'"):
        xp.searchsorted(x, 1, side="up")
    with pytest.raises(ValueError, match="must be 1-d"):
        xp.searchsorted(x[None], 1)
    with pytest.raises(IndexError, match="index 3"):
        int(xp.searchsorted(x, 1, sorter=x + 1))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32", "complex64"])
def test_sets(xp, schedule, rng, dtype):
    whole, members = varied(rng, (60, 90), dtype), varied(rng, (50,), dtype)
    for x, host in [*views(xp, whole), (xp.asarray(whole)[0, 0], whole[0, 0])]:
        expected = np.unique(host, True, True, True, equal_nan=False)
        for got, wanted in zip(xp.unique_all(x), expected, strict=True):
            assert_identical(got, wanted)
        values, counts = xp.unique_counts(x)
        assert_identical(values, expected[0])
        assert_identical(counts, expected[3])
        assert_identical(xp.unique_values(x), expected[0])
        assert_identical(xp.unique_inverse(x).inverse_indices, expected[2])
        for some in (members, members[:3]):
            assert_identical(xp.isin(x, xp.asarray(some)), (host[..., None] == some).any(-1))


@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_isin_with_many_members_and_their_repeats(xp, schedule, rng, dtype):
    keys, spaced = varied(rng, (20_001,), dtype), (np.arange(40_000) << 32).astype(dtype)
    for host, members in [
        (keys, keys[::3]),
        (keys, np.tile(keys[:50], 400)),
        (spaced, spaced[::2]),
    ]:
        assert_identical(xp.isin(xp.asarray(host), xp.asarray(members)), np.isin(host, members))


def test_ties_descend_in_their_order_down_long_columns(xp, schedule, rng):
    host = rng.integers(-20, 20, (9001, 3)).astype("float32")
    check_sorts(xp, xp.asarray(host), host, axis=0)


def test_repeat(xp, schedule, rng):
    for x, host in views(xp, varied(rng, (30, 300), "float32")):
        for axis in (0, 1, None):
            counts = rng.integers(0, 4, host.size if axis is None else host.shape[axis])
            got = xp.repeat(x, xp.asarray(counts), axis=axis)
            assert_identical(got, np.repeat(host, counts, axis))


def test_launches_hardly_grow_with_size(xp, schedule, rng):
    def launches(size):
        x = xp.asarray(rng.random(size, "float32"))
        with xpdispatch.profile() as profile:
            xpdispatch.evaluate(*xp.unique_counts(x))
        assert profile.bytes_downloaded < size / 100  # Only counts, of tiles of a mask.
        return profile.launches

    assert launches(1_400_000) <= launches(140_000) + 10
