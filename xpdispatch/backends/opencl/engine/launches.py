"""Single launches, prepared so that repeating one only fills in buffers and words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from xpdispatch.backends.opencl.codegen.routine import Routine
from xpdispatch.backends.opencl.graph.items import Item
from xpdispatch.backends.opencl.graph.node import VIEW
from xpdispatch.backends.opencl.graph.product import Product
from xpdispatch.backends.opencl.runtime import Context, Kernel
from xpdispatch.backends.opencl.runtime.tape import TAPE
from xpdispatch.backends.opencl.traits import Traits

_PART = (slice(0, 8), slice(8, 16))


class Launch(Protocol):
    """Anything that enqueues work for one run of a plan."""

    def run(self, buffers: list[Any], nodes: list[Any], scalars: list[bytes]) -> None:
        """Enqueue it. `buffers` is indexed by slot; the others are the trace's."""


class Binding:
    """Picks a routine's buffers and words out of a run."""

    __slots__ = ("_scalars", "_slots", "_tail", "_views")

    def __init__(self, routine: Routine, tail: bytes, *, gaps: bool = False) -> None:
        """`tail` follows the words. With `gaps`, an operand with no buffer gets a null one."""
        self._slots = [o.slot for o in routine.operands if gaps or o.slot is not None]
        self._scalars = [(scalar, _PART[part]) for scalar, part in routine.scalars]
        self._views = routine.views
        self._tail = tail

    def arguments(self, buffers: list[Any], nodes: list[Any], scalars: list[bytes]) -> list[Any]:
        """Return the buffers, and then the bytes."""
        args: list[Any] = []
        for slot in self._slots:
            args.append(None if slot is None else buffers[slot])
        words = b""
        for scalar, part in self._scalars:
            words += scalars[scalar][part]
        for view in self._views:
            words += nodes[view].offset.to_bytes(8, "little")
        args.append(words + self._tail)
        if tape := TAPE.get():
            tape.bound(args[-1], [(scalars[i], part) for i, part in self._scalars])
        return args


class KernelLaunch:
    """A one-dimensional kernel that takes a binding's arguments, and then fixed ones."""

    __slots__ = ("_binding", "_fixed", "_global_size", "_kernel", "_label", "_local_size")

    def __init__(
        self,
        label: str,
        kernel: Kernel,
        traits: Traits,
        global_size: int,
        binding: Binding,
        fixed: Sequence[Any] = (),
    ) -> None:
        self._label = label
        self._kernel = kernel
        self._global_size = (global_size,)
        self._local_size = (traits.group_size,)
        self._binding = binding
        self._fixed = fixed

    def run(self, buffers: list[Any], nodes: list[Any], scalars: list[bytes]) -> None:
        """Enqueue the kernel."""
        args = self._binding.arguments(buffers, nodes, scalars)
        args += self._fixed
        self._kernel.launch(self._label, self._global_size, self._local_size, args)


class ProductLaunch:
    """A GEMM or conv, whose epilogue takes a binding's arguments."""

    def __init__(
        self, context: Context, traits: Traits, item: Item, epilogue: str, binding: Binding
    ) -> None:
        product: Product = item.op[1]
        self._run = product.build(context, traits, epilogue)
        self._inputs = [
            (arg.children[0].index, arg.index) if arg.kind == VIEW else (arg.index, None)
            for arg in item.children
        ]
        self._binding = binding

    def run(self, buffers: list[Any], nodes: list[Any], scalars: list[bytes]) -> None:
        """Enqueue the product's kernels."""
        inputs = []
        for slot, view in self._inputs:
            inputs.append((buffers[slot], 0 if view is None else nodes[view].offset))
        self._run(inputs, self._binding.arguments(buffers, nodes, scalars))
