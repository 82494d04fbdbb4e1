"""NumPy's functions, ufuncs and methods give on an OpenCL array what they give on an ndarray."""

import numpy as np
import pytest
import scipy.special

import xpdispatch
from xpdispatch.ops.composites.translations import TRANSLATIONS

RANDOM = np.random.default_rng(0)
HOST = {
    "x": RANDOM.normal(size=(3, 4)),
    "t": RANDOM.normal(size=(2, 4, 3)),
    "v": np.array([0.5, -1.25, 0.0, 2.75]),
    "n": np.array([1.0, np.nan, -np.inf, np.inf]),
    "i": np.array([[17, -4, 0, 25], [3, 3, -15, 1], [2, 0, 1, 3]]),
    "z": np.array([1.26 + 2j, -0.5j, 3.0]),
    "m": np.array([True, False, True, True]),
}

# `h` is an ndarray on both sides.
FUNCTIONS = """
np.shape(x); np.ndim(x); np.size(x); np.real(z); np.real(x); np.imag(z); np.iscomplexobj(z)
np.isrealobj(z); np.copy(x, order="F"); np.result_type(x, "int8", 1j); np.can_cast(i, "int8")
np.asarray([1, 2], like=x); np.asanyarray(h, like=x); np.array(v, ndmin=2, like=x)
np.ascontiguousarray(x.T, like=x); np.asfortranarray(h, like=x); np.eye(2, 3, 1, like=x)
np.zeros((2, 1), "int8", like=x); np.arange(1, 7, 2, like=x); np.full(2, 1.5, like=x)
np.astype(x, "int32"); np.zeros_like(i); np.ones_like(x, bool, shape=(2,)); np.full_like(i, 7)
np.empty_like(x, shape=(0, 2)); np.linspace(x.min(), x.max(), 5)
np.meshgrid(v, i[0, :2]); np.meshgrid(v, z, m, indexing="ij"); np.may_share_memory(x, x.T)
np.may_share_memory(x[0], x[1]); np.where(i, x, 0); np.where(h > 1, v, h); np.where(m)
np.flatnonzero(i); np.argwhere(i); np.nonzero(i); np.isclose(n, n, equal_nan=True)
np.isclose(n, np.inf); np.isclose(3, i); np.allclose(x, x + 1e-10); np.array_equal(n, n)
np.array_equal(n, n, equal_nan=True); np.array_equal(v, [1]); np.squeeze(x[:1]); np.flipud(x)
np.fliplr(x); np.flip(t, (0, 1)); np.reshape(x, (2, 6), order="F"); np.reshape(x, -1); np.ravel(x.T)
np.transpose(t); np.transpose(t, (1, 0, 2)); np.swapaxes(t, 0, -1); np.moveaxis(t, 0, 2)
np.diagonal(t, 1); np.diag(v, -1); np.diag(x); np.tile(v, 2); np.repeat(x, 2); np.roll(x, 1, 1)
np.repeat(x, [1, 0, 2], axis=0); np.expand_dims(x, 1); np.broadcast_to(v, (2, 4)); np.triu(x, 1)
np.atleast_1d(v[0]); np.atleast_2d(v, x); np.hstack([v, 1.0]); np.vstack([x, h]); np.append(x, 1)
np.column_stack([v, x.T]); np.concatenate([x, i], 1); np.concatenate((x, h), axis=None)
np.stack([v, h], axis=1); np.array_split(v, 3); np.split(x, [1, 3], axis=1); np.split(x, 2, 1)
np.take(x, [[1, 11]]); np.take(x, 1, axis=1); np.take_along_axis(x, i[2:], 1)
np.sort(x, None); np.sort(x, axis=0, kind="stable"); np.argsort(x); np.searchsorted(np.sort(v), h)
np.unique(i); np.unique(i, True, True, True); np.unique(v, return_counts=True); np.isin(i, [1, 3])
np.sum(x); np.sum(a=i, axis=0, dtype="int8"); np.sum(x, 1, where=m, initial=2); np.prod(x, where=m)
np.max(x, 0, keepdims=True); np.amax(x, initial=9); np.min(x, 1, where=m, initial=0); np.amin(i)
np.max(x[:0], 0, initial=1); np.all(i, 1, where=m); np.any(i, axis=0); np.var(x, ddof=1)
np.std(i, 0, correction=1); np.mean(i); np.mean(x, 1, where=m); np.mean(i, 0, "float32")
np.cumsum(x); np.cumprod(i, 1); np.argmax(x, 1); np.count_nonzero(i, axis=0); np.diff(x, 2)
np.diff(i, axis=0, prepend=0); np.clip(i, 0.5, 3); np.clip(x, None, h); np.clip(x, min=0)
np.round(x, 2); np.around(i, -1); np.round(z, 1); np.angle(z); np.nan_to_num(n, nan=2, posinf=5)
np.dot(x, v); np.dot(x, t); np.dot(2, x); np.inner(x, x); np.vdot(z, z); np.outer(x, v)
np.tensordot(x, t, (1, 1)); np.trace(x, 1); np.linalg.norm(i); np.linalg.norm(x, 1, axis=0)
np.linalg.norm(t, np.inf, (2, 0), True); np.linalg.svd(x, compute_uv=False); np.linalg.pinv(x)
np.linalg.solve(x[:, :3], v[:3]); np.fft.rfft(x, 4, 1, norm=None); np.unravel_index(i[2], (2, 2))
np.ravel_multi_index((i[2], 1), (4, 3)); np.median(x, 0, overwrite_input=True); np.nanmax(n)
np.einsum("ij,j", x, h, optimize=True); np.quantile(x, [0.1, 0.5], 1); np.nanstd(x, 0, ddof=1)
np.pad(x, 1, constant_values=2); np.bincount(i[2], v); np.pad(m, 3, "linear_ramp")
np.linspace(v[1], 4, 3, dtype=int); np.ptp(x, 0); np.size(x, 1); np.isin(i, (0, 25))
np.shares_memory(x[:, ::2], x[:, 1::2]); np.shares_memory(x[::-1], x[0]); np.shares_memory(x, h)
np.shares_memory(x, x.copy()); np.ravel(x.T, "K"); np.ravel(t.swapaxes(0, 2)[::-1], "K")
np.ravel(x.T, "A"); np.ravel(x.T[::2], "A"); np.reshape(x.T, (2, 6), order="A")
np.ravel(np.broadcast_to(v, (2, 4)), "K"); np.isin(v.astype("float32"), 0.50000001)
np.searchsorted(np.sort(v.astype("float32")), 0.50000001); np.isin(i, range(3))
np.take(v, [9, -7], mode="wrap"); np.take(x, [9, -7], 1, mode="clip"); np.tril(v); np.argsort(v[0])
np.stack([v, h], 1, dtype=int, casting="unsafe"); np.sum(v[0, ...], axis=-1); np.around(m)
np.linspace(v, [[2], [3]], 4, axis=-1); np.linspace(v, 1, 3, False, True); np.mean(i, dtype=int)
np.piecewise(v, [v < 0, v > 0], [-1, 1]); np.broadcast_shapes(3, (2, 1))
np.einsum("ij", x, order="F"); np.nanmin(n, where=~m, initial=3); np.linalg.pinv(t[0, :3], 0, True)
np.nansum(n[:2], where=m[:2], initial=1); np.nanprod(x, 1, where=m)
np.nanmean(x, 1, where=m); np.nanvar(x, where=m, correction=1); np.nanstd(n[:2], mean=v[0])
np.var(x, 1, where=m, ddof=1); np.std(x, 0, mean=v); np.var(z, dtype=complex); np.var(i, dtype=int)
np.max(z); np.min(z, initial=1j); np.nanmax(z * n[:3]); np.argmin(z); np.nanargmax(z + n[[1, 0, 0]])
np.nanargmin(z); np.ptp(z); np.median(z[:2]); np.nanmedian(z + n[[0, 1, 0]]); np.clip(z, 0, 2 + 1j)
np.union1d(v.astype("float32"), 2); np.linalg.lstsq(x.T, v, 2)[:2]
np.searchsorted(np.sort(z), z); np.searchsorted(np.sort(z), z, "right")
np.percentile(v, [0, 50], method="inverted_cdf", weights=h); np.linalg.matrix_rank(t, [1, 0.1])
np.quantile(i, 0.4, 1, method="inverted_cdf", weights=h, keepdims=True); np.linalg.qr(x, "r") ** 2
np.nanquantile(n, [0.3], method="inverted_cdf", weights=h + 1); np.nanpercentile(n[:2], [40])
np.linalg.eigvalsh(x[:, :3], "U"); np.linalg.eigh(x[:, :3], "U")[0]
"""
UFUNCS = """
np.exp(x); np.abs(z); np.arctan2(x, h); np.power(i, 2); np.invert(i); np.left_shift(i, 1)
h + x; h[0] * x; h @ x.T; h < x; np.add(x, [1, 2, 3, 4]); np.add(i, 1, dtype="float32")
np.divide(i, 2, dtype="float64"); np.less(i, 1, dtype=bool); np.deg2rad(i); np.radians(x)
np.rad2deg(x); np.degrees(x); np.divmod(i, 4); np.exp2(x); np.fabs(i); np.float_power(i, 2)
np.fmax(n, 2); np.fmin(x, n); np.heaviside(v, 0.5); np.heaviside(n, 0); np.rint(x)
np.maximum.reduce(x, 1, keepdims=True); np.logical_or.reduce(i, None); np.multiply.accumulate(x, 1)
np.add.reduce(x); np.logical_or.reduce(x > 9, initial=True); np.bitwise_or.reduce(i, 1, where=m)
np.fmax.reduce(n, where=~m, initial=0); np.subtract.reduce(x, 1, where=m, initial=2)
np.add.reduceat(x, [0, 2, 1, 1]); np.maximum.reduceat(x, i[2], 1); np.divide.reduceat(x, [0, 3], 1)
np.subtract.accumulate(i, 1); np.vecdot(x, x, axis=0, keepdims=True)
np.matmul(x, x, axes=[(0, 1), (1, 0), (1, 0)]); np.gcd(i * 2**40, i[::-1] * 6**20); np.lcm(i, 4)
np.divmod(v[:, None], n); np.divmod(n, 2); np.heaviside(i.astype("int8"), m.astype("uint8"))
np.gcd(i.astype("int8") * 64, 0); np.gcd(i.astype("uint64"), 6); np.add(i, i, signature="dd->d")
np.subtract.outer(v, x); np.multiply.outer(h, v); scipy.special.erf(x); scipy.special.xlogy(v, 2)
"""
METHODS = """
x.nbytes; x.itemsize; x.strides; t[:, ::-2].T.strides; z.real; z.imag; x.real; i.imag
i.item(-2); i.item(1, 2); i.item((2, 1)); i.tolist(); x.tobytes("F"); x.astype(int); x.copy("C")
x.reshape(2, -1); x.reshape([12]); x.reshape(6, 2, order="F"); x.T.flatten(); x.ravel("F")
t.transpose(); t.transpose(1, 2, 0); t.transpose((0, 2, 1)); z.conj(); m.conjugate(); i.nonzero()
x[None].squeeze(0); t.swapaxes(0, 1); x.diagonal(1); v.repeat(2); x.take([0, 2], 1); x.argsort(0)
np.sort(v).searchsorted(0.5, "right"); x.clip(0); x.clip(max=0); x.round(1); x.dot(h); x.trace()
x.sum(0, keepdims=True); i.prod(1); x.mean(); x.var(1, ddof=1); x.std(); x.max(1); x.min(); i.all()
i.any(0); x.argmax(); x.argmin(1); i.cumsum(1); v.cumprod(); 25 in i; "a" in i; divmod(i, 3)
x.sum(0, None, None, True); x.std(0, None, None, 1, True); x.max(0, None, True, 0); z.max()
x.trace(0, 0, 1, "int32"); x.take([7], 1, None, "wrap"); x.clip(0, 1, dtype="float32")
i[0, 0].item(); divmod(7, v + 2); round(v[3]); round(x[0, 0], 2); [*i]; len(x); bytes(i)
"""
UPDATES = """
np.add(x, 1, out=x); np.add(v, h, out=x); np.negative(x, out=x, where=m); np.add(h, 1, out=v)
np.add(x, 1, out=i, casting="unsafe"); np.sum(x, 0, out=v); np.add.reduce(x, out=v)
np.divmod(i, 4, out=(i, None)); np.clip(x, 0, 1, x); np.copyto(x, 2, where=m); np.copyto(x, v)
x.fill(2); x.sort(0); x.ravel().fill(1); x.flatten().fill(1); np.split(x, 2, 1)[1].fill(0)
setattr(z, "real", 5); setattr(z, "imag", n[:3]); np.add(v, 1, out=h); h.__imul__(v)
np.einsum("ij,ij->j", i > 0, i > 1, out=v); np.einsum("ij,ij->j", *[i.astype("i1")] * 2, out=v)
np.prod(i + 2**30, 0, out=v); np.sum(x.astype("f4"), 0, out=v); np.mean(x.astype("f4"), 0, out=v)
np.cumsum(m, out=m); np.nansum(x.astype("f4"), 0, out=h); np.sum([[0.5] * 4] * 2, 0, out=v)
np.negative.at(v, i[2] // 2); np.divide.at(x, ([0, 0, 1], [1, 1, 1]), [2, 3, 4])
np.nan_to_num(n, None)
np.add.at(i, [1, 1], 0.75); np.clip(x, 0, 1, out=x, where=m); np.add.reduceat(v, i[2], out=n)
"""
FALLBACKS = {
    "np.spacing(x)": "numpy.spacing",
    "np.spacing(x, out=x)": "numpy.spacing",
    "scipy.special.j0(x)": "scipy.special.j0",
    "np.linalg.eigvals(x[:, :3] * 0)": "numpy.linalg.eigvals",
    "np.piecewise(v, [v < 0], [np.negative, 2])": "numpy.piecewise",
    "np.array2string(v)": "numpy.array2string",
}


