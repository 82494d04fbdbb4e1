"""NumPy's mathematical functions stay on the device."""

import numpy as np
import pytest

import xpdispatch

HOST = np.random.default_rng(0).normal(size=200).astype("float32")


@pytest.fixture(autouse=True)
def no_builds(monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.histogram(x)[0],
        lambda x: np.histogram2d(x, x * x, 3, weights=x)[0],
        lambda x: np.digitize(x, [1, 0, -1]),
        lambda x: np.average(x, weights=x * x),
        lambda x: np.corrcoef(x, x * x),
        lambda x: np.interp(x, [-1, 0, 1], [3, 1, 2]),
        lambda x: np.gradient(x, np.arange(200) ** 2),
        lambda x: np.convolve(x, x[:30], "same"),
    ],
)
def test_nothing_is_read(xp, call):
    x = xp.asarray(HOST)
    with xpdispatch.profile() as counts:
        result = call(x)
    assert counts.downloads == 0
    np.testing.assert_allclose(np.asarray(result), call(HOST), 1e-4, 1e-5)


def test_nan_to_num_writes_in_place_and_never_grows(xp):
    x = xp.asarray([np.nan, 1.0])
    with pytest.raises(ValueError, match=r"nan_to_num: a replacement has shape \(3, 2\)"):
        np.nan_to_num(x, copy=False, nan=xp.zeros((3, 2)))
    assert xp.nan_to_num(x, copy=False, nan=5) is x
    assert x.tolist() == [5, 1]
