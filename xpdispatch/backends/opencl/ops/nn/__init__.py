"""The `nn` extension's own ops."""

from xpdispatch.backends.opencl.ops.nn import conv, pooling, scatter_add  # noqa: F401
