"""Indexing, scans, sorts, bins, convolution and pooling, under Oclgrind's checks."""

START = """
import os
import numpy as np
import xpdispatch.numpy

rng = np.random.default_rng(0)
same = np.testing.assert_array_equal
"""

ON_A_CPU = """
import os
os.environ["XPDISPATCH_OPENCL_SCHEDULE"] = "cpu"
"""

SORTS = """
for dtype, shape in [("f4", (2, 1101)), ("i8", (1, 1030)), ("i2", (2, 300)), ("i1", (17, 37))]:
    host = rng.integers(-99, 99, shape).astype(dtype)
    x = xp.asarray(host)
    same(xp.sort(x), np.sort(host))
    same(xp.argsort(x), np.argsort(host, stable=True))

os.environ["XPDISPATCH_OPENCL_SCHEDULE"] = "cpu"
for shape in [(3, 41), (1, 9001)]:
    host = np.float32(rng.integers(-9, 9, shape))
    same(xp.sort(xp.asarray(-host)), np.sort(-host))
"""

PARTITIONS = """
for dtype, shape, kth in [("float32", (2, 2051), [3, 700]), ("int8", (4201,), [4200])]:
    host = rng.integers(-99, 99, shape).astype(dtype)
    x, expected = xp.asarray(host), np.sort(host)[..., kth]
    same(np.asarray(xp.partition(x, kth))[..., kth], expected)
    same(np.take_along_axis(host, np.asarray(xp.argpartition(x, kth)), -1)[..., kth], expected)
"""

BINS = """
for schedule in ("gpu", "cpu"):
    os.environ["XPDISPATCH_OPENCL_SCHEDULE"] = schedule
    for bins, dtype in [(3, "float32"), (700, "float64"), (2500, "int32"), (70, "int64")]:
        index, terms = rng.zipf(1.2, 601) % bins, rng.integers(-9, 9, 601).astype(dtype)
        start = xp.zeros(bins, dtype=dtype)
        same(xp.nn.scatter_add(start, 0, index - bins, terms), np.bincount(index, terms, bins))
    np.testing.assert_raises(IndexError, np.asarray, xp.nn.scatter_add(start, 0, index**9, terms))
    host, edges = np.append(rng.normal(size=300), [np.nan, np.inf]), np.geomspace(0.01, 2, 30)
    x = xp.asarray(host)
    same(xp.histogram(x, edges)[0], np.histogram(host, edges)[0])
    np.testing.assert_allclose(xp.interp(x, edges, -edges), np.interp(host, edges, -edges))
    np.asarray(xp.interp(x, np.append(rng.permutation(edges), np.nan), np.arange(31)))
"""

CONVOLUTIONS = """
for schedule in ("gpu", "cpu"):
    os.environ["XPDISPATCH_OPENCL_SCHEDULE"] = schedule
    for n, m, mode in [(901, 15, "full"), (450, 3, "same"), (2060, 2050, "valid")]:
        a, v = (rng.integers(-3, 4, size).astype("float32") for size in (n, m))
        same(xp.correlate(xp.asarray(a), v, mode), np.correlate(a, v, mode))
from xpdispatch.backends.opencl.kernels.convolve import estimates
os.environ["XPDISPATCH_OPENCL_SCHEDULE"] = "gpu"
estimates._MANY_TAPS[False] = estimates._MANY_PRODUCTS = 0
a, v = (rng.integers(1, 4, size).astype("float32") for size in (1000, 9))
a[100:110] = a[850:950] = 0
same(xp.convolve(xp.asarray(a), v), np.convolve(a, v))
"""

SCANS = """
os.environ["XPDISPATCH_OPENCL_TIER"] = "specialised"
for schedule in ("gpu", "cpu"):
    os.environ["XPDISPATCH_OPENCL_SCHEDULE"] = schedule
    for shape, axis in [((4200,), 0), ((2, 1101), 1), ((30, 21), 1), ((131, 3), 0)]:
        host = rng.choice([-1, 1], shape).astype("float32")
        x, options = xp.asarray(host), {"axis": axis, "include_initial": shape[0] == 2}
        for name in ("cumulative_sum", "cumulative_prod"):
            same(getattr(xp, name)(x, **options), getattr(np, name)(host, **options))
        same(xp.prod(x, axis=axis), np.prod(host, axis))
        same(xp.cumulative_sum(x * x, **options), np.cumulative_sum(host * host, **options))
"""

