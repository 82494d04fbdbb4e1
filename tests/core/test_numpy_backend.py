"""The ops in which the NumPy backend differs from NumPy."""

import operator
import pickle

import numpy as np
import pytest

import xpdispatch.numpy as xp
from xpdispatch.numpy import fft, linalg


def test_descending_sorts_are_stable():
    x = np.array([[0.0, 2, -0.0, np.nan, 2]])
    assert xp.argsort(x, descending=True).tolist() == [[3, 1, 4, 0, 2]]
    assert repr(xp.sort(x.T, axis=0, descending=True).T.tolist()) == "[[nan, 2.0, 2.0, 0.0, -0.0]]"


def test_clip_takes_either_bound_and_changes_none():
    x, low = np.int8([-100, 0, 100]), np.int16([-1000])
    for got, want in (
        (xp.clip(x, 0), [0, 0, 100]),
        (xp.clip(x, max=5), [-100, 0, 5]),
        (xp.clip(x, low, 1000), [-100, 0, 100]),
        (xp.clip(x), [-100, 0, 100]),
    ):
        np.testing.assert_array_equal(got, np.int8(want), strict=True)
        assert not np.shares_memory(got, x)
    assert low[0] == -1000


def test_diff_takes_none_for_either_end():
    x, end = np.array([1, 4]), np.array([0])
    assert xp.diff(x, prepend=None, append=None).tolist() == [3]
    assert xp.diff(x, prepend=end).tolist() == [1, 3]
    assert xp.diff(x, append=end).tolist() == [3, -4]


def test_eigenvalues_are_always_complex():
    x = np.diag(np.float32([1, 2]))
    assert [part.dtype for part in linalg.eig(x)] == [np.complex64] * 2
    np.testing.assert_array_equal(linalg.eigvals(x), np.complex64([1, 2]), strict=True)


def test_pinv_cuts_off_at_the_dtypes_precision():
    np.testing.assert_array_equal(linalg.pinv(np.diag(np.float32([1, 1e-9]))), np.diag([1, 0]))


def test_frequencies_take_a_dtype():
    want = np.float32([0, 0.25, -0.5, -0.25])
    np.testing.assert_array_equal(fft.fftfreq(4, dtype=xp.float32), want, strict=True)


@pytest.mark.parametrize("function", [xp.sort, xp.finfo, xp.nn.conv, xp.nn.max_pool])
def test_functions_pickle_and_have_docstrings(function):
    assert pickle.loads(pickle.dumps(function)) is function
    assert function.__doc__.startswith(("Return", "Cross-correlate"))


def test_the_devices_are_a_tuple_that_older_code_can_join_to_a_list():
    devices = xp.__array_namespace_info__().devices()
    assert isinstance(devices, tuple)
    assert operator.add(devices, (None,)) == ("cpu", None)
    assert operator.add(devices, [None]) == ["cpu", None]
    assert operator.add([None], devices) == [None, "cpu"]
