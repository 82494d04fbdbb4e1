"""One kernel's worth of fused items, and the rules for what may be fused into it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from math import prod
from typing import Final, Protocol

from xpdispatch.backends.opencl.graph.items import MAX_COST, Item
from xpdispatch.backends.opencl.graph.layout import (
    Access,
    Layout,
    Shape,
    broadcast_strides,
    compose,
    contiguous_strides,
)
from xpdispatch.backends.opencl.graph.node import IOTA, PRODUCT, REDUCE, STORED, VIEW, WRITE

MAX_OPERANDS: Final = 16
"""The arrays that one kernel may read and write."""

MAX_ROW: Final = 16384
"""The longest row that one kernel passes over several times: it must stay in cache."""

MAX_COLUMN: Final = 64
"""The same for other axes, whose elements each take a cache line."""

_SHORTEST_RUN: Final = 32
"""The neighbouring elements with which a row of several runs uses its cache lines well."""

CHEAP: Final = 5
"""The cost up to which an item is recomputed rather than stored: one op with a scalar."""

_MAX_TERMS: Final = 3 * MAX_COST
"""Fusing gives up here, since views of views can double the terms at each level."""

_PARAMETER_BYTES: Final = 1024  # the least that OpenCL allows a device
_PRODUCT_BYTES: Final = 384  # what a GEMM or conv keeps of them for itself

LOAD: Final = "load"
"""A term that reads its item's own buffer."""

LOAD_VIEW: Final = "load view"
"""A term that reads the stored node under a view. Its access counts from the view's offset."""


@lru_cache(1024)
def can_revisit(domain: Shape, axes: tuple[int, ...]) -> bool:
    """Return whether a reduction's result may feed a further pass over its own input."""
    last_kept = max((a for a, n in enumerate(domain) if n > 1 and a not in axes), default=-1)
    length, run = prod(domain[axis] for axis in axes), prod(domain[last_kept + 1 :])
    longest = MAX_ROW if run >= min(length, _SHORTEST_RUN) else MAX_COLUMN
    return length <= longest or prod(domain) <= MAX_ROW


@dataclass(eq=False)
class Term:
    """An item as one kernel reaches it: computed from other terms, or loaded."""

    kind: str
    item: Item
    access: Access
    args: tuple[Term | int, ...] = ()


class Placement(Protocol):
    """What a group needs to know about the rest of the plan."""

    def is_taken(self, item: Item, group: Group) -> bool:
        """Whether `group` should load the item, because another kernel computes it."""

    def is_wanted(self, item: Item) -> bool:
        """Whether the item will be stored in any case."""


@dataclass(eq=False)
class Group:
    """A loop nest over `domain`, perhaps reducing `axes` or finishing a product."""

    domain: Shape
    axes: tuple[int, ...] = ()
    product: Item | None = None
    terms: dict[tuple[Item, Access, bool], Term] = field(default_factory=dict)
    outputs: dict[Item, tuple[Term, Access]] = field(default_factory=dict)
    """What is stored, and where. A write's access is into the buffer that it changes."""

    def __post_init__(self) -> None:
        kept = tuple(1 if axis in self.axes else n for axis, n in enumerate(self.domain))
        self.size, self.rows = prod(self.domain), prod(kept)
        self.each_element: Access = (contiguous_strides(self.domain), 0)
        self.each_row: Access = (contiguous_strides(kept), 0)
        self.can_revisit = can_revisit(self.domain, self.axes)

    def identity(self, item: Item) -> Access | None:
        """Return the access that meets each of the item's elements once, in order."""
        if item.size == self.rows:
            return self.each_row
        return self.each_element if item.size == self.size else None

    def loads(self) -> list[Term]:
        """Return the terms that read memory."""
        return [term for term in self.terms.values() if term.kind in (LOAD, LOAD_VIEW)]

    def computes(self, item: Item) -> Term | None:
        """Return the term that computes all of an item, if there is one."""
        access = self.identity(item)
        for in_loop in (False, True):
            term = access and self.terms.get((item, access, in_loop))
            if term and term.kind != LOAD:
                return term
        return None

    def fits(self, extra_outputs: int = 0) -> bool:
        """Whether one kernel can take the arguments and the arithmetic."""
        computed = {(t.item, t.access): t for t in self.terms.values() if t.kind != LOAD}.values()
        operands = len({(t.item, t.access) for t in self.loads()}) + len(self.outputs)
        operands += extra_outputs + sum(t.kind == IOTA for t in computed)
        # Each part of a reduction may pass through a buffer between two launches.
        operands += sum(1 + (t.item.dtype.kind == "c") for t in computed if t.kind == REDUCE)
        operands += bool(self.axes or self.product)
        scalars = {(t.item, a) for t in computed for a in t.args if isinstance(a, int)}
        words = sum(1 + (item.dtype.kind == "c") for item, _ in scalars)
        # A fused kernel's strides can move to a buffer. A tail's three and its offset cannot.
        nbytes = 8 * words + (16 + 4 * 8 * bool(self.product)) * operands
        nbytes += 24 * sum(t.item.op[1] == "moments" for t in computed if t.kind == REDUCE)
        return (
            operands <= MAX_OPERANDS
            and sum(t.item.own_cost for t in computed) <= MAX_COST
            and nbytes <= _PARAMETER_BYTES - (_PRODUCT_BYTES if self.product else 16)
        )

    def extended(self, root: Item, placement: Placement) -> Group | None:
        """Return a copy that also stores `root`, or None if this loop nest cannot."""
        access = self.identity(root)
        if access is None:
            return None
        copy = Group(self.domain, self.axes, self.product, dict(self.terms), dict(self.outputs))
        term = self.computes(root) or _Fuser(copy, self, placement).compute(
            root, access, access != self.each_row
        )
        if term is not None and root.kind == WRITE:
            access = _through(self.domain, access, root.children[1])
        if term is None or access is None:
            return None
        copy.outputs[root] = (term, access)
        return copy


