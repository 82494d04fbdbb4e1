"""The `nn` extension's own ops."""

from xpdispatch.backends.opencl.ops.nn import attention, conv, pooling, scatter_add, templates  # noqa: F401
