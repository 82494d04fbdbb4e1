"""Times rivals side by side, and makes a table of the comparison."""

from __future__ import annotations

import itertools
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple


class Pace(NamedTuple):
    """The seconds that a rival runs for in a round, and those of the pause before it."""

    turn: float
    pause: float
    rounds: int = 5


CPU_PACE = Pace(0.2, 0.15)
"""OpenBLAS's threads spin for a while after a call, on the cores that the next rival needs."""

GPU_PACE = Pace(0.01, 0)

HOST_BOUND_PACE = Pace(0.01, 0, 30)
"""A turn holds only a call or two of such work, and a shared host's speed changes by the second."""


class Row(NamedTuple):
    """Two times, in seconds. The ratio is the peer's over ours, so more is better."""

    work: str
    ours: float
    peer: str
    theirs: float
    mark: float | None = None
    note: str = ""


def side_by_side(
    *rivals: Callable[[], object], calls: int = 1, pace: Pace = CPU_PACE
) -> list[float]:
    """Return each one's warm median time. They take turns, so a noisy spell hits them all.

    A sample is the mean of `calls` calls, for work that is short beside the clock's cost. The
    turns are then short too.
    """
    samples: list[list[float]] = [[] for _ in rivals]
    turns, pause = (1, pace.pause) if calls == 1 else (40, 0)
    for _ in range(pace.rounds * turns):
        for rival, times in zip(rivals, samples):
            time.sleep(pause)
            rival()
            end = time.perf_counter() + pace.turn / turns
            while (start := time.perf_counter()) < end:
                for _ in range(calls):
                    rival()
                times.append((time.perf_counter() - start) / calls)
    return [statistics.median(times) for times in samples]


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def verdict(ratio: float, mark: float | None) -> str:
    return "" if mark is None else f"{mark:.3g}{'' if ratio >= mark else ', missed'}"


def markdown(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    """Yield the lines of a table, each as soon as its row arrives."""
    heads = list(heads)
    yield ""
    for cells in itertools.chain((heads, ["---"] * len(heads)), rows):
        yield f"| {' | '.join(cells)} |"


def table(title: str, rows: Iterable[Row]) -> Iterator[str]:
    def cells(row: Row) -> tuple[str, ...]:
        ratio = row.theirs / row.ours
        times = (duration(row.ours), row.peer, duration(row.theirs))
        return (row.work, *times, f"{ratio:.2f}", verdict(ratio, row.mark), row.note)

    return markdown((title, "ours", "peer", "its time", "ratio", "mark", ""), map(cells, rows))
