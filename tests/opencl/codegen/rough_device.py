"""Checks for a new process whose device pretends to divide as Iris Xe does, or worse."""

import os

import numpy as np
from numpy.linalg import LinAlgError

import xpdispatch.numpy
import xpdispatch.opencl as xp
from tests.opencl.ordering_helpers import assert_identical
from xpdispatch.backends.opencl.runtime import get_context
from xpdispatch.backends.opencl.runtime.quirks import division

# By way of the reciprocal, and then up to 2 ulp further off, in a direction that varies.
ROUGH = """
#undef XP_ESTIMATED_QUOTIENT
#undef XP_ESTIMATED_ROOT
static inline float xp_rough(float x) {
    return x != 0 ? as_float(as_uint(x) + as_uint(x) % 5 - 2) : x;
}
#define XP_ESTIMATED_QUOTIENT(a, b) xp_rough((float)(a) * native_recip((float)(b)))
#define XP_ESTIMATED_ROOT(a) xp_rough(native_sqrt(a))
"""

EDGES = [0, 1e-45, 3e-45, 4e-45, 1e-38, 2.0**-126, 0.5, 1, 2, 41, 2.0**127, 3.4028235e38, np.inf]


def pretend():
    marker = "static inline int xp_size_bits"
    assert marker in division._corrected()
    source = division._corrected().replace(marker, ROUGH + marker)
    division._corrected = lambda: source
    get_context(None).hardware.rounds_division = False


def operands(count):
    """Return every pair of edge cases, any bits, whole numbers, and quotients close to a tie."""
    rng, edges = np.random.default_rng(0), np.float32([*EDGES, *np.negative(EDGES), np.nan])
    divisors = np.float32(rng.integers(2**23, 2**24, count))
    ties = rng.integers(2**23, 2**24, count) + 0.5
    pairs = [
        np.reshape(np.meshgrid(edges, edges), (2, -1)),
        rng.integers(0, 2**32, (2, count), "uint32").view("float32"),
        np.float32(rng.integers(1, 200, (2, count))),
        np.float32([ties * divisors, divisors]),
        np.float32([ties * ties, ties]),
        np.float32([rng.integers(0, 99, count) * 2.0**-149, rng.integers(1, 9, count)]),
    ]
    return np.concat(pairs, axis=1)


def check_elements(count):
    a, b = operands(count)
    with np.errstate(all="ignore"):
        quotients, roots = a / b, np.sqrt(a)
    for tier in ("generic", "specialised"):
        os.environ["XPDISPATCH_OPENCL_TIER"] = tier
        got = xp.asarray(a) / xp.asarray(b), xp.sqrt(xp.asarray(a))
        xpdispatch.evaluate(*got)
        assert_identical(got[0], quotients)
        assert_identical(got[1], roots)


def check_long_variance():
    assert float(xp.std(xp.asarray(np.full(41 << 15, 3, "float32")))) == 0


def check_families():
    assert float(xp.std(xp.asarray(np.full(7, 3, "float32")))) == 0
    for dtype in ("float32", "complex64"):
        singular = xp.asarray(np.array([[41, 41], [82, 82]], dtype))
        np.testing.assert_raises(LinAlgError, xp.linalg.inv, singular)
        assert complex(xp.linalg.slogdet(singular).sign) == 0
        host = np.array([[41**2, 41 * 7], [41 * 7, 7**2 + 9]], dtype)
        x = xp.asarray(host)
        assert_identical(xp.linalg.cholesky(x), np.array([[41, 0], [7, 3]], dtype))
        for name in ("eigvalsh", "svdvals"):
            got, expected = getattr(xp.linalg, name)(x), getattr(np.linalg, name)(host)
            np.testing.assert_allclose(np.asarray(got), expected, rtol=1e-5)
        np.testing.assert_allclose(np.asarray(xp.linalg.qr(x).R), np.linalg.qr(host).R, rtol=1e-5)
        assert_identical(xp.fft.fft(xp.ones(4, dtype=dtype)), np.complex64([4, 0, 0, 0]))
    images = np.float32(np.random.default_rng(0).integers(0, 99, (1, 1, 6, 9)))
    for tier in ("generic", "specialised"):
        os.environ["XPDISPATCH_OPENCL_TIER"] = tier
        results = []
        for m in (xp, xpdispatch.numpy):
            x = m.asarray(images)
            pooled = m.nn.avg_pool(x, 3, stride=3)
            results.append((pooled, m.nn.avg_pool_grad(pooled, x, 3, stride=3)))
        for got, expected in zip(*results):
            assert_identical(got, expected)
