"""Chooses, at each launch, between the generic kernels and a routine's own."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

from xpdispatch.backends.opencl.codegen.bytecode.assembler import Needs
from xpdispatch.backends.opencl.codegen.c import specialised
from xpdispatch.backends.opencl.codegen.ir import MOMENTS
from xpdispatch.backends.opencl.codegen.routine import Routine
from xpdispatch.backends.opencl.engine.commands import Command, Launch, ProductCall, binding
from xpdispatch.backends.opencl.engine.generic import Generic
from xpdispatch.backends.opencl.engine.interpreters import built_interpreter
from xpdispatch.backends.opencl.engine.steps.planned import Shared
from xpdispatch.backends.opencl.planner.group import MAX_TEMPORARY
from xpdispatch.backends.opencl.planner.items import Item
from xpdispatch.backends.opencl.planner.sizes import Numbers
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.runtime.traits import Traits

BUILD_WORK: Final = 100_000_000
"""The interpreted instructions, one element each, whose extra time is of the order of a build."""

LAUNCH_WORK: Final = 50_000
"""What a launch of the generic tier costs, in the same unit. A reduction takes up to three more."""

PRODUCT_WEIGHT: Final = 64
"""A product's tail counts for more: even the generic tier has to build that product's kernel."""

_OPERATIONS_PER_INSTRUCTION: Final = 4
"""On average, between an addition and a load or an exponential."""

SIZEABLE: Final = 1 << 17
SIZEABLE_RUNS: Final = 4
"""Work on so many elements that comes so often is taken for part of a loop, however short it is."""

EARLY_BUILDS: Final = {"cpu": 1, "gpu": 4}
"""The kernels that a device builds to put off an interpreter, which many programs then never need.
That takes as long to build as 2 to 5 kernels on PoCL, and 20 or more on NVIDIA."""

_MAX_ACCOUNTS: Final = 1 << 15


@dataclass(slots=True)
class Account:
    """The work that the generic tier has done in place of one source, at any sizes."""

    work: int


class Accounts:
    """A device's accounts."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._by_hash: dict[int, Account] = {}
        self._early_builds = EARLY_BUILDS["cpu" if context.device.kind == "cpu" else "gpu"]

    def of(self, source: tuple[str, ...]) -> Account:
        """Return a source's account. One that is built already has been paid for."""
        key = hash(source)
        if key not in self._by_hash:
            if len(self._by_hash) >= _MAX_ACCOUNTS:
                del self._by_hash[next(iter(self._by_hash))]
            self._by_hash[key] = Account(BUILD_WORK if self._context.is_built(*source) else 0)
        return self._by_hash[key]

    def takes_early_build(self, all_needs: Iterable[Needs], traits: Traits) -> bool:
        """Return True, and count it, if work should get its kernel for lack of an interpreter."""
        found = (built_interpreter(self._context, needs, traits) for needs in all_needs)
        if not self._early_builds or all(found):
            return False
        self._early_builds -= 1
        return True


def work_of(routine: Routine, *, has_product: bool) -> int:
    """Return how much one generic run of a routine counts towards a build."""
    if routine.reduced and routine.size * max(len(routine.reductions), 1) > MAX_TEMPORARY:
        return BUILD_WORK
    interpreted = routine.size * len(routine.code) * (PRODUCT_WEIGHT if has_product else 1)
    least = BUILD_WORK // SIZEABLE_RUNS if routine.size >= SIZEABLE else 0
    return least + LAUNCH_WORK * (1 + 3 * len(routine.reductions)) + interpreted


@dataclass(frozen=True)
class Setting:
    """What the steps of one group share."""

    traits: Traits
    accounts: Accounts
    numbers: Numbers
    label: str
    product: Item | None
    largest_buffer: int
    work: int
    """The index, in the plan's numbers, of what one generic run counts towards a build."""


