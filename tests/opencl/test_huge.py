"""Arrays of more than 2**31 elements, of one byte each."""

import numpy as np
import pytest

import xpdispatch

ROW = 2**15
ROWS = 2**16 + 3
SIZE = ROWS * ROW
MARKS = {5: 1, 2**31 - 1: 2, 2**31: 3, SIZE - 7: 9}
"""The elements that are not zero."""


@pytest.fixture
def x(xp):
    memory = xp.memory_info()
    if memory.limit - memory.in_use < 3 * SIZE:
        pytest.skip("the device has too little memory")
    x = xp.zeros(SIZE, dtype=xp.uint8)
    for position, value in MARKS.items():
        x[position] = value
    try:
        xpdispatch.evaluate(x)
    except MemoryError:
        pytest.skip("the device allows no buffer of over 2 GiB")
    yield x
    del x
    xp.empty_cache()


def at_marks(y):
    return [int(y[position]) for position in MARKS]


def test_elementwise_ops_and_views(xp, x):
    y = x * 2 + 1
    assert (at_marks(y), int(y[-1])) == ([3, 5, 7, 19], 1)
    y[2**31 - 2 :] += x[2**31 - 2 :]
    assert at_marks(y) == [3, 7, 10, 28]
    np.testing.assert_array_equal(x[::-1][:8], [0, 0, 0, 0, 0, 0, 9, 0])
    np.testing.assert_array_equal(xp.reshape(x, (ROWS, ROW)).T[0, 2**16 - 1 :], [0, 3, 0, 0])


def test_reductions(xp, x):
    assert int(xp.sum(x + 1)) == SIZE + 15
    assert int(xp.argmax(x)) == SIZE - 7
    rows = np.asarray(xp.max(xp.reshape(x, (ROWS, ROW)), axis=1))
    assert {i: rows[i] for i in np.flatnonzero(rows)} == {i // ROW: v for i, v in MARKS.items()}


def test_indexing_by_arrays(xp, x):
    (found,) = xp.nonzero(x)
    np.testing.assert_array_equal(found, list(MARKS))
    np.testing.assert_array_equal(x[found], list(MARKS.values()))
    flipped = xp.reshape(x, (ROWS, ROW))[xp.arange(ROWS - 1, -1, -1)]
    assert (int(flipped[-1, 5]), int(flipped[2, 0]), int(flipped[0, -7])) == (1, 3, 9)


def test_scan(xp, x):
    sums = xp.cumulative_sum(x, dtype=xp.uint8)
    assert (at_marks(sums), int(sums[-8]), int(sums[-1])) == ([1, 3, 6, 15], 6, 15)


def test_sort(xp, x):
    ordered = xp.sort(x)
    np.testing.assert_array_equal(ordered[-5:], [0, 1, 2, 3, 9])
    assert int(xp.searchsorted(ordered, 2)) == SIZE - 3


def test_matmul(xp, x):
    sums = np.asarray(xp.reshape(x, (ROWS, ROW)) @ xp.ones(ROW, dtype=xp.uint8))
    assert {i: sums[i] for i in np.flatnonzero(sums)} == {i // ROW: v for i, v in MARKS.items()}
