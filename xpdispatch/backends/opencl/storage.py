"""The memory that an array shares with its views, and the writes that are pending on it.

Nodes never change their value. A write to a whole array only replaces its node. A write to
a part waits in a short list, and is then done in place, after anything that still needs the
old elements has been given a copy of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from sys import getrefcount
from typing import Any, Final
from weakref import ref

from xpdispatch.backends.opencl.dtypes import BOOL
from xpdispatch.backends.opencl.engine.evaluate import LOCK, evaluate
from xpdispatch.backends.opencl.engine.pending import relieve
from xpdispatch.backends.opencl.graph.layout import Layout, contiguous, may_overlap, span
from xpdispatch.backends.opencl.graph.node import WRITE, Node, stored, view
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.runtime.tape import OPEN_TAPES, TAPE

MAX_WRITES: Final = 8
"""The writes that may wait: as many as one kernel can do."""

MAX_VIEWS: Final = 128
"""The pending views that a write leaves pending. Every write has to look at each of them."""

_LAUNCH_ELEMENTS: Final = 4096
"""The elements that can be copied in the time of a launch, at the least."""


class Storage:
    """A node, the disjoint writes that have not reached it yet, and its live views."""

    __slots__ = ("_prune_at", "_views", "context", "is_exported", "node", "writes")

    def __init__(self, context: Context, node: Node) -> None:
        self.context = context
        self.node = node
        self.writes: dict[Layout, Node] = {}
        self.is_exported = False
        self._views: dict[tuple[Layout, object], ref[Node]] = {}
        self._prune_at = 64

    def read(self, layout: Layout) -> Node:
        """Return the present value of a non-empty view."""
        node = self.node
        is_whole = layout[0] == node.shape and layout == contiguous(node.shape)
        if is_whole and not (self.writes or self.is_exported or OPEN_TAPES):
            return node
        del node  # It would count as a reader.
        with LOCK:
            if OPEN_TAPES:
                self.touch()
            if self.writes:
                if layout in self.writes:
                    value: Node = self.writes[layout].args[0]
                    return value
                self._finish_writes_to(layout)
            if self.is_exported:
                # Code that we do not see may write at any time.
                copy = view(self.node, layout)
                evaluate(self.context, [copy])
                self.context.finish()
                return copy
            is_whole = is_whole and layout[0] == self.node.shape
            return self.node if is_whole else self.view(layout)

    def view(self, layout: Layout, owner: object = None) -> Node:
        """Return a node for a view. One with an `owner` is its alone, and keeps its strides."""
        key = (layout, owner)
        reference = self._views.get(key)
        node = None if reference is None else reference()
        if node is None or node.buffer is not None:
            if len(self._views) >= self._prune_at:
                self._prune_at = 2 * len(self._live_views()) + 64
            node = view(self.node, layout)
            self._views[key] = ref(node)
        return node

    def write(self, layout: Layout, value: Node) -> None:
        """Give a non-empty view a value of its shape and dtype."""
        with LOCK:
            if OPEN_TAPES:
                self.touch()
            is_all = not layout[2] and prod(layout[0]) == prod(self.node.shape)
            if is_all and layout == contiguous(layout[0]) and not self.is_exported:
                self.writes.clear()
                self.replace(value)
                return
            if layout not in self.writes:
                if len(self.writes) >= MAX_WRITES:
                    commit(self.context, [self])
                self._finish_writes_to(layout)
            self.writes[layout] = Node((WRITE, True), (value,), layout.shape, value.dtype, 0)
            if self.is_exported:
                commit(self.context, [self])
                self.context.finish()

    def patch(self, layout: Layout, data: bytes) -> bool:
        """Write one element with no kernel, and return True, if nothing pending involves it."""
        with LOCK:
            if self.node.buffer is None or self.is_exported or TAPE.get():
                return False
            viewed = [seen for seen, _ in self._live_views()]
            if len(viewed) > MAX_VIEWS or self._other_references():
                return False
            if any(may_overlap(layout, each) for each in (*self.writes, *viewed)):
                return False
            self.context.patch(self.node.buffer, layout.offset * len(data), data)
            return True

    def settled(self, layout: Layout) -> Node:
        """Return the stored node in whose buffer a view's elements are up to date."""
        with LOCK:
            if OPEN_TAPES:
                self.touch()
            if self.writes:
                self._finish_writes_to(layout)
            if self.node.buffer is None:
                evaluate(self.context, [self.node])
            return self.node

    def whole(self) -> Node:
        """Return the stored node, with no write pending."""
        is_settled = self.node.buffer is not None and not self.writes
        return self.node if is_settled else self.settled(contiguous(self.node.shape))

    def touch(self) -> None:
        """Let a recording know that the storage is being used."""
        if tape := TAPE.get():
            tape.touched(self)

    def exclusive(self) -> Node:
        """Return the stored node, with no write pending and no reader, for a kernel to change."""
        with LOCK:
            self.touch()
            commit(self.context, [self])
            evaluate(self.context, [self.node])
            if self._live_views() or self._other_references():
                self._move()
            if tape := TAPE.get():
                tape.changed_in_place(self)
            return self.node

    def export(self) -> Node:
        """Return the node as `exclusive` does, and keep it for good: others hold its buffer."""
        if tape := TAPE.get():
            raise tape.refuse_read()  # A replay cannot repeat what others do with it.
        with LOCK:
            node = self.exclusive()
            self.is_exported = True
            node.buffer.detach()
            self.context.finish()
            return node

    def _finish_writes_to(self, layout: Layout) -> None:
        for written in self.writes:
            if may_overlap(layout, written):
                commit(self.context, [self])
                return

    def replace(self, node: Node) -> None:
        """Take a new value for all the elements. No write may be pending."""
        if node is not self.node:
            self.node, self._views = node, {}

    def _live_views(self) -> dict[tuple[Layout, object], Node]:
        live, views = {}, {}
        for key, reference in self._views.items():
            if (node := reference()) is not None and node.buffer is None:
                live[key], views[key] = node, reference
        self._views = views
        return live

    def _references(self) -> int:
        return getrefcount(self.node)

    def _other_references(self) -> int:
        """Count what needs the node as a whole: pending ops, and copies that share it."""
        return self._references() - _OWN_REFERENCES - len(self._live_views())

    def _move(self) -> None:
        """Go on in a copy of the buffer, and leave the old one to its readers."""
        if self.is_exported:
            return  # Its readers took copies.
        old = self.node
        buffer = self.context.allocate(old.nbytes)
        self.context.copy(buffer, old.buffer, old.nbytes)
        self.replace(stored(buffer, old.shape, old.dtype, old.faults))

    def _prepare_writes(self) -> None:
        """Protect all readers but views that a write covers exactly, which the planner judges."""
        for write in self.writes.values():
            write.args = write.args[:1]
        views = [*self._live_views()]
        if self._references() - _OWN_REFERENCES > len(views):
            self._move()
        elif views:
            self._protect([(at, owner) for at, owner in views if owner or at not in self.writes])
        if tape := TAPE.get():
            tape.changed_in_place(self)
        for layout, write in self.writes.items():
            write.args = (write.args[0], self.view(layout))

    def _protect(self, at_risk: list[tuple[Layout, object]]) -> None:
        """Copy the views that a write would change, or the whole buffer if that is less."""
        if len(at_risk) > MAX_VIEWS:
            cost = _LAUNCH_ELEMENTS * len(at_risk)
        else:
            cost = 0
            at_risk = [k for k in at_risk if any(may_overlap(k[0], at) for at in self.writes)]
        if cost + sum(prod(layout.shape) for layout, _ in at_risk) > prod(self.node.shape):
            self._move()
        else:
            self._detach(at_risk)

    def _detach(self, keys: Sequence[tuple[Layout, object]]) -> None:
        """Give views their own copy of the elements that they see."""
        for key in keys:
            (layout, owner), node = key, self._views[key]()
            low, high = span(layout)
            if node is None:
                continue
            if owner or high - low < prod(layout.shape) - 1:
                stretch = view(self.node, contiguous((high - low + 1,))._replace(offset=low))
                evaluate(self.context, [stretch])
                node.args, node.offset = (stretch,), layout.offset - low
            else:
                evaluate(self.context, [node])
            del self._views[key]


def _own_references(unused: Any = None) -> int:
    return Storage(unused, stored(None, (), BOOL))._references()


_OWN_REFERENCES: Final = _own_references()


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
                evaluate(context, unsafe)
            for storage in storages:
                storage.writes = {}
        except BaseException:
            # The writes that were not enqueued stay pending.
            for storage in storages:
                storage.writes = {at: write for at, write in storage.writes.items() if write.args}
            raise
