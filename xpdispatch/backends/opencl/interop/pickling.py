"""What a pickle holds. docs/interop.md describes each format, and none is ever dropped."""

from __future__ import annotations

import contextlib
import warnings
from math import prod
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.array import HOOKS, Array
from xpdispatch.backends.opencl.ops.arguments import available, upload
from xpdispatch.backends.opencl.runtime import Context, get_context
from xpdispatch.backends.opencl.transfer import to_numpy
from xpdispatch.plugin import requested_device

FORMAT: Final = 1


def save(x: Array) -> tuple[Any, ...]:
    """Return an array's state."""
    # Pickle writes an object that it meets twice as a reference. Each of these is new, so that
    # the bytes do not depend on what equal arrays happen to share.
    dtype, shape = f"<{x._dtype.kind}{x._dtype.itemsize}", tuple(iter(x._shape))
    return (FORMAT, dtype, shape, int(x.device.id), to_numpy(x).astype(dtype, copy=False).tobytes())


def _destination(number: int) -> Context:
    if requested_device("opencl") is None:
        with contextlib.suppress(ValueError):
            return get_context(f"opencl:{number}")
    return get_context(None)


def load(x: Array, state: tuple[Any, ...]) -> None:
    """Fill in a blank array."""
    if state[0] != FORMAT:
        raise ValueError(
            f"pickle: this array was saved in format {state[0]!r}, and this xpdispatch reads "
            f"format {FORMAT}. Upgrade xpdispatch."
        )
    _, name, shape, number, data = state
    saved = np.dtype(name)
    if len(data) != prod(shape) * saved.itemsize:
        raise ValueError(f"pickle: {len(data)} bytes are not {saved} of shape {shape}.")
    context = _destination(number)
    dtype = available(context, saved.newbyteorder("="))
    if dtype.itemsize != saved.itemsize:
        warnings.warn(
            f"pickle: {context.device} has no double precision, so {saved} is loaded as {dtype}.",
            RuntimeWarning,
            stacklevel=3,
        )
    loaded = upload("pickle", context, np.frombuffer(data, saved).reshape(shape), dtype)
    x._context, x._node, x._shape, x._dtype = context, loaded._node, loaded._shape, dtype


HOOKS.update(save=save, load=load)
