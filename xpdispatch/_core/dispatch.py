"""From arrays, or a backend's name, to a namespace."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from xpdispatch._core.backend import Backend
from xpdispatch._core.dynamo import is_dynamo_tracing, while_tracing
from xpdispatch._core.owners import (
    PYTHON_SCALARS,
    backend_of,
    conversion_of,
    known_backend,
    register_type,
    type_name,
)
from xpdispatch._core.placement import as_default, backend_name, resolve_device
from xpdispatch._plugins.discovery import (
    backend_names,
    find_plugin,
    load_backend,
    loaded_backends,
    owner_of,
)

if TYPE_CHECKING:
    from xpdispatch.typing import Array, Namespace

A = TypeVar("A", bound="Array")

_by_name: dict[str, ModuleType] = {}
# Scalar types never enter this one, so a hit for every argument settles a call.
_by_type: dict[type, ModuleType] = {}
_adopted: dict[Backend, ModuleType] = {}
_for_dynamo = ModuleType("namespaces")


@overload
def get_namespace(
    x: np.ndarray[Any, Any], /, *arrays: object
) -> Namespace[np.ndarray[Any, Any]]: ...
@overload
def get_namespace(x: A, /, *arrays: object) -> Namespace[A]: ...
@overload
def get_namespace(*arrays: object, backend: str | None = None) -> Namespace: ...
def get_namespace(*arrays: object, backend: str | None = None) -> Any:
    """Return the Array API namespace of the arrays' backend, or of the backend named.

    Python scalars and `None` are skipped, and so are NumPy scalars beside another array.

    Raises:
        TypeError: There is no array, or the arrays belong to different backends.
    """
    is_traced = "torch._dynamo" in sys.modules and is_dynamo_tracing()  # Spares most a call.
    if is_traced and (name := _name_for_dynamo(backend, *[type(x) for x in arrays])):
        return getattr(_for_dynamo, name)
    if backend is not None:
        return _named(backend, arrays)
    found = None
    for x in arrays:
        xp = _by_type.get(type(x))
        if xp is None and type(x) in PYTHON_SCALARS:
            continue
        if xp is None or (xp is not found and found is not None):
            return _common_namespace(arrays)
        found = xp
    return found or _common_namespace(arrays)


@contextmanager
def use_device(spec: object) -> Iterator[Namespace]:
    """Yield the namespace of the device's backend, with that device as its default."""
    device = resolve_device("use_device", spec)
    xp = namespace(device.backend)
    with as_default(device):
        yield xp


def namespace(name: str) -> Any:
    """Return the namespace of the backend `name`, building it on the first call."""
    if name in _by_name:
        return _by_name[name]
    from xpdispatch._core.namespace import fill_package, new_namespace

    module = find_plugin(name, with_backend=True).module
    backend = load_backend(name)
    if module is None:
        xp = new_namespace(backend, get_namespace)
    else:
        # The package calls back here, and so is filled while other threads wait for its import.
        xp = importlib.import_module(module)
        if name not in _by_name:
            fill_package(xp, backend, get_namespace)
    return _by_name.setdefault(name, xp)


@while_tracing
def _name_for_dynamo(backend: str | None, *types: type) -> str:
    """Put a namespace in `_for_dynamo`, and return its name. It is empty for an unusual call."""
    names = {owner_of(cls) for cls in types if not issubclass(cls, (*PYTHON_SCALARS, np.generic))}
    name = backend if not types else names.pop() if len(names) == 1 and backend is None else None
    if name is None or name not in backend_names():
        return ""
    setattr(_for_dynamo, name, namespace(name))
    return name


def _namespace_of(x: object) -> ModuleType | None:
    if (backend := backend_of(x)) is None:
        return None
    xp: ModuleType
    if backend in loaded_backends():
        xp = namespace(backend.name)
    else:
        xp = _adopted.get(backend) or _adopt(backend)
    if known_backend(type(x)) is backend:
        _by_type[type(x)] = xp
    return xp


def register_wrapper(array_type: type, backend: Backend, xp: ModuleType) -> None:
    """Make known an array type that no plugin owns, with its backend and namespace."""
    register_type(array_type, backend)
    _by_type[array_type] = _adopted[backend] = xp


def _adopt(backend: Backend) -> ModuleType:
    from xpdispatch._core.namespace import new_namespace

    return _adopted.setdefault(backend, new_namespace(backend, get_namespace))


def _common_namespace(values: Sequence[object]) -> ModuleType:
    arrays = [x for x in values if not isinstance(x, (*PYTHON_SCALARS, np.generic))]
    arrays = arrays or [x for x in values if isinstance(x, np.generic)]
    found: dict[ModuleType, object] = {}
    for x in arrays:
        xp = _namespace_of(x)
        if xp is None:
            raise TypeError(
                f"get_namespace: {type_name(x)} is not an array of any known backend. "
                f"Make one with {conversion_of(x)}, and move it with xpdispatch.to_device."
            )
        found.setdefault(xp, x)
    for xp in [*found]:  # Under `grad` and `vmap`, plain arrays mix with those that wrap them.
        found.pop(vars(xp).get("_wraps"), None)  # type: ignore[arg-type]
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
        return namespace(backend_name(name))
    except ValueError as error:
        raise ValueError(f"get_namespace: {error}") from None
