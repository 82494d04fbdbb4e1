"""One device as its driver reports it."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

from xpdispatch.backends.opencl.runtime.driver import api

KINDS = ("gpu", "accelerator", "cpu")
"""The kinds of device, best first."""


class Hardware:
    """A listed device, which may or may not work."""

    def __init__(self, handle: Any) -> None:
        cl, platform = api(), handle.platform
        self.handle = handle
        self.name: str = handle.name.strip()
        self.platform: str = platform.name.strip()
        self.driver_version: str = handle.driver_version.strip()
        self.identity = "|".join(
            (self.platform, platform.version, self.name, handle.version, self.driver_version)
        )
        """All that a program's binary depends on, apart from its source and options."""
        if handle.type & cl.device_type.GPU:
            self.kind = "gpu"
        else:
            self.kind = "cpu" if handle.type & cl.device_type.CPU else "accelerator"
        self.extensions = frozenset(handle.extensions.split())
        self.fp64 = "cl_khr_fp64" in self.extensions
        self.offers_rounded_division = bool(
            handle.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        )
        """Whether a build option makes float32 quotients and square roots correctly rounded."""
        # A CPU's instructions round them so, whatever its driver promises.
        self.rounds_division = self.offers_rounded_division or bool(
            handle.type & cl.device_type.CPU
        )
        self.is_pocl = self.platform == "Portable Computing Language"
        self.is_nvidia = "NVIDIA" in self.platform
        self.limits_loops = "llvmpipe" in self.name
        """Whether the driver silently ends a work-item's long loops."""
        self.avoided: frozenset[str] = frozenset()
        """What its compiler gets wrong, by the names in `idioms.PRECAUTIONS`."""
        self.unsupported = _why_unsupported(handle)

    @cached_property
    def context(self) -> Any:
        """The device's one OpenCL context. PoCL takes half a second to warm each new one."""
        return api().Context([self.handle])

    @property
    def ptx(self) -> int:
        """The compute capability if inline PTX can reach tensor cores (80 and up), else 0."""
        if not self.is_nvidia or "cl_nv_device_attribute_query" not in self.extensions:
            return 0
        major, minor = (
            self.handle.compute_capability_major_nv,
            self.handle.compute_capability_minor_nv,
        )
        return int(10 * major + minor) if major >= 8 else 0

    @property
    def max_work_group(self) -> int:
        """The most work-items in a group. A built kernel may take fewer."""
        return int(min(self.handle.max_work_group_size, self.handle.max_work_item_sizes[0]))

    @property
    def has_own_memory(self) -> bool:
        """Whether transfers cross a bus, as they do to a card."""
        return self.kind != "cpu" and not self.handle.host_unified_memory

    @property
    def may_have_watchdog(self) -> bool:
        """Whether the system may reset it under long work. Only NVIDIA's driver says."""
        if "cl_nv_device_attribute_query" in self.extensions:
            return bool(self.handle.kernel_exec_timeout_nv)
        return self.kind == "gpu" and not self.handle.type & api().device_type.CPU

    @property
    def has_long_loops(self) -> bool:
        """Whether the CPU schedule suits it."""
        return self.kind == "cpu" and not self.limits_loops

    @property
    def rank(self) -> tuple[int, ...]:
        """A sort key that puts the best device first."""
        if self.unsupported:
            return (len(KINDS),)
        integrated = self.kind == "gpu" and not self.has_own_memory
        return (KINDS.index(self.kind), integrated, not self.fp64, -self.handle.max_compute_units)


def _why_unsupported(handle: Any) -> str | None:
    match = re.match(r"OpenCL (\d+)\.(\d+)", handle.version)
    if match and (int(match[1]), int(match[2])) < (1, 2):
        return f"it offers {match[0]}, and 1.2 or later is needed"
    if not handle.available:
        return "its driver reports it as unavailable"
    if not handle.compiler_available:
        return "its driver has no compiler"
    if not handle.endian_little:
        return "it is big-endian"
    if handle.profile != "FULL_PROFILE" and "cles_khr_int64" not in handle.extensions.split():
        return "it offers the embedded profile, without 64-bit integers"
    return None
