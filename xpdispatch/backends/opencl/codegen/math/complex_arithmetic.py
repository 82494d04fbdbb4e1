"""Complex products, quotients and roots, and the scaling that keeps them in range."""

from __future__ import annotations

import math
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.codegen.ir import Complex, Value, where
from xpdispatch.backends.opencl.codegen.math.formulas import isinf, isnan


class Format(NamedTuple):
    """The limits of a float type. Its finite numbers are below `2 ** max_exponent`."""

    digits: int
    max_exponent: int

    @property
    def epsilon(self) -> float:
        """The gap between 1 and the next number."""
        return 2.0 ** (1 - self.digits)

    @property
    def tiny(self) -> float:
        """The least normal number."""
        return 2.0 ** (2 - self.max_exponent)


FORMATS: Final = {"float": Format(24, 128), "double": Format(53, 1024)}


def copysign(magnitude: Value | float, sign: Value) -> Value:
    """Return a magnitude with another value's sign."""
    return sign.like(magnitude).call("copysign", sign)


def choose(condition: Value, a: Complex, b: Complex) -> Complex:
    """Choose `a` where a truth value is 1, and `b` elsewhere."""
    return Complex(where(condition, a.real, b.real), where(condition, a.imag, b.imag))


def constant(number: complex, like: Complex) -> Complex:
    """Return a number in the type of `like`."""
    return Complex(like.real.like(number.real), like.real.like(number.imag))


def is_zero(z: Complex) -> Value:
    """Test both parts for zero."""
    return z.real.eq(0) & z.imag.eq(0)


def has_nan(z: Complex) -> Value:
    """Test either part for NaN."""
    return isnan(z.real) | isnan(z.imag)


def has_infinity(z: Complex) -> Value:
    """Test either part for an infinity."""
    return isinf(z.real) | isinf(z.imag)


def magnitude(z: Complex) -> Value:
    """Return `abs(z)`."""
    return z.real.call("hypot", z.imag)


def larger_part(z: Complex) -> Value:
    """Return the greater magnitude of the two parts, or NaN if either is."""
    return abs(z.real).call("maximum", abs(z.imag))


def scaled(z: Complex, factor: Value | float) -> Complex:
    """Multiply by a real number."""
    return Complex(z.real * factor, z.imag * factor)


def safe_scale(z: Complex) -> Value:
    """Return a power of four that takes `z` clear of overflow and of the subnormals."""
    limits, size = FORMATS[z.real.type], larger_part(z)
    is_small = size < limits.tiny / limits.epsilon
    scale = where(is_small, size.like(4.0**limits.digits), 1)
    return where(size > 1 / limits.tiny, 0.25, scale)


def multiply(a: Complex, b: Complex) -> Complex:
    """Return `a * b`."""
    return Complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def divide(a: Complex, b: Complex) -> Complex:
    """Return `a / b` by Smith's method, whose infinities and NaNs are NumPy's."""
    scale_a, scale_b = safe_scale(a), safe_scale(b)
    (p, q), (c, d) = scaled(a, scale_a), scaled(b, scale_b)
    is_wide = abs(c) >= abs(d)
    large, small = where(is_wide, c, d), where(is_wide, d, c)
    ratio = small / large
    norm = large + small * ratio
    top = choose(
        is_wide, Complex(p + q * ratio, q - p * ratio), Complex(p * ratio + q, q * ratio - p)
    )
    quotient = scaled(Complex(top.real / norm, top.imag / norm), scale_b / scale_a)
    return choose(is_zero(b), scaled(a, math.inf), quotient)


def reciprocal(z: Complex) -> Complex:
    """Return `1 / z` by Smith's method, with the zeros and NaNs of NumPy's `reciprocal`."""
    scale = safe_scale(z)
    x, y = scaled(z, scale)
    is_wide = abs(x) >= abs(y)
    large, small = where(is_wide, x, y), where(is_wide, y, x)
    ratio = small / large
    norm = large + small * ratio
    real, imag = where(is_wide, 1, ratio), where(is_wide, ratio, 1)
    return scaled(Complex(real / norm, -imag / norm), scale)


def sign(z: Complex) -> Complex:
    """Return `z / abs(z)`, or 0 for 0."""
    x, y = safe = scaled(z, safe_scale(z))
    size = magnitude(safe)
    unit = Complex(x / size, y / size)
    axis = Complex(*(where(isinf(part), copysign(1, part), 0) for part in z))
    unit = choose(isinf(x) ^ isinf(y), axis, unit)
    unit = choose(has_nan(z), constant(complex(math.nan, math.nan), z), unit)
    return choose(is_zero(z), constant(0, z), unit)


def sqrt(z: Complex) -> Complex:
    """Return the root with no negative real part."""
    (x, y), scale = z, safe_scale(z)
    safe = scaled(z, scale)
    large = ((abs(safe.real) + magnitude(safe)) * 0.5).call("sqrt") / scale.call("sqrt")
    small = where(is_zero(z), 0, abs(y) / (large + large))
    large, small = (where(isinf(y), math.inf, part) for part in (large, small))
    return Complex(where(x < 0, small, large), copysign(where(x < 0, large, small), y))
