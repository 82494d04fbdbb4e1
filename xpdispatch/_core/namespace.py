"""Filling a module with a backend's ops, dtypes and constants."""

from __future__ import annotations

import functools
import importlib
import math
import os
from collections.abc import Mapping
from types import GenericAlias, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from xpdispatch._core.backend import Backend
from xpdispatch._core.declared import declared_view
from xpdispatch._core.dynamo import is_dynamo_tracing, is_in_graph
from xpdispatch._core.inspection import NamespaceInfo
from xpdispatch._core.owners import backend_of
from xpdispatch._core.placed import PlacedInfo, needs_placing
from xpdispatch._core.registry import resolve
from xpdispatch._plugins.overrides import VARIABLE, OverridableUfunc, listed_plugins
from xpdispatch.ops.composites.aliases import ALIASES, FROM_NUMPY
from xpdispatch.ops.composites.arguments import own_dtype
from xpdispatch.ops.composites.builders import builders
from xpdispatch.ops.declaration import EXTENSIONS, Function
from xpdispatch.ops.dtypes import BFLOAT16, DTYPES, dtype_named

_INFO = "__array_namespace_info__"
API_VERSION = "2025.12"
CONSTANTS = {"e": math.e, "inf": math.inf, "nan": math.nan, "newaxis": None, "pi": math.pi}
OBJECTS = ("c_", "lib", "mgrid", "ndarray", "ogrid", "r_")


def fill_package(xp: ModuleType, backend: Backend, get_namespace: Function) -> None:
    """Make a package, which has an empty module for each extension, a backend's namespace."""
    extensions = {name: importlib.import_module(f"{xp.__name__}.{name}") for name in EXTENSIONS}
    _fill(xp, extensions, backend, get_namespace)


def new_namespace(backend: Backend, get_namespace: Function) -> ModuleType:
    """Return a namespace for a backend that has no module of its own."""
    xp = ModuleType(f"xpdispatch.{backend.name}", f"The Array API on {backend.name} arrays.")
    extensions = {name: ModuleType(f"{xp.__name__}.{name}") for name in EXTENSIONS}
    _fill(xp, extensions, backend, get_namespace)
    return xp


def _fill(
    xp: ModuleType, extensions: dict[str, ModuleType], backend: Backend, get_namespace: Function
) -> None:
    # A plugin that is absent or broken has no dispatcher that could complain later.
    listed_plugins(os.environ.get(VARIABLE, ""))
    inner = declared_view(xp)
    info, attributes = NamespaceInfo(backend, inner), backend.attributes()
    if needs_placing(backend) and callable(own_info := attributes.get(_INFO)):
        attributes = {**attributes, _INFO: functools.partial(PlacedInfo, backend, own_info)}
    ops, declared = resolve(backend, inner)

    def __array_namespace_info__() -> NamespaceInfo:
        """Return the object that describes this namespace's devices and dtypes."""
        return info

    def is_traced(x: Any) -> bool:
        return is_dynamo_tracing() or is_in_graph.get() or backend.is_traced(x)

    contents: dict[str, object] = {
        "__array_api_version__": API_VERSION,
        _INFO: __array_namespace_info__,
        # For the ops that lead to another namespace: on the host, or out of a pickle.
        "_get_namespace": get_namespace,
        "_backend_name": backend.name,
        "_take_checks_indices": backend.take_checks_indices,
        "_may_differentiate": backend.may_differentiate,
        "_is_traced": is_traced if backend.meets_dynamo else backend.is_traced,
        "linalg.LinAlgError": np.linalg.LinAlgError,
        **CONSTANTS,
        **{name: getattr(np, name) for name in FROM_NUMPY},
        **DTYPES,
        **extensions,
        **ops,
        **attributes,
    }
    contents = _numpy_objects(xp, backend, contents) | contents
    contents = {alias: contents[name] for alias, name in ALIASES.items()} | contents
    kept = {path: x for path, x in contents.items() if attributes.get(path, ...) is not None}
    declared = {path: f for path, f in declared.items() if f is not ops[path]}
    declared |= {alias: declared[name] for alias, name in ALIASES.items() if name in declared}
    for extension, module in {"": xp, **extensions}.items():
        members = _within(extension, kept)
        public = [name for name in members if name[0] != "_" or name.startswith("__array")]
        vars(module).update(members, _declared=_within(extension, declared), __all__=sorted(public))
        if backend.name == "numpy":
            _keep_ufuncs(module)
    if backend.holds_bfloat16:
        _offer_bfloat16(xp)
    if (name := backend.namespace_name) is not None:
        xp.__name__ = name


def _keep_ufuncs(module: ModuleType) -> None:
    """Have the names of ufuncs that a plugin can override give NumPy's own while it is off."""
    names = vars(module)
    ufuncs = {name: x for name, x in names.items() if isinstance(x, OverridableUfunc)}

    def __getattr__(name: str) -> Any:
        if name not in ufuncs:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return ufuncs[name].current()

    if ufuncs:
        names["_declared"].update(ufuncs)
        names.update(__getattr__=__getattr__, __dir__=lambda: [*names, *ufuncs])
        for name in ufuncs:
            del names[name]


def _offer_bfloat16(xp: ModuleType) -> None:
    """Have `xp.bfloat16` load ml_dtypes when it is first asked for."""
    names = vars(xp)
    look_further = names.get("__getattr__")

    def __getattr__(name: str) -> Any:
        if name == BFLOAT16:
            try:
                return names.setdefault(name, dtype_named(name).type)
            except ImportError as error:
                raise AttributeError(str(error)) from error
        if look_further is None:
            raise AttributeError(f"module {xp.__name__!r} has no attribute {name!r}")
        return look_further(name)

    names["__getattr__"] = __getattr__


def _within(extension: str, by_path: Mapping[str, object]) -> dict[str, object]:
    parts = ((path.rpartition("."), value) for path, value in by_path.items())
    return {name: value for (prefix, _, name), value in parts if prefix == extension}


def _numpy_objects(xp: Any, backend: Backend, ops: dict[str, object]) -> dict[str, object]:
    """Return `OBJECTS`: those of NumPy's names that are no functions, and depend on the backend."""
    if backend.name == "numpy":
        return {name: getattr(np, name) for name in OBJECTS}

    class OfThisBackend(type):
        def __instancecheck__(cls, value: object) -> bool:
            return backend_of(value) is backend and not getattr(value, "_is_scalar", False)

    class ndarray(metaclass=OfThisBackend):
        """Stands for the backend's arrays in `isinstance`. A call is one of `empty`."""

        def __new__(cls, shape: Any, dtype: Any = None) -> Any:
            return xp.empty(shape, dtype=own_dtype(xp, dtype))

        __class_getitem__: Any = classmethod(GenericAlias)

    windows = SimpleNamespace(sliding_window_view=ops["lib.stride_tricks.sliding_window_view"])
    return {**builders(xp), "lib": SimpleNamespace(stride_tricks=windows), "ndarray": ndarray}
