"""Where commands go: straight to a device, or by way of a recording that keeps them."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Final

from xpdispatch.backends.opencl.runtime import Context

RECORDING: Final[ContextVar[Any]] = ContextVar("xpdispatch_opencl_recording", default=None)
"""The `compiled.log.Log` in which `compile` keeps this thread's commands, if any."""

recording: Final[Callable[[], Any]] = RECORDING.get


def stream_to(context: Context) -> Any:
    """Return what takes a device's allocations, transfers and launches now."""
    log = recording()
    return context if log is None else log.recorder(context)


def launcher(stream: Any, kernel: Any) -> Any:
    """Return what launches, on a stream, a kernel that was built for its device."""
    return kernel if type(stream) is Context else stream.watched(kernel)


def device_of(stream: Any) -> Context:
    """Return the device behind a stream. What is made there directly is no part of a recording."""
    context: Context = stream if type(stream) is Context else stream.context
    return context
