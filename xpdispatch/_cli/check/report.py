"""Checking a device, and reporting on it within a screen."""

from __future__ import annotations

import fnmatch
import sys
import textwrap
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

from xpdispatch._cli.check.cases import Failure, cases, run
from xpdispatch._cli.check.causes import Cause, causes
from xpdispatch._cli.check.library_departures import known_departures
from xpdispatch._cli.check.table import CALLS, OBJECT_CALLS
from xpdispatch._cli.progress import progress_bar
from xpdispatch._core.backend import Departure
from xpdispatch._core.device import Device
from xpdispatch._core.dispatch import use_device
from xpdispatch._core.fallback import fallback
from xpdispatch._core.profile import profile
from xpdispatch._plugins.discovery import load_backend
from xpdispatch.ops.table import OPS

_WIDTH = 100
_CAUSES_SHOWN = 5
"""Each takes up to four lines, so that a report has under 30."""


@dataclass
class Report:
    """What `check` found. `departures` has the ops in which each was met."""

    ops: int = 0
    calls: int = 0
    causes: list[Cause] = field(default_factory=list)
    failures: dict[str, list[Failure]] = field(default_factory=dict)
    departures: dict[Departure, dict[str, None]] = field(default_factory=dict)
    not_run: list[str] = field(default_factory=list)
    on_host: set[str] = field(default_factory=set)


def matching(patterns: Sequence[str]) -> list[str]:
    """Return the ops, and the members of the array, that match any of some patterns."""
    names = [*(name for name, op in OPS.items() if op.is_public), *OBJECT_CALLS]
    matches = {pattern: fnmatch.filter(names, pattern) for pattern in patterns}
    for pattern, found in matches.items():
        if not found:
            raise ValueError(f"no op matches {pattern!r}. `xpdispatch ops` lists them.")
    chosen = list(dict.fromkeys(name for found in matches.values() for name in found))
    if lacking := [name for name in chosen if name not in CALLS and name not in OBJECT_CALLS]:
        raise ValueError(f"there is no call to check {', '.join(lacking)} with.")
    return chosen


def check(device: Device, names: Sequence[str], *, quick: bool = False) -> Report:
    """Make every call of these ops on a device."""
    backend, report = load_backend(device.backend), Report()
    known = known_departures(backend)
    dtypes = backend.dtypes(device)
    with (
        progress_bar() if sys.stderr.isatty() else nullcontext() as show,
        warnings.catch_warnings(action="ignore"),
        fallback("allow"),
        use_device(device),
    ):
        for number, name in enumerate(names):
            if show:
                show(number / len(names), name)
            with profile() as counts:
                outcomes = [run(case, device, known) for case in cases(name, dtypes, quick=quick)]
            report.on_host.update(counts.fallbacks)
            report.ops += bool(outcomes)
            report.calls += len(outcomes)
            report.not_run += [] if outcomes else [name]
            for failure in filter(None, outcomes):
                if departure := next(filter(failure.is_listed, known), None):
                    report.departures.setdefault(departure, {})[name] = None
                else:
                    report.failures.setdefault(name, []).append(failure)
        report.causes = causes(report.failures, device)
    return report


def lines(report: Report, *, verbose: bool, tracebacks: bool) -> Iterator[str]:
    """Yield a report's text: all of it if `verbose`, and else what fits on a screen."""
    cut = (lambda line: line) if verbose else _cut
    shown = report.causes if verbose else report.causes[:_CAUSES_SHOWN]
    for cause in shown:
        yield from map(cut, _explained(cause, report, verbose))
        if tracebacks and (error := next((x.error for x in cause.failures if x.error), None)):
            yield textwrap.indent("".join(traceback.format_exception(error)).rstrip(), "    ")
    if rest := [cause.failures[0].case.call.op for cause in report.causes[len(shown) :]]:
        yield cut(f"{len(rest)} more causes: {', '.join(rest)}")
    if report.departures and (verbose or not report.causes):
        yield "The library's own departures:"
        for departure, ops in report.departures.items():
            yield cut(f"  {departure.reason} ({', '.join(ops)})")
    if report.not_run:
        yield cut(f"Not run, for want of a dtype: {', '.join(report.not_run)}")
    if report.on_host:
        yield cut(f"Ran on the host: {', '.join(sorted(report.on_host))}")
    yield f"{_counted(report.ops, 'op')}, {report.calls:,} calls. {_verdict(report)}"
    if report.causes and not (verbose or tracebacks):
        yield "--verbose lists every failure, and --traceback shows where errors arose."


def _explained(cause: Cause, report: Report, verbose: bool) -> Iterator[str]:
    first, count = cause.failures[0], len(cause.failures)
    yield f"{cause.role}, {_counted(count, 'failure')}: {first}"
    yield f"    {first.symptom}"
    for words, ops in (("The same goes for", cause.alike), ("It may explain", cause.callers)):
        if ops:
            yield f"    {words} {_counted(len(ops), 'op')}: {', '.join(ops)}"
    if verbose:
        others = (each for name in cause.alike + cause.callers for each in report.failures[name])
        yield from (f"    {each}: {each.symptom}" for each in (*cause.failures[1:], *others))


def _verdict(report: Report) -> str:
    if report.causes:
        ops, count = _counted(len(report.failures), "op"), _counted(len(report.causes), "cause")
        return f"Differences from NumPy in {ops}, from {count}."
    return f"All agree with NumPy{', but for those departures' * bool(report.departures)}."


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _cut(line: str) -> str:
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."
