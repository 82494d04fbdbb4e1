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


class Worker:
    """One process, which starts when it is needed."""

    def __init__(self) -> None:
        self._process: ProcessPoolExecutor | None = None

    def do(self, step: Callable[[Trial], Trial], trial: Trial) -> Trial:
        try:
            if self._process is None:
                self._process, self._id = ProcessPoolExecutor(1, SPAWN), None
                self._id = self._process.submit(os.getpid).result()
            trial = self._process.submit(step, trial).result(_MOST_SECONDS)
        except Exception as error:
            if isinstance(error, TimeoutError):
                os.kill(self._id, signal.SIGTERM)
            trial = replace(trial, failure=summary(error))
        if trial.failure:
            self.stop()
        return trial

    def stop(self) -> None:
        if self._process is not None:
            self._process.shutdown(wait=False, cancel_futures=True)
        self._process = None


def run(trials: Sequence[Trial], processes: int) -> Iterator[Trial]:
    """Yield each trial, finished. It is timed by the process that has its kernels loaded."""
    waiting: queue.SimpleQueue[tuple[int, Trial]] = queue.SimpleQueue()
    for each in enumerate(trials):
        waiting.put(each)
    start = time.monotonic()

    def prepare(worker: Worker) -> list[Trial]:
        prepared = []
        with contextlib.suppress(queue.Empty):
            while True:
                number, trial = waiting.get_nowait()
                prepared.append(trial := worker.do(Trial.prepare, trial))
                if trial.failure:
                    print(f"failed: {trial.text or trial.op}: {trial.failure}", file=sys.stderr)
                if number % 100 == 99:
                    seconds = time.monotonic() - start
                    print(f"checked {number + 1} at {seconds:.0f} s", file=sys.stderr)
        return prepared

    workers = [Worker() for _ in range(processes)]
    with ThreadPoolExecutor(processes) as threads:
        try:
            shares = list(threads.map(prepare, workers))
            for worker, share in zip(workers, shares):
                for trial in share:
                    is_ready = not (trial.failure or trial.omission)
                    yield worker.do(Trial.measure, trial) if is_ready else trial
        finally:
            with contextlib.suppress(queue.Empty):  # After an interrupt, this ends the threads.
                while True:
                    waiting.get_nowait()
            for worker in workers:
                worker.stop()
