"""The Array API namespace of NumPy arrays."""

from xpdispatch.plugin import namespace as _namespace

_namespace("numpy")
