"""The entry point. Importing it imports nothing of Dask."""

from xpdispatch.plugin import Plugin, hookimpl


@hookimpl
def xpdispatch_plugin() -> Plugin:
    """Describe the Dask backend."""
    backend = "xpdispatch_dask._backend:DaskBackend"
    return Plugin("dask", interface=2, backend=backend, array_types=("dask.array:Array",))
