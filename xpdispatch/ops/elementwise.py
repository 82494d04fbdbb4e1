"""Ops that work on each element alone, with broadcasting and type promotion."""

from __future__ import annotations

import numpy as np

from xpdispatch.ops.declaration import elementwise
from xpdispatch.ops.dtype_rules import clip_rule, part_rule, round_rule
from xpdispatch.ops.types import Array


@elementwise(np.abs)
def abs(x: Array, /) -> Array:
    """Return the magnitude of `x`, which is real for complex `x`."""


@elementwise(np.acos)
def acos(x: Array, /) -> Array:
    """Return the inverse cosine, in radians."""


@elementwise(np.acosh)
def acosh(x: Array, /) -> Array:
    """Return the inverse hyperbolic cosine."""


@elementwise(np.add)
def add(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 + x2`."""


@elementwise(np.asin)
def asin(x: Array, /) -> Array:
    """Return the inverse sine, in radians."""


@elementwise(np.asinh)
def asinh(x: Array, /) -> Array:
    """Return the inverse hyperbolic sine."""


@elementwise(np.atan)
def atan(x: Array, /) -> Array:
    """Return the inverse tangent, in radians."""


@elementwise(np.atan2)
def atan2(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the angle of the point `(x2, x1)`, from -pi to pi."""


@elementwise(np.atanh)
def atanh(x: Array, /) -> Array:
    """Return the inverse hyperbolic tangent."""


@elementwise(np.bitwise_and)
def bitwise_and(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 & x2`."""


@elementwise(np.bitwise_invert)
def bitwise_invert(x: Array, /) -> Array:
    """Return `~x`."""


@elementwise(np.bitwise_left_shift)
def bitwise_left_shift(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 << x2`."""


@elementwise(np.bitwise_or)
def bitwise_or(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 | x2`."""


@elementwise(np.bitwise_right_shift)
def bitwise_right_shift(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 >> x2`, keeping the sign."""


@elementwise(np.bitwise_xor)
def bitwise_xor(x1: Array | int, x2: Array | int, /) -> Array:
    """Return `x1 ^ x2`."""


@elementwise(np.ceil)
def ceil(x: Array, /) -> Array:
    """Return the least whole number not below `x`."""


@elementwise(clip_rule)
def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """Return `x` limited to the bounds that are given. NaN in any of the three gives NaN."""


@elementwise(np.conj)
def conj(x: Array, /) -> Array:
    """Return the complex conjugate."""


@elementwise(np.copysign)
def copysign(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the magnitude of `x1` with the sign bit of `x2`."""


@elementwise(np.cos)
def cos(x: Array, /) -> Array:
    """Return the cosine of `x` radians."""


@elementwise(np.cosh)
def cosh(x: Array, /) -> Array:
    """Return the hyperbolic cosine."""


@elementwise(np.divide)
def divide(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 / x2`."""


@elementwise(np.equal)
def equal(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 == x2`."""


@elementwise(np.exp)
def exp(x: Array, /) -> Array:
    """Return `e ** x`."""


@elementwise(np.expm1)
def expm1(x: Array, /) -> Array:
    """Return `exp(x) - 1`, accurately near zero."""


@elementwise(np.floor)
def floor(x: Array, /) -> Array:
    """Return the greatest whole number not above `x`."""


@elementwise(np.floor_divide)
def floor_divide(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 // x2`, the quotient rounded down."""


@elementwise(np.greater)
def greater(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 > x2`."""


@elementwise(np.greater_equal)
def greater_equal(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 >= x2`."""


@elementwise(np.hypot)
def hypot(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `sqrt(x1**2 + x2**2)` without overflowing."""


@elementwise(part_rule)
def imag(x: Array, /) -> Array:
    """Return the imaginary part."""


@elementwise(np.isfinite)
def isfinite(x: Array, /) -> Array:
    """Return whether `x` is neither infinite nor NaN."""


@elementwise(np.isinf)
def isinf(x: Array, /) -> Array:
    """Return whether `x`, or either part of it, is infinite."""


@elementwise(np.isnan)
def isnan(x: Array, /) -> Array:
    """Return whether `x`, or either part of it, is NaN."""


@elementwise(np.less)
def less(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 < x2`."""


@elementwise(np.less_equal)
def less_equal(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 <= x2`."""


@elementwise(np.log)
def log(x: Array, /) -> Array:
    """Return the natural logarithm."""


@elementwise(np.log10)
def log10(x: Array, /) -> Array:
    """Return the logarithm to base 10."""


@elementwise(np.log1p)
def log1p(x: Array, /) -> Array:
    """Return `log(1 + x)`, accurately near zero."""


@elementwise(np.log2)
def log2(x: Array, /) -> Array:
    """Return the logarithm to base 2."""


@elementwise(np.logaddexp)
def logaddexp(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `log(exp(x1) + exp(x2))` without overflowing."""


@elementwise(np.logical_and)
def logical_and(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return whether both are true."""


@elementwise(np.logical_not)
def logical_not(x: Array, /) -> Array:
    """Return whether `x` is false."""


@elementwise(np.logical_or)
def logical_or(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return whether either is true."""


@elementwise(np.logical_xor)
def logical_xor(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return whether exactly one is true."""


@elementwise(np.maximum)
def maximum(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the greater of the two, or NaN if either is NaN."""


@elementwise(np.minimum)
def minimum(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the lesser of the two, or NaN if either is NaN."""


@elementwise(np.multiply)
def multiply(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 * x2`."""


@elementwise(np.negative)
def negative(x: Array, /) -> Array:
    """Return `-x`."""


@elementwise(np.nextafter)
def nextafter(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the float next to `x1` in the direction of `x2`."""


@elementwise(np.not_equal)
def not_equal(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 != x2`."""


@elementwise(np.positive)
def positive(x: Array, /) -> Array:
    """Return `+x`, a copy."""


@elementwise(np.pow)
def pow(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 ** x2`."""


@elementwise(part_rule)
def real(x: Array, /) -> Array:
    """Return the real part."""


@elementwise(np.reciprocal)
def reciprocal(x: Array, /) -> Array:
    """Return `1 / x`."""


@elementwise(np.remainder)
def remainder(x1: Array | float, x2: Array | float, /) -> Array:
    """Return `x1 % x2`, which has the sign of `x2`."""


@elementwise(round_rule)
def round(x: Array, /) -> Array:
    """Return the nearest whole number, and the even one at a tie."""


@elementwise(np.sign)
def sign(x: Array, /) -> Array:
    """Return `x / abs(x)`: -1 or 1 for real `x`, and 0 at zero."""


@elementwise(np.signbit)
def signbit(x: Array, /) -> Array:
    """Return whether the sign bit is set, as it is in -0.0."""


@elementwise(np.sin)
def sin(x: Array, /) -> Array:
    """Return the sine of `x` radians."""


@elementwise(np.sinh)
def sinh(x: Array, /) -> Array:
    """Return the hyperbolic sine."""


@elementwise(np.sqrt)
def sqrt(x: Array, /) -> Array:
    """Return the square root with a non-negative real part."""


@elementwise(np.square)
def square(x: Array, /) -> Array:
    """Return `x * x`."""


@elementwise(np.subtract)
def subtract(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return `x1 - x2`."""


@elementwise(np.tan)
def tan(x: Array, /) -> Array:
    """Return the tangent of `x` radians."""


@elementwise(np.tanh)
def tanh(x: Array, /) -> Array:
    """Return the hyperbolic tangent."""


@elementwise(np.trunc)
def trunc(x: Array, /) -> Array:
    """Return `x` rounded toward zero."""
