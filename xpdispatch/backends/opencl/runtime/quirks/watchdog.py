"""Cuts long launches into slices, for a GPU that is reset when it stays busy for seconds.

A slice is a run of a launch's work-groups, each of which computes just what it would in the whole
launch. So the bits are the same, and neither kernels nor recordings know of the cut.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import starmap
from operator import call
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Final

from xpdispatch.backends.opencl.runtime.connection import Connection
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.programs.kernel import Kernel, bytes_in

_WORK_PER_LANE: Final = 20_000_000
"""20 ms at 1 GHz. A kernel would have to run at a hundredth of the peak to take Windows' 2 s."""

_WORK_PER_BYTE: Final = 8
"""What a launch that gives no estimate is taken to do with its buffers."""

_DOUBLE_WEIGHT: Final = 16
"""GPUs for graphics take about so much longer over float64."""

Sizes = tuple[int, ...]


class Range(Sizes):
    """A global size that carries an estimate of its launch's work."""

    work: int


def estimated(global_size: Sizes, operations: int, itemsize: int = 4) -> Range:
    """Return the global size of a launch that does so many multiply-adds on reals of a size.

    Give one to any launch whose work is more than a few passes over its buffers.
    """
    sized = Range(global_size)
    sized.work = operations * (_DOUBLE_WEIGHT if itemsize >= 8 else 1)
    return sized


@cache
def definitions() -> str:
    """Return what goes in front of each program whose launches may be cut."""
    return Path(__file__).with_suffix(".cl").read_text(encoding="utf-8")


def slices(size: Sizes, group: Sizes, step: int) -> Iterator[tuple[Sizes, Sizes, Sizes]]:
    """Yield the global size, local size and offsets of each `step` groups along the first axis."""
    groups, height = size[0] // group[0], (*size, 1)[1]
    for first in range(0, groups, step):
        width = min(step, groups - first) * group[0]
        yield (width, height, 1), (*group, 1, 1)[:3], (first, 0, groups)


class Watchdog:
    """How much work a device may be given at once."""

    def __init__(self, hardware: Hardware) -> None:
        self.units: int = hardware.handle.max_compute_units
        # Intel calls 8 lanes a compute unit, and we take other vendors' to be no wider.
        is_wide = hardware.is_nvidia or "cl_amd_device_attribute_query" in hardware.extensions
        self.budget = self.units * (64 if is_wide else 8) * _WORK_PER_LANE
        self._unflushed = 0

    def step(self, groups: int, work: int) -> int:
        """Return the groups of one slice. Fewer than one for each unit would finish no sooner."""
        return max(groups * self.budget // work // self.units, 1) * self.units

    def is_flush_due(self, work: int) -> bool:
        """Count work that is about to be enqueued. A driver sends all between flushes as one."""
        self._unflushed += work
        is_due: bool = self._unflushed > self.budget
        if is_due:
            self._unflushed = work
        return is_due


class _Span:
    """The events of a launch's slices, as one event."""

    def __init__(self, events: list[Any]) -> None:
        self._events = events
        self.wait = events[-1].wait

    def get_info(self, status: Any) -> int:
        statuses: list[int] = [event.get_info(status) for event in self._events]
        return min(statuses) if min(statuses) < 0 else statuses[-1]

    @property
    def profile(self) -> Any:
        first, last = self._events[0].profile, self._events[-1].profile
        return SimpleNamespace(start=first.start, end=last.end)


class SlicedKernel(Kernel):
    """A kernel, built with `definitions`, whose long launches are cut."""

    __slots__ = ("_enqueue_range", "_watchdog")

    def __init__(self, context: Connection, program: Any, name: str, watchdog: Watchdog) -> None:
        super().__init__(context, program, name)
        self._watchdog = watchdog
        self._enqueue_range = self._enqueue
        self._enqueue = lambda *launch: self._with_receipt([], *launch)

    def _with_receipt(self, receipts: list[Any], *launch: Any) -> Any:
        queue, handle, size, group = launch
        watchdog, start = self._watchdog, len(receipts)
        work = size.work if type(size) is Range else _WORK_PER_BYTE * bytes_in(self._args or ())
        if watchdog.is_flush_due(work):
            queue.flush()
        if work <= watchdog.budget or group is None or len(size) > 2:
            receipts.extend(starmap(self._enqueue_range, [launch]))
            return receipts[-1]
        calls: list[tuple[Any, ...]] = []
        for part in slices(size, group, watchdog.step(size[0] // group[0], work)):
            calls += (self._enqueue_range, queue, handle, *part), (queue.flush,)
        try:
            # In one call of C, so that Ctrl-C cannot leave an array partly overwritten.
            receipts.extend(starmap(call, calls))
        except self._error as error:
            if len(receipts) > start:  # Trying again would repeat the first slices.
                self._queue.fail(error.code)
            raise
        return _Span(receipts[start::2])
