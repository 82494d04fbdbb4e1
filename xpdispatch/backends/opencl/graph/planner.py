"""Decides which items are stored, and by which kernel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.graph.group import CHEAP, LOAD, Group
from xpdispatch.backends.opencl.graph.items import Item, describe
from xpdispatch.backends.opencl.graph.node import PRODUCT, REDUCE, STORED, VIEW, WRITE
from xpdispatch.backends.opencl.graph.trace import Trace
from xpdispatch.backends.opencl.traits import Traits

_NEIGHBOURS: Final = 8
"""How many of the latest groups a root tries to join, so planning stays linear."""

_COSTLY: Final = 8 * CHEAP
"""The cost above which a second kernel loads an item rather than computing it again."""

_MAX_ROUTES: Final = 8
"""The ways through views by which a kernel that has to be cut may still reach one item."""


class Grouping(NamedTuple):
    """The planner's answer."""

    groups: list[Group]
    """In an order in which they can run."""
    unsafe: list[Item]
    """Views that would be read after a write has changed them. If there are any, they must
    be copied and the work planned again."""


def plan(traced: Trace, is_frugal: bool = False, traits: Traits | None = None) -> Grouping:
    """Group the work that a trace's targets need. A frugal plan stores only what it must."""
    items = describe(traced, traits)
    targets = [item for item in items if item.index < traced.structure[0]]
    state = [i for i in items if i.keep and i.held and not (is_frugal or _is_expansion(i))]
    planner = _Planner(items, targets + state)
    # Consumers go first, so that a target that feeds another becomes its second output.
    for target in reversed(targets):
        planner.place(target)
    if not is_frugal:
        planner.store_what_is_held()
    return Grouping(planner.in_order(), planner.unsafe_views())


def _distinct(item: Item) -> int:
    """Count an input's elements. A view counts for no more than its base, which it may repeat."""
    return min(item.size, item.children[0].size) if item.kind == VIEW else item.size


def _bytes_read(inputs: Iterable[Item]) -> int:
    return sum(_distinct(item) * item.dtype.itemsize for item in inputs)


def _is_expansion(item: Item) -> bool:
    """Whether an item is much larger than what it is made from, as a broadcast is."""
    return bool(item.inputs) and item.size > 2 * sum(map(_distinct, item.inputs))


def _is_sound(group: Group) -> bool:
    """Whether a group fits, and is a single launch in either tier if it overwrites an input.

    Such work cannot be repeated, so an error or Ctrl-C must find all of it done or none.
    """
    if group.axes or group.product:
        written = {item.children[1] for item in group.outputs if item.kind == WRITE}
        if written and any(term.item in written for term in group.loads()):
            return False
    return group.fits()


