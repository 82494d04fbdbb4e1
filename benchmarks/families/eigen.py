"""`eigh` and the SVD, against NumPy on a CPU and against CuPy and PyTorch on a GPU."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from timeit import timeit
from typing import Any, NamedTuple

import numpy as np

import xpdispatch
from benchmarks.harness import peers
from benchmarks.harness.crew import SPAWN
from benchmarks.harness.timing import Pace, Row, side_by_side

GPU_MARK, CPU_MARK = 0.5, 0.6

GPU_PACE, CPU_PACE = Pace(0.01, 0, 1), Pace(0.1, 0.15, 3)

SLOW_ORDER = 2000
"""Above it a peer's SVD takes seconds, and is timed once."""

# Each case is an op, a dtype and a shape, whose sizes are drawn near the given ones.
ON_GPU = [
    *(("eigh", "float32", (n, n)) for n in (30, 100, 300, 1000, 4000)),
    *(("eigh", "float64", (n, n)) for n in (60, 200, 600, 2000, 4000)),
    ("eigh", "float32", (1000, 30, 30)),
    ("eigh", "float64", (100, 100, 100)),
    ("eigvalsh", "float64", (1000, 1000)),
    *(("svd", "float32", (n, n)) for n in (30, 100, 300, 1000, 4000)),
    *(("svd", "float64", (n, n)) for n in (60, 200, 600)),
    ("svd", "float32", (1000, 28, 28)),
    ("svd", "float32", (20000, 200)),
    ("svdvals", "float64", (1000, 1000)),
]
ON_CPU = [
    *(("eigh", "float64", (n, n)) for n in (30, 200, 1000)),
    ("eigh", "float32", (200, 200)),
    ("eigh", "float64", (200, 30, 30)),
    ("eigvalsh", "float64", (500, 500)),
    *(("svd", "float64", (n, n)) for n in (30, 200, 1000)),
    ("svd", "float32", (200, 200)),
    ("svd", "float64", (5000, 100)),
    ("svdvals", "float64", (500, 500)),
]


class Case(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]


def _matrices(peer: peers.Peer, case: Case) -> Any:
    x = np.random.default_rng(case.shape).standard_normal(case.shape, case.dtype)
    return peer.put(x + x.mT if case.name.startswith("eig") else x)


def _solve(peer: peers.Peer, name: str, x: Any) -> Any:
    options = {"full_matrices": False} if name == "svd" else {}
    results = getattr(peer.xp.linalg, name)(x, **options)
    peer.wait(tuple(results) if isinstance(results, tuple) else results)
    return results


def _check(case: Case) -> None:
    """Check that our results make the input, or its norm. That leaves their programs on disk."""
    ours = peers.our_peer(xpdispatch.get_namespace(backend="opencl"))
    given = _matrices(ours, case)
    x, results = np.asarray(given, float), _solve(ours, case.name, given)
    if isinstance(results, tuple):
        parts = [np.asarray(each) for each in results]
        left, values, right = parts if case.name == "svd" else (parts[1], parts[0], parts[1].mT)
        probe = np.random.default_rng(0).standard_normal((x.shape[-1], 2))
        made, wanted = left @ (values[..., None] * (right @ probe)), x @ probe
    else:
        made, wanted = np.linalg.norm(np.asarray(results, float)), np.linalg.norm(x)
    error = np.linalg.norm(made - wanted) / np.linalg.norm(wanted) / np.finfo(case.dtype).eps
    assert error < 8 * max(case.shape[-2:]) ** 0.5, f"{case} is off by {error:.0f} roundings"


def _timed(case: Case, rivals: list[peers.Peer], pace: Pace) -> Row:
    calls = [partial(_solve, peer, case.name, _matrices(peer, case)) for peer in rivals]
    if case.name == "svd" and min(case.shape[-2:]) > SLOW_ORDER:
        calls[0]()  # The peers are warm from the smaller orders.
        ours, *theirs = (timeit(call, number=1) for call in calls)
    else:
        ours, *theirs = side_by_side(*calls, pace=pace)
    for peer in rivals:
        peer.release()
    best, name = min(zip(theirs, (peer.name for peer in rivals[1:])))
    return Row(
        f"{case.name}, {case.dtype}", ours, name, best, note=" x ".join(map(str, case.shape))
    )


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    on_gpu, rng = device.kind != "cpu", np.random.default_rng(options.seed)
    cases = []
    for name, dtype, near in ON_GPU if on_gpu else ON_CPU:
        stretch = rng.uniform(0.95, 1.05)
        if any(fnmatchcase(name, pattern) for pattern in options.only or ["*"]):
            cases.append(Case(name, dtype, tuple(round(size * stretch) for size in near)))
    with ProcessPoolExecutor(options.processes or None, SPAWN) as pool:
        checks = pool.map(_check, sorted(cases, key=lambda case: -max(case.shape)))
        others = peers.installed("PyTorch", "CuPy") if on_gpu else []
        list(checks)
    rivals, found = [peers.our_peer(xp), *(others or [peers.numpy_peer()])], []
    for case in cases:
        found.append(_timed(case, rivals, GPU_PACE if on_gpu else CPU_PACE))
        yield found[-1]
    ours = statistics.geometric_mean(row.ours for row in found)
    theirs = statistics.geometric_mean(row.theirs for row in found)
    yield Row("**mean**", ours, "the best", theirs, GPU_MARK if on_gpu else CPU_MARK)
