"""Calls of every op that has a decomposition, with NumPy arrays as arguments."""

import itertools
from collections import defaultdict

import numpy as np

from xpdispatch.plugin import OPS, STANDARD_DTYPES

ALL = (*STANDARD_DTYPES, "float16")
NUMERIC = ALL[1:]
INTEGER = tuple(name for name in ALL if "int" in name)
FLOAT = ("float16", "float32", "float64")
COMPLEX = ("complex64", "complex128")
REAL = (*INTEGER, *FLOAT)
LAPACK = ("float32", "float64", *COMPLEX)
INF, NAN = np.inf, np.nan

CASES = defaultdict(list)
_rng = np.random.default_rng(0)


def case(names, *args, **kwargs):
    for name in names.split():
        CASES[name].append((args, kwargs))


def sample(shape, dtype):
    """Return small whole numbers, with repeats and zeros, whose sums are exact in any order."""
    kind = np.dtype(dtype).kind
    values = _rng.integers(0 if kind in "bu" else -3, 2 if kind == "b" else 4, shape)
    if kind == "c":
        values = values + 1j * _rng.integers(-2, 3, shape)
    return np.asarray(values).astype(dtype)


def extremes(dtype):
    """Return a vector of the values at which ops have special cases."""
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.array([False, True])
    if kind in "iu":
        info = np.iinfo(dtype)
        return np.array([info.min, info.min + 1, 0, 1, 8, 100, info.max - 1, info.max], dtype)
    info = np.finfo(dtype)
    sizes = [0.0, info.smallest_normal, 0.3, 0.5, 1, 1.5, 2.5, 8, 1000, info.max / 2, INF]
    reals = [*sizes, *(-size for size in sizes), NAN]
    return np.array(reals if kind == "f" else [complex(a, b) for a in reals for b in reals], dtype)


def _elementwise():
    for names, dtypes in {
        "logical_not isnan isinf isfinite": ALL,
        "positive round": NUMERIC,
        "square sign": REAL,
        "reciprocal log2 log10": FLOAT,
        "ceil trunc": ("bool", *REAL),
        "bitwise_invert": ("bool", *INTEGER),
    }.items():
        for dtype in dtypes:
            for x in (extremes(dtype), sample((), dtype), sample((0, 2), dtype)):
                case(names, x)
    for dtype in COMPLEX:
        case("square sign log2 log10", sample(40, dtype))
        case("reciprocal", sample(40, dtype) + 0.5)
    for names, dtypes in {
        "not_equal logical_and logical_or logical_xor": ALL,
        "greater greater_equal less_equal maximum minimum": ("bool", *REAL),
        "subtract": NUMERIC,
        "bitwise_or": ("bool", *INTEGER),
        "copysign logaddexp hypot": FLOAT,
    }.items():
        for dtype in dtypes:
            x, one = extremes(dtype), np.ones((), dtype).item()
            case(names, x[:, None], x[:23])
            case(names, x, one)
            case(names, one, x)
    case("subtract maximum greater", sample(9, "int32"), sample(9, "uint8"))
    for dtype in REAL:
        x = extremes(dtype)
        case("clip", x)
        case("clip", x, 1, 8)
        case("clip", x, max=x[:, None])
        case("clip", x, x[:, None, None], x[:, None])
    case("clip", extremes("int8"), -1000, 1000)
    case("clip", extremes("int8"), np.array([-1000], "int16"), np.array(5, "int16"))
    case("clip", extremes("int8"), 0.5)


def _creation():
    for dtype in (None, *map(np.dtype, ALL)):
        for shape in ((), 3, (2, 0), [2, 3]):
            case("zeros ones empty", shape, dtype=dtype)
            case("full", shape, 1, dtype=dtype)
        case("zeros_like ones_like empty_like", sample((2, 3), "int8"), dtype=dtype)
        case("full_like", sample((), "float16"), 1, dtype=dtype)
        for k in (-9, -1, 0, 2, 2**70):
            case("eye", 3, 4, k=k, dtype=dtype)
        case("eye", 0, dtype=dtype)
    for dtype in (None, *map(np.dtype, ("int32", *LAPACK, "float16"))):
        for num, endpoint in itertools.product((0, 1, 2, 9), (True, False)):
            case("linspace", -3, 0.7, num, dtype=dtype, endpoint=endpoint)
    case("linspace", 1j, 2, 5)
    case("linspace", np.array(1), np.array(2), 5)
    for count, indexing in itertools.product(range(4), ("xy", "ij")):
        case("meshgrid", *(sample(2 + n, "int16") for n in range(count)), indexing=indexing)
    for dtype, k in itertools.product(ALL, (-7, -1, 0, 2)):
        case("tril triu", sample((2, 3, 4), dtype), k=k)
    case("tril triu", np.full((3, 3), NAN, "float32"))