class _Planner:
    """Places roots one by one. A group is known by its position in `groups`."""

    def __init__(self, items: list[Item], wanted: list[Item]) -> None:
        self.items = items
        self.rank = {item: i for i, item in enumerate(items)}
        self.groups: list[Group] = []
        self.home: dict[Item, int] = {}
        self.computed_in: dict[Item, int] = {}
        self.wanted = set(wanted)

    def is_wanted(self, item: Item) -> bool:
        return item in self.wanted or item in self.home

    def is_taken(self, item: Item, group: Group) -> bool:
        position = self.home.get(item)
        if position is None and (
            item.kind in (REDUCE, PRODUCT)
            or item.cost > _COSTLY
            or _bytes_read(item.inputs) >= 3 * item.nbytes
        ):
            position = self.computed_in.get(item)
        return position is not None and self.groups[position] is not group

    def place(self, root: Item) -> None:
        """Give a root a group, after placing everything that the group would load."""
        while root not in self.home and not self._join(root):
            group = self._start(root)
            if group is None:
                self._cut_below(root)
                continue
            missing = self._missing(group)
            # Consumers first, so that reductions which feed one result can share its pass.
            for item in sorted(missing, key=self.rank.__getitem__, reverse=True):
                self.place(item)
            if not missing:
                self.groups.append(group)
                self._settle(len(self.groups) - 1, group)

    def _missing(self, group: Group) -> list[Item]:
        loaded = [term.item for term in group.terms.values() if term.kind == LOAD]
        return [item for item in loaded if item.kind != STORED and item not in self.home]

    def _settle(self, position: int, group: Group) -> None:
        self.groups[position] = group
        for item in group.outputs:
            self.home[item] = position
        for term in group.terms.values():
            if not term.item.is_input and group.computes(term.item):
                self.computed_in.setdefault(term.item, position)

    def _join(self, root: Item) -> bool:
        """Add a root to a group that has work in common with it."""
        latest = range(len(self.groups) - 1, -1, -1)[:_NEIGHBOURS]
        first = [self.computed_in[root]] if root in self.computed_in else []
        for position in first or latest:
            before = self.groups[position]
            after = before.extended(root, self)
            if after is None or self._missing(after) or not _is_sound(after):
                continue
            is_related = root.kind == WRITE or _shares_work(before, after, root)
            if is_related and not self._depends(after, position):
                self._settle(position, after)
                return True
        return False

    def _start(self, root: Item) -> Group | None:
        """Return a new group for a root, around a reduction or product if it can take one."""
        for anchor in self._anchors(root):
            if anchor.kind == PRODUCT:
                empty = Group(anchor.op[1].grid, product=anchor)
            else:
                empty = Group(anchor.children[0].shape, anchor.op[2])
            group = empty.extended(root, self)
            if group is not None and group.computes(anchor) and _is_sound(group):
                return group
        group = Group(root.shape).extended(root, self)
        return group if group is not None and group.fits() else None

    def _anchors(self, root: Item) -> Iterator[Item]:
        """Yield the nearest reductions and products whose loops could also cover the root."""
        found = [root]
        for item in found:
            if item.kind in (REDUCE, PRODUCT):
                sizes = (item.size, item.children[0].size) if item.kind == REDUCE else (item.size,)
                if root.size in sizes:
                    yield item
                continue
            for child in item.children:
                if not (child.is_input or child.is_cut or child in self.home or child in found):
                    found.append(child)

    def _cut_below(self, root: Item) -> None:
        """Views have multiplied the root's cone beyond a kernel: store a part of it."""
        fused = [c for c in root.children if c.kind != STORED and not c.is_cut]
        (self._most_viewed(root) or max(fused, key=lambda child: child.cost)).is_cut = True

    def _most_viewed(self, root: Item) -> Item | None:
        """Return the nearest item that the root reaches by the most routes, up to a limit."""
        routes: dict[Item, set[tuple[Item, ...]]] = {root: {()}}
        best, most = None, 1
        while routes:
            item = max(routes, key=self.rank.__getitem__)  # Its consumers have all been seen.
            own = routes.pop(item)
            if len(own) > _MAX_ROUTES:
                continue
            if item.kind == VIEW:
                own = {(*route, item) for route in own}
            elif len(own) > most:
                best, most = item, len(own)
            for child in item.children:
                if not (child.is_input or child.is_cut or child in self.home):
                    routes.setdefault(child, set()).update(own)
        return best

    def _needs(self, group: Group) -> set[int]:
        return {
            self.home[term.item]
            for term in group.terms.values()
            if term.kind == LOAD and term.item in self.home
        }

    def _depends(self, group: Group, position: int) -> bool:
        waiting, seen = self._needs(group), set()
        while waiting:
            seen.add(other := waiting.pop())
            waiting |= self._needs(self.groups[other]) - seen
        return position in seen

    def _survivors(self) -> set[Item]:
        """Return the items that stay pending and can still be read."""
        alive = {item for item in self.items if item.held}
        for item in reversed(self.items):
            if item in alive and item not in self.home:
                alive.update(item.children)
        return alive - self.home.keys()

    def store_what_is_held(self) -> None:
        """Add outputs where storing a held value is cheaper than computing it again."""
        survivors = self._survivors()
        reads: dict[Item, set[Item]] = {}
        for item in self.items:
            reads[item] = {item}
            if item.is_input or item in self.home:
                continue
            needed = set().union(*(reads[child] for child in item.children))
            if not (item in survivors and self._is_worth_storing(item, needed) and self._add(item)):
                reads[item] = needed

    def _is_worth_storing(self, item: Item, needed: set[Item]) -> bool:
        if item.kind in (REDUCE, PRODUCT) or item in self.wanted:
            return True
        # A store costs a write now and a read later. At a tie, it wins if it frees an input.
        excess = _bytes_read(needed) - 2 * item.nbytes
        frees = any(i.kind == STORED and not i.held and i.size >= item.size for i in needed)
        return item.held and (excess >= item.nbytes or (excess >= 0 and frees))

    def _add(self, item: Item) -> bool:
        position = self.computed_in.get(item)
        if position is None or not self.groups[position].fits(extra_outputs=1):
            return False
        group = self.groups[position].extended(item, self)
        assert group is not None
        self._settle(position, group)
        return True

    def in_order(self) -> list[Group]:
        """Return the groups, each after those that it loads from."""
        ordered: dict[int, Group] = {}

        def visit(position: int) -> None:
            if position not in ordered:
                for other in sorted(self._needs(self.groups[position])):
                    visit(other)
                ordered[position] = self.groups[position]

        for position in range(len(self.groups)):
            visit(position)
        return list(ordered.values())

    def unsafe_views(self) -> list[Item]:
        """A written view may be read only by the work-item that is about to write it."""
        survivors = self._survivors()
        unsafe = []
        for write, position in self.home.items():
            if write.op != (WRITE, True):
                continue
            view, writer = write.children[1], self.groups[position]
            reads = [(g, t) for g in self.groups for t in g.loads() if t.item is view]
            if (
                view in survivors
                or view in self.home
                or any(g is not writer or t.access != writer.outputs[write][1] for g, t in reads)
            ):
                unsafe.append(view)
        return unsafe


def _shares_work(before: Group, after: Group, root: Item) -> bool:
    """Whether the root uses a term that the group had already."""
    old = set(before.terms.values())
    terms, seen = [after.outputs[root][0]], set()
    for term in terms:
        if term in old:
            return True
        if term not in seen:
            seen.add(term)
            terms += [arg for arg in term.args if not isinstance(arg, int)]
    return False
