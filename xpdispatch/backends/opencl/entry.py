"""The OpenCL backend's entry point. Importing it imports nothing of OpenCL."""

from __future__ import annotations

import importlib.util

from xpdispatch.plugin import Backend, Plugin, hookimpl


@hookimpl
def xpdispatch_plugin() -> Plugin:
    """Describe the OpenCL backend."""
    return Plugin(
        "opencl",
        interface=2,
        backend=f"{__name__}:_load",
        array_types=("xpdispatch.backends.opencl.array:Array",),
        module="xpdispatch.opencl",
    )


def _load() -> Backend:
    if importlib.util.find_spec("pyopencl") is None:
        raise ModuleNotFoundError(
            "The OpenCL backend needs pyopencl, which comes with the [opencl] extra. "
            "Install it with: pip install './path/to/xpdispatch[opencl]'",
            name="pyopencl",
        )
    from xpdispatch.backends.opencl.backend import OpenCLBackend

    return OpenCLBackend()
