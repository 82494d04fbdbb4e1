"""Views that strides cannot describe: at a device's integer, of complex parts, or read-only."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from xpdispatch.backends.opencl.dtypes import part_dtype
from xpdispatch.backends.opencl.engine.budget import record
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.faults import raise_first
from xpdispatch.backends.opencl.engine.lock import LOCK
from xpdispatch.backends.opencl.engine.steps.program import download
from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.ops import VIEW, map_op
from xpdispatch.backends.opencl.state.indexed import Index, gather, scatter
from xpdispatch.backends.opencl.state.storage import Storage


class Indirect:
    """Stands for a storage, in the arrays that reach one indirectly.

    Each of the 0-d `indices` moves a layout by so many steps. With `has_parts`, a layout counts the
    real numbers in complex elements, and so has even strides.
    """

    __slots__ = ("context", "has_parts", "indices", "is_read_only", "root")

    def __init__(
        self, root: Storage, indices: tuple[Index, ...], has_parts: bool, is_read_only: bool
    ) -> None:
        self.context = root.context
        self.root = root
        self.indices = indices
        self.has_parts = has_parts
        self.is_read_only = is_read_only

    mirror = None

    @property
    def is_exported(self) -> bool:
        """Whether other code holds the memory."""
        return self.root.is_exported

    def _in_root(self, layout: Layout) -> Layout:
        if not self.has_parts:
            return layout
        return Layout(layout.shape, tuple(s // 2 for s in layout.strides), layout.offset // 2)

    def _elements(self, layout: Layout) -> Node:
        whole = self._in_root(layout)
        if self.indices:
            return gather(self.context, self.root.read, self.indices, whole)
        return self.root.read(whole)

    def _part(self, elements: Node, part: int) -> Node:
        dtype = part_dtype(elements.dtype)
        op = map_op("imag" if part else "real", (elements.dtype,), dtype)
        return record(self.context, op, (elements,), elements.shape, dtype)

    def read(self, layout: Layout) -> Node:
        """Return the present value of a non-empty view."""
        elements = self._elements(layout)
        return self._part(elements, layout.offset % 2) if self.has_parts else elements

    def write(self, layout: Layout, value: Node) -> None:
        """Give a non-empty view a value of its shape and dtype."""
        if self.is_read_only:
            raise ValueError("assignment: the array is read-only. Write to a copy of it.")
        with LOCK:
            if self.has_parts:
                part, dtype = layout.offset % 2, self.root.node.dtype
                other = self._part(self._elements(layout), 1 - part)
                op = map_op("complex", (value.dtype, value.dtype), dtype)
                args = (other, value) if part else (value, other)
                value = record(self.context, op, args, value.shape, dtype)
                del other, args  # They would count as readers.
            if not self.indices:
                self.root.write(self._in_root(layout), value)
                return
            if value.op is VIEW:  # It may see the very elements that are about to change.
                evaluate(self.context, [value])
            scatter(self.root, self.indices, self._in_root(layout), 0, value)

    def direct(self, layout: Layout) -> Layout:
        """Read the indices on the host, and return where a view lies with no need of them."""
        offset = layout.offset
        for positions, _, step in self.indices:
            evaluate(self.context, [positions])
            if positions.faults is not None:
                raise_first(self.context, positions.faults)
            host = np.empty((), positions.dtype)
            download(self.context, positions.buffer, host)
            offset += int(host) * step * (1 + self.has_parts)
        return layout._replace(offset=offset)


def at_indices(storage: Storage | Indirect, indices: Sequence[Index]) -> Indirect:
    """Return a storage that 0-d indices move. Their steps are in the units of its layouts."""
    own = [index._replace(step=index.step // (1 + storage.has_parts)) for index in indices]
    return Indirect(storage.root, (*storage.indices, *own), storage.has_parts, storage.is_read_only)


def parts_of(storage: Storage | Indirect, layout: Layout, part: int) -> tuple[Indirect, Layout]:
    """Return the storage and layout of the real parts of a complex view, or for 1 the imaginary."""
    strides = tuple(2 * stride for stride in layout.strides)
    parts = Indirect(storage.root, storage.indices, True, storage.is_read_only)
    return parts, Layout(layout.shape, strides, 2 * layout.offset + part)


def reaching(
    root: Storage, indices: tuple[Index, ...], has_parts: bool, is_read_only: bool
) -> Storage | Indirect:
    """Return what stands for a storage in a view, which is the storage itself if it can be."""
    is_direct = not (indices or has_parts or is_read_only)
    return root if is_direct else Indirect(root, indices, has_parts, is_read_only)
