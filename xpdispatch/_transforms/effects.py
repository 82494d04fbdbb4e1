"""What a call changes in Python's state, and how a replay repeats that."""

from __future__ import annotations

from collections.abc import Sequence
from operator import is_
from typing import Any, NamedTuple

from xpdispatch._core.nesting import flatten, map_leaves
from xpdispatch._core.owners import type_name
from xpdispatch._transforms import libraries
from xpdispatch._transforms.guards import is_constant, is_same
from xpdispatch._transforms.holders import MISSING
from xpdispatch._transforms.places import Holder, Place
from xpdispatch._transforms.stand_ins import StandIns
from xpdispatch._transforms.state import State
from xpdispatch._transforms.symbols import Symbol, value_of

_FOUND, _OUTPUT, _NUMBER = range(3)


class Unrepeatable(Exception):
    """Says what a function did that no replay can, and the cure."""


class Change(NamedTuple):
    """The call `write(holder.place.value, key, value)`."""

    holder: Holder
    write: Any
    key: Any
    value: Any


class Observer:
    """Notes the state before a call, to tell what the call changes."""

    def __init__(self, state: State) -> None:
        self._contents = [(holder, holder.contents()) for holder in state.holders]
        self._logs = [(place.value, len(place.value)) for place in state.logs]
        self._watched = [(read, read(), complaint) for read, complaint in state.watched]

    def changes(self) -> list[Change]:
        """Return the changes so far.

        Raises:
            Unrepeatable: One is of a kind that no replay can make.
        """
        for read, before, complaint in self._watched:
            if read() != before:
                raise Unrepeatable(complaint)
        pairs = self._contents
        return [c for holder, old in pairs for c in _changes_in(holder, old, holder.contents())]

    def undo(self) -> None:
        """Put the state back as it was.

        Raises:
            Unrepeatable: A change is of a kind that cannot be undone, and nothing has been.
        """
        self.changes()
        for log, length in self._logs:
            del log[length:]
        for holder, old in self._contents:
            for change in _changes_in(holder, holder.contents(), old):
                change.write(holder.place.value, change.key, change.value)


def _changes_in(holder: Holder, before: dict[Any, Any], after: dict[Any, Any]) -> list[Change]:
    """Return what turns one set of a holder's contents into another."""
    _, write, refill = holder.access
    if refill is not None:
        has_same_keys = len(before) == len(after) and all(map(_is_kept, before, after))
        if has_same_keys and all(map(is_, before.values(), after.values())):
            return []
        if write is refill or not has_same_keys:
            return [Change(holder, refill, [*after], [*after.values()])]
    values = ((key, after.get(key, MISSING)) for key in {**before, **after})
    return [Change(holder, write, k, v) for k, v in values if v is not before.get(k, MISSING)]


def _is_kept(old: Any, new: Any) -> bool:
    return old is new or (is_constant(old) and is_same(old, new))


class _Reference:
    """A value that each replay supplies."""

    __slots__ = ("index", "source")

    def __init__(self, source: int, index: int) -> None:
        self.source, self.index = source, index


class Effects:
    """A call's result and its changes, with a reference for whatever is not constant in them.

    Raises:
        Unrepeatable: They hold an object that a replay cannot make.
    """

    def __init__(
        self, state: State, stand_ins: StandIns, result: Any, changes: Sequence[Change]
    ) -> None:
        self.variables: list[str] = []
        """What `repeat` needs of all that the guards find."""
        self.outputs: list[Any] = []
        """The new arrays. The recording's maker empties this."""
        references: dict[int, _Reference] = {}
        subject = "returns"

        def found(place: Place) -> _Reference:
            self.variables.append(place.variable)
            return _Reference(_FOUND, len(self.variables) - 1)

        def is_old(value: Any) -> bool:
            if isinstance(value, dict) and id(value) not in state.objects:
                for key in value:
                    if not _is_literal(key):
                        raise unmakeable(key)
            return id(value) in state.objects

        def unmakeable(value: Any) -> Unrepeatable:
            return Unrepeatable(
                f"{subject} a new {type_name(value)}, which a replay cannot make. Use arrays and "
                "numbers, in lists, tuples, dicts and dataclasses"
            )

        def refer(leaf: Any) -> Any:
            if type(leaf) is Symbol:
                position = leaf.position
                return value_of(leaf) if position is None else _Reference(_NUMBER, position)
            if type(leaf) is _Reference or is_constant(leaf) or leaf is MISSING:
                return leaf
            leaf = stand_ins.original(leaf)
            if id(leaf) not in references:
                if id(leaf) in known:
                    references[id(leaf)] = found(known[id(leaf)])
                elif state.is_array(leaf):
                    references[id(leaf)] = _Reference(_OUTPUT, len(self.outputs))
                    self.outputs.append(leaf)
                elif isinstance(leaf, type) and libraries.is_library_class(leaf):
                    return leaf
                else:
                    raise unmakeable(leaf)
            return references[id(leaf)]

        known = {id(place.value): place for place in reversed(state.places)}
        for change in changes:  # One by one, only to say where an object that cannot be made is.
            subject = f"puts in {change.holder.name_of(change.key)}"
            map_leaves(refer, (change.key, change.value), is_old)
        subject = "returns"
        self._writes = [change.write for change in changes]
        written = [(found(c.holder.place), c.key, c.value) for c in changes]
        self._template = map_leaves(refer, (result, written) if written else result, is_old)
        self.has_outputs = bool(self.outputs)

    def agree_with(self, other: Effects) -> bool:
        """Whether both have the same nesting and the same constants."""
        (ours, nesting), (theirs, other_nesting) = flatten(self._template), flatten(other._template)
        return nesting == other_nesting and all(
            type(a) is type(b) is _Reference or is_same(a, b) for a, b in zip(ours, theirs)
        )

    def repeat(self, *sources: Sequence[Any]) -> Any:
        """Make the changes and return the result, from found objects, outputs and numbers."""
        if type(only := self._template) is _Reference:
            return sources[only.source][only.index]
        made = map_leaves(
            lambda x: sources[x.source][x.index] if type(x) is _Reference else x, self._template
        )
        if not self._writes:
            return made
        for write, arguments in zip(self._writes, made[1]):
            write(*arguments)
        return made[0]


def _is_literal(key: Any) -> bool:
    return all(map(_is_literal, key)) if type(key) is tuple else is_constant(key)
