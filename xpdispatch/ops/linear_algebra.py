"""The linear algebra of the main namespace."""

from __future__ import annotations

from collections.abc import Sequence

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array


@op
def matmul(x1: Array, x2: Array, /) -> Array:
    """Return `x1 @ x2`. Axes before the last two broadcast, and a 1-d operand is a vector."""


@op
def matrix_transpose(x: Array, /) -> Array:
    """Swap the last two axes."""


@op
def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """Sum products over pairs of axes: those listed, or the last of `x1` and first of `x2`."""


@op
def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""
