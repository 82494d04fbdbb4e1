"""The FFT's kernels for GPUs, which are built for each length."""

from math import prod

import numpy as np
import pytest

import xpdispatch
from tests.opencl.kernels.test_fft import check, hard_signals, signal
from xpdispatch.backends.opencl.kernels.fft import tiling
from xpdispatch.backends.opencl.runtime import get_context
from xpdispatch.backends.opencl.runtime.traits import Traits


@pytest.fixture
def tiled(monkeypatch, specialised):
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "gpu")


def launches(function):
    xpdispatch.evaluate(function())  # Bluestein's tables are made once.
    with xpdispatch.profile() as profile:
        xpdispatch.evaluate(function())
    return profile.launches


@pytest.mark.parametrize(
    ("name", "shape", "axis", "part"),
    [
        ("ifft", (9, 1000), 1, "float32"),
        ("rfft", (3, 240, 11), 1, "float64"),
        ("irfft", (7, 102), 1, "float32"),
    ],
)
def test_an_axis_that_fits_takes_one_launch(xp, tiled, name, shape, axis, part):
    if part not in xp.__array_namespace_info__().dtypes():
        pytest.skip("the device has no double precision")
    host = signal(name, shape, part)
    check(xp, name, host, axis=axis)
    x = xp.asarray(host)
    assert launches(lambda: getattr(xp.fft, name)(x, axis=axis)) == 1


@pytest.mark.parametrize(("name", "shape"), [("ifft", (9, 1000)), ("irfft", (7, 102))])
def test_dense_signals_of_any_scale_and_grading(xp, tiled, name, shape):
    for host in hard_signals(name, shape):
        check(xp, name, host)


def test_padding_and_the_product_of_spectra_are_fused(xp, tiled):
    a, b = signal("rfft", (5, 50), "float32"), signal("rfft", (15,), "float32")
    x, y = xp.asarray(a), xp.asarray(b)

    def convolved(x, y):
        padded = xp.pad(2 * x, ((0, 0), (0, 14)))
        return xp.fft.irfft(xp.fft.rfft(padded) * xp.fft.rfft(y, n=64))

    assert launches(lambda: convolved(x, y)) == 3
    want = [np.convolve(2 * row, b) for row in a]
    np.testing.assert_allclose(np.asarray(convolved(x, y)), want, atol=2e-5)
    compiled = xpdispatch.compile(convolved)
    for _ in range(3):
        np.testing.assert_array_equal(np.asarray(compiled(x, y)), np.asarray(convolved(x, y)))


def test_work_on_the_result_is_fused(xp, tiled):
    host = signal("fft", (5, 64), "float32")
    x = xp.asarray(host)

    def power(xp, x):
        return xp.abs(xp.fft.fft(x) / 64) ** 2

    assert launches(lambda: power(xp, x)) == 1
    np.testing.assert_allclose(np.asarray(power(xp, x)), power(np, host), atol=1e-7)


def test_a_pending_transform_sees_no_later_write(xp, tiled, monkeypatch):
    host = signal("ifft", (9, 1000), "float32")
    x = xp.asarray(host)
    result = xp.fft.ifft(x)
    x[3] = 0
    x *= 2
    monkeypatch.undo()
    np.testing.assert_allclose(np.asarray(result), np.fft.ifft(host), atol=1e-6)


def test_a_replay_outlives_the_cached_filter(xp, tiled):
    host = signal("irfft", (7, 102), "float32")
    compiled = xpdispatch.compile(xp.fft.irfft)
    for scale in (1, 2, 3, 4):
        xp.empty_cache()
        got = np.asarray(compiled(xp.asarray(host * scale)))
        np.testing.assert_allclose(got, np.fft.irfft(host * scale), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "shape", "axis", "part"),
    [
        ("fft", (3, 16384), 1, "float32"),
        ("ifft", (2, 8192), 1, "float64"),
        ("ifft", (4096, 5), 0, "float32"),
        ("rfft", (3 << 20,), 0, "float32"),
        ("irfft", ((1 << 24) + 1,), 0, "float32"),
        ("fft", (100_003,), 0, "float64"),
        ("fft", (20, 29 * 31), 1, "float32"),
    ],
)
def test_the_largest_tiles_of_a_gpu(xp, name, shape, axis, part):
    if get_context(None).device.kind != "gpu":
        pytest.skip("a CPU would take too long to build them")
    if part not in xp.__array_namespace_info__().dtypes():
        pytest.skip("the device has no double precision")
    check(xp, name, signal(name, shape, part), axis=axis)


