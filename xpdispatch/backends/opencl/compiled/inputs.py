"""Notices which of its arrays a function uses, by watching their storages while it is recorded."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from xpdispatch.backends.opencl.compiled.log import Input, Log, recording_in
from xpdispatch.backends.opencl.engine.faults import raise_if_spoilt
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.program import PROGRAMS
from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.state.storage import Storage


class Inputs:
    """The storages from before a call that it has used."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self.used: dict[Storage, Input] = {}
        self.located: set[Storage] = set()
        """Those that it wrote to or compared by place, so that no copy will do."""

    def note(self, storage: Storage, by_place: bool) -> None:
        """Note that a storage is about to be used, on any thread."""
        log = self._log
        log.note_thread()
        if recording() is not log:
            return
        if storage not in self.used:
            # Work from before the call is done now, and a buffer of its own tells it apart.
            with LOCK, recording_in(None):
                node = storage.exclusive()
                raise_if_spoilt(storage.context, node)
                PROGRAMS[storage.context].hand_over([node.buffer])
                self.used[storage] = entry = log.add_input(node.buffer)
                node.faults = merged(node.faults, entry)
        if by_place:
            self.located.add(storage)


_watchers: dict[Storage, list[Inputs]] = {}


def _noting(method: Callable[..., Any], *, by_place: bool = False) -> Any:
    def noted(storage: Storage, *args: Any) -> Any:
        storage.use(by_place=by_place)
        return method(storage, *args)

    return noted


class _Watched(Storage):
    """What a storage is while a function that can reach it is being recorded."""

    __slots__ = ()

    def use(self, *, by_place: bool = False) -> None:
        for inputs in _watchers.get(self, ()):
            inputs.note(self, by_place)

    read, settled = _noting(Storage.read), _noting(Storage.settled)
    whole, exclusive = _noting(Storage.whole), _noting(Storage.exclusive)
    write = _noting(Storage.write, by_place=True)


@contextlib.contextmanager
def watching(storages: set[Storage], log: Log) -> Iterator[Inputs]:
    """Watch storages for the uses that a recording makes of them."""
    inputs = Inputs(log)
    try:
        with LOCK:
            for storage in storages:
                storage.node  # noqa: B018 (A deferred one does its write.)
                _watchers[storage] = [*_watchers.get(storage, ()), inputs]
                storage.__class__ = _Watched
        yield inputs
    finally:
        with LOCK:
            for storage in storages:
                if others := [each for each in _watchers.pop(storage, ()) if each is not inputs]:
                    _watchers[storage] = others
                else:
                    storage.__class__ = Storage
        for entry in inputs.used.values():
            entry.log = None
