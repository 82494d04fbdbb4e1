"""Dask arrays as an xpdispatch backend, with chunks on the host or on each worker's device."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import Client

__all__ = ["attach"]


def attach(client: Client) -> None:
    """Give each present and future worker of a cluster its own OpenCL device, and let it spill.

    Moving an array to `"dask:opencl"` does this for the current client. Call it for any other,
    before that cluster holds OpenCL chunks. A second call changes nothing.
    """
    # Discovery imports this package, and must not import Dask.
    import dask

    from xpdispatch_dask._cluster import DeviceRoster, DeviceWorker

    # On a cluster Dask would choose its peer-to-peer method, which takes only NumPy's chunks.
    if dask.config.get("array.rechunk.method", None) is None:
        dask.config.set({"array.rechunk.method": "tasks"})
    for plugin in (DeviceRoster(), DeviceWorker()):
        client.register_plugin(plugin)
