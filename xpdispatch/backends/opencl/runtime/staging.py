"""Large transfers, by way of a few slabs of pinned host memory.

A card reads and writes pinned memory several times faster than one core can copy it, or fault in
the pages of a new result. So several threads copy one slab while the card works on the next. Only
the caller's thread speaks to the driver, where threads would wait for each other.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

import numpy as np

from xpdispatch.backends.opencl.runtime.connection import Connection
from xpdispatch.backends.opencl.runtime.driver import api, check_not_forked

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Bytes = NDArray[np.uint8]

MIN_BYTES = 12 * 1024**2
"""Below this, waking the threads costs more than they gain on the driver's own copy."""

SLABS = 3
SLAB_BYTES = 32 * 1024**2

PIECE_BYTES = 2 * 1024**2
"""The least that is worth a thread."""

MAX_THREADS = 12


class _Piece:
    """A copy that the first thread to come does, and any other waits for.

    Futures would not do: Ctrl-C can leave their locks held, and exit handlers cannot use them.
    """

    def __init__(self, target: Bytes, source: Bytes) -> None:
        self._arrays = [target, source]
        self._lock = threading.Lock()

    def complete(self) -> None:
        with self._lock:
            if self._arrays:
                np.copyto(self._arrays[0], self._arrays[1])
                self._arrays.clear()  # The caller may be about to close a memory map.


class _Slab:
    """Pinned memory, with the transfer or the copies that last used it."""

    def __init__(self, context: Connection) -> None:
        cl = api()
        buffer = cl.Buffer(context.hardware.context, cl.mem_flags.ALLOC_HOST_PTR, SLAB_BYTES)
        access = cl.map_flags.READ | cl.map_flags.WRITE
        # No command ever uses the buffer: it is OpenCL's only way to ask for pinned memory.
        self.memory: Bytes = cl.enqueue_map_buffer(
            context.queue.handle, buffer, access, 0, (SLAB_BYTES,), np.dtype(np.uint8)
        )[0]
        self.users: list[Callable[[], object]] = []
        """What waits for each. It is listed before it starts, so that Ctrl-C hides none."""

    def wait(self) -> None:
        while self.users:
            self.users[-1]()
            self.users.pop()


class Staging:
    """One device's slabs, which are pinned as they are first needed and then kept."""

    def __init__(self, context: Connection) -> None:
        self._context = context
        self._lock = threading.RLock()
        self._slabs: deque[_Slab] = deque()
        self._may_pin = True
        self._pieces: SimpleQueue[_Piece] = SimpleQueue()
        self._helpers = 0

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
            self._transfer(slab, "Reading", handle.size, read, handle, part, offset + start)

        def empty(slab: _Slab, start: int, part: Bytes) -> None:
            self._copy(slab, target[start : start + part.size], part)

        with self._turn():
            is_done = self._overlap(target.size, fetch, empty)
            for slab in self._slabs:
                slab.wait()
        return is_done

    def _turn(self) -> threading.RLock:
        check_not_forked()  # In a child, a thread that is gone may hold the lock.
        return self._lock

    def _overlap(self, nbytes: int, first: Callable[..., None], then: Callable[..., None]) -> bool:
        """Start two steps on each part in turn, with the next part's first step under way."""
        self._pin(min(SLABS, max(2, -(-nbytes // SLAB_BYTES))))
        if len(self._slabs) < 2:
            return False
        self._start_helpers()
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

    def _start_helpers(self) -> None:
        with contextlib.suppress(RuntimeError):  # The caller does what no thread is there to do.
            while self._helpers < min(MAX_THREADS, _count_cores()) - 1:
                threading.Thread(target=self._help, name="xpdispatch-copy", daemon=True).start()
                self._helpers += 1

    def _help(self) -> None:
        while True:
            self._pieces.get().complete()

    def _transfer(self, slab: _Slab, action: str, nbytes: int, command: Any, *args: Any) -> None:
        context = self._context
        slab.users.append(context.finish)
        slab.users[-1] = context.enqueue(action, nbytes, command, *args, None, False).wait
        context.queue.handle.flush()

    def _copy(self, slab: _Slab, target: Bytes, source: Bytes) -> None:
        count = max(1, min(self._helpers + 1, source.size // PIECE_BYTES))
        step = -(-source.size // count)
        for start in range(0, source.size, step):
            piece = _Piece(target[start : start + step], source[start : start + step])
            slab.users.append(piece.complete)
            if start + step < source.size:  # The last is left to whoever waits for the slab.
                self._pieces.put(piece)


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
