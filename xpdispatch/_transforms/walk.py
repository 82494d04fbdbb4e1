"""The bookkeeping of a walk over Python's state: what is found, and what is still to be visited."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import numpy as np

from xpdispatch._transforms import libraries
from xpdispatch._transforms.guards import Guards, is_constant, is_same
from xpdispatch._transforms.holders import CELL, CLASS, SLOTS, slot
from xpdispatch._transforms.names import Scope
from xpdispatch._transforms.places import Holder, Place


class Walk:
    """Each value that it loads gets a variable in the guards, and waits in `pending`."""

    def __init__(self) -> None:
        self.guards = Guards()
        self.scope = Scope()
        self.pending: deque[Place] = deque()
        self.objects: dict[int, Place] = {}
        """The first place of each object that has an identity, by its id."""
        self.holders: list[Holder] = []
        self.is_opaque = False
        """Whether the call reaches code or objects whose state cannot be seen."""
        self.refused_symbols: set[type] = set()
        """The types of number whose stand-ins some of the code that it reaches fails on."""
        self.read_globals: set[int] = set()
        """The ids of the globals of the functions whose code was read."""
        self.shared: set[int] = set()
        """The ids of the objects that have several places."""
        self.suspicion: str | None = None
        """What the code names that no replay can repeat, should it be called, and the cure."""
        self.refusal: str | None = None
        """What the call reaches that cannot be checked, if anything, and the cure."""
        self.reaches_xp_random = False
        """Whether the call reaches a namespace's `random`, or a function of it."""
        self._surveyed: dict[int, tuple[Any, str, set[str]]] = {}

    def refuse(self, reason: str) -> None:
        """Note that the call cannot be replayed."""
        self.refusal = self.refusal or reason

    def is_new(self, place: Place) -> bool:
        """Whether an object is met for the first time. If not, require that it stays one."""
        first = self.objects.setdefault(id(place.value), place)
        if first is not place:
            self.shared.add(id(place.value))
            self.guards.require(place.name, f"{place.variable} is {first.variable}")
        return first is place

    def require_type(self, place: Place) -> None:
        """Let the value change, but not its type."""
        self.guards.require(place.name, f"type({place.variable}) is {{0}}", type(place.value))

    def require_identity(self, place: Place) -> None:
        """Require this very object, which the guards then keep alive."""
        self.guards.require(place.name, f"{place.variable} is {{0}}", place.value)

    def require_value(self, place: Place) -> None:
        """Require this value, or one that computes alike."""
        condition = f"{place.variable} is {{0}} or {{1}}({place.variable}, {{0}})"
        self.guards.require(place.name, condition, place.value, is_same)

    def load(self, name: str, value: Any, expression: str, *constants: Any) -> Place:
        """Visit the value of an expression."""
        self.pending.append(Place(self.guards.load(name, expression, *constants), name, value))
        return self.pending[-1]

    def load_parts(self, place: Place, attributes: Iterable[str]) -> None:
        """Visit attributes that a wrapper is made of."""
        for attribute in attributes:
            self.load(place.name, getattr(place.value, attribute), f"{place.variable}.{attribute}")

    def extend(self) -> bool:
        """Take in all that the names found by now refer to, and return whether there was any."""
        known = len(self._surveyed)
        for holder in self.holders:
            if holder.counts is not None:
                self._load_names(holder)
        for entry in list(self._surveyed.values()):
            self._survey_members(*entry)
        return bool(self.pending) or len(self._surveyed) > known

    def _load_names(self, holder: Holder) -> None:
        variable = holder.place.variable
        for key, value in holder.contents().items():
            if key not in holder.found:
                holder.found.add(key)
                name = holder.name_of(key)
                if holder.access in (SLOTS, CELL):
                    place = self.load(name, value, f"{{0}}({variable}, {{1}})", slot, key)
                else:
                    names = f"{variable}.__dict__" if holder.access is CLASS else variable
                    place = self.load(name, value, f"{names}[{{0}}]", key)
                place.parent, place.key = holder, key

    def survey(self, value: Any, name: str) -> None:
        """Judge something of a library's by what it is, without reading its code."""
        if id(value) in self._surveyed or is_constant(value):
            return
        self._surveyed[id(value)] = value, name, set()
        self.reaches_xp_random |= libraries.is_xp_random(libraries.origin_of(value)[0])
        if value is os.environ or value is os.getenv:
            self.load("os.environ", os.environ, "{0}", os.environ)
        elif not isinstance(value, ModuleType):
            module, own_name = libraries.origin_of(value)
            if reason := libraries.why_unrepeatable(module, own_name):
                self.suspicion = self.suspicion or f"uses {name}, and so {reason}"
            self.scope.any_attribute |= libraries.takes_all_attributes(module, own_name)
            self.refused_symbols |= libraries.refused_symbols(module, own_name)
            self.is_opaque |= bool(reason) or not libraries.is_pure(module)

    def _survey_members(self, value: Any, name: str, done: set[str]) -> None:
        if isinstance(value, ModuleType):
            if value is np and "random" in self.scope.attributes:
                self.survey(np.random, "numpy.random")  # NumPy imports it on first use.
            namespaces: list[Any] = [vars(value)]
        elif libraries.is_pure(libraries.origin_of(value)[0]):
            return
        else:
            kind = value if isinstance(value, type) else type(value)
            namespaces = [*map(vars, kind.__mro__)]
        for members in namespaces:
            for key in (members.keys() & self.scope.attributes) - done:
                done.add(key)
                member = members[key]
                self.survey(getattr(member, "__func__", member), f"{name}.{key}")
