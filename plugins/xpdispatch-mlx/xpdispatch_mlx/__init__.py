"""The entry point. Every program that uses xpdispatch imports it, so it imports nothing more."""

from xpdispatch.plugin import Plugin, hookimpl

__all__ = ["xpdispatch_plugin"]


@hookimpl
def xpdispatch_plugin() -> Plugin:
    """Describe the backend."""
    return Plugin(
        "mlx",
        interface=2,
        backend="xpdispatch_mlx._backend:MLXBackend",
        array_types=("mlx.core:array",),
    )
