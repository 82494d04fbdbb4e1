"""`eigh` and the SVD above the orders of Jacobi's method: reduction, and divide and conquer."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError

import xpdispatch
from tests.opencl.kernels.test_linalg_hard_input import awkward
from tests.opencl.kernels.test_ordering_races import ON_A_CPU
from tests.opencl.linalg_helpers import (
    adjoint,
    assert_close,
    assert_orthonormal,
    check_eigh,
    check_svd,
    conditioned,
    main_dtypes,
    normal,
    wide,
)
from xpdispatch.backends.opencl.kernels.eigen import reduce, solvers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tridiagonal(diagonal, off_diagonal):
    return np.diag(diagonal) + np.diag(off_diagonal, 1) + np.diag(off_diagonal, -1)


def hard_to_merge(rng, n, dtype):
    """Return tridiagonal matrices whose merges meet close poles, tiny weights and exact ties."""
    steps, eps, ones = np.arange(n), np.finfo(dtype).eps, np.ones(n - 1)
    grades = np.geomspace(1, eps**2, n)
    found = [
        tridiagonal(abs(steps - n // 2), ones),  # Wilkinson's.
        tridiagonal(abs(steps % 21 - 10), np.where(steps[1:] % 21, 1, np.sqrt(eps))),
        tridiagonal(np.full(n, 2), -ones),
        tridiagonal(np.zeros(n), np.sqrt(steps[1:] * steps[:0:-1])),
        tridiagonal(1 + eps * rng.integers(4, size=n), eps * rng.integers(4, size=n - 1)),
        tridiagonal(rng.integers(2, size=n), rng.integers(2, size=n - 1)),
        tridiagonal(rng.permutation(grades), rng.permutation(grades[1:])),
        tridiagonal(grades, grades[1:]),
        tridiagonal(np.ones(n), rng.permutation(grades[1:])),
    ]
    return np.stack(found).astype(dtype)


@main_dtypes
def test_hard_merges(xp, schedule, rng, dtype):
    for x in hard_to_merge(rng, 131, dtype):
        check_eigh(xp, x)
        check_svd(xp, np.triu(x), [False])


@main_dtypes
def test_shared_steps_and_panels(xp, schedule, rng, dtype, monkeypatch):
    monkeypatch.setitem(reduce.ONE_UNIT_BYTES, schedule, 1 << 16)
    monkeypatch.setattr(reduce, "LAUNCH_BYTES", 1 << 20)
    monkeypatch.setattr(reduce, "DIRECT_WORK", 0)
    x = normal(rng, (150, 150), dtype)
    check_eigh(xp, x + adjoint(x))
    check_svd(xp, normal(rng, (131, 150), dtype))


def test_low_rank_clustered_and_graded_matrices_of_several_leaves(xp, schedule, rng):
    for x in awkward(rng, 70, "float32"):
        check_eigh(xp, x)
        check_svd(xp, x, [False])


def test_orders_around_a_leaf(xp, schedule, rng):
    for n in (17, 32, 63, 64, 65):
        x = normal(rng, (2, n, n))
        check_eigh(xp, x + x.mT)
        check_svd(xp, x, [False])


def test_a_batch_in_several_runs(xp, rng, monkeypatch):
    x = normal(rng, (5, 20, 20))
    monkeypatch.setattr(solvers, "RUN_BYTES", x[:2].nbytes)
    check_eigh(xp, x + x.mT)
    check_svd(xp, x, [False])


def test_a_large_matrix_stays_on_the_device(xp, rng):
    x = normal(rng, (530, 530))
    x[:, 300:] = x[:, :230]
    with xpdispatch.fallback("error"):
        check_eigh(xp, x @ x.T)
        check_svd(xp, x, [False])


@main_dtypes
def test_extreme_scales(xp, schedule, rng, dtype):
    limits, x = np.finfo(dtype), normal(rng, (40, 40), dtype)
    for scale in (limits.max / 64, np.sqrt(limits.max), np.sqrt(limits.tiny), limits.tiny / 1024):
        check_eigh(xp, (x + adjoint(x)) * scale)
        check_svd(xp, x * scale, [False])


def test_small_blocks_keep_their_accuracy_beside_large_ones(xp, schedule, rng):
    blocks = normal(rng, (3, 9, 9))
    blocks = blocks + blocks.mT + 20 * np.eye(9, dtype="float32")
    blocks *= np.float32([1e30, 1, 1e-30])[:, None, None]
    x = np.zeros((27, 27), "float32")
    for i, block in enumerate(blocks):
        x[9 * i : 9 * i + 9, 9 * i : 9 * i + 9] = block
    expected = np.linalg.svdvals(wide(blocks)).ravel()
    np.testing.assert_allclose(xp.linalg.svdvals(xp.asarray(x)), expected, rtol=4e-6)
    np.testing.assert_allclose(xp.linalg.eigvalsh(xp.asarray(x))[::-1], expected, rtol=4e-6)


@pytest.mark.parametrize("n", [20, 100])
def test_small_values_of_graded_matrices(xp, schedule, rng, n):
    grades, a = np.geomspace(1, 1e-12, n, dtype="float32"), normal(rng, (n, n))
    signs = np.diag(rng.choice(np.float32([-1, 1]), n))
    x = (signs + (a + a.T) / (8 * n**0.5)) * np.sqrt(np.outer(grades, grades))
    np.testing.assert_allclose(xp.linalg.eigvalsh(xp.asarray(x)), np.linalg.eigvalsh(wide(x)), 3e-4)
    x = conditioned(rng, (n, n)) * grades
    np.testing.assert_allclose(xp.linalg.svdvals(xp.asarray(x)), np.linalg.svdvals(wide(x)), 3e-4)


@pytest.mark.parametrize("shape", [(3, 3), (5, 3), (3, 5), (20, 20), (50, 20)])
def test_elements_near_the_largest_float(xp, schedule, rng, shape):
    units = rng.uniform(0.5, 1, shape) * rng.choice([-1, 1], shape)
    x = (3e38 * units).astype("float32")
    u, values, vh = map(wide, xp.linalg.svd(xp.asarray(x), full_matrices=False))
    expected = np.linalg.svdvals(wide(x))
    fits = expected < np.finfo("float32").max
    assert np.isposinf(values[~fits]).all()
    assert_close(values[fits], expected[fits], x, expected[0])
    assert_orthonormal(u, x)
    assert_close(u * expected @ vh, wide(x), x, expected[0])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_input_that_is_not_finite(xp, schedule, rng, bad):
    x = normal(rng, (2, 131, 131))
    x[0, 90, 3] = bad
    given = xp.asarray(x)
    for each in (given, given[..., :20]):
        with pytest.raises(LinAlgError, match="did not converge"):
            xp.linalg.svd(each)
    for result in map(np.asarray, xp.linalg.eigh(given)):
        assert np.isnan(result[0]).all() and np.isfinite(result[1]).all()


def test_under_compile(xp, rng):
    def both(x):
        return *xp.linalg.eigh(x), *xp.linalg.svd(x), xp.linalg.svdvals(x[:, :20])

    compiled = xpdispatch.compile(both)
    with xpdispatch.profile() as counts:
        for x in normal(rng, (4, 70, 70)):
            for got, expected in zip(compiled(xp.asarray(x)), both(xp.asarray(x))):
                np.testing.assert_array_equal(got, expected)
    assert counts.replays >= 2
    x[5, 1] = np.nan
    with pytest.raises(LinAlgError, match=r"linalg\.svd: SVD did not converge"):
        np.asarray(compiled(xp.asarray(x))[2])


def test_a_column_takes_at_most_one_launch_for_each_side(xp, schedule, rng, monkeypatch):
    monkeypatch.setitem(reduce.ONE_UNIT_BYTES, schedule, 0)
    x = xp.asarray(normal(rng, (100, 100)))
    for function, sides in [(xp.linalg.eigvalsh, 1), (xp.linalg.svdvals, 2)]:
        with xpdispatch.profile() as counts:
            function(x)
        assert counts.launches <= 100 * sides + 9
        assert counts.uploads == 0 and counts.bytes_downloaded <= 16


PROGRAM = """
import numpy as np
from tests.opencl import linalg_helpers as checks
from xpdispatch.backends.opencl.kernels.eigen import divide, programs, reduce
from xpdispatch.backends.opencl.kernels.linalg import blocks

rng = np.random.default_rng(0)
# The simulator is slow, so small matrices are sent down the paths of large ones and of many.
blocks.MANY = 3
for shape in [(5, 3), (3, 4, 3)]:
    x = checks.normal(rng, shape)
    xp.linalg.eigh(xp.asarray(x.mT @ x))
    checks.check_svd(xp, x, [False])
programs.JACOBI_ORDER = 4
checks.check_svd(xp, checks.normal(rng, (2, 6, 5)), [True])
divide.LEAF, reduce.UNIT_ELEMENTS, reduce.DIRECT_WORK = 6, 16, 0
reduce.PANEL, reduce.ONE_UNIT_BYTES = {"cpu": 8, "gpu": 8}, {"cpu": 500, "gpu": 500}
"""

REDUCTIONS = """
x = checks.normal(rng, (13, 13))
checks.check_eigh(xp, x + x.T)
checks.check_svd(xp, checks.normal(rng, (10, 9), "complex128"), [True])
"""


def test_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(PROGRAM + REDUCTIONS + ON_A_CPU + REDUCTIONS, "eigen/*")
