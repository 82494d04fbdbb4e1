"""Offsets are fixed in a recording, so a window that slides is copied to one place."""

from __future__ import annotations

from functools import lru_cache

from xpdispatch.backends.opencl.graph.layout import (
    Layout,
    Shape,
    Strides,
    contiguous_strides,
    reach,
)
from xpdispatch.backends.opencl.ops.calls import uninitialised
from xpdispatch.backends.opencl.state.handle import Array


@lru_cache(256)
def _compacted(shape: Shape, strides: Strides) -> tuple[Layout, int]:
    """Return a layout with narrower gaps, and its buffer's length.

    The axes keep their order in memory and their directions. A gap stays wide enough that no slice
    steps evenly across it, so a reshape or `ravel` is a view with both layouts or with neither.
    """
    steps = [0] * len(shape)
    inner, step, length = 1, 1, 1
    for stride, axis in sorted((abs(s), axis) for axis, s in enumerate(strides) if s):
        widest = max(2 * length - 1, 2)
        step *= widest if stride % inner else min(stride // inner, widest)
        steps[axis] = step if strides[axis] > 0 else -step
        inner, length = stride, shape[axis]
    low, high = reach(shape, tuple(steps))
    return Layout(shape, tuple(steps), -low), high - low + 1


def copy_of(x: Array) -> Array:
    """Return a copy that behaves as `x` does, and lies at the same place whatever `x`'s offset."""
    shape, strides, offset = x._where()
    if strides == contiguous_strides(shape):
        return x.copy()
    layout, length = _compacted(shape, strides)
    memory = uninitialised(x._context, (length,), x._dtype)
    distinct = tuple([n if stride else 1 for n, stride in zip(shape, strides)])
    memory._write(
        x._view(Layout(distinct, strides, offset))._read(), layout._replace(shape=distinct)
    )
    return memory._view(layout)