def _through(domain: Shape, access: Access, view: Item) -> Access | None:
    # The offset of a view on a stored node is an argument, and no part of the plan.
    offset = 0 if view.is_input else view.offset
    return compose(domain, access, Layout(view.shape, view.op[2], offset))


class _Fuser:
    """Adds terms to a group, computing each item in place where that is possible and pays."""

    def __init__(self, group: Group, original: Group, placement: Placement) -> None:
        self.group = group
        self.original = original
        self.placement = placement
        self.volume: dict[Item, dict[Access, int]] = {}

    def term(self, item: Item, access: Access, in_loop: bool) -> Term:
        """Return the item's value. `in_loop` is true inside a pass over reduced axes."""
        in_loop = in_loop and not self.group.can_revisit
        term = self.group.terms.get((item, access, in_loop))
        if term is None and self._should_compute(item, access):
            term = self.compute(item, access, in_loop)
        if term is None:
            term = self.group.terms[item, access, in_loop] = Term(LOAD, item, access)
        return term

    def _should_compute(self, item: Item, access: Access) -> bool:
        group = self.group
        if item.kind == STORED or item.is_cut or self.placement.is_taken(item, self.original):
            return False
        if len(group.terms) >= _MAX_TERMS and not item.is_input:
            return False
        if self.placement.is_wanted(item) and not item.is_input:
            return access == group.identity(item)
        if item.cost <= CHEAP:
            return True
        # Broadcasts and overlapping views would compute each element many times.
        varies_in_row = any(access[0][axis] for axis in group.axes)
        volumes = self.volume.setdefault(item, {})
        volumes[access] = group.size if varies_in_row else group.rows
        return sum(volumes.values()) <= 2 * item.size

    def compute(self, item: Item, access: Access, in_loop: bool) -> Term | None:
        """Return a term that computes the item, or None if this kernel cannot."""
        group = self.group
        in_loop = in_loop and not group.can_revisit
        term: Term | None
        if item.kind == REDUCE:
            term = self._reduction(item, access, in_loop)
        elif item.kind == PRODUCT:
            is_tail = item is group.product and access == group.each_element
            term = Term(PRODUCT, item, access) if is_tail else None
        elif item.kind == VIEW:
            term = self._view(item, access, in_loop)
        else:
            term = self._elementwise(item, access, in_loop)
        if term is not None:
            group.terms[item, access, in_loop] = term
        return term

    def _reduction(self, item: Item, access: Access, in_loop: bool) -> Term | None:
        group, source = self.group, item.children[0]
        is_ours = source.shape == group.domain and item.op[2] == group.axes
        if in_loop or not is_ours or access != group.each_row:
            return None
        return Term(REDUCE, item, access, (self.term(source, group.each_element, True),))

    def _view(self, item: Item, access: Access, in_loop: bool) -> Term | None:
        inner = _through(self.group.domain, access, item)
        if inner is None:
            return None
        if item.is_input:
            return Term(LOAD_VIEW, item, inner)
        return Term(VIEW, item, access, (self.term(item.children[0], inner, in_loop),))

    def _elementwise(self, item: Item, access: Access, in_loop: bool) -> Term | None:
        accesses: list[Access] = []
        args = item.args[:1] if item.kind == WRITE else item.args
        for arg in args:
            inner: Access | None = access
            if isinstance(arg, Item) and arg.size != item.size:
                strides = broadcast_strides(contiguous_strides(arg.shape), len(item.shape))
                inner = compose(self.group.domain, access, Layout(item.shape, strides, 0))
            if inner is None:
                return None
            accesses.append(inner)
        terms = tuple(
            arg if isinstance(arg, int) else self.term(arg, inner, in_loop)
            for arg, inner in zip(args, accesses, strict=True)
        )
        return Term(item.kind, item, access, terms)
