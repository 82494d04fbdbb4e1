"""A finished recording: its commands, the buffers planned for them, and its effects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from xpdispatch.backends.opencl.compiled.tape import Fresh, Input, Patched, Tape
from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.engine.faults import Flag, merged, unbundled
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import Node, stored
from xpdispatch.backends.opencl.ops.arguments import quick_packer, scalar_bytes
from xpdispatch.backends.opencl.storage import Storage


class Outcome(NamedTuple):
    """A stored node that outlives the call."""

    slot: int
    shape: Shape
    dtype: DType
    inputs: tuple[int, ...]
    """The inputs that it is made from, whose faults it inherits."""
    flags: tuple[int, ...]


def _plan_buffers(tape: Tape, kept: set[int]) -> dict[int, int]:
    """Map each fresh slot that is used to the slot whose buffer it takes.

    Slots whose lives do not meet share a buffer, of at most twice the size. One that is `kept`
    takes no more than it needs, and passes its buffer on to none.
    """
    uses = [[a for a in command.args if type(a) is int] for command in tape.commands]
    last_use = {slot: i for i, slots in enumerate(uses) for slot in slots}
    owner: dict[int, int] = {}
    free: list[tuple[Fresh, int]] = []
    for i, slots in enumerate([*uses, sorted(kept)]):
        fresh = {slot: f for slot in slots if isinstance(f := tape.slots[slot], Fresh)}
        for slot, (allocate, nbytes) in fresh.items():
            if slot not in owner:
                most = nbytes if slot in kept else 2 * nbytes
                fits = [
                    f for f in free if f[0].allocate == allocate and nbytes <= f[0].nbytes <= most
                ]
                best = min(fits, key=lambda f: f[0].nbytes, default=None)
                owner[slot] = slot if best is None else free.pop(free.index(best))[1]
        for slot in fresh.keys() - kept:
            if last_use[slot] == i and isinstance(block := tape.slots[owner[slot]], Fresh):
                free.append((block, owner[slot]))
    return owner


def _patcher(patched: Patched) -> Callable[[Sequence[Any]], bytes]:
    def patch(numbers: Sequence[Any]) -> bytes:
        data = bytearray(patched.data)
        for start, symbol, dtype, part in patched.words:
            value, pack = numbers[symbol], quick_packer(dtype) if dtype.kind == "f" else None
            is_plain = pack is not None and abs(value) < 1e38
            scalar = pack(value) if pack and is_plain else scalar_bytes("compile", value, dtype)
            data[start : start + 8] = scalar[part]
        return bytes(data)

    return patch


class Replay:
    """Repeats a tape on other inputs. All that a command takes is in one list, by position."""

    def __init__(self, tape: Tape, finals: Sequence[Node]) -> None:
        inputs = list(tape.inputs.values())
        position = {entry: i for i, entry in enumerate(inputs)}
        flags: dict[Flag, int] = {}
        self._outcomes = []
        for node in finals:
            faults = unbundled(node.faults)
            own = [f for f in faults if isinstance(f, Flag) and tape.is_fresh(f.buffer)]
            self._outcomes.append(
                Outcome(
                    tape.slot_of(node.buffer),
                    node.shape,
                    node.dtype,
                    tuple(position[f] for f in faults if isinstance(f, Input) and f in position),
                    tuple(flags.setdefault(flag, len(flags)) for flag in own),
                )
            )
        self._flags = [(flag, tape.slot_of(flag.buffer)) for flag in flags]
        kept = {outcome.slot for outcome in self._outcomes} | {slot for _, slot in self._flags}
        self._owner = owner = _plan_buffers(tape, kept)
        self._allocations = [
            (slot, *fresh)
            for slot, fresh in enumerate(tape.slots)
            if isinstance(fresh, Fresh) and owner.get(slot) == slot
        ]
        self._inputs = [(entry.slot, entry.changes_in_place) for entry in inputs]
        self._input_at = {entry.slot: i for i, entry in enumerate(inputs)}
        self._values: list[Any] = [
            None if isinstance(slot, Fresh) or i in self._input_at else slot
            for i, slot in enumerate(tape.slots)
        ]
        self._patches: list[tuple[int, Callable[[Sequence[Any]], bytes]]] = []
        places: dict[Any, int] = {}

        def place(arg: int | bytes | Patched | None) -> int:
            if isinstance(arg, int):
                return owner.get(arg, arg)
            key = repr(arg) if isinstance(arg, Patched) else arg
            if key not in places:
                places[key] = len(self._values)
                self._values.append(arg)
                if isinstance(arg, Patched):
                    self._patches.append((places[key], _patcher(arg)))
            return places[key]

        self._commands = []
        for function, head, args in tape.commands:
            first, *others = map(place, args)
            pick = itemgetter(first, *others) if others else itemgetter(slice(first, first + 1))
            self._commands.append((function, head, pick))

    def run(self, storages: Sequence[Storage], numbers: Sequence[Any]) -> list[Node]:
        """Enqueue the commands on the storages of the tape's inputs, and return the outcomes."""
        values = self._values.copy()
        # A storage that shares its node with another moves before the other's is taken.
        for storage, (_, changes_in_place) in zip(storages, self._inputs, strict=True):
            if changes_in_place:
                storage.exclusive()
        nodes = [storage.whole() for storage in storages]
        for node, (slot, _) in zip(nodes, self._inputs, strict=True):
            values[slot] = node.buffer
        for place, patch in self._patches:
            values[place] = patch(numbers)
        for slot, allocate, nbytes in self._allocations:
            values[slot] = allocate(nbytes)
        for function, head, pick in self._commands:
            function(*head, pick(values))

        owner, given = self._owner, [node.faults for node in nodes]
        flags = [flag.again(values[owner[slot]]) for flag, slot in self._flags]
        made: dict[int, Node] = {}
        faults: dict[tuple[Any, ...], Any] = {}
        for slot, shape, dtype, inputs, own in self._outcomes:
            if slot not in made:
                buffer = values[owner.get(slot, slot)]
                is_input = slot in self._input_at
                made[slot] = (
                    nodes[self._input_at[slot]] if is_input else stored(buffer, shape, dtype)
                )
                if flags or any(given):
                    groups = (*{given[i]: None for i in inputs}, tuple(flags[i] for i in own))
                    made[slot].faults = faults.get(groups) or faults.setdefault(
                        groups, merged(groups)
                    )
        return [made[outcome.slot] for outcome in self._outcomes]
