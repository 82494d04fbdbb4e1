"""Edge values, and comparisons in units of the last place, for the elementwise tests."""

import numpy as np
import pytest

from xpdispatch._cli.check.departures import standard_result
from xpdispatch.plugin import OPS

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
REALS = ["bool", *INTEGERS, *FLOATS]

ELEMENTWISE = [
    name
    for name, op in OPS.items()
    if op.is_elementwise and op.is_standard and name not in ("clip", "where")
]

# What the OpenCL specification allows a device. The other ops must be exact.
ULPS = {
    "log1p": 2,
    **dict.fromkeys(["divide", "reciprocal", "sqrt", "exp", "expm1", "log", "log2", "log10"], 3),
    **dict.fromkeys(["sin", "cos", "asin", "acos", "sinh", "cosh", "asinh", "acosh", "hypot"], 4),
    **dict.fromkeys(["tan", "atan", "tanh", "atanh"], 5),
    "atan2": 6,
    "pow": 16,
}


def require(xp, *dtypes):
    """Skip a test of double precision on a device that has none."""
    if not all(has(xp, dtype) for dtype in dtypes):
        pytest.skip("the device has no double precision")


def has(xp, dtype):
    """Whether the device holds a dtype."""
    name = np.dtype(dtype).name
    return name == "float16" or name in xp.__array_namespace_info__().dtypes()


def accepted(name, *kinds):
    """Return an op's loop for some dtypes or Python types, or None."""
    try:
        return OPS[name].loop_dtypes(*kinds)
    except TypeError:
        return None


def edges(dtype):
    """Return the values of a real dtype at which ops tend to go wrong."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        sizes = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 63, 64, 100, 2049, 2**24 + 1, 2**53 + 1]
        values = [*sizes, *(-n for n in sizes), low, low + 1, high // 2 + 1, high - 1, high]
        return np.unique(np.array([n for n in values if low <= n <= high], dtype))
    info = np.finfo(dtype)
    limit, epsilon, largest = float(np.log(info.max)), float(info.eps), float(info.max)
    sizes = [0, info.smallest_subnormal, info.tiny, info.tiny**0.5, epsilon, 0.1, 0.5, 0.75]
    sizes += [1 - epsilon / 2, 1, 1 + epsilon, 1.5, np.pi / 2, 2, 2.5, 3, np.pi, 10, 21]
    sizes += [limit - 0.5, limit + 0.25, 1.5 * limit, 1 / epsilon + 1, 4 / epsilon]
    sizes = np.array([*sizes, 2 * largest**0.5, largest, np.inf], dtype)
    return np.concatenate([sizes, -sizes, [np.nan]], dtype=dtype)


def spread(dtype, count, seed=0):
    """Return random values: any bits, moderate ones, and some near 1 and multiples of pi / 2."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    bits = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    if dtype.kind != "f":
        return bits >> rng.integers(0, 8 * dtype.itemsize, count).astype(dtype)
    normal = rng.normal(size=count)
    with np.errstate(all="ignore"):
        kinds = [
            np.where(np.isnan(bits), np.nan, bits),
            normal,
            normal * 2 ** rng.uniform(-12, 12, count),
            1 + normal * 2 ** rng.uniform(-np.finfo(dtype).nmant, 0, count),
            np.pi / 2 * np.round(normal * 2 ** rng.uniform(0, 24, count)),
        ]
        return np.choose(rng.integers(0, len(kinds), count), kinds).astype(dtype)


def operands(*dtypes, count=1031):
    """Return every combination of edge values, and then random ones."""
    grids = np.meshgrid(*map(edges, dtypes))
    return [
        np.concatenate([grid.ravel(), spread(grid.dtype, count, seed)])
        for seed, grid in enumerate(grids)
    ]


def joined(real, imag):
    """Return complex numbers with exactly these parts."""
    z = np.empty(np.shape(real), np.result_type(real, np.complex64))
    z.real, z.imag = real, imag
    return z


def precise(name, *arrays):
    """Return an op's result in the host's widest floats."""
    with np.errstate(all="ignore"):
        wide = [x.astype(np.promote_types(x.dtype, np.longdouble)) for x in arrays]
    return standard_result(name, *wide)


def wrong(got, want, ulps=0, *, scale=None, signed=True):
    """Mark the reals that are over `ulps` from `want`, in units of `scale`'s last place."""
    if got.dtype.kind != "f":
        return got != want
    with np.errstate(all="ignore"):
        info, rounded = np.finfo(got.dtype), want.astype(got.dtype)
        size = np.minimum(abs(want if scale is None else scale), info.max * 0.75)
        is_near = abs(got - want) <= (ulps + 0.5) * np.spacing(size.astype(got.dtype)).astype("g")
    is_right = (got == rounded) | (np.isnan(got) & np.isnan(want)) | (is_near & (ulps > 0))
    return ~is_right | (signed & (got == 0) & (want == 0) & (np.signbit(got) != np.signbit(want)))


def assert_none(is_wrong, label, got, want, *arrays):
    """Fail with the first few marked elements and their operands."""
    columns = np.broadcast_arrays(*arrays, got, want)
    rows = [[str(x[tuple(at)]) for x in columns] for at in np.argwhere(is_wrong)[:4]]
    assert not rows, f"{label}: {np.sum(is_wrong)} wrong (operands, got, wanted): {rows}"
