"""A namespace as its own ops see it, without the further ways of calling that users get."""

from __future__ import annotations

from types import ModuleType
from typing import Any

import numpy as np

from xpdispatch.ops.dtypes import BFLOAT16, DTYPES


def declared_view(xp: ModuleType) -> Any:
    """Return a module with the names of `xp`, which may still be empty.

    Its ops are those that `Backend.present` was given, or the backend's `corrections` of them, and
    a NumPy scalar type is its dtype.
    """
    view = ModuleType(xp.__name__)

    def look_up(name: str) -> Any:
        value = vars(xp).get("_declared", {}).get(name) or getattr(xp, name)
        if isinstance(value, ModuleType):
            value = declared_view(value)
        elif (
            name in (*DTYPES, BFLOAT16)
            and isinstance(value, type)
            and issubclass(value, np.generic)
        ):
            value = np.dtype(value)
        return vars(view).setdefault(name, value)

    vars(view)["__getattr__"] = look_up
    return view
