"""Notes what a function does to devices while it runs for real.

A slot is one buffer's life. The tape holds no buffer that the function allocates, so recording
takes no more memory than a plain call.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.runtime.tape import TAPE
from xpdispatch.backends.opencl.storage import Storage
from xpdispatch.plugin import Symbol, value_of

_PACKAGE = str(Path(__file__).parents[3])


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


class Witness:
    """Tells whether a thread other than the recording one has used its arrays."""

    def __init__(self) -> None:
        self.is_open = True
        self.saw_another_thread = False
        self._thread = threading.get_ident()

    def note(self) -> bool:
        """Note a use, and return whether it is on the recording thread."""
        is_ours = threading.get_ident() == self._thread
        self.saw_another_thread |= not is_ours
        return is_ours


@dataclass(eq=False)
class Input:
    """A storage from before the call. As a fault, it marks the values that depend on it."""

    slot: int
    witness: Witness
    changes_in_place: bool = False

    @property
    def is_clear(self) -> bool:
        """Every kernel that reads a marked value asks this, on whichever thread launches it."""
        self.witness.note()
        return not self.witness.is_open

    def error(self) -> None:
        """Report nothing: the storage's own faults travel beside this one."""
        self.witness.note()

    def note_raised(self) -> None:
        """Never called."""


def _copy(context: Context, nbytes: int, buffers: Sequence[Buffer]) -> None:
    context.copy(buffers[0], buffers[1], nbytes)


@contextlib.contextmanager
def recording_on(tape: Tape | None) -> Iterator[None]:
    """Record on a tape, or for None pause the recording."""
    token = TAPE.set(tape)
    try:
        yield
    finally:
        TAPE.reset(token)


class Tape:
    """The runtime, the engine and the storages report to the methods below."""

    def __init__(self, given: set[Storage]) -> None:
        self.witness = Witness()
        self.digest = hashlib.blake2b()
        """Of all that the host gave the device, but for symbols and our own tables."""
        self.changed_unknown = False
        """Whether a kernel wrote into a buffer that is neither an input's nor the call's own."""
        self.slots: list[Fresh | Buffer] = []
        """A buffer is an input's, or else a table that every replay reads."""
        self.commands: list[Command] = []
        self.inputs: dict[Storage, Input] = {}
        self.located: set[Storage] = set()
        """The storages that the function wrote to or compared by place, so no copy will do."""
        self._given = given
        self._input_at: dict[int, Input] = {}
        self._slot_of: WeakKeyDictionary[Buffer, int] = WeakKeyDictionary()
        self._symbols: dict[int, tuple[bytes, int, DType]] = {}
        self._patched: Patched | None = None

    def slot_of(self, buffer: Buffer) -> int:
        """Return the slot that a buffer is in now."""
        slot = self._slot_of.get(buffer)
        return self._add(buffer, buffer) if slot is None else slot

    def is_fresh(self, buffer: Buffer) -> bool:
        """Whether the function allocated a buffer."""
        slot = self._slot_of.get(buffer)
        return slot is not None and isinstance(self.slots[slot], Fresh)

    def _add(self, buffer: Buffer, slot: Fresh | Buffer) -> int:
        self._slot_of[buffer] = len(self.slots)
        self.slots.append(slot)
        return len(self.slots) - 1

    def allocated(self, allocate: Callable[[int], Buffer], buffer: Buffer) -> None:
        """Note a new buffer."""
        self._add(buffer, Fresh(allocate, buffer.nbytes))

    def filled(self, context: Context, buffer: Buffer) -> None:
        """Note an upload. A kernel may change it, so each replay starts from a spare copy."""
        with recording_on(None):
            spare = context.allocate(buffer.nbytes)
            context.copy(spare, buffer, buffer.nbytes)
        self._add(spare, spare)
        self.copied(context, buffer, spare, buffer.nbytes)

    def uploaded(self, data: memoryview) -> None:
        """Note the user's own data among the uploads."""
        self.digest.update(data)

    def copied(self, context: Context, target: Buffer, source: Buffer, nbytes: int) -> None:
        """Note a copy between buffers."""
        slots: list[Any] = [self.slot_of(target), self.slot_of(source)]
        self.commands.append(Command(_copy, (context, nbytes), slots))

    def launched(self, launch: Callable[..., None], head: tuple[Any, ...], args: Any) -> None:
        """Note a kernel's launch."""
        patched, noted = self._patched, []
        for arg in args:
            is_patched = patched is not None and arg is patched.data
            noted.append(
                self.slot_of(arg) if type(arg) is Buffer else patched if is_patched else arg
            )
        self.commands.append(Command(launch, head, noted))
        self.digest.update(repr(head).encode())
        for arg in noted:
            if isinstance(arg, Patched):
                constant = bytearray(arg.data)
                for word in arg.words:
                    constant[word.start : word.start + 8] = bytes(8)
                self.digest.update(constant)
            elif isinstance(arg, bytes):
                self.digest.update(arg)

    def packed(self, symbol: Symbol, dtype: DType, pack: Callable[[Any], bytes]) -> bytes:
        """Return a symbol as a node's scalar argument."""
        data = pack(value_of(symbol))
        if symbol.position is not None:
            self._symbols[id(data)] = (data, symbol.position, dtype)
        return data

    def bound(self, data: bytes, scalars: Sequence[tuple[bytes, slice]]) -> None:
        """Note that the next launch's argument `data` starts with parts of these scalars."""
        words = tuple(
            Word(8 * i, *self._symbols[id(scalar)][1:], part)
            for i, (scalar, part) in enumerate(scalars)
            if id(scalar) in self._symbols
        )
        self._patched = Patched(data, words) if words else None

    def touched(self, storage: Storage) -> None:
        """Note that a storage is about to be read or written."""
        is_recorded = storage in self._given and self.witness.note() and TAPE.get() is self
        if is_recorded and storage not in self.inputs:
            # Work from before the call is done now, and a buffer of its own tells it apart.
            with recording_on(None):
                node = storage.exclusive()
            entry = Input(self._add(node.buffer, node.buffer), self.witness)
            self.inputs[storage] = self._input_at[entry.slot] = entry
            node.faults += (entry,)

    def changed_in_place(self, storage: Storage) -> None:
        """Note that a kernel is about to write into a storage's buffer."""
        buffer = storage.node.buffer
        if entry := self._input_at.get(self.slot_of(buffer)):
            entry.changes_in_place = True
        elif buffer.nbytes and not self.is_fresh(buffer):
            self.changed_unknown = True

    def refuse_read(self) -> RuntimeError:
        """Return the error for a download."""
        frames = traceback.extract_stack()
        ours = _PACKAGE + os.sep
        frame = next((f for f in reversed(frames) if not f.filename.startswith(ours)), frames[0])
        return RuntimeError(
            f"compile: {frame.filename}, line {frame.lineno}, reads an array on the host:\n"
            f"    {frame.line}\n"
            "A replay runs no Python, so it cannot. That includes a shape that depends on "
            "values. Return the array and read it outside, or choose with xp.where."
        )
