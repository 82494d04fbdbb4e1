"""The commands of a plan, prepared so that running one only fills in buffers and words.

A command runs on a stream: a device's `Context`, or the `Recorder` that stands in for it while
`compile` keeps what is enqueued.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from struct import Struct
from typing import Any, Final, Protocol

from xpdispatch.backends.opencl.codegen.routine import Routine
from xpdispatch.backends.opencl.graph.family import Placed, Prologue, RunProduct
from xpdispatch.backends.opencl.graph.layout import contiguous_strides
from xpdispatch.backends.opencl.graph.ops import VIEW
from xpdispatch.backends.opencl.planner.items import Item
from xpdispatch.backends.opencl.runtime import Context, estimated
from xpdispatch.backends.opencl.runtime.straight_line import define
from xpdispatch.backends.opencl.runtime.traits import Traits

_MAX_RUNNERS: Final = 32
"""The products of different sizes that one command keeps ready."""

OVERWRITTEN: Final[list[Any]] = []
"""Gains an entry at the instant when a kernel that writes over its own input is enqueued."""


class Frame:
    """What one run of a plan gives to its commands."""

    __slots__ = ("buffers", "nodes", "numbers", "scalars", "stream")

    stream: Any
    buffers: list[Any]
    """By slot: a node's place in the trace, or a temporary's after them."""
    nodes: list[Any]
    scalars: list[bytes]
    numbers: list[Any]
    """The values of the plan's `Numbers` for this trace's sizes."""


class Command(Protocol):
    """Anything that enqueues work."""

    def run(self, frame: Frame) -> None:
        """Enqueue it."""


def argument_texts(
    routine: Routine,
    table: str,
    *,
    buffer: Callable[[int], str],
    scalar: Callable[[int], str],
    offset: Callable[[int], str],
) -> tuple[list[str], Callable[..., bytes]]:
    """Return expressions for a routine's buffers and then its block, and the `pack` they call."""
    words = [f"{scalar(i)}{'[8:]' * part}" for i, part in routine.scalars]
    words += map(offset, routine.views)
    block = f"pack({', '.join(words)}) + {table}" if words else table
    pack = Struct(f"<{'8s' * len(routine.scalars)}{len(routine.views)}q").pack
    return [*map(buffer, routine.slots), block], pack


def binding(
    routine: Routine,
    table: int | bytes,
    *,
    buffers: int = 0,
    is_spilled: bool = False,
    notes_scalars: bool = True,
) -> Callable[[Frame], list[Any]]:
    """Return what picks a routine's arguments out of a frame: its buffers, and then one block.

    The block has the routine's words and then `table`, which is bytes or an index of the frame's
    numbers. A spilled block is uploaded. Null pointers make up any further `buffers`.
    """
    (*picked, packed), pack = argument_texts(
        routine,
        "table" if isinstance(table, bytes) else f"frame.numbers[{table}]",
        buffer="buffers[{}]".format,
        scalar="scalars[{}]".format,
        offset="frame.nodes[{}].offset".format,
    )
    picked += ["None"] * (buffers - len(picked))
    lines = [
        "buffers, scalars, stream = frame.buffers, frame.scalars, frame.stream",
        f"block = {packed}",
    ]
    if routine.scalars and notes_scalars:
        lines.append("if type(stream) is not Context: stream.packed(block, scalars, sources)")
    block = "stream.constant(block)" if is_spilled else "block"
    lines.append(f"return [{', '.join([*picked, block])}]")
    return define("frame", lines, pack=pack, table=table, sources=routine.scalars, Context=Context)


