"""The GPU schedules of indexing, scans and sorting, under Oclgrind's memory and race checks."""

PROGRAM = """
import numpy as np
import xpdispatch.opencl as xp

rng = np.random.default_rng(0)
same = np.testing.assert_array_equal

for dtype, shape in [("float32", (2, 1001)), ("int64", (1, 801)), ("int8", (17, 37))]:
    host = rng.integers(-99, 99, shape).astype(dtype)
    x = xp.asarray(host)
    same(xp.sort(x), np.sort(host))
    same(xp.argsort(x), np.argsort(host, stable=True))

for shape, axis in [((2, 1001), 1), ((30, 21), 1), ((131, 3), 0)]:
    host = rng.choice([-1, 1], shape).astype("float32")
    for name in ("cumulative_sum", "cumulative_prod"):
        same(getattr(xp, name)(xp.asarray(host), axis=axis), getattr(np, name)(host, axis=axis))

host, index = np.arange(200.0).reshape(50, 4), rng.integers(-50, 50, 150)
x, rows = xp.asarray(host), xp.asarray(index)
same(xp.searchsorted(x[:, 1], x), np.searchsorted(host[:, 1], host))
same(x[xp.asarray(host % 3 == 0)], host[host % 3 == 0])
for key in [(index,), (index, index % 4)]:
    ours = tuple(map(xp.asarray, key))
    same(x[ours], host[key])
    host[key] = value = rng.random(host[key].shape)
    x[ours] = xp.asarray(value)
    same(x, host)

bad = xp.asarray(index * 10**9)
for key in [bad, (rows, bad)]:
    np.testing.assert_raises(IndexError, np.asarray, x[key])
    x[key] = xp.asarray(np.ones(()))
    np.testing.assert_raises(IndexError, np.asarray, x)
    same(x, host)
"""


def test_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(PROGRAM)
