"""Runs a function once while a log keeps its commands, and repeats them on later arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from xpdispatch.backends.opencl.compiled.inputs import Inputs, watching
from xpdispatch.backends.opencl.compiled.log import Log, recording_in
from xpdispatch.backends.opencl.compiled.replay import Replay
from xpdispatch.backends.opencl.compiled.windows import copy_of
from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.budget import relieve, without_relief
from xpdispatch.backends.opencl.engine.faults import replacing
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.program import PROGRAMS
from xpdispatch.backends.opencl.graph.faults import leaves, united
from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.indexed import Index
from xpdispatch.backends.opencl.state.indirect import Indirect, reaching
from xpdispatch.backends.opencl.state.storage import Storage, commit
from xpdispatch.plugin import Recording

_OTHER_THREAD = "shares its arrays with another thread. Compile what each thread calls instead"
_UNSEEDED = "makes a generator without a seed. Make it outside, and draw from it inside"
_UNKNOWN_ARRAY = "writes to an array that the checks cannot reach. Pass it as an argument"


def record(
    function: Callable[[Sequence[Array]], Sequence[Array]], arrays: Sequence[Array]
) -> tuple[Recording | str, Sequence[Array]]:
    """Carry out `Backend.record`."""
    log = Log()
    for program in [*PROGRAMS.values()]:
        program.clear()  # A log knows only of buffers.
    signature = [*map(_kind_of, arrays)], [*map(_place_of, arrays)]
    roots = {x._storage.root for x in arrays}
    with without_relief(), watching(roots, log) as inputs, recording_in(log):
        try:
            outputs = function(arrays)
            with LOCK:
                recording = LogRecording(log, inputs, arrays, outputs, *signature)
        finally:
            log.end_steps()
    for storage in (*inputs.used, *(x._storage.root for x in outputs)):
        if storage.node.faults is not None:  # The marks of the inputs are clear by now.
            storage.node.faults = united(leaves(storage.node.faults))
    if log.saw_another_thread:
        return _OTHER_THREAD, outputs
    if log.drew_entropy:
        return _UNSEEDED, outputs
    return _UNKNOWN_ARRAY if log.changed_unknown else recording, outputs


def _kind_of(x: Array) -> tuple[Any, ...]:
    """Return what a function can learn of an array without its values."""
    return x._shape, x._dtype, x._where().strides, x._context, x._is_scalar


def _place_of(x: Array) -> tuple[Any, ...]:
    """Return what a recording's launches assume of an array beyond that."""
    storage = x._shared()
    if storage.indices and isinstance(storage, Indirect):
        # Offsets are fixed in a recording. The array stays the same view, by a shorter way.
        direct = reaching(storage.root, (), storage.has_parts, storage.is_read_only)
        x._layout, x._storage = storage.direct(x._layout), direct
    root = storage.root
    access = storage.has_parts, storage.is_read_only
    return x._layout.offset, root.node.nbytes, root.is_exported, *access


class _Output(NamedTuple):
    """An array that outlives the call. Its storages are known by their numbers."""

    root: int
    layout: Layout
    dtype: DType
    is_scalar: bool
    has_parts: bool
    is_read_only: bool
    indices: tuple[tuple[int, int, int], ...]
    """The storage, size and step of each index by which it is `Indirect`."""

    def made_on(self, storages: Sequence[Storage]) -> Array:
        """Return this call's array."""
        root = storages[self.root]
        x = Array._of(root.context, root.node)
        x._node, x._storage, x._layout, x._shape = None, root, self.layout, self.layout.shape
        x._dtype, x._is_scalar = self.dtype, self.is_scalar
        if self.has_parts or self.indices or self.is_read_only:
            indices = tuple(Index(storages[i].node, *rest) for i, *rest in self.indices)
            x._storage = Indirect(root, indices, self.has_parts, self.is_read_only)
        return x


