"""The Array API namespace of OpenCL arrays."""

from xpdispatch._namespace import fill_namespace as _fill_namespace

_fill_namespace(__name__, "opencl")
