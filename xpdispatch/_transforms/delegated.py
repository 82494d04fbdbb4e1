"""The checks around a backend's own `compile`, which takes the user's function as it is.

It sees only the arguments. So other state gets a new compiled function, and a function that
changes its state runs plainly, unless the backend `guards_state` itself.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import is_
from typing import Any, NamedTuple

from xpdispatch._core.backend import Backend
from xpdispatch._core.profile import active_profiles
from xpdispatch._transforms.budget import FAILURE, MAX_RECORDINGS, RECORDING, REPLAY, Budget
from xpdispatch._transforms.effects import Observer, Unrepeatable
from xpdispatch._transforms.guards import Check
from xpdispatch._transforms.places import Place
from xpdispatch._transforms.state import State
from xpdispatch.ops.decompositions.random.shared import traced_draws


class _Compiled(NamedTuple):
    check: Check
    captured: list[Any]
    function: Callable[..., Any]


class Delegated:
    """What one backend has made of a function, for each state that it has met."""

    def __init__(self, backend: Backend, function: Callable[..., Any], budget: Budget) -> None:
        self._backend, self._function, self._budget = backend, function, budget
        self._made: tuple[_Compiled, ...] = ()
        self._is_first = True

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        budget, changed = self._budget, ""
        for check, captured, compiled in self._made:
            found = check(self._function, args, kwargs)
            if isinstance(found, str):
                changed = changed or found
            elif all(map(is_, found[0], captured)):
                budget.debt = max(budget.debt + REPLAY, 0)
                for profile in active_profiles.get():
                    profile.replays += 1
                return compiled(*args, **kwargs)
        state = State(self._backend, self._function, args, kwargs, self._varies)
        try:
            budget.uses_device |= state.has_own_arrays
            if refusal := state.refusal or state.suspicion:
                budget.close(refusal)
            elif budget.is_spent:
                budget.close_for_changes(changed)
            else:
                return self._compile(state, args, kwargs)
        finally:
            state.release()
        return self._function(*args, **kwargs)

    def _varies(self, place: Place) -> bool:
        return place.is_argument or self._backend.guards_state

    def _compile(self, state: State, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # A function of its own, since a compiler may keep what it knows by the function.
        is_reused = self._is_first or self._backend.guards_state
        given = self._function if is_reused else partial(self._function)
        compiled, self._is_first = self._backend.compile(given), False
        if compiled is given:  # The backend leaves this function as it is.
            self._budget.is_closed = True
            return given(*args, **kwargs)
        for profile in active_profiles.get():
            profile.recordings += 1
        observer = Observer(state)
        if self._backend.guards_state:
            result = compiled(*args, **kwargs)
            try:
                observer.changes()
                self._keep(state, [], compiled)
            except Unrepeatable as reason:
                self._budget.fail(FAILURE, str(reason))
            return result
        drawn: list[Any] = []
        token = traced_draws.set(drawn)
        try:
            result = compiled(*args, **kwargs)
        finally:
            traced_draws.reset(token)
        if drawn:
            self._budget.close("draws from xp.random's shared generator. Pass the numbers in")
        try:
            for change in observer.changes():
                name = change.holder.name_of(change.key)
                raise Unrepeatable(f"changes {name}. Return the new value instead")
        except Unrepeatable as reason:
            self._budget.fail(FAILURE, str(reason))
            return result
        if drawn:  # The trace changed nothing, and its numbers were not those of the seed.
            return self._function(*args, **kwargs)
        captured = [p for p in state.places if not p.is_argument and state.is_array(p.value)]
        self._keep(state, captured, compiled)
        return result

    def _keep(self, state: State, captured: list[Place], compiled: Callable[..., Any]) -> None:
        self._budget.debt += RECORDING
        check = state.guards.finish([place.variable for place in captured])
        made = _Compiled(check, [place.value for place in captured], compiled)
        self._made = (made, *self._made)[:MAX_RECORDINGS]
