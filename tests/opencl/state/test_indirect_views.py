"""Views at an integer on the device, and of complex numbers' parts, behave as NumPy's do."""

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy

PROGRAMS = [
    "v = a[i]; v *= 2",
    "v = a[:, i]; v[1:] = 0",
    "v = a[i, ::-1].T; v[0] += v[1]",
    "v = a[i][i]; v[...] = -v",
    "v = a[i]; a += 1",
    "v = a[i].reshape(-1); v[xp.asarray([0, 5])] = 9",
    "v = a[i].copy(); a[i] = a[0]; a[0] = v",
    "v = a[xp.asarray(2)]; v *= 0",
    "v = a.real; v[0] = 7",
    "v = a.imag; a *= 2; v[:, 1] += 1",
    "v = xp.imag(a[1:].T); v[v > 10] = 0",
    "v = a.real; v[...] = a.imag",
    "v = a.real[i]; v -= a.imag[0]",
    "v = a[i].imag; v[::2] = 1",
    "v = a.real.ravel(); v[0] = 5",
]


def run(xp, program, compiled):
    scope = {"xp": xp}
    exec(f"def step(a, i): {program}; return v", scope)
    step = xpdispatch.compile(scope["step"]) if compiled else scope["step"]
    a = xp.asarray((np.arange(48) * (1 + 2j)).reshape(4, 3, 4).astype(np.complex64))
    seen = []
    for position in (2, 0, 1):
        v = step(a, xp.argmax(xp.arange(3) == position))
        a[...] += 1
        seen += [np.array(a), np.array(v)]
    return seen


@pytest.mark.parametrize(
    ("program", "compiled"), [*((p, False) for p in PROGRAMS), *((p, True) for p in PROGRAMS[::3])]
)
def test_as_numpy(xp, program, compiled):
    for got, want in zip(run(xp, program, compiled), run(xpdispatch.numpy, program, False)):
        np.testing.assert_array_equal(got, want, strict=True)


def test_a_device_integer_is_not_read_on_the_host(xp):
    a = xp.asarray([[1, 2], [5, 6]])
    with xpdispatch.profile() as profile:
        row = a[xp.argmax(a[:, 0])]
        row *= 0
    assert profile.downloads == 0
    assert a.tolist() == [[1, 2], [0, 0]]


def test_sharing_is_told_exactly(xp):
    z = xp.asarray(np.ones((3, 2), np.complex64))
    assert z.real.strides == z.strides
    assert np.shares_memory(z, z.imag) and not np.shares_memory(z.real, z.imag)
    row = z[xp.asarray([2])[0]]
    assert np.shares_memory(row, z[2]) and not np.shares_memory(row, z[1])
