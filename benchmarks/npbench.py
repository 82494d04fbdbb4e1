"""NPBench's CuPy programs with only their import changed, against CuPy on a GPU or NumPy on a CPU.

Each program has a process of its own. They make their inputs and compare their results side by
side, and take turns on the device.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import statistics
import tempfile
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import xpdispatch
from benchmarks.harness.crew import summary
from benchmarks.harness.ports import Port, Program, programs
from benchmarks.harness.timing import duration, markdown, verdict

PEER_LIMIT = 4.0
"""The seconds in which the peer must finish a preset, or else the next is used."""

OUR_LIMIT = 60.0
TIMING, LEAST_RUNS = 0.4, 3
"""Warm runs are repeated for so many seconds, and if quick so often. The best counts."""

GPU_MEAN, GPU_LEAST, CPU_MEAN = 2.0, 0.8, 0.5
COLD_MARK = 5.0

_turn: Any = contextlib.nullcontext()


class Outcome(NamedTuple):
    name: str
    preset: str = ""
    ours: float = 0.0
    theirs: float = 0.0
    failure: str = ""


class OutOfTime(BaseException):
    """No program catches it."""


@contextlib.contextmanager
def _within(seconds: float) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise OutOfTime(f"over {seconds:g} s")

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _best(port: Port, inputs: dict[str, Any]) -> float:
    end, times = time.perf_counter() + TIMING, [port.run(inputs)[0]]
    # Repeated work earns kernels of its own, so one run may be mostly a build.
    while time.perf_counter() < end or (len(times) < LEAST_RUNS and sum(times) < PEER_LIMIT):
        times.append(port.run(inputs)[0])
    return min(times)


def _join(turn: Any) -> None:
    global _turn
    _turn = turn


def _contest(program: Program, peer_name: str, presets: list[str]) -> Outcome:
    try:
        with xpdispatch.fallback("error"):
            peer, ours = Port(program, peer_name), Port(program, "xpdispatch")
            inputs = {preset: program.inputs(preset) for preset in presets}
            with _turn:
                for preset in presets:
                    limit = OUR_LIMIT if preset == presets[-1] else PEER_LIMIT
                    with contextlib.suppress(OutOfTime), _within(limit):
                        wanted = peer.run(inputs[preset])[1]
                        break
                with _within(OUR_LIMIT):
                    wanted, theirs = peer.fetch(wanted), _best(peer, inputs[preset])
                    peer.release()
                    got, mine = ours.fetch(ours.run(inputs[preset])[1]), _best(ours, inputs[preset])
                    ours.release()
    except (Exception, OutOfTime) as error:
        return Outcome(program.name, failure=summary(error))
    failure = "" if program.agrees(got, wanted) else "the results differ"
    return Outcome(program.name, preset, mine, theirs, failure)


def _first_run_excess(task: tuple[Program, str]) -> float:
    """Return how much longer than the second a process's first run takes, with no caches."""
    program, preset = task
    with tempfile.TemporaryDirectory() as folder:
        for name in ("XPDISPATCH_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"):
            os.environ[name] = os.path.join(folder, name)
        port, inputs = Port(program, "xpdispatch"), program.inputs(preset)
        return port.run(inputs)[0] - port.run(inputs)[0]


def lines(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[str]:
    if options.npbench is None:
        raise SystemExit("npbench: pass --npbench with a checkout of spcl/npbench.")
    on_gpu, patterns = device.kind != "cpu", options.only or ["*"]
    peer, presets = "cupy" if on_gpu else "numpy", options.presets or ["L", "S"][not on_gpu :]
    chosen = [
        p for p in programs(Path(options.npbench)) if any(fnmatchcase(p.name, x) for x in patterns)
    ]
    if not chosen:
        raise SystemExit(f"npbench: {options.npbench} has no CuPy program that matches {patterns}.")
    spawn, outcomes = multiprocessing.get_context("spawn"), []

    def cells(outcome: Outcome) -> tuple[str, ...]:
        outcomes.append(outcome)
        if outcome.failure:
            return outcome.name, "", "", "", "", outcome.failure
        ratio = outcome.theirs / outcome.ours
        times = duration(outcome.ours), duration(outcome.theirs)
        return *outcome[:2], *times, f"{ratio:.3g}", verdict(ratio, GPU_LEAST if on_gpu else None)

    workers = max((os.cpu_count() or 1) // 2, 1) if on_gpu else 1
    with spawn.Pool(
        workers, _join, (spawn.Lock(),), maxtasksperchild=1 if on_gpu else None
    ) as pool:
        found = pool.imap(partial(_contest, peer_name=peer, presets=presets), chosen)
        yield from markdown(("npbench", "preset", "ours", peer, "ratio", "mark"), map(cells, found))
    right = {each.name: each for each in outcomes if not each.failure}
    mean = statistics.geometric_mean([x.theirs / x.ours for x in right.values()] or [float("nan")])
    yield ""
    yield (
        f"{len(right)} of {len(chosen)} agree. The geometric mean is {mean:.2f}, "
        f"against a mark of {verdict(mean, GPU_MEAN if on_gpu else CPU_MEAN)}."
    )
    if options.cold:
        tasks = [(each, right[each.name].preset) for each in chosen if each.name in right]
        with spawn.Pool(workers, maxtasksperchild=1) as pool:
            excess = sorted(zip(pool.map(_first_run_excess, tasks, 1), right), reverse=True)
        late = sum(seconds > COLD_MARK for seconds, _ in excess)
        listed = ", ".join(f"{name} {seconds:.1f} s" for seconds, name in excess)
        yield f"With empty caches, {late} first runs take over {COLD_MARK:g} s longer: {listed}."
    if len(right) < len(chosen):
        raise SystemExit("Some programs failed or gave a wrong result.")
