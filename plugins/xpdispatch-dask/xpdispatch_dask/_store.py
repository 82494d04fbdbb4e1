"""A worker's chunks: on its device while there is room, and else in Dask's own store."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator, MutableMapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from dask.sizeof import sizeof

import xpdispatch.opencl as xp
from xpdispatch.plugin import map_leaves

RESIDENT_SHARE = 0.5
"""The part of the device's limit that stored chunks may fill. Running tasks get the rest."""

_is_parking: ContextVar[bool] = ContextVar("is_parking", default=False)

sizeof.register(xp.Array, lambda x: x.nbytes)


@contextmanager
def parking(active: bool = True) -> Iterator[None]:
    """Have the store and unpickling give `Parked` chunks, which takes no device memory."""
    token = _is_parking.set(active)
    try:
        yield
    finally:
        _is_parking.reset(token)


class Parked:
    """An OpenCL chunk that may be on the host. It unpickles on the receiver's own device."""

    def __init__(self, values: Any) -> None:
        self.values = values

    def __sizeof__(self) -> int:
        return int(self.values.nbytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (np.asarray(self.values),)


def _arrive(values: np.ndarray[Any, Any]) -> object:
    return Parked(values) if _is_parking.get() else xp.asarray(values)


def held(value: object, kind: type) -> list[Any]:
    """Return the instances of `kind` that `value` is, or holds in lists, tuples and dicts."""
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return [found for item in items for found in held(item, kind)]
    return [value] if isinstance(value, kind) else []


def unparked(value: Any) -> Any:
    """Return `value` with its parked chunks on the device."""
    if not held(value, Parked):
        return value
    return map_leaves(lambda x: xp.asarray(x.values) if isinstance(x, Parked) else x, value)


def _parked(value: Any) -> Any:
    return map_leaves(lambda x: Parked(x) if isinstance(x, xp.Array) else x, value)


class DeviceStore(MutableMapping[Hashable, Any]):
    """`Worker.data`, with a tier for the device before the mapping that the worker had.

    That one spills on to disk as it always did. The event loop and the tasks' threads share this.
    """

    def __init__(self, host: MutableMapping[Hashable, Any]) -> None:
        self._host = host
        self._resident: OrderedDict[Hashable, Any] = OrderedDict()  # Least recently used first.
        self._lock = threading.RLock()

    def __getitem__(self, key: Hashable) -> Any:
        with self._lock, parking():
            if key in self._resident:
                self._resident.move_to_end(key)
            value = self._resident[key] if key in self._resident else self._host[key]
        return value if _is_parking.get() else unparked(value)

    def __setitem__(self, key: Hashable, value: Any) -> None:
        with self._lock:
            if key in self:
                del self[key]
            if held(value, xp.Array):
                self._resident[key] = _parked(value)
                self.spill(RESIDENT_SHARE)
            else:
                self._host[key] = value

    def __delitem__(self, key: Hashable) -> None:
        with self._lock:
            del (self._resident if key in self._resident else self._host)[key]

    def __contains__(self, key: object) -> bool:
        with self._lock:
            return key in self._resident or key in self._host

    def __iter__(self) -> Iterator[Hashable]:
        with self._lock:
            return iter([*self._resident, *self._host])

    def __len__(self) -> int:
        with self._lock:
            return len(self._resident) + len(self._host)

    def clear(self) -> None:
        with self._lock:
            self._resident.clear()
            self._host.clear()

    def __getattr__(self, name: str) -> Any:
        # The worker looks for `fast`, `spilled_total` and the like, which describe the host's tier.
        return getattr(self._host, name)

    def evict(self) -> int:
        """Move one value from the host's memory to disk, for the worker's memory monitor."""
        with self._lock:
            return int(self._host.evict())  # type: ignore[attr-defined]

    def spill(self, share: float) -> None:
        """Move chunks to the host until no more than this part of the device is in use."""
        with self._lock:
            while self._resident and not _is_within(share):
                key, value = next(iter(self._resident.items()))
                # In place, which also frees the inputs of tasks that are waiting for a turn.
                for chunk in held(value, Parked):
                    chunk.values = np.asarray(chunk.values)
                self._host[key] = value
                del self._resident[key]

    def keep(self, key: Hashable, value: Any) -> None:
        """Leave on the device a value that a task has uploaded, if there is room for it."""
        with self._lock:
            if key in self._host and _is_within(RESIDENT_SHARE):
                self[key] = value


def _is_within(share: float) -> bool:
    # The pool's count also sees what a view pins and what running tasks hold.
    memory = xp.memory_info()
    return bool(memory.in_use <= share * memory.limit)
