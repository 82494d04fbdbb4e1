"""Truth tests and differences."""

from __future__ import annotations

from typing import Any

from xpdispatch.ops.declaration import Function, op, reduction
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


@op
def _formula(function: Function, /, *args: Any) -> Any:
    """Return `function(xp, *args)`: a new array, or a tuple of them.

    The function is a module's own, and looks only at shapes, dtypes and its other arguments. It
    makes no check on values. So a backend may record what it does, and repeat that.
    """
