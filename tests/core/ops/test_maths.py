"""NumPy's mathematical functions on a backend with only the primitives."""

import operator

import numpy as np
import pytest
import scipy.linalg

import xpdispatch
from tests.core.toy import NARROW, NARROWER, WIDE, Toy
from xpdispatch._cli.check.compare import leaves

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")

rng = np.random.default_rng(0)
ARRAYS = {
    "v": rng.normal(size=40),
    "u": rng.normal(size=5),
    "w": rng.uniform(0.5, 2, 40),
    "m": rng.normal(size=(5, 40)),
    "q": rng.normal(size=(5, 5)) + 4 * np.eye(5),
    "t": rng.normal(size=(2, 3, 6)),
    "z": rng.normal(size=40) + 1j * rng.normal(size=40),
    "i": rng.integers(-50, 50, 40),
    "j": rng.integers(-128, 128, 40).astype("int8"),
    "b": rng.random(40) < 0.3,
    "s": np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1, 2.5, -7.25, 1e-30]),
    "up": np.cumsum(rng.uniform(0.5, 2, 40)),
}

EXACT = """
    fmod(s[:, None], s); fmod(i[:, None], j); fmod(j, 0); fmod(v * 1e9, 3); divmod(i, 7); modf(s)
    fmax(s[:, None], s); fmin(s[:, None], s); fmax(i, 2.5); heaviside(s, 0.5); fix(s); rint(j)
    frexp(s); frexp(v * 1e-40); frexp(np.exp2(i).astype(v.dtype)); frexp(j); fabs(j)
    ldexp(s[:, None], i * 50); ldexp(v, i - 1050); ldexp(v, i - 140); ldexp(s * 1e30, -200)
    gcd(j[:, None], j); lcm(j[:, None], j); gcd(i * 0 + 7540113804746346429, 4660046610375530309)
    gcd(j.astype('uint8'), 144); bitwise_count(j); bitwise_count(i << 57); bitwise_count(b)
    bitwise_count(i.astype('uint64')); isposinf(s); isneginf(i)
    isclose(s[:, None], s, equal_nan=True); isclose(i, 3, atol=20); isclose(1, 1.0); isreal(z)
    allclose(v, v + 1e-9); allclose(b, b); isclose(z, v, atol=w); iscomplex(v); nan_to_num(i)
    nan_to_num(s, nan=7, posinf=8); nan_to_num(s, nan=s * 0 + 1)
    nan_to_num(z * np.inf, posinf=1, neginf=2); digitize(v, [-1, 0, 0, 1])
    digitize(i, [9, 3, -4], True); digitize(v, []); ptp(j); ediff1d(i, [1, 2], 0)
    unwrap(i, period=8); unwrap(i, period=7); dot(b, b); dot(2, i); kron(i[:3], j[:4].reshape(2, 2))
    trace(j.reshape(5, 8), 2); outer([1, 2], j); convolve(i, j); convolve(b, b[:3])
    correlate(i[:4], i, 'same'); correlate(i[:20], i, 'full'); histogram(i, [-9, 0, 0, 49])
    histogram(i, [0, 9], weights=i); histogram(s, [-1, 0, 1]); polyval([1, 2], i); polyadd(i, 3)
    polysub([1], i); polymul([0, 0, 2], i); polymul([0], i); polyder(i, 3); vander(j[:5])
    vander(j, 1); vander(j, 8, True); vander(j, 9); fmod(-i[:, None], -j); fmod(i, -7)
    vander(i, 0); geomspace(1, 1000, 4)[::3]; hanning(1); kaiser(0, 2); ldexp(2, j)
    ldexp(3, i); hamming(0.75)
"""

