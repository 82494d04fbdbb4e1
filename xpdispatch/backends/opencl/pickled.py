"""The function that pickles name. It never moves, and importing it needs no OpenCL."""

from __future__ import annotations

import warnings
from math import prod
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.dtypes import WITHOUT_FP64
from xpdispatch.backends.opencl.runtime import NoDeviceError
from xpdispatch.plugin import dtype_named, namespace

FORMAT: Final = 2


def load(version: int, *saved: Any) -> Any:
    """Return a pickled array on an OpenCL device or, where none can hold it, as an ndarray."""
    if version != FORMAT:
        raise ValueError(
            f"pickle: this array was saved in format {version!r}, and this xpdispatch reads "
            f"format {FORMAT}. Upgrade xpdispatch."
        )
    dtype, shape, number, kind, data = saved
    dtype = dtype_named(dtype)
    if len(data) != prod(shape) * dtype.itemsize:
        raise ValueError(f"pickle: {len(data)} bytes are not {dtype} of shape {shape}.")
    values = np.frombuffer(data, dtype).reshape(shape)
    try:
        namespace("opencl")
        from xpdispatch.backends.opencl.interop.pickling import destination, place

        context = destination(number, kind)
    except (ImportError, NoDeviceError):
        cure = "`xpdispatch doctor` says what to install."
        return _left_on_host(values, "there is no usable OpenCL device", cure)
    if not context.fp64 and values.dtype in WITHOUT_FP64:
        cure = "Convert it to single precision, and move it with xpdispatch.to_device."
        return _left_on_host(values, f"{context.device} has no double precision", cure)
    return place(context, values)


def _left_on_host(values: np.ndarray[Any, Any], cause: str, cure: str) -> np.ndarray[Any, Any]:
    warnings.warn(
        f"pickle: {cause}, so an OpenCL array of {values.dtype.name} is loaded as a NumPy array. "
        f"{cure}",
        RuntimeWarning,
        stacklevel=3,
    )
    return values.astype(values.dtype.newbyteorder("="))
