"""The formulas behind checked arguments and searches, which no namespace shows.

A test gives the value at fault, or zero. An axis that is indexed is never empty, so index 0 is
never at fault.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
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


def _ranked(sign: int, value: Value, index: Value) -> Value:
    """Return a long that is least for the first extreme, with the index in its low half.

    `sign` is -1 for the maximum. NaN is the extreme wherever there is one.
    """
    if value.type == "float":
        bits = (value * sign + 0).call("reinterpret", result="int")  # The sum has no negative zero.
        rank = where(value.ne(value), -(2**31), bits ^ bits >> 31 & 2**31 - 1)
    else:
        rank = value.to("int") ^ (value.type == "uint") * -(2**31) ^ min(sign, 0)
    return rank.to("long") << 32 | index.to("long")


INDEX_FORMULAS: Final[dict[str, Callable[..., Value]]] = {
    "wrap_index": _wrap_index,
    "bad_index": _bad_index,
    "rank for minimum": partial(_ranked, 1),
    "rank for maximum": partial(_ranked, -1),
    "bad_exponent": lambda exponent: exponent.call("minimum", 0),
}
