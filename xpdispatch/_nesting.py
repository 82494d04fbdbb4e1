"""Taking nested lists, tuples and dicts apart, and rebuilding them around other leaves.

A subclass's attributes count among what it holds, after its items.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

_PLAIN = (list, tuple, dict)


def _attributes(container: Any) -> dict[str, Any]:
    if type(container) in _PLAIN:
        return {}
    state: Any = object.__getstate__(container)
    own, slots = state if type(state) is tuple else (state, {})
    if own is None or _is_its_own_dict(container):
        return dict(slots)
    return {**own, **slots}


def _is_its_own_dict(container: Any) -> bool:
    """Whether it ran `self.__dict__ = self`, so that its items are its attributes."""
    return getattr(container, "__dict__", None) is container


def _rebuilt(function: Callable[[Any], object], container: Any) -> Any:
    """Return a container of the same type, with its items mapped."""
    kind: Any = type(container)
    if isinstance(container, dict):
        mapping = copy.copy(container)
        if kind is not dict and _is_its_own_dict(container):
            mapping.__dict__ = mapping
        for key, item in container.items():
            mapping[key] = map_leaves(function, item)
        return mapping
    items = [map_leaves(function, item) for item in container]
    if kind in _PLAIN:
        return kind(items)
    # A subclass's constructor may take anything, so it is passed over where Python allows.
    if isinstance(container, list):
        sequence = list.__new__(kind)
        list.extend(sequence, items)
        return sequence
    try:
        return tuple.__new__(kind, items)
    except TypeError:
        return kind(items)


def map_leaves(function: Callable[[Any], object], value: Any) -> Any:
    """Apply `function` to what nested lists, tuples and dicts hold, keeping their types."""
    if not isinstance(value, _PLAIN):
        return function(value)
    result = _rebuilt(function, value)
    for name, attribute in _attributes(value).items():
        object.__setattr__(result, name, map_leaves(function, attribute))
    return result


def flatten(value: Any) -> tuple[list[Any], list[Any]]:
    """Return the leaves in `map_leaves`'s order, and a list that is equal for equal nestings."""
    leaves: list[Any] = []
    nesting: list[Any] = []
    _collect(value, leaves, nesting)
    return leaves, nesting


def _collect(value: Any, leaves: list[Any], nesting: list[Any]) -> None:
    if not isinstance(value, _PLAIN):
        nesting.append(None)
        leaves.append(value)
        return
    if isinstance(value, dict):
        nesting.append((type(value), *value, *map(type, value)))  # 1 == 1.0 == True
        for item in value.values():
            _collect(item, leaves, nesting)
    else:
        nesting.append((type(value), len(value)))
        for item in value:
            _collect(item, leaves, nesting)
    if type(value) not in _PLAIN:
        _collect(_attributes(value), leaves, nesting)
