"""What a pickle holds. Every later version reads the format in docs/reference/interop.md."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.dtypes import is_bfloat16
from xpdispatch.backends.opencl.ops.arguments import upload
from xpdispatch.backends.opencl.runtime import Context, get_context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.transfer import to_numpy
from xpdispatch.plugin import requested_device


def saved(x: Array) -> tuple[Any, ...]:
    """Return what a pickle holds after its format's number."""
    # Pickle writes an object that it meets twice as a reference. Each of these is new, or else
    # is the device's own, so that the bytes do not depend on what equal arrays happen to share.
    dtype, shape = f"<{x._dtype.kind}{x._dtype.itemsize}", tuple(iter(x._shape))
    if is_bfloat16(x._dtype):
        dtype = x._dtype.name
    data = to_numpy(x).astype(dtype, copy=False).tobytes()
    return dtype, shape, int(x.device.id), x.device.kind, data


def destination(number: int, kind: str) -> Context:
    """Return where an array loads that was saved on a device of this number and kind."""
    if requested_device("opencl") is None:
        with contextlib.suppress(ValueError):
            context = get_context(f"opencl:{number}")
            # Another machine's second GPU may have the number of this one's CPU.
            if kind == context.device.kind:
                return context
    return get_context(None)


def place(context: Context, values: np.ndarray[Any, Any]) -> Array:
    """Upload saved elements."""
    return upload("pickle", context, values)
