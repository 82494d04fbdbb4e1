"""Backends made on the spot for arrays that no plugin owns but array-api-compat knows."""

from __future__ import annotations

import array_api_compat

from xpdispatch._core.backend import Backend
from xpdispatch._core.compat import CompatBackend

_adopted: dict[int, Backend] = {}


def adopt(x: object) -> Backend | None:
    """Return the backend of a foreign array; None for no array."""
    if isinstance(x, type) or not array_api_compat.is_array_api_obj(x):
        return None
    source = array_api_compat.array_namespace(x)
    # By identity, since a namespace need not be hashable. The backend keeps it alive.
    if id(source) not in _adopted:
        _adopted.setdefault(id(source), CompatBackend(source))
    return _adopted[id(source)]
