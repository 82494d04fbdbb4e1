"""Who else holds a node or a buffer. No other module reads a reference count.

The counts tell what the program can still read, at no cost while recording. A stray reference only
makes a value look wanted, which is safe. If this interpreter's counts fail the check at the end,
everything looks wanted, and so is copied rather than changed.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from operator import gt, sub
from typing import Any, Final

from xpdispatch.backends.opencl.runtime.straight_line import define

_MANY: Final = 1 << 40


class _Holder:
    def __init__(self, value: object) -> None:
        self.value = value


def _of_items(count: Callable[[Any], int], items: list[Any]) -> int:
    return next(map(count, items))


def _of_attribute(count: Callable[[Any], int], holder: object, name: str) -> int:
    return count(getattr(holder, name))


def _of_local(count: Callable[[Any], int], items: list[Any]) -> int:
    found: int = define("items", ["local = items.pop()", "return count(local)"], count=count)(items)
    return found


def _is_exact(count: Callable[[Any], int]) -> bool:
    """Whether one more holder adds exactly one, however the value is reached."""
    shared = object()
    alone, held = _Holder(object()), _Holder(object())
    also = held.value
    with_one_more = (_of_items(count, [shared]), _of_attribute(count, held, "value"))
    without = (_of_items(count, [object()]), _of_attribute(count, alone, "value"))
    differences = [*map(sub, with_one_more, without)]
    differences.append(_of_local(count, [shared]) - _of_local(count, [object()]))
    return differences == [1, 1, 1] and also is held.value


_counted: Any = getattr(sys, "getrefcount", None)
_IS_TRUSTED: Final = _counted is not None and _is_exact(_counted)

references: Final[Callable[[Any], int]] = _counted if _IS_TRUSTED else lambda _: _MANY
"""For written code, which compares it with `OF_A_LOCAL` and the holders that it knows of."""

# What the act of counting adds, which differs between versions of Python.
OF_A_LOCAL: Final = _of_local(references, [object()]) if _IS_TRUSTED else 0
_OF_AN_ITEM: Final = _of_items(references, [object()]) if _IS_TRUSTED else 0
_OF_AN_ATTRIBUTE: Final = _of_attribute(references, _Holder(object()), "value") * _IS_TRUSTED


def are_held(values: list[Any], explained: Iterable[int]) -> tuple[bool, ...]:
    """Return, for each value, whether it has holders beyond the list and so many others."""
    return tuple(map(gt, map(references, values), map(_OF_AN_ITEM.__add__, explained)))


def other_holders(holder: object, name: str) -> int:
    """Count what else holds the value of an attribute."""
    return references(getattr(holder, name)) - _OF_AN_ATTRIBUTE
