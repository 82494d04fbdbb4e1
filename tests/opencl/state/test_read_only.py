"""A read-only array refuses every kind of write, and so do its views."""

import numpy as np
import pytest

import xpdispatch

WRITES = """
x[0] = 1
x[0, 0] = 1
x += 1
x[x.real > 0] = 1
x[[0, 1]] = 1
x[xp.asarray(1)[()]][...] = 1
x.T[1:].fill(1)
x.imag[0] = 1
x.flat[0] = 1
xp.add(x, 1, out=x)
xp.add.at(x, [0], 1)
x[0].view(xp.float32)[0] = 1
"""


def frozen(xp, a):
    x = a.reshape(2, 3)
    x.setflags(write=False)
    return x


def windows(xp, a):
    return xp.lib.stride_tricks.sliding_window_view(a, 3)


@pytest.mark.parametrize("make", [frozen, windows])
@pytest.mark.parametrize("write", WRITES.strip().splitlines())
def test_a_write_is_refused(xp, make, write):
    a = xp.arange(6, dtype=xp.complex64)
    x = make(xp, a)
    assert not x.flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        exec(write, {"x": x, "xp": xp})
    assert a.tolist() == [*range(6)]
    a[1] = 9
    assert x[0, 1] == 9


def test_the_flag_can_be_set_again_unless_the_base_forbids_it(xp):
    a = xp.zeros(4)
    earlier = a[:2]
    a.flags.writeable = False
    earlier[0] = 1
    assert a.base is None
    with pytest.raises(ValueError, match="base is read-only"):
        a[1:].setflags(write=True)
    a.flags["WRITEABLE"] = True
    a[3] = 2
    assert a.tolist() == [1, 0, 0, 2]
    with pytest.raises(ValueError, match="share memory"):
        windows(xp, a).setflags(write=True)


def test_compile_keeps_the_flag(xp):
    a = xp.arange(6, dtype=xp.float32)
    slide = xpdispatch.compile(lambda a: windows(xp, a))
    for _ in range(4):
        with pytest.raises(ValueError, match="read-only"):
            slide(a)[0] = 1

    @xpdispatch.compile
    def bump(x):
        x += 1

    for _ in range(4):
        bump(a.reshape(2, 3))
    with pytest.raises(ValueError, match="read-only"):
        bump(frozen(xp, a))
    np.testing.assert_array_equal(a.get(), np.arange(4, 10))
