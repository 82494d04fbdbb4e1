"""`xp.special` on both backends, against SciPy in double precision."""

import math
import pickle

import numpy as np
import pytest
import scipy.special

import xpdispatch
import xpdispatch.numpy
from xpdispatch.plugin import OPS

UNARY = [n.partition(".")[2] for n, op in OPS.items() if n.startswith("special.") and op.arity == 1]
ULPS = 8
"""Of the machine epsilon. OpenCL allows `erf` 16, and SciPy has errors of its own."""


@pytest.fixture(params=["numpy", "opencl"])
def ns(request, xp):
    return xp if request.param == "opencl" else xpdispatch.numpy


def points(dtype):
    """Return ordinary, tiny, huge and special values, mixed so that they share vectors."""
    rng = np.random.default_rng(0)
    parts = [
        *(rng.uniform(low, high, 2000) for low, high in ((-25, 25), (-3, 3), (0, 1))),
        10 ** rng.uniform(-30, 30, 1000) * rng.choice([-1, 1], 1000),
        np.arange(-9, 9, 0.25),
        [np.inf, -np.inf, np.nan, -0.0],
    ]
    with np.errstate(over="ignore"):
        return rng.permutation(np.concatenate(parts)).astype(dtype)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", UNARY)
@pytest.mark.filterwarnings("error")
def test_matches_scipy(ns, name, dtype):
    x, info = points(dtype), np.finfo(dtype)
    got = np.asarray(getattr(ns.special, name)(ns.asarray(x)))
    assert got.dtype == dtype
    with np.errstate(all="ignore"):
        x = x.astype("float64")
        want = getattr(scipy.special, name)(x)
        if name == "digamma" and dtype == "float64":  # SciPy loses digits above each pole.
            reflected = scipy.special.digamma(1 - x) - np.pi / np.tan(np.pi * (x - np.round(x)))
            want = np.where((x < 0) & np.isfinite(want), reflected, want)
        scale = np.abs(want)
        if name == "gammaln":  # SciPy's error is absolute near the zeros.
            scale = np.maximum(scale, 1)
        if name == "digamma":  # Below zero it is a difference of terms of this size.
            scale = np.where(x < 0, scale + np.log(3 - x), scale)
        if name == "ndtr" or (name == "erfc" and dtype == "float64"):
            # Rounding x / sqrt(2), or SciPy's x * x, moves the tail by this much.
            scale = scale * np.clip(x * x / ULPS, 1, 200)
        is_finite = np.isfinite(want.astype(dtype))
        np.testing.assert_array_equal(got[~is_finite], want.astype(dtype)[~is_finite])
        error = np.abs(got - want)[is_finite]
    assert np.all(error <= (ULPS * float(info.eps) * scale + float(info.tiny))[is_finite])


def test_the_series_keep_their_relative_precision():
    special = xpdispatch.numpy.special
    x = np.linspace(-6, 26, 1001)
    np.testing.assert_allclose(special.erfc(x), list(map(math.erfc, x)), rtol=2e-15)
    step = 2.0**-40
    slopes = special.gammaln(np.array([1 + step, 2 + step])) / step
    np.testing.assert_allclose(slopes, [-np.euler_gamma, 1 - np.euler_gamma], rtol=1e-11)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_polygamma_matches_scipy(dtype):
    x = np.array([-7.3, -2, -0.2, 0, 1e-3, 0.5, 1, 3.7, 12, 60, 1e4, np.inf], dtype)
    polygamma, eps = xpdispatch.numpy.special.polygamma, np.finfo(dtype).eps
    for n in (0, 1, 2, 5, np.arange(7)[:, None]):
        want = scipy.special.polygamma(n, x.astype("float64"))
        want = want.astype(dtype) if isinstance(n, int) else want
        np.testing.assert_allclose(polygamma(n, x), want, 32 * eps, strict=True)
    # The factorial alone is beyond float32.
    np.testing.assert_allclose(polygamma(40, x[9]), scipy.special.polygamma(40, 60), 1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ndtri_reaches_the_least_probability(dtype):
    info = np.finfo(dtype)
    p = np.geomspace(float(info.smallest_subnormal), 0.4, 500).astype(dtype)
    want = scipy.special.ndtri(p.astype("float64"))
    np.testing.assert_allclose(xpdispatch.numpy.special.ndtri(p), want, ULPS * info.eps)


def test_xlogy_is_zero_wherever_x_is_unless_y_is_nan(ns):
    x = np.float32([0, -0.0, 1, -2.5, np.inf, np.nan, 0.3])
    for a, b in ((x[:, None], x), (x, 2), (0.0, x), (np.arange(3), 2), (x[:4] * 1j, x[2:3] - 3j)):
        got = ns.special.xlogy(*(v if np.isscalar(v) else ns.asarray(v) for v in (a, b)))
        assert got.dtype == np.result_type(a, b, 1.0)
        np.testing.assert_allclose(np.asarray(got), scipy.special.xlogy(a, b), rtol=1e-6)


@pytest.mark.parametrize("name", UNARY)
def test_integers_become_floats_and_complex_numbers_are_refused(ns, name):
    function, x = getattr(ns.special, name), np.arange(3, dtype="int8")
    got = np.asarray(function(ns.asarray(x)))
    want = getattr(scipy.special, name)(x.astype("float64"))
    np.testing.assert_allclose(got, want, rtol=1e-15, strict=True)
    with pytest.raises(TypeError, match=f"^special.{name}: not defined for complex64"):
        function(ns.asarray([1j], dtype=ns.complex64))
    assert pickle.loads(pickle.dumps(function)) is function


def test_they_fuse_and_both_tiers_give_the_same_bits(xp, schedule, monkeypatch):
    x, results = xp.asarray(points("float32")), []
    for tier in ("generic", "specialised"):
        monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", tier)
        p = xp.special.expit(x)
        with xpdispatch.profile() as counts:
            results.append(np.asarray(sum(getattr(xp.special, name)(p) for name in UNARY)))
    assert counts.launches == 1
    np.testing.assert_array_equal(*results)
