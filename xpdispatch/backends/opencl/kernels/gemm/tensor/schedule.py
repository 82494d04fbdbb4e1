"""Whether a product runs on NVIDIA's tensor cores, and how. Only shape and device decide."""

from __future__ import annotations

from operator import attrgetter

from xpdispatch.backends.opencl.kernels.elements import MAX_INT_INDEX, round_up
from xpdispatch.backends.opencl.kernels.gemm.cut import Schedule, Shape
from xpdispatch.backends.opencl.kernels.gemm.tensor import direct, packed
from xpdispatch.backends.opencl.kernels.gemm.tensor.cores import Packing
from xpdispatch.backends.opencl.runtime.traits import Traits

MIN_DEPTH = 32

PORTABLE_PRODUCTS = 135_000
"""The multiply-adds that a compute unit does in a microsecond, in the portable kernel."""

PORTABLE_EXTRA_STEPS = 32
"""The steps of k that take that kernel as long as starting a tile and storing it."""

# How much longer that kernel takes in float64, and with so few rows that it waits for memory.
FLOAT64_SLOWDOWN = 2.5
FEW_ROWS_SLOWDOWN = 2.2


def tensor_schedule(
    shape: Shape, traits: Traits, precision: str
) -> tuple[Schedule, Packing | None] | None:
    """Return the schedule on tensor cores, if the device has them and they should be faster."""
    matrices, m, n, k, _, groups = shape
    if groups:  # A conv's tiles run across its images.
        matrices, n = groups, matrices // groups * round_up(n, 4)
    if not traits.ptx or traits.schedule != "gpu" or k < MIN_DEPTH or max(m, n, k) > MAX_INT_INDEX:
        return None
    each_row = round_up(n, 64) * k if groups else round_up(n, 32) * (k + PORTABLE_EXTRA_STEPS)
    portable = matrices * round_up(m, 16) * each_row / PORTABLE_PRODUCTS / traits.compute_units
    if precision == "float64":
        portable *= FLOAT64_SLOWDOWN
    if portable <= direct.START_COST:
        return None
    found = [*direct.estimates(shape, traits, precision)]
    if found and m <= direct.NARROW:
        portable *= FEW_ROWS_SLOWDOWN
    else:
        found += packed.estimates(shape, traits, precision, matrices, n)
    best = min(found, key=attrgetter("cost"), default=None)
    return (best.schedule, best.packing) if best and best.cost < portable else None
