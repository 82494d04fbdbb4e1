"""An elementwise decomposition is recorded as one node, with the same bits."""

import operator

import numpy as np
import pytest

import xpdispatch
import xpdispatch.opencl as xp
from xpdispatch.backends.opencl.graph.ops import Compound
from xpdispatch.backends.opencl.ops import compounds
from xpdispatch.ops.table import OPS

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 1, -1, 0.5]
BINARY = ("mod", "power", "fmax", "fmin", "heaviside", "isclose", "addexp2", "_grad", "xlogy")


@pytest.mark.parametrize("name", compounds._NAMES.split())
def test_a_compound_has_the_bits_of_its_decomposition(name, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    rng = np.random.default_rng(0)
    host = np.float32([[*rng.permutation(SPECIAL), *rng.normal(size=1100)] for _ in range(2)])
    if name in ("bitwise_count", "iscomplex", "isreal"):
        host = host[:, len(SPECIAL) :].astype("int16" if name == "bitwise_count" else "complex64")
    args = [xp.asarray(row[None]) for row in host[: 1 + name.endswith(BINARY)]]
    args = [2, *args] if name == "special.polygamma" else args
    got, wanted = operator.attrgetter(name)(xp)(*args), OPS[name].decomposition(xp, *args)
    for x, y in zip(*(each if isinstance(each, tuple) else [each] for each in (got, wanted))):
        assert type(x._read().op) is Compound
        np.testing.assert_array_equal(np.asarray(x), np.asarray(y), strict=True)


def test_a_call_that_writes_or_has_a_number_follows_the_decomposition():
    x = xp.full((40, 40), np.nan)
    assert float(xp.nan_to_num(x, nan=2.0)[0, 0]) == 2
    assert xp.nan_to_num(x, copy=False) is x
    assert not np.asarray(x).any()


def test_a_compound_broadcasts_and_names_its_op_in_errors():
    a, b = np.float32([[1], [np.nan]]), np.arange(2000, dtype=np.int8)
    np.testing.assert_array_equal(np.asarray(xp.fmax(xp.asarray(a), xp.asarray(b))), np.fmax(a, b))
    with pytest.raises(ValueError, match="fmax"):
        xp.fmax(xp.ones((40, 40)), xp.ones((41, 40)))
    with pytest.raises(TypeError, match="isposinf"):
        xp.isposinf(xp.ones((40, 40), dtype=xp.complex64))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "float16"])
def test_numbers_beside_narrow_dtypes_are_rounded_and_checked_on_the_short_path(dtype):
    host = np.arange(5).astype(dtype)
    x, number = xp.asarray(host), 0.1 if dtype == "float16" else 100
    for _ in range(3):
        x[1:3] = host[1:3] = number
        x[2:] += number
        host[2:] += number
        np.testing.assert_array_equal(np.asarray(number - x), number - host, strict=True)
        np.testing.assert_array_equal(np.asarray(x == number), host == number)
        if dtype != "float16":
            assert np.asarray(x < 10**5).all()
            with pytest.raises(OverflowError):
                x + 10**5


@pytest.mark.parametrize(
    "make",
    [
        lambda m: m.eye(2000, 30, k=-3, dtype=m.float32),
        lambda m: m.indices((300, 200), m.float32),
        lambda m: m.pad(m.arange(60_000).reshape(300, 200), ((1, 0), (2, 3)), constant_values=7),
    ],
)
def test_arrays_made_from_positions_take_one_launch(make):
    with xpdispatch.profile() as counts:
        got = np.asarray(make(xp))
    np.testing.assert_array_equal(got, make(np))
    assert counts.launches == 1
