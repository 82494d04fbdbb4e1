"""A progress bar for the command line."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CELLS = 20


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Yield a function that shows the share done and a caption, on standard error.

    A terminal has one line, which is redrawn and finally wiped. A log gets a line for each call.
    """
    is_terminal = sys.stderr.isatty()

    def redraw(line: str) -> None:
        width = shutil.get_terminal_size().columns - 1
        print(f"\r{line:<{width}.{width}}", end="\r", file=sys.stderr, flush=True)

    def show(share: float, caption: str) -> None:
        line = f"[{'#' * int(share * _CELLS):.<{_CELLS}}] {share:4.0%} {caption}"
        if is_terminal:
            redraw(line)
        else:
            print(line, file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if is_terminal:
            redraw("")
