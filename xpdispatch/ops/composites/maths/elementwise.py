"""Elementwise functions that the standard lacks."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from xpdispatch.ops.checks import broadcast_shapes
from xpdispatch.ops.composites.arguments import array_of, arrays_of, check_cast, device_among, write
from xpdispatch.ops.composites.maths.promotion import (
    common,
    constant,
    converted,
    gathered,
    inexact,
    kind,
    operands,
)
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.elementwise import from_parts
from xpdispatch.ops.decompositions.support import (
    cast,
    device_of,
    fresh,
    is_complex,
    is_scalar,
    narrowed,
    truth,
    widened,
)
from xpdispatch.ops.types import Array, ArrayLike, Namespace


@composite(scalars=True)
def isclose(
    xp: Namespace,
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Array:
    """Return where `abs(a - b) <= atol + rtol * abs(b)`, or both are the same infinity."""
    device = device_among((a, b, rtol, atol))
    a, b, rtol, atol = (x if is_scalar(x) else array_of(xp, x, device) for x in (a, b, rtol, atol))
    if is_scalar(a) and is_scalar(b):
        b = xp.asarray(b, device=device)
    a, b = operands(xp, a, b * 1.0 if is_scalar(b) else inexact(xp, b))
    close = ((xp.abs(a - b) <= atol + rtol * xp.abs(b)) & xp.isfinite(b)) | (a == b)
    return close | (xp.isnan(a) & xp.isnan(b)) if equal_nan else close


@composite()
def allclose(
    xp: Namespace,
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Return whether `isclose` holds everywhere, as a Python bool."""
    return truth(xp, xp.all(xp.isclose(a, b, rtol, atol, equal_nan)))


@composite(scalars=True)
def isposinf(xp: Namespace, x: ArrayLike) -> Array:
    """Return where `x` is positive infinity."""
    return _real(xp, "isposinf", x) == math.inf


@composite(scalars=True)
def isneginf(xp: Namespace, x: ArrayLike) -> Array:
    """Return where `x` is negative infinity."""
    return _real(xp, "isneginf", x) == -math.inf


def _real(xp: Namespace, op_name: str, x: ArrayLike) -> Array:
    if is_complex(xp, x := inexact(xp, x)):
        raise TypeError(f"{op_name}: not defined for {x.dtype}. Take xp.real or xp.imag.")
    return x


@composite(scalars=True)
def iscomplex(xp: Namespace, x: ArrayLike) -> Array:
    """Return where the imaginary part is not zero."""
    x = array_of(xp, x)
    return xp.imag(x) != 0 if is_complex(xp, x) else xp.zeros_like(x, dtype=xp.bool)


@composite(scalars=True)
def isreal(xp: Namespace, x: ArrayLike) -> Array:
    """Return where the imaginary part is zero."""
    return ~xp.iscomplex(x)


