"""Times rivals side by side, and prints the comparison."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

ROUNDS = 5
ROUND_SECONDS = 0.2
SETTLE_SECONDS = 0.15
"""OpenBLAS's threads spin for a while after a call, on the cores that the next rival needs."""


class Row(NamedTuple):
    """Two times, in seconds. The ratio is the peer's over ours, so more is better."""

    work: str
    ours: float
    peer: str
    theirs: float
    mark: float | None = None
    note: str = ""


def side_by_side(*rivals: Callable[[], object], calls: int = 1) -> list[float]:
    """Return each one's warm median time. They take turns, so a noisy spell hits them all.

    A sample is the mean of `calls` calls, for work that is short beside the clock's cost. The
    turns are then short too.
    """
    samples: list[list[float]] = [[] for _ in rivals]
    turns, pause = (1, SETTLE_SECONDS) if calls == 1 else (40, 0)
    for _ in range(ROUNDS * turns):
        for rival, times in zip(rivals, samples):
            time.sleep(pause)
            rival()
            end = time.perf_counter() + ROUND_SECONDS / turns
            while (start := time.perf_counter()) < end:
                for _ in range(calls):
                    rival()
                times.append((time.perf_counter() - start) / calls)
    return [statistics.median(times) for times in samples]


def _duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def print_table(title: str, rows: Iterable[Row]) -> None:
    """Print each row as it arrives, in Markdown."""
    print(f"\n| {title} | ours | peer | its time | ratio | mark | |\n" + "| --- " * 7 + "|")
    for work, ours, peer, theirs, mark, note in rows:
        ratio = theirs / ours
        verdict = "" if mark is None else f"{mark:.3g}{'' if ratio >= mark else ', missed'}"
        cells = (work, _duration(ours), peer, _duration(theirs), f"{ratio:.2f}", verdict, note)
        print(f"| {' | '.join(cells)} |", flush=True)
