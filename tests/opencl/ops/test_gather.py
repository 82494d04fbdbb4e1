import numpy as np
import pytest

import xpdispatch
from tests.opencl.ordering_helpers import DTYPES, assert_identical, varied, views


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def on_device(xp, key):
    return tuple(xp.asarray(each) if isinstance(each, np.ndarray) else each for each in key)


def random_key(rng, shape):
    """Return a key that mixes every kind of index. NumPy refuses some of them."""
    key, axis, common = [], 0, tuple(rng.integers(0, 4, rng.integers(3)) + (rng.random() < 0.9))
    while axis < len(shape) and (not key or rng.random() < 0.9):
        kind, size = rng.integers(10), shape[axis]
        if kind < 3:
            own = tuple(n if rng.random() < 0.7 else 1 for n in common)[rng.integers(2) :]
            key.append(np.asarray(rng.integers(-size, size, own)))
        elif kind == 3:
            width = rng.integers(1, 3)
            key.append(rng.random(shape[axis : axis + width]) < 0.5)
            axis += width - 1
        elif kind == 4:
            key.append(int(rng.integers(-size, size)))
        elif kind < 7:
            key.append(slice(int(rng.integers(2)), None, int(rng.choice([1, 1, 2, -1]))))
        elif kind == 7 and not any(each is ... for each in key):
            key.append(...)
            axis = rng.integers(axis, len(shape)) - 1
        else:
            key.append([None, None, True, np.array(True), np.array(False)][rng.integers(5)])
            axis -= 1
        axis += 1
    return tuple(key)


def test_random_keys(xp, schedule, rng):
    checked = 0
    for trial in range(500):
        shape = tuple(rng.integers(1, 6, rng.integers(1, 5)))
        base = rng.integers(0, 999, shape).astype("int32")
        view = tuple(slice(None, None, int(rng.choice([1, 1, -1, 2]))) for _ in shape)
        whole = xp.asarray(base)
        host, x = base[view].T, whole[view].T
        key = random_key(rng, host.shape)
        ours = on_device(xp, key) if trial % 3 else key
        try:
            expected = host[key]
        except IndexError:
            with pytest.raises(IndexError):
                np.asarray(x[ours])
            continue
        assert_identical(x[ours], expected)
        value = np.asarray(rng.integers(-99, 0, expected.shape[rng.integers(3) :]), "int32")
        host[key] = value
        x[ours] = xp.asarray(value) if trial % 2 else value.tolist() if value.size else value
        assert_identical(whole, base)
        checked += 1
    assert checked > 350


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype_past_one_work_group(xp, schedule, rng, dtype):
    host = varied(rng, (301, 72), dtype)
    x = xp.asarray(host)
    rows, columns = rng.integers(-301, 301, 9000), rng.integers(-72, 72, 9000)
    for key in [(rows[:400],), (rows, columns), (slice(None), columns[:90]), (host != 0,)]:
        assert_identical(x[on_device(xp, key)], host[key])
        host[key] = value = varied(rng, host[key].shape, dtype)
        x[on_device(xp, key)] = xp.asarray(value)
        assert_identical(x, host)


@pytest.mark.parametrize("dtype", [name for name in DTYPES if "int" in name])
def test_each_dtype_of_indices(xp, schedule, dtype):
    host, info = np.arange(300), np.iinfo(dtype)
    index = np.array([max(info.min, -300), 5, min(info.max, 299)], dtype)
    assert_identical(xp.asarray(host)[xp.asarray(index)[::-1]], host[index[::-1]])
    for bad in {info.min or info.max, info.max}:
        with pytest.raises(IndexError, match=f"index {bad} is out of range for axis 0 of size 9"):
            np.asarray(xp.arange(9)[xp.asarray(np.array([0, bad], dtype))])


def test_take_and_take_along_axis(xp, schedule, rng):
    for x, host in views(xp, varied(rng, (40, 50), "float32")):
        for axis, size in enumerate(host.shape):
            index = rng.integers(-size, size or 1, (33, 2) if size else 0)
            assert_identical(xp.take(x, xp.asarray(index), axis=axis), host.take(index, axis))
            for other in (host.shape[1 - axis], 1):
                index = rng.integers(-size, size or 1, (21 if size else 0, other))
                index = index.T if axis else index
                got = xp.take_along_axis(x, xp.asarray(index), axis=axis)
                assert_identical(got, np.take_along_axis(host, index, axis))
        assert_identical(xp.take(x, [-1, 7][: host.size]), host.take([-1, 7][: host.size]))


def test_many_axes_and_none(xp, schedule):
    host = np.arange(2**11).reshape((2,) * 11)
    assert_identical(xp.asarray(host).T[xp.asarray([1, 1, 0])], host.T[[1, 1, 0]])
    x = xp.asarray(np.int32(4))
    assert_identical(x[xp.asarray(True)], np.int32([4]))
    assert x[False].shape == (0,)
    x[xp.asarray(False)] = 5
    x[True] += 2
    assert_identical(x, np.int32(6))


def test_device_indices_need_no_read(xp, schedule):
    x, index = xp.reshape(xp.arange(12), (3, 4)), xp.asarray([2, 0])
    with xpdispatch.profile() as profile:
        x[index, index] = x[index[0], index]
        x[x > 9] = -1
        x[:, x[1] > 5] = xp.asarray([[7], [8], [9]])
    assert profile.downloads == 0
    assert_identical(x, [[8, 1, 7, 7], [4, 5, 8, 8], [8, 9, 9, 9]])


def test_masked_fill_is_lazy(xp):
    x = xp.asarray([1, -2, 3])
    with xpdispatch.profile() as profile:
        x[x < 0] = 0
    assert (profile.launches, profile.downloads, profile.uploads) == (0, 0, 0)
    assert_identical(x, [1, 0, 3])


