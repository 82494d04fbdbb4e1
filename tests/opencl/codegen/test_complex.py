"""Every elementwise op on complex dtypes: accuracy, range, branch cuts and special cases."""

from fractions import Fraction

import numpy as np
import pytest

from tests.opencl.elementwise_helpers import (
    COMPLEX,
    ELEMENTWISE,
    accepted,
    assert_none,
    joined,
    operands,
    precise,
    require,
    wrong,
)
from xpdispatch._cli.check.departures import standard_result
from xpdispatch.plugin import OPS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ACCEPTED = [n for n in ELEMENTWISE if accepted(n, *[np.dtype("complex64")] * OPS[n].arity)]
ODD_AND_EVEN = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
INVERSES = ["asin", "acos", "atan", "asinh", "acosh", "atanh"]
FUNCTIONS = ["abs", "sign", "sqrt", "exp", "expm1", "log", "log1p", "log2", "log10"]
FUNCTIONS += ODD_AND_EVEN + INVERSES
PRODUCTS = ["multiply", "square", "divide", "reciprocal"]
EXACT = [name for name in ACCEPTED if name not in (*FUNCTIONS, *PRODUCTS, "pow")]

ULPS = 32
"""A formula chains several real functions, each of which a device may miss by a few ulp."""


@pytest.fixture(params=COMPLEX)
def part(request, xp, monkeypatch):
    require(xp, request.param)
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    return np.finfo(request.param).dtype


def run(xp, name, *hosts):
    got = np.asarray(getattr(xp, name)(*map(xp.asarray, hosts)))
    assert got.dtype == getattr(np, name)(*hosts).dtype
    return got


def compare(name, got, want, hosts, ulps=0, scale=None, signed=True):
    is_wrong = wrong(got.real, want.real, ulps, scale=scale, signed=signed)
    is_wrong |= wrong(got.imag, want.imag, ulps, signed=signed, scale=scale)
    assert_none(is_wrong, name, got, want, *hosts)


def simple_operands(part, count):
    """Return all combinations of numbers whose products are exact, infinite or NaN."""
    parts = np.array([0.0, -0.0, 1, -1, 2.5, -4, np.inf, -np.inf, np.nan], part)
    numbers = joined(*np.meshgrid(parts, parts)).ravel()
    return [grid.ravel() for grid in np.meshgrid(*[numbers] * count)]


def reference(name, z):
    want = precise(name, z)
    # NumPy computes these two by formulas that cancel or overflow.
    if name == "log1p":
        for i in np.flatnonzero(abs(abs(1 + z) - 1) < 0.25):
            x, y = Fraction(float(z[i].real)), Fraction(float(z[i].imag))
            want.real[i] = np.log1p(float(x * (2 + x) + y * y)) / 2
    if name == "expm1":
        want.imag = np.where(np.isfinite(z), precise("exp", z).imag, want.imag)
        want.real = np.where(np.isfinite(z) & (z.real > 1), precise("exp", z).real - 1, want.real)
    return want


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_part_is_accurate_over_the_whole_range(xp, schedule, part, name):
    z = joined(*operands(part, part, count=4000))
    z = z[np.isfinite(z)]
    got, want = run(xp, name, z), reference(name, z)
    if name == "expm1":  # Its real part is a difference, so is accurate only beside its terms.
        terms = np.fmax(abs(want.real), np.minimum(1, abs(z.real)))
        assert_none(wrong(got.real, want.real, ULPS, scale=terms), name, got, want, z)
        got, want = got.imag, want.imag
    compare(name, got, want, [z], ULPS, signed=(want != 0) | (z == 0))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_special_cases_and_branch_cuts(xp, schedule, part, name):
    (z,) = simple_operands(part, 1)
    got, want = run(xp, name, z), reference(name, z)
    if name == "tan":  # The standard defines it by tanh, where NumPy departs.
        turned = precise("tanh", joined(-z.imag, z.real))
        want = joined(turned.imag, -turned.real)
    # The standard leaves signs open beside a NaN, and where an angle is infinite.
    is_open = np.isnan(z) | np.isnan(want)
    if name in ("exp", "expm1", "tan", "tanh"):
        is_open |= np.isinf(z.real) & np.isinf(z.imag)
    got, want = (np.where(is_open, joined(abs(v.real), abs(v.imag)), v) for v in (got, want))
    compare(name, got, want, [z], ULPS)


