"""What the schedules on tensor cores share. Costs are microseconds, fitted on an H200."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from xpdispatch.backends.opencl.kernels.gemm.cut import Schedule

# The compute capabilities of the data-centre cards.
AMPERE = 80
HOPPER = 90

BYTES = 26_000
"""The bytes that a compute unit moves in a microsecond."""

LAUNCH_COST = 16
"""Of a launch for packing or for adding parts, on the host and the device together."""


class Packing(NamedTuple):
    """The launch that packs the left matrix, and its templates."""

    nbytes: int
    work_items: int
    templates: tuple[str, ...]


class Estimate(NamedTuple):
    """A schedule, what it should cost, and any launch that comes before it."""

    cost: float
    schedule: Schedule
    packing: Packing | None = None


@cache
def operand_lists(width: int, factors: str) -> dict[str, str]:
    """Return the macros that list the operands of a `wgmma` with `width` results across.

    `factors` is the format of those that follow the sums, with a field for each one's number.
    """
    count = width // 2
    sums = ", ".join(f"%{i}" for i in range(count))
    return {
        "WGMMA_OPERANDS": f'"{{{sums}}}, {factors.format(*range(count, 2 * count))}"',
        "WGMMA_SUMS(sums)": ", ".join(f'"+f"(sums[{i}])' for i in range(count)),
    }
