"""A device's in-order queue, kept to a bounded length."""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from collections.abc import Iterable
from typing import Any, NoReturn

from xpdispatch.backends.opencl.runtime.advice import reset_advice
from xpdispatch.backends.opencl.runtime.driver import FORKED, api, status_name
from xpdispatch.backends.opencl.runtime.hardware import Hardware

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

    __slots__ = (
        "_checked",
        "_device_label",
        "_failure",
        "_polls",
        "_reset_advice",
        "_status",
        "_submitted",
        "batch",
        "handle",
    )

    def __init__(self, hardware: Hardware, device_label: str) -> None:
        self.handle = api().CommandQueue(hardware.context)
        # PoCL's finish sleeps, and waking up is a third of the cost of a small evaluation.
        # The polling does not yield: on a busy machine that gives whole time slices away.
        spare_core = hardware.is_pocl and hardware.handle.max_compute_units > 1
        self._polls = range(_POLLS if spare_core else 0)
        self._status = api().event_info.COMMAND_EXECUTION_STATUS
        self._device_label = device_label
        self._reset_advice = reset_advice(hardware)
        self._failure = 0
        # NVIDIA refuses a command at once, or else fails all that follow it.
        self._checked = slice(-1 if hardware.is_nvidia else 0, None)
        self.batch: list[Any] = []
        self._submitted: deque[list[Any]] = deque()

    @property
    def is_busy(self) -> bool:
        """Whether anything was enqueued since the last `finish`. A hint, under threads."""
        return bool(self.batch or self._submitted)

    def submit(self) -> None:
        """Start the batch, and wait for the oldest one if too many are under way."""
        batch, self.batch = self.batch, []
        if batch:
            self._submitted.append(batch)
        self.handle.flush()
        if len(self._submitted) > MAX_BATCHES:
            with contextlib.suppress(IndexError):  # Another thread has just finished the queue.
                oldest = self._submitted.popleft()
                with contextlib.suppress(api().Error):  # The status says more.
                    oldest[-1].wait()
                self._note_failures(oldest)

    def finish(self) -> None:
        """Wait for all that has been enqueued, and raise if any command was ever abandoned."""
        handle, batch = self.handle, self.batch
        if batch:
            query, status = batch[-1].get_info, self._status
            for _ in self._polls:
                if query(status) <= 0:
                    break
            self.batch = []
        earlier: Iterable[list[Any]] = ()
        if self._submitted:
            earlier, self._submitted = self._submitted.copy(), deque()
        handle.finish()
        for events in earlier:
            self._note_failures(events)
        self._note_failures(batch)
        if self._failure:
            self.fail(self._failure)

    def fail(self, status: int) -> NoReturn:
        """Raise, now and at every later `finish`, that a command was not carried out."""
        self._failure = self._failure or status
        raise RuntimeError(
            f"Queued work failed on {self._device_label} with {status_name(self._failure)}, "
            "so its arrays may hold wrong values. Restart the process; "
            f"`xpdispatch doctor` tests the driver.{self._reset_advice}"
        )

    def settle(self) -> None:
        """Wait as `finish` does, where an error has nobody to go to."""
        with contextlib.suppress(api().Error):
            self.handle.finish()

    def drain_for_exit(self) -> None:
        """Wait for the queue, and from now on for each command: exiting under one crashes PoCL."""
        if type(self) is Queue:
            self.__class__ = _ExitingQueue
            self.settle()

    def disown(self) -> None:
        """Refuse all use, in a forked child."""
        if type(self) is not _ForkedQueue:
            self.__class__ = _ForkedQueue

    def _note_failures(self, events: list[Any]) -> None:
        # clFinish succeeds though a command was abandoned: only its event has the error.
        status = self._status
        for event in events[self._checked]:
            if event.get_info(status) < 0:
                self._failure = self._failure or event.get_info(status)


# A queue changes its class, so that in the usual case a launch pays for no check.


class _Awaited(list[Any]):
    def append(self, event: Any) -> None:
        event.wait()


class _ExitingQueue(Queue):
    """Serves the exit handlers that run after ours, and ends daemon threads."""

    __slots__ = ()

    @property
    def handle(self) -> Any:
        # Python is about to stop such a thread, and inside pyopencl that aborts the process.
        if threading.current_thread().daemon:
            raise SystemExit
        return vars(Queue)["handle"].__get__(self)

    @property
    def batch(self) -> list[Any]:
        return _Awaited()

    @batch.setter
    def batch(self, events: list[Any]) -> None:
        pass


class _ForkedQueue(Queue):
    __slots__ = ()

    @property
    def handle(self) -> NoReturn:
        raise RuntimeError(FORKED)

    def settle(self) -> None:
        pass
