"""The memory that an array shares with its views, and the writes that are pending on it.

Nodes never change their value. A write to a whole array only replaces its node. A write to
a part waits in a short list, and is then done in place, after anything that still needs the
old elements has been given a copy of them. Where that would copy the whole array, the write
instead becomes a pending join of the old value and the new part, which is one pass.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import reduce
from itertools import repeat
from math import prod
from sys import maxsize
from typing import Any, Final
from weakref import ref

from xpdispatch.backends.opencl.engine.budget import (
    finish_readers,
    record,
    relieve,
    store_if_affordable,
)
from xpdispatch.backends.opencl.engine.evaluate import PLANS, evaluate
from xpdispatch.backends.opencl.engine.faults import replacing
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.eager import assign, copied, is_ready
from xpdispatch.backends.opencl.engine.steps.forms import IS_SMALL, MAX_TINY
from xpdispatch.backends.opencl.engine.steps.program import PROGRAMS
from xpdispatch.backends.opencl.engine.streams import recording, stream_to
from xpdispatch.backends.opencl.graph.faults import merged
from xpdispatch.backends.opencl.graph.layout import (
    Layout,
    as_block,
    contiguous,
    contiguous_strides,
    may_overlap,
    reach,
    span,
)
from xpdispatch.backends.opencl.graph.node import NEVER, Keep, Node, stored, view
from xpdispatch.backends.opencl.graph.ops import JOIN, PRODUCT, VIEW, WRITE, Box
from xpdispatch.backends.opencl.graph.ownership import other_holders
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.mirror import Mirror

MAX_WRITES: Final = 8
"""The writes that may wait: as many as one kernel can do."""

MAX_VIEWS: Final = 128
"""The pending views that a write leaves pending. Every write has to look at each of them."""

_LAUNCH_ELEMENTS: Final = 4096
"""The elements that can be copied in the time of a launch, at the least."""

_SMALL: Final = 16 * _LAUNCH_ELEMENTS

_PIECES: Final = 8
"""A view is a piece of an array that is at least so many times as large."""

_MAX_JOINS: Final = 8
"""The writes that may be joined onto one array before it is computed."""


_last_written: Final[list[ref[Storage]]] = []


def set_together(target: object, **fields: object) -> None:
    """Set attributes in one call of C, so that Ctrl-C cannot come between them."""
    any(map(setattr, repeat(target), fields, fields.values()))


def _is_small_epilogue(node: Node) -> bool:
    """Whether a node is pending, and would be computed at no cost by a product's kernel."""
    has_product = any(type(arg) is Node and arg.op is PRODUCT for arg in node.args)
    return has_product and prod(node.shape) <= _SMALL


