"""How exact a float32 product has to be."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

_LEVELS = ("float32", "tf32")

_level: ContextVar[str] = ContextVar("matmul_precision", default="float32")

requested_precision = _level.get
"""Return the level of the innermost `matmul_precision` block, or else `"float32"`."""


@contextmanager
def matmul_precision(level: Literal["float32", "tf32"]) -> Iterator[None]:
    """Choose how exact the float32 matmuls and convs that are called in the block must be.

    `"float32"` is the default. `"tf32"` lets a device round the inputs to 11 significant bits
    where that is faster; sums stay in float32. A backend with no such path ignores it.
    """
    if level not in _LEVELS:
        raise ValueError(f"matmul_precision: the level is {level!r}. Give 'float32' or 'tf32'.")
    token = _level.set(level)
    try:
        yield
    finally:
        _level.reset(token)