def cases(*texts):
    return [
        case for text in texts for line in text.strip().split("\n") for case in line.split("; ")
    ]


def run(case, convert):
    names = {name: convert(host.copy()) for name, host in HOST.items()}
    names["h"] = np.array([0.0, 1.0, 2.0, 3.0])
    with np.errstate(invalid="ignore"):
        return eval(case, {"np": np, "scipy": scipy}, names), names


@pytest.mark.parametrize("case", cases(FUNCTIONS, UFUNCS, METHODS))
def test_result(xp, same, case):
    same(run(case, xp.asarray)[0], run(case, np.asarray)[0], 1e-6 if "32" in case else 1e-12)


def assert_same_effects(got, want):
    for name, host in want[1].items():
        np.testing.assert_allclose(np.asarray(got[1][name]), host, 1e-12, strict=True)
        assert (got[0] is got[1][name]) == (want[0] is host)


@pytest.mark.parametrize("case", cases(UPDATES))
def test_update(xp, case):
    assert_same_effects(run(case, xp.asarray), run(case, np.asarray))


def test_every_translation_has_a_case():
    assert [name for name in TRANSLATIONS if f"np.{name}(" not in FUNCTIONS + UPDATES] == []


@pytest.mark.parametrize(("case", "name"), FALLBACKS.items())
def test_what_we_lack_goes_through_the_counted_fallback(xp, same, case, name):
    with pytest.raises(xpdispatch.FallbackError, match=name):
        run(case, xp.asarray)
    with xpdispatch.fallback("allow"), xpdispatch.profile() as counts:
        got, want = run(case, xp.asarray), run(case, np.asarray)
    assert counts.fallbacks == {name: 1}
    same(got[0], want[0], 1e-12)
    assert_same_effects(got, want)


