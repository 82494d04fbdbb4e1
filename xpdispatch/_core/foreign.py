"""Backends made on the spot for arrays that no plugin owns but array-api-compat knows."""

from __future__ import annotations

from types import ModuleType

import array_api_compat

from xpdispatch._core.backend import Backend
from xpdispatch._core.compat import CompatBackend
from xpdispatch._core.namespace import new_namespace

_adopted: dict[int, tuple[ModuleType, Backend]] = {}


def adopt(x: object) -> tuple[ModuleType, Backend] | None:
    """Return the completed namespace and the backend of a foreign array; None for no array."""
    if isinstance(x, type) or not array_api_compat.is_array_api_obj(x):
        return None
    source = array_api_compat.array_namespace(x)
    # By identity, since a namespace need not be hashable. The backend keeps it alive.
    if id(source) not in _adopted:
        backend = CompatBackend(source)
        _adopted.setdefault(id(source), (new_namespace(backend), backend))
    return _adopted[id(source)]
