"""What memory can do: the device's own bandwidth, and copies to and from the host."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl

import xpdispatch
from benchmarks.harness.bare import Bare
from benchmarks.harness.crew import Contest, Result
from benchmarks.harness.timing import GPU_PACE, side_by_side

STREAMS = """
kernel void copy(global VECTOR *a, global VECTOR *b, global VECTOR *c) {
    c[get_global_id(0)] = a[get_global_id(0)];
}
kernel void triad(global VECTOR *a, global VECTOR *b, global VECTOR *c) {
    c[get_global_id(0)] = a[get_global_id(0)] + 3 * b[get_global_id(0)];
}
kernel void load(global VECTOR *a, global VECTOR *b, global VECTOR *c) {
    const VECTOR sum = a[get_global_id(0)] + b[get_global_id(0)];
    if (any(sum < 0)) c[0] = sum;
}
"""
ARRAYS_TOUCHED = {"copy": 2, "triad": 3, "load": 2}
LAUNCHES = 8
TRANSFER_BYTES = 128 << 20


def _bare(xp: Any) -> Bare:
    return Bare(xp.__array_namespace_info__().default_device())


class Bandwidth(Contest):
    """The fastest of three bare streaming kernels, launched back to back."""

    work = "bandwidth"

    def __init__(self, on_gpu: bool) -> None:
        self.nbytes, self.width = (512 << 20, 4) if on_gpu else (32 << 20, 16)

    def prepare(self, xp: Any) -> None:
        self.bare = _bare(xp)
        source = STREAMS.replace("VECTOR", f"float{self.width}")
        self.program = cl.Program(self.bare.context, source).build()

    def measure(self, xp: Any) -> Result:
        context, queue = self.bare.context, self.bare.queue
        nbytes = min(self.nbytes, queue.device.max_mem_alloc_size // 4096 * 4096)
        buffers = [cl.Buffer(context, cl.mem_flags.READ_WRITE, nbytes) for _ in range(3)]
        for buffer in buffers:
            cl.enqueue_fill_buffer(queue, buffer, np.float32(1), 0, nbytes)

        def stream(kernel: cl.Kernel) -> None:
            for _ in range(LAUNCHES):
                kernel(queue, (nbytes // (4 * self.width),), None, *buffers)
            queue.finish()

        kernels = (cl.Kernel(self.program, name) for name in ARRAYS_TOUCHED)
        times = side_by_side(*(partial(stream, kernel) for kernel in kernels), pace=GPU_PACE)
        each = {
            name: t / LAUNCHES / count for (name, count), t in zip(ARRAYS_TOUCHED.items(), times)
        }
        return Result(self.work, times=each, nbytes=nbytes)


class Transfer(Contest):
    """An "upload" or a "download", against a bare pyopencl copy from or to pageable memory.

    Our download makes a new array and pays for its page faults, so its rival does too.
    """

    def __init__(self, work: str) -> None:
        self.work = work

    def prepare(self, xp: Any) -> None:
        self.bare = _bare(xp)
        self.host = np.random.default_rng(0).random(TRANSFER_BYTES // 4, np.float32)
        if not np.array_equal(np.asarray(xp.asarray(self.host)), self.host):
            raise AssertionError("an array came back changed")

    def measure(self, xp: Any) -> Result:
        host, copy = self.host, partial(cl.enqueue_copy, self.bare.queue)
        buffer = cl.Buffer(self.bare.context, cl.mem_flags.READ_WRITE, host.nbytes)

        def upload() -> None:
            copy(buffer, host)
            self.bare.queue.finish()

        def download(out: np.ndarray | None) -> None:
            copy(np.empty_like(host) if out is None else out, buffer)

        upload()
        if self.work == "upload":
            rivals = [lambda: xpdispatch.evaluate(xp.asarray(host)), upload]
        else:
            rivals = [partial(np.asarray, xp.asarray(host)), partial(download, None)]
            rivals.append(partial(download, host))
        times = side_by_side(*rivals, pace=GPU_PACE)
        labels = ("ours", "pageable", "pageable into a used array")
        note = ", ".join(f"{label} {host.nbytes / t / 1e9:.1f}" for label, t in zip(labels, times))
        timed = dict(zip(("ours", "pyopencl"), times))
        return Result(self.work, f"{host.nbytes >> 20} MiB", timed, note=f"GB/s: {note}")