class Storage:
    """A node, the disjoint writes that have not reached it yet, and its live views."""

    __slots__ = (
        "__weakref__",
        "_deferred",
        "_forwarded",
        "_hull",
        "_prune_at",
        "_views",
        "context",
        "is_exported",
        "mirror",
        "node",
        "owner",
        "writes",
    )

    _deferred: Any
    """For the subclass `Deferred`, which must have the same slots."""
    _hull: tuple[int, int]
    """The first and last position that the writes may reach, while there are any."""

    def __init__(self, context: Context, node: Node) -> None:
        self.context = context
        self.node = node
        self.writes: dict[Layout, Node] = {}
        self.is_exported = False
        self.mirror: Mirror | None = None
        self.owner: ref[Any] | None = None
        """The array that is the `base` of the others."""
        self._views: dict[Any, ref[Node]] = {}
        """By layout, or for a pinned one by a key of its own."""
        self._prune_at = 64
        self._forwarded: tuple[Layout, ref[Node]] | None = None
        """The last pending write whose value a read has taken."""

    # As an `Indirect` that adds nothing would have them.
    indices = ()
    has_parts = is_read_only = False

    @property
    def root(self) -> Storage:
        """The storage that holds the elements."""
        return self

    def read(self, layout: Layout) -> Node:
        """Return the present value of a non-empty view."""
        if not self.writes:
            node = self.node
            if layout[0] == node.shape and layout == contiguous(node.shape):
                if not self.is_exported:
                    return node
            elif node.buffer is None and node.keep == Keep.COMPUTED_BEFORE:
                self._store_for_a_loop(layout)
            elif node.buffer is None and prod(node.shape) <= _SMALL:
                # A temporary is seldom written to, and this one would cost little to copy.
                return view(node, layout)
            del node  # It would count as a reader.
        with LOCK:
            if self.writes:
                if layout in self.writes:
                    value: Node = self.writes[layout].args[0]
                    self._forwarded = layout, ref(value)
                    return value
                self._finish_writes_to(layout)
            if self.is_exported:
                # Code that we do not see may write at any time.
                copy = view(self.node, layout)
                evaluate(self.context, [copy])
                self.context.finish()
                return copy
            if layout[0] == self.node.shape and layout == contiguous(layout[0]):
                return self.node
            return self._view(layout)

    def _store_for_a_loop(self, part: Layout) -> None:
        """Compute a pending node that is being read piece by piece, each in a plan of its own."""
        if _PIECES * prod(part[0]) <= prod(self.node.shape):
            store_if_affordable(self.context, self.node)

    def pinned(self, layout: Layout) -> Node:
        """Return a view in the stored node, which keeps its strides whatever is written later."""
        with LOCK:
            base = self.settled(layout) if self.writes else self.whole()
            if layout[0] == base.shape and layout == contiguous(base.shape):
                return base
            node = view(base, layout)
            if len(self._views) >= self._prune_at:
                self._prune()
            self._views[object()] = ref(node)
            return node

    def _view(self, layout: Layout) -> Node:
        views = self._views
        if (known := views.get(layout)) and (node := known()) and node.buffer is None:
            return node
        node = view(self.node, layout)
        views[layout] = ref(node)
        if len(views) >= self._prune_at:
            self._prune()
        return node

    def write(self, layout: Layout, value: Node) -> None:
        """Give a non-empty view a value of its shape and dtype."""
        shape, strides, offset = layout
        with LOCK:
            self.mirror = None
            is_all = not offset and prod(shape) == prod(self.node.shape)
            if is_all and strides == contiguous_strides(shape) and not self.is_exported:
                if self.node.faults or self.writes:
                    faults = (node.faults for node in (self.node, *self.writes.values()))
                    value = replacing(self.context, value, reduce(merged, faults))
                if self.writes:
                    set_together(self, _views={}, node=value, writes={}, _forwarded=None)
                self.replace(value)
                return
            is_step = IS_SMALL[shape] and self._may_be_step(layout, value)
            is_read = self.node.buffer is None or other_holders(self, "node") > 0
            if is_read and _last_written and self.node.buffer and recording() is None:
                self._finish_other_writes()
            if is_step and self._writes_at_once(layout, value):
                return
            if is_read and not (self.writes or self.is_exported) and self._joins(layout, value):
                return
            low, high = reach(shape, strides)
            low, high = low + offset, high + offset
            if self.writes and layout in self.writes:
                self._forwarded = None
                value = replacing(self.context, value, self.writes[layout].faults)
            elif self.writes:
                if len(self.writes) >= MAX_WRITES:
                    self._commit()
                elif low <= self._hull[1] and self._hull[0] <= high:
                    self._finish_writes_to(layout)
            if self.writes:
                first, last = self._hull
                low, high = first if first < low else low, last if last > high else high
            self._hull = low, high
            write = Node(WRITE, (value,), shape, value.dtype)
            write.faults = value.faults
            self.writes[layout] = write
            _last_written[:] = (ref(self),)
            if self.is_exported:
                self._commit()
                self.context.finish()
            elif is_step:  # Which puts a loop's later writes on the short way.
                del value, write
                self._commit()

    def _commit(self) -> None:
        """Enqueue the pending writes: one that is often repeated by its statement, with no plan."""
        context, forwarded = self.context, self._forwarded
        if len(self.writes) == 1 and recording() is None:
            ((layout, write),) = self.writes.items()
            program, self._forwarded = PROGRAMS[context], None
            for known in PLANS[context].statements.get(layout[0], ()):
                try:
                    is_current = program.is_open() and known.traits is program.traits
                    if is_current and known.statement(self, layout, write):
                        del write  # It would keep its value alive.
                        if forwarded is not None and forwarded[0] == layout:
                            self._redirect_forwarded(layout, forwarded[1]())
                        return
                except MemoryError:
                    break
            self._forwarded = forwarded
            del write  # It would keep its inputs alive.
        commit(context, [self])

    def _finish_other_writes(self) -> None:
        """Commit the last writes if they are another array's. They often read this one."""
        other = _last_written.pop()()
        if other is not None and other is not self and other.writes and type(other) is Storage:
            other._commit()

    def _may_be_step(self, layout: Layout, value: Node) -> bool:
        is_worth_it = prod(layout[0]) <= MAX_TINY or is_ready(value)
        return is_worth_it and not self.is_exported and PROGRAMS[self.context].is_open()

    def _writes_at_once(self, layout: Layout, value: Node) -> bool:
        """Add a write as a step, and return True, if no plan is needed to order it."""
        context, is_small = self.context, IS_SMALL[self.node.shape]
        if self.writes:
            return False
        if self.node.buffer is None and (is_small or self.node.op is JOIN):
            relieve(context)
            evaluate(context, [self.node])
        if value.op is VIEW and _is_small_epilogue(value.args[0]):
            evaluate(context, value.args)  # Or each of its parts would need a kernel.
        if self.node.buffer is None or not is_ready(value):
            return False
        # The value's own node may outlive the write, so it must not see it.
        is_apart = value.base is self.node and not may_overlap(value.layout, layout)
        if other_holders(self, "node") > is_apart:
            whole = view(self.node, contiguous(self.node.shape))
            if not is_small or (copy := copied(context, whole)) is None:
                return False
            self.replace(copy)
        return assign(context, self.node, layout, value)

    def _joins(self, layout: Layout, value: Node) -> bool:
        """Make a write a pending join, and return True, if that spares a pass over the array."""
        if self._is_only_reader(layout):
            return False
        is_large = 2 * prod(layout.shape) >= prod(self.node.shape)
        joins = self._count_joins()
        if joins and (is_large or joins >= _MAX_JOINS):
            relieve(self.context)
            evaluate(self.context, [self.node])  # A time loop's next sweep begins.
        if self.node.buffer is None:
            spares_a_pass = is_large or joins > 0
        else:
            spares_a_pass = self._must_be_copied(layout, is_large)
        block = as_block(layout, self.node.shape) if spares_a_pass else None
        if block is None:
            return False
        shape, dtype = self.node.shape, self.node.dtype
        boxes = Box((0,) * len(shape), shape), Box(*block)
        joined = record(self.context, JOIN, (self.node, value), shape, dtype, boxes)
        joined.keep = Keep.UPDATED_IN_PLACE
        self.replace(joined)
        return True

    def _is_only_reader(self, layout: Layout) -> bool:
        """Whether nothing reads the stored node but one view, as in `x[a:b] += y`."""
        if (known := self._views.get(layout)) is None or (node := known()) is None:
            return False
        is_pending = node.buffer is None and self.node.buffer is not None
        return is_pending and other_holders(self, "node") == 1

    def _count_joins(self) -> int:
        node, count = self.node, 0
        while node.op is JOIN:
            node, count = node.args[0], count + 1
        return count

    def _must_be_copied(self, layout: Layout, is_large: bool) -> bool:
        """Whether a write in place would first have to copy much of the array for its readers."""
        if not is_large:  # This test is quick, and a reader that it misses only costs a copy.
            return other_holders(self, "node") > len(self._views) and self._is_shared()
        others = [at for at in self._live_views() if at != layout]
        if other_holders(self, "node") > len(self._views) and self._is_shared():
            return True
        nodes = [node for at in others if at in self._views and (node := self._views[at]())]
        at_risk = [prod(node.shape) for node in nodes if may_overlap(node.layout, layout)]
        return 2 * sum(at_risk) >= prod(self.node.shape)

    def _is_shared(self) -> bool:
        """Whether anything needs the stored node as a whole, once small readers have finished."""
        if self._other_references() <= 0:
            return False
        finish_readers(self.context, self.node)
        return self._other_references() > 0

    def settled(self, layout: Layout) -> Node:
        """Return the stored node in whose buffer a view's elements are up to date."""
        with LOCK:
            if self.writes:
                self._finish_writes_to(layout)
            if self.node.buffer is None:
                evaluate(self.context, [self.node])
            return self.node

    def whole(self) -> Node:
        """Return the stored node, with no write pending."""
        is_settled = self.node.buffer is not None and not self.writes
        return self.node if is_settled else self.settled(contiguous(self.node.shape))

    def use(self, *, by_place: bool = False) -> None:
        """Announce a use that goes round the other methods, for a subclass that watches them.

        One `by_place` depends on where the elements are, so a copy of them would not serve.
        """

    def exclusive(self) -> Node:
        """Return the stored node, with no write pending and no reader, for a kernel to change."""
        with LOCK:
            self.mirror = None
            self._commit()
            evaluate(self.context, [self.node])
            if other_holders(self, "node") and not self._is_shared():
                self._protect([*self._live_views()], [contiguous(self.node.shape)])
            if other_holders(self, "node"):
                self._move()
            return self.node

    def export(self) -> Node:
        """Return the node as `exclusive` does, and keep it for good: others hold its buffer."""
        with LOCK:
            node = self.exclusive()
            self.is_exported = True
            node.buffer.detach()
            self.context.finish()
            return node

    def _redirect_forwarded(self, layout: Layout, value: Node | None) -> None:
        """Make a value that was just written a view of its copy, which frees its inputs."""
        if value and value.buffer is None and value.op is not VIEW:
            self._views[layout] = ref(value)
            fields = {"args": (self.node,), "geometry": layout[1], "offset": layout[2]}
            set_together(value, op=VIEW, **fields, since=NEVER, keep=Keep.NO)

    def _finish_writes_to(self, layout: Layout) -> None:
        for written in self.writes:
            if layout == written or may_overlap(layout, written):
                self._commit()
                return

    def replace(self, node: Node) -> None:
        """Take a new value for all the elements, which any pending writes will then go to."""
        if node is not self.node:
            self._views = {}  # First: a view that is not listed only costs a copy.
            self.node.keep = Keep.NO  # It is the array's state no longer.
            self.node, self.mirror = node, None

    def _live_views(self) -> dict[Any, Node]:
        live, views = {}, {}
        for key, reference in self._views.items():
            if (node := reference()) is not None and node.buffer is None:
                live[key], views[key] = node, reference
        self._views = views
        return live

    def _prune(self) -> None:
        self._prune_at = 2 * len(self._live_views()) + 64

    def _other_references(self) -> int:
        """Count what needs the node as a whole: pending ops, and copies that share it."""
        views = len(self._live_views())
        return other_holders(self, "node") - views

    def _move(self) -> None:
        """Go on in a copy of the buffer, and leave the old one to its readers."""
        if self.is_exported:
            return  # Its readers took copies.
        old = self.node
        stream = stream_to(self.context)
        buffer = stream.allocate(old.nbytes)
        stream.copy(buffer, old.buffer, old.nbytes)
        self.replace(stored(buffer, old.shape, old.dtype, old.faults))

    def _prepare_writes(self) -> None:
        """Protect all readers but views that a write covers exactly, which the planner judges."""
        writes = self.writes
        for write in writes.values():
            write.args = write.args[:1]
        if other_holders(self, "node"):
            keys = [*self._live_views()]
            if other_holders(self, "node") > len(keys) and self._is_shared():
                self._move()
            elif others := [key for key in keys if key not in writes]:
                self._protect(others, writes, self._hull)
        for layout, write in writes.items():
            write.args = (write.args[0], self._view(layout))

    def _protect(
        self, keys: list[Any], written: Collection[Layout], hull: tuple[int, int] = (0, maxsize)
    ) -> None:
        """Copy the views that writes would change, or the whole buffer if that is less."""
        at_risk, cost = self._at_risk(keys, written, hull)
        if cost > _SMALL:  # Their readers may be far smaller.
            finish_readers(self.context, self.node)
            at_risk, cost = self._at_risk(at_risk, written, hull)
        if cost > prod(self.node.shape):
            self._move()
        else:
            for key in at_risk:
                self._detach(key)

    def _at_risk(
        self, keys: list[Any], written: Collection[Layout], hull: tuple[int, int]
    ) -> tuple[list[Any], int]:
        """Return the pending views that need copies, and the cost of those in elements."""
        are_many, (first, last) = len(keys) > MAX_VIEWS, hull
        at_risk, cost = [], 0
        for key in keys:
            node = self._views[key]() if key in self._views else None
            if node is None or node.buffer is not None:
                continue
            low, high = reach(node.shape, node.geometry)
            is_near = node.offset + low <= last and first <= node.offset + high
            if are_many or (is_near and any(may_overlap(node.layout, at) for at in written)):
                at_risk.append(key)
                cost += prod(node.shape) + are_many * _LAUNCH_ELEMENTS
        return at_risk, cost

    def _detach(self, key: Any) -> None:
        """Give a view its own copy of the elements that it sees."""
        node = self._views[key]()
        if node is None:
            return
        low, high = span(node.layout)
        if type(key) is not Layout or high - low < prod(node.shape) - 1:
            stretch = view(self.node, contiguous((high - low + 1,))._replace(offset=low))
            evaluate(self.context, [stretch])
            del self._views[key]
            set_together(node, args=(stretch,), offset=node.offset - low)
        else:
            evaluate(self.context, [node])


def commit(context: Context, storages: Sequence[Storage], also: Sequence[Node] = ()) -> None:
    """Enqueue the pending writes of distinct storages, and evaluate other nodes with them."""
    with LOCK:
        relieve(context)
        for storage in storages:
            if storage.writes and storage.node.buffer is None:
                evaluate(context, [storage.node])
        try:
            while True:
                writes: list[Node] = []
                for storage in storages:
                    if storage.writes:
                        storage._prepare_writes()
                        writes += storage.writes.values()
                if not (unsafe := evaluate(context, [*writes, *also])):
                    break
                _forget_enqueued(storages)
                evaluate(context, unsafe)
            for storage in storages:
                if (forwarded := storage._forwarded) is not None:
                    storage._forwarded = None
                    if forwarded[0] in storage.writes:
                        storage._redirect_forwarded(forwarded[0], forwarded[1]())
                storage.writes = {}
        except BaseException:
            _forget_enqueued(storages)
            raise


def _forget_enqueued(storages: Sequence[Storage]) -> None:
    for storage in storages:
        storage._forwarded = None
        storage.writes = {at: write for at, write in storage.writes.items() if write.args}
