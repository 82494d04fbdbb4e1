"""Runs a function once on a tape, and repeats its work on later arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.compiled.replay import Replay
from xpdispatch.backends.opencl.compiled.tape import Input, Tape, recording_on
from xpdispatch.backends.opencl.compiled.windows import copy_of
from xpdispatch.backends.opencl.engine.evaluate import LOCK
from xpdispatch.backends.opencl.engine.faults import unbundled
from xpdispatch.backends.opencl.engine.pending import relieve
from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.runtime.tape import OPEN_TAPES
from xpdispatch.backends.opencl.storage import Storage, commit
from xpdispatch.plugin import Recording

_OTHER_THREAD = "shares its arrays with another thread. Compile what each thread calls instead"
_UNKNOWN_ARRAY = "writes to an array that the checks cannot reach. Pass it as an argument"


def record(
    function: Callable[[Sequence[Array]], Sequence[Array]], arrays: Sequence[Array]
) -> tuple[Recording | str, Sequence[Array]]:
    """Carry out `Backend.record`. The tape sees an array being used through its storage."""
    tape = Tape({x._shared() for x in arrays})
    signature = [*map(_kind_of, arrays)], [*map(_place_of, arrays)]
    try:
        OPEN_TAPES.add(tape)
        with recording_on(tape):
            outputs = function(arrays)
            with LOCK:
                recording = TapeRecording(tape, arrays, outputs, *signature)
    finally:
        OPEN_TAPES.discard(tape)
        tape.witness.is_open = False
    if tape.witness.saw_another_thread:
        return _OTHER_THREAD, outputs
    return _UNKNOWN_ARRAY if tape.changed_unknown else recording, outputs


def _kind_of(x: Array) -> tuple[Any, ...]:
    """Return what a function can learn of an array without its values."""
    return x._shape, x._dtype, x._where().strides, x._context, x._is_scalar


def _place_of(x: Array) -> tuple[Any, ...]:
    """Return what a recording's launches assume of an array beyond that."""
    storage = x._shared()
    return x._layout.offset, storage.node.nbytes, storage.is_exported


def _array_on(storage: Storage, layout: Layout, is_scalar: bool) -> Array:
    x = Array._of(storage.context, storage.node)
    x._node, x._storage, x._layout, x._shape = None, storage, layout, layout.shape
    x._is_scalar = is_scalar
    return x


class TapeRecording(Recording):
    """One call's work. Its storages are those of the inputs that it used, and then new ones."""

    def __init__(
        self,
        tape: Tape,
        arrays: Sequence[Array],
        outputs: Sequence[Array],
        kinds: list[tuple[Any, ...]],
        places: list[tuple[Any, ...]],
    ) -> None:
        for x in outputs:
            x._shared().touch()
        # In a fixed order, which decides the grouping and so the bits of sums.
        shown = {x._storage: None for x in outputs}
        storages = list({**tape.inputs, **shown})
        self._contexts = {storage.context: None for storage in storages}
        for context in self._contexts:
            here = [storage for storage in storages if storage.context is context]
            commit(context, here, [s.node for s in here if not s.writes and s.node.buffer is None])

        number = {storage: i for i, storage in enumerate(storages)}
        self._kinds = kinds
        self._used = [
            (i, number[x._storage], places[i])
            for i, x in enumerate(arrays)
            if x._storage in tape.inputs
        ]
        """For each input whose storage was used: its index, that storage's, and its place."""
        source = {storage: i for i, storage, _ in self._used}
        self._sources = [source[storage] for storage in range(len(tape.inputs))]
        changed = {
            storage
            for storage, entry in tape.inputs.items()
            if entry.changes_in_place or tape.slot_of(storage.node.buffer) != entry.slot
        }
        self._outliving = [
            (i, storage.context)
            for i, storage in enumerate(storages)
            if storage in changed or storage not in tape.inputs
        ]
        self._replay = Replay(tape, [storages[i].node for i, _ in self._outliving])
        self._outputs = [(number[x._storage], x._layout, x._is_scalar) for x in outputs]
        self._exported = {storage.context for storage in storages if storage.is_exported}
        fixed = changed.union(shown, tape.located)
        self._may_copy = {i for i, _, _ in self._used if arrays[i]._storage not in fixed}
        self.fingerprint = tape.digest.digest(), self._outputs
        for node in {storage.node for storage in storages}:
            node.faults = tuple(f for f in unbundled(node.faults) if not isinstance(f, Input))

    def unsuitable(self, arrays: Sequence[Array]) -> int | None:
        if (kinds := [*map(_kind_of, arrays)]) != self._kinds:
            return next(i for i, kind in enumerate(kinds) if kind != self._kinds[i])
        numbers: dict[Storage, int] = {}
        for i, number, place in self._used:
            x = arrays[i]
            if _place_of(x) != place or numbers.setdefault(x._storage, number) != number:
                return i
            if x._storage is not arrays[self._sources[number]]._shared():
                return i
        return None

    def copies(self, arrays: Sequence[Array]) -> dict[int, Array]:
        if [*map(_kind_of, arrays)] != self._kinds:
            return {}
        moved = {i for i, _, place in self._used if _place_of(arrays[i]) != place}
        # A copy would miss a write to the same memory through another array.
        fixed = {arrays[i]._storage for i, _, _ in self._used if i not in self._may_copy}
        storages = {arrays[i]._storage for i in moved}
        if not storages.isdisjoint(fixed) or any(storage.is_exported for storage in storages):
            return {}
        return {i: copy_of(arrays[i]) for i in moved}

    def replay(self, arrays: Sequence[Array], numbers: Sequence[Any]) -> list[Array]:
        storages = [arrays[i]._storage for i in self._sources]
        with LOCK:
            for context in self._contexts:
                relieve(context)
            if OPEN_TAPES:
                for storage in storages:
                    storage.touch()
            nodes = self._replay.run(storages, numbers)
            for (i, context), node in zip(self._outliving, nodes, strict=True):
                if i < len(self._sources):
                    storages[i].replace(node)
                else:
                    storages.append(Storage(context, node))
        for context in self._exported:
            context.finish()
        return [_array_on(storages[i], layout, is_scalar) for i, layout, is_scalar in self._outputs]
