"""The hook by which `compile` observes all that is done to a device."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

TAPE: ContextVar[Any] = ContextVar("xpdispatch_opencl_tape", default=None)
"""The `compiled.tape.Tape` that this thread is recording on, if any."""

OPEN_TAPES: set[Any] = set()
"""The tapes that are being recorded on or are paused, on any thread."""
