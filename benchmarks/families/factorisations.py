"""`solve`, `inv`, `cholesky` and `qr`, against NumPy on a CPU, and CuPy and PyTorch on a GPU."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np

import xpdispatch
from benchmarks.harness import peers
from benchmarks.harness.contests import uniform
from benchmarks.harness.crew import SPAWN
from benchmarks.harness.timing import Pace, Row, side_by_side

GPU_ORDERS = {
    "float32": (500, 1000, 2000, 4000, 8000),
    "float64": (500, 1000, 2000, 4000, 8000),
    "complex128": (600, 2000),
}
CPU_ORDERS = {"float32": (500, 1000), "float64": (500, 1000), "complex128": (500,)}
GPU_MARK, CPU_MARK = 0.7, 0.6
GPU_PACE, CPU_PACE = Pace(0.005, 0, 2), Pace(0.05, 0.15, 3)

WORK: dict[str, Callable[..., Any]] = {
    "solve": lambda xp, a, b: xp.linalg.solve(a, b),
    "inv": lambda xp, a, b: xp.linalg.inv(a),
    "cholesky": lambda xp, a, b: xp.linalg.cholesky(a),
    "qr": lambda xp, a, b: tuple(xp.linalg.qr(a)),
}


class Case(NamedTuple):
    name: str
    dtype: str
    order: int


def _inputs(peer: peers.Peer, case: Case) -> tuple[Any, Any]:
    """Return a matrix and a vector. The same for every peer, they are made on its device."""
    xp, n, dtype = peer.xp, case.order, getattr(peer.xp, case.dtype)

    def draw(seed: int) -> Any:
        # Those of `uniform` alone make a matrix of low rank.
        return xp.sin(1000 * xp.astype(uniform(peer, (n, n), seed), xp.float64) ** 2)

    a = xp.astype(draw(0) + 1j * draw(1) if case.dtype.startswith("complex") else draw(0), dtype)
    if case.name == "cholesky":
        diagonal = xp.eye(n, dtype=dtype, device=a.device)
        a = a + xp.conj(a).T + n * diagonal
    b = xp.astype(uniform(peer, (n, 1), 2), dtype)
    peer.wait((a, b))
    return a, b


def backward_error(peer: peers.Peer, case: Case, a: Any, b: Any) -> float:
    """Return how far a result is from its definition, along `b`, in units of the last place."""
    xp, result = peer.xp, WORK[case.name](peer.xp, a, b)

    def norm(x: Any) -> float:
        return float(xp.linalg.vector_norm(x))

    if case.name in ("solve", "inv"):
        x = result if case.name == "solve" else result @ b
        error = norm(a @ x - b) / (norm(a) * norm(x))
    else:
        left, right = result if case.name == "qr" else (result, xp.conj(result).T)
        error = norm(left @ (right @ b) - a @ b) / norm(a @ b)
    return error / float(np.finfo(case.dtype).eps)


def _check(cases: list[Case]) -> None:
    """Check our results, which also leaves their programs in the cache on disk."""
    ours = peers.our_peer(xpdispatch.get_namespace(backend="opencl"))
    for case in cases:
        error = backward_error(ours, case, *_inputs(ours, case))
        assert error < 8 * case.order**0.5, f"{case} is off by {error:.0f} roundings"


def cases(on_gpu: bool, seed: int) -> list[Case]:
    rng = np.random.default_rng(seed)
    drawn = [
        (dtype, round(order * rng.uniform(0.95, 1.05)))
        for dtype, orders in (GPU_ORDERS if on_gpu else CPU_ORDERS).items()
        for order in orders
    ]
    return [Case(name, *each) for name in WORK for each in drawn]


def timed(case: Case, rivals: list[peers.Peer], pace: Pace) -> Row:
    def run(peer: peers.Peer, arrays: tuple[Any, Any]) -> None:
        peer.wait(WORK[case.name](peer.xp, *arrays))

    ours, *theirs = side_by_side(
        *(partial(run, peer, _inputs(peer, case)) for peer in rivals), pace=pace
    )
    best, peer = min(zip(theirs, (peer.name for peer in rivals[1:])))
    return Row(f"{case.name}, {case.dtype}", ours, peer, best, note=str(case.order))


def _mean(title: str, found: list[Row], mark: float | None = None) -> Row:
    ours = statistics.geometric_mean(row.ours for row in found)
    theirs = statistics.geometric_mean(row.theirs for row in found)
    return Row(f"**{title}**: mean", ours, "the best", theirs, mark)


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    on_gpu, patterns = device.kind != "cpu", options.only or ["*"]
    wanted = [
        case
        for case in cases(on_gpu, options.seed)
        if any(fnmatchcase(f"{case.name}, {case.dtype}", pattern) for pattern in patterns)
    ]
    teams = [list(team) for _, team in groupby(wanted, key=lambda case: case[:2])]
    # Building takes longer than timing, so it is shared among processes while the peers load.
    with ProcessPoolExecutor(options.processes or None, SPAWN) as pool:
        checks = pool.map(_check, teams)
        others = peers.installed("PyTorch", "CuPy") if on_gpu else []
        for peer, (case, *_) in product(others, teams):
            WORK[case.name](peer.xp, *_inputs(peer, case))
        list(checks)
    rivals, found = [peers.our_peer(xp), *(others or [peers.numpy_peer()])], []
    for name in dict.fromkeys(case.name for case in wanted):
        first = len(found)
        for case in (case for case in wanted if case.name == name):
            found.append(timed(case, rivals, GPU_PACE if on_gpu else CPU_PACE))
            yield found[-1]
        yield _mean(name, found[first:])
    yield _mean("all", found, GPU_MARK if on_gpu else CPU_MARK)
