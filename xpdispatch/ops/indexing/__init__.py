"""Ops that gather elements by position."""

from __future__ import annotations

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array


@op
def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """Return the slices of `x` at `indices` along `axis`, which a 1-d `x` may leave out."""


@op
def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """Pick from each lane of `x` along `axis` by the matching lane of `indices`."""
