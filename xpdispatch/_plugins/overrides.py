"""Plugins' overrides: which are switched on, and calling one ahead of an op."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeAlias, TypeVar
from weakref import WeakSet

from xpdispatch._core.dynamo import (
    as_graph_node,
    is_dynamo_tracing,
    open_settings,
    setting,
    while_tracing,
)
from xpdispatch._core.owners import backends_in
from xpdispatch._plugins.discovery import blaming_plugin, discover, find_plugin
from xpdispatch.ops.declaration import Function

P = ParamSpec("P")
R = TypeVar("R")
Target: TypeAlias = str | Function
"""What is overridden: an op's name, or a dispatchable function."""
Table: TypeAlias = dict[Target, dict[str, Function]]
"""Overrides by target and backend."""

VARIABLE = "XPDISPATCH_PLUGINS"

_switched_on: ContextVar[tuple[str, ...]] = ContextVar("plugins", default=())
_running: ContextVar[tuple[Function, ...]] = ContextVar("running_overrides", default=())
_dispatchables: WeakSet[Function] = WeakSet()


@contextmanager
def use_plugin(name: str) -> Iterator[None]:
    """Switch on a plugin's overrides, beside those of outer blocks and `XPDISPATCH_PLUGINS`.

    Raises:
        ValueError: The plugin is absent or broken, or overrides an op that an active one does.
    """
    if not isinstance(name, str):
        raise TypeError(f"use_plugin: the name is {name!r}. Pass one such as 'vkfft'.")
    names = (*_switched_on.get(), name.lower())
    _table(names, os.environ.get(VARIABLE, ""))
    token = _switched_on.set(names)
    try:
        with setting(name):
            yield
    finally:
        _switched_on.reset(token)


def dispatchable(function: Callable[P, R]) -> Callable[P, R]:
    """Make a library's generic function an op that plugins can override for a backend.

    A plugin names it as `"module:name"`. The backend of a call is that of the arrays among its
    arguments, which may be nested in lists, tuples and dicts.
    """
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"dispatchable: got {function!r}. Decorate a function.")

    @functools.wraps(function)
    def dispatch(*args: P.args, **kwargs: P.kwargs) -> Any:
        if is_dynamo_tracing():
            return (node if is_overridden(*open_settings) else function)(*args, **kwargs)
        if overrides := active_overrides().get(dispatch):
            backends = [backend.name for backend in backends_in((args, kwargs))]
            if len(backends) == 1 and backends[0] in overrides:
                result = _call(overrides[backends[0]], args, kwargs)
                if result is not NotImplemented:
                    return result
        return function(*args, **kwargs)

    @while_tracing
    def is_overridden(*settings: str) -> bool:
        return dispatch in active_overrides()

    node = as_graph_node(dispatch)
    _dispatchables.add(dispatch)
    return dispatch


def overridable_ops(backend: str) -> frozenset[str]:
    """Return the ops of a backend that an installed plugin can override.

    A short path, such as an operator that does not call its op, must leave these to the namespace.
    """
    plugins = discover().plugins.values()
    names = (name for plugin in plugins for name in plugin.overrides.get(backend, ()))
    return frozenset(_op_behind(name) for name in names if ":" not in name)


def with_overrides(backend: str, op_name: str, function: Function) -> Function:
    """Return a function that tries the active override of an op before `function`."""

    def dispatch(*args: Any, **kwargs: Any) -> Any:
        if (overrides := active_overrides().get(op_name)) and backend in overrides:
            result = _call(overrides[backend], args, kwargs)
            if result is not NotImplemented:
                return result
        return function(*args, **kwargs)

    return dispatch


class OverridableUfunc:
    """A library's ufunc behind `with_overrides`, which keeps its keywords and methods."""

    def __init__(self, backend: str, op_name: str, function: Function, ufunc: Any) -> None:
        functools.update_wrapper(self, function)
        self._backend, self._op_name = backend, op_name
        self._function, self._ufunc = function, ufunc

    def current(self) -> Any:
        """Return the ufunc itself, unless an override of it is switched on."""
        overrides = active_overrides().get(self._op_name, ())
        return self if self._backend in overrides else self._ufunc

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # An override takes only the declared calls, which have no `out` and the like.
        is_declared = not kwargs and len(args) == self._ufunc.nin
        return (self._function if is_declared else self._ufunc)(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ufunc, name)

    def __reduce__(self) -> Any:
        return self._function.__name__


