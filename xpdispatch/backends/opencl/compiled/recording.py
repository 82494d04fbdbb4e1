"""Runs a function once on a tape, and repeats its effects on later arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from types import FunctionType
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.compiled.replay import Replay
from xpdispatch.backends.opencl.compiled.symbols import Symbol
from xpdispatch.backends.opencl.compiled.tape import Input, Tape, recording_on
from xpdispatch.backends.opencl.engine.evaluate import LOCK
from xpdispatch.backends.opencl.engine.pending import relieve
from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.runtime.heap import instances_of
from xpdispatch.backends.opencl.runtime.tape import OPEN_TAPES
from xpdispatch.backends.opencl.storage import Storage, commit
from xpdispatch.plugin import Device, flatten, map_leaves

_CONSTANTS = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, Device, Enum)


class _Argument:
    """An argument's storage, as the function reaches it through that argument.

    It tells an argument from a captured array, or from another argument, that has the same
    elements only in this call. Assigning one to the other must still be recorded.
    """

    real: Storage
    tape: Tape | None

    def __init__(self, real: Storage, tape: Tape) -> None:
        vars(self).update(real=real, tape=tape)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.real, name, value)

    def __getattr__(self, name: str) -> Any:
        found, tape = getattr(self.real, name), self.tape
        if tape is None or not callable(found):
            return found

        def call(*args: Any, **kwargs: Any) -> Any:
            before, tape.through_argument = tape.through_argument, True
            try:
                return found(*args, **kwargs)
            finally:
                tape.through_argument = before

        return call


def storage_of(x: Array) -> Storage:
    """Return an array's own storage."""
    storage: Any = x._shared()
    real: Storage = storage.real if type(storage) is _Argument else storage
    return real


def _existing_storages() -> set[Storage]:
    """Give every live array a storage, through which the tape will see it being used."""
    return {storage_of(x) for x in instances_of(Array) if hasattr(x, "_node")}


def _array_on(storage: Any, layout: Layout) -> Array:
    x = Array._of(storage.context, storage.node)
    x._node, x._storage, x._layout, x._shape = None, storage, layout, layout.shape
    return x


def place_of(x: Array) -> tuple[int, int]:
    """Return what a recording's launches assume of an argument, beyond its signature."""
    return x._where().offset, storage_of(x).node.nbytes


def record(call: Callable[[list[Any]], Any], leaves: Sequence[Any]) -> tuple[Recording, Any]:
    """Run `call` on stand-ins for the arguments' leaves, and return its result too."""
    key = object()
    # Else another thread's writes to a shared storage could get on the tape, or take ours off it.
    with LOCK:
        try:
            OPEN_TAPES.add(key)
            return _record(call, leaves)
        finally:
            OPEN_TAPES.discard(key)


def _record(call: Callable[[list[Any]], Any], leaves: Sequence[Any]) -> tuple[Recording, Any]:
    tape = Tape(_existing_storages())
    arrays = {id(x): x for x in leaves if type(x) is Array}
    proxies = {key: _Argument(storage_of(x), tape) for key, x in arrays.items()}
    given = {key: _array_on(proxies[key], x._layout) for key, x in arrays.items()}
    stand_ins = [
        tape.arithmetic.argument(x) if type(x) is float else given.get(id(x), x) for x in leaves
    ]
    try:
        with recording_on(tape):
            result = call(stand_ins)
            recording = Recording(tape, leaves, stand_ins, result)
    finally:
        for proxy in proxies.values():
            vars(proxy)["tape"] = None

    def restored(leaf: Any) -> Any:
        if type(leaf) is Array:
            leaf._storage = storage_of(leaf)
            return next((arrays[key] for key in given if given[key] is leaf), leaf)
        return leaf._value if type(leaf) is Symbol else leaf

    return recording, map_leaves(restored, result)


