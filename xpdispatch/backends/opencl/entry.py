"""The OpenCL backend's entry point. Importing it imports nothing of OpenCL."""

from __future__ import annotations

import importlib.util

from xpdispatch.plugin import Backend, BackendEntry, hookimpl


@hookimpl
def xpdispatch_backend() -> BackendEntry:
    """Describe the OpenCL backend."""
    array_types = ("xpdispatch.backends.opencl.array.Array",)
    return BackendEntry("opencl", _load, array_types, module="xpdispatch.opencl")


def _load() -> Backend:
    if importlib.util.find_spec("pyopencl") is None:
        raise ModuleNotFoundError(
            "The OpenCL backend needs pyopencl, which comes with the [opencl] extra. "
            "Install it with: pip install './path/to/xpdispatch[opencl]'",
            name="pyopencl",
        )
    from xpdispatch.backends.opencl.backend import OpenCLBackend

    return OpenCLBackend()
