"""The NumPy backend's entry point."""

from __future__ import annotations

from xpdispatch.plugin import Plugin, hookimpl


@hookimpl
def xpdispatch_plugin() -> Plugin:
    """Describe the NumPy backend."""
    return Plugin(
        "numpy",
        interface=2,
        backend="xpdispatch.backends.numpy.backend:NumPyBackend",
        array_types=("numpy:ndarray", "numpy:generic"),
        module="xpdispatch.numpy",
    )