def test_bad_index_reaches_only_what_is_made_from_it(xp, schedule):
    x, index = xp.ones((3, 4)), xp.asarray([0, 3])
    results = [
        x[index] + 1,
        x[index, index],
        x[index, :0],
        xp.sort(xp.take(x, index, axis=0)),
        xp.take_along_axis(x, index[:, None], axis=0),
    ]
    assert_identical(x[:, index], np.ones((3, 2), x.dtype))
    for result in results * 2:
        with pytest.raises(IndexError, match="index 3 is out of range for axis 0 of size 3"):
            np.asarray(result)
    with pytest.raises(IndexError, match="size 0"):
        np.asarray(xp.ones((0, 2))[index])


@pytest.mark.parametrize("width", [1, 100])
@pytest.mark.parametrize("arrays", [1, 2])
def test_failed_scatter_writes_nothing(xp, schedule, width, arrays):
    x, index = xp.zeros((5, 6, width)), np.ones(3000, "int32")
    index[-7] = -6
    key = (index, np.zeros_like(index))[:arrays]
    with pytest.raises(IndexError, match="index -6 is out of range for axis 0 of size 5"):
        x[key] = 1
    x[on_device(xp, key)] = 1
    with pytest.raises(IndexError, match="index -6 is out of range for axis 0 of size 5"):
        np.asarray(x)
    assert_identical(x, np.zeros(x.shape, x.dtype))


def test_scatter_reads_old_values_and_spares_pending_readers(xp, schedule, rng):
    host = rng.permutation(20_000)
    x = xp.asarray(host)
    before, picked = x + 0, x[x]
    x[x] = x[::-1]
    expected = np.empty_like(host)
    expected[host] = host[::-1]
    assert_identical(x, expected)
    assert_identical(before, host)
    assert_identical(picked, host[host])


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (1.5, "cannot index with float"),
        ("a", "cannot index with str"),
        ([0.5], "list of float64"),
        ([2**70], "at most 64 bits"),
        (([0], [0], [0]), "3 axes"),
        (([0, 1], [0, 1, 2]), "do not broadcast"),
        ([True, False], r"mask of shape \(2,\)"),
        (([0], 4), "4 is out of range for axis 1"),
    ],
)
def test_bad_keys(xp, key, message):
    x = xp.zeros((3, 4))
    with pytest.raises(IndexError, match=message):
        x[key]
    with pytest.raises(IndexError, match=message):
        x[key] = 1


def test_bad_assignments(xp):
    with pytest.raises(ValueError, match="cannot broadcast"):
        xp.zeros(4)[[0, 1]] = xp.ones(3)
    with pytest.raises(ValueError, match="read-only"):
        xp.broadcast_to(xp.zeros(1), (4,))[[0]] = 1


@pytest.mark.parametrize("density", [0, 0.01, 0.5, 1])
def test_nonzero(xp, schedule, rng, density):
    for x, host in views(xp, (rng.random((211, 203)) < density).astype("float32")):
        for got, expected in zip(xp.nonzero(x), np.nonzero(host), strict=True):
            assert_identical(got, expected)


def test_nonzero_of_special_values(xp):
    assert_identical(xp.nonzero(xp.asarray([-0.0, np.nan, 1j, 0]))[0], [1, 2])
    with pytest.raises(ValueError, match="0-d"):
        xp.nonzero(xp.asarray(1))


@pytest.mark.parametrize("size", [1, 7, 8, 2049, 8192, 8193, 70_001, 8192 * 1024 + 5])
def test_nonzero_across_tiles(xp, schedule, size):
    for share in (0, 0.3, 1) if size < 10**6 else (0.01,):
        mask = np.random.default_rng(size).random(size) < share
        on_device = xp.asarray(mask)
        with xpdispatch.profile() as profile:
            (found,) = xp.nonzero(on_device)
            (again,) = xp.nonzero(on_device)
        assert profile.launches <= 2
        np.testing.assert_array_equal(np.asarray(found), np.flatnonzero(mask))
        np.testing.assert_array_equal(np.asarray(again), np.flatnonzero(mask))


@pytest.mark.parametrize("count", [1, 300, 9000])
@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64", "complex128"])
def test_the_last_of_repeated_elements_wins(xp, schedule, rng, count, dtype):
    for shape in [(70,), (50_000,), (9, 14), (4, 5, 6)]:
        host = varied(rng, shape, dtype)
        key = tuple(
            rng.integers(-n // 2 + 1, n // 2, count, "i4" if n % 2 else "i8") for n in shape
        )
        x, values = xp.asarray(host), varied(rng, (2 * count,), dtype)
        x[::-1][on_device(xp, key)], host[::-1][key] = xp.asarray(values)[1::2], values[1::2]
        assert_identical(x, host)
        x[on_device(xp, key)] = host[key] = 7
        assert_identical(x, host)


def test_a_few_elements_are_checked_and_assigned_in_one_launch(xp, schedule):
    x, rows = xp.asarray(np.zeros((300, 400), "float32")), xp.asarray(np.arange(5000) % 300)
    columns, bad = xp.asarray(np.arange(5000) % 400), xp.asarray(np.arange(5000) % 402)
    xpdispatch.evaluate(x, rows, columns, bad)
    with xpdispatch.profile() as profile:
        x[rows, columns] = 2
    assert (profile.launches, profile.downloads) == (1, 0)
    x[rows, bad] = 3
    with pytest.raises(IndexError, match=r"index 400 .* axis 1"):
        np.asarray(x)
    x[rows, xp.take(columns, bad * 99)] = 4
    with pytest.raises(IndexError, match="take"):
        np.asarray(x)
    assert_identical(np.unique(np.asarray(x)), np.float32([0, 2]))
