"""A finished recording: its commands, the buffers planned for them, and its effects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from operator import itemgetter
from typing import Any, NamedTuple

from xpdispatch.backends.opencl.compiled.log import Fresh, Input, Log, Patched
from xpdispatch.backends.opencl.dtypes import INT64, DType
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.faults import raise_if_spoilt, remembered
from xpdispatch.backends.opencl.engine.steps.program import PROGRAMS
from xpdispatch.backends.opencl.graph.faults import Check, Fault, Refusal, leaves, merged, united
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import Node, stored
from xpdispatch.backends.opencl.ops.arguments import packed, quick_packer, scalar_bytes
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.storage import Storage


class Origins(NamedTuple):
    """Where the faults of an outcome come from. Checks are numbered within their replay."""

    inputs: tuple[int, ...]
    checks: tuple[int, ...]
    refusals: tuple[int, ...]


class Outcome(NamedTuple):
    """A stored node that outlives the call."""

    slot: int
    shape: Shape
    dtype: DType
    origins: int
    """Which of the replay's."""


def _plan_buffers(log: Log, kept: set[int]) -> dict[int, int]:
    """Map each fresh slot that is used to the slot whose buffer it takes.

    Slots whose lives do not meet share a buffer, of at most twice the size. One that is `kept`
    takes no more than it needs, and passes its buffer on to none.
    """
    uses = [[a for a in command.args if type(a) is int] for command in log.commands]
    last_use = {slot: i for i, slots in enumerate(uses) for slot in slots}
    owner: dict[int, int] = {}
    free: list[tuple[Fresh, int]] = []
    for i, slots in enumerate([*uses, sorted(kept)]):
        fresh = {slot: f for slot in slots if isinstance(f := log.slots[slot], Fresh)}
        for slot, (allocate, nbytes) in fresh.items():
            if slot not in owner:
                most = nbytes if slot in kept else 2 * nbytes
                fits = [
                    f for f in free if f[0].allocate == allocate and nbytes <= f[0].nbytes <= most
                ]
                best = min(fits, key=lambda f: f[0].nbytes, default=None)
                owner[slot] = slot if best is None else free.pop(free.index(best))[1]
        for slot in fresh.keys() - kept:
            if last_use[slot] == i and isinstance(block := log.slots[owner[slot]], Fresh):
                free.append((block, owner[slot]))
    return owner


def _refused_checks(outcomes: list[list[Fault]]) -> dict[tuple[int, ...], dict[Check, None]]:
    """Return the checks behind the refusals that just the same outcomes have, by those outcomes.

    A replay makes one refusal of them, since a loop's writes may each depend on all earlier checks.
    """
    owners: dict[Refusal, list[int]] = {}
    for i, faults in enumerate(outcomes):
        for fault in faults:
            if type(fault) is Refusal:
                owners.setdefault(fault, []).append(i)
    checks: dict[tuple[int, ...], dict[Check, None]] = {}
    for refusal, own in owners.items():
        checks.setdefault(tuple(own), {}).update(dict.fromkeys(refusal.checks))
    return checks


def _patcher(patched: Patched) -> Callable[[Sequence[Any]], bytes]:
    def patch(numbers: Sequence[Any]) -> bytes:
        data = bytearray(patched.data)
        for start, symbol, dtype, part in patched.words:
            value, pack = numbers[symbol], quick_packer(dtype) if dtype.kind == "f" else None
            scalar = packed(pack, value) or scalar_bytes("compile", value, dtype)
            data[start : start + 8] = scalar[part]
        return bytes(data)

    return patch


