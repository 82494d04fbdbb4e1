"""What `xpdispatch doctor --report` writes. Nothing in it says who the user is."""

from __future__ import annotations

import contextlib
import getpass
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Final

_PACKAGES: Final = ("xpdispatch", "numpy", "pyopencl", "pluggy", "array-api-compat")
_SETTINGS: Final = ("XPDISPATCH_", "POCL_", "OCL_ICD_", "RUSTICL_", "PYOPENCL_")
_CHECKED: Final = ("add", "divide", "exp", "sum", "argmax", "take", "sort", "cumulative_sum")
_TIMEOUT_SECONDS: Final = 600

_FOLDERS: Final = re.compile(r"(?<![\w.)])(?:[A-Za-z]:|~)?[/\\](?:[^\s/\\'\",:;]*[/\\])+")
"""All of an absolute path but its last part."""


def write_report(path: str, findings: str) -> None:
    """Write the doctor's findings, with versions, settings and two short runs on OpenCL."""
    with open(path, "w", encoding="utf-8") as file:  # A bad path fails before the long part.
        sections = {
            "Versions": "\n".join(_versions()),
            "Settings": "\n".join(_settings()) or "none",
            "doctor": findings,
            "check": _output_of("xpdispatch", "check", "opencl", "--quick", "--ops", *_CHECKED),
            "Survey": _output_of("xpdispatch._cli.short_survey"),
        }
        file.write(
            anonymous("".join(f"## {name}\n\n{text}\n\n" for name, text in sections.items()))
        )


def anonymous(text: str) -> str:
    """Return text without folders, and without the names of the user and the machine."""
    home = os.path.expanduser("~")
    # These first, since a space in one would end `_FOLDERS` early.
    known = home, os.getcwd(), sys.prefix, os.environ.get("XPDISPATCH_CACHE_DIR", "")
    for folder in sorted(known, key=len, reverse=True):
        if Path(folder).name and os.path.isabs(folder):
            text = re.sub(rf"{re.escape(folder.rstrip(os.sep))}(?!\w)", "/<folder>", text)
    text = _FOLDERS.sub(".../", text)
    host = platform.node()
    names = {host: "<host>", host.partition(".")[0]: "<host>", Path(home).name: "<user>"}
    with contextlib.suppress(KeyError, OSError):  # A container's user may have no name.
        names[getpass.getuser()] = "<user>"
    for name in filter(None, names):
        word = rf"(?<![a-z0-9<]){re.escape(name)}(?![a-z0-9>])"
        text = re.sub(word, names[name], text, flags=re.IGNORECASE)
    return text


def _versions() -> Iterator[str]:
    yield f"{platform.python_implementation()} {platform.python_version()}"
    yield f"{platform.platform()}, {os.cpu_count()} cores"
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            yield f"{package} {metadata.version(package)}"


def _settings() -> Iterator[str]:
    for name, value in sorted(os.environ.items()):
        if name.startswith(_SETTINGS):
            is_path = name.endswith("_DIR") or "/" in value or "\\" in value
            yield f"{name}={'<a path>' if is_path else value}"


def _output_of(*command: str) -> str:
    """Run a module in a process of its own, which a faulty driver is free to crash."""
    print(f"Running {' '.join(command[:3])} ...", flush=True)
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-u", "-m", *command],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as timeout:
        output, ending = timeout.stdout or b"", f"It was stopped after {_TIMEOUT_SECONDS} s."
    else:
        output = child.stdout
        ending = f"It ended with status {child.returncode}." if child.returncode else ""
    return f"{output.decode(errors='replace')}{ending}".strip()
