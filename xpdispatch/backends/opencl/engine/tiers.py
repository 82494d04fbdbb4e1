"""Chooses, at each launch, between the generic kernels and a routine's own."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Final

from xpdispatch.backends.opencl.codegen import specialised
from xpdispatch.backends.opencl.codegen.ir import MOMENTS
from xpdispatch.backends.opencl.codegen.routine import Routine
from xpdispatch.backends.opencl.engine.generic import Generic
from xpdispatch.backends.opencl.engine.launches import Binding, KernelLaunch, Launch, ProductLaunch
from xpdispatch.backends.opencl.graph.items import Item
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.traits import Traits

BUILD_WORK: Final = 100_000_000
"""The interpreted instructions, one element each, whose extra time is of the order of a build."""

LAUNCH_WORK: Final = 50_000
"""What the generic tier's launches cost over a specialised one, in the same unit."""

PRODUCT_WEIGHT: Final = 64
"""A product's tail counts for more: even the generic tier has to build that product's kernel."""

MAX_TEMPORARY: Final = 1 << 20
"""A reduction of more elements is specialised at once, so that its input is never allocated."""


@dataclass
class _Account:
    """The work that the generic tier has done in place of one source, at any sizes."""

    work: int


@lru_cache(maxsize=8192)
def _account(context: Context, source: tuple[str, ...]) -> _Account:
    return _Account(BUILD_WORK if context.is_built(*source) else 0)


def work_of(routine: Routine, *, has_product: bool) -> int:
    """Return how much one generic run of a routine counts towards a build."""
    if routine.reduced and routine.size * max(len(routine.reductions), 1) > MAX_TEMPORARY:
        return BUILD_WORK
    return LAUNCH_WORK + routine.size * len(routine.code) * (PRODUCT_WEIGHT if has_product else 1)


class Step:
    """One routine of a plan."""

    def __init__(
        self,
        context: Context,
        traits: Traits,
        label: str,
        routine: Routine,
        product: Item | None,
        largest_buffer: int,
        work: int,
    ) -> None:
        self._context = context
        self._traits = traits
        self._label = label
        self._routine = routine
        self._product = product
        self._largest_buffer = largest_buffer
        self._has_no_bytecode = any(i.op == "custom" or i.detail == MOMENTS for i in routine.code)
        self._work = work

    def choose(self, tier: str) -> Launch:
        """Return the launch to use now, counting its work towards a build."""
        if self._has_no_bytecode:
            return self._specialised
        if tier == "auto":
            account = self._account
            account.work += self._work
            return self._generic if account.work < BUILD_WORK else self._specialised
        return self._generic if tier == "generic" else self._specialised

    @cached_property
    def _written(self) -> tuple[specialised.Specialised, tuple[str, ...]]:
        write = specialised.epilogue if self._product else specialised.fused_kernel
        written = write(self._routine, self._traits, self._largest_buffer)
        rest: tuple[Any, ...] = (self._product.op[1].source(self._traits),) if self._product else ()
        return written, (written.source, *rest)

    @cached_property
    def _account(self) -> _Account:
        return _account(self._context, self._written[1])

    @cached_property
    def _generic(self) -> Launch:
        label = f"{self._label} (generic)"
        return Generic(self._context, self._traits, label, self._routine, self._product)

    @cached_property
    def _specialised(self) -> Launch:
        context, traits, (written, source) = self._context, self._traits, self._written
        self._account.work = BUILD_WORK
        binding = Binding(self._routine, written.geometry)
        if self._product:
            return ProductLaunch(context, traits, self._product, written.source, binding)
        kernel = context.kernel("fused", *source, label=self._label)
        fixed = [context.constant(written.overflow)] if written.overflow else []
        return KernelLaunch(self._label, kernel, traits, written.global_size, binding, fixed)
