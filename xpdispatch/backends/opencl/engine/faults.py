"""Errors that a kernel finds, carried along with its results until one is read."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from typing import Final

import numpy as np

from xpdispatch.backends.opencl.graph.node import Fault, Node
from xpdispatch.backends.opencl.runtime import Buffer, Context
from xpdispatch.backends.opencl.runtime.tape import TAPE

MAX_FAULTS: Final = 32
"""A value that carries more waits for them, so a loop that never reads stays bounded."""

_MAX_HEIRS: Final = 16


class Flag:
    """Two `long`s on the device. A kernel reports an error by making the first non-zero.

    The second is free for a detail, such as the index at fault. An error that leaves the values
    sound, as a refused write does, may be raised only `once`.
    """

    def __init__(
        self, context: Context, describe: Callable[[int], Exception], *, once: bool = False
    ) -> None:
        self._once = once
        self.buffer = context.constant(bytes(16))
        self._context = context
        self._describe = describe
        self._found: list[int] | None = None
        self.is_clear = False

    @property
    def faults(self) -> tuple[Fault, ...]:
        """What an array that depends on the kernel inherits."""
        return (self,)

    def error(self) -> Exception | None:
        """Wait for the kernel, and return its error if it found one."""
        if self._found is None:
            found = np.empty(2, np.int64)
            self._context.download(self.buffer, found)
            self._found = found.tolist()
            self.is_clear = not self._found[0]
        return self._describe(self._found[1]) if self._found[0] else None

    def again(self, buffer: Buffer) -> Flag:
        """Return the flag of a replay of the same kernel."""
        flag = copy.copy(self)
        flag.buffer, flag._found, flag.is_clear = buffer, None, False
        return flag

    def note_raised(self) -> None:
        """Record that the error has reached the user."""
        if self._once:
            self._found, self.is_clear = [0, 0], True


def merged(groups: Iterable[tuple[Fault, ...]]) -> tuple[Fault, ...]:
    """Return the distinct faults of several values, without those known to be clear."""
    union: tuple[Fault, ...] = ()
    for group in groups:
        if group is not union and group:
            known = {*union}
            if new := [fault for fault in group if fault not in known and not fault.is_clear]:
                # Most often one group holds the others. That very tuple makes later merges quick.
                union = group if known.issubset(group) else (*union, *new)
    if len(union) <= MAX_FAULTS:
        return union
    if TAPE.get():  # A recording cannot wait for them.
        return (Bundle(union),)
    return tuple(fault for fault in union if fault.error() is not None)[:MAX_FAULTS]


class Bundle:
    """Many faults as one, so that a merge takes no longer as they gather."""

    is_clear = False

    def __init__(self, parts: tuple[Fault, ...]) -> None:
        self.parts = parts
        self._found: Fault | None = None

    def error(self) -> Exception | None:
        """Wait for the kernels, and return the earliest error."""
        self._found = next((f for f in unbundled(self.parts) if f.error() is not None), None)
        return None if self._found is None else self._found.error()

    def note_raised(self) -> None:
        """Record that the error has reached the user."""
        if self._found is not None:
            self._found.note_raised()


def unbundled(faults: tuple[Fault, ...]) -> list[Fault]:
    """Return the distinct faults, in order, with each bundle's parts in its stead."""
    seen: dict[Fault, None] = {}
    pending = [*reversed(faults)]
    while pending:
        if (fault := pending.pop()) not in seen:
            seen[fault] = None
            if type(fault) is Bundle:
                pending += reversed(fault.parts)
    return [fault for fault in seen if type(fault) is not Bundle]


class Heirs(dict[int, list[int]]):
    """For some of a plan's inputs, given as bits, the results that are made from any of them."""

    def __init__(self, sources: dict[int, int]) -> None:
        self._sources = sources

    def __missing__(self, bits: int) -> list[int]:
        slots = [slot for slot, read in self._sources.items() if read & bits]
        if len(self) < _MAX_HEIRS:
            self[bits] = slots
        return slots


def inherited(
    nodes: list[Node], carried: dict[tuple[Fault, ...], int], heirs: Heirs
) -> dict[int, tuple[Fault, ...]]:
    """Return the faults of a plan's results, given a bit for each input that carries some."""
    found: dict[int, tuple[Fault, ...]] = {}
    for group, bits in carried.items():
        if group[-1].is_clear and all(fault.is_clear for fault in group):
            for i in range(bits.bit_length()):
                if bits >> i & 1:
                    nodes[i].faults = ()
        elif found:
            for slot in heirs[bits]:
                found[slot] = merged((found[slot], group)) if slot in found else group
        else:
            found = dict.fromkeys(heirs[bits], group)
    return found


def raise_first(faults: tuple[Fault, ...]) -> None:
    """Raise the earliest error, if any kernel found one."""
    for fault in faults:
        if (error := fault.error()) is not None:
            fault.note_raised()
            raise error
