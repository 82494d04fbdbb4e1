"""Fourier transforms, against NumPy on a CPU and against CuPy and PyTorch on a GPU."""

from __future__ import annotations

import multiprocessing
import os
import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

import xpdispatch
from benchmarks.harness import peers
from benchmarks.harness.contests import uniform
from benchmarks.harness.timing import CPU_PACE, GPU_PACE, Row, duration, side_by_side

TOLERANCES = {"float32": 2e-6, "float64": 1e-14}
CHECKED_ELEMENTS = 1 << 16
CPU_MARK = 0.6

BUILDERS = 4
"""The processes that build a GPU's kernels beforehand. Each takes up to 3 GB of its memory."""

Shapes = list[tuple[int, ...]]


class Work(NamedTuple):
    """A formula in the `fft` namespace, and its inputs' shapes."""

    formula: Callable[..., Any]
    is_real: bool
    on_gpu: Shapes
    on_cpu: Shapes


def _fft(fft: Any, x: Any) -> Any:
    return fft.fft(x)


def _fftn(fft: Any, x: Any) -> Any:
    return fft.fftn(x)


def _convolved(fft: Any, a: Any, b: Any) -> Any:
    n = a.shape[-1] + b.shape[-1]
    return fft.irfft(fft.rfft(a, n=n) * fft.rfft(b, n=n), n=n)


def _blurred(fft: Any, a: Any, b: Any) -> Any:
    return fft.irfftn(fft.rfftn(a) * fft.rfftn(b))


TRANSFORMS = {
    "long": Work(_fft, False, [(1 << 24,)], [(1 << 20,)]),
    "rows": Work(_fft, False, [(6000, 4096)], [(200, 4096)]),
    "short rows": Work(_fft, False, [(25_000, 1000)], [(1000, 1000)]),
    "2-d": Work(_fftn, False, [(4000, 4000)], [(1000, 1000)]),
    "3-d": Work(_fftn, False, [(256, 256, 256)], [(96, 96, 96)]),
    "real, long": Work(lambda fft, x: fft.rfft(x), True, [(1 << 25,)], [(1 << 21,)]),
    "real, 3-d": Work(lambda fft, x: fft.rfftn(x), True, [(300, 300, 300)], [(100, 100, 100)]),
    "prime": Work(_fft, False, [(4_000_037,)], [(200_003,)]),
    "prime rows": Work(_fft, False, [(10_000, 1009)], [(400, 1009)]),
}
CONVOLUTIONS = {
    "convolution": Work(_convolved, True, [(1 << 24,)] * 2, [(1 << 19,)] * 2),
    "one filter, many rows": Work(
        _convolved, True, [(4000, 7000), (1192,)], [(150, 7000), (1192,)]
    ),
    "2-d convolution": Work(_blurred, True, [(4000, 4000)] * 2, [(1000, 1000)] * 2),
}
FAMILIES = {"transforms": (TRANSFORMS, 0.8), "convolutions": (CONVOLUTIONS, 1.1)}


def inputs(peer: peers.Peer, work: Work, shapes: Shapes, precision: str) -> list[Any]:
    xp, arrays = peer.xp, []
    for seed, shape in enumerate(shapes):
        real = xp.astype(uniform(peer, shape, seed), getattr(xp, precision))
        arrays.append(real if work.is_real else real + 1j * (real * real - 1 / 3))
    peer.wait(tuple(arrays))
    return arrays


def _row(name: str, work: Work, precision: str, rivals: list[peers.Peer], on_gpu: bool) -> Row:
    shapes, pace = (work.on_gpu, GPU_PACE) if on_gpu else (work.on_cpu, CPU_PACE)
    given = [inputs(peer, work, shapes, precision) for peer in rivals]

    def sample(peer: peers.Peer, arrays: list[Any]) -> np.ndarray:
        result = peer.xp.reshape(work.formula(peer.xp.fft, *arrays), (-1,))
        return peer.get(result[:: result.shape[0] // CHECKED_ELEMENTS | 1])

    def run(peer: peers.Peer, arrays: list[Any]) -> None:
        peer.wait(work.formula(peer.xp.fft, *arrays))

    got, want = sample(rivals[0], given[0]), sample(rivals[1], given[1])
    error = np.linalg.norm(got - want) / np.linalg.norm(want)
    assert error < TOLERANCES[precision], f"{name}, {precision}: off by {error:.1e}"
    calls = [partial(run, *each) for each in zip(rivals, given)]
    ours, *theirs = side_by_side(*calls, pace=pace)
    best, peer = min(zip(theirs, (peer.name for peer in rivals[1:])))
    note = " x ".join(map(str, shapes[0]))
    if not work.is_real and find_spec("xpdispatch_vkfft"):
        with xpdispatch.use_plugin("vkfft"):
            note += f"; the VkFFT plugin takes {duration(*side_by_side(calls[0], pace=pace))}"
    return Row(f"{name}, {precision}", ours, peer, best, note=note)


def _build(case: tuple[str, str]) -> None:
    """Fill the disk cache with the kernels of one row."""
    import xpdispatch.opencl as xp

    (name, precision), ours = case, peers.our_peer(xp)
    work = {**TRANSFORMS, **CONVOLUTIONS}[name]
    ours.wait(work.formula(xp.fft, *inputs(ours, work, work.on_gpu, precision)))
    ours.release()


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    on_gpu = device.kind != "cpu"
    cases = [
        (name, precision)
        for name in (*TRANSFORMS, *CONVOLUTIONS)
        if any(fnmatchcase(name, pattern) for pattern in options.only or ["*"])
        for precision in TOLERANCES
        if precision in xp.__array_namespace_info__().dtypes()
    ]
    builders = options.processes or min(BUILDERS, os.cpu_count() or 1)
    with ProcessPoolExecutor(builders, multiprocessing.get_context("spawn")) as pool:
        built = pool.map(_build, cases * on_gpu)
        others = peers.installed("PyTorch", "CuPy") if on_gpu else []
        list(built)
    rivals = [peers.our_peer(xp), *(others or [peers.numpy_peer()])]
    for family, (works, mark) in FAMILIES.items():
        found = []
        for name, precision in cases:
            if name in works:
                found.append(_row(name, works[name], precision, rivals, on_gpu))
                yield found[-1]
        if found:
            ours = statistics.geometric_mean(row.ours for row in found)
            theirs = statistics.geometric_mean(row.theirs for row in found)
            yield Row(f"**{family}**: mean", ours, "the best", theirs, mark if on_gpu else CPU_MARK)
