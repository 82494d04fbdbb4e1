"""Inputs and checks that the tests of indexing, scans and sorting share."""

import numpy as np

REAL_DTYPES = [
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64"),
]
DTYPES = [*REAL_DTYPES, "complex64", "complex128"]


def assert_identical(got, expected):
    """Assert the same shape, dtype and values, down to the signs of zeros."""
    got, expected = np.asarray(got), np.asarray(expected)
    np.testing.assert_array_equal(got, expected, strict=True)
    if got.dtype.kind == "f":
        np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


def varied(rng, shape, dtype):
    """Return values from a dtype's whole range, with many ties and every special value."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "c":
        return varied(rng, (*shape, 2), f"f{dtype.itemsize // 2}").view(dtype)[..., 0]
    if dtype.kind == "f":
        values = (rng.normal(size=shape) * 10.0 ** rng.integers(-6, 4, shape)).astype(dtype)
        info = np.finfo(dtype)
        special = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, info.max, info.smallest_subnormal]
    else:
        info = np.iinfo(dtype)
        values = rng.integers(info.min, info.max, shape, dtype, endpoint=True)
        special = [0, 1, info.min, info.max]
    return np.where(rng.random(shape) < 0.3, rng.choice(np.array(special, dtype), shape), values)


def views(xp, host):
    """Yield a matrix's dense, strided, reversed, transposed, broadcast and empty views, twice."""
    x = xp.asarray(host)
    for key in (np.s_[:, :], np.s_[1::2, 2::3], np.s_[::-1, ::-1], np.s_[:0], np.s_[:, :0]):
        yield x[key], host[key]
    yield x.T, host.T
    yield xp.broadcast_to(x[1], host.shape), np.broadcast_to(host[1], host.shape)
