"""How a product is cut into tiles, from its shape and the device alone.

Strides play no part here, so the order of every sum is the same for any layout.
"""

from __future__ import annotations

from xpdispatch.backends.opencl.kernels.gemm import tiles_cpu, tiles_gpu
from xpdispatch.backends.opencl.kernels.gemm.choices import ALL_CHOICES
from xpdispatch.backends.opencl.kernels.gemm.cut import Schedule, Shape
from xpdispatch.backends.opencl.runtime.traits import Choice, Traits


def schedule(shape: Shape, traits: Traits) -> Schedule:
    """Return the schedule of a product with a non-empty result."""
    choice = tuned(shape, traits)
    if traits.schedule == "cpu":
        return tiles_cpu.schedule(shape, traits, choice or default_choice(traits))
    return tiles_gpu.schedule(shape, traits, choice)


def tuning_key(traits: Traits, itemsize: int, *, is_conv: bool) -> str:
    """Return the name in the tuning file of the choice for such products."""
    return f"{traits.schedule} {'conv' if is_conv else 'matmul'} {8 * itemsize}"


def tuned(shape: Shape, traits: Traits) -> Choice | None:
    """Return what `xpdispatch tune` chose for products of this kind, if it fits the device."""
    is_conv = shape.groups > 0
    choice = traits.tuning.get(tuning_key(traits, shape.itemsize, is_conv=is_conv))
    return choice if choice and is_usable(choice, traits, shape.itemsize, is_conv=is_conv) else None


def is_usable(choice: Choice, traits: Traits, itemsize: int, *, is_conv: bool) -> bool:
    """Return whether a choice is one of the search's, and within the device's limits."""
    if choice not in ALL_CHOICES[traits.schedule]:
        return False
    if traits.schedule == "gpu":
        return tiles_gpu.can_run(choice, traits, itemsize, is_conv=is_conv)
    return tiles_cpu.can_run(choice, traits, itemsize)


def default_choice(traits: Traits) -> Choice:
    """Return the CPU schedule's choice for an untuned device, or where a GPU's search starts."""
    if traits.schedule == "gpu":
        return tiles_gpu.FIRST_CHOICE
    return tiles_cpu.default_choice(traits)