def _dtypes():
    for a, b in itertools.product(map(np.dtype, ALL), repeat=2):
        case("result_type can_cast isdtype", a, b)
    for dtype in ALL:
        case("result_type", sample(2, dtype), 1)
        for kind in ("bool", "integral", "numeric", ("signed integer", "complex floating")):
            case("isdtype", np.dtype(dtype), kind)


def _manipulation():
    for dtype in ALL:
        x, empty, point = sample((2, 3, 4), dtype), sample((2, 0), dtype), sample((), dtype)
        for array in (x, empty, point):
            case("flip", array)
            case("roll", array, 5)
            case("repeat", array, 2)
            case("expand_dims", array, (0, -1))
            case("stack", [array, array], axis=-1)
            case("broadcast_arrays", array, point)
            for repetitions in ((), (1,), (2, 1), (0, 2), (2, 1, 1, 3)):
                case("tile", array, repetitions)
        for axis in (0, -1):
            case("flip unstack", x, axis=axis)
            case("unstack", empty, axis=axis)
            case("roll", x, 0, axis=axis)
            case("roll", empty, -1, axis=axis)
            case("repeat", x, 1, axis=axis)
            case("repeat", x, np.array([3]), axis=axis)
            case("repeat", x, sample(x.shape[axis], "uint8"), axis=axis)
        case("repeat", x, np.zeros(2, "int64"), axis=0)
        case("repeat", empty, np.zeros(0, "int64"), axis=1)
        case("roll", x, (1, -6), axis=(1, 2))
        case("roll", x, 1, axis=(0, 2))
        case("moveaxis", x, (0, -1), (1, 0))
        case("squeeze", x[:1, :, :1], (0, -1))
        case("matrix_transpose", x)
    case("broadcast_shapes")
    case("broadcast_shapes", (3, 1), (2, 1, 0), ())


def _reductions():
    for dtype, keepdims in itertools.product(ALL, (False, True)):
        x = sample((3, 4, 5), dtype)
        ordered = " min argmax argmin" if dtype not in COMPLEX else ""
        for axis in (None, 0, -1):
            case("mean var std count_nonzero all any" + ordered, x, axis=axis, keepdims=keepdims)
        for axis in ((), (2, 0)):
            case("mean var std count_nonzero all any", x, axis=axis, keepdims=keepdims)
        case("mean var std count_nonzero all any" + ordered, sample((), dtype), keepdims=keepdims)
        case("mean var std count_nonzero all any", sample((0, 2), dtype), axis=0)
        case("var std", x, axis=1, correction=1.5)
        case("count_nonzero all any" + ordered, extremes(dtype))
        for n in (0, 1, 2, 7):
            case("diff", x, axis=1, n=n)
        case("diff", x, axis=0, prepend=x[:2], append=sample((), dtype))
    case("var std", (30_000 + _rng.normal(0, 2, 5000)).astype("float32"))


def _searching():
    for dtype in ALL:
        for x in (sample((5, 9), dtype), np.tile(extremes(dtype), 2), sample(0, dtype)):
            case("unique_all unique_counts unique_values nonzero", x)
            # NumPy numbers several NaNs in no fixed order here.
            case("unique_inverse", x[x == x] if np.isnan(x).any() else x)
            case("isin", x, sample((2, 2), dtype))
            case("isin", extremes(dtype), x, invert=True)
        case("unique_all unique_values", sample((), dtype))
        case("take_along_axis", sample((3, 1, 4), dtype), sample((1, 2, 6), "int8"))
    case("isin", extremes("int64"), extremes("uint64"))
    case("isin", extremes("uint64"), extremes("int64"))
    case("isin", extremes("int32"), extremes("uint8"))
    case("isin", sample(9, "int8"), 2)
    case("isin", 2, sample(9, "int8"))
    for dtype in REAL:
        x = np.tile(extremes(dtype), 2)
        for descending in (False, True):
            case("sort", x, descending=descending)
            case("sort", sample((7, 2), dtype), axis=0, descending=descending)
        for side in ("left", "right"):
            case("searchsorted", np.sort(x), x.reshape(2, -1), side=side)
            case("searchsorted", x, 1, side=side, sorter=np.argsort(x))
            case("searchsorted", x[:0], x, side=side)


