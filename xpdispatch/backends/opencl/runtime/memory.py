"""Device memory, pooled by size class.

A block goes back to the pool while kernels that use it may still be queued. That is safe because
its next user joins the same in-order queue. Nothing here takes a lock, since the garbage collector
may drop a buffer on any thread at any moment: a list's `append` and `pop` are atomic.
"""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import ref

import numpy as np

from xpdispatch.backends.opencl.runtime.driver import (
    api,
    check_not_forked,
    error_name,
    is_exhaustion,
    is_forked,
)
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.queue import Queue
from xpdispatch.backends.opencl.runtime.quirks import lifetime
from xpdispatch.backends.opencl.runtime.settings import format_size


class MemoryInfo(NamedTuple):
    """A device's memory, in bytes."""

    in_use: int
    """Held by arrays and by pending work."""
    pooled: int
    """Idle, and kept for reuse."""
    peak: int
    """The most that has been in use."""
    limit: int
    """The most that may be in use."""


class Memory:
    """At least `nbytes` of device memory, as a kernel's argument."""

    __slots__ = ("__weakref__", "_idle", "_pool", "_size", "address", "handle", "host", "nbytes")

    nbytes: int
    handle: Any
    """The `pyopencl.Buffer`."""
    host: Any
    """A memoryview of the same bytes if the device computes in host memory, or else None."""
    address: int
    """Where work that is held back from the queue finds it, or 0 if there is no such work."""
    _size: int
    _pool: Pool
    _idle: list[tuple[Any, Any]] | None


class Buffer(Memory):
    """Memory that returns to the pool when this is dropped."""

    __slots__ = ()

    def detach(self) -> None:
        """Keep this memory from being reused, because code that we do not see may hold it."""
        self._idle = None

    def __del__(self) -> None:
        try:
            pool, idle, size = self._pool, self._idle, self._size
        except AttributeError:  # Ctrl-C arrived while it was being filled in.
            return
        pool.in_use -= size
        if idle is None:
            pool.release([self.handle])
            return
        idle.append((self.handle, self.host))
        pool.pooled += size
        if pool.pooled > pool.cap:
            # All of it goes, or stale sizes would crowd out the ones now in demand.
            pool.release_idle()


