"""The ways in which one Python object holds others, each with its means to read and write."""

from __future__ import annotations

import threading
from collections import OrderedDict, deque
from collections.abc import Callable
from types import CellType, MemberDescriptorType
from typing import Any, Final, NamedTuple

MISSING: Final = object()
"""The value of a name that is not bound."""


class Access(NamedTuple):
    """None of these runs a subclass's own methods, whose effects are recorded separately."""

    read: Callable[[Any], dict[Any, Any]]
    write: Callable[[Any, Any, Any], None]
    """Takes the holder, a key and the value."""
    refill: Callable[[Any, Any, Any], None] | None = None
    """Takes the holder, all its keys and all its values. Only a collection has it."""


def _bind(names: dict[str, Any], name: str, value: Any) -> None:
    if value is MISSING:
        dict.pop(names, name, None)
    else:
        dict.__setitem__(names, name, value)


def _set_in_class(kind: type, name: str, value: Any) -> None:
    if value is MISSING:
        type.__delattr__(kind, name)
    else:
        type.__setattr__(kind, name, value)


def slot(owner: Any, name: str) -> Any:
    """Return what a slot or a cell holds."""
    try:
        return object.__getattribute__(owner, name)
    except (AttributeError, ValueError):
        return MISSING


def _set_slot(owner: Any, name: str, value: Any) -> None:
    if value is MISSING:
        object.__delattr__(owner, name)
    else:
        object.__setattr__(owner, name, value)


def _slots(owner: Any) -> dict[str, Any]:
    classes = (vars(kind) for kind in type(owner).__mro__ if "__slots__" in vars(kind))
    members = (
        name for each in classes for name in each if type(each[name]) is MemberDescriptorType
    )
    return {name: slot(owner, name) for name in members}


def _mapping(base: Any) -> Access:
    def refill(mapping: Any, keys: Any, values: Any) -> None:
        base.clear(mapping)
        for key, value in zip(keys, values):
            base.__setitem__(mapping, key, value)

    return Access(lambda mapping: dict(base.items(mapping)), base.__setitem__, refill)


def _sequence(base: Any) -> Access:
    def read(items: Any) -> dict[int, Any]:
        return dict(enumerate(base.__iter__(items)))

    def refill(items: Any, _: Any, values: Any) -> None:
        base.clear(items)
        (base.update if base is set else base.extend)(items, values)

    return Access(read, refill if base is set else base.__setitem__, refill)


NAMES: Final = Access(dict.copy, _bind)
"""A module's globals, or an object's `__dict__`."""
CLASS: Final = Access(lambda kind: dict(vars(kind)), _set_in_class)
SLOTS: Final = Access(_slots, _set_slot)
CELL: Final = Access(lambda cell: {"cell_contents": slot(cell, "cell_contents")}, _set_slot)
COLLECTIONS: Final[dict[type, Access]] = {
    **{base: _mapping(base) for base in (OrderedDict, dict)},
    **{base: _sequence(base) for base in (list, deque, set)},
}


def appended_to(log: list[Any]) -> Access:
    """Return access to only the items that a list gets from now on."""
    start = len(log)
    return Access(
        lambda items: dict(enumerate(items[start:], start)),
        list.__setitem__,
        lambda items, _, values: items.extend(values),
    )


def collection_base(value: Any) -> Any:
    """Return the built-in type whose methods reach a mutable collection's items, or None."""
    return next((base for base in COLLECTIONS if issubclass(type(value), base)), None)


def dict_of(value: Any) -> dict[str, Any] | None:
    """Return an object's `__dict__`, without asking its own `__getattr__`."""
    found = vars(value) if isinstance(value, threading.local) else slot(value, "__dict__")
    return found if isinstance(found, dict) else None


def holders_in(value: Any) -> list[tuple[Any, Access]]:
    """Return each part of an object that holds others."""
    if type(value) is CellType:
        return [(value, CELL)]
    found = [(value, SLOTS)]
    if base := collection_base(value):
        found.append((value, COLLECTIONS[base]))
    if (attributes := dict_of(value)) is not None:
        found.append((attributes, NAMES))
    return found