def _linear_algebra():
    for dtype in ALL:
        a, b = sample((2, 3, 4), dtype), sample((3, 4, 2), dtype)
        for axes in (0, 2, ([2, 0], [1, -1])):
            case("tensordot", a, b, axes=axes)
        case("tensordot", a[..., :0], b[:0], axes=1)
        case("vecdot", a, a[0])
        case("vecdot", a, b[:, :1, 0], axis=-2)
        case("linalg.outer", a[0, 0], b[0, 0])
        for offset in (-5, -1, 0, 2, 9):
            case("linalg.diagonal linalg.trace", a, offset=offset)
        if dtype != "bool":
            case("linalg.cross", a, b[:, :1, 0], axis=-2)
            for n in (0, 1, 2, 5):
                case("linalg.matrix_power", sample((2, 2, 2), "bool").astype(dtype), n)
        for order, axis in itertools.product((0, 1, 2, 3, -1, INF, -INF), (None, 1, (2, 0))):
            case("linalg.vector_norm", a, axis=axis, ord=order, keepdims=axis != 1)
    for dtype in (*LAPACK, "int32"):
        square = sample((3, 3, 3), dtype) + 12 * np.eye(3, dtype=dtype)
        for x in (square, square[0], square[:0], square[:, :0, :0]):
            case("linalg.inv linalg.det linalg.eigvalsh linalg.svdvals", x)
            case("linalg.matrix_power", x, -3)
        deficient = np.concatenate([square[:, :2], square[:, :2] * 2], axis=1)
        for x in (square, deficient, deficient.mT, np.zeros_like(square)):
            for rtol in (1e-5, 0.9, np.array([1e-5, 0.9, 2], "float32")):
                case("linalg.pinv linalg.matrix_rank", x, rtol=rtol)
        case("linalg.pinv linalg.matrix_rank", square)
        for order in ("fro", "nuc", 1, -1, 2, -2, INF, -INF):
            case("linalg.matrix_norm", square[:, :2], ord=order, keepdims=order == 1)


def _fft():
    for dtype, norm in itertools.product((*LAPACK, "int16"), ("backward", "ortho", "forward")):
        x = sample((3, 4, 5), dtype)
        real = dtype not in COMPLEX
        for n, axis in itertools.product((None, 1, 2, 7, 12), (1, -1)):
            names = "fft.ifft fft.irfft fft.hfft" + " fft.rfft fft.ihfft" * real
            case(names, x, n=n, axis=axis, norm=norm)
        for s, axes in ((None, None), (None, (2, 0)), ((6, 3), (1, 0)), ((-1, -1), (0, 2))):
            names = "fft.fftn fft.ifftn fft.irfftn" + " fft.rfftn" * real
            case(names, x, s=s, axes=axes, norm=norm)
    for axes in (None, 0, (1, 2)):
        case("fft.fftshift fft.ifftshift", sample((3, 4, 5), "float32"), axes=axes)
    for n, dtype in itertools.product((1, 6, 7), (None, np.dtype("float32"))):
        case("fft.fftfreq fft.rfftfreq", n, d=0.3, dtype=dtype)


def _numpys_positions():
    # The standard takes `n` by name alone, but scikit-learn's `roc_curve` passes it like this.
    case("diff", sample((4, 5), "float32"), 2)
    case("diff", sample((4, 5), "float32"), 2, 0)


def with_gaps(shape, dtype):
    """Return a sample with NaN in places, and throughout its first row if it has several."""
    x = sample(shape, dtype)
    if x.dtype.kind in "fc" and x.ndim:
        x[_rng.random(shape) < 0.3] = NAN
        x[: x.ndim - 1 and 1] = NAN
    return x


def _missing_values():
    for dtype, keepdims in itertools.product(ALL, (False, True)):
        for shape, axis in (((), None), ((4, 5), None), ((4, 5), 0), ((3, 4, 2), (-1, 1))):
            x, options = with_gaps(shape, dtype), {"axis": axis, "keepdims": keepdims}
            case("nansum nanprod nanmean nanvar nanstd", x, **options)
            if dtype not in COMPLEX:
                case("nanmin nanmax median nanmedian", x, **options)
        x = with_gaps((4, 5), dtype)
        x[-1] = 1
        for axis in (None, 0) if dtype not in COMPLEX else ():
            case("nanargmin nanargmax", x, axis, keepdims=keepdims)
        case("nancumsum nancumprod cumsum cumprod", x, 1 if keepdims else None)
        case("transpose", x, (0, -1) if keepdims else None)
    x = with_gaps((4, 3), "float32")
    case("nanvar nanstd", x, 1, ddof=2)
    case("nansum nanprod nanmean nanvar nanstd nancumsum nancumprod", x, 1, np.dtype("float64"))
    case("nansum nanprod nanmean nanvar nanstd median", x[:, :0], axis=1)
    case("nanmin nanmax", np.float32([[INF, NAN], [-INF, NAN]]), axis=1)
    case("median", np.float32([[3e38, 3e38, 1], [INF, INF, 0]]), axis=1)