POOLS = """
for tier in ("generic", "specialised"):
    os.environ["XPDISPATCH_OPENCL_TIER"] = tier
    for name, shape in [("max_pool", (1, 2, 9, 12)), ("avg_pool", (2, 1, 6, 7))]:
        host, results = np.float32(rng.normal(size=shape)), []
        for m in (xp, xpdispatch.numpy):
            x, options = m.asarray(host), {"stride": 2, "padding": 1}
            pooled = getattr(m.nn, name)(x, 3, **options)
            results.append(getattr(m.nn, name + "_grad")(pooled, x, 3, **options))
        np.testing.assert_allclose(np.asarray(results[0]), results[1], atol=1e-6)
"""

INDEXING = """
host, index = np.arange(200.0).reshape(50, 4), rng.integers(-50, 50, 150)
x, rows = xp.asarray(host), xp.asarray(index)
same(xp.searchsorted(x[:, 1], x), np.searchsorted(host[:, 1], host))
same(xp.isin(x, xp.asarray(index / 2)), np.isin(host, index / 2))
same(x[xp.asarray(host % 3 == 0)], host[host % 3 == 0])
for key in [(index,), (index, index % 4)]:
    ours = tuple(map(xp.asarray, key))
    same(x[ours], host[key])
    host[key] = value = rng.random(host[key].shape)
    x[ours] = xp.asarray(value)
    same(x, host)

x[rows[:5]] = host[index[:5]] = host[:5].copy()
same(x, host)

bad = xp.asarray(index * 10**9)
for key in [bad, (rows, bad)]:
    np.testing.assert_raises(IndexError, np.asarray, x[key])
    x[key] = xp.asarray(np.ones(()))
    np.testing.assert_raises(IndexError, np.asarray, x)
    same(x, host)

# A walk of many axes.
host = rng.random((2,) * 8)
same(xp.take(xp.asarray(host).T, rows[:3] % 2, axis=3), np.take(host.T, index[:3] % 2, 3))
"""

# The widest dtypes, in the largest groups, take the most local memory.
WIDEST = """
for length in (40, 2100):
    host = rng.random(length)
    same(xp.argsort(xp.asarray(host)), np.argsort(host))
same(xp.argsort(xp.asarray(np.float32(host))), np.argsort(np.float32(host), stable=True))
same(xp.cumulative_prod(xp.asarray(np.full(9, 1j))), np.cumprod(np.full(9, 1j)))
host = rng.random(2100)
x = xp.asarray(host)
same(host[np.asarray(xp.argpartition(x, [1, 2, 3, 4]))[:5]], np.sort(host)[:5])
np.testing.assert_allclose(xp.bincount(x > 0.5, x), np.bincount(host > 0.5, host))
for dtype in ("float32", "float64"):
    same(xp.convolve(xp.ones(9, dtype=dtype), xp.ones(2, dtype=dtype), "valid"), 2)
host = np.array([[2, 1j], [-1j, 2]])
for function in (xp.linalg.eigvalsh, xp.linalg.svdvals):
    np.testing.assert_allclose(np.sort(np.asarray(function(xp.asarray(host)))), [1, 3])
"""


def test_sorts(under_oclgrind):
    under_oclgrind(START + SORTS, "short_gpu", "sort/r*_gpu", "order", "group")


def test_partitions(under_oclgrind):
    under_oclgrind(START + PARTITIONS, "select*")


def test_bins(under_oclgrind):
    under_oclgrind(START + BINS, "bins/*")


def test_convolutions(under_oclgrind):
    under_oclgrind(START + CONVOLUTIONS, "convolve/*")


def test_scans(under_oclgrind):
    under_oclgrind(START + SCANS, "scan/*")


def test_pooling(under_oclgrind):
    under_oclgrind(START + POOLS, "pool/*")


def test_indexing(under_oclgrind):
    under_oclgrind(START + INDEXING + ON_A_CPU + INDEXING, "scatter", "few", "nonzero*", "search/*")


def test_large_groups_fit_in_little_local_memory(under_oclgrind):
    under_oclgrind(START + WIDEST, group=1024)
