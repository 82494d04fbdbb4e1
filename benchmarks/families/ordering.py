"""Sorting, searching, masks and scatter, against NumPy on a CPU and CuPy and PyTorch on a GPU."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

import xpdispatch
from benchmarks.harness import peers
from benchmarks.harness.timing import CPU_PACE, Pace, Row, side_by_side

GPU_SIZE, CPU_SIZE = 15_000_000, 1_000_000
GPU_MARK, CPU_MARK = 0.85, 0.6
GPU_PACE = Pace(0.004, 0, 4)
CHECKED_ELEMENTS = 1 << 14


class Inputs:
    """The vectors of one precision, on the host. Their values use all the bits of the dtype."""

    def __init__(self, size: int, bits: int, rng: np.random.Generator) -> None:
        self.size, self.bits, self.rng = size, bits, rng

    @cached_property
    def floats(self) -> np.ndarray:
        return self.rng.standard_normal(self.size, f"float{self.bits}")

    @cached_property
    def integers(self) -> np.ndarray:
        limits = np.iinfo(f"int{self.bits}")
        return self.rng.integers(limits.min, limits.max, self.size, limits.dtype)

    @cached_property
    def positions(self) -> np.ndarray:
        return self.rng.integers(self.size, size=self.size)

    @cached_property
    def labels(self) -> np.ndarray:
        return (self.positions >> 4).astype(f"int{self.bits}")

    @cached_property
    def ascending(self) -> np.ndarray:
        return np.sort(self.floats[: self.size // 16])


class Work(NamedTuple):
    """A function of a namespace and of the named `Inputs`."""

    formula: Callable[..., Any]
    inputs: str = "floats"
    in_pytorch: Callable[..., Any] | None = None


def _on_rows(name: str, length: int) -> Work:
    def formula(xp: Any, x: Any) -> Any:
        return getattr(xp, name)(x[: x.shape[0] // length * length].reshape(-1, length), axis=1)

    return Work(formula)


def _clipped(xp: Any, x: Any) -> Any:
    y = x * 2
    y[x < 0] = 0
    return y


def _updated(xp: Any, x: Any) -> Any:
    y = x * 2
    y[x < 0] += 1
    return y


def _scattered(xp: Any, x: Any, positions: Any) -> Any:
    """Return where values landed. Which of a repeated index's wins is open on a peer."""
    y = xp.zeros_like(x)
    y[positions] = x
    return y != 0


def _added_at(bins: int) -> Work:
    def formula(xp: Any, x: Any, positions: Any) -> Any:
        np.add.at(sums := xp.zeros_like(x[:bins]), positions % min(bins, len(x)), x)
        return sums

    def in_pytorch(xp: Any, x: Any, positions: Any) -> Any:
        return xp.zeros_like(x[:bins]).index_add_(0, positions % min(bins, len(x)), x)

    return Work(formula, "floats positions", in_pytorch)


def _sorts(name: str) -> dict[str, Work]:
    def whole(xp: Any, x: Any) -> Any:
        return getattr(xp, name)(x)

    by_rows = {f"{name}, rows of {n:,}": _on_rows(name, n) for n in (50, 1000, 30_000)}
    return {name: Work(whole), **by_rows}


MARKED = {
    **_sorts("sort"),
    "sort, integers": Work(lambda xp, x: xp.sort(x), "integers"),
    **_sorts("argsort"),
    "unique_values": Work(lambda xp, x: xp.unique_values(x)),
    "unique_counts": Work(lambda xp, x: xp.unique_counts(x)[1], "labels"),
    "unique_inverse": Work(lambda xp, x: xp.unique_inverse(x)[1], "labels"),
    "searchsorted": Work(lambda xp, a, x: xp.searchsorted(a, x), "ascending floats"),
    "x[x > 0]": Work(lambda xp, x: x[x > 0]),
    "nonzero": Work(lambda xp, x: xp.nonzero(x > 0)[0]),
    "y[x < 0] = 0": Work(_clipped),
    "y[x < 0] += 1": Work(_updated),
    "y[i] = x": Work(_scattered, "floats positions"),
    "add.at, 1,000 bins": _added_at(1000),
    "add.at, 1M bins": _added_at(1_000_000),
}
BUILT_ON_THEM = {
    "median": Work(lambda xp, x: xp.median(x), in_pytorch=lambda xp, x: x.quantile(0.5)),
    "quantile": Work(lambda xp, x: xp.quantile(x, 0.3)),
    "isin": Work(lambda xp, x: xp.isin(x, x[:100_000]), "labels"),
}
FAMILIES = {"sorts, masks and scatter": (MARKED, GPU_MARK), "built on them": (BUILT_ON_THEM, None)}


def _formula(work: Work, peer: peers.Peer) -> Callable[..., Any]:
    formula = work.in_pytorch if work.in_pytorch and peer.name == "PyTorch" else work.formula
    return partial(formula, peer.xp)


def _row(name: str, work: Work, inputs: Inputs, rivals: list[peers.Peer], pace: Pace) -> Row:
    hosts = [getattr(inputs, each) for each in work.inputs.split()]
    calls = [partial(_formula(work, peer), *map(peer.put, hosts)) for peer in rivals]

    def sample(peer: peers.Peer, call: Callable[[], Any]) -> np.ndarray:
        result = peer.xp.reshape(call(), (-1,))
        return peer.get(result[:: result.shape[0] // CHECKED_ELEMENTS | 1])

    def run(peer: peers.Peer, call: Callable[[], Any]) -> None:
        peer.wait(call())

    got, want = (sample(rivals[i], calls[i]) for i in (0, 1))
    rounding = 1e-4 * np.abs(want).max() if name.startswith("add.at") else 1e-6
    np.testing.assert_allclose(got, want, rtol=0, atol=rounding, err_msg=name)
    ours, *theirs = side_by_side(*(partial(run, *each) for each in zip(rivals, calls)), pace=pace)
    best, peer = min(zip(theirs, (peer.name for peer in rivals[1:])))
    return Row(f"{name}, {inputs.bits} bits", ours, peer, best)


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    on_gpu, rng = device.kind != "cpu", np.random.default_rng(options.seed)
    others = peers.installed("PyTorch", "CuPy") if on_gpu else []
    rivals = [peers.our_peer(xp), *(others or [peers.numpy_peer()])]
    size = round((GPU_SIZE if others else CPU_SIZE) * rng.uniform(0.9, 1.1))
    precisions = [Inputs(size, bits, rng) for bits in (32, 64)]
    for family, (works, mark) in FAMILIES.items():
        found = []
        for name, work in works.items():
            if any(fnmatchcase(name, pattern) for pattern in options.only or ["*"]):
                for inputs in precisions:
                    row = _row(name, work, inputs, rivals, GPU_PACE if others else CPU_PACE)
                    found.append(row if on_gpu else row._replace(mark=CPU_MARK))
                    yield found[-1]
        if found:
            ours = statistics.geometric_mean(row.ours for row in found)
            theirs = statistics.geometric_mean(row.theirs for row in found)
            mark = mark if on_gpu else None
            yield Row(f"**{family}**: mean", ours, "the best", theirs, mark, f"{size:,} elements")
