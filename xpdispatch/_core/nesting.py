"""Taking nested lists, tuples, dicts and dataclasses apart, and rebuilding them with new leaves.

A dataclass holds its attributes, and so does a subclass, after its items. A container that is met
again, as one that an attribute mirrors or points back to, is visited once.
"""

from __future__ import annotations

import contextlib
import copy
from collections import OrderedDict
from collections.abc import Callable
from enum import Enum
from operator import is_
from typing import Any

from xpdispatch._core.device import Device

PLAIN = (list, tuple, dict)


def is_record(value: Any) -> bool:
    """Whether a value is a dataclass's instance, and neither an array nor a device."""
    kind = type(value)
    if not hasattr(kind, "__dataclass_fields__") or kind is Device or isinstance(value, Enum):
        return False
    return not (hasattr(kind, "__array_namespace__") or hasattr(kind, "__dlpack__"))


def is_nested(value: Any) -> bool:
    """Whether a value may hold leaves."""
    return isinstance(value, PLAIN) or is_record(value)


def _base_of(value: Any) -> Any:
    """Return the built-in type whose methods reach a container's items; None for a leaf."""
    if type(value) in PLAIN:
        return type(value)
    if not isinstance(value, PLAIN) or isinstance(value, Enum):
        return object if is_record(value) else None
    return next(base for base in (OrderedDict, *PLAIN) if isinstance(value, base))


def _is_its_own_dict(container: Any) -> bool:
    """Whether it ran `self.__dict__ = self`, so that its items are its attributes."""
    return getattr(container, "__dict__", None) is container


def attributes_of(container: Any) -> dict[str, Any]:
    """Return what a container holds beside its items, but for Python's own bookkeeping."""
    state: Any = object.__getstate__(container)
    own, slots = state if type(state) is tuple else (state, {})
    found = slots if own is None or _is_its_own_dict(container) else {**own, **slots}
    return {name: value for name, value in found.items() if name[-2:] != "__"}


def _emptied(container: Any, base: Any) -> Any:
    """Return a list or dict like `container`, with no items."""
    made = container
    with contextlib.suppress(Exception):  # Its constructor may take anything, or it may be frozen.
        made = copy.copy(container)
    if made is container:
        made = base.__new__(type(container))
        if hasattr(container, "default_factory"):
            object.__setattr__(made, "default_factory", container.default_factory)
    if _is_its_own_dict(container):
        object.__setattr__(made, "__dict__", made)
    base.clear(made)
    return made


def _tuple_like(container: Any, items: list[Any]) -> Any:
    try:
        return tuple.__new__(type(container), items)
    except TypeError:  # A type that is written in C.
        is_same = all(map(is_, items, container))
        return container if is_same else type(container)(items)


def map_leaves(
    function: Callable[[Any], object], value: Any, is_leaf: Callable[[Any], bool] | None = None
) -> Any:
    """Apply `function` to what nested containers hold, keeping their types.

    `is_leaf` picks containers that `function` is to get whole.
    """
    return _mapped(function, value, {}, is_leaf)


def _mapped(
    function: Callable[[Any], object], value: Any, seen: dict[int, Any], is_leaf: Any
) -> Any:
    base = _base_of(value)
    if base is None or (is_leaf is not None and is_leaf(value)):
        return function(value)
    if id(value) in seen:
        return seen[id(value)]
    is_plain = type(value) in PLAIN
    if base is tuple:
        items = [_mapped(function, item, seen, is_leaf) for item in tuple.__iter__(value)]
        if is_plain:
            return tuple(items)
        made = seen[id(value)] = _tuple_like(value, items)
    elif base is object:
        made = seen[id(value)] = object.__new__(type(value))  # `__post_init__` has run already.
    else:
        made = seen[id(value)] = base() if is_plain else _emptied(value, base)
        if base is list:
            list.extend(
                made, [_mapped(function, item, seen, is_leaf) for item in list.__iter__(value)]
            )
        else:
            for key, item in base.items(value):
                base.__setitem__(made, key, _mapped(function, item, seen, is_leaf))
    if not is_plain:
        copied = attributes_of(made)
        for name, old in attributes_of(value).items():
            new = _mapped(function, old, seen, is_leaf)
            if new is not old or name not in copied:  # Else the class's own copy knows best.
                if name in getattr(value, "__dict__", ()) and not _is_its_own_dict(value):
                    vars(made)[name] = new
                else:
                    object.__setattr__(made, name, new)
    if base is object and value.__dataclass_params__.frozen:
        pairs = zip(attributes_of(made).values(), attributes_of(value).values())
        if all(new is old for new, old in pairs):
            made = seen[id(value)] = value  # It may be compared by identity.
    return made


def flatten(value: Any) -> tuple[list[Any], list[Any]]:
    """Return the leaves in `map_leaves`'s order, and a list that is equal for equal nestings."""
    leaves: list[Any] = []
    nesting: list[Any] = []
    _collect(value, leaves, nesting, {})
    return leaves, nesting


def _collect(value: Any, leaves: list[Any], nesting: list[Any], seen: dict[int, int]) -> None:
    base: Any = _base_of(value)
    if base is None:
        nesting.append(None)
        leaves.append(value)
        return
    if id(value) in seen:
        nesting.append(seen[id(value)])
        return
    kind, place = type(value), len(nesting)
    if base is not tuple:
        seen[id(value)] = place
    if base is object:
        nesting.append(kind)
        items: Any = ()
    elif not isinstance(value, dict):
        nesting.append((kind, base.__len__(value)))
        items = base.__iter__(value)
    else:
        keys = base.keys(value)
        nesting.append((kind, *keys, *map(type, keys)))  # 1 == 1.0 == True
        items = base.values(value)
    for item in items:
        _collect(item, leaves, nesting, seen)
    if kind not in PLAIN:
        seen[id(value)] = place
        attributes = attributes_of(value)
        nesting.append(tuple(attributes))
        for attribute in attributes.values():
            _collect(attribute, leaves, nesting, seen)
