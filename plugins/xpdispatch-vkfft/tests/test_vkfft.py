"""VkFFT gives NumPy's values in the array's own buffers, and only when switched on."""

import numpy as np
import pytest
from xpdispatch_vkfft import _plans

import xpdispatch
import xpdispatch.opencl as xp


def signal(shape, dtype="complex64"):
    parts = np.random.default_rng(0).normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)


def under_vkfft(name, host, **options):
    """Check one call against NumPy, and return whether VkFFT ran."""
    x = xp.asarray(host)
    with xpdispatch.use_plugin("vkfft"), xpdispatch.profile() as counts:
        got = getattr(xp.fft, name)(x, **options)
        xpdispatch.evaluate(got)
    assert counts.downloads == 0
    assert counts.uploads == 0 or "vkfft" not in str(counts)
    want = getattr(np.fft, name)(host, **options)
    assert (type(got), got.dtype, got.shape) == (xp.Array, want.dtype, want.shape)
    scale = np.nanmax(abs(want), initial=0)
    np.testing.assert_allclose(np.asarray(got), want, atol=20 * np.finfo(want.dtype).eps * scale)
    np.testing.assert_array_equal(np.asarray(x), host)
    return "vkfft" in str(counts)


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "options"),
    [
        ("fft", (3, 100), "complex64", {}),
        ("ifft", (3, 100), "complex64", {}),
        ("fft", (3, 100), "float32", {"norm": "ortho"}),
        ("fft", (3, 120), "complex64", {"n": 100, "norm": "forward"}),
        ("ifft", (1, 3, 1, 7), "complex64", {"n": 100, "norm": "forward"}),
        ("fft", (131, 1), "complex128", {"axis": 0}),
        ("fftn", (4, 3, 6), "complex64", {"axes": (2, 0)}),
        ("ifftn", (5, 3, 2), "complex64", {"s": (4, 6), "axes": (0, -1), "norm": "ortho"}),
    ],
)
def test_transforms(name, shape, dtype, options):
    assert under_vkfft(name, signal(shape, dtype), **options)


def test_views_and_pending_work():
    host = signal((100, 6))
    with xpdispatch.use_plugin("vkfft"):
        got = xp.fft.fft((xp.asarray(host) * 2).T[::-2])
    np.testing.assert_allclose(np.asarray(got), np.fft.fft(host.T[::-2] * 2), atol=1e-4)


@pytest.mark.parametrize("name", ["fft", "rfft"])
def test_a_nan_stays_in_its_row(name):
    host = signal((3, 100), "float32")
    host[0, 0] = np.nan
    with xpdispatch.use_plugin("vkfft"):
        got = getattr(xp.fft, name)(xp.asarray(host))
    assert np.isnan(np.asarray(got)).any(axis=1).tolist() == [True, False, False]


def test_input_and_result_stay_lazy():
    x = xp.asarray(signal((3, 100)))
    with xpdispatch.use_plugin("vkfft"):
        y = xp.fft.fft(x)
    with xpdispatch.profile() as counts:
        x * y + 1
    assert counts.launches == 0


def test_a_plan_is_built_once():
    under_vkfft("fft", signal((3, 100)))
    with xpdispatch.profile() as counts:
        under_vkfft("fft", signal((3, 100)))
    assert counts.builds == 0


@pytest.mark.parametrize("host", [np.arange(8), signal((0, 4)), signal((4, 1))], ids=repr)
def test_it_declines_inputs(host):
    assert not under_vkfft("fft", host)


def test_it_declines_a_shape_with_no_plan(monkeypatch):
    def refuse(*args, **options):
        raise RuntimeError("VkFFT error 3002")

    monkeypatch.setattr(_plans, "VkFFTApp", refuse)
    assert not under_vkfft("fft", signal((2, 14)))


@pytest.mark.parametrize("options", [{"n": 0}, {"n": 1.5}, {"axis": 2}, {"norm": "none"}])
def test_bad_arguments_get_the_usual_error(options):
    with xpdispatch.use_plugin("vkfft"), pytest.raises((TypeError, ValueError), match=r"fft\.fft"):
        xp.fft.fft(xp.asarray(signal((3, 100))), **options)


def test_a_compiled_transform_follows_new_data():
    spectrum = xpdispatch.compile(lambda x: xp.fft.fft(x + 1))
    with xpdispatch.use_plugin("vkfft"):
        for factor in (1, 2, 3):
            host = signal((3, 100)) * factor
            got = np.asarray(spectrum(xp.asarray(host)))
            np.testing.assert_allclose(got, np.fft.fft(host + 1), atol=1e-4)


def test_it_acts_only_when_switched_on(monkeypatch):
    def runs():
        with xpdispatch.profile() as counts:
            xpdispatch.evaluate(xp.fft.fft(xp.asarray(signal((3, 100)))))
        return "vkfft" in str(counts)

    assert not runs()
    monkeypatch.setenv("XPDISPATCH_PLUGINS", "vkfft")
    assert runs()


def test_check(run_python):
    command = ["-m", "xpdispatch", "check", "opencl", "--ops", "fft.*"]
    run_python(command, XPDISPATCH_PLUGINS="vkfft")
