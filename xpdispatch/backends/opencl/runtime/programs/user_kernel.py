"""A kernel of a user's program, which knows its own parameters."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from xpdispatch.backends.opencl.runtime.context import Context
from xpdispatch.backends.opencl.runtime.driver import api, create_kernel
from xpdispatch.backends.opencl.runtime.memory import Buffer
from xpdispatch.backends.opencl.runtime.programs.compiler import BuildError
from xpdispatch.backends.opencl.runtime.programs.kernel import Kernel
from xpdispatch.backends.opencl.runtime.programs.limits import GroupTooLargeError, local_bytes
from xpdispatch.backends.opencl.runtime.quirks import lifetime
from xpdispatch.backends.opencl.runtime.quirks.loop_limit import Watch, watched


class Parameter(NamedTuple):
    """A kernel's parameter, as the driver reports it."""

    name: str
    type: str
    """Without qualifiers, and for a pointer what it points to."""
    role: Literal["read", "written", "local", "value"]


class LocalMemory(NamedTuple):
    """The argument of a `local` pointer."""

    nbytes: int


class UserKernel(Kernel):
    """A kernel whose launch also takes `LocalMemory`."""

    __slots__ = ("_watch", "local_bytes", "parameters")

    def __init__(self, context: Context, source: str, name: str) -> None:
        program = context.compiler.described(name, source)
        names = [
            each for each in program.get_info(api().program_info.KERNEL_NAMES).split(";") if each
        ]
        if name not in names:
            raise ValueError(f"kernel: the source defines no kernel {name!r}, only {names}.")
        super().__init__(context, program, name)
        self._watch: Watch | None = None
        if context.hardware.limits_loops:
            self._handle = _watched_kernel(context, source, name, self._arity)
            self._watch = Watch(context, self._handle, name)
        self.parameters = [self._describe(index) for index in range(self._arity)]
        self.local_bytes = local_bytes(context.hardware, self._handle)
        """The local memory that its source declares."""
        lifetime.keep(self)

    def launch(self, *args: Any, **options: Any) -> None:
        """Enqueue the kernel. Where the driver limits loops, wait, and raise if it cut one."""
        try:
            if self._watch:
                self._watch.run(super().launch, *args, **options)
            else:
                super().launch(*args, **options)
        except GroupTooLargeError as refusal:  # The user chose the group, so no plan can mend it.
            raise RuntimeError(f"{refusal} Give a smaller local_size.") from None

    def _set_each(self, label: str, args: Sequence[Any]) -> None:
        for index, arg in enumerate(args):
            try:
                if isinstance(arg, Buffer):
                    self._handle.set_arg(index, arg.handle)
                elif isinstance(arg, LocalMemory):
                    self._handle.set_arg(index, api().LocalMemory(arg.nbytes))
                else:
                    self._handle._set_arg_buf(index, arg)
            except self._error as error:
                action = f"{label}: setting argument {index} of kernel {self.name!r}"
                raise self._context.explain(action, error) from None

    def _describe(self, index: int) -> Parameter:
        cl = api()
        spaces = cl.kernel_arg_address_qualifier
        name, type, space, qualifiers = (
            self._handle.get_arg_info(index, getattr(cl.kernel_arg_info, query))
            for query in ("NAME", "TYPE_NAME", "ADDRESS_QUALIFIER", "TYPE_QUALIFIER")
        )
        type = type.rstrip("* \0").replace("unsigned ", "u")
        if space in (spaces.PRIVATE, spaces.LOCAL):
            return Parameter(name, type, "local" if space == spaces.LOCAL else "value")
        is_const = space == spaces.CONSTANT or qualifiers & cl.kernel_arg_type_qualifier.CONST
        return Parameter(name, type, "read" if is_const else "written")


def _watched_kernel(context: Context, source: str, name: str, arity: int) -> Any:
    """Return a kernel of a program that builds, with one more parameter for a `Watch`."""
    with contextlib.suppress(BuildError):
        parts = watched(context.device, context.traits, (source,))
        program = context.compiler.described(name, "\n".join(parts))
        kernel = create_kernel(program, name)
        if kernel.num_args == arity + 1:
            return kernel
    raise RuntimeError(
        f"kernel: {context.device} is Mesa's llvmpipe, which cuts long loops short in silence, and "
        f"the check for that cannot be added to {name!r}. Define the kernel with no macro and call "
        "no kernel from another, or use another driver for the CPU, such as PoCL."
    )
