"""Files that are private to the user, and that any number of processes may share."""

from __future__ import annotations

import os
import shutil
import stat
import sys
import tempfile
from pathlib import Path


def read_private(path: Path) -> bytes | None:
    """Return a file's bytes, or None if it is unreadable or another user could have written it."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # Opening a pipe would wait for ever.
            return None
        with open(path, "rb") as file:
            return file.read() if _is_private(os.fstat(file.fileno())) else None
    except OSError:
        return None


def make_private_folder(folder: Path) -> None:
    """Make a folder, and the one above it, that only the user can enter."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)


def write_private(path: Path, data: bytes) -> None:
    """Write a file whole, so that nobody ever reads a part of it, or else raise `OSError`."""
    make_private_folder(path.parent)
    descriptor, temporary = tempfile.mkstemp(".tmp", f"{path.stem}.", path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def is_writable(folder: Path, room: int = 1) -> bool:
    """Return whether `room` bytes can be put in `folder`, once it has been made."""
    for path in (folder, *folder.absolute().parents):
        if os.path.exists(path):
            if not (os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK)):
                return False
            total, _, free = shutil.disk_usage(path)
            return free >= room or not total  # Some file systems report no sizes.
    return False


def _is_private(status: os.stat_result) -> bool:
    # On a CPU device a binary is native code, so nobody else may have had the means to write it.
    if sys.platform == "win32":
        return True
    return status.st_uid in (os.geteuid(), 0) and not status.st_mode & 0o022
