"""The speed marks, and the tables that judge a run by them."""

from __future__ import annotations

import json
import statistics
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness.crew import Result
from benchmarks.harness.timing import duration, markdown, verdict

FORMAT = 1


class Mark(NamedTuple):
    """The least ratio of a peer's time to ours, on every shape. The peer is the best, or named."""

    ratio: float
    peer: str | None = None


FUSED = ("gelu", "adam", "softmax", "layer_norm", "column_var", "add_transposed", "distances")
ONE_GRAPH = ("long_formula", "laplacian", "bags", "stack")
MEMORY_BOUND = (*FUSED[:-1], "laplacian", "stack", "scan", "gelu_16M")
MEAN = "geometric mean of the first seven"

GPU_MARKS = {
    **dict.fromkeys(FUSED, Mark(0.85)),
    MEAN: Mark(1.1),
    **dict.fromkeys(ONE_GRAPH, Mark(0.9)),
    "matmul": Mark(1.1),
    "matmul, portable": Mark(0.8),
    "matmul_odd": Mark(0.9),
    "matmul_batched": Mark(0.7),
    "conv": Mark(0.9),
    "sort": Mark(0.5),
    "scan": Mark(0.7),
    "lstm": Mark(2, "CuPy"),
    "lstm, compiled": Mark(1, "torch.compile"),
    "gelu_16M": Mark(8, "CuPy"),
    **dict.fromkeys(("upload", "download"), Mark(3)),
    **dict.fromkeys(("resnet50_inference", "resnet50_inference, compiled"), Mark(0.9)),
    **dict.fromkeys(("resnet50_training", "resnet50_training, compiled"), Mark(0.7)),
}
CPU_MARKS = {
    **dict.fromkeys(FUSED, Mark(1)),
    MEAN: Mark(4),
    **dict.fromkeys(ONE_GRAPH, Mark(2)),
    **dict.fromkeys(("matmul", "matmul_odd", "matmul_batched"), Mark(0.7)),
    "sort": Mark(0.3),
    "scan": Mark(1),
    "gelu_16M": Mark(4),
}


class Standing(NamedTuple):
    """One piece of work on all its shapes, the nominal one first."""

    work: str
    peer: str
    ratios: list[float]
    mark: float | None


@dataclass
class Run:
    """All the figures of one run, from which the tables and the chart are made."""

    device: str
    on_gpu: bool
    results: list[Result]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> Run:
        saved = json.loads(path.read_text())
        if saved.get("format") != FORMAT:
            raise ValueError(f"{path} is not in format {FORMAT}; run the benchmark again")
        return cls(saved["device"], saved["on_gpu"], [Result(**x) for x in saved["results"]])

    def by_work(self) -> dict[str, list[Result]]:
        """Return the results of each piece of work that failed on no shape."""
        left_out = {"bandwidth", *(result.work for result in self.results if result.failure)}
        works: dict[str, list[Result]] = {}
        for result in self.results:
            if result.work not in left_out:
                works.setdefault(result.work, []).append(result)
        return works

    def bandwidth(self) -> float | None:
        """Return the limit in bytes a second."""
        found = [x for x in self.results if x.work == "bandwidth" and x.times]
        return found[0].nbytes / min(found[0].times.values()) if found else None

    def standings(self) -> dict[str, Standing]:
        marks = GPU_MARKS if self.on_gpu else CPU_MARKS
        standings: dict[str, Standing] = {}
        for work, results in self.by_work().items():
            mark = marks.get(work)
            peers = [_rival(result, mark and mark.peer) for result in results]
            if all(peers):
                ratios = [x.times[peer] / x.times["ours"] for x, peer in zip(results, peers)]
                # A GPU's marks say nothing of NumPy, which stands in when every peer is absent.
                applies = mark and not (self.on_gpu and peers[0].startswith("NumPy"))
                applies = applies and mark.peer in (None, peers[0])
                standings[work] = Standing(work, peers[0], ratios, mark.ratio if applies else None)
            if work == FUSED[-1] and all(name in standings for name in FUSED):
                seven = [standings[name] for name in FUSED]
                means = list(map(statistics.geometric_mean, zip(*(x.ratios for x in seven))))
                applies = all(x.mark for x in seven)
                standings[MEAN] = Standing(MEAN, "", means, marks[MEAN].ratio if applies else None)
        return standings


def _rival(result: Result, preferred: str | None) -> str:
    peers = {name: seconds for name, seconds in result.times.items() if name != "ours"}
    return preferred if preferred in peers else min(peers, key=peers.__getitem__, default="")


def report(run: Run) -> Iterator[str]:
    """Yield the lines of the tables, in Markdown."""
    versions = {name: v for x in run.results for name, v in x.versions.items() if v}
    yield f"{run.device}. Peers: {', '.join(map(' '.join, versions.items())) or 'none'}."
    if limit := run.bandwidth():
        yield f"The bandwidth limit, by the fastest bare kernel, is {limit / 1e9:,.1f} GB/s."
    standings = run.standings()
    heads = (
        "work",
        "ours",
        "peer",
        "its time",
        "ratio",
        "on nearby shapes",
        "mark",
        "of the limit",
    )
    yield from markdown(heads, (_judgement(run, each) for each in standings.values()))
    if errors := list(_errors(run)):
        heads = ("error against float64, on each shape", "ours", "PyTorch's", "ours is no greater")
        yield from markdown(heads, errors)
    yield from _times(run)
    yield ""
    judged = [each for each in standings.values() if each.mark]
    missed = [each.work for each in judged if min(each.ratios) < each.mark]
    yield f"{len(judged) - len(missed)} of {len(judged)} speed marks hold on every shape."
    if missed:
        yield f"Missed: {'; '.join(missed)}."
    yield from (f"Failed: {x.work}: {x.failure}" for x in run.results if x.failure)


def _judgement(run: Run, standing: Standing) -> tuple[str, ...]:
    work, peer, ratios, mark = standing
    ours = theirs = share = ""
    if work != MEAN:
        nominal, limit = run.by_work()[work][0], run.bandwidth()
        ours, theirs = duration(nominal.times["ours"]), duration(nominal.times[peer])
        if limit and work in MEMORY_BOUND:
            share = f"{nominal.nbytes / nominal.times['ours'] / limit:.0%}"
    first, *nearby = (f"{ratio:.2f}" for ratio in ratios)
    return work, ours, peer, theirs, first, ", ".join(nearby), verdict(min(ratios), mark), share


def _errors(run: Run) -> Iterator[tuple[str, ...]]:
    for work, results in run.by_work().items():
        if all("PyTorch" in result.errors for result in results):
            ours, theirs = ([x.errors[name] for x in results] for name in ("ours", "PyTorch"))
            holds = all(mine <= other for mine, other in zip(ours, theirs))
            columns = (", ".join(f"{error:.1e}" for error in each) for each in (ours, theirs))
            yield work, *columns, "yes" if holds else "no"


def _times(run: Run) -> Iterator[str]:
    results = [result for each in run.by_work().values() for result in each]
    names = list(dict.fromkeys(name for result in results for name in result.times))

    def cells(x: Result) -> tuple[str, ...]:
        times = (duration(x.times[name]) if name in x.times else "" for name in names)
        return x.work, x.size, *times, x.note

    return markdown(("every time", "size", *names, ""), map(cells, results))
