"""Ops that find elements."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from typing import Any, Literal

from xpdispatch.ops.declaration import elementwise, op, reduction
from xpdispatch.ops.dtype_rules import index_dtype, where_rule
from xpdispatch.ops.types import Array


@reduction(index_dtype)
def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the position of the first greatest element, or of the first NaN."""


@reduction(index_dtype)
def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the position of the first least element, or of the first NaN."""


@reduction(index_dtype)
def count_nonzero(
    x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> Array:
    """Count the elements that are not zero."""


@op
def nonzero(x: Array, /, *, size: int | None = None, fill_value: Any = None) -> tuple[Array, ...]:
    """Return the indices of the non-zero elements in C order, as one array for each axis.

    `size` cuts or pads them to that length, with 0, a `fill_value`, or one for each axis.
    """


@op
def searchsorted(
    x1: Array,
    x2: Array | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """Return where each of `x2` would go in the ascending 1-d `x1`, or in `x1[sorter]`.

    `side` says whether that is before or after the elements that equal it.
    """


@elementwise(where_rule)
def where(condition: Array, x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1` where `condition` holds, and `x2` elsewhere."""
