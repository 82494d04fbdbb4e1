"""The `fft` extension against NumPy's, computed in double precision."""

import numpy as np
import pytest

import xpdispatch
from xpdispatch.plugin import OPS

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY_AXES = ["fftn", "ifftn", "rfftn", "irfftn"]
HELPERS = ["fftfreq", "rfftfreq", "fftshift", "ifftshift"]
TAKES_REALS = ("rfft", "ihfft", "rfftn")


@pytest.fixture(params=["float32", "float64"])
def part(request, xp):
    if request.param not in xp.__array_namespace_info__().dtypes():
        pytest.skip("the device has no double precision")
    return np.dtype(request.param)


def signal(name, shape, part):
    real, imag = np.random.default_rng(0).normal(size=(2, *shape)).astype(part)
    return real if name in TAKES_REALS else real + 1j * imag


def hard_signals(name, shape):
    """Return float32 signals that are huge, tiny and graded."""
    x = signal(name, shape, "float32")
    return x * 1e35, x * 1e-26, x * np.geomspace(1e15, 1e-15, shape[-1], dtype="float32")


def check(xp, name, host, x=None, **options):
    """Compare by the root mean square error, and by the worst one."""
    got = np.asarray(getattr(xp.fft, name)(xp.asarray(host) if x is None else x, **options))
    reference = getattr(np.fft, name)
    want = reference(host.astype(np.promote_types(host.dtype, "float64")), **options)
    assert (got.shape, got.dtype) == (want.shape, reference(host, **options).dtype)
    if want.size:
        error, unit = abs(got - want), np.finfo(got.dtype).eps * np.mean(abs(want) ** 2) ** 0.5
        assert np.mean(error**2) ** 0.5 <= 6 * unit, (host.shape, options)
        assert error.max() <= 30 * unit, (host.shape, options)


def test_every_function_is_covered():
    covered = {f"fft.{name}" for name in ONE_AXIS + MANY_AXES + HELPERS}
    assert covered == {n for n, op in OPS.items() if n.startswith("fft.") and op.is_standard}


@pytest.mark.parametrize("name", ONE_AXIS)
def test_every_short_length(xp, schedule, part, name):
    for n in (*range(1, 69), 134, 143):
        check(xp, name, signal(name, (3, n), part), n=n)


@pytest.mark.parametrize("name", ONE_AXIS)
def test_many_rows_at_once(xp, schedule, part, name):
    for n in (*range(1, 36), 56, 122, 143, 210, 211, 422, 1024):
        check(xp, name, signal(name, (75, n), part), n=n)
    for shape in ((9, 22, 3), (9, 30, 2), (2, 13, 11)):
        for n in (None, 8, 34, 45, 67):
            check(xp, name, signal(name, shape, part), n=n, axis=1)


def test_a_cpu_takes_rows_through_every_pass_in_one_launch(xp, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "cpu")
    x = xp.asarray(signal("rfft", (40, 1000), "float32"))
    with xpdispatch.profile() as profile:
        xpdispatch.evaluate(xp.fft.rfft(x))
    assert profile.launches == 1


@pytest.mark.parametrize("n", [4096, 2 * 3 * 5 * 7 * 8 * 9, 7**5, 10_007, 2 * 4099, 1 << 17])
def test_long_signals(xp, schedule, part, n):
    for name in ("fft", "ifft", "rfft", "irfft"):
        check(xp, name, signal(name, (n,), part), n=n)


@pytest.mark.parametrize("name", ONE_AXIS)
def test_any_axis_padded_and_cut(xp, schedule, part, name):
    host = signal(name, (12, 11, 21), part)
    for axis in (0, 1, -1):
        for n in (None, 1, 2, 5, 8, 26, 45, 50):
            check(xp, name, host, n=n, axis=axis)


