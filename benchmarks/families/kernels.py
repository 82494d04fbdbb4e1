"""NumPy's functions that have kernels of their own, on 10M elements, against NumPy or CuPy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import xpdispatch
from benchmarks.harness.peers import Peer, installed, numpy_peer, our_peer
from benchmarks.harness.timing import GPU_PACE, Pace, Row, side_by_side

SIZE = 10_000_000
MARKS = {"NumPy": 1.0, "CuPy": 0.8}
UNMARKED = ("histogram2d", "median", "quantile")
"""These are formulas over the kernels."""
CPU_PACE = Pace(0.05, 0, 3)


class Case(NamedTuple):
    """A function of a namespace and arrays. `settle` keeps what NumPy specifies of its result."""

    work: str
    function: Callable[..., Any]
    arrays: tuple[np.ndarray, ...]
    settle: Callable[[np.ndarray], np.ndarray] = np.asarray


def _add_at(xp: Any, target: Any, index: Any, values: Any) -> Any:
    target = target.copy()
    xp.add.at(target, index, values)
    return target


def _histograms(rng: np.random.Generator) -> Iterator[Case]:
    x, y, weights = (rng.standard_normal(SIZE, np.float32) for _ in range(3))
    edges = np.sort(rng.standard_normal(257, np.float32))
    yield Case("histogram, 100 bins", lambda xp, x: xp.histogram(x, 100)[0], (x,))
    yield Case("histogram, 100 in a range", lambda xp, x: xp.histogram(x, 100, (-4, 4))[0], (x,))
    yield Case("histogram, 257 edges", lambda xp, x, e: xp.histogram(x, e)[0], (x, edges))
    yield Case(
        "histogram, weights and density",
        lambda xp, x, e, w: xp.histogram(x, e, density=True, weights=w)[0],
        (x.astype(float), np.linspace(-3, 3, 51), np.abs(weights, dtype=float)),
    )
    yield Case(
        "histogram2d, 64 x 64",
        lambda xp, x, y: xp.histogram2d(x, y, 64, [(-4, 4), (-4, 4)])[0],
        (x, y),
    )


def _sums(rng: np.random.Generator) -> Iterator[Case]:
    weights = rng.standard_normal(SIZE)
    many = 1_000_000
    for detail, bins, index in (
        ("100 bins", 100, rng.integers(100, size=SIZE)),
        ("1M bins", many, rng.integers(many, size=SIZE)),
        ("1M bins, skewed", many, rng.zipf(1.3, SIZE) % many),
    ):
        yield Case(f"bincount, {detail}", lambda xp, i: xp.bincount(i), (index,))
        yield Case(
            f"bincount, weights, {detail}", lambda xp, i, w: xp.bincount(i, w), (index, weights)
        )
        arrays = np.zeros(bins, np.float32), index, np.float32(weights)
        yield Case(f"add.at, {detail}", _add_at, arrays)


def _selections(rng: np.random.Generator) -> Iterator[Case]:
    x = rng.standard_normal(SIZE, np.float32)
    for detail, values, kth in (
        ("middle", x, SIZE // 2),
        ("least 100", x, 100),
        ("float64, quartiles", rng.standard_normal(SIZE), [SIZE // 4 * i for i in (1, 2, 3)]),
        ("rows of 10,000", x.reshape(-1, 10_000), 10),
        ("rows of 200", x.reshape(-1, 200), 10),
    ):
        yield Case(
            f"partition, {detail}",
            lambda xp, x, kth=kth: xp.partition(x, kth),
            (values,),
            lambda got, kth=kth: got[..., kth],
        )
        yield Case(
            f"argpartition, {detail}",
            lambda xp, x, kth=kth: xp.argpartition(x, kth),
            (values,),
            lambda got, x=values, kth=kth: np.take_along_axis(x, got, -1)[..., kth],
        )
    yield Case("median", lambda xp, x: xp.median(x), (x,))
    yield Case("quantile, quartiles", lambda xp, x: xp.quantile(x, [0.25, 0.5, 0.75]), (x,))


def _signals(rng: np.random.Generator) -> Iterator[Case]:
    x = rng.random(SIZE)
    for detail, points, count in (("random", x, 1000), ("ascending", np.sort(x), 1_000_000)):
        arrays = points, np.sort(rng.random(count)), rng.random(count)
        yield Case(f"interp, {detail}, {count:,} knots", lambda xp, *a: xp.interp(*a), arrays)
    for name, dtype, taps, mode in (
        ("convolve", "float32", 3, "same"),
        ("convolve", "float64", 9, "valid"),
        ("convolve", "float32", 101, "full"),
        ("correlate", "float64", 101, "valid"),
        ("convolve", "float32", 1001, "same"),
        ("correlate", "float32", 4001, "full"),
    ):
        yield Case(
            f"{name}, {dtype}, {taps:,} taps, {mode}",
            lambda xp, a, v, name=name, mode=mode: getattr(xp, name)(a, v, mode),
            (x.astype(dtype), rng.standard_normal(taps).astype(dtype)),
        )


def _bound(case: Case, peer: Peer) -> Callable[[], Any]:
    def finish(*arrays: Any) -> Any:
        peer.wait(result := case.function(peer.xp, *arrays))
        return result

    return partial(finish, *map(peer.put, case.arrays))


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    on_gpu = device.kind != "cpu"
    ours, peer = our_peer(xp), numpy_peer()._replace(xp=np)
    if on_gpu and (found := installed("CuPy")):
        import cupy

        peer = found[0]._replace(xp=cupy)
    for cases in (_histograms, _sums, _selections, _signals):
        for case in cases(np.random.default_rng(options.seed)):
            if not any(fnmatchcase(case.work, pattern) for pattern in options.only or ["*"]):
                continue
            rivals = _bound(case, ours), _bound(case, peer)
            got, want = (case.settle(p.get(f())) for p, f in zip((ours, peer), rivals))
            np.testing.assert_allclose(got, want, rtol=0, atol=1e-3 * np.abs(want).max())
            times = side_by_side(*rivals, pace=GPU_PACE if on_gpu else CPU_PACE)
            mark = None if case.work.startswith(UNMARKED) else MARKS[peer.name]
            yield Row(case.work, times[0], peer.name, times[1], mark)
