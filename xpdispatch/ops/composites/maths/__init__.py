"""NumPy's mathematical functions. Where NumPy computes in float64, they take the widest float."""

from xpdispatch.ops.composites.maths import (  # noqa: F401
    calculus,
    elementwise,
    fft,
    histograms,
    linalg,
    partition,
    polynomials,
    products,
    signals,
    statistics,
)
