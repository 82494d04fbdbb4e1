"""The `xpdispatch` command."""

from __future__ import annotations

import argparse
import os
import platform
import sys
from collections import Counter
from collections.abc import Sequence
from typing import get_args

import numpy as np

from xpdispatch import __version__
from xpdispatch._cli.progress import progress_bar
from xpdispatch._core.backend import Backend, Finding
from xpdispatch._core.fallback import VARIABLE as FALLBACK_VARIABLE
from xpdispatch._core.fallback import current_policy
from xpdispatch._core.placement import devices, requested_device, resolve_device
from xpdispatch._core.registry import Route, coverage
from xpdispatch._plugins.discovery import backend_names, discover, find_plugin, load_backend
from xpdispatch._plugins.libraries import LIBRARIES
from xpdispatch._plugins.overrides import VARIABLE, active_overrides, load_overrides
from xpdispatch.ops.table import OPS


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    arguments = _parser().parse_args(argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. This keeps the flush at exit quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        print(f"xpdispatch {arguments.command}: {error}", file=sys.stderr)
        return 1
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("xpdispatch", description="Inspect xpdispatch's backends.")
    parser.add_argument("--version", action="version", version=f"xpdispatch {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    doctor = commands.add_parser("doctor", help="test each device, and say how to mend faults")
    doctor.add_argument(
        "--report",
        nargs="?",
        const="xpdispatch-report.txt",
        metavar="FILE",
        help="also write what a bug report needs, with no personal data, to a file",
    )
    doctor.set_defaults(run=_doctor)

    listing = commands.add_parser("devices", help="list the usable devices and their specs")
    listing.set_defaults(run=_devices)

    ops = commands.add_parser("ops", help="show how each backend computes each op")
    ops.add_argument("backends", nargs="*", metavar="BACKEND", help="by default, all")
    ops.add_argument("--only", choices=get_args(Route), help="just the ops computed this way")
    ops.add_argument("--markdown", action="store_true", help="print a Markdown table")
    ops.set_defaults(run=_ops)

    check = commands.add_parser("check", help="compare each op of a backend with NumPy")
    check.add_argument("backend", metavar="BACKEND", help="a name, or a device such as opencl:cpu")
    check.add_argument(
        "--ops",
        nargs="+",
        default=["*"],
        metavar="PATTERN",
        help="just these, such as 'fft.*', or 'x.*' for the array's indexing and operators",
    )
    check.add_argument("--quick", action="store_true", help="use fewer dtypes and layouts")
    check.add_argument("--verbose", action="store_true", help="list every failure in full")
    check.add_argument("--traceback", action="store_true", help="show where each error arose")
    check.set_defaults(run=_check)

    tune = commands.add_parser(
        "tune", help="find the fastest tile sizes for a device, and save them"
    )
    tune.add_argument("device", nargs="?", default="opencl", metavar="DEVICE", help="a device spec")
    instead = tune.add_mutually_exclusive_group().add_argument
    for action, text in (("show", "print the saved sizes"), ("reset", "go back to the defaults")):
        instead(f"--{action}", action="store_const", dest="action", const=action, help=text)
    tune.set_defaults(run=_tune, action="search")

    cache = commands.add_parser("cache", help="show or clear the cache of built programs")
    cache.add_argument("action", nargs="?", choices=("show", "clear"), default="show")
    cache.set_defaults(run=_cache)
    return parser


def _doctor(arguments: argparse.Namespace) -> int:
    python = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    said: list[str] = []

    def say(text: str) -> None:
        print(text, flush=True)
        said.append(text)

    say(f"xpdispatch {__version__}, numpy {np.__version__}, {python}")
    plugins, problems = discover()
    healthy = True
    names = [*plugins, *(name for name in problems if name not in plugins)] or ["numpy"]
    for name in [*names, *filter(os.environ.get, (FALLBACK_VARIABLE, VARIABLE))]:
        say(f"\n{name}")
        findings = _examine(name)
        if name in plugins and name in problems:
            findings.append(Finding(False, problems[name]))
        for ok, text in findings:
            say(f"  {'' if ok else 'PROBLEM: '}" + text.replace("\n", "\n      "))
            healthy &= ok
    say("\nAll backends work." if healthy else "\nSome backends need attention.")
    if arguments.report is not None:
        from xpdispatch._cli.bug_report import write_report

        write_report(arguments.report, "\n".join(said))
        print(
            f"Wrote {arguments.report}. It is sent nowhere: read it, and attach it to your report."
        )
    return 0 if healthy else 1


def _examine(name: str) -> list[Finding]:
    findings: list[Finding] = []
    try:
        if name == FALLBACK_VARIABLE:
            return [Finding(True, f"sets the policy {current_policy()!r}")]
        if name == VARIABLE:
            active_overrides()
            return [Finding(True, f"switches on {os.environ[VARIABLE]}")]
        plugin = find_plugin(name)
        if plugin.backend is not None:
            findings += load_backend(name).diagnose()
            if device := requested_device(name):
                findings.append(Finding(True, f"XPDISPATCH_DEVICE selects {device}"))
        load_overrides(name)
        for backend, ops in plugin.overrides.items():
            findings.append(_override_finding(backend, ", ".join(ops)))
    except Exception as error:  # A backend may fail in any way, and the others are still wanted.
        findings.append(Finding(False, str(error) or type(error).__name__))
    return findings


def _override_finding(backend: str, ops: str) -> Finding:
    if backend in (names := backend_names()):
        return Finding(True, f"can override on {backend}: {ops}")
    return Finding(
        False,
        f"overrides {ops} on {backend!r}, but there is no such backend. "
        f"Install it, or mend the name to one of {', '.join(names)}.",
    )


def _devices(_: argparse.Namespace) -> int:
    found = devices()
    _print_table([("device", "kind", "name"), *((str(d), d.kind, d.name) for d in found)])
    for name in sorted({*backend_names(), *discover().problems} - {d.backend for d in found}):
        print(f"{name} has no usable device; `xpdispatch doctor` says why.", file=sys.stderr)
    return 0


def _ops(arguments: argparse.Namespace) -> int:
    named = {name.lower(): load_backend(name.lower()) for name in arguments.backends}
    backends = named or _loadable(backend_names())
    routes = {name: coverage(backend) for name, backend in backends.items()}
    public = [name for name, op in OPS.items() if op.is_public]
    rows = [(op, *(column[op] for column in routes.values())) for op in public]
    rows = [row for row in rows if arguments.only is None or arguments.only in row[1:]]
    if arguments.markdown:
        header = [("op", *routes), ("---",) * (1 + len(routes))]
        for row in [*header, *((f"`{op}`", *rest) for op, *rest in rows)]:
            print(f"| {' | '.join(row)} |")
        return 0
    _print_table([("op", *routes), *rows])
    print()
    for name, column in routes.items():
        counts = Counter(column.values())
        print(f"{name}: " + ", ".join(f"{counts[route]} {route}" for route in get_args(Route)))
        if "__getattr__" in backends[name].attributes():
            print(f"{name}: names beyond these and NumPy's aliases are its own, and not portable")
    return 0


def _check(arguments: argparse.Namespace) -> int:
    from xpdispatch._cli.check.report import check, lines, matching

    names = matching(arguments.ops)
    device = resolve_device("BACKEND", arguments.backend)
    active_overrides()
    dtypes = load_backend(device.backend).dtypes(device)
    print(f"{device} ({device.name}), on {', '.join(dtypes)}", flush=True)
    report = check(device, names, quick=arguments.quick)
    print(*lines(report, verbose=arguments.verbose, tracebacks=arguments.traceback), sep="\n")
    return 1 if report.causes else 0


def _tune(arguments: argparse.Namespace) -> int:
    device = resolve_device("DEVICE", arguments.device)
    try:
        with progress_bar() as progress:
            report = load_backend(device.backend).tune(device, arguments.action, progress)
    except KeyboardInterrupt:
        print("Interrupted. `xpdispatch tune --show` prints what was saved.", file=sys.stderr)
        return 130
    print(report or f"{device} has nothing to tune.")
    return 0


def _cache(arguments: argparse.Namespace) -> int:
    # The other libraries keep no cache of ours, and are slow to import.
    for name, backend in _loadable([x for x in backend_names() if x not in LIBRARIES]).items():
        text = backend.clear_cache() if arguments.action == "clear" else backend.describe_cache()
        if text is not None:
            print(f"{name}: {text}")
    return 0


def _loadable(names: Sequence[str]) -> dict[str, Backend]:
    """Return the backends that load, and say on standard error why the others do not."""
    backends = {}
    for name in names:
        try:
            backends[name] = load_backend(name)
        except Exception as error:
            print(f"{name} is left out: {error}", file=sys.stderr)
    return backends


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
