"""What takes the place of numbers and arrays in the state while a call is recorded."""

from __future__ import annotations

from functools import partial
from operator import is_
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from xpdispatch._transforms import libraries
from xpdispatch._transforms.guards import is_constant
from xpdispatch._transforms.holders import Access, collection_base, holders_in
from xpdispatch._transforms.places import Holder, Place
from xpdispatch._transforms.state import State
from xpdispatch._transforms.symbols import Symbol, value_of


class StandIns:
    """Puts them in the state for one call, and takes them out again."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._originals: dict[int, tuple[Any, Any]] = {}
        """By the id of each stand-in: itself, so that the id stays its own, and what it is for."""
        self._current: dict[Place, Any] = {}
        self._seen: set[int] = set()
        self._tracers: dict[int, Any] = {}

    def value_at(self, place: Place) -> Any:
        """Return what the call is to find at a place."""
        return self._current.get(place, place.value)

    def original(self, value: Any) -> Any:
        """Return what a value stands in for, or else the value."""
        return self._originals.get(id(value), (None, value))[1]

    def note(self, stand_in: Any, original: Any) -> None:
        """Have `original` take the stand-in's place after the call."""
        if stand_in is not original:
            self._originals[id(stand_in)] = stand_in, original

    def put(self, place: Place, stand_in: Any) -> None:
        """Replace the value at a place. A tuple is replaced by another, in its own place."""
        self.note(stand_in, place.value)
        self._current[place] = stand_in
        if isinstance(parent := place.parent, Holder):
            parent.access.write(parent.place.value, place.key, stand_in)
        elif parent is not None:
            items = [*self.value_at(parent)]
            items[place.key] = stand_in
            self.put(parent, tuple.__new__(type(parent.value), items))

    def remove(self) -> None:
        """Leave none in the state, wherever the call has put them."""
        if self._originals:
            for holder in self._state.holders:
                self._clean(holder.place.value, holder.access, holder.contents())

    def tracers_in(self, value: Any) -> list[Any]:
        """Return the arrays with no values yet that the call has left in the state or a value."""
        self.remove()
        self.without(value)
        self._seen.clear()
        return [*self._tracers.values()]

    def without(self, value: Any) -> Any:
        """Return a value with no stand-in. What is mutable in it is mended where it is."""
        kind = type(value)
        if kind is Symbol:
            return value_of(value)
        if id(value) in self._originals:
            return self.original(value)
        if not self._originals or is_constant(value):
            return value
        if self._state.is_tracer(value):
            return self._tracers.setdefault(id(value), value)
        if issubclass(kind, tuple | frozenset):
            items = [*map(self.without, value)]
            if not all(map(is_, items, value)):
                attributes = getattr(value, "__dict__", None)
                base: Any = tuple if issubclass(kind, tuple) else frozenset
                value = base.__new__(kind, items)
                if attributes:
                    vars(value).update(attributes)
        if id(value) not in self._state.objects and id(value) not in self._seen:
            self._seen.add(id(value))
            self._look_inside(value)
        return value

    def _look_inside(self, value: Any) -> None:
        kind = type(value)
        if kind is FunctionType:
            value.__defaults__ = self.without(value.__defaults__)
            self.without((value.__kwdefaults__, *(value.__closure__ or ())))
        elif kind is MethodType:
            self.without(value.__self__)
        elif kind is partial:
            parts = self.without((value.func, value.args, value.keywords, vars(value)))
            value.__setstate__(parts)
        elif isinstance(value, BaseException):
            value.args = self.without(value.args)
            self.without(vars(value))
        elif not isinstance(value, type | ModuleType) and not hasattr(kind, "__array_namespace__"):
            is_open = kind in (CellType, SimpleNamespace) or collection_base(value)
            if is_open or not libraries.is_library_class(kind):
                for holder, access in holders_in(value):
                    self._clean(holder, access, access.read(holder))

    def _clean(self, holder: Any, access: Access, contents: dict[Any, Any]) -> None:
        keys, values = [*map(self.without, contents)], [*map(self.without, contents.values())]
        changed = [(k, new) for k, new in zip(keys, values) if new is not contents.get(k, new)]
        has_new_keys = not all(map(is_, keys, contents))
        if access.refill and (has_new_keys or (changed and access.write is access.refill)):
            access.refill(holder, keys, values)
        else:
            for key, value in changed:
                access.write(holder, key, value)
