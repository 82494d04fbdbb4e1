"""The Array API namespace of OpenCL arrays."""

from xpdispatch.plugin import namespace as _namespace

_namespace("opencl")
