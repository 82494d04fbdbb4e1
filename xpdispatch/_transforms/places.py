"""Where the values that a call can reach were found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from xpdispatch._transforms.guards import ROOTS
from xpdispatch._transforms.holders import CELL, Access


@dataclass(eq=False, slots=True)
class Place:
    """One way to a value."""

    variable: str
    """What the guards call it."""
    name: str
    """What the user calls it."""
    value: Any
    parent: Holder | Place | None = None
    """What holds it, or a tuple's place."""
    key: Any = None
    is_argument: bool = False
    """Whether only lists, tuples and dicts lie between it and the call."""

    @property
    def is_positional(self) -> bool:
        """Whether it is an argument itself, or in a plain tuple."""
        if isinstance(self.parent, Place):
            return type(self.parent.value) is tuple
        return self.parent is not None and self.parent.place.variable in ROOTS

    @property
    def is_replaceable(self) -> bool:
        """Whether a stand-in can be put here."""
        if isinstance(self.parent, Place):
            return self.parent.variable in ROOTS or self.parent.is_replaceable
        return self.parent is not None


def always(key: Any) -> bool:
    """Let every key count."""
    return True


@dataclass(eq=False, slots=True)
class Holder:
    """Something mutable, and which of its keys count."""

    place: Place
    access: Access
    counts: Callable[[Any], bool] | None = None
    """None for a collection, all of whose items do."""
    prefix: str = ""
    found: set[Any] = field(default_factory=set)

    def contents(self) -> dict[Any, Any]:
        """Return what counts of all that it holds now."""
        held, counts = self.access.read(self.place.value), self.counts
        return held if counts is None else {k: v for k, v in held.items() if counts(k)}

    def name_of(self, key: Any) -> str:
        """Return what the user calls the value at a key, or else the whole collection."""
        if self.counts is None:
            return self.place.name
        return self.prefix if self.access is CELL else f"{self.prefix}{key}"
