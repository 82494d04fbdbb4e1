"""Loops of small ops, where the host's time is all that counts, against the best eager peer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import xpdispatch
from benchmarks.harness.contests import check
from benchmarks.harness.peers import Peer, installed, numpy_peer, our_peer
from benchmarks.harness.timing import CPU_PACE, HOST_BOUND_PACE, Row, side_by_side
from benchmarks.workloads import lstm, workloads


def total(xp: Any, x: Any) -> Any:
    return xp.sum(x)


def recurrence(xp: Any, start: Any) -> Any:
    a = start + 0
    for i in range(1, a.shape[0]):
        a[i] += 0.5 * a[i - 1]
    return a


def conjugate_gradients(xp: Any, a: Any, b: Any) -> Any:
    x, residual, direction, norm = xp.zeros_like(b), b, b, b @ b
    for _ in range(10):
        image = a @ direction
        step = norm / (direction @ image)
        x, residual = x + step * direction, residual - step * image
        norm, last = residual @ residual, norm
        direction = residual + (norm / last) * direction
    return x


def complex_products(xp: Any, g: Any, h: Any, neighbours: Any) -> Any:
    sums = xp.zeros_like(g)
    for i in range(neighbours.shape[0]):
        for j in range(neighbours.shape[1]):
            sums[i] += (g[neighbours[i, j]] @ h[i]) @ (h[j] * g[i, 0, 0])
    return sums


def _cases(seed: int) -> Iterator[tuple[str, Callable[..., Any], list[np.ndarray], float]]:
    rng = np.random.default_rng(seed)
    square, parts = rng.standard_normal((400, 400)), rng.random((2, 12, 4, 4, 2))
    definite = (square @ square.T / 400 + np.eye(400)).astype(np.float32)
    yield "sum of 1,000 floats", total, [rng.random(1000, np.float32)], 1 / 1.5
    yield "a[i] += 0.5 * a[i - 1], 200 x 500", recurrence, [rng.random((200, 500), np.float32)], 2
    arrays = [definite, rng.random(400, np.float32)]
    yield "ten steps of conjugate gradients, order 400", conjugate_gradients, arrays, 2
    arrays = [*parts.view(np.complex128)[..., 0], rng.integers(12, size=(12, 4))]
    yield "96 complex 4 x 4 products by a device index", complex_products, arrays, 2
    work = workloads(True)["lstm"]
    arrays = [rng.uniform(-1, 1, shape).astype(np.float32) for shape in work.shapes(seed)]
    yield "40 LSTM steps", lstm, arrays, 2


def _race(
    function: Callable[..., Any], arrays: list[np.ndarray], rivals: list[Peer], on_gpu: bool
) -> list[float]:
    calls, wanted = [], function(np, *arrays)
    for peer in rivals:
        call = partial(peer.bind(function, peer.xp), *map(peer.put, arrays))
        for _ in range(10):
            check(np.asarray(peer.get(call())), np.asarray(wanted), 1e-4)
        calls.append(lambda peer=peer, call=call: peer.wait(call()))
    return side_by_side(*calls, pace=HOST_BOUND_PACE if on_gpu else CPU_PACE)


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    on_gpu, ours = device.kind != "cpu", our_peer(xp)
    eager = (installed("CuPy", "PyTorch") if on_gpu else []) or [numpy_peer()]
    for work, function, arrays, mark in _cases(options.seed):
        mine, *theirs = _race(function, arrays, [ours, *eager], on_gpu)
        best = min(range(len(eager)), key=theirs.__getitem__)
        yield Row(work, mine, eager[best].name, theirs[best], mark if on_gpu else None)
        if function in (conjugate_gradients, lstm):
            compiled = ours._replace(bind=lambda f, xp: xpdispatch.compile(partial(f, xp)))
            peer, *_ = (installed("jax.jit") if on_gpu else []) or eager
            mine, other = _race(function, arrays, [compiled, peer], on_gpu)
            yield Row("the same, compiled", mine, peer.name, other, 1 if on_gpu else None)
