"""Ops that treat an array as a set. No NaN equals another."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array, UniqueAllResult, UniqueCountsResult, UniqueInverseResult


@op
def isin(x1: Array | int, x2: Array | int, /, *, invert: bool = False) -> Array:
    """Return whether each element of `x1` is anywhere in `x2`, or with `invert` is not."""


@op
def unique_all(x: Array, /) -> UniqueAllResult:
    """Return the distinct values, where each first occurs, their inverse and their counts."""


@op
def unique_counts(x: Array, /) -> UniqueCountsResult:
    """Return the distinct values, and how often each occurs."""


@op
def unique_inverse(x: Array, /) -> UniqueInverseResult:
    """Return the distinct values, and the indices into them that rebuild `x`."""


@op
def unique_values(x: Array, /) -> Array:
    """Return the distinct values. Each NaN is distinct, and 0.0 is the same as -0.0."""
