"""Tells Dask that our arrays can be its chunks, whichever of the two is imported first.

Dask leaves an operator to any array type that it has not been told of. It has no entry point for
this, and importing it would take longer than importing all of xpdispatch.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Final

_REGISTRY: Final = "dask.array.chunk_types"


class _RegisterOnImport:
    """Finds Dask's registry as Python would, and adds our type once it has been loaded."""

    def __init__(self, array_type: type) -> None:
        self._array_type = array_type

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _REGISTRY or (spec := PathFinder.find_spec(name, path, target)) is None:
            return None
        loader: Any = spec.loader
        load = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            load(module)
            if module.__name__ == _REGISTRY:  # An archive has one loader for all its modules.
                module.register_chunk_type(self._array_type)

        loader.exec_module = exec_module
        return spec


def register(array_type: type) -> None:
    """Tell Dask of an array type, now or when Dask is imported."""
    if _REGISTRY in sys.modules:
        importlib.import_module(_REGISTRY).register_chunk_type(array_type)
    else:
        sys.meta_path.insert(0, _RegisterOnImport(array_type))
