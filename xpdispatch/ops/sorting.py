"""Ops that sort."""

from __future__ import annotations

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array


@op
def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return the indices that sort `x`. If `stable`, equal elements keep their order."""


@op
def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return `x` sorted along `axis`. NaN counts as greater than any number."""
