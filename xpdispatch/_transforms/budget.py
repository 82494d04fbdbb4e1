"""Decides when recording a function no longer pays, and says why."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, Final

from xpdispatch._core.fallback import caller_level

MAX_RECORDINGS: Final = 16
"""For each function. The one that was used longest ago makes way."""

RECORDING: Final = 1.0
FAILURE: Final = 7.0
"""Of a call that could not be recorded. Two are forgiven, since a first call may make its state."""
MISCHANCE: Final = 2.0
"""Of one that the backend gave up on, as it does when another thread happens to be at work."""
REPLAY: Final = -0.25


class Budget:
    """What a function's recordings have cost, less what its replays have repaid."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.debt = 0.0
        self.uses_device = False
        """If not, the function loses nothing by running plainly, and no warning is due."""
        self.is_closed = False
        self._name = getattr(function, "__qualname__", "the function")

    @property
    def is_spent(self) -> bool:
        """Whether one more recording would be too many."""
        return self.debt + RECORDING > MAX_RECORDINGS

    def fail(self, cost: float, reason: str) -> None:
        """Pay for a call that cannot be replayed."""
        self.debt += cost
        if self.is_spent:
            self.close(reason)

    def close(self, reason: str) -> None:
        """Have the function run plainly from now on."""
        was_closed, self.is_closed = self.is_closed, True
        if self.uses_device and not was_closed:
            message = f"compile: {self._name} {reason}. From now on it runs as a plain function."
            warnings.warn(message, RuntimeWarning, stacklevel=caller_level())

    def close_for_changes(self, name: str, *, is_array: bool = False) -> None:
        """Close it, because what has this name differs from call to call."""
        if is_array:
            name = f"the shape, dtype or place in memory of {name}"
            cure = "Keep it fixed, by padding or by writing into an array of the final size"
        else:
            cure = (
                "Use a counter only in arithmetic, without float() or int(), keep indices and "
                "batches in arrays on the device, and read a growing list or dict only outside"
            )
        self.close(f"keeps being recorded, because {name or 'its state'} keeps changing. {cure}")
