"""Matrix products of every kind, against NumPy on a CPU and against CuPy and PyTorch on a GPU."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import xpdispatch
from benchmarks.harness import peers
from benchmarks.harness.contests import uniform
from benchmarks.harness.timing import CPU_PACE, GPU_PACE, Row, side_by_side

TOLERANCES = {"float16": 2e-3, "tf32": 2e-3, "float32": 1e-5, "complex64": 1e-5}
CHECKED_ELEMENTS = 1 << 16

Shapes = list[tuple[int, ...]]


class Work(NamedTuple):
    """A formula, and its inputs' shapes as a function of sizes drawn near the given ones."""

    formula: Callable[..., Any]
    shapes: Callable[..., Shapes]
    on_gpu: tuple[int, ...]
    on_cpu: tuple[int, ...]
    multiple: int = 1
    """Of the drawn sizes."""


def _product(a: Any, b: Any) -> Any:
    return a @ b


def _matrices(m: int, k: int, n: int) -> Shapes:
    return [(m, k), (k, n)]


def _stacks(count: int, n: int, k: int) -> Shapes:
    return [(count, n, k), (count, k, n)]


def _shrinking(a: Any) -> Any:
    for i in range(50):
        column = a[:, i] @ a[:, i:]
        float(column[0])
    return column


WORK = {
    "large": Work(_product, _matrices, (4500,) * 3, (900,) * 3, 8),
    "odd sizes": Work(_product, _matrices, (3000,) * 3, (700,) * 3),
    "medium": Work(_product, _matrices, (1800,) * 3, (300,) * 3, 8),
    "transposed": Work(
        lambda a, b: a.T @ b.T, lambda m, k, n: [(k, m), (n, k)], (3500,) * 3, (700,) * 3, 8
    ),
    "scaled and added": Work(
        lambda a, b, c: 1.5 * a @ b + 1.2 * c,
        lambda m, k, n: [(m, k), (k, n), (m, n)],
        (2500,) * 3,
        (700,) * 3,
    ),
    "short sums": Work(_product, _matrices, (7000, 200, 7000), (1500, 60, 1500), 8),
    "batched": Work(_product, _stacks, (200, 500, 500), (16, 200, 200), 8),
    "batched, short sums": Work(_product, _stacks, (1500, 200, 64), (24, 200, 64), 8),
    "A @ x": Work(_product, lambda m, n: [(m, n), (n,)], (16000,) * 2, (3500,) * 2),
    "x @ A": Work(_product, lambda m, n: [(m,), (m, n)], (16000,) * 2, (3500,) * 2),
    "2 * A @ x": Work(
        lambda a, x: 2 * a @ x, lambda m, n: [(m, n), (n,)], (12000,) * 2, (3000,) * 2
    ),
    "A.T @ A": Work(lambda a: a.T @ a, lambda m, n: [(m, n)], (8000, 2500), (1500, 600)),
    "A.T @ A, tall": Work(lambda a: a.T @ a, lambda m, n: [(m, n)], (1000000, 100), (100000, 60)),
    "8 rows": Work(_product, lambda k, n: _matrices(8, k, n), (16000,) * 2, (3500,) * 2),
    "8 columns": Work(_product, lambda m, k: _matrices(m, k, 8), (16000,) * 2, (3500,) * 2),
    "A[:, i] @ A[:, i:]": Work(_shrinking, lambda m, n: [(m, n)], (4000, 3200), (1400, 1200)),
    "3 x 3": Work(_product, lambda count: _stacks(count, 3, 3), (4000000,), (200000,)),
}

_DENSE = ("large", "odd sizes", "medium", "transposed", "batched", "batched, short sums")
_THIN = ("A @ x", "x @ A", "2 * A @ x", "A.T @ A", "A.T @ A, tall", "8 rows", "8 columns")

# Each family's precisions, its work, and its mark on a GPU.
FAMILIES = {
    "float64": (("float64",), (*_DENSE, "scaled and added", "short sums"), 0.85),
    "complex": (("complex64", "complex128"), ("odd sizes", "A @ x"), None),
    "thin and Gram": (("float32", "float64"), _THIN, 0.95),
    "small": (("float32", "float64"), ("A[:, i] @ A[:, i:]", "3 x 3"), None),
    "low precision": (("float16", "tf32"), _DENSE, 0.75),
}
CPU_MARK = 0.6


def _inputs(peer: peers.Peer, shapes: Shapes, precision: str, seed: int) -> list[Any]:
    dtype = getattr(peer.xp, "float32" if precision == "tf32" else precision)
    inputs = []
    for i, shape in enumerate(shapes):
        values = peer.xp.astype(uniform(peer, shape, seed + i), dtype)
        # A third has all the bits that the dtype holds.
        inputs.append(values * (1 / 3 + 0.7j if precision.startswith("complex") else 1 / 3))
    peer.wait(tuple(inputs))
    return inputs


def _row(name: str, precision: str, rivals: list[peers.Peer], on_gpu: bool, seed: int) -> Row:
    work, rng = WORK[name], np.random.default_rng([seed, *name.encode()])
    sizes = [
        round(size * rng.uniform(0.85, 1.15) / work.multiple) * work.multiple
        for size in (work.on_gpu if on_gpu else work.on_cpu)
    ]
    inputs = [_inputs(peer, work.shapes(*sizes), precision, seed) for peer in rivals]

    def sample(peer: peers.Peer, arrays: list[Any]) -> np.ndarray:
        result = peer.xp.reshape(work.formula(*arrays), (-1,))
        return peer.get(result[:: result.shape[0] // CHECKED_ELEMENTS | 1]).astype(complex)

    def run(peer: peers.Peer, arrays: list[Any]) -> None:
        peer.wait(work.formula(*arrays))

    if on_gpu and peers.installed("PyTorch"):
        peers.allow_tf32(precision == "tf32")
    with xpdispatch.matmul_precision("tf32" if precision == "tf32" else "float32"):
        got, want = sample(rivals[0], inputs[0]), sample(rivals[1], inputs[1])
        error = np.linalg.norm(got - want) / np.linalg.norm(want)
        assert error < TOLERANCES.get(precision, 1e-13), f"{name}, {precision}: off by {error:.1e}"
        calls = (partial(run, *each) for each in zip(rivals, inputs))
        ours, *theirs = side_by_side(*calls, pace=GPU_PACE if on_gpu else CPU_PACE)
    best, peer = min(zip(theirs, (peer.name for peer in rivals[1:])))
    return Row(f"{name}, {precision}", ours, peer, best, note=" x ".join(map(str, sizes)))


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    on_gpu = device.kind != "cpu"
    others = peers.installed("PyTorch", "CuPy") if on_gpu else []
    rivals = [peers.our_peer(xp), *(others or [peers.numpy_peer()])]
    for family, (precisions, names, mark) in FAMILIES.items():
        is_wanted = any(fnmatchcase(family, pattern) for pattern in options.only or ["*"])
        if not is_wanted or (family == "low precision" and not others):
            continue
        found = []
        for precision in precisions:
            for name in names:
                found.append(_row(name, precision, rivals, on_gpu, options.seed))
                yield found[-1]
                for peer in rivals:
                    peer.release()
        ours = statistics.geometric_mean(row.ours for row in found)
        theirs = statistics.geometric_mean(row.theirs for row in found)
        yield Row(f"**{family}**: mean", ours, "the best", theirs, mark if on_gpu else CPU_MARK)
