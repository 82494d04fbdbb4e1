"""Every elementwise op and cast on real dtypes, and every kind of operand, against NumPy."""

import itertools

import numpy as np
import pytest

from tests.opencl.elementwise_helpers import (
    COMPLEX,
    ELEMENTWISE,
    FLOATS,
    INTEGERS,
    REALS,
    ULPS,
    accepted,
    assert_none,
    edges,
    has,
    joined,
    operands,
    precise,
    require,
    wrong,
)
from xpdispatch._cli.check.departures import standard_result
from xpdispatch.backends.opencl.codegen.math.complex_formulas import COMPLEX_FORMULAS
from xpdispatch.backends.opencl.codegen.math.formulas import FORMULAS
from xpdispatch.plugin import OPS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

BINARY = [name for name in ELEMENTWISE if OPS[name].arity == 2]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]


@pytest.fixture(autouse=True)
def generic(monkeypatch):
    """This tier needs no builds; `test_scalar_ops` shows that the other has the same bits."""
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")


def check(xp, name, hosts, given=None):
    """Compare an op on `given` (by default, copies of the arrays in `hosts`) with NumPy's."""
    given = given or [xp.asarray(x) if isinstance(x, np.ndarray) else x for x in hosts]
    want = standard_result(name, *hosts)
    if not has(xp, np.result_type(*hosts)) or not has(xp, want.dtype):
        return
    got = np.asarray(getattr(xp, name)(*given))
    label = f"{name}{[getattr(x, 'dtype', x) for x in hosts]}"
    assert (got.shape, got.dtype) == (want.shape, want.dtype), label
    ulps, scale = ULPS.get(name, 0), None
    if got.dtype.kind == "f" and (ulps or name == "logaddexp"):
        arrays = [np.asarray(x, got.dtype) for x in hosts]
        want = precise(name, *arrays)
        if name == "logaddexp":  # The sum of the larger operand and a logarithm may cancel.
            ulps, scale = 16, np.fmax(abs(want), abs(np.maximum(*arrays)))
        if got.dtype == "float16":
            ulps = 0.02  # One rounding of a float32 result.
    # Between two zeros, NumPy's choice here depends on the CPU or departs from its other dtypes'.
    signed = name not in ("maximum", "minimum") and (name, got.dtype) != ("nextafter", "float16")
    assert_none(wrong(got, want, ulps, scale=scale, signed=signed), label, got, want, *hosts)


def defined(name, hosts):
    """Replace the operands for which NumPy raises or has no one answer."""
    if np.result_type(*hosts).kind in "biu":
        if name == "pow":
            return [hosts[0], np.where(hosts[1] < 0, ~hosts[1], hosts[1])]
        if name == "reciprocal":
            return [np.where(hosts[0] == 0, True, hosts[0])]
    return hosts


def test_every_accepted_dtype_has_a_formula():
    for name, dtype in itertools.product(ELEMENTWISE, map(np.dtype, REALS + COMPLEX)):
        if loop := accepted(name, *[dtype] * OPS[name].arity):
            kind = loop[0][-1].kind
            assert name in (COMPLEX_FORMULAS if kind == "c" else FORMULAS[kind]), (name, dtype)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_edge_and_random_values(xp, schedule, name):
    for dtype in (np.dtype(d) for d in REALS if has(xp, d)):
        dtypes = [dtype] * OPS[name].arity
        if accepted(name, *dtypes):
            check(xp, name, defined(name, operands(*dtypes)))
        else:
            with pytest.raises(TypeError, match=f"{name}.*{dtype}"):
                getattr(xp, name)(*(xp.ones(2, dtype=dtype) for _ in dtypes))


VIEWS = [
    lambda m, x: x[1::3, 2::5],
    lambda m, x: x[::-1, ::-1],
    lambda m, x: x.T,
    lambda m, x: m.broadcast_to(x[:, 4:5], (2, 9, 37)),
    lambda m, x: x[:0],
    lambda m, x: x[2, 3, ...],
]


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_views_empty_and_zero_dimensional(xp, schedule, name):
    arity = OPS[name].arity
    for dtype in map(np.dtype, ("uint8", "int64", "float16", "float32")):
        if accepted(name, *[dtype] * arity):
            hosts = [x[-9 * 37 :].reshape(9, 37) for x in operands(*[dtype] * arity)]
            hosts = defined(name, hosts)
            arrays = list(map(xp.asarray, hosts))
            for view in VIEWS:
                check(xp, name, [view(np, x) for x in hosts], [view(xp, x) for x in arrays])
            if arity == 2:
                pairs = [[x[:, :1], y[3]] for x, y in (hosts, arrays)]
                check(xp, name, *pairs)