ROUNDED = """
    cbrt(s); exp2(s); logaddexp2(s[:, None], s); sinc(s); sinc(z)
    i0(np.linspace(0, 60, 99, dtype=v.dtype)); angle(z, True); angle(s); angle(i); degrees(v)
    radians(i); float_power(w, j // 32); float_power(z, 2); dot(t, t.mT); dot(m, v); dot(i, v)
    inner(m, m); vdot(z, z); vdot(m, m.T); kron(u, q); cross(t, t[::-1], axis=1)
    cross(t, u[:3], axisa=1, axisc=0); linalg.norm(t)
    linalg.norm(i, 1); linalg.norm(m, 'nuc'); linalg.norm(t, np.inf, (2, 0), True); linalg.cond(m)
    linalg.cond(q, 'fro'); linalg.cond(q * 0, 1); linalg.cond(q, -2); linalg.lstsq(m.T, v)
    linalg.lstsq(m, q); linalg.lstsq(m.T, z); linalg.lstsq([[1, 0], [1, 0], [1, 0]], u[:3])
    linalg.multi_dot([u, q, m, v]); linalg.multi_dot([m.T, q, u]); linalg.tensorinv(t)
    linalg.tensorsolve(t, t[..., 0]); fft.fft2(m); fft.ifft2(t, (4, 4), (0, 2)); fft.rfft2(m)
    fft.irfft2(m); average(i); average(m, 1, w, True)
    average(t, (2, 0), abs(t[:, 0].T), keepdims=True); average(m, 0, None, True); cov(v); cov(m, z)
    cov(m.T, rowvar=False, ddof=0); cov(m, fweights=abs(i), aweights=w); cov(u[:1]); corrcoef(m)
    corrcoef(z, v); corrcoef(v); percentile(m, [5, 50], 1); nanpercentile(s[[0, 5, 7]], 30)
    histogram(v); histogram(i, 7, density=True); histogram(v, 4, (0, 1), weights=w)
    histogram(v * 0); histogram(v[:0]); histogram(s, 3, (-2, 2), weights=w[:10])
    histogram(i, 'auto'); histogram(v, 'fd'); histogram(v, 'doane'); histogram(v, 'scott')
    histogram(v, 'rice'); histogram(v, 'stone'); histogram2d(v, w, (3, 4))
    histogram2d(v, w, [-1, 0, 2], density=True); histogramdd(m[:3].T, 2, weights=w); gradient(m)
    gradient(i, 2, edge_order=2); gradient(m, up, axis=1, edge_order=2); gradient(z, up)
    gradient(s, np.arange(10)); trapezoid(m, up); trapezoid(i); trapezoid(m, m, axis=0)
    unwrap(m * 3); interp(v * 30, up, v, -1, 9); interp(up, up, z)
    interp(s, [0, 1, 2], [np.inf, np.inf, 1]); interp(0.5, [1], [2])
    interp(v * 9, up[:5], u, period=4); logspace(0, 2, 5); logspace(u, 1, 3, False, 2, axis=1)
    logspace(0, 1, 3, base=w); geomspace(-1, -8, 4); geomspace(1j, 9j, 3, False); geomspace(w, 2, 1)
    bartlett(6); blackman(7); hamming(8); kaiser(9, 14); convolve(v, u); convolve(u, v, 'same')
    convolve(v, w[:20], 'same'); convolve(z, v, 'valid'); convolve(v, s)
    correlate(z[:4], z, 'full'); correlate(v, w, 'full'); polyval(u, m); polyint(u, 2, [1, 2])
    polyint(i); polyfit(v, w, 2); polyfit(v, m.T, 1, w=w, cov=True)
    polyfit(i, w, 1, cov='unscaled'); polyder(u); poly(u); poly(q); poly([1j, -1j]); poly(z[:3])
    roots([0, 1, -3, 2, 0]); roots([1, 0, 1]); roots([3, 0]); hamming(2.5); hanning(1.25)
    bartlett(4.75); blackman(3.5); kaiser(2.5, 3)
"""

REFUSED = """
    nan_to_num(s, nan=m); gcd(v, 2); ldexp(v, v); cbrt(z); isposinf(z); average(m, weights=w)
    digitize(v, [0, 2, 1]); histogram(s); histogram(v, 0); histogram(v, [1, 0])
    histogram(v, 2, (1, 0)); histogram(v, weights=u); percentile(v, 101); partition(v, 40)
    gradient(u[:1]); gradient(m, 1, 2, 3); interp(v, u, v); convolve(v, v[:0]); convolve(m, v)
    geomspace(0, 1); cross(u, u); cov(t); dot(u, v); linalg.norm(t, 1); linalg.lstsq(m, v)
    linalg.multi_dot([q]); polyfit(u, v, 1); ediff1d(i, 0.5)
"""


def cases(text):
    return [case.strip() for line in text.splitlines() for case in line.split(";") if case.strip()]