def _call(override: Function, args: Any, kwargs: Any) -> Any:
    running = _running.get()
    if override in running:  # It has called the op that it overrides, and means the usual one.
        return NotImplemented
    token = _running.set((*running, override))
    try:
        return override(*args, **kwargs)
    finally:
        _running.reset(token)


@contextmanager
def without_overrides() -> Iterator[None]:
    """Pass over every override that is switched on by now."""
    every = (f for functions in active_overrides().values() for f in functions.values())
    token = _running.set(tuple(every))
    try:
        yield
    finally:
        _running.reset(token)


def active_overrides() -> Table:
    """Return the overrides that are switched on."""
    try:
        return _table(_switched_on.get(), os.environ.get(VARIABLE, ""))
    except (ImportError, ValueError) as error:
        # A module that an override needs may compute something as it is imported.
        if _awaits_an_import(error.__cause__):
            return {}
        raise


def _awaits_an_import(error: BaseException | None) -> bool:
    """Return whether `error` is for a name that a module has not yet come to."""
    module: object = None
    if isinstance(error, AttributeError):
        module = error.obj
    elif isinstance(error, ImportError):
        module = sys.modules.get(error.name or "")
    return bool(getattr(getattr(module, "__spec__", None), "_initializing", False))


def override_state() -> Hashable:
    """Return a value that differs wherever other overrides would act."""
    return (_switched_on.get(), _running.get(), os.environ.get(VARIABLE)) if _any() else None


@functools.cache
def _any() -> bool:
    return any(plugin.overrides for plugin in discover().plugins.values())


def listed_plugins(variable: str) -> list[str]:
    """Return the names in a value of `XPDISPATCH_PLUGINS`, each that of an installed plugin."""
    try:
        return [find_plugin(name).name for name in variable.lower().replace(",", " ").split()]
    except ValueError as error:
        raise ValueError(f"{VARIABLE}: {error}") from None


@functools.cache
def _table(chosen: tuple[str, ...], variable: str) -> Table:
    table: Table = {}
    owners: dict[tuple[Target, str], str] = {}
    for name in dict.fromkeys([*listed_plugins(variable), *chosen]):
        try:
            for backend, label, target, function in load_overrides(name):
                if (first := owners.setdefault((target, backend), name)) != name:
                    raise ValueError(
                        f"the plugins {first!r} and {name!r} both override {label} on "
                        f"{backend}. Switch on only one of them."
                    )
                table.setdefault(target, {})[backend] = function
        except ValueError as error:
            source = "use_plugin" if name in chosen else VARIABLE
            raise ValueError(f"{source}: {error}") from error.__cause__
    return table


def load_overrides(name: str) -> list[tuple[str, str, Target, Function]]:
    """Import and check a plugin's overrides: each one's backend, op, target and function."""
    from xpdispatch._plugins.manifest import dereference
    from xpdispatch._plugins.validation import check_signature, required_signature
    from xpdispatch.ops.table import OPS

    plugin = find_plugin(name)
    loaded: list[tuple[str, str, Target, Function]] = []
    with blaming_plugin(name):
        for backend, functions in plugin.overrides.items():
            for label, reference in functions.items():
                target: Target
                if label in OPS:
                    target, signature = _op_behind(label), required_signature(label)
                elif (target := dereference(label)) in _dispatchables:
                    signature = inspect.signature(target)
                else:
                    raise ValueError(f"it overrides {label}, which is not marked dispatchable")
                function = dereference(reference)
                check_signature(label, function, signature)
                # A partial, so that each override is told apart even if they share a function.
                loaded.append((backend, label, target, functools.partial(function)))
    return loaded


def _op_behind(name: str) -> str:
    from xpdispatch.ops.table import OPS

    return OPS[name].alias_of or name
