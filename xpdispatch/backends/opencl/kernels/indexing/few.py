"""Assigns to a few elements in one launch, which also checks their indices."""

from __future__ import annotations

import struct
from functools import cache
from math import prod
from typing import Any, Final, NamedTuple

from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import defines

MAX_AXES: Final = 3

MAX_INDICES: Final = 8192
"""One work-group goes through so many in about the time that the host takes for more launches."""

_pack: Final = struct.Struct(f"6q16s{3 * MAX_AXES}q").pack


class Few(NamedTuple):
    """A family that writes into its target. Where indices repeat, the last one wins."""

    target: Layout
    scalar: bytes | None
    """The value of every element, or None if a vector of them follows the indices."""

    def run(self, stream: Any, x: Placed, report: Placed, bad_axis: Placed, *rest: Placed) -> None:
        """The rest are a vector of indices for each axis, any values, and perhaps `failed`."""
        (shape, strides, offset), group = self.target, stream.traits.group_size
        indices, others = rest[: len(shape)], [*rest[len(shape) :]]
        values = others.pop(0) if self.scalar is None else None
        axes, buffers = [0] * 3 * MAX_AXES, [None] * MAX_AXES
        for axis, index in enumerate(indices):
            axes[3 * axis : 3 * axis + 3] = shape[axis], strides[axis], index.dtype.itemsize == 8
            buffers[axis] = index.buffer
        walk = (values.offset, values.strides[0]) if values else (0, 0)
        sizes = indices[0].shape[0], len(shape), x.dtype.itemsize, offset
        arguments = (
            _pack(*sizes, *walk, self.scalar or b"", *axes),
            x.buffer,
            values and values.buffer,
            *buffers,
            others[0].buffer if others else None,
            stream.allocate(4 * prod(shape)) if group > 1 else None,
            report.buffer,
            bad_axis.buffer,
        )
        kernel = stream.kernel("assign_few", _source(group), label="assignment")
        kernel.launch("assignment", (group,), (group,), arguments)


@cache
def _source(group: int) -> str:
    return defines(GROUP=group, AXES=MAX_AXES) + template("indexing/few")
