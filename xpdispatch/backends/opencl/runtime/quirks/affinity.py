"""Gives each of PoCL's worker threads a core of its own, on Linux.

The workers sleep between kernels, and Linux often wakes two of them on one core. A kernel of about
a millisecond then takes twice as long. PoCL's own `POCL_AFFINITY` counts cores from 0, whichever
ones the process may use, and in a container it can abort.

One worker then shares a core with Python. Were it to take that core whenever it woke, each launch
would cost Python 20 us in place of 7, so the workers become batch threads, which wait their turn.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Collection
from itertools import cycle

from xpdispatch.backends.opencl.runtime.hardware import Hardware


def native_threads() -> set[int]:
    """Return the process's threads that are not Python's, where the system lists them."""
    try:
        found = {int(name) for name in os.listdir("/proc/self/task")}
    except OSError:
        return set()
    return found - {thread.native_id for thread in threading.enumerate()}


def spread(started: set[int], listed: Collection[Hardware]) -> None:
    """Pin the threads that loading the drivers started, if they are PoCL's and fill the cores.

    With fewer workers than cores, several processes would all crowd onto the same ones.
    """
    if not started or "POCL_AFFINITY" in os.environ:
        return
    cores = sorted(os.sched_getaffinity(0))
    is_alone = all(each.is_pocl and each.kind == "cpu" for each in listed)
    workers = max((each.handle.max_compute_units for each in listed), default=0)
    # PoCL 7 has one more thread, for callbacks. Workers start in a row, so no two share a core.
    if is_alone and workers == len(cores) and len(started) - workers in (0, 1):
        with contextlib.suppress(OSError):
            for thread, core in zip(sorted(started), cycle(cores)):
                os.sched_setaffinity(thread, {core})
                os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))
