"""Reading and writing by keys: integers and slices, arrays of indices, and masks."""

from xpdispatch.backends.opencl.ops.indexing import gather, nonzero, updates  # noqa: F401
