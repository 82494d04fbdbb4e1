"""Decides which items are stored, and by which kernel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Final, NamedTuple

from xpdispatch.backends.opencl.graph.node import Keep
from xpdispatch.backends.opencl.graph.ops import (
    PRODUCT,
    RESULT,
    STORED,
    VIEW,
    WRITE,
    Call,
    Report,
    Write,
)
from xpdispatch.backends.opencl.graph.trace import Trace
from xpdispatch.backends.opencl.planner.access import Access
from xpdispatch.backends.opencl.planner.descent import Descent, finish
from xpdispatch.backends.opencl.planner.fusion import extended, with_prologue
from xpdispatch.backends.opencl.planner.group import Group, Source, Term
from xpdispatch.backends.opencl.planner.items import CHEAP, Item, describe
from xpdispatch.backends.opencl.runtime.traits import Traits

_NEIGHBOURS: Final = 8
"""How many of the latest groups a root tries to join, so planning stays linear."""

_COSTLY: Final = 8 * CHEAP
"""The cost above which a second kernel loads an item rather than computing it again."""

_MAX_ROUTES: Final = 8
"""The ways through views by which a kernel that has to be cut may still reach one item."""

_MAX_PROLOGUE_READS: Final = 3
"""A prologue may read this many times the bytes that storing its value would write."""


class Grouping(NamedTuple):
    """The planner's answer."""

    groups: list[Group]
    """In an order in which they can run."""
    unsafe: list[Item]
    """Views that would be read after a write has changed them. If there are any, they must
    be copied and the work planned again."""
    survivors: set[Item]
    """The items that no group stores, and that the program can still reach afterwards."""


def plan(traced: Trace, is_frugal: bool = False, traits: Traits | None = None) -> Grouping:
    """Group the work that a trace's targets need. A frugal plan stores only what it must."""
    items = describe(traced, traits)
    targets = [item for item in items if item.index < traced.target_count]
    planner = _Planner(items, targets + ([] if is_frugal else _wanted_again(items, {*targets})))
    # Consumers go first, so that a target that feeds another becomes its second output. A report
    # rides on whichever kernel reads its subject.
    targets.reverse()
    for target in sorted(targets, key=lambda item: type(item.op) is Report):
        finish(planner.place(target))
    if not is_frugal:
        planner.store_what_is_held()
    return Grouping(planner.in_order(), planner.unsafe_views(), planner.survivors())


def _wanted_again(items: list[Item], targets: set[Item]) -> list[Item]:
    """Return what the program updates in place, and old pending work that new work uses."""
    reused = set(targets)
    for item in reversed(items):
        if item in reused and (item in targets or not (item.held and item.keep)):
            reused.update(item.children)
    return [
        item
        for item in items
        if item.held
        and (item.keep == Keep.UPDATED_IN_PLACE or (item.keep and item in reused))
        and not (item.is_input or _is_expansion(item))
    ]


def _distinct(item: Item) -> int:
    """Count an input's elements. A view counts for no more than its base, which it may repeat."""
    return min(item.size, item.base.size)


def _bytes_read(inputs: Iterable[Item]) -> int:
    return sum(_distinct(item) * item.dtype.itemsize for item in inputs)


def _is_dear(item: Item) -> bool:
    """Whether a second kernel had better load an item than compute it again."""
    return item.is_anchor or item.cost > _COSTLY or _bytes_read(item.inputs) >= 3 * item.nbytes


def _is_expansion(item: Item) -> bool:
    """Whether an item is much larger than what it is made from, as a broadcast is."""
    return bool(item.inputs) and item.size > 2 * sum(map(_distinct, item.inputs))


def _replaced_by(item: Item, needed: set[Item], dead: list[Item]) -> Item | None:
    """Return the dead input of which an item is the next value, as an optimiser's state is."""
    if not item.held or _bytes_read(needed) < 2 * item.nbytes:
        return None
    return next((old for old in dead if old in needed and old.size >= item.size), None)


def _is_sound(group: Group) -> bool:
    """Whether a group fits, and is a single launch in either tier if it overwrites an input.

    Such work cannot be repeated, so an error or Ctrl-C must find all of it done or none.
    """
    if group.takes_single_elements and not _reads_in_order(group):
        return False
    if group.axes or group.call:
        written = {item.children[1] for item in group.outputs if type(item.op) is Write}
        if written and any(term.item in written for term in group.loads()):
            return False
    return group.fits()


def _reads_in_order(group: Group) -> bool:
    """Whether no load is transposed. A kernel of its own would turn such a one in tiles."""
    for term in group.loads():
        steps = [abs(step) for step, n in zip(term.access.strides, group.domain) if n > 1 and step]
        if steps and steps[-1] > min(steps):
            return False
    return True


