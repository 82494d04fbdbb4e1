"""The NumPy backend's entry point."""

from __future__ import annotations

from xpdispatch.plugin import Backend, BackendEntry, hookimpl


@hookimpl
def xpdispatch_backend() -> BackendEntry:
    """Describe the NumPy backend."""
    array_types = ("numpy.ndarray", "numpy.generic")
    return BackendEntry("numpy", _load, array_types, module="xpdispatch.numpy")


def _load() -> Backend:
    from xpdispatch.backends.numpy.backend import NumPyBackend

    return NumPyBackend()