class Launch:
    """A one-dimensional kernel that was written for the fuser."""

    def __init__(
        self,
        label: str,
        name: str,
        source: str,
        local_size: int,
        global_size: int,
        arguments: Callable[[Frame], list[Any]],
        *,
        overwrites: bool = False,
        work: tuple[int, int] | None = None,
    ) -> None:
        """`global_size` is an index of the frame's numbers.

        So is the first of `work`, which counts operations on reals whose size is the second.
        """
        self._work = work
        self._label = label
        self._name = name
        self._source = source
        self._global_size = global_size
        self._local_size = (local_size,)
        self._arguments = arguments
        self._receipts = OVERWRITTEN if overwrites else None
        self._kernel: Any = None

    def run(self, frame: Frame) -> None:
        """Enqueue the kernel."""
        kernel, stream = self._kernel, frame.stream
        if kernel is None or type(stream) is not Context:
            kernel = stream.kernel(self._name, self._source, label=self._label)
            self._kernel = kernel if type(stream) is Context else None
        size: tuple[int, ...] = (frame.numbers[self._global_size],)
        arguments = self._arguments(frame)
        if self._work:
            size = self._size(frame.numbers)
        kernel.launch(self._label, size, self._local_size, arguments, self._receipts)

    def _size(self, numbers: list[Any]) -> tuple[int, ...]:
        size = (numbers[self._global_size],)
        return estimated(size, numbers[self._work[0]], self._work[1]) if self._work else size

    @property
    def has_run(self) -> bool:
        """Whether its last run was straight on the device."""
        return self._kernel is not None

    def at(self, numbers: list[Any]) -> Callable[..., None]:
        """Return what takes arguments and receipts, and launches the kernel that `has_run`."""
        return partial(self._kernel.launch, self._label, self._size(numbers), self._local_size)


def _places(call: Item) -> list[tuple[int, int | None]]:
    """Return each input's slot, and the view that says where in that buffer it lies."""
    is_dense = call.op.fuses == "prologue"
    return [
        (arg.base.index, arg.index) if arg.op is VIEW and not is_dense else (arg.index, None)
        for arg in call.children
    ]


class ProductCall:
    """A GEMM or conv, whose epilogue takes a binding's arguments."""

    def __init__(
        self, traits: Traits, call: Item, epilogue: str, arguments: Callable[[Frame], list[Any]]
    ) -> None:
        self._traits = traits
        self._node = call.index
        self._sum = call.family if call.summands else None
        self._inputs = _places(call)
        self._epilogue = epilogue
        self._arguments = arguments
        self._runners: dict[Any, RunProduct] = {}

    def run(self, frame: Frame) -> None:
        """Enqueue the product's kernels."""
        buffers, nodes, stream = frame.buffers, frame.nodes, frame.stream
        product = self._sum or nodes[self._node].family
        if type(stream) is not Context:
            runner = product.build(stream, self._traits, self._epilogue)
        elif (runner := self._runners.get(product)) is None:
            if len(self._runners) >= _MAX_RUNNERS:
                self._runners.clear()
            runner = self._runners[product] = product.build(stream, self._traits, self._epilogue)
        inputs = []
        for slot, view in self._inputs:
            inputs.append((buffers[slot], 0 if view is None else nodes[view].offset))
        runner(inputs, self._arguments(frame))


class FamilyCall:
    """Any other family's kernels, perhaps with a prologue that takes a binding's arguments."""

    def __init__(
        self,
        call: Item,
        results: Sequence[int],
        prologue: tuple[str, Callable[[Frame], list[Any]]] | None = None,
    ) -> None:
        self._node = call.index
        self._inputs = _places(call)
        self._results = results
        self._prologue = prologue

    def run(self, frame: Frame) -> None:
        """Enqueue the family's kernels."""
        buffers, nodes = frame.buffers, frame.nodes
        arguments: list[Any] = []
        if self._prologue is not None:
            source, picked = self._prologue
            arguments.append(Prologue(source, picked(frame)))
        else:
            for slot, view in self._inputs:
                node = nodes[slot if view is None else view]
                strides = contiguous_strides(node.shape) if view is None else node.geometry
                offset = 0 if view is None else node.offset
                fields = buffers[slot], node.shape, strides, offset, node.dtype
                arguments.append(tuple.__new__(Placed, fields))
        for slot in self._results:
            arguments.append(buffers[slot])
        nodes[self._node].family(frame.stream, *arguments)