def run(case, xp, device, *, upload, single=False):
    """Evaluate a case, whose outermost function alone is that of `xp`."""
    name, _, rest = case.partition("(")
    narrower = NARROWER if single else {}

    def narrow(x):
        return x.astype(narrower.get(x.dtype.name, x.dtype))

    def call(*args, **kwargs):
        def moved(x):
            if not isinstance(x, np.ndarray):
                return [moved(each) for each in x] if isinstance(x, list) else x
            return Toy(narrow(x), device) if upload else narrow(x)

        with xpdispatch.use_device(device), xpdispatch.fallback("error"):
            options = {key: moved(x) for key, x in kwargs.items()}
            return operator.attrgetter(name)(xp)(*map(moved, args), **options)

    return eval(
        f"call({rest}", {"call": call, "np": np, **{k: narrow(x) for k, x in ARRAYS.items()}}
    )


@pytest.mark.parametrize(("device", "single"), [(WIDE, False), (WIDE, True), (NARROW, True)])
@pytest.mark.parametrize("case", cases(EXACT) + cases(ROUNDED))
def test_matches_numpy(toy, case, device, single):
    wanted = run(case, np, device, upload=False, single=single)
    results = run(case, toy, device, upload=True, single=single)
    for got, want in zip(leaves(results), leaves(wanted), strict=True):
        if not isinstance(want, np.ndarray | np.generic):
            assert got == want
            continue
        if device == NARROW:
            want = want.astype(NARROWER.get(want.dtype.name, want.dtype))
        assert (got.shape, got.dtype, got.device) == (want.shape, want.dtype, device)
        if case in cases(EXACT) or want.dtype.kind not in "fc":
            np.testing.assert_array_equal(got.values, want)
        else:
            tolerance = 32 * np.finfo("float32" if single else want.dtype).eps
            scale = (
                0
                if case.startswith(("i0", "cbrt"))
                else abs(want[np.isfinite(want)]).max(initial=0)
            )
            np.testing.assert_allclose(got.values, want, tolerance, tolerance * scale)


@pytest.mark.parametrize("case", cases(REFUSED))
def test_refuses_what_numpy_refuses(toy, case):
    with pytest.raises((TypeError, ValueError)) as numpys:
        run(case, np, WIDE, upload=False)
    kind = TypeError if isinstance(numpys.value, TypeError) else ValueError
    with pytest.raises(kind, match=f"^{case.partition('(')[0]}: "):
        run(case, toy, WIDE, upload=True)


@pytest.mark.parametrize("size", [5, 300])
@pytest.mark.parametrize("options", [{}, {"lower": True}, {"trans": "C", "unit_diagonal": True}])
def test_solve_triangular_matches_scipy(toy, size, options):
    parts = np.random.default_rng(0).normal(size=(2, size, size)) / size
    a = parts[0] + 1j * parts[1] + 2 * np.eye(size)
    for b in (parts[0, 0], parts[0, :, :3]):
        got = toy.linalg.solve_triangular(Toy(a, WIDE), Toy(b, WIDE), **options)
        want = scipy.linalg.solve_triangular(a, b, **options)
        np.testing.assert_allclose(got.values, want, 1e-12, strict=True)


@pytest.mark.parametrize("shape", [(2, 5, 3), (3, 5), (0, 2)])
def test_the_reflections_of_qr_are_lapacks(toy, shape):
    x, y = np.random.default_rng(0).normal(size=(2, *shape))
    for a in (x, x + 1j * y, np.triu(x), x * 1e200):
        v, taus, r = (each.values for each in toy._reflections(Toy(a, WIDE)))
        packed, expected = np.linalg.qr(a, "raw")
        np.testing.assert_allclose(taus, expected, 1e-12, strict=True)
        np.testing.assert_allclose(r, np.triu(packed.mT)[..., : r.shape[-2], :], 1e-12)
        np.testing.assert_allclose(
            np.tril(v, -1), np.tril(packed.mT, -1)[..., : v.shape[-1]], 1e-12
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_cube_root_of_a_cube_is_exact(toy, dtype):
    roots = np.arange(-200, 200, dtype=dtype)
    np.testing.assert_array_equal(toy.cbrt(Toy(roots**3, WIDE)).values, roots)


def test_the_cross_product_of_2_vectors_which_numpy_2_5_refuses(toy):
    a, b, c = (Toy(np.array(each), WIDE) for each in ([1, 2], [3, 5], [3, 5, 7]))
    assert toy.cross(a, b).values == -1
    np.testing.assert_array_equal(toy.cross(a, c).values, [14, -7, -1])
