"""The array libraries that are backends with no plugin, whenever they are installed."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import NamedTuple


class Library(NamedTuple):
    """A library whose package has the backend's name."""

    backend: str
    array_types: tuple[str, ...]
    requirement: str
    """What to give to `pip install`."""


LIBRARIES = {
    "array_api_strict": Library(
        "StrictBackend", ("array_api_strict._array_object:Array",), "array-api-strict"
    ),
    "cupy": Library("CuPyBackend", ("cupy:ndarray",), "cupy-cuda12x"),
    "dask": Library("DaskBackend", ("dask.array:Array",), "'dask[array]'"),
    "jax": Library("JaxBackend", ("jax:Array", "jax.core:Tracer"), "jax"),
    "torch": Library("TorchBackend", ("torch:Tensor",), "torch"),
}


def is_installed(name: str) -> bool:
    """Return whether a library can be imported, without importing it."""
    if name in sys.modules:
        return sys.modules[name] is not None
    # A folder that only happens to have the name gives a spec with no origin.
    return getattr(find_spec(name), "origin", None) is not None