class Step:
    """One routine of a plan, as a command of either tier."""

    def __init__(self, setting: Setting, routine: Routine) -> None:
        self._setting = setting
        self._routine = routine
        self._work = setting.work
        self._has_no_bytecode = any(i.op == "custom" or i.detail == MOMENTS for i in routine.code)
        self._has_no_bytecode |= setting.product is not None and routine.is_narrow

    def choose(self, tier: str, numbers: list[int]) -> Command:
        """Return the command to use now, counting its work towards a build."""
        if tier == "shared":
            return self._shared
        if self._has_no_bytecode:
            return self._specialised
        if tier == "generic":
            return self._generic
        account = self._account
        if account.work < BUILD_WORK:
            is_first = not account.work
            account.work += numbers[self._work] if tier == "auto" else BUILD_WORK
            if is_first and account.work < BUILD_WORK and self._takes_early_build():
                account.work = BUILD_WORK
        return self._generic if account.work < BUILD_WORK else self._specialised

    def _takes_early_build(self) -> bool:
        setting = self._setting
        if setting.product:  # Its own kernel is a whole GEMM.
            return False
        return setting.accounts.takes_early_build(self._generic.needs, setting.traits)

    def prepare(self, *, is_shared: bool) -> None:
        """Write the commands of every tier now, rather than when each is first chosen."""
        names = ("_account", "_specialised", "_generic", "_shared")
        for name in names[: 3 - self._has_no_bytecode + is_shared]:
            getattr(self, name)

    @property
    def is_one_kernel(self) -> bool:
        """Whether its specialised command is one launch, with all its words in an argument."""
        return not (self._setting.product or self._written.is_spilled)

    @property
    def has_run_specialised(self) -> bool:
        """Whether that launch has run."""
        launch = vars(self).get("_specialised")
        return launch is not None and launch.has_run

    def launch_at(self, numbers: list[Any]) -> tuple[Routine, Callable[..., None], bytes]:
        """Return the routine, `Launch.at` of that launch, and the table that ends its block."""
        assert isinstance(self._specialised, Launch)
        return self._routine, self._specialised.at(numbers), numbers[self._table]

    @cached_property
    def _table(self) -> int:
        return self._setting.numbers.add_packed(self._written.packing, self._written.table)

    @cached_property
    def _written(self) -> specialised.Specialised:
        setting = self._setting
        write = specialised.epilogue if setting.product else specialised.fused_kernel
        return write(self._routine, setting.traits, setting.largest_buffer)

    @cached_property
    def _account(self) -> Account:
        product, traits = self._setting.product, self._setting.traits
        rest = (product.family.source(traits),) if product else ()
        return self._setting.accounts.of((self._written.source, *rest))

    @cached_property
    def _generic(self) -> Generic:
        setting = self._setting
        label = f"{setting.label} (generic)"
        return Generic(setting.traits, setting.numbers, label, self._routine, setting.product)

    @cached_property
    def _shared(self) -> Command:
        setting = self._setting
        return Shared(setting.traits, setting.numbers, setting.label, self._routine, None)

    @cached_property
    def _specialised(self) -> Command:
        setting, routine, written = self._setting, self._routine, self._written
        arguments = binding(routine, self._table, is_spilled=written.is_spilled)
        if setting.product:
            return ProductCall(setting.traits, setting.product, written.source, arguments)
        return Launch(
            setting.label,
            "fused",
            written.source,
            setting.traits.group_size,
            setting.numbers.add(written.global_size),
            arguments,
            overwrites=routine.overwrites,
            work=self._estimate() if setting.traits.has_watchdog else None,
        )

    def _estimate(self) -> tuple[int, int]:
        """Return a launch's `work`. With broadcasting, its buffers' sizes say little of that."""
        routine = self._routine
        operations = routine.size * (_OPERATIONS_PER_INSTRUCTION * len(routine.code))
        has_doubles = any(instruction.type == "double" for instruction in routine.code)
        return self._setting.numbers.add(operations), 8 if has_doubles else 4
