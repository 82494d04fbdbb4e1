"""Ops that treat an array as a set. No NaN equals another.

`size` cuts or pads the distinct values to that length, with `fill_value` or else the least.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from typing import Any

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array, UniqueAllResult, UniqueCountsResult, UniqueInverseResult


@op
def isin(x1: Array | int, x2: Array | int, /, *, invert: bool = False) -> Array:
    """Return whether each element of `x1` is anywhere in `x2`, or with `invert` is not."""


@op
def unique_all(x: Array, /, *, size: int | None = None, fill_value: Any = None) -> UniqueAllResult:
    """Return the distinct values, where each first occurs, their inverse and their counts."""


@op
def unique_counts(
    x: Array, /, *, size: int | None = None, fill_value: Any = None
) -> UniqueCountsResult:
    """Return the distinct values, and how often each occurs."""


@op
def unique_inverse(
    x: Array, /, *, size: int | None = None, fill_value: Any = None
) -> UniqueInverseResult:
    """Return the distinct values, and the indices into them that rebuild `x`."""


@op
def unique_values(x: Array, /, *, size: int | None = None, fill_value: Any = None) -> Array:
    """Return the distinct values. Each NaN is distinct, and 0.0 is the same as -0.0."""
