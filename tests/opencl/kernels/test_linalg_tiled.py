"""The tiled factorisations of the GPU schedule, on input that tries their pivots and scaling."""

import numpy as np
import pytest
import scipy.linalg
from numpy.linalg import LinAlgError

import xpdispatch
from tests.opencl.linalg_helpers import (
    adjoint,
    assert_close,
    check_cholesky,
    check_lu,
    check_qr,
    check_solve,
    conditioned,
    definite,
    main_dtypes,
    normal,
    wide,
)

pytestmark = [pytest.mark.parametrize("schedule", ["gpu"], indirect=True)]

ORDER = 550
"""Past one block of columns, and one round of the tournament or one slab of the tree."""


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def hard(rng, n, dtype):
    """Yield regular matrices that are ill-conditioned, graded or sparse."""
    eps, x = np.finfo(dtype).eps, wide(conditioned(rng, (n, n), dtype))
    grades, basis = np.geomspace(1, eps**2, n), np.linalg.qr(x).Q
    for each in [
        basis * np.geomspace(1, 100 * eps, n) @ basis[::-1],
        x * rng.permutation(grades)[:, None],
        x * grades,
        rng.permutation(np.eye(n) + np.eye(n, k=40) / 2),
    ]:
        yield each.astype(dtype)


@main_dtypes
def test_solutions_are_as_stable_as_lapacks(xp, schedule, rng, dtype):
    def backward_error(a, x, b):
        return np.max(abs(wide(a) @ x - b) / (abs(wide(a)) @ abs(x) + abs(b)))

    for a in hard(rng, ORDER, dtype):
        b = a @ normal(rng, (ORDER, 4), dtype)
        ours = wide(xp.linalg.solve(xp.asarray(a), xp.asarray(b)))
        lapacks = wide(scipy.linalg.lu_solve(scipy.linalg.lu_factor(a), b))
        assert backward_error(a, ours, b) <= 4 * backward_error(a, lapacks, b)


@main_dtypes
def test_cholesky_is_as_stable_as_lapacks(xp, schedule, rng, dtype):
    def backward_error(a, lower):
        roots = np.sqrt(np.diag(wide(a)).real)
        return np.max(abs(lower @ adjoint(lower) - a) / np.outer(roots, roots))

    n, limits = 140, np.finfo(dtype)
    basis, full = np.linalg.qr(wide(normal(rng, (n, n), dtype))).Q, definite(rng, (n, n), dtype)
    grades = rng.permutation(np.geomspace(limits.tiny**0.4, limits.max**0.4, n))
    for each in [
        basis * np.geomspace(1, 100 * limits.eps, n) @ adjoint(basis),
        basis * np.where(np.arange(n) % 3, 100 * limits.eps, 1) @ adjoint(basis),
        full * np.outer(grades, grades),
    ]:
        a = ((each + adjoint(each)) / 2).astype(dtype)
        ours, lapacks = xp.linalg.cholesky(xp.asarray(a)), scipy.linalg.cholesky(a, lower=True)
        assert backward_error(a, wide(ours)) <= 4 * backward_error(a, wide(lapacks))


def test_determinants_of_permutations(xp, schedule, rng):
    eye = np.eye(ORDER, dtype="float32")
    within_tiles = np.argsort(np.arange(ORDER) // 8 + rng.random(ORDER))
    x = np.stack([eye, eye[::-1], np.roll(eye, 1, 0), eye[within_tiles], rng.permutation(eye)])
    np.testing.assert_array_equal(xp.linalg.det(xp.asarray(x)), np.linalg.det(x))
    np.testing.assert_array_equal(xp.linalg.inv(xp.asarray(x)), x.mT)


def test_subnormal_pivots_are_told_apart(xp, schedule, rng):
    x = conditioned(rng, (140, 140), "complex128")
    x[:, 0] = np.ldexp(rng.permutation(np.geomspace(1, 2.0**30, 140)), -1074)
    expected = np.linalg.slogdet(x * np.where(np.arange(140), 1, 2.0**1000)).logabsdet
    got = xp.linalg.slogdet(xp.asarray(x)).logabsdet
    assert_close(got, expected - 1000 * np.log(2), x)


@main_dtypes
def test_each_column_of_qr_is_accurate(xp, schedule, rng, dtype):
    x = normal(rng, (330, 70), dtype)
    low_rank, repeated = x[:, :5] @ x[:5], np.tile(x[:, :7] * (np.arange(7) != 3), 10)
    graded = (each[:, :70] for each in hard(rng, 330, dtype))
    for each in (low_rank, repeated, *graded):
        check_qr(xp, each, ["reduced"])
        q, r = map(wide, xp.linalg.qr(xp.asarray(each)))
        lengths = np.linalg.norm(wide(each), axis=0)
        assert_close((q @ r - each) / np.where(lengths, lengths, 1), 0 * each, each, 1)


def test_equal_elements_give_an_orthonormal_q(xp, schedule):
    # What is left of each column is equal rounding errors, down to zero. Errors do not cancel.
    x = np.ones((330, 70), "float32")
    q, r = map(wide, xp.linalg.qr(xp.asarray(x)))
    assert abs(q.T @ q - np.eye(70)).max() <= 330 * np.finfo("float32").eps
    assert_close(q @ r, wide(x), x, abs(r).max())


def test_a_triangle_is_its_own_r(xp, schedule, rng):
    x = np.triu(normal(rng, (330, 70)))
    q, r = xp.linalg.qr(xp.asarray(x))
    np.testing.assert_array_equal(q, np.eye(330, 70))
    np.testing.assert_array_equal(r, x[:70])


@main_dtypes
def test_extreme_scales(xp, schedule, rng, dtype):
    limits = np.finfo(dtype)
    a, p = conditioned(rng, (140, 140), dtype), definite(rng, (140, 140), dtype)
    p, tall = (p + adjoint(p)) / 2, conditioned(rng, (330, 330), dtype)[:, :70]
    for scale in (limits.max / 64, np.sqrt(limits.max), np.sqrt(limits.tiny), limits.tiny * 1024):
        check_cholesky(xp, p * scale)
        check_solve(xp, a * scale, a[:, :2] * scale)
        check_qr(xp, tall * scale, ["reduced"])
    check_qr(xp, tall * (limits.tiny / 64), ["reduced"])


def test_several_blocks(xp, schedule, rng):
    x = definite(rng, (ORDER, ORDER))
    check_cholesky(xp, x)
    check_lu(xp, conditioned(rng, (ORDER, ORDER)))
    check_qr(xp, x[:300], ["reduced"])
    check_qr(xp, x[:, :300], ["complete"])
    x[-1, -1] = 0
    with pytest.raises(LinAlgError, match="not positive definite"):
        xp.linalg.cholesky(xp.asarray(x))


def test_nan_stays_in_its_matrix(xp, schedule, rng):
    x = definite(rng, (2, 140, 140))
    x[0, 100, 3] = np.nan
    given = xp.asarray(x)
    for result in (xp.linalg.cholesky(given), xp.linalg.inv(given), *xp.linalg.qr(given)):
        assert np.isfinite(np.asarray(result)).all(axis=(1, 2)).tolist() == [False, True]


def test_launches_for_each_panel(xp, schedule, rng):
    x = xp.asarray(definite(rng, (256, 256)))
    for name, launches in {"cholesky": 9, "inv": 30, "qr": 36}.items():
        with xpdispatch.profile() as counts:
            getattr(xp.linalg, name)(x)
        assert counts.launches <= launches