class Replay:
    """Repeats a log on other inputs. All that a command takes is in one list, by position."""

    def __init__(
        self, log: Log, inputs: list[Input], finals: Sequence[tuple[Context, Node]]
    ) -> None:
        position = {entry: i for i, entry in enumerate(inputs)}
        checks: dict[tuple[Context, Check], int] = {}
        origins: dict[Origins, int] = {}

        def number(context: Context, check: Check) -> int:
            evaluate(context, [check.report])
            return checks.setdefault((context, check), len(checks))

        def is_own(check: Check) -> bool:
            return check.report.buffer is None or log.is_fresh(check.report.buffer)

        carried = [leaves(node.faults) if node.faults is not None else [] for _, node in finals]
        refused = {
            owners: own
            for owners, behind in _refused_checks(carried).items()
            if (own := [*filter(is_own, behind)])
        }
        self._refusals = [
            tuple(number(finals[owners[0]][0], check) for check in own)
            for owners, own in refused.items()
        ]
        self._outcomes = []
        for i, ((context, node), faults) in enumerate(zip(finals, carried, strict=True)):
            found = Origins(
                tuple(position[f] for f in faults if type(f) is Input and f in position),
                tuple(number(context, f) for f in faults if type(f) is Check and is_own(f)),
                tuple(refusal for refusal, owners in enumerate(refused) if i in owners),
            )
            which = origins.setdefault(found, len(origins))
            self._outcomes.append(Outcome(log.slot_of(node.buffer), node.shape, node.dtype, which))
        self._origins = list(origins)
        self._programs = [*log.programs] if log.has_steps else []
        self._checks = [
            (context, log.slot_of(c.report.buffer), c.describe) for context, c in checks
        ]
        kept = {outcome.slot for outcome in self._outcomes} | {slot for _, slot, _ in self._checks}
        self._owner = owner = _plan_buffers(log, kept)
        self._allocations = [
            (slot, *fresh)
            for slot, fresh in enumerate(log.slots)
            if isinstance(fresh, Fresh) and owner.get(slot) == slot
        ]
        self._inputs = [(entry.slot, entry.changes_in_place) for entry in inputs]
        self._input_at = {entry.slot: i for i, entry in enumerate(inputs)}
        self._values: list[Any] = [
            None if isinstance(slot, Fresh) or i in self._input_at else slot
            for i, slot in enumerate(log.slots)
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
        for function, head, args in log.commands:
            first, *others = map(place, args)
            pick = itemgetter(first, *others) if others else itemgetter(slice(first, first + 1))
            self._commands.append((function, head, pick))

    def run(self, storages: Sequence[Storage], numbers: Sequence[Any], writes: bool) -> list[Node]:
        """Enqueue the commands on the storages of the log's inputs, and return the outcomes.

        If it `writes` to any, a bad index among the inputs must be known first.
        """
        values = self._values.copy()
        # A storage that shares its node with another moves before the other's is taken.
        for storage, (_, changes_in_place) in zip(storages, self._inputs, strict=True):
            if changes_in_place:
                storage.exclusive()
        nodes = [storage.whole() for storage in storages]
        has_faults = bool(self._checks)
        for storage, node, (slot, _) in zip(storages, nodes, self._inputs, strict=True):
            values[slot] = node.buffer
            if node.faults is not None:
                has_faults = True
                if writes and node.faults.spoils:
                    raise_if_spoilt(storage.context, node)
        for program in self._programs:
            program.clear()
        for storage, node in zip(storages, nodes, strict=True):
            if node.buffer.address:
                PROGRAMS[storage.context].hand_over(
                    n.buffer for s, n in zip(storages, nodes) if s.context is storage.context
                )
        for place, patch in self._patches:
            values[place] = patch(numbers)
        for slot, allocate, nbytes in self._allocations:
            values[slot] = allocate(nbytes)
        for function, head, pick in self._commands:
            function(*head, pick(values))

        owner, faults = self._owner, self._faults(nodes, values) if has_faults else None
        made: dict[int, Node] = {}
        for slot, shape, dtype, origins in self._outcomes:
            if slot not in made:
                buffer = values[owner.get(slot, slot)]
                is_input = slot in self._input_at
                made[slot] = (
                    nodes[self._input_at[slot]] if is_input else stored(buffer, shape, dtype)
                )
                if faults is not None:
                    made[slot].faults = faults[origins]
        return [made[outcome.slot] for outcome in self._outcomes]

    def _faults(self, nodes: list[Node], values: list[Any]) -> list[Fault | None]:
        """Return the faults that each of the origins comes to in this call."""
        checks = [
            remembered(context, Check(stored(values[self._owner[slot]], (), INT64), describe))
            for context, slot, describe in self._checks
        ]
        refusals = [Refusal(tuple([checks[i] for i in own])) for own in self._refusals]
        found = []
        for inputs, own_checks, own_refusals in self._origins:
            given = {nodes[i].faults: None for i in inputs}
            own: list[Fault] = [checks[i] for i in own_checks]
            own += [refusals[i] for i in own_refusals]
            found.append(merged(reduce(merged, given, None), united(own)))
        return found
