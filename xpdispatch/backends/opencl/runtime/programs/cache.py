"""Program binaries on disk. Whatever goes wrong here costs at worst a rebuild."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from pathlib import Path

from xpdispatch.backends.opencl.runtime.files import is_writable, read_private, write_private
from xpdispatch.backends.opencl.runtime.settings import cache_folder, format_size

SIZE_CAP = 512 * 1024**2

_HEADER = b"xpdispatch program 1\n"
_CHECKSUM_BYTES = 32
# Only files with these names are ever counted or removed.
_OUR_FILE = re.compile(r"[0-9a-f]{64}\.(bin|cl|log|\w+\.tmp)")

_known_size: dict[Path, int] = {}
"""Each folder's size when it was last listed, plus what this process has added."""


def make_key(*parts: str) -> str:
    """Return the file stem for everything that decides a program's binary."""
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()


def contains(key: str) -> bool:
    """Return whether there is an entry, without checking that it is sound."""
    return os.path.exists(cache_folder() / f"{key}.bin")


def load(key: str) -> bytes | None:
    """Return the binary stored under `key`, or None unless it is there, intact and ours."""
    path = cache_folder() / f"{key}.bin"
    data = read_private(path) or b""
    binary = data[len(_HEADER) + _CHECKSUM_BYTES :]
    if data != _entry(key, binary):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # Eviction goes by time of last use.
    return binary


def store(key: str, binary: bytes) -> None:
    """Keep `binary` under `key`, if the folder allows it."""
    _write(key, "bin", _entry(key, binary))


def save_failure(key: str, source: str, log: str) -> Path | None:
    """Keep a failed build's source and log, and return the source's path if that worked."""
    _write(key, "log", log.encode(errors="replace"))
    return _write(key, "cl", source.encode(errors="replace"))


def describe_cache() -> str:
    """Say where the cache is and what it holds."""
    folder = cache_folder()
    files = _list_files(folder)
    programs = sum(path.suffix == ".bin" for _, _, path in files)
    size = format_size(sum(size for _, size, _ in files))
    text = f"{_count(programs, 'program')}, {size} of at most {format_size(SIZE_CAP)}, in {folder}"
    if not is_writable(folder):
        text += (
            "\nThat folder is full or cannot be written, so each process builds again. "
            "Set XPDISPATCH_CACHE_DIR to another."
        )
    return text


def clear_cache() -> str:
    """Remove every cached file, and return a line that says what went."""
    folder = cache_folder()
    files = _list_files(folder)
    removed = []
    for _, size, path in files:
        with contextlib.suppress(OSError):
            path.unlink(missing_ok=True)
            removed.append(size)
    _known_size.pop(folder, None)
    text = f"removed {_count(len(removed), 'file')} ({format_size(sum(removed))}) from {folder}"
    left = len(files) - len(removed)
    return f"{text}; {left} could not be removed: check who may write there" if left else text


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _entry(key: str, binary: bytes) -> bytes:
    return _HEADER + hashlib.sha256(key.encode() + binary).digest() + binary


def _write(key: str, suffix: str, data: bytes) -> Path | None:
    path = cache_folder() / f"{key}.{suffix}"
    try:
        write_private(path, data)
        _keep_under_cap(path.parent, len(data))
    except OSError:
        return None
    return path


def _keep_under_cap(folder: Path, added: int) -> None:
    if folder in _known_size and _known_size[folder] + added <= SIZE_CAP:
        _known_size[folder] += added
        return
    files = sorted(_list_files(folder), reverse=True)
    total = sum(size for _, size, _ in files)
    if total > SIZE_CAP:
        # Going well below the cap spares the next writes a listing.
        while total > SIZE_CAP * 0.8:
            _, size, path = files.pop()
            path.unlink(missing_ok=True)
            total -= size
    _known_size[folder] = total


def _list_files(folder: Path) -> list[tuple[int, int, Path]]:
    """Return the time of last use, the size and the path of each of our files."""
    files = []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):  # Another process may have evicted it.
                if _OUR_FILE.fullmatch(entry.name) and entry.is_file():
                    status = entry.stat()
                    files.append((status.st_mtime_ns, status.st_size, Path(entry.path)))
    return files
