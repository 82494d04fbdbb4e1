"""Which backend an array belongs to. The answer needs no namespace."""

from __future__ import annotations

import numpy as np

from xpdispatch._core.backend import Backend
from xpdispatch._core.nesting import flatten, is_nested
from xpdispatch._plugins.discovery import load_backend, owner_of

PYTHON_SCALARS = (bool, int, float, complex, type(None))

_by_type: dict[type, Backend] = {}


def backend_of(x: object) -> Backend | None:
    """Return the backend of an array or NumPy scalar, and None for anything else."""
    cls = type(x)
    if cls in _by_type:
        return _by_type[cls]
    if cls in PYTHON_SCALARS or cls is str:
        return None
    if (owner := owner_of(cls)) is not None:
        own = load_backend(owner)
        if not isinstance(x, np.generic):
            _by_type[cls] = own
        return own

    from xpdispatch._core.foreign import adopt

    adopted = adopt(x)
    # `__array_namespace__` may answer differently for each instance, as a wrapper's does.
    if adopted is not None and not hasattr(cls, "__array_namespace__"):
        _by_type[cls] = adopted
    return adopted


def backends_in(value: object) -> dict[Backend, None]:
    """Return, in order, the backends of the arrays in nested containers."""
    found: dict[Backend, None] = {}
    for leaf in flatten(value)[0] if is_nested(value) else (value,):
        if not isinstance(leaf, np.generic) and (backend := backend_of(leaf)) is not None:
            found[backend] = None
    return found


def known_backend(cls: type) -> Backend | None:
    """Return the backend of an array type that has been seen before, and None otherwise."""
    return _by_type.get(cls)


def register_type(cls: type, backend: Backend) -> None:
    """Give a backend to an array type that no plugin owns."""
    _by_type[cls] = backend


def type_name(x: object) -> str:
    """Name the type of `x` with its module, since many are called Array or Device."""
    cls = type(x)
    return f"{cls.__module__}.{cls.__qualname__}".removeprefix("builtins.")


def conversion_of(x: object) -> str:
    """Return the call that makes an ndarray of something that is no array."""
    if hasattr(x, "toarray"):  # SciPy's sparse ones, which `asarray` would wrap as one object.
        return "x.toarray()"
    if hasattr(x, "to_numpy"):  # As in pandas, xarray and Polars.
        return "x.to_numpy()"
    return "numpy.asarray(x)"