@pytest.mark.parametrize("name", ["log", "log1p"])
def test_logarithms_by_the_unit_circle(xp, part, name):
    circle = np.exp(1j * np.linspace(0.8, 1.0, 500)) * (1 + np.finfo(part).eps * 300)
    z = joined(circle.real.astype(part), circle.imag.astype(part))
    got = run(xp, name, z - 1 if name == "log1p" else z)  # The subtraction is exact.
    compare(name, got, precise("log", z), [z], ULPS)


@pytest.mark.parametrize("name", EXACT)
def test_exact_ops(xp, schedule, part, name):
    hosts = simple_operands(part, OPS[name].arity)
    for view in (slice(None), slice(None, None, -3), slice(0), (5, ...)):
        got = np.asarray(getattr(xp, name)(*(xp.asarray(z)[view] for z in hosts)))
        want = standard_result(name, *(z[view] for z in hosts))
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        compare(name, got, want, [z[view] for z in hosts])


@pytest.mark.parametrize("name", PRODUCTS)
def test_special_products_and_quotients(xp, schedule, part, name):
    hosts = simple_operands(part, OPS[name].arity)
    compare(name, run(xp, name, *hosts), standard_result(name, *hosts), hosts, 8)


@pytest.mark.parametrize("name", PRODUCTS)
def test_products_and_quotients_over_the_whole_range(xp, schedule, part, name):
    z = joined(*operands(part, part, count=4000))
    z = z[np.isfinite(z) & (z != 0)]
    shuffled = [np.random.default_rng(seed).permutation(z) for seed in range(4)]
    hosts = [np.tile(z, 6), np.concatenate([z, z.conj(), *shuffled])][: OPS[name].arity]
    want = precise(name, *hosts)
    fits = abs(want) < np.finfo(part).max
    hosts, want = [x[fits] for x in hosts], want[fits]
    compare(name, run(xp, name, *hosts), want, hosts, 8, scale=abs(want), signed=False)


def test_powers(xp, schedule, part):
    a, b = joined(*np.random.default_rng(0).normal(size=(2, 2, 3000)).astype(part))
    b[:400] = np.arange(-200, 200) / 8
    want = precise("pow", a, b)
    growth = 1 + abs(b * np.log(a))  # The exponent's rounding error is magnified.
    compare("pow", run(xp, "pow", a, b), want, [a, b], 16, scale=abs(want) * growth)


def test_exact_and_special_powers(xp, part):
    nan, large = complex(np.nan, np.nan), float(np.finfo(part).max) ** 0.5 * 2
    cases = [(1j, 2, -1), (1 + 1j, 8, 16), (2j, -2, -0.25), (-3, 5, -243), (nan, 0, 1), (0, 0, 1)]
    cases += [(0, 2.5 + 1j, 0), (0, -1, nan), (0, 1j, nan), (np.inf, 1, np.inf), (2, nan, nan)]
    a, b, want = np.array(cases, np.result_type(part, 1j)).T
    compare("pow", run(xp, "pow", a, b), want, [a, b], signed=False)
    a, b = np.array([[large], [-2]], a.dtype)
    compare("pow", run(xp, "pow", a, b), precise("pow", a, b), [a, b], 4096, signed=False)


@pytest.mark.parametrize("name", [name for name in ACCEPTED if OPS[name].arity == 2])
def test_scalars_and_reals_beside_complex_numbers(xp, part, name):
    z = joined(*np.random.default_rng(0).normal(size=(2, 300)).astype(part))
    pairs = [(z, s) for s in (True, 2, 3, 0.5, 1 - 2j, np.complex64(0.5j), z.imag[:, None])]
    for pair in [*pairs, (z.real, 1 - 2j)]:
        for hosts in (pair, pair[::-1]):
            given = [xp.asarray(x) if isinstance(x, np.ndarray) else x for x in hosts]
            got, want = np.asarray(getattr(xp, name)(*given)), standard_result(name, *hosts)
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            np.testing.assert_allclose(got, want, rtol=256 * np.finfo(part).eps)


def test_where(xp, part):
    a, b = simple_operands(part, 2)
    mask = np.arange(a.size) % 3 == 0
    got = np.asarray(xp.where(*map(xp.asarray, (mask, a, b))))
    compare("where", got, np.where(mask, a, b), [a, b])
