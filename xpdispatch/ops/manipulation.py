"""Ops that rearrange elements."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Sequence

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array


@op
def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Broadcast the arrays to their common shape."""


@op
def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape that all of `shapes` broadcast to."""


@op
def broadcast_to(x: Array, /, shape: Sequence[int]) -> Array:
    """Broadcast `x` to `shape`."""


@op
def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """Join arrays along an axis they have. With `axis=None` they are flattened first."""


@op
def expand_dims(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    """Insert axes of size 1 at these positions of the result."""


@op
def flip(x: Array, /, *, axis: int | tuple[int, ...] | None = None) -> Array:
    """Reverse the order along these axes, by default all."""


@op
def moveaxis(
    x: Array, source: int | tuple[int, ...], destination: int | tuple[int, ...], /
) -> Array:
    """Move axes to new positions, keeping the order of the rest."""


@op
def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    """Reorder the axes: axis `i` of the result is axis `axes[i]` of `x`."""


@op
def repeat(
    x: Array,
    repeats: int | Array,
    /,
    *,
    axis: int | None = None,
    total_repeat_length: int | None = None,
) -> Array:
    """Repeat each slice along `axis`: `[1, 2]` twice is `[1, 1, 2, 2]`. None flattens first.

    `total_repeat_length` cuts the axis to that length, or pads it with the last slice of `x`.
    """


@op
def reshape(x: Array, /, shape: Sequence[int], *, copy: bool | None = None) -> Array:
    """Return the same elements, in C order, with another shape. One size may be -1."""


@op
def roll(
    x: Array, /, shift: int | tuple[int, ...], *, axis: int | tuple[int, ...] | None = None
) -> Array:
    """Shift elements toward higher indices, wrapping round. None rolls the flattened array."""


@op
def squeeze(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    """Remove these axes, which must have size 1."""


@op
def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis."""


@op
def tile(x: Array, repetitions: Sequence[int], /) -> Array:
    """Repeat the whole array along each axis: `[1, 2]` twice is `[1, 2, 1, 2]`."""


@op
def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Split `x` into its slices along `axis`."""
