"""From arrays, or a backend's name, to a namespace."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from xpdispatch._core.backend import Backend
from xpdispatch._core.nesting import flatten, is_nested
from xpdispatch._plugins.discovery import find_plugin, load_backend, owner_of

_PYTHON_SCALARS = (bool, int, float, complex, type(None))

_by_name: dict[str, ModuleType] = {}
# Scalar types never enter this one, so a hit for every argument settles a call.
_by_type: dict[type, ModuleType] = {}
_backends: dict[ModuleType, Backend] = {}


def get_namespace(*arrays: object, backend: str | None = None) -> Any:
    """Return the Array API namespace of the arrays' backend, or of the backend named.

    Python scalars and `None` are skipped, and so are NumPy scalars beside another array.

    Raises:
        TypeError: There is no array, or the arrays belong to different backends.
    """
    if backend is not None:
        return _named(backend, arrays)
    found = None
    for x in arrays:
        xp = _by_type.get(type(x))
        if xp is None and type(x) in _PYTHON_SCALARS:
            continue
        if xp is None or (xp is not found and found is not None):
            return _common_namespace(arrays)
        found = xp
    return found or _common_namespace(arrays)


def namespace(name: str) -> Any:
    """Return the namespace of the backend `name`, building it on the first call."""
    if name in _by_name:
        return _by_name[name]
    from xpdispatch._core.namespace import fill_package, new_namespace

    module = find_plugin(name, with_backend=True).module
    backend = load_backend(name)
    if module is None:
        xp = new_namespace(backend)
    else:
        # The package calls back here, and so is filled while other threads wait for its import.
        xp = importlib.import_module(module)
        if name not in _by_name:
            fill_package(xp, backend)
    _backends[xp] = backend
    return _by_name.setdefault(name, xp)


def backend_of(x: object) -> Backend | None:
    """Return the backend of an array or NumPy scalar, and None for anything else."""
    xp = _namespace_of(x)
    return None if xp is None else _backends[xp]


def backends_in(value: object) -> dict[Backend, None]:
    """Return, in order, the backends of the arrays in nested containers."""
    found: dict[Backend, None] = {}
    for leaf in flatten(value)[0] if is_nested(value) else (value,):
        if not isinstance(leaf, np.generic) and (backend := backend_of(leaf)) is not None:
            found[backend] = None
    return found


def known_backend(cls: type) -> Backend | None:
    """Return the backend of an array type that has been seen before, and None otherwise."""
    return _backends[_by_type[cls]] if cls in _by_type else None


def _namespace_of(x: object) -> ModuleType | None:
    cls = type(x)
    if cls in _by_type:
        return _by_type[cls]
    if cls in _PYTHON_SCALARS or cls is str:
        return None
    if (owner := owner_of(cls)) is not None:
        xp: ModuleType = namespace(owner)
        if not isinstance(x, np.generic):
            _by_type[cls] = xp
        return xp

    from xpdispatch._core.foreign import adopt

    if (adopted := adopt(x)) is None:
        return None
    xp, _backends[xp] = adopted
    # `__array_namespace__` may answer differently for each instance, as a wrapper's does.
    if not hasattr(cls, "__array_namespace__"):
        _by_type[cls] = xp
    return xp


def _common_namespace(values: Sequence[object]) -> ModuleType:
    arrays = [x for x in values if not isinstance(x, (*_PYTHON_SCALARS, np.generic))]
    arrays = arrays or [x for x in values if isinstance(x, np.generic)]
    found: dict[ModuleType, object] = {}
    for x in arrays:
        xp = _namespace_of(x)
        if xp is None:
            raise TypeError(
                f"get_namespace: {type_name(x)} is not an array of any known backend. "
                "Make one with numpy.asarray, and move it with xpdispatch.to_device."
            )
        found.setdefault(xp, x)
    if len(found) == 1:
        return next(iter(found))
    if found:
        raise TypeError(
            f"get_namespace: {' and '.join(map(type_name, found.values()))} belong to "
            "different backends. Bring them together with xpdispatch.to_device(x, device)."
        )
    raise TypeError(
        f"get_namespace: no array among the arguments ({', '.join(map(type_name, values))}). "
        "Pass one, made by numpy.asarray or xpdispatch.to_device, or name a backend with "
        "backend='numpy'."
    )


def _named(name: str, arrays: Sequence[object]) -> Any:
    if arrays:
        raise TypeError(f"get_namespace: got both arrays and backend={name!r}. Pass only one.")
    if not isinstance(name, str):
        raise TypeError(f"get_namespace: backend is {name!r}. Pass a name such as 'opencl'.")
    if ":" in name:
        raise ValueError(
            f"get_namespace: {name!r} names a device, not a backend. "
            f"Use `with xpdispatch.use_device({name!r}) as xp`."
        )
    try:
        return namespace(name.lower())
    except ValueError as error:
        raise ValueError(f"get_namespace: {error}") from None


def type_name(x: object) -> str:
    """Name the type of `x` with its module, since many are called Array or Device."""
    cls = type(x)
    return f"{cls.__module__}.{cls.__qualname__}".removeprefix("builtins.")
