"""Inputs for the tests of `linalg`, and a check of each factorisation against its definition."""

import numpy as np
import pytest

from tests.opencl.product_helpers import scattered

# Builds are slow. Both schedules get the two dtypes that between them take every branch of the
# kernels, and the device's own schedule gets the others too.
main_dtypes = pytest.mark.parametrize("dtype", ["float32", "complex128"])
every_dtype = pytest.mark.parametrize(
    ("schedule", "dtype"),
    [(each, dtype) for each in ("cpu", "gpu") for dtype in ("float32", "complex128")]
    + [("auto", "float64"), ("auto", "complex64")],
    indirect=["schedule"],
)


def normal(rng, shape, dtype="float32"):
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def adjoint(x):
    return x.conj().mT


def wide(x):
    x = np.asarray(x)
    return x.astype(np.promote_types(x.dtype, "float64"))


def conditioned(rng, shape, dtype="float32"):
    """Return square matrices with singular values from 1/2 to 2, which need pivoting."""
    q = np.linalg.qr(wide(normal(rng, shape, dtype))).Q
    return (q * 2 ** rng.uniform(-1, 1, shape[-1])).astype(dtype)


def definite(rng, shape, dtype="float32"):
    x = conditioned(rng, shape, dtype)
    return x @ adjoint(x)


def placed(xp, values):
    """Return `values` on the device as a strided view, which depends only on their shape."""
    return scattered(xp, np.random.default_rng(values.shape), values)


def assert_close(got, expected, like, scale=None):
    """Allow the rounding errors of a stable algorithm on matrices `like`."""
    got = np.asarray(got)
    assert got.shape == expected.shape
    scale = np.max(np.abs(expected), initial=0) if scale is None else scale
    errors = 8 * np.sqrt(max(like.shape[-2:])) + 8
    limits = np.finfo(like.dtype)
    bound = errors * (float(limits.eps) * float(scale) + float(limits.smallest_subnormal))
    assert np.max(np.abs(wide(got) - expected), initial=0) <= bound


def assert_orthonormal(columns, like):
    gram = adjoint(wide(columns)) @ wide(columns)
    assert_close(gram, np.broadcast_to(np.eye(gram.shape[-1]), gram.shape), like)


def assert_alike(got, expected):
    """Check that results have the fields, shapes and dtypes of NumPy's."""
    assert got._fields == expected._fields
    assert [(x.shape, x.dtype) for x in got] == [(x.shape, x.dtype) for x in expected]


def check_cholesky(xp, x):
    for upper in (False, True):
        # Only one triangle may be read.
        unread = np.tri(x.shape[-1], k=-1, dtype=bool)
        given = np.where(unread if upper else unread.T, np.nan, x)
        got = xp.linalg.cholesky(placed(xp, given), upper=upper)
        assert got.dtype == x.dtype
        assert_close(got, np.linalg.cholesky(wide(x), upper=upper), x)
        assert not np.asarray(got)[..., unread if upper else unread.T].any()


def solution(a, b):
    """Return NumPy's solution, refined once: in double precision it errs as much as ours."""
    a, b = wide(a), wide(b)
    columns = b[:, None] if b.ndim == 1 else b
    x = np.linalg.solve(a, columns)
    x += np.linalg.solve(a, columns - a @ x)
    return x[..., 0] if b.ndim == 1 else x


def check_solve(xp, a, b):
    got = xp.linalg.solve(placed(xp, a), placed(xp, b))
    assert got.dtype == a.dtype
    assert_close(got, solution(a, b), a)


def check_lu(xp, x):
    given = placed(xp, x)
    assert_close(xp.linalg.inv(given), solution(x, np.eye(x.shape[-1])), x)
    sign, logarithm = expected = np.linalg.slogdet(wide(x))
    got = xp.linalg.slogdet(given)
    assert_alike(got, np.linalg.slogdet(x))
    # The errors of all the pivots add up.
    spread = np.sqrt(x.shape[-1] + 1)
    assert_close(got.sign, sign, x, spread)
    assert_close(got.logabsdet, logarithm, x, spread + np.max(np.abs(logarithm), initial=0))
    determinant = expected.sign * np.exp(logarithm)
    assert_close(xp.linalg.det(given), determinant, x, spread * np.max(abs(determinant), initial=0))


def check_qr(xp, x, modes=("reduced", "complete")):
    for mode in modes:
        got = xp.linalg.qr(placed(xp, x), mode=mode)
        assert_alike(got, np.linalg.qr(x, mode=mode))
        q, r = map(wide, got)
        assert_orthonormal(q, x)
        assert not np.tril(r, -1).any()
        assert_close(q @ r, wide(x), x, np.max(np.abs(r), initial=0))


def check_eigh(xp, x):
    given = placed(xp, np.where(np.tri(x.shape[-1], dtype=bool), x, np.nan))
    got, expected = xp.linalg.eigh(given), np.linalg.eigvalsh(wide(x))
    assert_alike(got, np.linalg.eigh(x))
    values, vectors = map(wide, got)
    assert_close(values, expected, x)
    assert (np.diff(values) >= 0).all()
    assert_orthonormal(vectors, x)
    rebuilt = vectors * values[..., None, :] @ adjoint(vectors)
    assert_close(rebuilt, wide(x), x, np.max(np.abs(expected), initial=0))
    np.testing.assert_array_equal(np.asarray(xp.linalg.eigvalsh(given)), values)


def check_svd(xp, x, fullness=(False, True)):
    given, expected, k = placed(xp, x), np.linalg.svdvals(wide(x)), min(x.shape[-2:])
    assert_close(xp.linalg.svdvals(given), expected, x)
    for full_matrices in fullness:
        got = xp.linalg.svd(given, full_matrices=full_matrices)
        assert_alike(got, np.linalg.svd(x, full_matrices=full_matrices))
        u, values, vh = map(wide, got)
        assert_close(values, expected, x)
        assert (np.diff(values) <= 0).all() and (values >= 0).all()
        assert_orthonormal(u, x)
        assert_orthonormal(adjoint(vh), x)
        rebuilt = u[..., :k] * values[..., None, :] @ vh[..., :k, :]
        assert_close(rebuilt, wide(x), x, np.max(expected, initial=0))


def check_all(xp, rng, shape, dtype):
    """Check every factorisation, those of square matrices at the shape's number of rows."""
    square = (*shape[:-1], shape[-2])
    x, a = normal(rng, shape, dtype), conditioned(rng, square, dtype)
    check_cholesky(xp, definite(rng, square, dtype))
    check_solve(xp, a, x)
    check_lu(xp, a)
    check_qr(xp, x)
    check_eigh(xp, a + adjoint(a))
    check_svd(xp, x)
