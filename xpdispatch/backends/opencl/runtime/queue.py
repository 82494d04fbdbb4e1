"""A device's in-order queue, kept to a bounded length."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import os
from collections import deque
from typing import Any, NoReturn

from .driver import FORKED, api
from .hardware import Hardware

BATCH = 64
"""The commands between two flushes. Some drivers start nothing until they are flushed."""

MAX_BATCHES = 8
"""How far the host may run ahead of the device."""

_POLLS = 150
"""About 30 us of polling: longer than a small kernel takes, and nothing beside a large one."""


class Queue:
    """The queue, and the events of what may not have run yet.

    Whoever enqueues a command appends its event to `batch`, and calls `submit` once there are
    `BATCH` of them. The event of a write keeps the host's bytes alive, and dropping it waits.
    """

    __slots__ = ("_inherited", "_polls", "_status", "_submitted", "batch", "handle")

    def __init__(self, hardware: Hardware) -> None:
        self.handle = api().CommandQueue(hardware.context)
        # PoCL's finish sleeps, and waking up is a third of the cost of a small evaluation.
        # The polling does not yield: on a busy machine that gives whole time slices away.
        spare_core = hardware.is_pocl and hardware.handle.max_compute_units > 1
        self._polls = range(_POLLS if spare_core else 0)
        self._status = api().event_info.COMMAND_EXECUTION_STATUS
        self.batch: list[Any] = []
        self._submitted: deque[list[Any]] = deque()
        # Exiting with kernels still queued crashes PoCL.
        atexit.register(lambda: self.settle())  # Looked up late: see _ForkedQueue.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._disown)

    @property
    def is_busy(self) -> bool:
        """Whether anything was enqueued since the last `finish`. A hint, under threads."""
        return bool(self.batch or self._submitted)

    def submit(self) -> None:
        """Start the batch, and wait for the oldest one if too many are under way."""
        batch, self.batch = self.batch, []
        self.handle.flush()
        if batch:
            self._submitted.append(batch)
        if len(self._submitted) > MAX_BATCHES:
            with contextlib.suppress(IndexError):  # Another thread has just finished the queue.
                self._submitted.popleft()[-1].wait()

    def finish(self) -> None:
        """Wait for all that has been enqueued."""
        handle, batch = self.handle, self.batch
        if batch:
            query, status = batch[-1].get_info, self._status
            for _ in self._polls:
                if query(status) <= 0:
                    break
            self.batch = []
        handle.finish()
        if self._submitted:
            self._submitted.clear()

    def settle(self) -> None:
        """Wait as `finish` does, where an error has nobody to go to."""
        with contextlib.suppress(api().Error):
            self.handle.finish()

    def _disown(self) -> None:
        if not isinstance(self, _ForkedQueue):
            self._inherited = self.handle
            # Releasing the parent's queue or events would wait for threads that are gone.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
            self.__class__ = _ForkedQueue


class _ForkedQueue(Queue):
    """What a queue becomes in a forked child, so that other processes pay for no check."""

    __slots__ = ()

    @property
    def handle(self) -> NoReturn:
        raise RuntimeError(FORKED)

    def settle(self) -> None:
        pass
