"""What the planner and the kernels need to know about a device."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

Choice: TypeAlias = Mapping[str, int]
"""The tile sizes of one kind of product, by name."""


@dataclass(frozen=True, eq=False)
class Traits:
    """A device's limits and the schedule in force on it.

    A context keeps one instance per schedule, so instances hash by identity and are
    cheap in cache keys.
    """

    schedule: Literal["cpu", "gpu"]
    is_cpu: bool
    """Whether the hardware is a CPU, whichever schedule runs on it."""
    fp64: bool
    ptx: int
    """NVIDIA's compute capability, as in 90 for Hopper, if inline PTX may be used. Else 0."""
    compute_units: int
    max_work_group: int
    """The most work-items to plan a group with. It falls when the driver refuses a group."""
    local_memory: int
    max_parameter_bytes: int
    native_float_width: int
    memory: int
    """The bytes that arrays may occupy."""
    tuning: Mapping[str, Choice] = field(default_factory=dict)
    """The device's entries in the tuning file, which may no longer fit it."""
    shares_launches: bool = True
    """Whether small steps may share a launch. They may not where the driver ends long loops."""
    has_watchdog: bool = False
    """Whether the device may be reset if one work-group runs for seconds."""

    def narrowed(self, items: int) -> Traits:
        """Return traits whose groups have at most so many work-items."""
        if self.max_work_group <= items:
            return self
        return replace(self, max_work_group=1 << items.bit_length() - 1)

    @property
    def width(self) -> int:
        """The consecutive elements that a work-item handles as one vector."""
        return 16 if self.schedule == "cpu" else 4

    @property
    def group_size(self) -> int:
        """The one local size of one-dimensional kernels: PoCL rebuilds for each new one."""
        if self.schedule == "cpu":
            return 1
        return min(256, 1 << (self.max_work_group.bit_length() - 1))
