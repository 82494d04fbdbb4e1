"""The kernels under NumPy's functions. The core checks their arguments, and calls these hooks."""

from xpdispatch.backends.opencl.ops.numerics import convolve, counting, interp  # noqa: F401
