"""The rules for what a group computes in place, and what it loads."""

from __future__ import annotations

from typing import Any, Protocol

from xpdispatch.backends.opencl.graph.layout import Layout, broadcast_strides, c_order
from xpdispatch.backends.opencl.graph.ops import (
    GATHER,
    JOIN,
    PRODUCT,
    RESULT,
    STORED,
    VIEW,
    Call,
    Reduce,
    Report,
    Write,
)
from xpdispatch.backends.opencl.planner.access import Access, Jump, NotABoxError, into_box
from xpdispatch.backends.opencl.planner.descent import Descent, finish
from xpdispatch.backends.opencl.planner.group import MAX_OPERANDS, Group, Source, Term
from xpdispatch.backends.opencl.planner.items import MAX_COST, Item


class Placement(Protocol):
    """What a group needs to know about the rest of the plan."""

    def is_taken(self, item: Item, group: Group) -> bool:
        """Whether `group` should load the item, because another kernel computes it."""

    def is_wanted(self, item: Item) -> bool:
        """Whether the item will be stored in any case."""


def extended(group: Group, root: Item, placement: Placement) -> Group | None:
    """Return a copy of a group that also stores `root`, or None if its loop nest cannot."""
    if group.is_closed:
        return None
    fuser = _Fuser(group, placement)
    found = finish((fuser.report if type(root.op) is Report else fuser.output)(root))
    if found is None:
        return None
    fuser.group.outputs[root] = found
    return fuser.group


def with_prologue(call: Item, placement: Placement) -> Group | None:
    """Return a group that computes a call's input inside its kernel, if one loop can."""
    (source,) = call.children
    if placement.is_wanted(source):
        return None
    fuser = _Fuser(Group(call.geometry or (source.size,), call=call), placement)
    group = fuser.group
    group.prologue = finish(fuser.term(source, group.each_element, False))
    return None if group.computes(source) is None else group


