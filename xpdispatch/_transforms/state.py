"""Finds the Python state that a call can reach, and writes the guards that recognise it again.

Globals and attributes count only if the user's code under the function names them, and a list's
items only if it does more than append. So a log that is kept beside the weights costs nothing. Each
function that is found brings more names, and the walk goes on until there are no new ones.
"""

from __future__ import annotations

import array
import functools
import inspect
import weakref
from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from enum import Enum
from types import (
    BuiltinFunctionType,
    FunctionType,
    MappingProxyType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, Final

import numpy as np

from xpdispatch._core.backend import Backend
from xpdispatch._core.owners import backend_of, known_backend, type_name
from xpdispatch._plugins.discovery import owner_of
from xpdispatch._transforms import libraries
from xpdispatch._transforms.definitions import Definitions
from xpdispatch._transforms.guards import ROOTS, are_same, contents_of, is_constant
from xpdispatch._transforms.holders import (
    CELL,
    COLLECTIONS,
    MISSING,
    appended_to,
    collection_base,
    dict_of,
)
from xpdispatch._transforms.places import Holder, Place, always
from xpdispatch._transforms.symbols import NUMBERS
from xpdispatch._transforms.walk import Walk
from xpdispatch.ops.decompositions.random.shared import generators_of

MAX_PLACES: Final = 30_000
MAX_HOST_BYTES: Final = 4 << 20
"""Past these, checking the state would take longer than most calls."""

_BYTES_OF_A_CONSTANT: Final = 64
"""Those of an ndarray that take about as long to compare."""

_PASS: Final = "Pass in only what it needs"
_MOVE: Final = "Move it to the device with xpdispatch.to_device"

_MANY: Final = 64
"""A collection of more constants than this is checked as one."""

_PARTS: Final[dict[type, tuple[str, ...]]] = {
    MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    functools.partialmethod: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    functools.singledispatchmethod: ("dispatcher",),
    property: ("fget", "fset", "fdel"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    np.vectorize: ("pyfunc",),
}
"""Wrappers, and the attributes that say all about them."""

_CACHE: Final = type(functools.cache(len))


class State(Walk):
    """All that one call can reach.

    `varies` says of a number's place whether its value is to be an input of the recording.
    """

    def __init__(
        self,
        backend: Backend,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        varies: Callable[[Place], bool],
    ) -> None:
        super().__init__()
        self.places: list[Place] = []
        self.arrays: list[Place] = []
        self.numbers: list[Place] = []
        self.watched: list[tuple[Callable[[], Any], str]] = []
        """What reads each thing that no replay can change, and what to say if the call does."""
        self.logs: list[Place] = []
        """The lists that the call can only append to."""
        self.locks: dict[int, str] = {}
        """By each one's id, what to say if the call takes it."""
        self._backend, self._varies = backend, varies
        self._shared_generators = generators_of(backend.name)
        self._definitions = Definitions(self)
        self._integer_keys: set[int] = set()
        self._host_bytes = 0
        self._parameters = _parameter_names(function)
        is_function = type(function) is FunctionType
        self.roots = [Place(ROOTS[0], function.__name__ if is_function else "self", function)]
        for variable, value in zip(ROOTS[1:], (args, kwargs)):
            self.roots.append(Place(variable, "the arguments", value, is_argument=True))
        self.pending += self.roots
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
            self.refuse("does its work after it has returned. Compile what it calls instead")
        self._walk()
        self._close()

    def is_array(self, value: Any) -> bool:
        """Whether a value is an array of the backend that records."""
        return _backend_of(value) is self._backend

    def is_tracer(self, value: Any) -> bool:
        """Whether a value is such an array, and only stands for one."""
        return self.is_array(value) and self._backend.is_traced(value)

    def release(self) -> None:
        """Let go of the user's objects now, though the walk's parts refer to each other."""
        vars(self).clear()

    @property
    def has_own_arrays(self) -> bool:
        """Whether it has more than the shared generators', which it may never draw from."""
        shared = self._shared_generators.values()
        theirs = {id(value) for generator in shared for value in vars(generator).values()}
        return any(id(place.value) not in theirs for place in self.arrays)

    def extend(self) -> bool:
        """Also take in the lists that have turned out to be read."""
        for place in [place for place in self.logs if not self._is_log(place)]:
            self.logs.remove(place)
            self._collection(place, list)
        may_draw = self.reaches_xp_random or "random" in self.scope.attributes
        is_recorded = type(self._backend).record is not Backend.record
        if may_draw and is_recorded and id(self._shared_generators) not in self.objects:
            self.load(
                "xp.random's generators", self._shared_generators, "{0}", self._shared_generators
            )
        return super().extend()

    def _is_log(self, place: Place) -> bool:
        """Whether there is one way to a list, which the code takes only to append."""
        subscripts = 0
        while isinstance(holder := place.parent, Holder):
            if id(place.value) in self.shared or type(place.value) not in (list, dict, defaultdict):
                break
            if holder.access is CELL:
                return self.scope.only_appends(holder.prefix, subscripts)
            if holder.counts is not None:
                is_by_name = holder.counts is not always
                return is_by_name and self.scope.only_appends(place.key, subscripts)
            place, subscripts = holder.place, subscripts + 1
        return False

    def _walk(self) -> None:
        # After a refusal it goes on to the first array, since only then is a warning due.
        while (self.pending or self.extend()) and not (self.refusal and self.has_own_arrays):
            if len(self.places) > MAX_PLACES:
                self.refuse(f"reaches too many objects, such as {self.places[-1].name}. {_PASS}")
                return
            if self.pending:
                self._visit(self.pending.popleft())

    def _close(self) -> None:
        require = self.guards.require
        self._definitions.close()
        self.holders += [Holder(place, appended_to(place.value)) for place in self.logs]
        for key in self._integer_keys & self.objects.keys():  # A table by `id`.
            require(self.objects[key].name, f"id({self.objects[key].variable}) == {key}")
        ids = "".join(f"id({place.variable}), " for place in self.objects.values())
        require("which objects are one and the same", f"len({{{{{ids}}}}}) == {len(self.objects)}")
        if self.is_opaque:
            for name, read in libraries.global_generators().items():
                self._watch_generator(name, read)

    def _visit(self, place: Place) -> None:
        value, kind = place.value, type(place.value)
        self.places.append(place)
        if kind in NUMBERS and place.is_replaceable and self._varies(place):
            self.require_type(place)
            self.numbers.append(place)
        elif is_constant(value) or value is MISSING:
            self._constant(place)
        elif issubclass(kind, tuple | frozenset):
            self._tuple(place)
        elif issubclass(kind, type):
            self.require_identity(place)
            self._definitions.members(value, is_named=True)
        elif issubclass(kind, ModuleType):
            self.require_identity(place)
            self._definitions.module(value)
        elif kind in _PARTS:
            self.require_type(place)
            self.load_parts(place, _PARTS[kind])
        elif kind in (BuiltinFunctionType, MethodWrapperType) and _is_bound(value):
            self.require_type(place)
            self.load_parts(place, ("__name__", "__self__"))
        elif self.is_new(place):
            self.require_type(place)
            self._object(place)

    def _constant(self, place: Place) -> None:
        self.require_value(place)
        if type(place.value) is str:
            self.scope.add_strings([place.value])
        elif isinstance(place.value, Enum):
            self._definitions.members(type(place.value))

    def _tuple(self, place: Place) -> None:
        base: Any = tuple if isinstance(place.value, tuple) else frozenset
        self.require_type(place)
        if type(place.value) is base:
            self._items(place, place.variable, [*place.value], place if base is tuple else None)
            return
        items = [*base.__iter__(place.value)]
        source = f"{base.__name__}.__iter__({place.variable})"
        self._items(place, source, items, place if hasattr(place.value, "_fields") else None)
        self._definitions.attributes(place)

    def _items(
        self,
        place: Place,
        source: str,
        values: list[Any],
        parent: Holder | Place | None,
        keys: list[Any] | None = None,
    ) -> None:
        """Visit the values that the expression `source` yields."""
        if len(values) > _MANY and all(map(is_constant, values)):
            self._count_host_bytes(place, _BYTES_OF_A_CONSTANT * len(values))
            self.guards.require(place.name, f"{{0}}([*{source}], {{1}})", are_same, values)
            return
        variables = self.guards.unpack(place.name, len(values), source)
        for variable, key, value in zip(variables, keys or range(len(values)), values):
            name = self._item_name(place, key)
            self.pending.append(Place(variable, name, value, parent, key, place.is_argument))

    def _item_name(self, place: Place, key: Any) -> str:
        if place is self.roots[1]:
            names = self._parameters
            return names[key] if key < len(names) else f"argument {key + 1}"
        if place is self.roots[2]:
            return str(key)
        return f"{place.name}[{repr(key) if is_constant(key) else '...'}]"

    def _object(self, place: Place) -> None:
        """Visit an object that has an identity, for the first time."""
        value, variable, kind = place.value, place.variable, type(place.value)
        if issubclass(kind, np.ndarray | bytearray | memoryview | array.array):
            self._host_array(place)
        elif owner := _backend_of(value):
            if owner is not self._backend:
                self.refuse(
                    f"uses {place.name}, a {type_name(value)}. Move it with xpdispatch.to_device"
                )
            else:
                self.arrays.append(place)
        elif kind is FunctionType:
            self._definitions.function(place)
        elif kind is list and self._is_log(place):
            self.logs.append(place)
        elif base := collection_base(value):
            self._collection(place, base)
        elif read := libraries.generator_state(value):
            self._watch_generator(place.name, read)
        elif kind is _CACHE:
            self.load_parts(place, ["__wrapped__"])
            self._view(place, libraries.cached_objects)
        elif kind is ContextVar:
            self._view(place, lambda x: [x.get(MISSING)])
        elif kind is MappingProxyType:
            self._view(place, lambda x: [*x.keys(), *x.values()])
        elif issubclass(kind, weakref.ref):
            self.load(place.name, value(), f"{variable}()")
        elif not libraries.is_library_class(kind):
            if libraries.hides_state(kind):
                self.require_identity(place)
            self._definitions.attributes(place)
        else:
            self._library_object(place)

    def _library_object(self, place: Place) -> None:
        value, kind = place.value, type(place.value)
        package = libraries.package_of(kind.__module__)
        is_container = package in ("collections", "os", "weakref") and hasattr(kind, "__len__")
        if kind in weakref.ProxyTypes:
            self.load(place.name, value.__repr__.__self__, f"{place.variable}.__repr__.__self__")
        elif hasattr(kind, "__next__"):
            self.refuse(f"uses the iterator {place.name}. Pass in what it yields")
        elif kind.__module__.startswith("xpdispatch.ops.decompositions"):
            # A generator's lock guards only work on the device, which a replay does in one piece.
            attributes = dict_of(value) or {}
            self._definitions.attributes(place, lambda key: not _is_lock(attributes.get(key)))
        elif is_container:
            self._definitions.attributes(place, always)
        elif kind is SimpleNamespace or package == "argparse":
            self._definitions.attributes(place)
        elif _is_lock(value):
            complaint = f"takes the lock {place.name}, which a replay would not. Take it outside"
            self.locks[id(value)], self.suspicion = complaint, self.suspicion or complaint
        else:
            self.survey(value, place.name)
            reason = libraries.why_unrepeatable(*libraries.origin_of(value))
            if reason and place.parent is None:  # A wrapper in C may call it unobserved.
                self.refuse(f"uses {place.name}, and so {reason}")
            if kind.__hash__ is None:
                self.refuse(
                    f"uses {place.name}, a {type_name(value)}, whose contents cannot be checked. "
                    f"{_PASS}"
                )
            self.require_value(place)
            if hasattr(value, "__self__") and _is_bound(value):
                self.load_parts(place, ["__self__"])
            elif package not in ("xpdispatch", "numpy", "logging", "pathlib", "typing"):
                # Its own methods, which are not read, may use any attribute.
                self._definitions.attributes(place, None if reason else always)

    def _view(self, place: Place, read: Callable[[Any], list[Any]]) -> None:
        """Visit what an object holds in a way of its own."""
        source = f"{self.guards.constant(read)}({place.variable})"
        self._items(place, source, read(place.value), None)
        complaint = f"changes what {place.name} holds. Do that outside it"
        self.watched.append((lambda: [*map(id, read(place.value))], complaint))

    def _watch_generator(self, name: str, read: Callable[[], Any]) -> None:
        cure = "Draw with xp.random, or pass the numbers in as an array on the device"
        self.watched.append((read, f"draws from {name} on the host. {cure}"))

    def _count_host_bytes(self, place: Place, nbytes: int) -> None:
        self._host_bytes += nbytes
        if self._host_bytes > MAX_HOST_BYTES:
            self.refuse(f"uses {place.name}, which is too large to check on the host. {_MOVE}")

    def _host_array(self, place: Place) -> None:
        values = np.asarray(place.value)
        self._count_host_bytes(place, values.nbytes)
        if values.dtype.hasobject:
            self.refuse(f"uses {place.name}, an ndarray of objects. Use a list")
        if self.refusal:
            return
        read = functools.partial(contents_of, place.value)
        self.guards.require(place.name, f"{{0}}({place.variable}) == {{1}}", contents_of, read())
        self.watched.append((read, f"writes to {place.name} on the host. {_MOVE}"))

    def _collection(self, place: Place, base: Any) -> None:
        value, variable, name = place.value, place.variable, place.name
        holder = Holder(place, COLLECTIONS[base])
        self.holders.append(holder)
        contents, methods = holder.contents(), self.guards.constant(base)
        if issubclass(base, dict):
            keys = [*contents]
            self.scope.add_strings(keys)
            self._integer_keys.update(key for key in keys if type(key) is int)
            source = variable if type(value) is base else f"{methods}.keys({variable})"
            if all(type(key) is str for key in keys):
                self.guards.require(name, f"[*{source}] == {{0}}", keys)
            else:
                self._items(Place(variable, f"the keys of {name}", None), source, keys, None)
            source = f"{methods}.values({variable})"
            if "__builtins__" in contents:  # These are the globals of an `exec`.
                del contents["__builtins__"]
                source = f"[v for k, v in {variable}.items() if k != '__builtins__']"
            self._items(place, source, [*contents.values()], holder, [*contents])
        else:
            source = variable if type(value) is base else f"{methods}.__iter__({variable})"
            self._items(place, source, [*contents.values()], None if base is set else holder)
        self.load_parts(
            place, [a for a in ("maxlen", "default_factory") if hasattr(type(value), a)]
        )
        if type(value) is not base:
            self._definitions.attributes(place)


def _backend_of(value: Any) -> Backend | None:
    kind = type(value)
    if backend := known_backend(kind):
        return backend
    # Asking the value itself could run the user's `__getattr__`.
    may_be_array = hasattr(kind, "__array_namespace__") or hasattr(kind, "__array__")
    return backend_of(value) if may_be_array or owner_of(kind) else None


def _is_lock(value: Any) -> bool:
    return type(value).__name__ in ("lock", "RLock")


def _is_bound(method: Any) -> bool:
    """Whether a function that is written in C is an object's method."""
    return not isinstance(method.__self__, ModuleType | type | None)


def _parameter_names(function: Any) -> tuple[str, ...]:
    if type(function) is MethodType:
        return _parameter_names(function.__func__)[1:]
    code = getattr(function, "__code__", None)
    return () if code is None else code.co_varnames[: code.co_argcount]
