"""The formulas behind checked arguments, which no namespace shows.

A test gives the value at fault, or zero. An axis that is indexed is never empty, so index 0 is
never at fault.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from xpdispatch.backends.opencl.codegen.ir import Value, where


def _from_start(index: Value, size: Value) -> Value:
    if index.type == "ulong":
        return index
    return where(_is_in_range(index, size), index, index + size)


def _is_in_range(position: Value, size: Value) -> Value:
    return position.to("ulong") < size.to("ulong")


def _wrap_index(index: Value, size: Value) -> Value:
    """Count an index from the start. One that is out of range becomes 0, which is safe to read."""
    position = _from_start(index, size)
    return where(_is_in_range(position, size), position, 0).to("long")


def _bad_index(index: Value, size: Value) -> Value:
    return where(_is_in_range(_from_start(index, size), size), 0, index).to("long")


INDEX_FORMULAS: Final[dict[str, Callable[..., Value]]] = {
    "wrap_index": _wrap_index,
    "bad_index": _bad_index,
    "bad_exponent": lambda exponent: exponent.call("minimum", 0),
}