class LogRecording(Recording):
    """One call's work. Its storages are those of the inputs that it used, and then new ones."""

    def __init__(
        self,
        log: Log,
        inputs: Inputs,
        arrays: Sequence[Array],
        outputs: Sequence[Array],
        kinds: list[tuple[Any, ...]],
        places: list[tuple[Any, ...]],
    ) -> None:
        for x in outputs:
            x._shared().root.use()
        of_index = {
            index.positions: Storage(x._context, index.positions)
            for x in outputs
            for index in x._storage.indices
        }
        # In a fixed order, which decides the grouping and so the bits of sums.
        shown = dict.fromkeys([*(x._storage.root for x in outputs), *of_index.values()])
        storages = list({**inputs.used, **shown})
        self._contexts = {storage.context: None for storage in storages}
        log.will_read(storage.node for storage in storages if storage.node.buffer is not None)
        for context in self._contexts:
            here = [storage for storage in storages if storage.context is context]
            commit(context, here, [s.node for s in here if not s.writes and s.node.buffer is None])
        log.end_steps()

        number = {storage: i for i, storage in enumerate(storages)}
        self._kinds = kinds
        self._used = [
            (i, number[x._storage.root], places[i])
            for i, x in enumerate(arrays)
            if x._storage.root in inputs.used
        ]
        """For each input whose storage was used: its index, that storage's, and its place."""
        source = {storage: i for i, storage, _ in self._used}
        self._sources = [source[storage] for storage in range(len(inputs.used))]
        changed = {
            storage
            for storage, entry in inputs.used.items()
            if entry.changes_in_place or log.slot_of(storage.node.buffer) != entry.slot
        }
        self._writes = bool(changed)
        self._outliving = [
            (i, storage.context)
            for i, storage in enumerate(storages)
            if storage in changed or storage not in inputs.used
        ]
        finals = [(context, storages[i].node) for i, context in self._outliving]
        self._replay = Replay(log, [*inputs.used.values()], finals)
        self._outputs = [
            _Output(
                number[x._storage.root],
                x._layout,
                x._dtype,
                x._is_scalar,
                x._storage.has_parts,
                x._storage.is_read_only,
                tuple((number[of_index[i.positions]], i.size, i.step) for i in x._storage.indices),
            )
            for x in outputs
        ]
        self._exported = {storage.context for storage in storages if storage.is_exported}
        fixed = changed.union(shown, inputs.located)
        self._may_copy = {i for i, _, _ in self._used if arrays[i]._storage.root not in fixed}
        self.fingerprint = log.digest.digest(), self._outputs

    def unsuitable(self, arrays: Sequence[Array]) -> int | None:
        if (kinds := [*map(_kind_of, arrays)]) != self._kinds:
            return next(i for i, kind in enumerate(kinds) if kind != self._kinds[i])
        numbers: dict[Storage, int] = {}
        for i, number, place in self._used:
            x = arrays[i]
            if _place_of(x) != place or numbers.setdefault(x._storage.root, number) != number:
                return i
            if x._storage.root is not arrays[self._sources[number]]._shared().root:
                return i
        return None

    def copies(self, arrays: Sequence[Array]) -> dict[int, Array]:
        if [*map(_kind_of, arrays)] != self._kinds:
            return {}
        moved = {i for i, _, place in self._used if _place_of(arrays[i]) != place}
        # A copy would miss a write to the same memory through another array.
        fixed = {arrays[i]._storage.root for i, _, _ in self._used if i not in self._may_copy}
        storages = {arrays[i]._storage.root for i in moved}
        if not storages.isdisjoint(fixed) or any(storage.is_exported for storage in storages):
            return {}
        return {i: copy_of(arrays[i]) for i in moved}

    def replay(self, arrays: Sequence[Array], numbers: Sequence[Any]) -> list[Array]:
        storages = [arrays[i]._storage.root for i in self._sources]
        with LOCK:
            for context in self._contexts:
                relieve(context)
            nodes = self._replay.run(storages, numbers, self._writes)
            for (i, context), node in zip(self._outliving, nodes, strict=True):
                if i < len(self._sources):
                    storages[i].replace(replacing(context, node, storages[i].node.faults))
                else:
                    storages.append(Storage(context, node))
        for context in self._exported:
            context.finish()
        return [output.made_on(storages) for output in self._outputs]