@pytest.mark.parametrize("name", ONE_AXIS + MANY_AXES)
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_norms(xp, name, norm):
    for shape in ((3, 2), (4, 22), (5, 9)):
        check(xp, name, signal(name, shape, "float32"), norm=norm)


@pytest.mark.parametrize("name", MANY_AXES)
def test_several_axes(xp, schedule, part, name):
    host = signal(name, (6, 13, 20), part)
    check(xp, name, host)
    check(xp, name, host, axes=(2, 0))
    check(xp, name, host, s=(9, 7), axes=(0, 1))


@pytest.mark.parametrize("name", ONE_AXIS)
def test_views_and_pending_input(xp, name):
    host = signal(name, (9, 40), "float32")
    x = xp.asarray(host)
    for view in (lambda a: a[::-2, 3::3], lambda a: a.T, lambda a: a[4], lambda a: a * 2):
        check(xp, name, view(host), view(x))
    check(xp, name, np.broadcast_to(host[0], (3, 40)), xp.broadcast_to(x[0], (3, 40)))
    np.testing.assert_array_equal(np.asarray(x), host)


@pytest.mark.parametrize("name", ONE_AXIS)
def test_empty_input(xp, schedule, name):
    check(xp, name, signal(name, (0, 6), "float32"))
    check(xp, name, signal(name, (6, 0), "float32"), axis=0)
    for n in (4, 5):
        padded = getattr(xp.fft, name)(xp.asarray(signal(name, (2, 0), "float32")), n=n)
        assert padded.size and not np.asarray(padded).any()


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "float16", "float32"])
def test_real_and_integer_input(xp, dtype):
    host = np.random.default_rng(1).integers(0, 3, (2, 30)).astype(dtype)
    default = xp.__array_namespace_info__().default_dtypes()["complex floating"]
    for name in ("fft", "ifft", "rfft"):
        got = np.asarray(getattr(xp.fft, name)(xp.asarray(host)))
        assert got.dtype == ("complex64" if host.dtype.kind == "f" else default)
        want = getattr(np.fft, name)(host.astype("float64"))
        np.testing.assert_allclose(got, want, atol=200 * np.finfo(got.dtype).eps)


def test_terms_that_must_be_real_are(xp):
    for n in (11, 22, 67, 134, 3000):
        terms = np.asarray(xp.fft.rfft(xp.asarray(signal("rfft", (n,), "float32"))))
        assert terms[0].imag == 0 and (n % 2 or terms[-1].imag == 0)


def test_a_nan_stays_in_its_own_signal(xp, schedule):
    for n in (16, 11, 67):
        host = signal("fft", (n, 20), "float32")
        host[3, 5] = np.nan
        got = np.asarray(xp.fft.fft(xp.asarray(host), axis=0))
        np.testing.assert_array_equal(np.isnan(got), np.isnan(np.fft.fft(host, axis=0)))
        rows = np.asarray(xp.fft.fft(xp.asarray(host.T.copy())))
        np.testing.assert_array_equal(np.isnan(rows), np.isnan(got).T)


def test_the_result_is_a_new_array(xp):
    x = xp.ones(1, dtype=xp.complex64)
    result = xp.fft.fft(x)
    x[0] = 5
    assert complex(result[0]) == 1


def test_frequencies_and_shifts(xp):
    for n in (1, 8, 301):
        for name in HELPERS[:2]:
            got = getattr(xp.fft, name)(n, d=0.25, dtype=xp.float32)
            np.testing.assert_allclose(np.asarray(got), getattr(np.fft, name)(n, 0.25), rtol=3e-7)
    host = np.arange(35, dtype="int32").reshape(5, 7)
    for name in HELPERS[2:]:
        for axes in (None, 0, (1,)):
            got = getattr(xp.fft, name)(xp.asarray(host), axes=axes)
            np.testing.assert_array_equal(np.asarray(got), getattr(np.fft, name)(host, axes))