def _is_light(group: Group) -> bool:
    """Whether a prologue pays, given that its family may compute each element twice."""
    assert group.prologue is not None
    value, loads = group.prologue.item, group.loads()
    read = sum(min(each.item.size, value.size) * each.item.dtype.itemsize for each in loads)

    def is_stored_anyway(item: Item) -> bool:
        """The spectra in a product of two: as an epilogue of one, it would cost another build."""
        return group.takes_single_elements and item.op is PRODUCT

    return (
        value.cost <= _COSTLY
        and (_reads_in_order(group) if group.takes_single_elements else value.dtype.kind != "c")
        and read <= _MAX_PROLOGUE_READS * value.nbytes
        and all(term.item.is_input or is_stored_anyway(term.item) for term in loads)
    )


class _Planner:
    """Places roots one by one. A group is known by its position in `groups`."""

    def __init__(self, items: list[Item], wanted: list[Item]) -> None:
        self.items = items
        self.rank = {item: i for i, item in enumerate(items)}
        self.groups: list[Group] = []
        self.home: dict[Item, int] = {}
        self.computed_in: dict[Item, int] = {}
        self.read_in: dict[Item, list[int]] = {}
        self.room: dict[int, bool] = {}
        self.wanted = set(wanted)

    def is_wanted(self, item: Item) -> bool:
        return item in self.wanted or item in self.home

    def is_taken(self, item: Item, group: Group) -> bool:
        position = self.home.get(item)
        if position is None and item in self.computed_in and _is_dear(item):
            position = self.computed_in[item]
            # A full group cannot store it, and each item down to an anchor would get a kernel.
            if not (item.is_anchor or self._has_room(position)):
                return False
        return position is not None and self.groups[position] is not group

    def _has_room(self, position: int) -> bool:
        """Whether a group can take one more output."""
        if position not in self.room:
            self.room[position] = self.groups[position].fits(extra_outputs=1)
        return self.room[position]

    def place(self, root: Item) -> Descent:
        """Give a root a group, after placing everything that the group would load."""
        if root.op is RESULT:
            yield self.place(root.children[0])
        while root not in self.home and not self._join(root):
            group = self._start(root)
            if group is None:
                self._cut_below(root)
                continue
            missing = self._missing(group)
            # Consumers first, so that reductions which feed one result can share its pass.
            for item in sorted(missing, key=self.rank.__getitem__, reverse=True):
                yield self.place(item)
            if not missing:
                self.groups.append(group)
                self._settle(len(self.groups) - 1, group)

    def _missing(self, group: Group) -> list[Item]:
        return [item for item in _read_by(group) if item.op is not STORED and item not in self.home]

    def _settle(self, position: int, group: Group) -> None:
        self.groups[position] = group
        self.room.pop(position, None)
        for item in group.outputs:
            self.home[item] = position
        for term in group.terms.values():
            self.read_in.setdefault(term.item, []).append(position)
            if not (term.item.is_input or group.is_closed) and group.computes(term.item):
                self.computed_in.setdefault(term.item, position)

    def _join(self, root: Item) -> bool:
        """Add a root to a group that has work in common with it."""
        if type(root.op) is Report:
            candidates = [*dict.fromkeys(self.read_in.get(root.children[0], ()))]
        elif root in self.computed_in:
            candidates = [self.computed_in[root]]
        else:
            candidates = [*reversed(range(len(self.groups)))]
        for position in candidates[:_NEIGHBOURS]:
            before = self.groups[position]
            after = extended(before, root, self)
            if after is None or self._missing(after) or not _is_sound(after):
                continue
            is_related = type(root.op) is Write or _shares_work(before, after, root)
            if is_related and not self._depends(after, position):
                self._settle(position, after)
                return True
        return False

    def _start(self, root: Item) -> Group | None:
        """Return a new group for a root, around a reduction or product if it can take one."""
        if type(root.op) is Call and root.op is not PRODUCT:
            return self._call(root)
        is_report = type(root.op) is Report
        tried: dict[Any, Group | None] = {}
        for anchor in () if is_report else self._anchors(root):
            if anchor.op is PRODUCT:
                empty = Group(anchor.geometry, call=anchor)
            else:
                empty = Group(anchor.children[0].shape, anchor.op.axes)
            # A chain has many reductions with the same loops.
            if (loops := (empty.domain, empty.axes, empty.call)) not in tried:
                group = extended(empty, root, self)
                tried[loops] = group if group is not None and _is_sound(group) else None
            if (group := tried[loops]) is not None and group.computes(anchor):
                return group
        group = extended(Group(root.children[0].shape if is_report else root.shape), root, self)
        return group if group is not None and group.fits() else None

    def _call(self, call: Item) -> Group:
        """Return the group of a call that has no epilogue."""
        group = with_prologue(call, self) if call.op.fuses else None
        if group is None or not (_is_light(group) and group.fits()):
            group = Group((), call=call)
        others = [item for item in self.items if item.op is RESULT and item.children[0] is call]
        for result in sorted([call, *others], key=lambda item: item.index):
            group.outputs[result] = Term(Source.COMPUTED, result, Access(())), Access(())
        return group

    def _anchors(self, root: Item) -> Iterator[Item]:
        """Yield the nearest reductions and products whose loops could also cover the root."""
        found, seen = [root], {root}
        for item in found:
            if item.is_anchor:
                is_reduction = item.op is not PRODUCT
                if root.size == item.size or (is_reduction and root.size == item.children[0].size):
                    yield item
                continue
            for child in () if type(item.op) is Call else item.children:
                if not (child.is_input or child.is_cut or child in self.home or child in seen):
                    found.append(child)
                    seen.add(child)

    def _cut_below(self, root: Item) -> None:
        """Views have multiplied the root's work beyond a kernel: store a part of it."""
        (self._most_viewed(root) or self._halfway(root)).is_cut = True

    def _fused_children(self, item: Item) -> list[Item]:
        return [c for c in item.children if not (c.is_input or c.is_cut or c in self.home)]

    def _halfway(self, root: Item) -> Item:
        """Return the item that is halfway down the root's costliest chain."""
        chain = [root]
        while fused := self._fused_children(chain[-1]):
            chain.append(max(fused, key=lambda child: child.cost))
        if len(chain) == 1:  # Only views of stored nodes are left.
            return next(c for c in root.children if c.op is not STORED and not c.is_cut)
        return chain[len(chain) // 2]

    def _most_viewed(self, root: Item) -> Item | None:
        """Return the nearest item that the root reaches by the most routes, up to a limit."""
        routes: dict[Item, set[tuple[Item, ...]]] = {root: {()}}
        best, most = None, 1
        while routes:
            item = max(routes, key=self.rank.__getitem__)  # Its consumers have all been seen.
            own = routes.pop(item)
            if len(own) > _MAX_ROUTES:
                continue
            if item.op is VIEW:
                own = {(*route, item) for route in own}
            elif len(own) > most:
                best, most = item, len(own)
            for child in self._fused_children(item):
                routes.setdefault(child, set()).update(own)
        return best

    def _needs(self, group: Group) -> set[int]:
        return {self.home[item] for item in _read_by(group) if item in self.home}

    def _depends(self, group: Group, position: int) -> bool:
        waiting, seen = self._needs(group), set()
        while waiting:
            seen.add(other := waiting.pop())
            waiting |= self._needs(self.groups[other]) - seen
        return position in seen

    def survivors(self) -> set[Item]:
        """Return the items that no group stores, and that can still be read."""
        alive = {item for item in self.items if item.held}
        for item in reversed(self.items):
            if item in alive and item not in self.home:
                alive.update(item.children)
        return alive - self.home.keys()

    def store_what_is_held(self) -> None:
        """Add outputs for held values that would be costly to compute again, or to keep pending."""
        survivors = self.survivors()
        reads: dict[Item, set[Item]] = {}
        dead = [item for item in self.items if item.op is STORED and not item.held]
        for item in self.items:
            reads[item] = {item}
            if item.is_input or item in self.home:
                continue
            needed = set().union(*(reads[child] for child in item.children))
            replaced = _replaced_by(item, needed, dead) if item in survivors else None
            is_worth_storing = item.is_anchor or item in self.wanted or replaced is not None
            if not (item in survivors and is_worth_storing and self._add(item)):
                reads[item] = needed
            elif replaced is not None:
                dead.remove(replaced)

    def _add(self, item: Item) -> bool:
        position = self.computed_in.get(item)
        if position is None or not self._has_room(position):
            return False
        group = extended(self.groups[position], item, self)
        assert group is not None
        self._settle(position, group)
        return True

    def in_order(self) -> list[Group]:
        """Return the groups, each after those that it loads from."""
        ordered: dict[int, Group] = {}

        def visit(position: int) -> Descent:
            if position not in ordered:
                for other in sorted(self._needs(self.groups[position])):
                    yield visit(other)
                ordered[position] = self.groups[position]

        for position in range(len(self.groups)):
            finish(visit(position))
        return list(ordered.values())

    def unsafe_views(self) -> list[Item]:
        """A written view may be read only by the work-item that is about to write it."""
        survivors = self.survivors()
        unsafe = []
        for write, position in self.home.items():
            if write.op is not WRITE:
                continue
            view, writer = write.children[1], self.groups[position]
            place = writer.outputs[write][1]
            reads = [(g, t) for g in self.groups for t in g.loads() if t.item is view]
            if (
                view in survivors
                or view in self.home
                or any(g is not writer or not t.access.is_within(place) for g, t in reads)
            ):
                unsafe.append(view)
        return unsafe


def _read_by(group: Group) -> list[Item]:
    """Return the items whose own buffers a group reads."""
    read = [term.item for term in group.terms.values() if term.source is Source.BUFFER]
    if group.call is None or group.prologue is not None:
        return read
    # A family takes a view where it lies, unless that stands in for a prologue.
    is_dense = group.call.op.fuses == "prologue"
    return read + [child if is_dense else child.base for child in group.call.children]


def _shares_work(before: Group, after: Group, root: Item) -> bool:
    """Whether the root uses a term that the group had already."""
    old = set(before.terms.values())
    terms, seen = [after.outputs[root][0]], set()
    for term in terms:
        if term in old:
            return True
        if term not in seen:
            seen.add(term)
            terms += term.needs
    return False
