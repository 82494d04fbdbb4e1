"""Buffers that pass, with no copy, between this runtime and other users of OpenCL."""

from __future__ import annotations

from typing import Any, NamedTuple

from xpdispatch.backends.opencl.runtime.context import Context, open_contexts
from xpdispatch.backends.opencl.runtime.driver import api
from xpdispatch.backends.opencl.runtime.memory import Buffer


class Strided(NamedTuple):
    """An array as other libraries describe one. Strides and offset count bytes."""

    shape: tuple[int, ...]
    dtype: Any
    strides: tuple[int, ...]
    offset: int


def _alias(pointer: int, owner: object) -> Any:
    """Return another `pyopencl.Buffer` for a `cl_mem`, which keeps `owner` alive."""
    handle = api().Buffer.from_int_ptr(pointer, retain=True)
    handle.owner = owner
    return handle


def pointer_of(buffer: Buffer) -> int:
    """Return a buffer's `cl_mem`."""
    return int(buffer.handle.int_ptr)


def borrow(pointer: int, owner: object) -> tuple[Context, Buffer]:
    """Return a buffer for a `cl_mem` that `owner` keeps valid, or raise `BufferError`."""
    cl, handle = api(), _alias(pointer, owner)
    if handle.flags & ~(cl.mem_flags.READ_WRITE | _placement_flags()):
        raise BufferError("its buffer's flags restrict reading or writing")
    for context in open_contexts():
        if context.hardware.context == handle.context:
            return context, context.pool.borrow(handle)
    raise BufferError(
        "its buffer belongs to an OpenCL context that is not xpdispatch's, and contexts share no "
        "memory. Make it on the queue of an array from xpdispatch.opencl.to_pyopencl"
    )


def _placement_flags() -> int:
    flags = api().mem_flags
    return int(flags.USE_HOST_PTR | flags.ALLOC_HOST_PTR | flags.COPY_HOST_PTR)


def make_pyopencl_array(context: Context, buffer: Buffer, where: Strided) -> Any:
    """Return a `pyopencl.array.Array` on the context's own queue."""
    from pyopencl.array import Array

    data = _alias(pointer_of(buffer), buffer)
    shape, dtype, strides, offset = where
    return Array(context.queue.handle, shape, dtype, data=data, strides=strides, offset=offset)


def open_pyopencl_array(array: Any) -> tuple[Context, Buffer, Strided]:
    """Wait for a `pyopencl.array.Array`, and return its memory."""
    cl = api()
    from pyopencl.array import Array

    if not isinstance(array, Array):
        raise TypeError(f"got a {type(array).__name__}, not a pyopencl.array.Array")
    where = Strided(tuple(map(int, array.shape)), array.dtype, array.strides, int(array.offset))
    data: Any = array.base_data
    if data is None:  # pyopencl gives an empty array no buffer to tell its context by.
        data = cl.Buffer(array.context, cl.mem_flags.READ_WRITE, 1)
    if not isinstance(data, cl.MemoryObjectHolder):
        raise BufferError("it lies in shared virtual memory, not in a buffer")
    context, buffer = borrow(data.int_ptr, data)
    array.finish()
    if array.queue is not None:
        array.queue.finish()
    return context, buffer, where
