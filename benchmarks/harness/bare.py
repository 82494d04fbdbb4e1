"""The device through pyopencl alone: the least that a build, a call or a copy can cost."""

from __future__ import annotations

import numpy as np
import pyopencl as cl

import xpdispatch

SIZE = 1000


class Bare:
    """Two input buffers, an output buffer and a queue, on the same device as ours."""

    def __init__(self, device: xpdispatch.Device) -> None:
        devices = (d for platform in cl.get_platforms() for d in _devices(platform))
        self.context = cl.Context([next(d for d in devices if d.name.strip() == device.name)])
        self.queue = cl.CommandQueue(self.context)
        self.host = np.ones(SIZE, np.float32)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self.buffers = [cl.Buffer(self.context, flags, hostbuf=self.host) for _ in range(3)]

    def build(self, constant: int = 0) -> cl.Kernel:
        source = f"""kernel void add(global float *a, global float *b, global float *c) {{
            c[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)] + {constant};
        }}"""
        return cl.Kernel(cl.Program(self.context, source).build(), "add")

    def call(self, kernel: cl.Kernel) -> None:
        kernel(self.queue, (SIZE,), None, *self.buffers)
        cl.enqueue_copy(self.queue, self.host, self.buffers[-1])


def _devices(platform: cl.Platform) -> list[cl.Device]:
    try:
        return platform.get_devices()
    except cl.Error:  # A driver with no hardware.
        return []
