"""The errors that kernels may find, carried along with every value that is made from their work.

A node's `faults` is None, a check, a refusal, or a union of several. A union that grows large
becomes one part of the next, so most merges take no longer however many there are.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import count
from operator import attrgetter
from typing import Final
from weakref import WeakSet

from xpdispatch.backends.opencl.graph.node import Node

_MAX_PARTS: Final = 32

_serial_numbers: Final = count()


class Fault:
    """What a node's `faults` can be. By itself it is a mark, which reports nothing."""

    is_clear = False
    """Whether it is known by now that there is no error to raise."""
    spoils = False
    """Whether the value is wrong if there is an error."""
    refuses = False
    """Whether a write was skipped if there is one."""
    is_requested = True
    """Whether some evaluation has been given its reports."""
    writes = 0
    """How many writes to parts of arrays have had it."""

    def __init__(self) -> None:
        self.serial_number = next(_serial_numbers)


class Check(Fault):
    """A test that a kernel makes, such as of an index. Every read of a value that fails raises."""

    spoils = True
    is_requested = False

    def __init__(self, report: Node, describe: Callable[[int], Exception]) -> None:
        super().__init__()
        self.report = report
        """One int64, which is the value at fault or else zero."""
        self.describe = describe
        self.found: int | None = None
        """That number, once it has been read."""
        self.refusals: WeakSet[Refusal] | None = None

    def settle(self, found: int) -> None:
        """Take the number that the report holds."""
        self.found, self.is_clear = found, not found
        for refusal in [*self.refusals] if self.refusals else ():
            refusal.is_clear |= all(check.is_clear for check in reversed(refusal.checks))


class Refusal(Fault):
    """Writes that are skipped if any of some checks fails. Their arrays are sound.

    The first read of any of them raises, and that clears it.
    """

    refuses = True

    def __init__(self, checks: tuple[Check, ...]) -> None:
        super().__init__()
        self.checks = checks
        for check in checks:
            check.refusals = check.refusals or WeakSet()
            check.refusals.add(self)


class Union(Fault):
    """Several faults."""

    def __init__(self, parts: Collection[Fault]) -> None:
        self.parts = frozenset(parts)
        for part in parts:
            self.spoils |= part.spoils
            self.refuses |= part.refuses
            self.is_requested &= part.is_requested


def united(faults: Collection[Fault]) -> Fault | None:
    """Return distinct faults as one."""
    return Union(faults) if len(faults) > 1 else next(iter(faults), None)


def _parts(fault: Fault) -> frozenset[Fault]:
    is_open = type(fault) is Union and len(fault.parts) < _MAX_PARTS
    return fault.parts if is_open else frozenset((fault,))  # type: ignore[attr-defined]


def merged(first: Fault | None, second: Fault | None) -> Fault | None:
    """Return the faults of a value that is made from two others."""
    if first is None or first.is_clear:
        return None if second is None or second.is_clear else second
    if second is None or second is first or second.is_clear:
        return first
    ours, theirs = _parts(first), _parts(second)
    if theirs <= ours:
        return first
    if ours <= theirs:
        return second
    union = united([part for part in ours | theirs if not part.is_clear])
    is_full = type(union) is Union and len(union.parts) >= _MAX_PARTS
    # Otherwise a loop would nest them for ever, with all that has long been clear.
    return united(leaves(union)) if union and is_full else union


def covers(outer: Fault | None, inner: Fault | None) -> bool:
    """Return whether `outer` has every error that `inner` may have."""
    if inner is None or merged(outer, inner) is outer:
        return True
    return {*leaves(inner)}.issubset(leaves(outer) if outer else ())


def leaves(root: Fault, enters: Callable[[Fault], bool] | None = None) -> list[Fault]:
    """Return, earliest first, the faults that are not clear and no unions. `enters` can prune."""
    found, seen, result = [root], {root}, []
    for fault in found:
        if fault.is_clear or (enters is not None and not enters(fault)):
            continue
        if type(fault) is Union:
            new = fault.parts - seen
            found += new
            seen |= new
        else:
            result.append(fault)
    return sorted(result, key=attrgetter("serial_number"))


def checks_of(root: Fault) -> tuple[Check, ...]:
    """Return the checks that would spoil a value."""
    return tuple([f for f in leaves(root, attrgetter("spoils")) if type(f) is Check])


def _requesting(fault: Fault) -> bool:
    was_requested, fault.is_requested = fault.is_requested, True
    return not was_requested


def pending_reports(root: Fault) -> list[Node]:
    """Return the reports that should be evaluated with a value, to share its kernels.

    One that is missed, because that evaluation fails, is evaluated when its error is asked for.
    """
    checks = [fault for fault in leaves(root, _requesting) if type(fault) is Check]
    return [check.report for check in checks if check.report.buffer is None]
