"""The survey's tables: the worst ratios first, and a summary by family."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import Any

from benchmarks.harness.timing import duration, markdown
from benchmarks.survey.trials import Trial
from benchmarks.survey.uses import family

_MARKS = {True: (0.6, 2), False: (0.4, 1.2)}
"""For large inputs, against NumPy and against a GPU's peers: the least ratio, and the mean."""


def best_peer(trial: Trial) -> str:
    return min((name for name in trial.times if name != "ours"), key=trial.times.__getitem__)


def ratio(trial: Trial) -> float:
    return trial.times[best_peer(trial)] / trial.times["ours"]


def is_large(trial: Trial) -> bool:
    """Return whether it computes on large arrays. A view of one costs what a small call does."""
    return bool(trial.elements and trial.launches)


def record(trial: Trial, device_name: str = "") -> dict[str, Any]:
    """Return a trial's figures, as JSON can hold them."""
    kept = ("op", "text", "launches", "in_kernels", "times", "omission", "failure", "seconds")
    found = {"device": device_name, "family": family(trial.op), "large": is_large(trial)}
    return found | {name: getattr(trial, name) for name in kept}


def lines(trials: Sequence[Trial]) -> Iterator[str]:
    timed = sorted((x for x in trials if len(x.times) > 1 and not x.failure), key=ratio)
    large, small = [x for x in timed if is_large(x)], [x for x in timed if not is_large(x)]
    least, mean = _MARKS["NumPy" in trials[0].peers]
    for title, rows in (("large", large), ("small, or no launch", small)):
        if rows:
            heads = (title, "launches", "in them", "ours", "peer", "its time", "ratio")
            yield from markdown(heads, map(_cells, rows))
    yield "\nA peer with a * has no such function, and runs our formula on its own ops."

    def summary(name: str) -> list[str]:
        ours, others = ([x for x in xs if name in ("all", family(x.op))] for xs in (large, small))
        worst = f"{ratio(ours[0]):.2f} `{ours[0].op}`" if ours else ""
        missed = sum(ratio(x) < least for x in ours)
        return [name, str(len(ours)), _mean(ours), str(missed), worst, _mean(others)]

    heads = ("family", "large", "geometric mean", f"under {least}", "worst", "mean of the small")
    yield from markdown(heads, map(summary, [*sorted({family(x.op) for x in timed}), "all"]))
    yield f"\nThe marks for large inputs are a mean of {mean}, and no ratio under {least}."
    for omission in sorted({x.omission for x in trials} - {""}):
        ops = sorted({x.op for x in trials if x.omission == omission})
        yield f"\nNot timed, as the variant {omission}: {', '.join(ops)}."
    yield from (f"Failed: {x.text or x.op}: {x.failure}" for x in trials if x.failure)


def _cells(trial: Trial) -> tuple[str, ...]:
    peer = best_peer(trial)
    ours, theirs = duration(trial.times["ours"]), duration(trial.times[peer])
    launches = str(trial.launches), duration(trial.in_kernels) if trial.launches else ""
    return f"`{trial.text}`", *launches, ours, peer, theirs, f"{ratio(trial):.2f}"


def _mean(trials: Sequence[Trial]) -> str:
    return f"{geometric_mean(map(ratio, trials)):.2f}" if trials else ""
