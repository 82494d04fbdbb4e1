"""Devices, queues, memory and programs: the only code that imports pyopencl.

Importing this package does not import pyopencl; asking for a device does.

For the engine
    `get_context(device)` gives a `Context`, which makes each `Buffer` and `Kernel`.
    `estimated(size, work)` marks a launch that may be long enough to need cutting.

For the backend's hooks
    `list_devices()`       every usable device, best first
    `parse_device(rest)`   the device that the spec `opencl:<rest>` names ("" for the best)
    `diagnose()`           the findings of `xpdispatch doctor`, after real ops on each device
    `describe_cache()`     where the program cache is and what it holds
    `clear_cache()`        empties it, and says what went
    `memory_info(device)`  a `MemoryInfo`
    `empty_cache(device)`  hands the pool's idle memory back to the driver
"""

from xpdispatch.backends.opencl.runtime.context import (
    Context,
    empty_cache,
    get_context,
    memory_info,
)
from xpdispatch.backends.opencl.runtime.discovery import NoDeviceError, list_devices, parse_device
from xpdispatch.backends.opencl.runtime.doctor import diagnose
from xpdispatch.backends.opencl.runtime.memory import Buffer, MemoryInfo
from xpdispatch.backends.opencl.runtime.programs.cache import clear_cache, describe_cache
from xpdispatch.backends.opencl.runtime.programs.compiler import BuildError
from xpdispatch.backends.opencl.runtime.programs.kernel import Kernel
from xpdispatch.backends.opencl.runtime.programs.limits import GroupTooLargeError
from xpdispatch.backends.opencl.runtime.quirks.watchdog import estimated

__all__ = [
    "Buffer",
    "BuildError",
    "Context",
    "GroupTooLargeError",
    "Kernel",
    "MemoryInfo",
    "NoDeviceError",
    "clear_cache",
    "describe_cache",
    "diagnose",
    "empty_cache",
    "estimated",
    "get_context",
    "list_devices",
    "memory_info",
    "parse_device",
]
