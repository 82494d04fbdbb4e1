"""Finds the recording that suits a call, or makes one."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import Any, Final

from xpdispatch._core.backend import Backend
from xpdispatch._core.profile import active_profiles
from xpdispatch._transforms.budget import MAX_RECORDINGS, RECORDING, REPLAY, Budget
from xpdispatch._transforms.guards import is_same
from xpdispatch._transforms.places import Place
from xpdispatch._transforms.record import Failure, NumbersRefused, Version, record
from xpdispatch._transforms.state import State
from xpdispatch._transforms.symbols import NUMBERS

_WAIT_SECONDS: Final = 2.0
"""For another thread's recording, which may itself be waiting for this thread."""

_VALUES_OF_A_COUNTER: Final = 4
"""An int argument that has had fewer is more likely a size or an axis."""

_LOCK: Final = threading.RLock()
"""Held while there are stand-ins in the state, so that no other recording takes them for real."""

if hasattr(os, "register_at_fork"):  # The thread that held it does not exist in a child.
    os.register_at_fork(after_in_child=_LOCK._at_fork_reinit)  # type: ignore[attr-defined]

is_recording: Final = ContextVar("compile_is_recording", default=False)

_NO_MATCH: Final = object()


class Versions:
    """One function's recordings on one backend, with one choice of plugins and precision."""

    def __init__(self, backend: Backend, function: Callable[..., Any], budget: Budget) -> None:
        self._backend, self._function, self._budget = backend, function, budget
        self._versions: tuple[Version, ...] = ()
        """The latest used comes first."""
        self._is_confirmed = False
        """Whether two recordings have agreed, though the function reaches something opaque."""
        self._numbers: dict[str, list[Any]] = {}
        """The first few values that each has had."""
        self._refused_symbols: set[type] = set()

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        miss = _Miss()
        result = self._replay(args, kwargs, miss)
        if result is _NO_MATCH and miss.copies:
            result = self._replay(args, kwargs, miss)
        if result is not _NO_MATCH:
            return result
        if _LOCK.acquire(timeout=_WAIT_SECONDS):
            try:
                result = self._replay(args, kwargs, miss)  # Another thread may have recorded.
                if result is _NO_MATCH and not self._budget.is_closed:
                    result = self._record(args, kwargs, miss)
            finally:
                _LOCK.release()
        return self._function(*args, **kwargs) if result is _NO_MATCH else result

    def _replay(self, args: tuple[Any, ...], kwargs: dict[str, Any], miss: _Miss) -> Any:
        versions, copies, unsuited = self._versions, miss.copies, []
        for version in versions:
            inputs = version.check(self._function, args, kwargs)
            numbers = inputs if type(inputs) is str else version.arithmetic.replay(inputs[1])
            if type(numbers) is str:
                miss.changed = miss.changed or numbers
                continue
            arrays = [copies.get(id(x), x) for x in inputs[0]] if copies else inputs[0]
            if (unsuitable := version.recording.unsuitable(arrays)) is not None:
                miss.changed = miss.changed or version.array_names[unsuitable]
                miss.is_array |= version is versions[0]
                unsuited.append((version, arrays))
                continue
            if version.needs_confirming and not self._is_confirmed:
                miss.to_confirm = version
                return _NO_MATCH
            try:
                outputs = version.recording.replay(arrays, numbers)
            except OverflowError:  # Nothing has run. Only the function knows if this is an error.
                miss.changed = miss.changed or "the range of an int"
                continue
            if version is not versions[0]:
                self._versions = (version, *(v for v in self._versions if v is not version))
            if self._budget.debt > 0:
                self._budget.debt += REPLAY
            for profile in active_profiles.get():
                profile.replays += 1
            return version.effects.repeat(inputs[2], outputs, numbers)
        if not copies:
            for version, arrays in unsuited:
                if made := version.recording.copies(arrays):
                    miss.copies = {id(arrays[i]): copy for i, copy in made.items()}
                    break
        return _NO_MATCH

    def _record(self, args: tuple[Any, ...], kwargs: dict[str, Any], miss: _Miss) -> Any:
        """Return the call's result, or `_NO_MATCH` if it has yet to be made, plainly."""
        budget = self._budget
        if budget.is_spent:
            budget.close_for_changes(miss.changed, is_array=miss.is_array)
            return _NO_MATCH
        state = State(self._backend, self._function, args, kwargs, self._varies)
        if any(type(place.value) in state.refused_symbols for place in state.numbers):
            self._refused_symbols |= state.refused_symbols
            state.release()
            return self._record(args, kwargs, miss)
        try:
            budget.uses_device |= state.has_own_arrays
            if state.refusal is not None:
                budget.close(state.refusal)
                return _NO_MATCH
            for profile in active_profiles.get():
                profile.recordings += 1
            fixed = {id(place.value) for place in state.places if not place.is_replaceable}
            copies = {key: copy for key, copy in miss.copies.items() if key not in fixed}
            arrays = [copies.get(id(place.value), place.value) for place in state.arrays]
            # In a context of its own, no Ctrl-C can leave this thread recording.
            context = copy_context()
            context.run(is_recording.set, True)
            result, version = context.run(record, self._backend, state, arrays)
        except NumbersRefused:
            result, version = None, None
        finally:
            state.release()
        if version is None:
            self._refused_symbols |= NUMBERS
            return self._record(args, kwargs, miss)
        if isinstance(version, Failure):
            budget.fail(version.cost, version.reason)
        else:
            self._keep(version, miss.to_confirm)
        return result

    def _keep(self, version: Version, earlier: Version | None) -> None:
        """Keep a new recording, in the stead of an earlier one that it was made to confirm."""
        self._budget.uses_device |= version.effects.has_outputs
        if earlier is None:
            self._budget.debt += RECORDING
        elif earlier.agrees_with(version):
            self._is_confirmed = True
        else:
            self._budget.close(
                "did other work in two calls with the same state, so it uses something like a "
                "random draw that the checks cannot see. Pass that in as an argument"
            )
            return
        others = (v for v in self._versions if v is not earlier)
        self._versions = (version, *others)[:MAX_RECORDINGS]

    def _varies(self, place: Place) -> bool:
        """Whether a number is an input: a float argument, or one that has been seen to change."""
        if type(place.value) in self._refused_symbols:
            return False
        if place.is_argument and type(place.value) is float:
            return True
        is_int_argument = type(place.value) is int and place.is_positional
        enough = _VALUES_OF_A_COUNTER if is_int_argument else 2
        seen = self._numbers.setdefault(place.name, [])
        if len(seen) < enough and not any(is_same(place.value, value) for value in seen):
            seen.append(place.value)
        return len(seen) >= enough


class _Miss:
    """What is learnt from the recordings that do not suit a call."""

    changed = ""
    """What differs from the latest one."""
    is_array = False
    to_confirm: Version | None = None
    copies: dict[int, Any] = {}  # noqa: RUF012 (It is replaced, never changed.)
    """Arrays to use instead of those with these ids."""
