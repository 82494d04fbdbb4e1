"""`eigh` and the SVD, against NumPy on a CPU and against CuPy and PyTorch on a GPU."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import numpy as np

import xpdispatch
from benchmarks.harness import peers
from benchmarks.harness.contests import uniform
from benchmarks.harness.timing import CPU_PACE, Pace, Row, side_by_side

GPU_MARK, CPU_MARK = 0.5, 0.6

GPU_PACE = Pace(0.01, 0, 1)
"""One round, since a peer's largest SVD takes seconds."""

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


def _matrices(peer: peers.Peer, name: str, dtype: str, shape: tuple[int, ...], seed: int) -> Any:
    x = peer.xp.astype(uniform(peer, shape, seed), getattr(peer.xp, dtype))
    # Those numbers alone make a matrix of low rank, which would flatter divide and conquer.
    x = peer.xp.sin(x * 1000)
    x = x + peer.xp.matrix_transpose(x) if name.startswith("eig") else x
    peer.wait(x)
    return x


def _solve(peer: peers.Peer, name: str, x: Any) -> Any:
    options = {"full_matrices": False} if name == "svd" else {}
    results = getattr(peer.xp.linalg, name)(x, **options)
    peer.wait(tuple(results) if isinstance(results, tuple) else results)
    return results


def _error(peer: peers.Peer, name: str, x: Any) -> float:
    """Return how far the results are from making `x`, or its norm, in units of rounding."""
    xp, results = peer.xp, _solve(peer, name, x)
    if name == "eigh":
        made = results[1] * results[0][..., None, :] @ results[1].mT
    elif name == "svd":
        made = results[0] * results[1][..., None, :] @ results[2]
    else:
        made, x = xp.linalg.vector_norm(results), xp.linalg.vector_norm(x)
    made, x = peer.get(made), peer.get(x)
    return float(np.linalg.norm(made - x) / np.linalg.norm(x) / np.finfo(x.dtype).eps)


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    on_gpu = device.kind != "cpu"
    others = peers.installed("PyTorch", "CuPy") if on_gpu else []
    rivals = [peers.our_peer(xp), *(others or [peers.numpy_peer()])]
    rng, found = np.random.default_rng(options.seed), []
    for name, dtype, near in ON_GPU if on_gpu else ON_CPU:
        stretch = rng.uniform(0.93, 1.07)
        if not any(fnmatchcase(name, pattern) for pattern in options.only or ["*"]):
            continue
        shape = tuple(round(size * stretch) for size in near)
        inputs = [_matrices(peer, name, dtype, shape, options.seed) for peer in rivals]
        error = _error(rivals[0], name, inputs[0])
        assert error < 8 * np.sqrt(max(shape[-2:])), f"{name}, {dtype}: {error:.0f} roundings off"
        calls = (partial(_solve, peer, name, x) for peer, x in zip(rivals, inputs))
        ours, *theirs = side_by_side(*calls, pace=GPU_PACE if on_gpu else CPU_PACE)
        best, peer = min(zip(theirs, (peer.name for peer in rivals[1:])))
        found.append(Row(f"{name}, {dtype}", ours, peer, best, note=" x ".join(map(str, shape))))
        yield found[-1]
    ours = statistics.geometric_mean(row.ours for row in found)
    theirs = statistics.geometric_mean(row.theirs for row in found)
    yield Row("**mean**", ours, "the best", theirs, GPU_MARK if on_gpu else CPU_MARK)
