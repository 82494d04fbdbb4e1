"""Runs one call for a backend's recorder, as a function of explicit arrays and numbers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from xpdispatch._core.backend import Backend, Recording
from xpdispatch._transforms.budget import FAILURE, MISCHANCE
from xpdispatch._transforms.calls import Calls
from xpdispatch._transforms.effects import Effects, Observer, Unrepeatable
from xpdispatch._transforms.guards import Check
from xpdispatch._transforms.stand_ins import StandIns
from xpdispatch._transforms.state import State
from xpdispatch._transforms.symbols import Arithmetic, symbolic_math


class Version(NamedTuple):
    """A recording, when it holds, and what it does in Python."""

    check: Check
    """Gives the input arrays, the input numbers and what the effects need."""
    arithmetic: Arithmetic
    recording: Recording
    effects: Effects
    array_names: list[str]
    needs_confirming: bool

    def agrees_with(self, other: Version) -> bool:
        """Whether two recordings of calls with the same state did the same."""
        is_same_work = self.recording.fingerprint == other.recording.fingerprint
        return is_same_work and self.effects.agree_with(other.effects)


class Failure(NamedTuple):
    """Why a call cannot be replayed, and the cure."""

    reason: str
    cost: float


class NumbersRefused(Exception):
    """A library that traces may have refused a `Symbol`. The call has been undone."""


class _Call:
    """The function that the backend records: from the state's arrays to the new ones."""

    def __init__(self, state: State) -> None:
        self.state, self.stand_ins, self.arithmetic = state, StandIns(state), Arithmetic()
        self.result: Any = None
        self.effects: Effects | str = ""
        """Or else why they cannot be repeated."""
        self.error: Exception | None = None
        self.outputs: list[Any] = []

    def __call__(self, arrays: Sequence[Any]) -> list[Any]:
        state = self.state
        self._put_stand_ins(arrays)
        observer, calls = Observer(state), Calls(state)
        function, args, kwargs = map(self.stand_ins.value_at, state.roots)
        # Even a call that fails must not leave a backend's tracers where the user's arrays were.
        try:
            self.result = calls.run(function, args, kwargs)
        except Exception as error:
            if not any(map(state.is_tracer, arrays)):
                raise
            if state.numbers and isinstance(error, TypeError):
                with suppress(Unrepeatable):
                    calls.check()
                    observer.undo()
                    raise NumbersRefused from None
            self.error, self.outputs = error, self.stand_ins.tracers_in(error)
            return self.outputs
        try:
            calls.check()
            self.effects = Effects(state, self.stand_ins, self.result, observer.changes())
            self.outputs, self.effects.outputs = self.effects.outputs, []
        except Unrepeatable as reason:
            self.effects = str(reason)
            if any(map(state.is_tracer, arrays)):
                self.outputs = self.stand_ins.tracers_in(self.result)
        return self.outputs

    def _put_stand_ins(self, arrays: Sequence[Any]) -> None:
        state, put = self.state, self.stand_ins.put
        for place in state.numbers:
            put(place, self.arithmetic.input(place.value, place.name))
        others = {id(place.value): x for place, x in zip(state.arrays, arrays)}
        for place in state.places:
            if (other := others.get(id(place.value), place.value)) is not place.value:
                put(place, other)
                if not place.is_replaceable:  # The call goes on using this very array.
                    state.require_identity(place)
            elif state.numbers and place.is_replaceable and (math := symbolic_math(place.value)):
                put(place, math)


def record(backend: Backend, state: State, arrays: Sequence[Any]) -> tuple[Any, Version | Failure]:
    """Return a call's result, and how to replay it, or else why that cannot be done.

    `arrays` are those of the state, or copies that the backend made of them.
    """
    call = _Call(state)
    try:
        recording, outputs = backend.record(call, arrays)
        for traced, output in zip(call.outputs, outputs, strict=True):
            call.stand_ins.note(traced, output)
        call.outputs = []
        if call.error is not None:
            raise call.error
    except BaseException as error:
        call.stand_ins.without(error)
        raise
    finally:
        call.arithmetic.is_open = False
        call.stand_ins.remove()
    result = call.stand_ins.without(call.result)
    if isinstance(call.effects, str):
        return result, Failure(call.effects, FAILURE)
    if isinstance(recording, str):
        return result, Failure(recording, MISCHANCE)
    inputs = ([place.variable for place in places] for places in (state.arrays, state.numbers))
    check = state.guards.finish(*inputs, call.effects.variables)
    names = [place.name for place in state.arrays]
    return result, Version(check, call.arithmetic, recording, call.effects, names, state.is_opaque)
