"""Sees which of a library's functions a recorded call really calls."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, Final

from xpdispatch._transforms import libraries
from xpdispatch._transforms.effects import Unrepeatable
from xpdispatch._transforms.state import State

_OWN_AFFAIRS: Final = {"xpdispatch", "importlib", "_frozen_importlib", "logging", "warnings"}
"""What these do with clocks and files decides no result."""


class Calls:
    """A profiler for one call. It slows the call, so it is on only if there is a thing to see."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._lengths = {id(place.value): len(place.value) for place in state.logs}
        """Those that the logs have if no other thread appends to them."""
        self._reason: str | None = None

    def run(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Call the function."""
        if sys.getprofile() is not None:  # There is room for one, so go by what the code names.
            self._reason, self._lengths = self._state.suspicion, {}
        elif self._state.is_opaque or self._state.locks or self._lengths:
            try:
                sys.setprofile(self._notice)
                return function(*args, **kwargs)
            finally:
                sys.setprofile(None)
        return function(*args, **kwargs)

    def check(self) -> None:
        """Raise `Unrepeatable` if the call did what no replay can."""
        if self._reason is not None:
            raise Unrepeatable(self._reason)
        for place in self._state.logs:
            if len(place.value) != self._lengths.get(id(place.value), len(place.value)):
                raise Unrepeatable(f"shares {place.name} with other threads. Append outside it")

    def _notice(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "call":
            module = frame.f_globals.get("__name__")
            if libraries.package_of(module) in libraries.UNREPEATABLE_PACKAGES:
                self._judge(module, frame.f_code.co_qualname.partition(".")[0], frame.f_back)
        elif event == "c_call":
            if id(function.__self__) in self._lengths:
                self._lengths[id(function.__self__)] += function.__name__ == "append"
            elif id(function.__self__) in self._state.locks:
                self._reason = self._state.locks[id(function.__self__)]
            elif self._is_for_the_user(frame):
                self._judge(*libraries.origin_of(function), frame)

    def _judge(self, module: Any, name: str, caller: FrameType | None) -> None:
        if self._reason is None and self._is_for_the_user(caller):
            reason = libraries.is_library(module) and libraries.why_unrepeatable(module, name)
            self._reason = f"calls {module}.{name}, and so {reason}" if reason else None

    def _is_for_the_user(self, frame: FrameType | None) -> bool:
        """Whether a frame is the user's, or a library's that the user's code has called."""
        while frame is not None and id(frame.f_globals) not in self._state.read_globals:
            module = frame.f_globals.get("__name__")
            if libraries.package_of(module) in _OWN_AFFAIRS or not libraries.is_library(module):
                return False
            frame = frame.f_back
        return frame is not None
