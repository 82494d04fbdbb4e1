"""Complex exponentials, logarithms, powers, and the trigonometric family.

The inverse functions and `tanh` use Kahan's formulas, which are right on both sides of a
branch cut because they keep the sign of a zero.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final, TypeAlias

from xpdispatch.backends.opencl.codegen.ir import Complex, Value, where
from xpdispatch.backends.opencl.codegen.math.complex_arithmetic import (
    FORMATS,
    choose,
    constant,
    copysign,
    is_zero,
    larger_part,
    magnitude,
    multiply,
    reciprocal,
    safe_scale,
    scaled,
    sqrt,
)
from xpdispatch.backends.opencl.codegen.math.formulas import isfinite, isinf, isnan

Unary: TypeAlias = Callable[[Complex], Complex]

_LN2: Final = math.log(2)

_WHOLE_POWERS: Final = 100
"""Whole exponents below this are multiplied out, as in NumPy, so `1j ** 2` is exactly -1."""


def _exp_limit(x: Value) -> int:
    """Return the greatest whole number whose exponential is finite."""
    return int(FORMATS[x.type].max_exponent * _LN2)


def _exp_factors(x: Value) -> tuple[Value, Value, Value]:
    """Split `exp(x)`, which may overflow where its product with a sine does not."""
    limit = _exp_limit(x)
    first, second = (where(x > n * limit, x.like(math.exp(limit)), 1) for n in (1, 2))
    rest = x - where(x > 2 * limit, 2 * limit, where(x > limit, x.like(limit), 0))
    return first, second, rest.call("exp")


def _cis(z: Complex) -> tuple[Value, Value]:
    """Return the imaginary part's cosine and sine. An infinite real part outweighs no angle."""
    x, y = z
    return where(isinf(x) & ~isfinite(y), 1, y.call("cos")), y.call("sin")


def exp(z: Complex) -> Complex:
    """Return `e ** z`."""
    (x, y), (cos, sin), (first, second, rest) = z, _cis(z), _exp_factors(z.real)
    is_real = y.eq(0) | (x.eq(-math.inf) & ~isfinite(y))
    imag = where(is_real, copysign(0, y), sin * first * second * rest)
    return Complex(cos * first * second * rest, imag)


def expm1(z: Complex) -> Complex:
    """Return `e ** z - 1`."""
    (x, y), whole = z, exp(z)
    half_sine = (y * 0.5).call("sin")
    near = x.call("expm1") * y.call("cos") - 2 * half_sine * half_sine + 0
    return Complex(where(abs(x) < 1, near, whole.real - 1), whole.imag)


def _hyperbolic_products(x: Value, for_cosh: Value, for_sinh: Value) -> tuple[Value, Value]:
    """Return `cosh(x) * for_cosh` and `sinh(x) * for_sinh`."""
    first, second, rest = _exp_factors(abs(x))
    is_large = abs(x) > _exp_limit(x)
    first = where(is_large, first * 0.5, 1)
    even = where(is_large, rest, x.call("cosh"))
    odd = where(is_large, copysign(rest, x), x.call("sinh"))
    return for_cosh * first * second * even, for_sinh * first * second * odd


def cosh(z: Complex) -> Complex:
    """Return the hyperbolic cosine."""
    x, y = z
    real, imag = _hyperbolic_products(x, *_cis(z))
    is_real = y.eq(0) | (x.eq(0) & ~isfinite(y))
    return Complex(real, where(is_real, copysign(0, x) * copysign(0, y), imag))


def sinh(z: Complex) -> Complex:
    """Return the hyperbolic sine."""
    (x, y), (cos, sin) = z, _cis(z)
    imag, real = _hyperbolic_products(x, sin, cos)
    return Complex(where(x.eq(0) & ~isfinite(y), x, real), where(y.eq(0), y, imag))


def tanh(z: Complex) -> Complex:
    """Return the hyperbolic tangent."""
    x, y = z
    tan, odd = y.call("tan"), x.call("sinh")
    secant2 = 1 + tan * tan
    norm = 1 + secant2 * odd * odd
    near = Complex(secant2 * x.call("cosh") * odd / norm, tan / norm)
    decay = (-abs(x)).call("exp")
    far = Complex(where(isfinite(y), copysign(1, x), math.nan), 4 * tan / secant2 * decay * decay)
    real, imag = choose(abs(x) > 0.4 * FORMATS[x.type].digits, far, near)
    finite = Complex(where(x.eq(0), x, real), where(y.eq(0), y, imag))
    return choose(isinf(x), Complex(copysign(1, x), copysign(0, y)), finite)


def _plus_squares(start: Value, z: Complex) -> Value:
    """Return `start + abs(z) ** 2`, summed in twice the precision."""
    squares = [part * part for part in z]
    errors = [part.call("fma", part, -square) for part, square in zip(z, squares, strict=True)]
    total, lost = start, start.like(0)
    for term in squares + errors:
        before, total = total, total + term
        taken = total - before
        lost = lost + ((before - (total - taken)) + (term - taken))
    return total + lost