def test_rounding_and_weights_need_no_double_precision(run_python):
    program = """
        import numpy as np, xpdispatch.opencl as xp
        assert np.round(xp.asarray([123456789]), -1).tolist() == [123456790]
        assert np.round(xp.asarray([-25, 35, 14]), -1).tolist() == [-20, 40, 10]
        assert xp.percentile([4.0, 1, 2], [40], method="inverted_cdf", weights=[9, 1, 1]) == 4
    """
    run_python(program, XPDISPATCH_OPENCL_DISABLE="fp64", XPDISPATCH_FALLBACK="error")


def test_the_fallback_warns_at_the_callers_line(xp):
    with xpdispatch.fallback("warn"), pytest.warns(xpdispatch.FallbackWarning) as caught:
        np.spacing(xp.ones(2))
    assert caught[0].filename == __file__


def test_numpy_calls_fuse_and_read_nothing(xp, specialised):
    x = xp.asarray(HOST["x"])
    with xpdispatch.profile() as counts:
        e = np.exp(x - x.max(axis=-1, keepdims=True))
        xpdispatch.evaluate(e / np.sum(e, -1, keepdims=True))
    assert (counts.launches, counts.downloads, counts.uploads) == (1, 0, 0)


def test_a_wrapper_of_arrays_gets_its_turn(xp):
    class Wrapper:
        def __array_ufunc__(self, *args, **kwargs):
            return "ufunc"

        def __array_function__(self, *args):
            return "function"

    assert np.add(xp.ones(2), Wrapper()) == "ufunc"
    assert np.concatenate([xp.ones(2), Wrapper()]) == "function"


@pytest.mark.parametrize(
    ("case", "error"),
    [
        ("np.add(x, 1, out=i)", TypeError),
        ("np.add(x, 1, out=v)", ValueError),
        ("np.sum(x, 1, out=v)", ValueError),
        ("np.add(x, 1, dtype=int)", TypeError),
        ("np.copyto(i, 0.5)", TypeError),
        ("x.astype(int, casting='safe')", TypeError),
        ("np.split(x, 3, 1)", ValueError),
        ("np.where(m, 1)", ValueError),
        ("x.item()", ValueError),
        ("x.item(12)", IndexError),
    ],
)
def test_what_numpy_refuses_is_refused(xp, case, error):
    for convert in (np.asarray, xp.asarray):
        with pytest.raises(error):
            run(case, convert)
