"""Large transfers, by way of a few slabs of pinned host memory.

A card reads and writes pinned memory several times faster than one core can copy it, or fault in
the pages of a new result. So several threads copy one slab while the card works on the next. Only
the caller's thread speaks to the driver, where threads would wait for each other.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .driver import api

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .context import Context

    Bytes = NDArray[np.uint8]

MIN_BYTES = 12 * 1024**2
"""Below this, waking the threads costs more than they gain on the driver's own copy."""

SLABS = 3
SLAB_BYTES = 32 * 1024**2

PIECE_BYTES = 2 * 1024**2
"""The least that is worth a thread."""

MAX_THREADS = 12


class _Slab:
    """Pinned memory, with the transfer or the copies that last used it."""

    def __init__(self, context: Context) -> None:
        cl = api()
        buffer = cl.Buffer(context.hardware.context, cl.mem_flags.ALLOC_HOST_PTR, SLAB_BYTES)
        access = cl.map_flags.READ | cl.map_flags.WRITE
        # No command ever uses the buffer: it is OpenCL's only way to ask for pinned memory.
        self.memory: Bytes = cl.enqueue_map_buffer(
            context.queue.handle, buffer, access, 0, (SLAB_BYTES,), np.dtype(np.uint8)
        )[0]
        self.users: list[Callable[[], object]] = []
        """A function to wait for each."""

    def wait(self) -> None:
        while self.users:
            self.users.pop()()


class Staging:
    """One device's slabs, which are pinned as they are first needed and then kept."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.RLock()
        self._slabs: deque[_Slab] = deque()
        self._may_pin = True
        self._is_tidy = True
        self._threads = min(MAX_THREADS, _count_cores())
        self._copiers = self._new_copiers()

    def upload(self, handle: Any, data: memoryview) -> bool:
        """Enqueue the writing of `data`, which may then change. False if nothing can be pinned."""
        source, write = np.frombuffer(data, np.uint8), api()._enqueue_write_buffer

        def fill(slab: _Slab, start: int, part: Bytes) -> None:
            self._copy(slab, part, source[start : start + part.size])

        def send(slab: _Slab, start: int, part: Bytes) -> None:
            self._transfer(slab, "Uploading", source.size, write, handle, part, start)

        with self._turn():
            return self._overlap(source.size, fill, send)

    def download(self, handle: Any, offset: int, out: memoryview) -> bool:
        """Fill `out` from a buffer. False if nothing can be pinned."""
        target, read = np.frombuffer(out, np.uint8), api()._enqueue_read_buffer

        def fetch(slab: _Slab, start: int, part: Bytes) -> None:
            self._transfer(slab, "Reading", target.size, read, handle, part, offset + start)

        def empty(slab: _Slab, start: int, part: Bytes) -> None:
            self._copy(slab, target[start : start + part.size], part)

        with self._turn():
            is_done = self._overlap(target.size, fetch, empty)
            for slab in self._slabs:
                slab.wait()
        return is_done

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self._context.queue.handle  # noqa: B018  A forked child raises before it meets the lock.
        with self._lock:
            if not self._is_tidy:  # After Ctrl-C, a slab may have users that it does not list.
                self._copiers.shutdown()
                self._copiers = self._new_copiers()
                self._context.finish()
            self._is_tidy = False
            yield
            self._is_tidy = True

    def _overlap(self, nbytes: int, first: Callable[..., None], then: Callable[..., None]) -> bool:
        """Start two steps on each part in turn, with the next part's first step under way."""
        self._pin(min(SLABS, max(2, -(-nbytes // SLAB_BYTES))))
        if len(self._slabs) < 2:
            return False
        behind = None
        for start in range(0, nbytes, SLAB_BYTES):
            self._slabs.rotate()
            slab = self._slabs[0]
            slab.wait()
            ahead = (slab, start, slab.memory[: nbytes - start])
            first(*ahead)
            if behind:
                behind[0].wait()
                then(*behind)
            behind = ahead
        if behind:
            behind[0].wait()
            then(*behind)
        return True

    def _pin(self, count: int) -> None:
        try:
            while self._may_pin and len(self._slabs) < count:
                self._slabs.append(_Slab(self._context))
        except api().Error:
            self._may_pin = False

    def _transfer(self, slab: _Slab, action: str, nbytes: int, command: Any, *args: Any) -> None:
        slab.users.append(self._context.enqueue(action, nbytes, command, *args, None, False).wait)
        self._context.queue.handle.flush()

    def _copy(self, slab: _Slab, target: Bytes, source: Bytes) -> None:
        pieces = max(1, min(self._threads, source.size // PIECE_BYTES))
        step = -(-source.size // pieces)
        for start in range(0, source.size, step):
            pair = [target[start : start + step], source[start : start + step]]
            copy: Callable[[], object] = partial(_copy_and_let_go, pair)
            if start + step < source.size:  # The last is left to whoever waits for the slab.
                try:
                    copy = self._copiers.submit(copy).result
                except RuntimeError:  # Python is exiting, or can start no more threads.
                    self._copiers.shutdown()  # The task may have been queued all the same.
            slab.users.append(copy)

    def _new_copiers(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self._threads, "xpdispatch-copy")


def _copy_and_let_go(pair: list[Bytes]) -> None:
    # A thread holds its task a moment longer, when the caller may be closing a memory map.
    if pair:
        np.copyto(pair.pop(0), pair.pop())


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
