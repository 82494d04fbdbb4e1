"""How a loop nest reaches an array's elements: through views, masks and indices."""

from __future__ import annotations

from collections.abc import Hashable
from math import prod
from typing import NamedTuple

from xpdispatch.backends.opencl.graph.layout import Layout, Shape, Strides, c_order, compose, span
from xpdispatch.backends.opencl.graph.ops import Box


class Bound(NamedTuple):
    """The part of one loop in which an array is reached."""

    axis: int
    start: int
    stop: int


class Jump(NamedTuple):
    """An index that the kernel computes. To the arithmetic of strides it is one more loop."""

    term: Hashable
    size: int
    stride: int


class Access(NamedTuple):
    """A position in an array's C order, for each index of a loop nest."""

    strides: Strides
    offset: int = 0
    """The position at index 0, which may be outside the bounds and so outside the array."""
    bounds: tuple[Bound, ...] = ()
    jumps: tuple[Jump, ...] = ()

    def extents(self, domain: Shape) -> list[int]:
        """Return how many indices of each loop are within the bounds."""
        extents = list(domain)
        for axis, start, stop in self.bounds:
            extents[axis] = stop - start
        return extents

    def walk(self, domain: Shape) -> Layout:
        """Return the positions that can be reached, as a layout."""
        extents = (*self.extents(domain), *(jump.size for jump in self.jumps))
        strides = (*self.strides, *(jump.stride for jump in self.jumps))
        first = self.offset + sum(start * strides[axis] for axis, start, _ in self.bounds)
        return Layout(extents, tuple(0 if n == 1 else s for n, s in zip(extents, strides)), first)

    def through(self, domain: Shape, layout: Layout) -> Access | None:
        """Follow this access of a view to what is under it, if strides can describe that."""
        found = compose(self.walk(domain), layout)
        if found is None:
            return None
        strides, steps = found.strides[: len(domain)], found.strides[len(domain) :]
        offset = found.offset - sum(start * strides[axis] for axis, start, _ in self.bounds)
        jumps = tuple(jump._replace(stride=step) for jump, step in zip(self.jumps, steps) if step)
        return Access(strides, offset, self.bounds, jumps)

    def covers(self, domain: Shape, size: int) -> bool:
        """Whether every element of an array of `size` is sure to be reached."""
        if self.jumps:
            return False
        extents, strides, _ = self.walk(domain)
        reached = 1
        for stride, extent in sorted((abs(s), n) for s, n in zip(strides, extents) if s):
            if stride != reached:
                return False
            reached *= extent
        return reached == size

    def is_within(self, other: Access) -> bool:
        """Whether each index reaches the element that `other` does, or else none."""
        is_aligned = all(a == b for a, b in zip(self[:2], other[:2]))
        return is_aligned and not (self.jumps or other.jumps or other.bounds)

    def volume(self, domain: Shape, axes: tuple[int, ...]) -> int:
        """Return how often the array is reached, where `axes` are the innermost loops."""
        varies_in_row = bool(self.jumps) or any(self.strides[axis] for axis in axes)
        extents = self.extents(domain)
        return prod(n for axis, n in enumerate(extents) if varies_in_row or axis not in axes)


class NotABoxError(Exception):
    """The indices at which a loop nest meets a piece are no block of its own."""


def into_box(domain: Shape, access: Access, shape: Shape, box: Box) -> Access | None:
    """Narrow the access of an array to a piece of it. Return None if the piece is never met."""
    bounds = {bound.axis: bound for bound in access.bounds}
    for axis, (first, length) in enumerate(zip(*box, strict=True)):
        if length == shape[axis]:
            continue
        unit = tuple(int(other == axis) for other in range(len(shape)))
        coordinate = access.through(domain, Layout(shape, unit, -first))
        if coordinate is None:
            raise NotABoxError
        low, high = span(coordinate.walk(domain))
        if high < 0 or low >= length:
            return None
        if low >= 0 and high < length:
            continue
        loops = [loop for loop, stride in enumerate(coordinate.strides) if stride]
        if coordinate.jumps or len(loops) > 1:
            raise NotABoxError
        (loop,), step, origin = loops, coordinate.strides[loops[0]], coordinate.offset
        if step < 0:  # Count from the piece's other end.
            step, origin = -step, length - 1 - origin
        _, start, stop = bounds.get(loop, (loop, 0, domain[loop]))
        start, stop = max(start, -(origin // step)), min(stop, -((origin - length) // step))
        if start >= stop:
            return None
        bounds[loop] = Bound(loop, start, stop)
    strides = c_order(box.shape)
    origin = sum(first * stride for first, stride in zip(box.start, strides, strict=True))
    narrowed = access._replace(bounds=tuple(bounds[loop] for loop in sorted(bounds)))
    inner = narrowed.through(domain, Layout(shape, strides, -origin))
    if inner is None:
        raise NotABoxError
    return inner