def _log_magnitude(z: Complex) -> Value:
    scale = safe_scale(z)
    return magnitude(scaled(z, scale)).call("log") - scale.call("log")


def _log(z: Complex, excess: Value) -> Complex:
    """Return the logarithm, given `abs(z) ** 2 - 1` for use near the unit circle."""
    is_near = (excess > -0.5) & (excess < 3)
    real = where(is_near, excess.call("log1p") * 0.5, _log_magnitude(z))
    return Complex(real, z.imag.call("atan2", z.real))


def log(z: Complex) -> Complex:
    """Return the natural logarithm."""
    return _log(z, _plus_squares(z.real.like(-1), z))


def log1p(z: Complex) -> Complex:
    """Return `log(1 + z)`."""
    return _log(Complex(1 + z.real, z.imag), _plus_squares(2 * z.real, z))


def _whole_power(z: Complex, count: Value) -> Complex:
    result = choose(count & 1, z, constant(1, z))
    for bit in range(1, _WHOLE_POWERS.bit_length()):
        z = multiply(z, z)
        result = choose(count >> bit & 1, multiply(result, z), result)
    return result


def power(a: Complex, b: Complex) -> Complex:
    """Return `a ** b`."""
    whole = _whole_power(a, abs(b.real).to("int"))
    size = larger_part(whole)
    is_whole = b.imag.eq(0) & b.real.eq(b.real.call("rint")) & (abs(b.real) < _WHOLE_POWERS)
    is_whole &= isfinite(size) & (size >= FORMATS[size.type].tiny)
    whole = choose(b.real < 0, reciprocal(whole), whole)
    result = choose(is_whole, whole, exp(multiply(b, log(a))))
    of_zero = where(b.real > 0, size.like(0), math.nan)
    result = choose(b.real.eq(1) & b.imag.eq(0), a, result)
    result = choose(is_zero(a), Complex(of_zero, of_zero), result)
    return choose(is_zero(b), constant(1, a), result)


def _is_far(z: Complex) -> Value:
    """Test for a number beside which 1 is lost."""
    limit = 1 / FORMATS[z.real.type].epsilon
    return (abs(z.real) > limit) | (abs(z.imag) > limit)


def _roots(z: Complex) -> tuple[Complex, Complex]:
    return sqrt(Complex(1 - z.real, -z.imag)), sqrt(Complex(1 + z.real, z.imag))


def asin(z: Complex) -> Complex:
    """Return the inverse sine."""
    (x, y), (minus, plus), is_far = z, _roots(z), _is_far(z)
    adjacent = where(is_far, abs(y), minus.real * plus.real - minus.imag * plus.imag)
    near = (minus.real * plus.imag - minus.imag * plus.real).call("asinh")
    imag = copysign(where(is_far, _log_magnitude(z) + _LN2, near), y)
    return Complex(where(x.eq(0), x, x.call("atan2", adjacent)), imag)


def acos(z: Complex) -> Complex:
    """Return the inverse cosine."""
    (x, y), (minus, plus), is_far = z, _roots(z), _is_far(z)
    angle = where(is_far, abs(y), minus.real).call("atan2", where(is_far, x, plus.real))
    return Complex(where(x.eq(0), math.pi / 2, where(is_far, angle, 2 * angle)), -asin(z).imag)


def acosh(z: Complex) -> Complex:
    """Return the inverse hyperbolic cosine."""
    angle, size = acos(z)
    return Complex(abs(size), copysign(angle, z.imag))


def atanh(z: Complex) -> Complex:
    """Return the inverse hyperbolic tangent."""
    x, y = abs(z.real), z.imag
    gap, is_far = 1 - x, _is_far(z)
    real = (4 * x / (gap * gap + y * y)).call("log1p") * 0.25
    is_by_pole = x.eq(1) & (abs(y) < FORMATS[x.type].epsilon)
    real = where(is_by_pole, (_LN2 - abs(y).call("log")) * 0.5, real)
    half_size = magnitude(scaled(z, 0.5))
    real = where(is_far, x * 0.25 / half_size / half_size, real)
    real = where(isinf(x) | isinf(y) | x.eq(0), 0, real)
    imag = (2 * y).call("atan2", gap * (1 + x) - y * y) * 0.5
    imag = where(isinf(y) | (is_far & ~isnan(x + y)), copysign(math.pi / 2, y), imag)
    return Complex(copysign(real, z.real), imag)


def cos(z: Complex) -> Complex:
    """Return the cosine."""
    return cosh(Complex(-z.imag, z.real))


def rotated(function: Unary) -> Unary:
    """Return `-1j * function(1j * z)`, which turns an odd function into its counterpart."""

    def counterpart(z: Complex) -> Complex:
        real, imag = function(Complex(-z.imag, z.real))
        return Complex(imag, -real)

    return counterpart
