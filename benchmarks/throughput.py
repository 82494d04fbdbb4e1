"""Every speed mark in one run: large arrays, copies and ResNet-50, against the best peer."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

import xpdispatch
from benchmarks import chart, resnet50
from benchmarks.harness import crew, marks
from benchmarks.harness.bare import Bare
from benchmarks.harness.contests import WorkloadContest
from benchmarks.memory import Bandwidth, Transfer
from benchmarks.workloads import workloads

PRODUCTS = ("matmul", "matmul_odd", "matmul_batched", "conv")
BYTES_PER_PROCESS = 4 << 30


def _teams(on_gpu: bool, seeds: list[int]) -> Iterator[list[crew.Contest]]:
    """Yield the contests in the order of the table, in teams that share what they compile."""
    table = workloads(on_gpu)

    def contests(name: str, variant: str, seeds: list[int]) -> list[crew.Contest]:
        return [WorkloadContest(name, variant, table[name], seed, on_gpu) for seed in seeds]

    for name in table:
        if name == "lstm":  # Unrolled, it takes torch.compile longer than all else.
            for seed in seeds:
                yield contests(name, "", [seed]) + contests(name, "compiled", [seed])
        elif name != "gelu_16M":
            yield contests(name, "", seeds)
        if name == "matmul" and on_gpu:
            yield contests(name, "portable", seeds)
    yield [*contests("gelu_16M", "", [0]), Transfer("upload"), Transfer("download")]
    if on_gpu:
        for variant in ("tf32", "float16"):
            yield [contest for name in PRODUCTS for contest in contests(name, variant, [0])]
        for mode in resnet50.MODES:
            yield [resnet50.ResNetContest(mode, compiled) for compiled in (False, True)]


def lines(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[str]:
    on_gpu = device.kind != "cpu"
    seeds = [0, *(1 + options.seed * options.nearby + i for i in range(options.nearby))]
    teams = list(_teams(on_gpu, seeds))
    names = dict.fromkeys(contest.work for team in teams for contest in team)
    patterns = options.only or ["*"]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise SystemExit(f"--only: no work matches {pattern!r}. There is: {'; '.join(names)}.")
    teams = [[x for x in team if any(fnmatchcase(x.work, p) for p in patterns)] for team in teams]
    teams = [team for team in teams if team]
    teams.insert(0, [Bandwidth(on_gpu)])
    order = [contest for team in teams for contest in team]

    processes = 1
    if on_gpu:
        memory = Bare(device).queue.device.global_mem_size
        processes = max(min(2 * (os.cpu_count() or 1), memory // BYTES_PER_PROCESS), 1)
    print(f"Compiling and checking {len(order)} contests.", file=sys.stderr)
    run, found, start = marks.Run(device.name, on_gpu, []), {}, time.monotonic()
    for contest, result in crew.run(teams, processes):
        found[contest] = result
        run.results = [found[each] for each in order if each in found]
        run.save(options.output / "throughput.json")
        progress = f"{len(found)}/{len(order)} at {time.monotonic() - start:.0f} s"
        print(f"{progress}: {result.work}", file=sys.stderr)
    yield from marks.report(run)
    chart.draw(run, options.output / "throughput.svg")
    if any(result.failure for result in run.results):
        raise SystemExit("Some work failed or gave a wrong result.")
