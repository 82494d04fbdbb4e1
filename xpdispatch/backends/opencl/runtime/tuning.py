"""The tuning file of docs/guide/tuning.md. A bad one means the defaults and a warning."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

from xpdispatch.backends.opencl.runtime.files import (
    make_private_folder,
    read_private,
    write_private,
)
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.settings import cache_folder
from xpdispatch.backends.opencl.runtime.traits import Choice

FORMAT = 1

Devices = dict[str, dict[str, Choice]]


def tuning_file() -> Path:
    """Return where the file is, or would be."""
    return cache_folder() / "tuning.json"


def saved_choices(hardware: Hardware) -> dict[str, Choice]:
    """Return a device's entries."""
    try:
        return _read().get(_key(hardware), {})
    except ValueError as error:
        warnings.warn(
            f"The tuning file {tuning_file()} {error}, so the default tile sizes are used. "
            "`xpdispatch tune` writes a new one, and `xpdispatch tune --reset` an empty one.",
            RuntimeWarning,
            stacklevel=2,
        )
        return {}


def save_choices(hardware: Hardware, changes: Mapping[str, Choice | None]) -> None:
    """Set some of a device's entries, or with None remove them, and keep all the others."""
    path = tuning_file()
    try:
        with _locked(path.parent):
            try:
                devices = _read()
            except ValueError:  # It may be another version's, or worth mending.
                os.replace(path, path.with_suffix(".json.old"))
                devices = {}
            merged = {**devices.pop(_key(hardware), {}), **changes}
            if entries := {name: dict(choice) for name, choice in merged.items() if choice}:
                devices[_key(hardware)] = {**entries}
            text = json.dumps({"format": FORMAT, "devices": devices}, indent=2, sort_keys=True)
            write_private(path, f"{text}\n".encode())
    except OSError as error:
        raise OSError(
            f"cannot write {path}: {error.strerror or error}. Make room or mend the permissions "
            "there, or set XPDISPATCH_CACHE_DIR to another folder."
        ) from None


def _key(hardware: Hardware) -> str:
    return f"{hardware.platform}: {hardware.name}"


def _read() -> Devices:
    """Return every device's entries, or raise a `ValueError` that says what the file is."""
    path = tuning_file()
    if not os.path.exists(path):
        return {}
    data = read_private(path)
    if data is None:
        raise ValueError("cannot be read, or could have been written by another user")
    try:
        saved = json.loads(data)
    except (ValueError, RecursionError):
        raise ValueError("is damaged") from None
    version = saved.get("format") if isinstance(saved, dict) else None
    if type(version) is int and version != FORMAT:
        raise ValueError(f"has format {version}, and this xpdispatch reads format {FORMAT}")
    if version != FORMAT or not _holds_integers(saved.get("devices"), depth=3):
        raise ValueError("is damaged")
    devices: Devices = saved["devices"]
    return devices


def _holds_integers(value: object, depth: int) -> bool:
    if not depth:
        return type(value) is int
    return isinstance(value, dict) and all(_holds_integers(x, depth - 1) for x in value.values())


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other writers out, so that none loses another's entries. Readers need no lock."""
    make_private_folder(folder)
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            with contextlib.suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
