"""Finds the results that can be written over an input which nothing needs afterwards."""

from __future__ import annotations

from typing import Final

from xpdispatch.backends.opencl.graph.ops import STORED, Report, Write
from xpdispatch.backends.opencl.planner.group import Source
from xpdispatch.backends.opencl.planner.items import Item
from xpdispatch.backends.opencl.planner.placement import Grouping

_WORTH_REUSING: Final = 1 << 20
"""The bytes below which a second buffer costs less than the care that overwriting takes."""


def donations(grouping: Grouping, is_frugal: bool) -> dict[Item, Item]:
    """Return, for some outputs, the dead input whose buffer they may take.

    The group must be a single launch in either tier, and each work-item must read of that input
    only the elements that it goes on to write.
    """
    found: dict[Item, Item] = {}
    needed_later = set(grouping.survivors)
    for group in reversed(grouping.groups):
        loads = group.loads()
        is_one_launch = not (group.axes or group.call)
        dead = {
            term.memory: None
            for term in loads
            if is_one_launch and term.memory.op is STORED and term.memory not in needed_later
        }
        for output, (_, place) in group.outputs.items() if dead else ():
            if type(output.op) in (Write, Report):
                continue
            for donor in dead if is_frugal or output.nbytes >= _WORTH_REUSING else ():
                reads = [term for term in loads if term.memory is donor]
                if (donor.size, donor.dtype.itemsize) == (
                    output.size,
                    output.dtype.itemsize,
                ) and all(
                    term.source is Source.BUFFER and term.access.is_within(place) for term in reads
                ):
                    found[output] = donor
                    del dead[donor]
                    break
        needed_later.update(term.memory for term in loads)
        needed_later.update(child.base for child in (group.call.children if group.call else ()))
    return found