@pytest.mark.parametrize(("n", "most"), [(8**4 * 3, 5), (10**4, 6), (11 * 13 * 13, 3)])
def test_launches_grow_with_the_logarithm_and_sizes_need_no_build(xp, n, most):
    np.asarray(xp.fft.fft(xp.asarray(signal("fft", (11,), "float32"))))
    x = xp.asarray(signal("fft", (n,), "float32"))
    with xpdispatch.profile() as profile:
        xp.fft.fft(x)
    assert 0 < profile.launches <= most
    assert profile.builds == 0


def test_a_prime_length_keeps_its_filter_until_memory_is_wanted(xp, schedule):
    x = xp.asarray(signal("fft", (1013,), "float32"))

    def launches():
        with xpdispatch.profile() as profile:
            xp.fft.fft(x)
        return profile.launches

    xp.empty_cache()
    first, second = launches(), launches()
    xp.empty_cache()
    assert second < first == launches()


@pytest.mark.parametrize("name", ONE_AXIS)
def test_dense_signals_of_any_scale_and_grading(xp, schedule, name):
    for n in (30, 67, 1024):
        for host in hard_signals(name, (9, n)):
            check(xp, name, host, n=n)


@pytest.mark.parametrize("size", [3e38, 1e-30])
def test_large_and_small_scales(xp, schedule, size):
    for n in (16, 30, 33, 67, 134):
        for place in (0, 1, n // 2):
            host = np.zeros((9, n), "float32")
            host[:, place] = size
            for name in ("fft", "rfft"):
                got = np.asarray(getattr(xp.fft, name)(xp.asarray(host))).astype(complex)
                want = getattr(np.fft, name)(host.astype("float64"))
                np.testing.assert_allclose(got, want, rtol=2e-6)


@pytest.mark.parametrize(
    ("name", "shape", "options", "error", "message"),
    [
        ("fft", (4,), {"n": 0}, ValueError, "fft.fft: the signal's length is 0"),
        ("fft", (0,), {}, ValueError, "length is 0"),
        ("irfft", (1,), {}, ValueError, "fft.irfft: the signal's length is 0"),
        ("ifft", (4,), {"n": 2.0}, TypeError, "fft.ifft: n must be an integer"),
        ("fft", (4,), {"axis": 1}, IndexError, "fft.fft"),
        ("fft", (), {}, IndexError, "fft.fft"),
        ("hfft", (4,), {"norm": "both"}, ValueError, "fft.hfft: norm is 'both'"),
        ("rfft", (4,), {}, TypeError, "fft.rfft: x is complex64"),
    ],
)
def test_bad_input(xp, name, shape, options, error, message):
    with pytest.raises(error, match=message):
        getattr(xp.fft, name)(xp.zeros(shape, dtype=xp.complex64), **options)


UNDER_OCLGRIND = """
import os
import numpy as np
from tests.opencl.kernels.test_fft import check, signal

host = np.random.default_rng(0).normal(size=(3, 20, 2))
for dtype in ("float32", "float64"):
    x = xp.asarray(host, dtype=dtype)
    for name in ("fft", "rfft", "irfft"):
        for axis, n in ((1, 1), (1, 11), (1, 30), (1, 56), (2, 2), (2, 35), (2, 64)):
            got = np.asarray(getattr(xp.fft, name)(x, n=n, axis=axis))
            np.testing.assert_allclose(got, getattr(np.fft, name)(host, n, axis), atol=1e-4)
np.testing.assert_allclose(np.asarray(xp.fft.fft(x[0, :, 0], n=67)), np.fft.fft(host[0, :, 0], 67))

os.environ["XPDISPATCH_OPENCL_SCHEDULE"] = "cpu"
for name, shape in [("fft", (704,)), ("fft", (9, 67)), ("rfft", (9, 30)), ("irfft", (9, 12))]:
    check(xp, name, signal(name, shape, "float32"))
"""


def test_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(UNDER_OCLGRIND, "fft/pass", "fft/map", "fft/butterflies", "fft/com*")
