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


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_ldexp_and_frexp_are_exact_to_the_ends_of_the_range(dtype):
    info = np.finfo(dtype)
    host = np.array([*SPECIAL, info.max, info.tiny, -info.smallest_subnormal, 3.3], dtype)[:, None]
    powers = np.array([*range(-300, 300), 2**40, -(2**40)])
    with np.errstate(all="ignore"):
        wanted = np.ldexp(host, np.clip(powers, -999, 999))
    got = xp.ldexp(xp.asarray(host), xp.asarray(powers))
    for x, want in zip((got, *xp.frexp(got)), (wanted, *np.frexp(wanted)), strict=True):
        np.testing.assert_array_equal(np.asarray(x), want, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint32", "int32", "int8", "bool"])
def test_the_gpu_finds_the_first_extreme_in_one_pass(dtype, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "gpu")
    host = np.random.default_rng(0).integers(-3, 3, (6, 3000)).astype(dtype)
    if "float" in dtype:
        host[0], host[1, [70, 90]], host[2, 5:7], host[3] = 0, np.nan, (np.inf, -np.inf), -np.inf
        host[0, ::2] = -0.0
    for name in ("argmax", "argmin"):
        got = np.asarray(getattr(xp, name)(xp.asarray(host), axis=1))
        np.testing.assert_array_equal(got, getattr(np, name)(host, axis=1), strict=True)


@pytest.mark.parametrize("value", [7, [1.0, 2.0], [1.0] * 9])
def test_fill_diagonal_writes_only_the_diagonal_of_a_view(value):
    host = np.zeros((6, 10), np.float32)
    x = xp.asarray(host)
    np.fill_diagonal(host.T[::-2], value)
    xp.fill_diagonal(x.T[::-2], value if value == 7 else xp.asarray(value))
    np.testing.assert_array_equal(np.asarray(x), host)
