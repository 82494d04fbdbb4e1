"""A built kernel's own limits, which may be tighter than its device's."""

from __future__ import annotations

from math import prod
from typing import Any

from xpdispatch.backends.opencl.runtime.driver import api
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.plugin import Device

_WAY_OUT = "XPDISPATCH_OPENCL_SCHEDULE=cpu runs xpdispatch's kernels in groups of one."


class GroupTooLargeError(RuntimeError):
    """A kernel was not launched, since it takes groups of only `allowed` work-items."""

    def __init__(self, message: str, allowed: int = 1) -> None:
        super().__init__(message)
        self.allowed = allowed


def local_bytes(hardware: Hardware, kernel: Any) -> int:
    """Return the local memory of a `pyopencl.Kernel`, before any argument is set."""
    query = api().kernel_work_group_info.LOCAL_MEM_SIZE
    reported = int(kernel.get_work_group_info(query, hardware.handle))
    return reported // 2 if hardware.platform == "rusticl" else reported  # It counts twice.


def check_local_memory(device: Device, hardware: Hardware, name: str, kernel: Any) -> None:
    """Raise if a kernel declares more local memory than there is. PoCL would crash on it."""
    # NVIDIA's cards have more than they report, and its compiler refuses what does not fit.
    if hardware.is_nvidia:
        return
    wanted, allowed = local_bytes(hardware, kernel), hardware.handle.local_mem_size
    if wanted > allowed:
        raise RuntimeError(
            f"Kernel {name!r} needs {wanted:,} bytes of local memory, and {device} "
            f"({hardware.name}) has {allowed:,}. {_WAY_OUT}"
        )


def group_excess(hardware: Hardware, kernel: Any, group: tuple[int, ...] | None) -> int | None:
    """Return the work-items that a kernel takes, if a group that the driver refused has more.

    The driver has the first word: NVIDIA's says 256 of kernels that it runs with 1,024, rusticl 32.
    """
    if group is None:
        return None
    cl, device = api(), hardware.handle
    try:
        allowed = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, device)
    except cl.Error:
        return None
    if prod(group) > allowed:
        return int(allowed)
    return min(
        (side for n, side in zip(group, device.max_work_item_sizes) if n > side), default=None
    )
