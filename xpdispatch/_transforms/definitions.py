"""The part of the walk that follows names: into functions, modules, classes and attributes."""

from __future__ import annotations

import builtins
import contextlib
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import resolve_name
from types import FunctionType, ModuleType
from typing import Any, Final

from xpdispatch._transforms import libraries
from xpdispatch._transforms.holders import CELL, CLASS, NAMES, SLOTS, dict_of
from xpdispatch._transforms.names import CONSTRUCTORS, names_in
from xpdispatch._transforms.places import Holder, Place, always
from xpdispatch._transforms.walk import Walk

_NEVER_CALLED: Final = {"__del__", "__init_subclass__", "__annotate_func__"}
_WRAPPED: Final = {"__wrapped__", "registry"}
"""Where a library's decorator keeps the user's functions."""


def _is_generated(method: Any) -> bool:
    """Whether `dataclasses` wrote a method, which then names every field."""
    return type(method) is FunctionType and method.__code__.co_qualname.startswith("__create_fn__")


class _Globals:
    """One module's names, and which of them are in use."""

    def __init__(self, walk: Walk, names: dict[str, Any]) -> None:
        self.used: set[str] = set()
        self.is_named = False
        """Whether code elsewhere has the module, and so may use its attributes."""
        module, self._scope = names.get("__name__", "__main__"), walk.scope
        self.place = Place(walk.guards.constant(names), f"the globals of {module}", names)
        prefix = "" if module == "__main__" else f"{module}."
        walk.holders.append(Holder(self.place, NAMES, self._counts, prefix))

    def _counts(self, name: str) -> bool:
        if name in self.used or (self.is_named and name == "__getattr__"):
            return True
        return self.is_named and self._scope.has_member(name, self.place.value.get(name))


class Definitions:
    """Visits the user's code, and whatever it may look up by name."""

    def __init__(self, walk: Walk) -> None:
        self._walk, self._guards = walk, walk.guards
        self._globals: dict[int, _Globals] = {}
        self._classes: set[type] = set()
        self._named_classes: set[type] = set()

    def attributes(self, place: Place, counts: Callable[[Any], bool] | None = None) -> None:
        """Visit an object's attributes, by default those that are named, and its class."""
        walk, owner, kind = self._walk, place.name, type(place.value)
        is_users = not libraries.is_library_class(kind)
        if counts is None:
            has_unread_methods = is_users and libraries.inherits_methods(kind)
            counts = always if has_unread_methods else walk.scope.has_attribute
        attributes = dict_of(place.value)
        if attributes is not None and attributes is not place.value:
            variable = self._guards.load(owner, f"{place.variable}.__dict__")
            subject = f"which attributes {owner} has"
            self._guards.require(subject, f"[*{variable}] == {{0}}", [*attributes])
            names = Place(variable, subject, attributes)
            walk.holders.append(Holder(names, NAMES, counts, f"{owner}."))
        if SLOTS.read(place.value):
            walk.holders.append(Holder(place, SLOTS, counts, f"{owner}."))
        if is_users:
            self.members(kind)

    def members(self, kind: type, *, is_named: bool = False) -> None:
        """Visit a class's attributes and methods, and those that it inherits."""
        self._named_classes.update(kind.__mro__ if is_named else ())
        for base in kind.__mro__:
            if libraries.is_library_class(base):
                self._walk.survey(base, base.__qualname__)
            elif base not in self._classes:
                self._classes.add(base)
                place = Place(self._guards.constant(base), base.__name__, base)
                # Copying or pickling an instance leaves `__slotnames__` there.
                size = len(vars(base).keys() - {"__slotnames__"})
                condition = f"len(d := vars({place.variable})) - ('__slotnames__' in d) == {size}"
                self._guards.require(f"which attributes {place.name} has", condition)
                counts = partial(self._counts_in_class, base)
                self._walk.holders.append(Holder(place, CLASS, counts, f"{place.name}."))
                if not libraries.is_library_class(type(base)):
                    self.members(type(base))

    def _counts_in_class(self, kind: type, name: str) -> bool:
        value, scope = vars(kind).get(name), self._walk.scope
        if name in CONSTRUCTORS:  # These name every attribute, so they count only if they may run.
            may_be_replaced = scope.any_attribute and hasattr(kind, "__dataclass_fields__")
            is_named = kind in self._named_classes or not CONSTRUCTORS.isdisjoint(scope.attributes)
            return is_named or may_be_replaced
        if name == "__repr__" or (name == "__eq__" and _is_generated(value)):
            return name in scope.attributes
        if name[-2:] == "__":  # Syntax calls these without naming them.
            return libraries.is_method(value) and name not in _NEVER_CALLED
        return name != "_abc_impl" and scope.has_member(name, value)

    def function(self, place: Place) -> None:
        """Visit what a function's code names. A library's code is not read."""
        walk, function, variable = self._walk, place.value, place.variable
        scope = function.__globals__
        condition = f"{variable}.__code__ is {{0}} and {variable}.__globals__ is {{1}}"
        self._guards.require(place.name, condition, function.__code__, scope)
        if libraries.is_library(scope.get("__name__")):
            if vars(function).keys().isdisjoint(_WRAPPED):
                walk.require_identity(place)
                walk.survey(function, place.name)
            else:
                self.attributes(place, lambda key: key in _WRAPPED or walk.scope.has_attribute(key))
            return
        self.attributes(place)
        walk.load_parts(place, ("__defaults__", "__kwdefaults__"))
        for i, name in enumerate(function.__code__.co_freevars):
            if name != "__class__":  # That is only for `super`.
                cell = self._guards.load(name, f"{variable}.__closure__[{i}]")
                if walk.is_new(found := Place(cell, name, function.__closure__[i])):
                    walk.holders.append(Holder(found, CELL, always, name))
        names = names_in(function.__code__)
        walk.scope.add(names)
        walk.read_globals.add(id(scope))
        if "type" in names.globals:  # As in `type(x) is float`, which no stand-in passes.
            walk.refused_symbols |= {
                kind for kind in (int, float) if kind.__name__ in names.globals
            }
        module = self._globals_of(scope)
        module.used |= names.globals
        module.is_named |= names.any_global
        for name in names.globals - scope.keys():
            walk.survey(getattr(builtins, name, None), name)
        for name in names.imports:
            with contextlib.suppress(ImportError):
                self._import(resolve_name(name, scope.get("__package__")))

    def _import(self, name: str) -> None:
        parts = name.split(".")
        for path in (".".join(parts[: i + 1]) for i in range(len(parts))):
            if path in sys.modules:
                self.module(sys.modules[path])
            else:  # If the call imports it, the next recording looks inside.
                self._guards.require(path, "{0} not in {1}", path, sys.modules)

    def _globals_of(self, names: dict[str, Any]) -> _Globals:
        if id(names) not in self._globals:
            self._globals[id(names)] = _Globals(self._walk, names)
        return self._globals[id(names)]

    def module(self, module: ModuleType) -> None:
        """Visit the attributes of a module that are named."""
        if libraries.is_library(module.__name__):
            self._walk.survey(module, module.__name__)
        else:
            self._globals_of(vars(module)).is_named = True

    def close(self) -> None:
        """Require that the globals which are named, but not bound, stay so."""
        for module in self._globals.values():
            named = module.used | (self._walk.scope.attributes if module.is_named else set())
            if absent := named - module.place.value.keys():
                condition = f"{module.place.variable}.keys().isdisjoint({{0}})"
                self._guards.require(module.place.name, condition, absent)
