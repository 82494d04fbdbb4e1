"""Derivatives at equal singular values, and where a formula changes its branch."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from xpdispatch import get_namespace as ns
from xpdispatch import grad, vmap

WEIGHTS = np.random.default_rng(0).normal(size=(4, 4))


def with_spectrum(*values):
    """Return a symmetric matrix, in which rounding parts equal eigenvalues."""
    q = np.linalg.qr(WEIGHTS)[0]
    return (q * values) @ q.T


def differences(f, x):
    steps = 1e-6 * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([(f(x + h) - f(x - h)) / 2e-6 for h in steps], x.shape)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["eigh", "svd"])
def test_vectors_of_equal_values_give_nan(name, dtype):
    def loss(a):
        vectors = getattr(ns(a).linalg, name)(a)[name == "eigh"]
        return (vectors**2 * WEIGHTS).sum()

    with np.errstate(all="ignore"):
        assert np.isnan(grad(loss)(with_spectrum(1, 3, 3, 5).astype(dtype))).all()
    assert np.isfinite(grad(loss)(with_spectrum(1, 3, 3.001, 5).astype(dtype))).all()


def test_equal_values_whose_vectors_are_unused_do_no_harm():
    def loss(a):
        return ns(a).linalg.eigh((a + a.T) / 2)[1][:, -1] ** 2 @ WEIGHTS[0]

    a = with_spectrum(1, 1 + 1e-14, 3, 5)
    assert_allclose(grad(loss)(a), differences(loss, a), atol=1e-7)


@pytest.mark.parametrize(
    "a", [with_spectrum(0.1, 0.1, 3, 3), np.eye(4), WEIGHTS[:3], WEIGHTS[:, :3]]
)
@pytest.mark.parametrize(
    "solve",
    [
        lambda xp, a: xp.linalg.pinv(a, rtol=0.5) @ WEIGHTS[0, : len(a)],
        lambda xp, a: xp.linalg.lstsq(a, WEIGHTS[0, : len(a)], rcond=0.5)[0],
    ],
)
def test_a_cut_off_allows_equal_singular_values(solve, a):
    def loss(a):
        return solve(ns(a), a) @ WEIGHTS[1, : a.shape[1]]

    expected = differences(loss, a)
    assert_allclose(grad(loss)(a), expected, atol=1e-7)
    assert_allclose(grad(lambda a: vmap(loss)(a).sum())(a[None])[0], expected, atol=1e-7)


@pytest.mark.parametrize(
    ("f", "curvature"),
    [
        (lambda xp, x: xp.i0(x), 0.5),
        (lambda xp, x: xp.logaddexp2(x, 0.0), math.log(2) / 4),
        (lambda xp, x: xp.nn.sigmoid_grad(xp.ones_like(x), x), -1 / 8),
    ],
)
def test_curvature_at_zero(f, curvature):
    assert_allclose(grad(grad(lambda x: f(ns(x), x)))(0.0), curvature)
