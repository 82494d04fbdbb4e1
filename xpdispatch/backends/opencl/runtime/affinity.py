"""Gives each of PoCL's worker threads a core of its own, on Linux.

The workers sleep between kernels, and Linux often wakes two of them on one core. A kernel of about
a millisecond then takes twice as long. PoCL's own `POCL_AFFINITY` counts cores from 0, whichever
ones the process may use, and in a container it can abort.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterable
from pathlib import Path

from .hardware import Hardware


def unnamed_threads() -> set[int]:
    """Return the threads that are not Python's and kept their parent's name, as PoCL's do."""
    try:
        own_name = Path("/proc/thread-self/comm").read_bytes()
        names = Path("/proc/self/task").glob("*/comm")
        found = {int(name.parent.name) for name in names if name.read_bytes() == own_name}
    except OSError:
        return set()
    return found - {thread.native_id for thread in threading.enumerate()}


def spread(started: set[int], listed: Iterable[Hardware]) -> None:
    """Pin the threads that loading the drivers started, if they are PoCL's and one for each core.

    With fewer, several processes would all crowd onto the same cores.
    """
    if not started or "POCL_AFFINITY" in os.environ:
        return
    cores = sorted(os.sched_getaffinity(0))
    workers = [h.handle.max_compute_units for h in listed if h.is_pocl and h.kind == "cpu"]
    if len(started) == len(cores) == max(workers, default=0):
        with contextlib.suppress(OSError):
            for thread, core in zip(sorted(started), cores, strict=True):
                os.sched_setaffinity(thread, {core})