def _quantiles():
    methods = """linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf hazen
        closest_observation interpolated_inverted_cdf weibull median_unbiased normal_unbiased"""
    shares = [0, 0.125, 0.25, 0.3, 0.5, 0.75, 1]
    for method, size in itertools.product(methods.split(), (1, 4, 11)):
        x = _rng.uniform(1, 2, (3, size)).astype("float32")
        case("quantile", x, shares, -1, method=method)
        x = np.where(np.arange(size) % 3 < np.arange(3)[:, None], np.float32(NAN), x)
        case("quantile nanquantile", x, np.delete(shares, 3).tolist(), 1, method=method)
    for dtype in ("uint8", "int64", *FLOAT):
        x = (sample((3, 4, 5), dtype) + 4).astype(dtype)
        case("quantile nanquantile", x, 0.375)
        case("quantile nanquantile", x, [0, 1], 1)
        case("quantile nanquantile", x, 1)
        case("quantile nanquantile", x, 0.375, (0, 2), method="lower", keepdims=True)
        case("quantile nanquantile", x, [[0.25], [1.0]], 1, keepdims=True)
    case("quantile nanquantile", x.astype("float32"), np.float32([0.25, 0.625]), 1)


def _counting():
    for dtype in ("bool", *INTEGER[:-1]):
        case("bincount", abs(sample(40, dtype)))
    x = _rng.integers(2, 300, 1000)
    case("bincount", x, minlength=400)
    case("bincount", x[:0], minlength=3)
    case("bincount", x, sample(1000, "int8"), 2)
    case("bincount", x % 3, sample(1000, "float32"))
    # No bin's sum may be lost in, or spoilt by, that of another.
    case("bincount", np.array([4, 0, 1, 2, 4]), np.float32([1, 1e30, NAN, INF, 2]))


def _padding():
    modes = "constant edge wrap reflect symmetric maximum minimum mean median linear_ramp"
    for mode, dtype in itertools.product(modes.split(), ("int16", "float32")):
        for width in (0, 1, (2, 0), ((8, 1), (4, 16), (0, 2))):
            case("pad", sample((2, 4, 1), dtype), width, mode)
    x = sample((4, 4), "float32")
    case("pad", x, 2, constant_values=NAN)
    case("pad", x, [[1], [2]], constant_values=((1, 2), (3, 4)))
    case("pad", x, (1, 2), constant_values=np.float32([5, 6]))
    case("pad", x, 4, "linear_ramp", end_values=(5, -3))
    case("pad", x, 2, "mean", stat_length=((1, 2), (2, 9)))
    case("pad", x[:0], 2)
    case("pad", x[0, 0, ...], 2)
    for mode in ("reflect", "symmetric"):
        case("pad", x, (11, 2), mode, reflect_type="odd")
    for dtype in ("bool", "uint8", "complex64"):
        case("pad", sample(3, dtype), (1, 2), constant_values=1)


def _einsum():
    sizes = {"i": (2,), "j": (3,), "k": (4,), "l": (5,), "B": (2,), "z": (0,), ".": (2, 3)}
    listed = """ij ji ii ii->i ij-> iij->ji iii->i i,i i,j ij,ij->i ij,jk kj,ij->ki
        Bij,Bjk->Bik ijB,kBj->kiB ij,jk,kl->il ij,kl,jk i,ij,j-> ij,k->i ...i,...i ...ij,jk
        i...j,j...->...i Bi ,ij iz,zk iz,j->zj ijj,jk->ik ijkl,jl->ki"""
    for subscripts in listed.split():
        terms = subscripts.partition("->")[0].replace("...", ".").split(",")
        shapes = [sum(map(sizes.get, term), ()) for term in terms]
        for dtype in ("bool", "int8", "float32", "complex64"):
            case("einsum", subscripts, *(sample(shape, dtype) for shape in shapes))
    a, b = sample((3, 1, 4), "float32"), sample((2, 4), "int16")
    case("einsum", "...i, ...i -> ...", a, b)
    case("einsum", "ijk,jk->i", a, b, optimize=True)
    case("einsum", a, [0, ..., 1], b, [30, 1], [30, ..., 0])
    case("einsum", b, [30, 1])
    case("einsum", "ij,ij", b, b, dtype=np.dtype("float32"))
    case("einsum", ",ij", 2, b)


for _chapter in (
    _elementwise,
    _creation,
    _dtypes,
    _manipulation,
    _reductions,
    _searching,
    _linear_algebra,
    _fft,
    _numpys_positions,
    _missing_values,
    _quantiles,
    _counting,
    _padding,
    _einsum,
):
    _chapter()
assert CASES.keys() <= OPS.keys()
