"""Singular, badly scaled, non-finite and misshapen input to the factorisations."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError

from tests.opencl.linalg_helpers import (
    adjoint,
    assert_close,
    check_cholesky,
    check_eigh,
    check_qr,
    check_solve,
    check_svd,
    conditioned,
    definite,
    every_dtype,
    main_dtypes,
    normal,
    wide,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def awkward(rng, n, dtype):
    """Return a batch of Hermitian matrices of low rank, with clusters, or with graded rows."""
    q = np.linalg.qr(wide(normal(rng, (n, n), dtype))).Q
    steps, full = np.arange(n), wide(definite(rng, (n, n), dtype))
    grades = np.geomspace(1, np.finfo(dtype).eps ** 2, n)
    found = [
        np.zeros((n, n)),
        np.eye(n),
        np.eye(n)[::-1],
        np.ones((n, n)),
        np.eye(n, k=1) + np.eye(n, k=-1),
        np.outer(steps, steps),
        1 / (1 + steps + steps[:, None]),
        q @ adjoint(q),
        q * (steps % 3 - 1) @ adjoint(q),
        q * grades @ adjoint(q),
        full * np.outer(steps % 2, steps % 2),
        full * np.outer(grades, grades),
        full * np.outer(grades, grades)[::-1, ::-1],
    ]
    return np.stack(found).astype(dtype)


@every_dtype
def test_awkward_matrices(xp, schedule, rng, dtype):
    for n in (2, 5, 34):
        grades = np.geomspace(np.finfo(dtype).eps ** 2, 1, n).astype(dtype)
        for x in awkward(rng, n, dtype):
            check_eigh(xp, x)
            check_qr(xp, x, ["reduced"])
            for each in (x, x[:, 1:], x * grades, np.triu(x, 1)):
                check_svd(xp, each, [True])


@every_dtype
def test_extreme_scales(xp, schedule, rng, dtype):
    limits = np.finfo(dtype)
    x, a, p = (make(rng, (9, 9), dtype) for make in (normal, conditioned, definite))
    p = (p + adjoint(p)) / 2
    for scale in (limits.max / 64, np.sqrt(limits.max), np.sqrt(limits.tiny), limits.tiny * 64):
        check_cholesky(xp, p * scale)
        check_solve(xp, a * scale, x * scale)
        assert_close(
            xp.linalg.slogdet(xp.asarray(a * scale)).logabsdet,
            np.linalg.slogdet(wide(a)).logabsdet + 9 * np.log(float(scale)),
            a,
        )
    for scale in (limits.max / 64, np.sqrt(limits.max), np.sqrt(limits.tiny), limits.tiny / 1024):
        check_qr(xp, x * scale)
        check_eigh(xp, p * scale)
        check_svd(xp, x * scale)
        check_svd(xp, x[:, :4] * scale)


def test_small_values_beside_large_ones(xp, schedule, rng):
    x = xp.asarray(np.diag(np.float32([1e30, 1e30, -1e-30, 1e-30])))
    np.testing.assert_allclose(float(xp.linalg.det(x)), -1, rtol=1e-6)
    np.testing.assert_array_equal(xp.linalg.eigvalsh(x), np.float32([-1e-30, 1e-30, 1e30, 1e30]))
    scales = np.float32([1e-30, 1, 1e30])
    columns = normal(rng, (6, 3)) * scales
    r = np.asarray(xp.linalg.qr(xp.asarray(columns)).R)
    assert_close(r / scales, np.linalg.qr(wide(columns)).R / scales, columns)


@every_dtype
def test_blocks_at_both_ends_of_the_range(xp, schedule, rng, dtype):
    limits = np.finfo(dtype)
    blocks, scales = definite(rng, (3, 3, 3), dtype), [limits.max / 64, 1, limits.tiny * 512]
    x, mixed = np.zeros((9, 9), dtype), rng.permutation(9)
    for i, (block, scale) in enumerate(zip(blocks, scales)):
        x[3 * i : 3 * i + 3, 3 * i : 3 * i + 3] = (block + adjoint(block)) * (scale / 2)
    expected = (np.linalg.svdvals(wide(blocks)) * np.float64(scales)[:, None]).ravel()
    tall, given = xp.asarray(np.concat([x, 0 * x])), xp.asarray(x[mixed][:, mixed])
    for values in [
        xp.linalg.svdvals(given),
        xp.linalg.svd(given).S,
        xp.linalg.svdvals(tall),
        xp.linalg.eigvalsh(given)[::-1],
    ]:
        np.testing.assert_allclose(np.asarray(values), expected, rtol=40 * limits.eps)


@every_dtype
def test_singular_values_of_rows_or_columns_far_apart(xp, schedule, rng, dtype):
    limits = np.finfo(dtype)
    scales = 2.0 ** np.linspace(limits.maxexp - 20, limits.minexp + 20, 3)
    for order in ([0, 1, 2], [2, 0, 1]):
        a = conditioned(rng, (3, 3), dtype)
        # So far apart, each value is its scale times a column's distance from the larger ones.
        expected = np.abs(np.diag(np.linalg.qr(wide(a)).R)) * scales
        x = (a * scales).astype(dtype)[:, order]
        for each in (x.T, x):
            got = np.asarray(xp.linalg.svdvals(xp.asarray(each)))
            np.testing.assert_allclose(got, expected, rtol=100 * limits.eps)
            check_svd(xp, each, [False])


@main_dtypes
@pytest.mark.parametrize("n", [4, 130])
def test_equations_of_scales_far_apart(xp, schedule, rng, dtype, n):
    a, b = conditioned(rng, (n, n), dtype), normal(rng, (n, 2), dtype)
    # A dominant diagonal makes the large rows good pivots for the first columns.
    a += 3 * np.eye(n, dtype=dtype)
    large = 2.0 ** (np.finfo(dtype).maxexp * 3 // 4)
    scales = np.repeat([large, 1 / large], n // 2)[:, None].astype(a.real.dtype)
    x = xp.asarray((a * scales)[::-1])
    got = xp.linalg.solve(x, xp.asarray((b * scales)[::-1]))
    assert_close(got, np.linalg.solve(wide(a), wide(b)), a)
    assert_close(xp.linalg.slogdet(x).logabsdet, np.linalg.slogdet(wide(a)).logabsdet, a)


def test_an_inverse_whose_steps_overflow_float32(xp, schedule):
    host = np.float32([[1e30, 1e30], [1e-30, 2e-30]])
    got = np.asarray(xp.linalg.inv(xp.asarray(host)))
    np.testing.assert_allclose(got, np.linalg.inv(host), rtol=1e-5, strict=True)


def test_elements_near_the_largest_float(xp, schedule):
    dense = np.float32([[3, 3, 1], [-3, 3, 2], [1, -3, 3]])
    hollow = np.float32([[0, 3, 3], [2, 0, 3], [3, 3, 0]])
    for host in (dense * 1e38, hollow * 1e38 + np.eye(3, dtype="float32")):
        x = xp.asarray(host)
        assert_close(xp.linalg.solve(x, x[0]), np.linalg.solve(host, host[0]), host)
        assert_close(xp.linalg.inv(x), np.linalg.inv(host), host)
        assert_close(xp.linalg.slogdet(x).logabsdet, np.linalg.slogdet(host).logabsdet, host)


def test_a_reflection_keeps_small_elements(xp, schedule):
    x = np.float32([[1e13, 1e13], [1e-22, 3e-22]])
    np.testing.assert_allclose(np.asarray(xp.linalg.qr(xp.asarray(x)).R), np.linalg.qr(x).R, 1e-6)


def test_rows_and_columns_of_very_different_scales(xp, rng):
    grades = np.geomspace(1e-140, 1, 200)
    x = normal(rng, (200, 200), "float64") * np.outer(grades, grades)
    check_svd(xp, x, [False])
    check_eigh(xp, x + x.T)


def test_determinants_of_whole_numbers(xp, schedule):
    x = xp.asarray(np.float32([[[0, 1], [1, 0]], [[3, 0], [0, 5]], [[1, 2], [2, 4]], np.eye(2)]))
    np.testing.assert_array_equal(xp.linalg.det(x), [-1, 15, 0, 1])
    sign, logarithm = xp.linalg.slogdet(x)
    np.testing.assert_array_equal(sign, [-1, 1, 0, 1])
    np.testing.assert_allclose(logarithm, [0, np.log(15), -np.inf, 0], rtol=1e-6)


@main_dtypes
@pytest.mark.parametrize("n", [3, 40, 150])
def test_one_bad_matrix_raises_at_the_call(xp, schedule, rng, dtype, n):
    x = definite(rng, (3, n, n), dtype)
    x[1, :, -2] = x[1, -2] = 0
    given = xp.asarray(x)
    with pytest.raises(LinAlgError, match=r"linalg\.solve: Singular matrix"):
        xp.linalg.solve(given, given[0, 0])
    with pytest.raises(LinAlgError, match=r"linalg\.inv: Singular matrix"):
        xp.linalg.inv(given)
    for each in (given, -given[0]):
        with pytest.raises(LinAlgError, match=r"linalg\.cholesky: .* not positive definite"):
            xp.linalg.cholesky(each)
    np.testing.assert_array_equal(np.asarray(xp.linalg.slogdet(given).sign) == 0, [0, 1, 0])
    assert_close(xp.linalg.inv(given[0]), np.linalg.inv(wide(x[0])), x)


@every_dtype
def test_a_repeated_row_is_singular(xp, schedule, rng, dtype):
    x = normal(rng, (20, 20), dtype)
    x[13] = x[2]
    with pytest.raises(LinAlgError):
        xp.linalg.inv(xp.asarray(x))


@main_dtypes
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_input_that_is_not_finite(xp, schedule, rng, dtype, bad):
    x = definite(rng, (2, 6, 6), dtype)
    x[0, 3, 1] = bad
    given = xp.asarray(x)
    for each in (given, given[..., :4], given[:, :4]):
        for function in (xp.linalg.svd, xp.linalg.svdvals):
            with pytest.raises(LinAlgError, match="did not converge"):
                function(each)
    results = [*xp.linalg.eigh(given), *xp.linalg.qr(given), xp.linalg.det(given)]
    if np.isnan(bad):
        results += [xp.linalg.cholesky(given), xp.linalg.inv(given)]
    for result in map(np.asarray, results):
        assert not np.isfinite(result[0]).all()
        assert np.isfinite(result[1]).all()


def test_an_earlier_deferred_error_is_kept(xp):
    x = xp.eye(2, dtype=xp.float32)
    for function in (xp.linalg.inv, xp.linalg.det):
        with pytest.raises(IndexError):
            np.asarray(function(xp.take(x, xp.asarray([0, 2]), axis=0)))


def test_bad_arguments(xp):
    square, oblong = xp.ones((3, 3)), xp.ones((300, 400))
    for name in ["cholesky", "det", "slogdet", "inv", "eigh", "eigvalsh"]:
        with pytest.raises(LinAlgError, match=rf"linalg\.{name}: x has shape \(300, 400\)"):
            getattr(xp.linalg, name)(oblong)
    for name in ["qr", "svd", "svdvals"]:
        with pytest.raises(LinAlgError, match=rf"linalg\.{name}: x has shape \(3,\)"):
            getattr(xp.linalg, name)(square[0])
    with pytest.raises(LinAlgError, match="x1 has shape"):
        xp.linalg.solve(oblong, square)
    for right in [xp.ones(()), xp.ones(4), xp.ones((2, 3))]:
        with pytest.raises(ValueError, match="x2 must be"):
            xp.linalg.solve(square, right)
    with pytest.raises(ValueError, match=r"linalg\.solve"):
        xp.linalg.solve(xp.ones((2, 3, 3)), xp.ones((4, 3, 3)))
    with pytest.raises(ValueError, match="mode is 'raw'"):
        xp.linalg.qr(square, mode="raw")
    with pytest.raises(TypeError, match=r"linalg\.eigh"):
        xp.linalg.eigh({1.0})


def test_what_only_rounding_makes_singular_is_solved_as_numpy_solves_it(xp):
    host = np.array([[3, 1], [1, 1 / 3]], np.float32)  # The second pivot is 0 in float32.
    x, ones = xp.asarray(host), np.ones(2, np.float32)
    for got, want in [
        (xp.linalg.inv(x), np.linalg.inv(host)),
        (xp.linalg.solve(x, ones), np.linalg.solve(host, ones)),
    ]:
        np.testing.assert_allclose(np.asarray(got), want, rtol=1e-5, strict=True)
