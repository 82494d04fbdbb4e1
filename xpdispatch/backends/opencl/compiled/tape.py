"""Notes what a function does to devices while it runs for real.

A slot is one buffer's life. The tape holds no buffer that the function allocates, so recording
takes no more memory than a plain call.
"""

from __future__ import annotations

import contextlib
import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from xpdispatch.backends.opencl.compiled.symbols import Arithmetic, Symbol
from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.runtime.tape import TAPE
from xpdispatch.backends.opencl.storage import Storage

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


@dataclass(eq=False)
class Input:
    """A storage from before the call. As a fault, it marks the values that depend on it."""

    storage: Storage
    slot: int
    is_captured: bool = False
    """Whether the function reached it by any way other than its arguments."""
    changes_in_place: bool = False
    is_clear: bool = False

    def error(self) -> None:
        """Report nothing: the storage's own faults travel beside this one."""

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

    def __init__(self, existing: set[Storage]) -> None:
        self.arithmetic = Arithmetic()
        self.slots: list[Fresh | Buffer] = []
        """A buffer is an input's, or else a table that every replay reads."""
        self.commands: list[Command] = []
        self.inputs: dict[Storage, Input] = {}
        self.located: set[Storage] = set()
        """The storages that the function wrote to or compared by place, so no copy will do."""
        self.through_argument = False
        self._existing = existing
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

    def packed(self, symbol: Symbol, dtype: DType, pack: Callable[[float], bytes]) -> bytes:
        """Return a symbol as a node's scalar argument."""
        if symbol._owner is not self.arithmetic:
            return pack(float(symbol))
        data = pack(symbol._value)
        self._symbols[id(data)] = (data, symbol._index, dtype)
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
        if storage not in self._existing:
            return
        if storage not in self.inputs:
            # Work from before the call is done now, and a buffer of its own tells it apart.
            with recording_on(None):
                node = storage.exclusive()
            self.inputs[storage] = entry = Input(storage, self._add(node.buffer, node.buffer))
            node.faults += (entry,)
        self.inputs[storage].is_captured |= not self.through_argument

    def written(self, storage: Storage) -> None:
        """Note an assignment to a storage, which may change nothing in this call alone."""
        self.touched(storage)
        if storage in self.inputs:
            self.located.add(storage)

    def changed_in_place(self, storage: Storage) -> None:
        """Note that a kernel is about to write into a storage's buffer."""
        slot = self.slot_of(storage.node.buffer)
        for entry in self.inputs.values():
            entry.changes_in_place |= entry.slot == slot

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
