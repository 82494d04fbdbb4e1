"""The errors that kernels may find, carried along with every value that is made from their work.

A node's `faults` is None, or the root of a small graph whose leaves are checks and refusals. So
giving a result the faults of its arguments takes the same time however many there are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Final

from xpdispatch.backends.opencl.graph.node import Node

_MAX_DEPTH: Final = 64
"""The levels that a union may gain before it is flattened, which drops what is clear."""


class Fault:
    """What a node's `faults` can be. By itself it is a mark, which reports nothing."""

    is_clear = False
    """Whether it is known by now that there is no error to raise."""
    spoils = False
    """Whether the value is wrong if there is an error."""
    refuses = False
    """Whether a write was skipped if there is one."""
    depth = 0
    width = 1


class Check(Fault):
    """A test that a kernel makes, such as of an index. Every read of a value that fails raises."""

    spoils = True

    def __init__(self, report: Node, describe: Callable[[int], Exception]) -> None:
        self.report = report
        """One int64, which is the value at fault or else zero."""
        self.describe = describe
        self.found: int | None = None
        """That number, once it has been read."""


class Refusal(Fault):
    """A write that is skipped if any of some checks fails. Its array is sound, and raises once."""

    refuses = True

    def __init__(self, checks: tuple[Check, ...]) -> None:
        self.checks = checks


class Union(Fault):
    """Several faults."""

    def __init__(self, parts: tuple[Fault, ...], depth: int, width: int) -> None:
        self.parts = parts
        self.depth = depth
        self.width = width
        """The most parts of any union in it."""
        self.spoils = any(part.spoils for part in parts)
        self.refuses = any(part.refuses for part in parts)
        self.is_requested = False
        """Whether some evaluation has been given all its reports."""


def merged(first: Fault | None, second: Fault | None) -> Fault | None:
    """Return the faults of a value that is made from two others."""
    if first is None or first.is_clear:
        return None if second is None or second.is_clear else second
    if second is None or second is first or second.is_clear:
        return first
    if type(first) is Union and second in first.parts[:2]:
        return first
    if type(second) is Union and first in second.parts[:2]:
        return second
    union = Union(
        (first, second), max(first.depth, second.depth) + 1, max(first.width, second.width)
    )
    return union if union.depth <= _MAX_DEPTH + union.width else united([*leaves(union)])


def united(faults: list[Fault]) -> Fault | None:
    """Return several distinct leaves as one fault."""
    if len(faults) > 1:
        return Union(tuple(faults), 1, len(faults))
    return faults[0] if faults else None


def leaves(root: Fault, enters: Callable[[Fault], bool] = lambda _: True) -> Iterator[Fault]:
    """Yield, earliest first, the distinct leaves that are not clear. `enters` can prune."""
    stack, seen = [root], set()
    while stack:
        fault = stack.pop()
        if fault not in seen and not fault.is_clear and enters(fault):
            seen.add(fault)
            if type(fault) is Union:
                stack += reversed(fault.parts)
            else:
                yield fault


def checks_of(root: Fault) -> tuple[Check, ...]:
    """Return the checks that would spoil a value."""
    return tuple([f for f in leaves(root, lambda fault: fault.spoils) if type(f) is Check])


def _is_unrequested(fault: Fault) -> bool:
    if type(fault) is not Union:
        return type(fault) is Check and fault.report.buffer is None
    was_requested, fault.is_requested = fault.is_requested, True
    return fault.spoils and not was_requested


def pending_reports(root: Fault) -> list[Node]:
    """Return the reports that should be evaluated with a value, to share its kernels.

    One that is missed, because that evaluation fails, is evaluated when its error is asked for.
    """
    return [fault.report for fault in leaves(root, _is_unrequested) if type(fault) is Check]
