"""Tracing failures to their causes: the failing ops that the others are made of."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from types import ModuleType
from typing import Any, NamedTuple
from unittest import mock

from xpdispatch._array import mixin
from xpdispatch._array.protocol import ArrayProtocol
from xpdispatch._cli.check.cases import Case, Failure
from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import TRANSFER
from xpdispatch._core.declared import declared_view
from xpdispatch._core.device import Device
from xpdispatch._core.dispatch import namespace
from xpdispatch._core.registry import Route, coverage
from xpdispatch._plugins.discovery import imported_array_types, load_backend
from xpdispatch.ops.table import OPS

ROLES = ("primitive", "array type", "native", "host", "decomposed")
"""What a failing name is to its backend, in the order in which they are best mended."""


class Cause(NamedTuple):
    """An op that fails by itself, and the ops that fail with it.

    Attributes:
        alike: Ops that raise the very same error, or the array's that fail on the same topic.
        callers: Ops whose failing call uses this one.
    """

    role: str
    failures: Sequence[Failure]
    alike: list[str]
    callers: list[str]


def causes(failures: Mapping[str, Sequence[Failure]], device: Device) -> list[Cause]:
    """Group the failures of each op by cause, primitives first."""
    routes = coverage(load_backend(device.backend), with_hooks=True)
    roles = {name: _role(name, routes) for name in failures}
    suspects = {
        name: (_ops_used(each[0].case, device, routes) & failures.keys()) - {name}
        for name, each in failures.items()
    }
    found: dict[str, Cause] = {}
    by_pattern: dict[str, Cause] = {}
    cause_of: dict[str, Cause] = {}
    for name in sorted(failures, key=lambda x: (len(suspects[x]), ROLES.index(roles[x]))):
        pattern = _pattern(failures[name][0])
        if culprit := next((each for each in cause_of if each in suspects[name]), None):
            cause_of[name] = cause_of[culprit]
            cause_of[name].callers.append(name)
        elif pattern in by_pattern:
            cause_of[name] = by_pattern[pattern]
            cause_of[name].alike.append(name)
        else:
            cause_of[name] = found[name] = Cause(roles[name], failures[name], [], [])
            if pattern:
                by_pattern[pattern] = found[name]
    return sorted(found.values(), key=lambda x: (ROLES.index(x.role), -len(x.callers + x.alike)))


def _pattern(failure: Failure) -> str:
    if failure.error is not None:
        return failure.symptom
    return "" if failure.case.call.op in OPS else failure.case.call.topic


def _role(name: str, routes: Mapping[str, Route]) -> str:
    if name not in OPS:
        return "array type"
    return "primitive" if OPS[name].is_primitive and routes[name] == "native" else routes[name]


def _ops_used(case: Case, device: Device, routes: Mapping[str, Route]) -> set[str]:
    """Make a call again, and return the ops that it reaches, through any decompositions."""
    used = {TRANSFER, *["x.__getitem__"] * (case.layout == "strided")}  # These make its arguments.
    xp = namespace(device.backend)
    inputs = Inputs(device, case.dtype, case.layout)
    inputs.xp = watched = _watched(declared_view(xp), routes, used)
    with (
        _operators_using(watched, imported_array_types(device.backend)),
        warnings.catch_warnings(action="ignore"),
        suppress(Exception),
    ):
        case.call(inputs)
    return used


@contextmanager
def _operators_using(xp: Any, array_types: Sequence[type]) -> Iterator[None]:
    """Point our array types' operators and indexing at a namespace. Others' cannot be watched."""
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(mixin, "get_namespace", lambda *arrays: xp))
        for each in array_types:
            if issubclass(each, ArrayProtocol):
                stack.enter_context(mock.patch.object(each, "_op_table", xp))
        yield


def _watched(xp: Any, routes: Mapping[str, Route], used: set[str]) -> Any:
    """Return a copy of a namespace whose ops add their names to `used`."""

    def call(name: str, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        used.add(name)
        if routes[name] == "decomposed" and (decomposition := OPS[name].decomposition):
            result = decomposition(watched, *args, **kwargs)
            if result is not NotImplemented:
                return result
        return function(*args, **kwargs)

    def copy(module: Any, prefix: str) -> ModuleType:
        def look_up(name: str) -> Any:
            value, path = getattr(module, name), prefix + name
            if path in routes:
                return functools.partial(call, path, value)
            return copy(value, f"{path}.") if isinstance(value, ModuleType) else value

        result = ModuleType(module.__name__)
        vars(result)["__getattr__"] = look_up
        return result

    watched = copy(xp, "")
    return watched
