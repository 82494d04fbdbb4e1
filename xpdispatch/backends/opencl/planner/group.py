"""One kernel's worth of fused items."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from math import prod
from typing import Final

from xpdispatch.backends.opencl.graph.layout import Shape, c_order
from xpdispatch.backends.opencl.graph.ops import IOTA, Reduce, Write
from xpdispatch.backends.opencl.planner.access import Access
from xpdispatch.backends.opencl.planner.items import MAX_COST, Item

MAX_BUFFERS: Final = 16
"""The buffers that one kernel may read and write."""

MAX_TEMPORARY: Final = 1 << 20
"""A reduction of more elements gets its own kernel at once, so its input is never allocated."""

MAX_OPERANDS: Final = 64
"""The ways in which it may walk them, and the bounds of its masks."""

MAX_ROW: Final = 16384
"""The longest row that one kernel passes over several times: it must stay in cache."""

MAX_COLUMN: Final = 64
"""The same for other axes, whose elements each take a cache line."""

_SHORTEST_RUN: Final = 32
"""The neighbouring elements with which a row of several runs uses its cache lines well."""

_MAX_COST_IN_A_FAMILY: Final = 192
"""A hand-written kernel has several copies of what is fused into it, and few spare registers."""

_BYTES_IN_A_FAMILY: Final = 640
"""What a GEMM or conv leaves of the 1,024 bytes of arguments that every device allows."""


def can_revisit(domain: Shape, axes: tuple[int, ...]) -> bool:
    """Return whether a reduction's result may feed a further pass over its own input."""
    if not axes:
        return True
    last_kept = max((a for a, n in enumerate(domain) if a not in axes and n > 1), default=-1)
    length, run = prod(domain[axis] for axis in axes), prod(domain[last_kept + 1 :])
    longest = MAX_ROW if run >= min(length, _SHORTEST_RUN) else MAX_COLUMN
    return length <= longest or prod(domain) <= MAX_ROW


class Source(Enum):
    """Where a term's value comes from."""

    COMPUTED = "its arguments"
    BUFFER = "its item's own buffer"
    BASE = "the stored node under a view. Its access counts from the view's offset."


@dataclass(eq=False)
class Term:
    """An item as one kernel reaches it: computed from other terms, or loaded."""

    source: Source
    item: Item
    access: Access
    args: tuple[Term | int, ...] = ()

    @property
    def is_load(self) -> bool:
        """Whether it reads memory."""
        return self.source is not Source.COMPUTED

    @property
    def memory(self) -> Item:
        """The item whose buffer a load reads."""
        return self.item.base if self.source is Source.BASE else self.item

    @property
    def needs(self) -> list[Term]:
        """The terms that must be computed first."""
        needed = (*self.args, *(jump.term for jump in self.access.jumps))
        return [each for each in needed if isinstance(each, Term)]


@dataclass(eq=False)
class Group:
    """A loop nest over `domain`, perhaps reducing `axes` or running inside a family's kernel."""

    domain: Shape
    axes: tuple[int, ...] = ()
    call: Item | None = None
    terms: dict[tuple[Item, Access, bool], Term] = field(default_factory=dict)
    """Each after those that it needs."""
    outputs: dict[Item, tuple[Term, Access]] = field(default_factory=dict)
    """What is stored, and where. A write's access is into the buffer that it changes."""
    prologue: Term | None = None
    """The input of a call that computes it as it goes."""

    def __post_init__(self) -> None:
        kept = tuple(1 if axis in self.axes else n for axis, n in enumerate(self.domain))
        self.size, self.rows = prod(self.domain), prod(kept)
        self.each_element = Access(c_order(self.domain))
        self.each_row = Access(c_order(kept))
        self.can_revisit = can_revisit(self.domain, self.axes)

    def copy(self) -> Group:
        """Return a group that can be added to without changing this one."""
        terms, outputs = dict(self.terms), dict(self.outputs)
        return Group(self.domain, self.axes, self.call, terms, outputs, self.prologue)

    @property
    def is_closed(self) -> bool:
        """Whether it is a call that can store nothing but its own results."""
        return self.call is not None and self.call.op.fuses != "epilogue"

    @property
    def takes_single_elements(self) -> bool:
        """Whether it is a call that runs its prologue or epilogue on no vectors."""
        if self.prologue is not None:
            return len(self.domain) > 1
        return self.call is not None and getattr(self.call.family, "takes_single_elements", False)

    def identity(self, item: Item) -> Access | None:
        """Return the access that meets each of the item's elements once, in order."""
        if item.size == self.rows:
            return self.each_row
        return self.each_element if item.size == self.size else None

    def loads(self) -> list[Term]:
        """Return the terms that read memory."""
        return [term for term in self.terms.values() if term.is_load]

    def computes(self, item: Item) -> Term | None:
        """Return the term that computes all of an item, if there is one."""
        access = self.identity(item)
        for in_loop in (False, True):
            term = access and self.terms.get((item, access, in_loop))
            if term and term.source is not Source.BUFFER:
                return term
        return None

    def fits(self, extra_outputs: int = 0) -> bool:
        """Whether one kernel can take the arguments and the arithmetic."""
        terms = {(term.item, term.access): term for term in self.terms.values()}.values()
        computed = [term for term in terms if not term.is_load]
        loads = [term for term in terms if term.is_load]
        written = {i.children[1].base if type(i.op) is Write else i for i in self.outputs}
        # Each part of a reduction may pass through a buffer between two launches.
        passing = bool(self.axes or self.call) + extra_outputs
        for term in computed:
            if type(term.item.op) is Reduce:
                parts = 4 if term.item.op.how == "moments" else 1
                passing += parts * (1 + (term.item.dtype.kind == "c"))
        buffers = len(written.union(term.memory for term in loads)) + passing
        operands = len(loads) + len(self.outputs) + passing
        operands += sum(term.item.op is IOTA for term in computed)
        operands += len({bound for term in terms for bound in term.access.bounds})
        operands += len({jump.stride for term in terms for jump in term.access.jumps})
        cost = sum(term.item.own_cost for term in computed)
        if self.call is None:
            return buffers <= MAX_BUFFERS and operands <= MAX_OPERANDS and cost <= MAX_COST
        scalars = {(t.item, a) for t in computed for a in t.args if isinstance(a, int)}
        words = sum(1 + (item.dtype.kind == "c") for item, _ in scalars)
        # An operand takes a pointer, a view's offset, three strides and its own offset.
        nbytes = 8 * words + 48 * operands
        return nbytes <= _BYTES_IN_A_FAMILY and cost <= _MAX_COST_IN_A_FAMILY
