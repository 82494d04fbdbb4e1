"""The entry point. Every program that uses xpdispatch imports it, so it imports nothing more."""

from xpdispatch.plugin import Plugin, hookimpl

__all__ = ["xpdispatch_plugin"]


@hookimpl
def xpdispatch_plugin() -> Plugin:
    """Describe the backend."""
    return Plugin(
        "minimal",
        interface=2,
        backend="xpdispatch_minimal.backend:MinimalBackend",
        array_types=("xpdispatch_minimal.backend:Array",),
    )
