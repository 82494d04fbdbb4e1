"""What becomes of the driver's objects at exit, and in a forked child.

They are never released in either. A child's release waits for threads that are gone, or on NVIDIA
frees what the parent still uses. At exit, a daemon thread's kernel may be using them.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import threading
import time
from typing import Any

from xpdispatch.backends.opencl.runtime.queue import Queue

_kept: list[Any] = []
_queues: list[Queue] = []
_leaving: list[tuple[Any, ...]] = []

# Python empties modules as it exits, but frees nothing that has a reference to spare.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_kept))


def keep(owner: object) -> None:
    """Keep something that holds the driver's objects until the process is gone."""
    _kept.append(owner)


def watch(queue: Queue) -> None:
    """Have a queue drained at exit, and refuse work in a forked child."""
    if not _queues:
        # Handlers run last to first, so this one precedes the removal of PoCL's folder.
        atexit.register(_drain)
        _leaving.extend(_skipping_native_exit_handlers())
    _queues.append(queue)


def _drain() -> None:
    for queue in _queues:
        queue.drain_for_exit()
    if any(thread.daemon for thread in threading.enumerate()):
        time.sleep(0.02)  # One that was waiting for a queue needs a turn to leave pyopencl.


def _disown() -> None:
    for queue in _queues:
        queue.disown()
    for function, *args in _leaving:
        function(*args)


def _skipping_native_exit_handlers() -> list[tuple[Any, ...]]:
    """Return the calls that have C's `exit` flush its streams and leave.

    Mesa's handlers would join threads that a child does not have. The parent looks the functions
    up, since a driver's thread may be inside the dynamic loader at the moment of a fork.
    """
    libc = ctypes.CDLL(None) if hasattr(os, "fork") else None
    if libc is None or not hasattr(libc, "on_exit"):  # glibc's, which passes the status on.
        return []
    return [(libc.on_exit, libc._exit, None), (libc["__cxa_atexit"], libc.fflush, None, None)]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
