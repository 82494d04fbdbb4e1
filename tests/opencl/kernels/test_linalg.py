"""The factorisations on every path: direct, blocked, tall, and many at once."""

import numpy as np
import pytest
import scipy.linalg

import xpdispatch
from tests.opencl.linalg_helpers import (
    adjoint,
    assert_close,
    check_all,
    check_cholesky,
    check_lu,
    check_qr,
    check_solve,
    check_svd,
    conditioned,
    definite,
    every_dtype,
    main_dtypes,
    normal,
    placed,
    wide,
)
from xpdispatch.numpy import linalg as reference


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@every_dtype
def test_small_matrices(xp, schedule, rng, dtype):
    for shape in [(1, 1), (2, 2), (3, 1), (1, 3), (5, 4, 7), (2, 17, 16), (37, 70), (67, 33)]:
        check_all(xp, rng, shape, dtype)


@main_dtypes
def test_blocked_cholesky_and_lu(xp, schedule, rng, dtype):
    for shape in [(2, 129, 129), (301, 301)]:
        a = conditioned(rng, shape, dtype)
        check_cholesky(xp, definite(rng, shape, dtype))
        check_solve(xp, a, normal(rng, shape[-1], dtype))
        check_lu(xp, a)
    check_solve(xp, conditioned(rng, (50, 50), dtype), normal(rng, (2, 50, 300), dtype))


def test_blocked_in_the_other_dtypes(xp, rng):
    check_all(xp, rng, (140, 131), "float64")
    check_all(xp, rng, (131, 140), "complex64")


@main_dtypes
def test_blocked_qr(xp, schedule, rng, dtype):
    for shape in [(2, 270, 70), (131, 150), (3, 700)]:
        x = normal(rng, shape, dtype)
        check_qr(xp, x)
        # Below the height of two slabs, even the signs are LAPACK's.
        assert_close(xp.linalg.qr(xp.asarray(x)).R, np.linalg.qr(wide(x)).R, x)


@main_dtypes
def test_tall_matrices(xp, schedule, rng, dtype):
    for shape in [(2048, 1), (2, 3100, 5), (2, 2100, 40)]:
        x = normal(rng, shape, dtype)
        x[..., -1] = x[..., 0]
        check_qr(xp, x, ["reduced"])
        check_svd(xp, x, [False])
        check_svd(xp, x.mT, [False])


def test_slabs_of_slabs(xp, rng):
    x = normal(rng, (70_001, 32))
    check_qr(xp, x, ["reduced"])
    check_svd(xp, x, [False])


def test_complete_factors_of_a_tall_matrix(xp, rng):
    x = normal(rng, (2050, 2))
    check_qr(xp, x, ["complete"])


def test_many_tiny_matrices(xp, schedule, rng):
    check_all(xp, rng, (2100, 4, 3), "float32")


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (0, 3, 2), (2, 0, 0), (2, 0, 3, 3)])
def test_empty_input(xp, schedule, rng, shape):
    check_all(xp, rng, shape, "float32")


def test_batch_axes_and_broadcast_input(xp, schedule, rng):
    check_all(xp, rng, (2, 1, 3, 5, 4), "float32")
    x = definite(rng, (3, 1, 6, 6))
    repeated = xp.broadcast_to(xp.asarray(x), (2, 3, 4, 6, 6))
    for name in ["cholesky", "inv", "det", "eigvalsh", "svdvals"]:
        expected = getattr(np.linalg, name)(np.broadcast_to(wide(x), repeated.shape))
        assert_close(getattr(xp.linalg, name)(repeated), expected, x)
    rank_one = xp.broadcast_to(xp.asarray(np.float32([3, 4])), (4, 2))
    assert_close(xp.linalg.svdvals(rank_one), np.array([10, 0]), x)


@pytest.mark.parametrize(
    ("batch", "right"),
    [
        ((), (5,)),
        ((5,), (5,)),
        ((), (2, 3, 5, 1)),
        ((4,), (5, 2)),
        ((1, 1), (3, 5, 2)),
        ((2, 1), (3, 5, 4)),
        ((0,), (5, 2)),
        ((), (0, 5, 2)),
    ],
)
def test_solve_broadcasts(xp, schedule, rng, batch, right):
    check_solve(xp, conditioned(rng, (*batch, 5, 5)), normal(rng, right))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16"])
def test_other_dtypes(xp, dtype):
    x = np.array([[1, 1], [0, 1]], dtype)
    result = np.dtype("float16" if dtype == "float16" else "float64")
    for name in ["cholesky", "inv", "det", "eigvalsh", "svdvals"]:
        got = getattr(xp.linalg, name)(xp.asarray(x))
        assert got.dtype == result
        assert_close(got, getattr(np.linalg, name)(wide(x)), x.astype(result))


@pytest.mark.parametrize("dtypes", [("int8", "float32"), ("float32", "complex64")])
def test_solve_promotes(xp, dtypes):
    a, b = np.array([[2, 1], [0, 4]], dtypes[0]), np.array([3, 4], dtypes[1])
    got = np.asarray(xp.linalg.solve(xp.asarray(a), b))
    np.testing.assert_array_equal(got, np.linalg.solve(a, b), strict=True)


