"""Arrays whose buffers other code holds too, and the conversions to and from pyopencl."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.backends.opencl.engine.faults import raise_first
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.layout import Layout, span
from xpdispatch.backends.opencl.graph.node import stored
from xpdispatch.backends.opencl.ops.arguments import as_arrays, as_dtype
from xpdispatch.backends.opencl.ops.calls import uninitialised
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.runtime.sharing import (
    Strided,
    make_pyopencl_array,
    open_pyopencl_array,
)
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.indirect import Indirect


def first_byte(x: Array) -> int:
    """Return where an array begins in its buffer. That reads any index on the device."""
    storage = x._shared()
    layout = storage.direct(x._layout) if isinstance(storage, Indirect) else x._layout
    return layout.offset * x.itemsize


def export(x: Array) -> tuple[Buffer, Strided]:
    """Compute an array, and return memory that it will stay in for good."""
    if not x.size:
        return x._context.allocate(0), Strided(x._shape, x._dtype, x.strides, 0)
    if log := recording():
        raise log.refuse(
            "exports an array's memory, or views it as another dtype",
            "Return the array, and do that outside",
        )
    node = x._shared().root.export()
    if node.faults is not None:
        raise_first(x._context, node.faults)
    return node.buffer, Strided(x._shape, x._dtype, x.strides, first_byte(x))


def adopt(op_name: str, context: Context, buffer: Buffer, where: Strided) -> Array:
    """Return an array that lies in other code's buffer, or raise `BufferError`."""
    shape, dtype = where.shape, as_dtype(op_name, where.dtype, context)
    if 0 in shape:
        return uninitialised(context, shape, dtype)
    size = dtype.itemsize
    strides = [0 if n == 1 else int(stride) for n, stride in zip(shape, where.strides)]
    if not where.dtype.isnative or any(step % size for step in (*strides, where.offset)):
        raise BufferError(f"its elements are not whole, aligned, little-endian {dtype} values")
    layout = Layout(shape, tuple(stride // size for stride in strides), where.offset // size)
    (low, high), length = span(layout), buffer.nbytes // size
    if low < 0 or high >= length:
        raise BufferError(f"it reaches elements {low} to {high} of a buffer that holds {length}")
    whole = Array._of(context, stored(buffer, (length,), dtype))
    whole._shared().root.is_exported = True
    return whole._view(layout)


def to_pyopencl(x: Array, /) -> Any:
    """Return a `pyopencl.array.Array` that shares the memory of `x`.

    It is on the queue that xpdispatch uses, so the work of both runs in the order of the calls.
    From now on, ops on `x` and its views run at once.
    """
    (x,) = as_arrays("to_pyopencl", x)
    return make_pyopencl_array(x._context, *export(x))


def from_pyopencl(array: Any, /) -> Any:
    """Return an array that shares the memory of a `pyopencl.array.Array`.

    Raises:
        ValueError: The memory cannot be shared, as when it belongs to another OpenCL context.
    """
    try:
        return adopt("from_pyopencl", *open_pyopencl_array(array))
    except BufferError as error:
        raise ValueError(
            f"from_pyopencl: cannot share this array: {error}. xp.asarray(array.get()) copies it."
        ) from None
    except TypeError as error:
        raise TypeError(f"from_pyopencl: {str(error).removeprefix('from_pyopencl: ')}") from None


def asnumpy(x: Any, /) -> np.ndarray[Any, Any]:
    """Return an array's values as an ndarray, as CuPy's function does. An ndarray is not copied."""
    return np.asarray(x)
