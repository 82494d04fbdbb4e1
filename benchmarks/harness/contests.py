"""A workload on one set of shapes: every library runs the same source on the same numbers."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import xpdispatch
from benchmarks import workloads
from benchmarks.harness.crew import Contest, Result, summary
from benchmarks.harness.peers import GPU_PEERS, Peer, allow_tf32, installed, numpy_peer, our_peer
from benchmarks.harness.timing import CPU_PACE, GPU_PACE, HOST_BOUND_PACE, side_by_side

TOLERANCES = {"tf32": 2e-3, "float16": 2e-3}
TOLERANCE = 2e-5
"""Of any element, as a share of the largest."""

SMALL = 1 << 20
SMALL_WARM_UP = 100
"""Calls enough for work on small arrays to earn its specialised kernels."""

STRIDE = 10_007


def uniform(peer: Peer, shape: tuple[int, ...], seed: int) -> Any:
    """Return numbers in [-1, 1) that are made on the device, and are the same for every peer.

    Each is the sum of two short random vectors' elements, modulo 1, in which nothing is rounded.
    """
    xp, size = peer.xp, math.prod(shape)
    draw = partial(np.random.default_rng(seed).integers, 1 << 23)
    down, across = (
        peer.put(draw(size=n).astype(np.float32) / (1 << 23)) for n in (size // STRIDE + 1, STRIDE)
    )
    sums = xp.reshape(down[:, None] + across, (-1,))[:size]
    return 2 * xp.reshape(sums - xp.floor(sums), shape) - 1


def check(got: np.ndarray, want: np.ndarray, tolerance: float) -> None:
    if got.shape != want.shape:
        raise AssertionError(f"the result's shape is {got.shape}, not {want.shape}")
    error = float(np.max(np.abs(got - want))) / float(np.max(np.abs(want)))
    if not error <= tolerance:
        raise AssertionError(f"the result is off by {error:.1e} of its largest element")


def _numpy_sort(kind: str | None) -> Peer:
    name = f"NumPy's {kind or 'default'} sort"
    return numpy_peer()._replace(name=name, version="", bind=lambda *_: partial(np.sort, kind=kind))


class WorkloadContest(Contest):
    """`variant` is empty, "portable", "compiled", "tf32" or "float16"."""

    def __init__(
        self, name: str, variant: str, workload: workloads.Workload, seed: int, on_gpu: bool
    ) -> None:
        self.work = f"{name}, {variant}" if variant else name
        self.disabled = "ptx" if variant == "portable" else ""
        self.variant, self.on_gpu = variant, on_gpu
        self.function, self.shapes = workload.function, workload.shapes(seed)
        self.convert = workload.convert
        self.result = Result(self.work, ", ".join("x".join(map(str, s)) for s in self.shapes[:2]))
        self.is_small = max(map(math.prod, self.shapes)) < SMALL
        self.rivals: list[tuple[Peer, Callable[..., Any]]] = []

    def prepare(self, xp: Any) -> None:
        ours, peers = our_peer(xp), self._peers()
        if self.variant == "compiled":
            ours = ours._replace(bind=lambda f, xp: xpdispatch.compile(partial(f, xp)))
        is_product = self.function in (workloads.matmul, workloads.conv)
        with self._precision():
            # NumPy's float32 running sums lose more than the usual few roundings.
            wanted = self._reference(peers[0], is_product or peers[0].name.startswith("NumPy"))
            for peer in (ours, *peers):
                function = peer.bind(self.function, peer.xp)
                try:
                    results = self._warm_up(peer, function, peer is ours or is_product)
                except Exception as error:
                    if peer is ours:
                        raise
                    self.result.note += f"{peer.name} failed with {summary(error)}. "
                    continue
                finally:
                    peer.release()
                self.rivals.append((peer, function))
                if is_product:
                    squares = np.sum((results[0] - wanted[0]) ** 2) / np.sum(wanted[0] ** 2)
                    self.result.errors[peer.name] = math.sqrt(squares)
                if peer is ours:
                    for got, want in zip(results, wanted, strict=True):
                        check(got, want, TOLERANCES.get(self.variant, TOLERANCE))
                    inputs = sum(map(math.prod, self.shapes)) * results[0].itemsize
                    self.result.nbytes = inputs + sum(x.nbytes for x in results)

    def measure(self, xp: Any) -> Result:
        pace = HOST_BOUND_PACE if self.is_small else GPU_PACE
        with self._precision():
            times = side_by_side(
                *(partial(_finish, peer, f, self._inputs(peer)) for peer, f in self.rivals),
                pace=pace if self.on_gpu else CPU_PACE,
            )
        for (peer, _), seconds in zip(self.rivals, times):
            peer.release()
            self.result.times[peer.name] = seconds
            self.result.versions[peer.name] = peer.version
        return self.result

    def _peers(self) -> list[Peer]:
        names = list(GPU_PEERS) if self.on_gpu else []
        if self.variant in TOLERANCES:
            names = ["PyTorch"]
        elif self.function is workloads.conv:
            names = [name for name in names if "torch" in name.lower()]
        if self.function is workloads.sort:
            return installed(*names) or [_numpy_sort(None), _numpy_sort("stable")]
        return installed(*names) or [numpy_peer()]

    @contextlib.contextmanager
    def _precision(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self.variant == "tf32":
                stack.enter_context(xpdispatch.matmul_precision("tf32"))
                if installed("PyTorch"):
                    allow_tf32(True)
                    stack.callback(allow_tf32, False)
            yield

    def _inputs(self, peer: Peer) -> tuple[Any, ...]:
        arrays = tuple(uniform(peer, shape, seed) for seed, shape in enumerate(self.shapes))
        if self.convert:
            arrays = self.convert(peer.xp, *arrays)
        if self.variant == "float16":
            arrays = tuple(peer.xp.astype(x, peer.xp.float16) for x in arrays)
        peer.wait(arrays)
        return arrays

    def _reference(self, peer: Peer, in_float64: bool) -> list[np.ndarray]:
        xp, arrays = peer.xp, self._inputs(peer)
        if in_float64:
            arrays = tuple(xp.astype(x, xp.float64) if x.dtype == xp.float32 else x for x in arrays)
        wanted = _fetch(peer, self.function(xp, *arrays))
        del arrays
        peer.release()
        return wanted

    def _warm_up(self, peer: Peer, function: Callable[..., Any], fetch: bool) -> list[np.ndarray]:
        arrays = self._inputs(peer)
        for _ in range(SMALL_WARM_UP if peer.name == "ours" and self.is_small else 2):
            _finish(peer, function, arrays)
        return _fetch(peer, function(*arrays)) if fetch else []


def _finish(peer: Peer, function: Callable[..., Any], arrays: tuple[Any, ...]) -> None:
    peer.wait(function(*arrays))


def _fetch(peer: Peer, results: Any) -> list[np.ndarray]:
    return [peer.get(x) for x in (results if isinstance(results, tuple) else (results,))]
