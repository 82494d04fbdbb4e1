"""Keeps the commands that a function gives to devices while it runs for real.

A slot is one buffer's life. The log holds no buffer that the function allocates, so recording
takes no more memory than a plain call.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.steps.program import Program
from xpdispatch.backends.opencl.engine.steps.scratch import Spot
from xpdispatch.backends.opencl.engine.streams import RECORDING
from xpdispatch.backends.opencl.graph.faults import Fault, leaves
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.plugin import Symbol, value_of

_PACKAGE = str(Path(__file__).parents[3])

_PARTS = (slice(0, 8), slice(8, 16))


class Fresh(NamedTuple):
    """A slot that the function allocates."""

    allocate: Callable[[int], Buffer]
    nbytes: int


class Word(NamedTuple):
    """Eight bytes of a kernel's argument that come from a symbol."""

    start: int
    symbol: int
    dtype: DType
    part: slice


class Patched(NamedTuple):
    """An argument that holds symbols."""

    data: bytes
    words: tuple[Word, ...]


class Command(NamedTuple):
    """A call `function(*head, args)`. An int among `args` is a slot."""

    function: Callable[..., None]
    head: tuple[Any, ...]
    args: list[int | bytes | Patched | None]


class Input(Fault):
    """A storage from before the call. As a fault, it marks the values that depend on it."""

    def __init__(self, log: Log, slot: int) -> None:
        super().__init__()
        self.log: Log | None = log
        """Until the recording ends."""
        self.slot = slot
        self.changes_in_place = False

    @property
    def is_clear(self) -> bool:  # type: ignore[override]
        """Any read of a marked value on the host asks this, on whichever thread makes it."""
        if (log := self.log) is not None:
            log.note_thread()
        return log is None


@contextlib.contextmanager
def recording_in(log: Log | None) -> Iterator[None]:
    """Keep this thread's commands in a log, or for None pause that."""
    token = RECORDING.set(log)
    try:
        yield
    finally:
        RECORDING.reset(token)


class Log:
    """One call's commands, and the buffers that they use."""

    def __init__(self) -> None:
        self.slots: list[Fresh | Buffer] = []
        """A buffer is an input's, or else a table that every replay reads."""
        self.commands: list[Command] = []
        self.digest = hashlib.blake2b()
        """Of all that the host gave the device, but for symbols."""
        self.changed_unknown = False
        """Whether a kernel wrote into a buffer that is neither an input's nor the call's own."""
        self.saw_another_thread = False
        """Whether one used the function's arrays, so that some work is missing here."""
        self.drew_entropy = False
        """Whether the function made a generator with no seed, which a replay would not renew."""
        self.takes_steps, self.has_steps = True, False
        self.programs: list[Program] = []
        """Those whose steps it keeps."""
        self.checked_scalars: dict[tuple[Any, ...], Node] = {}
        """The positions that scalar indices have given. A replay waits for each check's report."""
        self._thread = threading.get_ident()
        self._inputs: dict[int, Input] = {}
        self._slot_of: WeakKeyDictionary[Buffer, int] = WeakKeyDictionary()
        self._symbols: dict[int, tuple[bytes, int, DType]] = {}
        self._patched: Patched | None = None

    def note_thread(self) -> None:
        """Note that the present thread uses the function's arrays."""
        self.saw_another_thread |= threading.get_ident() != self._thread

    def recorder(self, context: Context) -> Recorder:
        """Return the stream that stands in for a device."""
        return Recorder(self, context)

    def slot_of(self, buffer: Buffer) -> int:
        """Return the slot that a buffer is in now."""
        slot = self._slot_of.get(buffer)
        return self.add_slot(buffer, buffer) if slot is None else slot

    def is_fresh(self, buffer: Buffer) -> bool:
        """Whether the function allocated a buffer."""
        slot = self._slot_of.get(buffer)
        return slot is not None and isinstance(self.slots[slot], Fresh)

    def add_slot(self, buffer: Buffer, slot: Fresh | Buffer) -> int:
        """Begin a buffer's life."""
        self._slot_of[buffer] = len(self.slots)
        self.slots.append(slot)
        return len(self.slots) - 1

    def add_fresh(self, context: Context, buffer: Buffer, nbytes: int) -> None:
        """Begin the life of a buffer that each replay allocates."""
        self.add_slot(buffer, Fresh(context.allocate, nbytes))

    def add_input(self, buffer: Buffer) -> Input:
        """Begin the life of a buffer in whose place each replay has its own."""
        entry = Input(self, self.add_slot(buffer, buffer))
        return self._inputs.setdefault(entry.slot, entry)

    def add_command(self, function: Callable[..., None], head: tuple[Any, ...], args: Any) -> None:
        """Keep a command whose arguments are buffers, bytes and anything else that is fixed."""
        noted: list[Any] = []
        for arg in args:
            if isinstance(arg, Buffer):
                arg = self.slot_of(arg)
            elif isinstance(arg, bytes):
                arg = self.digested(arg)
            noted.append(arg)
        self.commands.append(Command(function, head, noted))

    def add_launch(self, kernel: Any, head: tuple[Any, ...], args: Any) -> None:
        """Keep a kernel's launch. Its label and sizes are the `head`."""
        self.add_command(kernel.launch, head, args)
        self.digest.update(repr(head).encode())

    def add_fill(self, context: Context, buffer: Buffer, data: bytes) -> None:
        """Keep the writing of bytes to the start of a buffer."""
        self.add_command(_fill, (context,), (buffer, data))

    def end_steps(self) -> None:
        """Take the last of the waiting steps, and no more."""
        if self.takes_steps:
            self.takes_steps = False
            for program in self.programs:
                program.end_recording()

    def digested(self, data: bytes) -> bytes | Patched:
        """Add bytes to the digest, and return them with the places of any symbols in them."""
        patched = self._patched if self._patched and data is self._patched.data else None
        constant = bytearray(data)
        for word in patched.words if patched else ():
            constant[word.start : word.start + 8] = bytes(8)
        self.digest.update(constant)
        return patched or data

    def will_read(self, nodes: Iterable[Node]) -> None:
        """Note the stored nodes that the next commands read."""
        for node in nodes:
            is_known = type(node.buffer) is Spot or node.buffer in self._slot_of
            if node.faults is not None and node.nbytes and not is_known:
                marks = (fault for fault in leaves(node.faults) if type(fault) is Input)
                self.saw_another_thread |= any(mark.log is self for mark in marks)

    def will_change(self, buffer: Any) -> None:
        """Note that a command is about to write into a stored node's buffer."""
        if type(buffer) is Spot:  # The call's own, since it began with empty scratch memory.
            return
        if entry := self._inputs.get(self.slot_of(buffer)):
            entry.changes_in_place = True
        elif buffer.nbytes and not self.is_fresh(buffer):
            self.changed_unknown = True

    def scalar(self, symbol: Symbol, dtype: DType, pack: Callable[[Any], bytes]) -> bytes:
        """Return a symbol as a node's scalar argument."""
        data = pack(value_of(symbol))
        if symbol.position is not None:
            self._symbols[id(data)] = (data, symbol.position, dtype)
        return data

    def packed(self, data: bytes, scalars: Sequence[bytes], sources: Sequence[Any]) -> None:
        """Note that the next command's argument `data` starts with these parts of scalars."""
        self.packed_at(data, [(8 * n, scalars[i], part) for n, (i, part) in enumerate(sources)], 0)

    def packed_at(self, data: bytes, parts: Iterable[tuple[int, bytes, int]], start: int) -> None:
        """Note the same, given each part's position from `start`, its scalar and its number."""
        words = tuple(
            Word(start + position, *self._symbols[id(scalar)][1:], _PARTS[part])
            for position, scalar, part in parts
            if id(scalar) in self._symbols
        )
        self._patched = Patched(data, words) if words else None

    def refuse_read(self) -> RuntimeError:
        """Return the error for a download."""
        return self.refuse(
            "reads an array on the host",
            "That includes a shape that depends on values. "
            "Return the array and read it outside, or choose with xp.where",
        )

    def refuse(self, deed: str, cure: str) -> RuntimeError:
        """Return the error for what the user's present line does, and no replay could."""
        frames = traceback.extract_stack()
        ours = (_PACKAGE + os.sep, "<xpdispatch>")
        frame = next((f for f in reversed(frames) if not f.filename.startswith(ours)), frames[0])
        return RuntimeError(
            f"compile: {frame.filename}, line {frame.lineno}, {deed}:\n"
            f"    {frame.line}\n"
            f"A replay runs no Python, so it cannot. {cure}."
        )


