"""A device's queue and memory, and its driver's errors put into words."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from xpdispatch.backends.opencl.runtime.advice import reset_advice
from xpdispatch.backends.opencl.runtime.driver import api, error_name, is_exhaustion
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.memory import Pool
from xpdispatch.backends.opencl.runtime.programs.limits import GroupTooLargeError, group_excess
from xpdispatch.backends.opencl.runtime.queue import BATCH, Queue
from xpdispatch.backends.opencl.runtime.quirks import lifetime
from xpdispatch.backends.opencl.runtime.settings import memory_limit
from xpdispatch.plugin import Device

_MEANINGS = {
    "OUT_OF_RESOURCES": "the device ran short of memory or registers, or an earlier kernel faulted",
    "INVALID_WORK_GROUP_SIZE": "the group is too large for the kernel or does not divide the range",
    "INVALID_WORK_ITEM_SIZE": "the group is too large for the device",
    "INVALID_ARG_SIZE": "the value's size is not that of the kernel's parameter",
    "INVALID_KERNEL_NAME": "the source defines no such kernel",
    "INVALID_COMMAND_QUEUE": "the driver gave the device up after a fault; restart the process",
}

_AFTER_A_RESET = {
    "DEVICE_NOT_AVAILABLE",
    "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
    "INVALID_COMMAND_QUEUE",
    "INVALID_CONTEXT",
    "OUT_OF_RESOURCES",
}


def _may_follow_reset(error: Any) -> bool:
    name = error_name(error)
    return name in _AFTER_A_RESET or name.startswith("error ")  # Vendors have codes of their own.


class Connection:
    """The part of a `Context` that its kernels and transfers stand on."""

    def __init__(self, device: Device, hardware: Hardware) -> None:
        cl, limit = api(), memory_limit()
        self._label = f"{device} ({device.name})"
        self._cl = cl
        self.device = device
        self.hardware = hardware
        try:
            self.queue = Queue(hardware, self._label)
        except cl.Error as error:
            raise RuntimeError(
                f"Opening {self._label} failed with {error_name(error)}. Another program may "
                "hold it or its memory; `xpdispatch doctor` tests it."
            ) from None
        lifetime.keep(self)
        lifetime.watch(self.queue)
        self.pool = Pool(hardware, self._label, self.queue, limit)
        self.allocate = self.pool.allocate
        self.enqueue_held_back: Callable[[], None] = lambda: None
        """Enqueues any work that the layers above are collecting."""

    def __repr__(self) -> str:
        return f"<OpenCL context on {self._label}>"

    @cached_property
    def timing_queue(self) -> Any:
        """The queue on which kernels run while a profile is active."""
        wanted = self._cl.command_queue_properties.PROFILING_ENABLE
        offered = wanted & self.hardware.handle.queue_properties
        return self._cl.CommandQueue(self.hardware.context, None, offered)

    def enqueue(self, action: str, nbytes: int, command: Any, *args: Any) -> Any:
        """Return the event of a pyopencl command, tried again if the pool was in its way."""
        queue = self.queue
        try:
            try:
                event = command(queue.handle, *args)
            except self._cl.Error as error:
                self.pool.make_room_after(error)
                event = command(queue.handle, *args)
            queue.batch.append(event)
            if len(queue.batch) >= BATCH:
                queue.submit()
        except self._cl.Error as error:
            raise self.explain(action, error, nbytes) from None
        return event

    def finish(self) -> None:
        """Wait for all the work that the device has been given."""
        self.enqueue_held_back()
        self.wait()

    def wait(self) -> None:
        """Wait for all that has been enqueued."""
        try:
            self.queue.finish()
        except self._cl.Error as error:
            raise self.explain("Waiting for queued work", error) from None

    def explain(self, action: str, error: Any, wanted: int = 0) -> Exception:
        """Return a pyopencl error put into words."""
        name = error_name(error)
        if is_exhaustion(error):
            return self.pool.exhausted(wanted, f" {action} gave {name}.")
        meaning = _MEANINGS.get(name, "`xpdispatch doctor` tests the driver")
        advice = reset_advice(self.hardware) if _may_follow_reset(error) else ""
        return RuntimeError(f"{action} failed on {self._label} with {name}: {meaning}.{advice}")

    def explain_launch(
        self, action: str, error: Any, wanted: int, kernel: Any, group: tuple[int, ...] | None
    ) -> Exception:
        """Return why a `pyopencl.Kernel` was not launched: a limit of its own, if it broke one."""
        if not is_exhaustion(error) and (allowed := group_excess(self.hardware, kernel, group)):
            return GroupTooLargeError(
                f"{action} failed on {self._label}: the group is too large, as this kernel takes "
                f"{allowed} work-items.",
                allowed,
            )
        return self.explain(action, error, wanted)
