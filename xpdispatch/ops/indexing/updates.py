"""`at`, and the ops behind it, which a backend may supply and a transform may give rules to."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from typing import Any

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array, At


@op
def at(x: Array, /) -> At:
    """Return a maker of updated copies, as in `at(x)[key].set(v)`. `x` stays as it is.

    The key is any of NumPy's. `add`, `multiply`, `min` and `max` apply once for each time that an
    index occurs, in a fixed order. For `set`, the last one wins.
    """


@op
def _updated(x: Array, key: Any, values: Any, how: str, /) -> Array:
    """Return `at(x)[key].set(values)`, or the same for the method that `how` names."""


@op
def _block(x: Array, slices: tuple[slice, ...], /) -> Array:
    """Return `x[slices]`. Each axis has a slice that is in range, not empty and ascending."""


@op
def _with_block(x: Array, slices: tuple[slice, ...], values: Array, /) -> Array:
    """Return a copy of `x` with `values`, of that very shape and dtype, for `_block(x, slices)`."""


@op
def _with_rows(x: Array, positions: Array, rows: Array, /) -> Array:
    """Return a copy of `x` with `rows[i]` for `x[positions[i]]`.

    The positions are in range and sorted. Of equal ones, the last wins.
    """


@op
def _positions(indices: Array, size: int, op_name: str, axis: int, /) -> Array:
    """Count indices from the start of an axis, in the dtype of indices, or raise `IndexError`."""
