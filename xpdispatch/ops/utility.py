"""Truth tests and differences."""

from __future__ import annotations

from xpdispatch.ops.declaration import op, reduction
from xpdispatch.ops.dtype_rules import bool_dtype
from xpdispatch.ops.types import Array


@reduction(bool_dtype)
def all(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return whether no element is zero."""


@reduction(bool_dtype)
def any(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return whether some element is not zero."""


@op
def diff(
    x: Array,
    /,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """Subtract each element from the next, `n` times, after joining on `prepend` and `append`."""
