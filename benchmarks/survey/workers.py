"""Processes that build and check trials side by side, and then time them one after another.

After a failure, which may have ruined a device's context, the process is replaced. So a crash or
a hang costs only its trial.
"""

from __future__ import annotations

import contextlib
import os
import queue
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

from benchmarks.harness.crew import SPAWN, summary
from benchmarks.survey.trials import Trial

_MOST_SECONDS = 120
"""A step that takes longer has hung."""

_CHECKING_SHARE = 0.65
"""Of a limited run's time."""

_LAST_SECONDS = 15

_LATE = "did not fit the time"


class Worker:
    """One process, which starts when it is needed."""

    def __init__(self) -> None:
        self._process: ProcessPoolExecutor | None = None

    def do(self, step: Callable[[Trial], Trial], trial: Trial, deadline: float) -> Trial:
        """Return the trial after a step, which is given up at the deadline."""
        start = time.monotonic()
        if start >= deadline:
            return replace(trial, omission=_LATE)
        try:
            if self._process is None:
                self._process, self._id = ProcessPoolExecutor(1, SPAWN), None
                self._id = self._process.submit(os.getpid).result()
            trial = self._process.submit(step, trial).result(min(_MOST_SECONDS, deadline - start))
        except Exception as error:
            if isinstance(error, TimeoutError):
                os.kill(self._id, signal.SIGTERM)
            is_late = time.monotonic() >= deadline
            trial = replace(
                trial, **{"omission": _LATE} if is_late else {"failure": summary(error)}
            )
            self.stop()
        if trial.failure:
            self.stop()
        trial.seconds[step.__name__] = round(time.monotonic() - start, 3)
        return trial

    def stop(self) -> None:
        if self._process is not None:
            self._process.shutdown(wait=False, cancel_futures=True)
        self._process = None


def run(trials: Sequence[Trial], processes: int, end: float) -> Iterator[Trial]:
    """Yield each trial, finished. It is timed by the process that has its kernels loaded.

    What is not done when `time.monotonic()` reaches `end` is given up.
    """
    waiting: queue.SimpleQueue[tuple[int, Trial]] = queue.SimpleQueue()
    for each in enumerate(trials):
        waiting.put(each)
    allowed = end - (start := time.monotonic())
    checked_by = start + _CHECKING_SHARE * allowed

    def prepare(worker: Worker) -> list[Trial]:
        prepared = []
        with contextlib.suppress(queue.Empty):
            while True:
                number, trial = waiting.get_nowait()
                # A process that is ended loses its kernels, so the last trials get time to finish.
                is_late = time.monotonic() > checked_by - min(_LAST_SECONDS, allowed / 10)
                trial = worker.do(Trial.prepare, trial, start if is_late else checked_by)
                prepared.append(trial)
                if trial.failure:
                    print(f"failed: {trial.text or trial.op}: {trial.failure}", file=sys.stderr)
                if number % 100 == 99:
                    taken = time.monotonic() - start
                    print(f"checked {number + 1} at {taken:.0f} s", file=sys.stderr)
        return prepared

    workers = [Worker() for _ in range(processes)]
    with ThreadPoolExecutor(processes) as threads:
        try:
            shares = list(threads.map(prepare, workers))
            for worker, share in zip(workers, shares):
                ready = [trial for trial in share if not (trial.failure or trial.omission)]
                yield from (trial for trial in share if trial.failure or trial.omission)
                yield from (worker.do(Trial.measure, trial, end) for trial in ready)
                if ready:
                    worker.do(Trial.release, ready[-1], end)
        finally:
            with contextlib.suppress(queue.Empty):  # After an interrupt, this ends the threads.
                while True:
                    waiting.get_nowait()
            for worker in workers:
                worker.stop()
