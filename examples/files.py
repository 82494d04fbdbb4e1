"""Reading a user's file, gzipped or not."""

from __future__ import annotations

import gzip
import zlib
from pathlib import Path


def read_bytes(path: Path) -> bytes:
    """Return a file's contents. The first bytes say whether it is gzipped, since names can lie."""
    try:
        data = path.read_bytes()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise OSError(f"cannot read {path}: its gzip data is damaged or cut short") from None
    except OSError as error:
        raise OSError(f"cannot read {path}: {error.strerror}") from None
