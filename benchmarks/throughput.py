"""Large arrays: the time from a call to its finished result, which is checked against a peer's."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import xpdispatch
from benchmarks.peers import Peer, gpu_peers, numpy_peer
from benchmarks.timing import Row, side_by_side
from benchmarks.workloads import Workload, workloads

MARKS = {
    ("gelu_16M", "NumPy"): 4,
    ("gelu_16M", "CuPy"): 8,
    ("matmul", "NumPy"): 0.5,
    ("matmul", "CuPy"): 0.75,
}


def _results(workload: Workload, xp: Any, arrays: list[Any]) -> tuple[Any, ...]:
    results = workload.function(xp, *arrays)
    return results if isinstance(results, tuple) else (results,)


def _run_peer(workload: Workload, peer: Peer, arrays: list[Any]) -> None:
    _results(workload, peer.xp, arrays)
    peer.wait()


def _compare(name: str, workload: Workload, xp: Any, peers: list[Peer]) -> Iterator[Row]:
    random = np.random.default_rng(0)
    data = [random.random(shape, np.float32) * 2 - 1 for shape in workload.shapes]
    ours = [xp.asarray(x) for x in data]
    theirs = [[peer.put(x) for x in data] for peer in peers]
    for got, want in zip(_results(workload, xp, ours), _results(workload, peers[0].xp, theirs[0])):
        got, want = np.asarray(got), peers[0].get(want)
        # NumPy's float32 running sums lose more than the usual few roundings.
        if not np.max(np.abs(got - want)) <= 1e-3 * np.max(np.abs(want)):
            raise AssertionError(f"{name} differs from {peers[0].name}'s result")
    time, *times = side_by_side(
        lambda: xpdispatch.evaluate(*_results(workload, xp, ours)),
        *(partial(_run_peer, workload, peer, arrays) for peer, arrays in zip(peers, theirs)),
    )
    for peer, other in zip(peers, times):
        yield Row(name, time, peer.name, other, MARKS.get((name, peer.name)))


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    on_gpu = device.kind != "cpu"
    peers = gpu_peers() if on_gpu else []
    for name, workload in workloads(on_gpu).items():
        if name in options.only or not options.only:
            able = [peer for peer in peers if name != "conv" or hasattr(peer.xp, "nn")]
            yield from _compare(name, workload, xp, able or [numpy_peer()])
