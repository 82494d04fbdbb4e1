"""The function that pickles name. It never moves, and importing it needs no OpenCL."""

from __future__ import annotations

import warnings
from math import prod
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.hooks import HOOKS
from xpdispatch.backends.opencl.runtime import NoDeviceError
from xpdispatch.plugin import namespace

FORMAT: Final = 2


def load(version: int, *saved: Any) -> Any:
    """Return a pickled array on an OpenCL device or, where there is none, as an ndarray."""
    check_format(version, FORMAT)
    dtype, shape, number, kind, data = saved
    values = elements(dtype, shape, data)
    try:
        namespace("opencl")  # Fills in the hooks.
        context = HOOKS["destination"](number, kind)
    except (ImportError, NoDeviceError):
        warnings.warn(
            "pickle: there is no usable OpenCL device, so an OpenCL array is loaded as a NumPy "
            "array. `xpdispatch doctor` says what to install.",
            RuntimeWarning,
            stacklevel=2,
        )
        return values.astype(values.dtype.newbyteorder("="))
    return HOOKS["place"](context, values)


def check_format(version: object, expected: int) -> None:
    """Refuse a pickle from a later xpdispatch."""
    if version != expected:
        raise ValueError(
            f"pickle: this array was saved in format {version!r}, and this xpdispatch reads "
            f"formats 1 to {FORMAT}. Upgrade xpdispatch."
        )


def elements(dtype: str, shape: tuple[int, ...], data: bytes) -> np.ndarray[Any, Any]:
    """Return a view of a pickle's bytes."""
    saved = np.dtype(dtype)
    if len(data) != prod(shape) * saved.itemsize:
        raise ValueError(f"pickle: {len(data)} bytes are not {saved} of shape {shape}.")
    return np.frombuffer(data, saved).reshape(shape)