class Recording:
    """One call's effects. Its storages are the tape's inputs, and then those that it returns."""

    def __init__(
        self, tape: Tape, leaves: Sequence[Any], stand_ins: Sequence[Any], result: Any
    ) -> None:
        returned, _ = flatten(result)
        for x in returned:
            if type(x) is Array:
                x._shared().touch()
        # In a fixed order, which decides the grouping and so the bits of sums.
        shown = {storage_of(x): None for x in returned if type(x) is Array}
        storages = list({**tape.inputs, **shown})
        self._contexts = {storage.context: None for storage in storages}
        for context in self._contexts:
            here = [storage for storage in storages if storage.context is context]
            commit(context, here, [s.node for s in here if not s.writes and s.node.buffer is None])

        position = {storage_of(x): i for i, x in enumerate(leaves) if type(x) is Array}
        inputs = list(tape.inputs.values())
        self._arithmetic = tape.arithmetic.frozen()
        self._sources = [(position.get(e.storage), e.is_captured and e.storage) for e in inputs]
        self._captured = {entry.storage for entry in inputs if entry.is_captured}
        self._exported = [entry.storage.is_exported for entry in inputs]
        self._places = {i: place_of(x) for i, x in enumerate(leaves) if type(x) is Array}
        self._aliases = {i: self._alias(leaves[i]) for i in self._places}
        self._is_changed = [
            entry.changes_in_place or tape.slot_of(entry.storage.node.buffer) != entry.slot
            for entry in inputs
        ]
        self._outliving = [
            (i, storage.context)
            for i, storage in enumerate(storages)
            if i >= len(inputs) or self._is_changed[i]
        ]
        self._replay = Replay(tape, [storages[i].node for i, _ in self._outliving])
        self._result = map_leaves(lambda x: self._maker(x, tape, stand_ins, storages), result)
        changed = {e.storage for e, is_changed in zip(inputs, self._is_changed) if is_changed}
        fixed = changed.union(shown, tape.located)
        self._may_copy = {i for i in self._places if storage_of(leaves[i]) not in fixed}
        self.is_empty = not storages
        """Whether the function used no OpenCL array at all."""
        for storage in storages:
            storage.node.faults = tuple(f for f in storage.node.faults if not isinstance(f, Input))

    @staticmethod
    def _maker(leaf: Any, tape: Tape, stand_ins: Sequence[Any], storages: list[Storage]) -> Any:
        """Return a constant, or a function of a call's leaves, its storages and its floats."""
        if type(leaf) is Array:
            for i, stand_in in enumerate(stand_ins):
                if stand_in is leaf:
                    return lambda leaves, _, __, i=i: leaves[i]
            index, layout = storages.index(storage_of(leaf)), leaf._layout
            return lambda _, storages, __: _array_on(storages[index], layout)
        if type(leaf) is Symbol and leaf._owner is tape.arithmetic:
            index = leaf._index
            return lambda _, __, floats: floats[index]
        if storages and not isinstance(leaf, _CONSTANTS):
            raise TypeError(
                f"compile: the function returned a {type(leaf).__name__}, which a replay cannot "
                "remake. Return OpenCL arrays and numbers, or lists, tuples and dicts of them."
            )
        return leaf

    def _alias(self, x: Array) -> Storage | None:
        return storage_of(x) if storage_of(x) in self._captured else None

    def moved(self, leaves: Sequence[Any]) -> list[int]:
        """Return the arguments that lie elsewhere in their storages than the recorded ones did."""
        return [i for i, place in self._places.items() if place_of(leaves[i]) != place]

    def copyable(self, moved: list[int], leaves: Sequence[Any], floats: list[float]) -> list[int]:
        """Return `moved` if copies would do for those arguments, and else nothing."""
        if self._arithmetic.replay(floats) is None:
            return []  # The function may take another branch, and write to them.
        if any(storage_of(leaves[i]).is_exported for i in moved):
            return []  # Any other exported array may be the same memory.
        is_alike = all(self._alias(leaves[i]) is alias for i, alias in self._aliases.items())
        return moved if is_alike and self._may_copy.issuperset(moved) else []

    def replay(self, leaves: Sequence[Any], floats: Sequence[float]) -> Any:
        """Return the result for arguments that have not moved, or else NotImplemented."""
        values = self._arithmetic.replay(floats)
        if values is None or any(self._alias(leaves[i]) is not s for i, s in self._aliases.items()):
            return NotImplemented
        storages = [captured or storage_of(leaves[i or 0]) for i, captured in self._sources]
        if [storage.is_exported for storage in storages] != self._exported:
            return NotImplemented
        with LOCK:
            for context in self._contexts:
                relieve(context)
            nodes = self._replay.run(storages, values)
            for (i, context), node in zip(self._outliving, nodes, strict=True):
                if i < len(self._sources):
                    storages[i].replace(node)
                else:
                    storages.append(Storage(context, node))
        for storage in storages:
            if storage.is_exported:
                storage.context.finish()
        return map_leaves(
            lambda x: x(leaves, storages, values) if type(x) is FunctionType else x, self._result
        )
