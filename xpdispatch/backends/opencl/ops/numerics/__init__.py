"""The kernels under NumPy's functions, and under the hooks that the core calls for them."""

from xpdispatch.backends.opencl.ops.numerics import convolve, counting, divisors, exponents, interp  # noqa: F401