@composite(scalars=True)
def nan_to_num(
    xp: Namespace,
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> Array:
    """Replace NaN, and the infinities, by default with the largest finite numbers.

    With `copy=False` the result is written to `x`.
    """
    x = array_of(xp, x)
    if kind(xp, x) not in "fc":
        return fresh(xp, x) if copy else x
    if is_complex(xp, x):
        real, imag = (xp.nan_to_num(f(x), True, nan, posinf, neginf) for f in (xp.real, xp.imag))
        result = from_parts(xp, real, imag, x.dtype)
    else:
        largest = float(xp.finfo(x.dtype).max)
        result = xp.where(xp.isnan(x), _filling(xp, nan, x), x)
        for sign, value in ((1, posinf), (-1, neginf)):
            value = sign * largest if value is None else value
            result = xp.where(x == sign * math.inf, _filling(xp, value, x), result)
    if copy:
        return result
    write("nan_to_num", x, ..., result)
    return x


def _filling(xp: Namespace, value: ArrayLike, x: Array) -> Any:
    if isinstance(value, int | float) and is_scalar(value):
        return value
    value = array_of(xp, value, device_of(x))
    check_cast(xp, "nan_to_num", value.dtype, x.dtype, "same_kind")
    if broadcast_shapes("nan_to_num", value.shape, x.shape) != tuple(x.shape):
        raise ValueError(
            f"nan_to_num: a replacement has shape {tuple(value.shape)}, "
            f"but must broadcast to x's {tuple(x.shape)}."
        )
    return cast(xp, value, x.dtype)


@composite(scalars=True)
def angle(xp: Namespace, z: ArrayLike, deg: bool = False) -> Array:
    """Return the argument of a complex number, in radians or in degrees."""
    z = array_of(xp, z)
    parts = (xp.imag(z), xp.real(z)) if is_complex(xp, z) else (0, z)
    turn = xp.atan2(*operands(xp, *parts, ufunc=np.arctan2))
    return turn * (180 / math.pi) if deg else turn


@composite(scalars=True)
def deg2rad(xp: Namespace, x: ArrayLike, /) -> Array:
    """Convert degrees to radians."""
    (x,) = operands(xp, x, ufunc=np.deg2rad)
    return narrowed(xp, widened(xp, x) * (math.pi / 180), x)


@composite(scalars=True)
def rad2deg(xp: Namespace, x: ArrayLike, /) -> Array:
    """Convert radians to degrees."""
    (x,) = operands(xp, x, ufunc=np.rad2deg)
    return narrowed(xp, widened(xp, x) * (180 / math.pi), x)


@composite(scalars=True)
def radians(xp: Namespace, x: ArrayLike, /) -> Array:
    """Convert degrees to radians."""
    return xp.deg2rad(x)


@composite(scalars=True)
def degrees(xp: Namespace, x: ArrayLike, /) -> Array:
    """Convert radians to degrees."""
    return xp.rad2deg(x)


@composite(scalars=True)
def fabs(xp: Namespace, x: ArrayLike, /) -> Array:
    """Return the magnitude of a real number, as a float."""
    return xp.abs(*operands(xp, x, ufunc=np.fabs))


@composite(scalars=True)
def fix(xp: Namespace, x: ArrayLike) -> Array:
    """Round towards zero."""
    return xp.trunc(array_of(xp, x))


@composite(scalars=True)
def rint(xp: Namespace, x: ArrayLike, /) -> Array:
    """Round to the nearest whole number, with ties to even, as a float."""
    return xp.round(*operands(xp, x, ufunc=np.rint))


@composite(scalars=True)
def exp2(xp: Namespace, x: ArrayLike, /) -> Array:
    """Return `2 ** x`."""
    return 2.0 ** operands(xp, x, ufunc=np.exp2)[0]


@composite(scalars=True)
def float_power(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 ** x2` in double precision."""
    return xp.pow(*common(xp, x1, x2, least=np.float64))


@composite(scalars=True)
def cbrt(xp: Namespace, x: ArrayLike, /) -> Array:
    """Return the real cube root."""
    (x,) = operands(xp, x, ufunc=np.cbrt)
    is_plain = xp.isfinite(x) & (x != 0)
    size = xp.where(is_plain, xp.abs(widened(xp, x)), 1.0)
    root = xp.exp(xp.log(size) / 3)
    # That magnifies the logarithm's rounding, which a step of Newton's makes up for.
    root = root - (root - size / (root * root)) / 3
    edge = x
    if xp._may_differentiate:  # A square root has the same values and slopes at 0 and infinity.
        sign = xp.where(xp.signbit(x), -xp.ones_like(x), xp.ones_like(x))
        edge = sign * xp.sqrt(xp.where(is_plain, 1.0, sign * x))
    return xp.where(is_plain, xp.copysign(narrowed(xp, root, x), x), edge)


@composite(scalars=True)
def fmax(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the greater of two numbers, or the one that is not NaN."""
    a, b = operands(xp, x1, x2)
    return xp.where((a >= b) | (b != b), a, b)


@composite(scalars=True)
def fmin(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the lesser of two numbers, or the one that is not NaN."""
    a, b = operands(xp, x1, x2)
    return xp.where((a <= b) | (b != b), a, b)


@composite(scalars=True)
def fmod(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the remainder that has the sign of `x1`, as C's does."""
    a, b = operands(xp, x1, x2, ufunc=np.fmod)
    if kind(xp, a) == "f":
        return _odd(xp, lambda size: size % xp.abs(b), a)
    rest = a % b
    return xp.where((rest != 0) & (xp.bitwise_xor(a, rest) < 0), rest - b, rest)


@composite()
def divmod(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> tuple[Array, Array]:
    """Return `x1 // x2` and `x1 % x2`."""
    a, b = operands(xp, x1, x2, ufunc=np.divmod)
    quotient, rest = a // b, a % b
    if kind(xp, a) != "f":
        return quotient, rest
    # With an infinity the standard's `//` is a limit, and NumPy's goes with the remainder.
    quotient = xp.where(xp.isinf(rest), -1.0, xp.where(xp.isinf(a) & (b != 0), math.nan, quotient))
    return quotient[()] if quotient.ndim == 0 else quotient, rest


@composite()
def modf(xp: Namespace, x: ArrayLike, /) -> tuple[Array, Array]:
    """Return the fractional and the whole part, each with the sign of `x`."""
    (x,) = operands(xp, x, ufunc=np.modf)

    def fraction(size: Array) -> Array:
        finite = xp.where(xp.isinf(size), 0.0, size)
        return finite - xp.trunc(finite)

    return _odd(xp, fraction, x), xp.trunc(x)


def _odd(xp: Namespace, function: Callable[[Array], Array], x: Array) -> Array:
    """Extend a function of sizes to both signs. With `abs`, the gradient at 0 would be lost."""
    result = function(xp.where(is_negative := xp.signbit(x), -x, x))
    signed = xp.where(is_negative, -result, result)
    return signed if signed.ndim else signed[()]


@composite(scalars=True)
def ldexp(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 * 2 ** x2` for integers `x2`, rounded once."""
    x, exponent = arrays_of(xp, x1, x2)
    if kind(xp, exponent) not in "biu":
        raise TypeError(f"ldexp: x2 is {exponent.dtype}, but must hold integers. Use xp.astype.")
    (x,) = operands(xp, x, ufunc=np.fabs)
    if type(x1) is int and not is_scalar(x2) and kind(xp, exponent) != "b":
        # Beside typed integers, a Python one fits the first of NumPy's loops.
        x = converted(xp, x, np.float16)
    result = widened(xp, x)
    reach = -round(math.log2(xp.finfo(result.dtype).smallest_normal))
    # A device's `pow` need not be exact.
    powers = constant(xp, np.ldexp(1.0, np.arange(-reach, reach + 1)), result)
    left, steps = converted(xp, exponent, np.int64), []
    for _ in range(3):  # These span the whole range.
        steps.append(xp.clip(left, -reach, reach))
        left = left - steps[-1]
    for step in reversed(steps):  # The longest comes last, so that no other can round.
        result = result * gathered(xp, powers, step + reach)
    return narrowed(xp, result, x)


@composite()
def frexp(xp: Namespace, x: ArrayLike, /) -> tuple[Array, Array]:
    """Return `m` and an int32 `e` with `x == m * 2 ** e`, and `abs(m)` from 0.5 to below 1."""
    (x,) = operands(xp, x, ufunc=np.frexp)
    is_plain, wide = xp.isfinite(x) & (x != 0), widened(xp, x)
    # The nearest power of two is the right one or the one below, however `log2` rounds.
    exponent = xp.astype(xp.round(xp.log2(xp.where(is_plain, xp.abs(wide), 1.0))), xp.int32)
    mantissa = xp.ldexp(wide, -exponent)
    is_over = is_plain & (xp.abs(mantissa) >= 1)
    mantissa = narrowed(xp, xp.where(is_over, mantissa * 0.5, mantissa), x)
    return mantissa[()] if x.ndim == 0 else mantissa, exponent + xp.astype(is_over, xp.int32)


@composite(scalars=True)
def gcd(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the greatest common divisor."""
    a, b = operands(xp, x1, x2, ufunc=np.gcd)
    # Euclid's steps, as many as the slowest pair needs: two of Fibonacci's numbers.
    for _ in range(math.ceil(1.45 * xp.iinfo(a.dtype).bits) + 1):
        is_done = b == 0
        a, b = xp.where(is_done, a, b), a % xp.where(is_done, 1, b)
    return xp.abs(a)


@composite(scalars=True)
def lcm(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the least common multiple."""
    a, b = operands(xp, x1, x2, ufunc=np.lcm)
    divisor = xp.gcd(a, b)
    return xp.abs(a // xp.where(divisor == 0, 1, divisor)) * xp.abs(b)


@composite(scalars=True)
def bitwise_count(xp: Namespace, x: ArrayLike, /) -> Array:
    """Count the bits that are set in `abs(x)`, as uint8."""
    counts = xp.abs(*operands(xp, x, ufunc=np.bitwise_count))
    bits = xp.iinfo(counts.dtype).bits
    for level in range(bits.bit_length() - 1):  # Add neighbouring fields, of 1, 2, 4, ... bits.
        width = 1 << level
        low_halves = (2**bits - 1) // (2**width + 1)
        counts = (counts & low_halves) + (xp.bitwise_right_shift(counts, width) & low_halves)
    return xp.astype(counts, xp.uint8)


@composite(scalars=True)
def heaviside(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return 0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero."""
    x, at_zero = operands(xp, x1, x2, ufunc=np.heaviside)
    return xp.where(x == 0, at_zero, xp.where(x < 0, 0.0, xp.where(x > 0, 1.0, x)))


@composite(scalars=True)
def logaddexp2(xp: Namespace, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `log2(2 ** x1 + 2 ** x2)` without overflowing."""
    given = operands(xp, x1, x2, ufunc=np.logaddexp2)
    a, b = (widened(xp, x) for x in given)
    high, low = xp.where(a < b, b, a), xp.where(a < b, a, b)
    # Equal infinities subtract to NaN, so they get their gap directly.
    power = 2.0 ** xp.where((a == b) & xp.isinf(a), 0.0, low - high)
    # At a tie the excess is exactly 1, and this form of it has the derivatives.
    is_tie = power == 1
    logarithm = xp.log1p(xp.where(is_tie, (power - 1) / 2, power)) / math.log(2)
    excess = xp.where(is_tie, 1 + logarithm, logarithm)
    return narrowed(xp, high + excess, given[0])


@composite(scalars=True)
def sinc(xp: Namespace, x: ArrayLike) -> Array:
    """Return `sin(pi * x) / (pi * x)`, which is 1 at 0."""
    x = inexact(xp, x)
    is_near, near = x == 0, 1.0
    if xp._may_differentiate:  # Near 0, the two terms of the quotient's gradient cancel.
        is_near = xp.abs(x) < 0.03
        square = (math.pi * xp.where(is_near, x, 0.0)) ** 2
        for n in (8, 6, 4, 2):
            near = 1 - near * square / (n * (n + 1))
    turn = math.pi * xp.where(is_near, 1.0, x)
    return xp.where(is_near, near, xp.sin(turn) / turn)


@composite()
def i0(xp: Namespace, x: ArrayLike) -> Array:
    """Return the modified Bessel function of the first kind and of order 0."""
    x = _real(xp, "i0", x)
    size = xp.abs(widened(xp, x))
    # The power series serves up to where the asymptotic one reaches the dtype's precision.
    limit = 10 if size.dtype == xp.float32 else 20
    is_near = size < limit
    square = xp.where(is_near, widened(xp, x), 0.0) ** 2  # `abs` would lose the curvature at 0.
    far = xp.where(is_near, float(limit), size)
    # Powers of two keep the coefficients within the range of float32.
    series, asymptotic, square, inverse = 0.0, 0.0, square * 2.0**-6, 1 / far
    for k in range(2 * limit, -1, -1):
        series = series * square + 16**k / math.factorial(k) ** 2
    for k in range(limit + 4, -1, -1):
        asymptotic = asymptotic * inverse + math.comb(2 * k, k) ** 2 * math.factorial(k) / 32**k
    asymptotic = xp.exp(far) * asymptotic / xp.sqrt(2 * math.pi * far)
    return narrowed(xp, xp.where(is_near, series, asymptotic), x)
