"""Single launches, prepared so that repeating one only fills in buffers and words."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from struct import Struct
from typing import Any, Final, Protocol

from xpdispatch.backends.opencl.codegen.routine import Routine
from xpdispatch.backends.opencl.graph.items import Item
from xpdispatch.backends.opencl.graph.node import VIEW
from xpdispatch.backends.opencl.graph.product import Product
from xpdispatch.backends.opencl.runtime import Context, Kernel
from xpdispatch.backends.opencl.runtime.tape import TAPE
from xpdispatch.backends.opencl.straight_line import define
from xpdispatch.backends.opencl.traits import Traits

_PART = (slice(0, 8), slice(8, 16))

OVERWRITTEN: Final[list[Any]] = []
"""Gains an entry at the instant when a kernel that writes over its own input is enqueued."""


class Launch(Protocol):
    """Anything that enqueues work for one run of a plan."""

    def run(self, buffers: list[Any], nodes: list[Any], scalars: list[bytes]) -> None:
        """Enqueue it. `buffers` is indexed by slot; the others are the trace's."""


class Binding:
    """Picks a routine's buffers and words out of a run."""

    __slots__ = ("_routine", "arguments")

    arguments: Callable[[list[Any], list[Any], list[bytes]], list[Any]]
    """Takes what `Launch.run` does. Returns the buffers, and then the bytes."""

    def __init__(self, routine: Routine, tail: bytes, *, gaps: bool = False) -> None:
        """`tail` follows the words. With `gaps`, an operand with no buffer gets a null one."""
        self._routine = routine
        slots = [o.slot for o in routine.operands if gaps or o.slot is not None]
        picked = "".join("None, " if slot is None else f"buffers[{slot}], " for slot in slots)
        words = [f"scalars[{i}]{'[8:]' * part}" for i, part in routine.scalars]
        words += [f"nodes[{view}].offset" for view in routine.views]
        packing = f"<{'8s' * len(routine.scalars)}{len(routine.views)}q{len(tail)}s"
        lines = [
            f"data = pack({', '.join(words)}, tail)" if words else "data = tail",
            *["if tape := TAPE.get(): report(tape, data, scalars)"] * bool(routine.scalars),
            f"return [{picked}data]",
        ]
        scope = {"pack": Struct(packing).pack, "tail": tail, "TAPE": TAPE, "report": self._report}
        self.arguments = define("buffers, nodes, scalars", lines, **scope)

    @property
    def overwrites(self) -> bool:
        """Whether the routine stores into a view that it loads."""
        routine = self._routine
        views = [operand.view for operand in routine.operands]
        loaded = {views[each.detail[0]] for each in routine.code if each.op == "load"} - {None}
        return any(views[store.operand] in loaded for store in routine.stores)

    def _report(self, tape: Any, data: bytes, scalars: list[bytes]) -> None:
        tape.bound(data, [(scalars[i], _PART[part]) for i, part in self._routine.scalars])


class KernelLaunch:
    """A one-dimensional kernel that takes a binding's arguments, and then fixed ones."""

    __slots__ = (
        "_binding",
        "_fixed",
        "_global_size",
        "_kernel",
        "_label",
        "_local_size",
        "_receipts",
    )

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
        self._receipts = OVERWRITTEN if binding.overwrites else None

    def run(self, buffers: list[Any], nodes: list[Any], scalars: list[bytes]) -> None:
        """Enqueue the kernel."""
        args = self._binding.arguments(buffers, nodes, scalars)
        args += self._fixed
        self._kernel.launch(self._label, self._global_size, self._local_size, args, self._receipts)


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