class Pool:
    """One device's blocks of memory, in use and idle."""

    __slots__ = (
        "_device_label",
        "_exact",
        "_hardware",
        "_host_blocks",
        "_idle",
        "_in_host_memory",
        "_largest",
        "_owners",
        "_queue",
        "cap",
        "hoarders",
        "in_use",
        "limit",
        "peak",
        "pooled",
    )

    def __init__(self, hardware: Hardware, device_label: str, queue: Queue, limit: int | None):
        memory: int = hardware.handle.global_mem_size
        self._hardware = hardware
        self._device_label = device_label
        self._queue = queue
        self._idle: dict[int, list[tuple[Any, Any]]] = {}
        self._largest: int = hardware.handle.max_mem_alloc_size
        # Oclgrind exists to catch access out of bounds, which spare bytes would hide.
        self._exact = hardware.platform == "Oclgrind"
        # PoCL's CPU devices compute in the very memory that they are handed. A transfer is then
        # a plain copy, with no 20 us trip to a worker thread, and NumPy's allocator brings huge
        # pages.
        self._in_host_memory = (
            hardware.is_pocl and hardware.kind == "cpu" and hardware.handle.host_unified_memory
        )
        # The driver cannot put off the freeing of such memory, so each block is held here until
        # the queue has drained. Ctrl-C can then at worst leak one.
        self._host_blocks: dict[int, Any] = {}
        self._owners: dict[int, ref[Buffer]] = {}
        """The buffer that last took each block."""
        self.limit = min(limit or memory, memory)
        # The memory of a CPU or an integrated GPU is also the rest of the program's.
        self.cap = memory * 3 // 4 if hardware.has_own_memory else memory // 4
        self.in_use = self.pooled = self.peak = 0
        self.hoarders: set[Callable[[], None]] = set()
        """Each lets go of buffers that it holds only to save time."""

    def allocate(self, nbytes: int) -> Buffer:
        """Return uninitialised memory."""
        # Eight size classes to an octave waste at most an eighth. No driver takes zero bytes.
        if nbytes <= 4096:
            size = (nbytes + 255) & ~255 or 256
        else:
            spare = (1 << (nbytes.bit_length() - 4)) - 1
            size = (nbytes + spare) & ~spare
        try:
            idle = self._idle[size]
            handle, host = idle.pop()
            self.pooled -= size
        except LookupError:
            idle = None
        if idle is None:
            size, (handle, host) = self._create(nbytes, size)
            idle = None if self._exact else self._idle.setdefault(size, [])
        buffer = Buffer()
        buffer.handle = handle
        buffer.host = host
        buffer.nbytes = nbytes
        buffer.address = 0
        buffer._size = size
        buffer._idle = idle
        buffer._pool = self
        self._owners[id(handle)] = ref(buffer)
        self.in_use = in_use = self.in_use + size
        if in_use > self.peak:
            if in_use > self.limit:  # Another thread took the room while the block was made.
                buffer.detach()
                del buffer
                raise self.exhausted(nbytes)
            self.peak = in_use
        return buffer

    def borrow(self, handle: Any) -> Buffer:
        """Return a buffer for other code's memory, which is neither counted nor reused."""
        buffer = Buffer()
        buffer.handle, buffer.host, buffer.nbytes = handle, None, handle.size
        buffer._size, buffer._idle, buffer._pool, buffer.address = 0, None, self, 0
        return buffer

    def set_aside(self, nbytes: int) -> Buffer:
        """Return memory for the backend's own lasting use, which is not counted."""
        check_not_forked()
        handle, host = self._new_block(nbytes)
        buffer = self.borrow(handle)
        buffer.host = host
        return buffer

    def adopt(self, buffer: Buffer, handle: Any) -> None:
        """Note that a buffer has taken over another's block."""
        self._owners[id(handle)] = ref(buffer)

    def release_hoarded(self) -> None:
        """Take back the buffers that no array needs."""
        for let_go in self.hoarders.copy():
            let_go()

    def release_idle(self) -> None:
        """Hand every idle block back to the driver."""
        handles = []
        for size, idle in self._idle.copy().items():
            with contextlib.suppress(IndexError):
                while True:
                    handles.append(idle.pop()[0])
                    self.pooled -= size
        self._queue.settle()  # A driver frees nothing that queued work still uses.
        self.release(handles)

    def release(self, handles: list[Any]) -> None:
        """Let go of blocks that are in neither a buffer nor the pool."""
        for handle in handles:
            self._owners.pop(id(handle), None)
        if is_forked():
            lifetime.keep(handles)
        elif self._in_host_memory:
            self._queue.settle()
            for handle in handles:
                self._host_blocks.pop(id(handle), None)  # A borrowed one is not there.

    def make_room_after(self, error: Any) -> None:
        """Release the idle blocks if a pyopencl error may be for want of memory, or else raise it.

        NVIDIA's driver allocates a buffer at its first use, so any command can run out.
        """
        if not is_exhaustion(error) and error_name(error) != "OUT_OF_RESOURCES":
            raise error
        self._reclaim()

    def info(self) -> MemoryInfo:
        """Return the counters."""
        return MemoryInfo(self.in_use, self.pooled, self.peak, self.limit)

    def exhausted(self, wanted: int, cause: str = "") -> MemoryError:
        """Return the error for `wanted` bytes that cannot be had."""
        sizes = [f"{n:,} bytes ({format_size(n)})" for n in (wanted, self.in_use, self.limit)]
        return MemoryError(
            f"Out of memory on {self._device_label}: {sizes[0]} wanted, {sizes[1]} in use, "
            f"{sizes[2]} allowed.{cause} Drop some arrays or work in smaller pieces; "
            "XPDISPATCH_OPENCL_MEMORY_LIMIT sets what is allowed, up to the device's memory."
        )

    def _reclaim(self) -> None:
        gc.collect()
        self.release_idle()

    def _recount(self) -> None:
        """Stop counting buffers whose `__del__` was cut short by Ctrl-C."""
        counted = self.in_use
        buffers = (reference() for reference in self._owners.copy().values())
        live = sum(buffer._size for buffer in buffers if buffer is not None)
        if self.in_use == counted:  # Or else another thread has been at work.
            self.in_use = live

    def _create(self, nbytes: int, size: int) -> tuple[int, tuple[Any, Any]]:
        check_not_forked()
        if nbytes <= self.limit < self.in_use + nbytes:
            gc.collect()  # Cycles, such as an earlier error's traceback, may hold arrays.
            self.release_hoarded()
            if self.limit < self.in_use + nbytes:
                self._recount()
        if self._exact or self.in_use + size > self.limit or nbytes <= self._largest < size:
            size = max(nbytes, 1)
        if self.in_use + size > self.limit:
            raise self.exhausted(nbytes)
        if self.in_use + self.pooled + size > self.limit:
            self.release_idle()
        for attempt in (size, max(nbytes, 1)):  # The rounding may be all that does not fit.
            try:
                return attempt, self._new_block(attempt)
            except MemoryError:
                refusal = "the host has too little"
                self._reclaim()
            except api().Error as error:
                refusal = error_name(error)
                self.make_room_after(error)
        if size > self._largest:
            refusal = f"one buffer may hold {format_size(self._largest)}"
        raise self.exhausted(nbytes, f" The driver refused: {refusal}.")

    def _new_block(self, size: int) -> tuple[Any, Any]:
        cl = api()
        flags = cl.mem_flags.READ_WRITE
        if not self._in_host_memory:
            return cl.Buffer(self._hardware.context, flags, size), None
        alignment = self._hardware.handle.mem_base_addr_align // 8
        raw = np.empty(size + alignment, np.uint8)
        start = -raw.ctypes.data % alignment
        host = raw[start : start + size]
        handle = cl.Buffer(self._hardware.context, flags | cl.mem_flags.USE_HOST_PTR, 0, host)
        self._host_blocks[id(handle)] = handle
        return handle, host.data