@pytest.mark.parametrize(
    ("ptx", "group", "local"), [(90, 1024, 48), (86, 1024, 48), (0, 256, 32), (0, 64, 16)]
)
@pytest.mark.parametrize("itemsize", [8, 16])
def test_every_tiling_fits_its_device(ptx, group, local, itemsize):
    traits = Traits("gpu", False, True, ptx, 8, group, local << 10, 1024, 1, 1 << 30)
    room, most = tiling.room_on(traits, itemsize), (227 if ptx == 90 else local) << 10
    rng = np.random.default_rng(0)
    drawn = [int(np.prod(rng.choice([2, 2, 2, 3, 3, 5, 7, 13, 19], k))) for k in [*range(1, 9)] * 2]
    for n in (*drawn, *(1 << k for k in (9, 10, 11, 12, 13, 14, 15, 28))):
        for inner in (1, 3):
            lengths = tiling.split(n, inner, room)
            assert prod(lengths) == n
            across = inner > 1 or len(lengths) > 1
            for length in lengths:
                ways = {"reads_across": across, "writes_across": inner > 1}
                tile = tiling.tiling(length, room, **ways, convolves=False, untangles=True)
                assert prod(stage.radix for stage in tile.stages) == length
                assert tile.group <= group and tile.slots * itemsize <= most


UNDER_OCLGRIND = """
import os
os.environ["XPDISPATCH_OPENCL_TIER"] = "specialised"
import numpy as np
from tests.opencl.kernels.test_fft import check, signal

REAL = ("rfft", "ihfft", "irfft", "hfft")
for names, shape, n, axis in (
    (("fft", "ifft"), (70, 7), 7, 1),  # Staged through local memory.
    (("fft", "ifft"), (1, 2400), 2400, 1),  # Two passes.
    (("fft", "ifft"), (67, 3), 67, 0),  # Bluestein's method.
    (REAL, (3, 11), 15, 1),
    (REAL, (2, 20, 3), 26, 1),
    (REAL, (3, 74), 74, 1),
    (REAL, (1, 4000), 4000, 1),  # Untangled across tiles.
    (REAL, (2 * 223, 2), 2 * 223, 0),  # Untangled by one more launch.
    (("rfft", "irfft"), (2, 37), 37, 1),
):
    for name in names:
        check(xp, name, signal(name, shape, "float32"), n=n, axis=axis, norm="ortho")
check(xp, "ifft", signal("rfft", (3, 48), "float64"))

host = signal("fft", (6, 20), "float32")
for formula in (lambda a: a * a[0], lambda a: a[::-2, 1:13], lambda a: a.T * 2):
    check(xp, "fft", formula(host), formula(xp.asarray(host)))

for name, formula in (
    ("fft", lambda spectrum, a: spectrum * a[0]),
    ("fft", lambda spectrum, a: spectrum.imag + 1),
    ("fft", lambda spectrum, a: spectrum + a.T.reshape(6, 20)),
    ("irfft", lambda values, a: values > 0),
):
    x = xp.asarray(host)
    got, want = (formula(getattr(m.fft, name)(a), a) for m, a in ((xp, x), (np, host)))
    np.testing.assert_allclose(np.asarray(got), want, atol=1e-4)

host[2, 3], host[4], host[5] = np.nan, 0, 0
host[4, 0], host[5, 1] = np.inf, 3e38
got = np.asarray(xp.fft.fft(xp.asarray(host)))
assert [*np.isfinite(got).all(axis=1)] == [1, 1, 0, 1, 0, 1] and (got[4] == np.inf).all()
"""


def test_every_kind_of_pass_has_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(UNDER_OCLGRIND, "fft/tile", "fft/stage")