@main_dtypes
def test_decomposed_ops(xp, rng, dtype):
    x, square = normal(rng, (2, 45, 20), dtype), conditioned(rng, (2, 20, 20), dtype)
    thin = x[..., :3] @ square[:, :3]
    cases = [
        ("cross", [x[..., :3], x[0, :, 3:6]], {}),
        ("diagonal", [x], {"offset": -2}),
        ("trace", [x], {"offset": 1}),
        ("outer", [x[0, 0], x[1, :, 0]], {}),
        ("matmul", [x, square], {}),
        ("matrix_transpose", [x], {}),
        ("tensordot", [x, square], {"axes": ([0, 2], [0, 1])}),
        ("vecdot", [x, x[0]], {}),
        ("matrix_rank", [thin], {}),
        ("matrix_rank", [x[:, :0]], {}),
        ("pinv", [x], {}),
        ("pinv", [thin], {"rtol": 1e-4}),
        ("pinv", [x[:, :0]], {}),
        *[("matrix_power", [square, n], {}) for n in (-2, 0, 3)],
        *[("matrix_norm", [x], {"ord": each}) for each in ("fro", "nuc", 1, -2, 2, -np.inf)],
        *[("vector_norm", [x], {"ord": each, "axis": 1}) for each in (0, 1, 2, 3, np.inf)],
    ]
    for name, args, options in cases:
        given = [placed(xp, arg) if isinstance(arg, np.ndarray) else arg for arg in args]
        got = getattr(xp.linalg, name)(*given, **options)
        expected = getattr(reference, name)(*args, **options)
        assert got.dtype == expected.dtype, name
        assert_close(got, wide(expected), x)


@pytest.mark.parametrize("name", ["eig", "eigvals"])
def test_what_goes_to_the_host(xp, rng, name):
    x = normal(rng, (3, 3))
    with pytest.raises(xpdispatch.FallbackError):
        getattr(xp.linalg, name)(xp.asarray(x))
    with xpdispatch.fallback("allow"):
        got = getattr(xp.linalg, name)(xp.asarray(x))
    expected = getattr(reference, name)(x)
    for ours, theirs in zip(*(r if isinstance(r, tuple) else [r] for r in (got, expected))):
        assert_close(ours, wide(theirs), x)


def test_input_is_kept_and_results_repeat(xp, schedule, rng):
    x = definite(rng, (2, 40, 40))
    given = xp.asarray(x)
    for name in ["cholesky", "inv", "slogdet", "qr", "eigh", "svd"]:
        runs = [getattr(xp.linalg, name)(given) for _ in range(2)]
        parts = [run if isinstance(run, tuple) else [run] for run in runs]
        assert len({b"".join(np.asarray(each).tobytes() for each in run) for run in parts}) == 1
    np.testing.assert_array_equal(np.asarray(given), x)


def test_order_100_takes_few_launches(xp, schedule, rng):
    x = xp.asarray(definite(rng, (3, 100, 100)))
    limits = {"eigh": 14, "cholesky": 3, "det": 3, "inv": 5, "solve": 5, "qr": 5, "svd": 14}
    for name, launches in limits.items():
        with xpdispatch.profile() as counts:
            getattr(xp.linalg, name)(*[x] * (2 if name == "solve" else 1))
        assert 0 < counts.launches <= launches
        assert counts.uploads == 0 and counts.bytes_downloaded <= 16


def test_launches_grow_with_height_only_by_the_levels_of_a_tree(xp, rng, schedule):
    launches = []
    for rows in (3000, 90_000):
        x = xp.asarray(normal(rng, (rows, 4)))
        with xpdispatch.profile() as counts:
            xp.linalg.svd(x, full_matrices=False)
        launches.append(counts.launches)
    short, tall = launches
    assert tall == short if schedule == "cpu" else tall < 1.5 * short


def test_a_device_without_double_precision(run_python):
    run_python(
        """
        import numpy as np, xpdispatch.opencl as xp
        got = np.asarray(xp.linalg.eigvalsh(xp.asarray([[4, 2], [2, 4]])))
        np.testing.assert_allclose(got, np.float32([2, 6]), rtol=1e-6, strict=True)
        """,
        XPDISPATCH_OPENCL_DISABLE="fp64",
        XPDISPATCH_FALLBACK="error",
    )


def test_complex_diagonals_count_as_real(xp, rng):
    x = definite(rng, (5, 5), "complex64")
    x = (x + adjoint(x)) / 2 + 3j * np.eye(5, dtype="complex64")
    for name in ["cholesky", "eigvalsh"]:
        assert_close(getattr(xp.linalg, name)(xp.asarray(x)), getattr(np.linalg, name)(wide(x)), x)


@main_dtypes
def test_triangular_systems(xp, schedule, rng, dtype):
    for n, options in [(5, {"unit_diagonal": True}), (301, {"lower": True})]:
        a = normal(rng, (n, n), dtype) / n + np.eye(n, dtype=dtype)
        b = normal(rng, (2, n, 3), dtype)
        got = xp.linalg.solve_triangular(placed(xp, a), placed(xp, b), **options)
        expected = [scipy.linalg.solve_triangular(wide(a), each, **options) for each in wide(b)]
        assert_close(got, np.stack(expected), a)
    a[-2, -2] = 0
    with pytest.raises(np.linalg.LinAlgError, match="solve_triangular: Singular"):
        xp.linalg.solve_triangular(xp.asarray(a), xp.asarray(b))


@main_dtypes
def test_raw_qr_is_lapacks(xp, schedule, rng, dtype):
    for shape in [(2, 4, 6), (0, 3), (3, 0), (2400, 9), (270, 70)]:
        x = normal(rng, shape, dtype)
        for got, expected in zip(np.linalg.qr(xp.asarray(x), "raw"), np.linalg.qr(x, "raw")):
            assert got.dtype == x.dtype
            assert_close(got, wide(expected), x)
