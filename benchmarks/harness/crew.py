"""Processes that prepare contests side by side, and then time them one after another.

Compiling takes far longer than timing, above all for `torch.compile`, and it can use every core.
No contest is timed until all are prepared.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import xpdispatch

SPAWN = multiprocessing.get_context("spawn")


@dataclass
class Result:
    """What one contest found. Times are in seconds, by rival; ours is named "ours"."""

    work: str
    size: str = ""
    times: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    """Of a product: the norm of its difference from float64's, over the norm of that."""
    nbytes: int = 0
    """The least that must be read and written."""
    versions: dict[str, str] = field(default_factory=dict)
    note: str = ""
    failure: str = ""


class Contest:
    """One piece of work at one size, done by us and by our peers."""

    work: str
    disabled = ""
    """The process's `XPDISPATCH_OPENCL_DISABLE`."""

    def prepare(self, xp: Any) -> None:
        """Compile everything and check the results. Other processes are busy meanwhile."""

    def measure(self, xp: Any) -> Result:
        """Time the rivals, on a quiet machine."""
        raise NotImplementedError


_prepared: dict[int, Contest] = {}
"""The contests of this process, which keep what they have compiled."""


def _start(disabled: str) -> None:
    if disabled:
        name = "XPDISPATCH_OPENCL_DISABLE"
        os.environ[name] = ",".join(filter(None, (os.environ.get(name), disabled)))
    os.environ["XPDISPATCH_FALLBACK"] = "error"


def _prepare(number: int, contest: Contest) -> None:
    start = time.monotonic()
    try:
        contest.prepare(xpdispatch.get_namespace(backend="opencl"))
    except Exception as error:
        print(f"failed: {contest.work}: {summary(error)}", file=sys.stderr)
        raise
    print(f"prepared in {time.monotonic() - start:.0f} s: {contest.work}", file=sys.stderr)
    _prepared[number] = contest


def _measure(number: int) -> Result:
    return _prepared.pop(number).measure(xpdispatch.get_namespace(backend="opencl"))


def _share_out(teams: Sequence[Sequence[Contest]], processes: int) -> list[list[Contest]]:
    """Return the contests of each process. Those that disable a feature need their own."""
    hands: dict[object, list[Contest]] = {}
    for turn, team in enumerate(teams):
        hands.setdefault(team[0].disabled or turn % processes, []).extend(team)
    return list(hands.values())


def run(teams: Sequence[Sequence[Contest]], processes: int) -> Iterator[tuple[Contest, Result]]:
    """Yield each contest's result. A team stays in one process, and a failure stops no other."""
    with contextlib.ExitStack() as stack:
        crew: list[tuple[ProcessPoolExecutor, list[Contest], list[Future[None]]]] = []
        for hand in _share_out(teams, processes):
            process = ProcessPoolExecutor(1, SPAWN, _start, (hand[0].disabled,))
            stack.callback(process.shutdown, cancel_futures=True)
            crew.append((process, hand, [process.submit(_prepare, *x) for x in enumerate(hand)]))
        failures = [[future.exception() for future in futures] for *_, futures in crew]
        for (process, hand, _), errors in zip(crew, failures):
            for number, (contest, error) in enumerate(zip(hand, errors)):
                if error is None:
                    try:
                        future = process.submit(_measure, number)
                        error = future.exception()
                    except BrokenExecutor as broken:
                        error = broken
                if error is None:
                    yield contest, future.result()
                else:
                    traceback.print_exception(error)
                    yield contest, Result(contest.work, failure=summary(error))
        # An exit takes seconds and would disturb a timing, so they all leave together.
        for process, *_ in crew:
            process.shutdown(wait=False)


def summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:200]