class _Fuser:
    """Adds terms to a copy of a group, computing each item in place where it can and that pays."""

    def __init__(self, original: Group, placement: Placement) -> None:
        self.group = original.copy()
        self.original = original
        self.placement = placement
        self.volume: dict[Item, dict[tuple[Any, ...], int]] = {}
        self.loads = 0

    def output(self, root: Item) -> Descent:
        """Return a root's term and where it is stored, or None."""
        group, access = self.group, self.group.identity(root)
        if access is None:
            return None
        term = group.computes(root) or (yield self.compute(root, access, access != group.each_row))
        if type(root.op) is Write:
            access = self._under(root.children[1], access)
        return term and access and (term, access)

    def report(self, root: Item) -> Descent:
        """Test the elements where the group reads them all. An empty one reads them for this."""
        group, subject = self.group, root.children[0]
        if not group.outputs:
            yield self.term(subject, group.each_element, False)
        for (item, access, in_loop), term in group.terms.items():
            if item is subject and access.covers(group.domain, item.size):
                scalars = [arg for arg in root.args if isinstance(arg, int)]
                test = Term(Source.COMPUTED, root, access, (term, *scalars))
                group.terms[root, access, in_loop] = test
                return test, Access((0,) * len(group.domain))
        return None

    def term(self, item: Item, access: Access, in_loop: bool) -> Descent:
        """Return the item's value. `in_loop` is true inside a pass over reduced axes."""
        in_loop = in_loop and not self.group.can_revisit
        term = self.group.terms.get((item, access, in_loop))
        if term is None and self._should_compute(item, access):
            term = yield self.compute(item, access, in_loop)
        if term is None:
            term = self.group.terms[item, access, in_loop] = Term(Source.BUFFER, item, access)
            self.loads += 1
        return term

    def _should_compute(self, item: Item, access: Access) -> bool:
        group = self.group
        if item.op is STORED or item.is_cut or self.placement.is_taken(item, self.original):
            return False
        if item.is_input:
            return True
        # Views of views can double the terms at each level, so give up once no kernel could fit.
        if self.loads > MAX_OPERANDS or len(group.terms) > MAX_COST:
            return False
        if self.placement.is_wanted(item):
            return access == group.identity(item)
        if item.is_cheap:
            return True
        # Broadcasts and overlapping views would compute each element many times. The layers of a
        # stack differ only in their bounds, and share their work once that axis is unrolled.
        volumes = self.volume.setdefault(item, {})
        volumes[access.strides, access.offset, access.jumps] = access.volume(
            group.domain, group.axes
        )
        return sum(volumes.values()) <= 2 * item.size

    def compute(self, item: Item, access: Access, in_loop: bool) -> Descent:
        """Return a term that computes the item, or None if this kernel cannot."""
        group, op = self.group, item.op
        in_loop = in_loop and not group.can_revisit
        args: Any = None
        if op is VIEW and item.is_input:
            if (under := self._under(item, access)) is None:
                return None
            term = group.terms[item, access, in_loop] = Term(Source.BASE, item, under)
            self.loads += 1
            return term
        if op is PRODUCT:
            args = () if item is group.call and access == group.each_element else None
        elif op is JOIN:
            args = yield self._pieces(item, access, in_loop)
        elif op is GATHER:
            args = yield self._gathered(item, access, in_loop)
        elif type(op) is Reduce:
            args = yield self._reduced(item, access, in_loop)
        elif op is VIEW:
            under = self._under(item, access)
            args = under and ((yield self.term(item.children[0], under, in_loop)),)
        elif op is not RESULT and type(op) not in (Call, Report):
            args = yield self._elementwise(item, access, in_loop)
        if args is None:
            return None
        term = group.terms[item, access, in_loop] = Term(Source.COMPUTED, item, access, tuple(args))
        return term

    def _under(self, view: Item, access: Access) -> Access | None:
        return access.through(self.group.domain, Layout(view.shape, view.geometry, view.offset))

    def _reduced(self, item: Item, access: Access, in_loop: bool) -> Descent:
        group, source = self.group, item.children[0]
        is_ours = item.op.axes == group.axes and source.shape == group.domain
        if in_loop or not is_ours or access != group.each_row:
            return None
        return [(yield self.term(source, group.each_element, True))]

    def _elementwise(self, item: Item, access: Access, in_loop: bool) -> Descent:
        args = item.args[:1] if type(item.op) is Write else item.args
        accesses = []
        for arg in args:
            inner: Access | None = access
            if isinstance(arg, Item) and arg.size != item.size:
                strides = broadcast_strides(c_order(arg.shape), len(item.shape))
                inner = access.through(self.group.domain, Layout(item.shape, strides, 0))
            if inner is None:
                return None
            accesses.append(inner)
        terms = []
        for arg, inner in zip(args, accesses, strict=True):
            terms.append(arg if isinstance(arg, int) else (yield self.term(arg, inner, in_loop)))
        return terms

    def _pieces(self, item: Item, access: Access, in_loop: bool) -> Descent:
        """Return the pieces of a join that show, each with the bounds in which it does."""
        shown: list[tuple[Item, Access]] = []
        for piece, box in zip(item.children, item.geometry, strict=True):
            try:
                inner = into_box(self.group.domain, access, item.shape, box)
            except NotABoxError:
                return None
            if inner is not None:
                hides_the_rest = inner.bounds == access.bounds
                shown = [(piece, inner)] if hides_the_rest else [*shown, (piece, inner)]
        terms = []
        for piece, inner in shown:
            terms.append((yield self.term(piece, inner, in_loop)))
        return terms

    def _gathered(self, item: Item, access: Access, in_loop: bool) -> Descent:
        (source, *indices), (strides, lookups) = item.children, item.geometry
        inner, *accesses = (
            access.through(self.group.domain, Layout(item.shape, each, 0))
            for each in (strides, *(lookup.strides for lookup in lookups))
        )
        if inner is None or None in accesses:
            return None
        jumps = list(inner.jumps)
        for index, own, (_, size, step) in zip(indices, accesses, lookups, strict=True):
            assert own is not None
            term = yield self.term(index, own, in_loop)
            jumps += [Jump(term, size, step)] * (size > 1)
        return [(yield self.term(source, inner._replace(jumps=tuple(jumps)), in_loop))]
