"""Every declared op, on a seeded sample of its variants, checked and timed beside its peers."""

from __future__ import annotations

import json
import os
import random
import sys
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

import xpdispatch
from benchmarks.harness.bare import Bare
from benchmarks.survey import report, workers
from benchmarks.survey.trials import Trial
from benchmarks.survey.uses import family, selected

LARGE_ON_CPU, LARGE_ON_GPU = 2_000_000, 30_000_000
"""The elements of the largest array of a large variant."""

BYTES_PER_PROCESS = 5 << 30

_SLOW_TO_CHECK = ("linalg", "products")


def lines(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[str]:
    on_gpu = device.kind != "cpu"
    seed = options.survey_seed
    elements = {"large": LARGE_ON_GPU if on_gpu else LARGE_ON_CPU, "small": 0}
    peers = ("CuPy", "PyTorch") if on_gpu else ("NumPy",)
    trials = [
        Trial(op, f"{seed} {number}", elements[size], str(device), peers)
        for op in selected(options.only)
        for size in options.sizes
        for number in range(options.variants)
    ]
    # In any order, a run that is cut short is a fair sample. But the slowest must start early.
    random.Random(seed).shuffle(trials)
    trials.sort(key=lambda trial: family(trial.op) not in _SLOW_TO_CHECK)
    processes = options.processes or os.cpu_count() or 1
    if on_gpu:
        memory = Bare(device).queue.device.global_mem_size
        processes = max(min(processes, memory // BYTES_PER_PROCESS), 1)
    print(f"Building and checking {len(trials)} variants of seed {seed}.", file=sys.stderr)
    done, start = [], time.monotonic()
    # Beside a GPU, NumPy only gives the references, and the processes already fill the cores.
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"} if on_gpu else {}
    with (
        mock.patch.dict(os.environ, threads),
        (options.output / "survey.jsonl").open("w", encoding="utf-8") as file,
    ):
        for trial in workers.run(trials, min(processes, len(trials)), options.deadline):
            done.append(trial)
            print(json.dumps(report.record(trial, device.name)), file=file, flush=True)
            if len(done) % 100 == 1:
                seconds = time.monotonic() - start
                print(f"timed {len(done)}/{len(trials)} at {seconds:.0f} s", file=sys.stderr)
    yield f"{device.name}, --seed {seed}"
    yield from report.lines(done)
    if any(trial.failure for trial in done):
        raise SystemExit("Some variants failed or gave a wrong result.")