@pytest.mark.parametrize("name", BINARY)
def test_scalars_on_either_side(xp, name):
    scalars = [True, 0, 2, 3, 3.0, 0.5, -0.0, 0.1, 1e300, np.nan, np.int16(5), np.float32(-2.5)]
    for dtype in filter(lambda d: has(xp, d), ("bool", "uint8", "int32", *FLOATS)):
        values = edges(dtype)
        for scalar, step in itertools.product(scalars, (1, -1)):
            hosts = [values, scalar][::step]
            if name == "pow" and step < 0 and values.dtype.kind == "i":
                hosts[1] = values[values >= 0]
            if name == "pow" and step > 0 and dtype == "bool":
                continue  # NumPy's dtype for the square of a bool depends on its version.
            if accepted(name, *(getattr(x, "dtype", type(x)) for x in hosts)):
                check(xp, name, hosts)


@pytest.mark.parametrize("name", ["subtract", "floor_divide", "bitwise_xor", "less", "equal"])
def test_mixed_dtypes(xp, name):
    for pair in itertools.permutations([np.dtype(d) for d in REALS if has(xp, d)], 2):
        if accepted(name, *pair):
            check(xp, name, operands(*pair, count=50))


@pytest.mark.parametrize("name", COMPARISONS)
def test_integers_compare_exactly(xp, name):
    for step in (1, -1):
        check(xp, name, operands("int64", "uint64")[::step])
        for dtype, scalar in itertools.product(INTEGERS, (5, -1, 300, 2**63, -(2**63), 2**70)):
            check(xp, name, [edges(dtype), scalar][::step])
        check(xp, name, [edges("uint64"), np.int64(-3)][::step])
        check(xp, name, [edges("int8"), np.uint64(2**63)][::step])


def test_a_scalar_that_does_not_fit_is_refused(xp):
    x = xp.ones(3, dtype=xp.int32)
    for _ in range(2):  # The second call takes the short path.
        x + 1
        with pytest.raises(OverflowError, match="add: 2147483648 does not fit in int32"):
            x + 2**31


def test_negative_integer_powers(xp):
    base = xp.asarray([1, -1, -1, 2, 0], dtype=xp.int32)
    power = xp.asarray([-5, -5, -4, -1, -1], dtype=xp.int32)
    with pytest.raises(ValueError, match=r"to the power -\d is no integer"):
        np.asarray(base**power)
    for exponent in (-1, np.int8(-1)):
        with pytest.raises(ValueError, match="pow: int32 to the power -1"):
            base**exponent


@pytest.mark.parametrize("dtype", REALS)
def test_where_and_clip(xp, schedule, dtype):
    require(xp, dtype)
    a, b = operands(dtype, dtype)
    mask, c = np.arange(a.size) % 3 == 0, np.roll(b, 77)
    x, y, z = map(xp.asarray, (a, b, c))
    one = a.dtype.type(1).item()
    for got, want in [
        (xp.where(xp.asarray(mask), x, y), np.where(mask, a, b)),
        (xp.where(xp.asarray(mask), one, y[::-1]), np.where(mask, one, b[::-1])),
        (xp.clip(x, y, z), np.clip(a, b, c)),
        (xp.clip(x, max=one), np.minimum(a, one)),
        (xp.clip(x, min=y), np.maximum(a, b)),
        (xp.clip(x), a),
    ]:
        np.testing.assert_array_equal(np.asarray(got), want, strict=True)


@pytest.mark.parametrize("source", REALS + COMPLEX)
def test_casts(xp, schedule, source):
    require(xp, source)
    if source in COMPLEX:
        values = joined(*operands(*[np.finfo(source).dtype] * 2))
    else:
        (values,) = operands(source)
    for target in (np.dtype(d) for d in REALS + COMPLEX if has(xp, d)):
        host = values
        if source in COMPLEX and target.kind not in "bc":
            continue
        if source in FLOATS and target.kind in "iu":  # The rest are undefined.
            wide, limits = np.trunc(values.astype("float64")), np.iinfo(target)
            host = values[(wide >= limits.min) & (wide < limits.max + 1)]
        got, want = np.asarray(xp.astype(xp.asarray(host), target)), host.astype(target)
        assert got.dtype == target
        is_wrong = wrong(got.real, want.real) | wrong(got.imag, want.imag)
        assert_none(is_wrong, target, got, want, host)


@pytest.mark.parametrize("source", ["float32", "float64"])
def test_rounding_to_float16_at_every_tie(xp, schedule, source):
    require(xp, source)
    halves = np.arange(0x7C01, dtype="uint16").view("float16")
    np.testing.assert_array_equal(np.asarray(xp.astype(xp.asarray(halves), source)), halves)
    exact = np.minimum(halves.astype(source), 65536)
    ties = (exact[1:] + exact[:-1]) / 2
    host = np.concatenate([ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    got = np.asarray(xp.astype(xp.asarray(host), "float16"))
    np.testing.assert_array_equal(got, host.astype("float16"), strict=True)
