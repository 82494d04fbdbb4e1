"""The plugins that give a cluster's workers their devices and run tasks on them."""

from __future__ import annotations

import functools
import itertools
import os
import re
import threading
from collections.abc import Callable, Coroutine, Hashable
from typing import Any

from distributed import SchedulerPlugin, WorkerPlugin

import xpdispatch
import xpdispatch.opencl as xp
from xpdispatch.plugin import resolve_device
from xpdispatch_dask._store import DeviceStore, held, parking, unparked

_VARIABLE = "XPDISPATCH_DEVICE"
_PATIENCE = 30.0
"""Seconds to wait for other tasks to end. One of them may itself be waiting for this one."""


class DeviceRoster(SchedulerPlugin):  # type: ignore[misc]
    """Numbers the workers of each host. One that replaces another gets the number left free."""

    name = "xpdispatch-roster"
    idempotent = True

    async def start(self, scheduler: Any) -> None:
        self._scheduler = scheduler
        self._seats: dict[str, tuple[str, int]] = {}
        scheduler.handlers["xpdispatch_seat"] = self._seat

    def remove_worker(self, scheduler: Any, worker: str, **kwargs: Any) -> None:
        self._seats.pop(worker, None)

    def _seat(self, address: str) -> int:
        host, taken = self._scheduler.workers[address].host, set(self._seats.values())
        free = next(n for n in itertools.count() if (host, n) not in taken)
        return self._seats.setdefault(address, (host, free))[1]


class DeviceWorker(WorkerPlugin):  # type: ignore[misc]
    """Chooses a worker's device, and puts a `DeviceStore` before its data."""

    name = "xpdispatch-device"
    idempotent = True

    async def setup(self, worker: Any) -> None:
        if isinstance(worker.data, DeviceStore):
            return
        _take_device(await worker.scheduler.xpdispatch_seat(address=worker.address))
        store = worker.memory_manager.data = worker.state.data = DeviceStore(worker.data)
        worker.execute = _executing(worker, Runner(store))
        if not worker.address.startswith("inproc:"):  # Those pass objects with no pickling.
            worker.handlers["get_data"] = _while_parking(worker.handlers["get_data"])
            worker.gather_dep = _while_parking(worker.gather_dep)


def _take_device(seat: int) -> None:
    """Share out the devices of the default one's kind, unless this process was given one."""
    if not re.fullmatch(r"opencl:\d+", os.environ.get(_VARIABLE, "").strip().lower()):
        kind = resolve_device(_VARIABLE, "opencl").kind
        alike = [each for each in xp.__array_namespace_info__().devices() if each.kind == kind]
        os.environ[_VARIABLE] = str(alike[seat % len(alike)])  # This reaches every thread.


Method = Callable[..., Coroutine[Any, Any, Any]]


def _while_parking(method: Method) -> Method:
    @functools.wraps(method)
    async def wrapped(*args: Any, **kwargs: Any) -> Any:
        with parking():
            return await method(*args, **kwargs)

    return wrapped


def _executing(worker: Any, runner: Runner) -> Method:
    """Return `worker.execute`, changed to hand ordinary tasks to `runner`."""
    execute = worker.execute

    async def wrapped(key: Hashable, **options: Any) -> Any:
        state = worker.state.tasks[key]
        task = state.run_spec
        if task.is_coro or state.annotations.get("executor", "default") != "default":
            return await execute(key, **options)
        if not isinstance(task, _Task):
            state.run_spec = _Task(task, runner)
        with parking():
            return await execute(key, **options)

    return wrapped


class _Task:
    """What the worker calls in place of a task."""

    is_coro = False

    def __init__(self, task: Any, runner: Runner) -> None:
        self._task, self._runner = task, runner

    def __call__(self, inputs: dict[Hashable, Any]) -> Any:
        with parking(False):
            return self._runner.run(self._task, inputs)

    def __repr__(self) -> str:
        return repr(self._task)


class Runner:
    """Runs tasks in their threads. One that finds the device full is run again, alone."""

    def __init__(self, store: DeviceStore) -> None:
        self._store = store
        self._gate = threading.Lock()
        self._changed = threading.Condition()
        self._running = 0

    def run(self, task: Callable[[Any], Any], inputs: dict[Hashable, Any]) -> Any:
        """Return the task's result, computed."""
        with self._gate, self._changed:
            self._running += 1
        try:
            return self._attempt(task, inputs)
        except MemoryError:
            pass  # Its traceback holds the attempt's arrays until this block ends.
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()
        with self._gate:
            with self._changed:
                self._changed.wait_for(lambda: not self._running, _PATIENCE)
            self._store.spill(0)
            return self._attempt(task, inputs)

    def _attempt(self, task: Callable[[Any], Any], inputs: dict[Hashable, Any]) -> Any:
        values = {key: unparked(value) for key, value in inputs.items()}
        result = task(values)
        # Left pending, a result would pin its inputs and fail in some other task.
        xpdispatch.evaluate(held(result, xp.Array))
        for key, value in values.items():
            if value is not inputs[key]:
                self._store.keep(key, value)
        return result