def _copy(context: Context, nbytes: int, buffers: Sequence[Buffer]) -> None:
    context.copy(buffers[0], buffers[1], nbytes)


def _fill(context: Context, args: Sequence[Any]) -> None:
    context.patch(args[0], 0, args[1])


class _KeptKernel:
    """A kernel whose launches are kept."""

    def __init__(self, log: Log, kernel: Any) -> None:
        self._log, self._kernel = log, kernel

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kernel, name)

    def launch(self, label: str, size: Any, group: Any, args: Any, *receipts: Any) -> None:
        self._kernel.launch(label, size, group, args, *receipts)
        # Only now, as a launch that was refused may be tried in another way.
        self._log.add_launch(self._kernel, (label, size, group), args)


class Recorder:
    """A stream that passes each command on to a device, and keeps it in a log."""

    def __init__(self, log: Log, context: Context) -> None:
        self.context = context
        self.packed = log.packed
        self.watched = partial(_KeptKernel, log)
        self._log = log

    @property
    def traits(self) -> Any:
        """The device's."""
        return self.context.traits

    def kernel(self, name: str, *source_parts: str, label: str = "") -> Any:
        """As the device's."""
        return self.watched(self.context.kernel(name, *source_parts, label=label))

    def allocate(self, nbytes: int) -> Buffer:
        """As the device's."""
        buffer = self.context.allocate(nbytes)
        self._log.add_fresh(self.context, buffer, nbytes)
        return buffer

    def copy(self, target: Buffer, source: Buffer, nbytes: int) -> None:
        """As the device's."""
        self.context.copy(target, source, nbytes)
        self._log.add_command(_copy, (self.context, nbytes), (target, source))

    def constant(self, data: bytes) -> Buffer:
        """As the device's. The bytes may hold symbols."""
        buffer = self.allocate(len(data))
        self.context.patch(buffer, 0, data)
        self._log.add_fill(self.context, buffer, data)
        return buffer

    def upload(self, array: Any) -> Buffer:
        """As the device's. A kernel may change it, so each replay starts from a spare copy."""
        spare = self.context.upload(array)
        self._log.digest.update(array.reshape(-1).view("u1"))
        buffer = self.allocate(spare.nbytes)
        self._log.add_slot(spare, spare)
        self.copy(buffer, spare, spare.nbytes)
        return buffer

    def download(self, buffer: Buffer, out: Any, byte_offset: int = 0) -> None:
        """Refuse, unless there is nothing to read."""
        if out.nbytes:
            raise self._log.refuse_read()
