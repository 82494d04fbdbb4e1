"""Elementwise ops made from others, with the same special cases."""

from __future__ import annotations

import math
from typing import Any

from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    as_array,
    cast,
    floating,
    fresh,
    is_complex,
    is_scalar,
    narrowed,
    of_kind,
    promoted,
    widened,
)
from xpdispatch.ops.types import Array, DType, Namespace

_REAL = ("integral", "real floating")


@decomposition("greater")
def greater(xp: Namespace, x1: Array | float, x2: Array | float, /) -> Array:
    return xp.less(x2, x1)


@decomposition("less_equal")
def less_equal(xp: Namespace, x1: Array | float, x2: Array | float, /) -> Array:
    return xp.less(x1, x2) | xp.equal(x1, x2)


@decomposition("greater_equal")
def greater_equal(xp: Namespace, x1: Array | float, x2: Array | float, /) -> Array:
    return xp.less_equal(x2, x1)


@decomposition("not_equal")
def not_equal(xp: Namespace, x1: Array | complex, x2: Array | complex, /) -> Array:
    return xp.logical_not(xp.equal(x1, x2))


@decomposition("logical_not")
def logical_not(xp: Namespace, x: Array, /) -> Array:
    return xp.equal(cast(xp, as_array(xp, "logical_not", x), xp.bool), False)


@decomposition("logical_and")
def logical_and(xp: Namespace, x1: Array | bool, x2: Array | bool, /) -> Array:
    return xp.bitwise_and(*_truths(xp, "logical_and", x1, x2))


@decomposition("logical_or")
def logical_or(xp: Namespace, x1: Array | bool, x2: Array | bool, /) -> Array:
    return xp.bitwise_or(*_truths(xp, "logical_or", x1, x2))


@decomposition("logical_xor")
def logical_xor(xp: Namespace, x1: Array | bool, x2: Array | bool, /) -> Array:
    return xp.bitwise_xor(*_truths(xp, "logical_xor", x1, x2))


@decomposition("bitwise_or")
def bitwise_or(xp: Namespace, x1: Array | int, x2: Array | int, /) -> Array:
    return xp.bitwise_xor(xp.bitwise_xor(x1, x2), xp.bitwise_and(x1, x2))


@decomposition("bitwise_invert")
def bitwise_invert(xp: Namespace, x: Array, /) -> Array:
    x = of_kind(xp, "bitwise_invert", x, "bool", "integral")
    if x.dtype == xp.bool:
        return xp.logical_not(x)
    return xp.bitwise_xor(x, xp.iinfo(x.dtype).max if xp.iinfo(x.dtype).min == 0 else -1)


@decomposition("positive")
def positive(xp: Namespace, x: Array, /) -> Array:
    return fresh(xp, of_kind(xp, "positive", x, "numeric"))


@decomposition("subtract")
def subtract(xp: Namespace, x1: Array | complex, x2: Array | complex, /) -> Array:
    a, b = promoted(xp, "subtract", x1, x2, "numeric")
    return xp.add(a, xp.negative(b))


@decomposition("square")
def square(xp: Namespace, x: Array, /) -> Array:
    x = of_kind(xp, "square", x, "numeric")
    return xp.multiply(x, x)


@decomposition("reciprocal")
def reciprocal(xp: Namespace, x: Array, /) -> Array:
    x = of_kind(xp, "reciprocal", x, "numeric")
    if not is_complex(xp, x):
        return cast(xp, xp.divide(1, x), x.dtype)
    # Smith's method. `divide` would differ from NumPy's `reciprocal` at zero, and in zeros' signs.
    real, imag = xp.real(x), xp.imag(x)
    is_wide = xp.abs(real) >= xp.abs(imag)
    large, small = xp.where(is_wide, real, imag), xp.where(is_wide, imag, real)
    ratio = small / large
    norm = large + small * ratio
    real, imag = xp.where(is_wide, 1.0, ratio), xp.where(is_wide, ratio, 1.0)
    return from_parts(xp, real / norm, -imag / norm, x.dtype)


@decomposition("isnan")
def isnan(xp: Namespace, x: Array, /) -> Array:
    x = as_array(xp, "isnan", x)
    return xp.not_equal(x, x)


@decomposition("isinf")
def isinf(xp: Namespace, x: Array, /) -> Array:
    x = as_array(xp, "isinf", x)
    if is_complex(xp, x):
        return xp.isinf(xp.real(x)) | xp.isinf(xp.imag(x))
    if not xp.isdtype(x.dtype, "real floating"):
        return xp.zeros_like(x, dtype=xp.bool)
    return xp.abs(x) == math.inf


@decomposition("isfinite")
def isfinite(xp: Namespace, x: Array, /) -> Array:
    x = as_array(xp, "isfinite", x)
    return ~(xp.isnan(x) | xp.isinf(x))


@decomposition("ceil")
def ceil(xp: Namespace, x: Array, /) -> Array:
    x = of_kind(xp, "ceil", x, "bool", *_REAL)
    return -xp.floor(-x) if xp.isdtype(x.dtype, "real floating") else fresh(xp, x)


@decomposition("trunc")
def trunc(xp: Namespace, x: Array, /) -> Array:
    x = of_kind(xp, "trunc", x, "bool", *_REAL)
    if not xp.isdtype(x.dtype, "real floating"):
        return fresh(xp, x)
    return xp.copysign(xp.floor(xp.abs(x)), x)


@decomposition("round")
def round(xp: Namespace, x: Array, /) -> Array:
    x = of_kind(xp, "round", x, "numeric")
    if is_complex(xp, x):
        return from_parts(xp, xp.round(xp.real(x)), xp.round(xp.imag(x)), x.dtype)
    if xp.isdtype(x.dtype, "integral"):
        return fresh(xp, x)
    magnitude = xp.abs(x)
    whole = xp.floor(magnitude)
    fraction = magnitude - whole
    is_odd = xp.floor(whole / 2) * 2 != whole
    up = (fraction > 0.5) | ((fraction == 0.5) & is_odd)
    return xp.copysign(xp.where(up, whole + 1, whole), x)


@decomposition("copysign")
def copysign(xp: Namespace, x1: Array | float, x2: Array | float, /) -> Array:
    a, b = (floating(xp, x) for x in promoted(xp, "copysign", x1, x2, *_REAL))
    return xp.where(xp.signbit(a) == xp.signbit(b), a, -a)


@decomposition("sign")
def sign(xp: Namespace, x: Array, /) -> Array:
    x = of_kind(xp, "sign", x, "numeric")
    if not is_complex(xp, x):
        return xp.where(xp.isnan(x), x, xp.astype(x > 0, x.dtype) - xp.astype(x < 0, x.dtype))
    magnitude = xp.where(x == 0, 1.0, xp.abs(x))
    unit = from_parts(xp, xp.real(x) / magnitude, xp.imag(x) / magnitude, x.dtype)
    return xp.where(xp.isnan(x), complex(math.nan, math.nan), xp.where(x == 0, 0j, unit))


@decomposition("maximum")
def maximum(xp: Namespace, x1: Array | float, x2: Array | float, /) -> Array:
    a, b = promoted(xp, "maximum", x1, x2, "bool", *_REAL)
    return xp.where((a > b) | xp.isnan(a), a, b)


@decomposition("minimum")
def minimum(xp: Namespace, x1: Array | float, x2: Array | float, /) -> Array:
    a, b = promoted(xp, "minimum", x1, x2, "bool", *_REAL)
    return xp.where((a < b) | xp.isnan(a), a, b)


@decomposition("clip")
def clip(
    xp: Namespace, x: Array, /, min: Array | float | None = None, max: Array | float | None = None
) -> Array:
    x = result = of_kind(xp, "clip", x, "bool", *_REAL)
    if xp.isdtype(x.dtype, "integral"):
        # A Python int beyond the dtype's range bounds nothing, and could not be converted.
        limits = xp.iinfo(x.dtype)
        min = None if isinstance(min, int) and min <= limits.min else min
        max = None if isinstance(max, int) and max >= limits.max else max
    if min is not None:
        result = xp.maximum(result, min)
    if max is not None:
        result = xp.minimum(result, max)
    if result is x:
        return fresh(xp, x)
    same_kind = any(xp.isdtype(x.dtype, kind) and xp.isdtype(result.dtype, kind) for kind in _REAL)
    return cast(xp, result, x.dtype) if same_kind else result


@decomposition("log2")
def log2(xp: Namespace, x: Array, /) -> Array:
    return _logarithm(xp, as_array(xp, "log2", x), 2.0)


@decomposition("log10")
def log10(xp: Namespace, x: Array, /) -> Array:
    return _logarithm(xp, as_array(xp, "log10", x), 10.0)


def _logarithm(xp: Namespace, x: Array, base: float) -> Array:
    x = floating(xp, x)
    wide = widened(xp, x)
    natural, scale = xp.log(wide), math.log(base)
    if is_complex(xp, x):
        return from_parts(xp, xp.real(natural) / scale, xp.imag(natural) / scale, x.dtype)
    # The quotient can miss a whole power of the base by a bit, which `floor` would expose.
    quotient = natural / scale
    nearest = xp.round(quotient)
    power = xp.pow(base, nearest)
    is_whole = (power == wide) & xp.isfinite(quotient)
    # The logarithm of this 1 is 0, and carries the gradient.
    one = xp.where(is_whole, wide, 1.0) / xp.where(is_whole, power, 1.0)
    return narrowed(xp, xp.where(is_whole, nearest + xp.log(one) / scale, quotient), x)


@decomposition("logaddexp")
def logaddexp(xp: Namespace, x1: Array | float, x2: Array | float, /) -> Array:
    first, second = (floating(xp, x) for x in promoted(xp, "logaddexp", x1, x2, *_REAL))
    a, b = widened(xp, first), widened(xp, second)
    # Equal infinities subtract to NaN, so they get their gap directly.
    high, low = xp.where(a < b, b, a), xp.where(a < b, a, b)
    gap = xp.where((a == b) & xp.isinf(a), 0.0, high - low)
    return narrowed(xp, high + xp.log1p(xp.exp(-gap)), first)


@decomposition("hypot")
def hypot(xp: Namespace, x1: Array | float, x2: Array | float, /) -> Array:
    first, second = (floating(xp, x) for x in promoted(xp, "hypot", x1, x2, *_REAL))
    a, b = xp.abs(widened(xp, first)), xp.abs(widened(xp, second))
    longer, shorter = xp.where(a < b, b, a), xp.where(a < b, a, b)
    ratio = shorter / xp.where(longer == 0, 1.0, longer)
    # An infinite side wins even over NaN.
    length = xp.where(xp.isinf(a) | xp.isinf(b), math.inf, longer * xp.sqrt(1 + ratio * ratio))
    return narrowed(xp, length, first)


def _truths(xp: Namespace, op_name: str, x1: Any, x2: Any) -> list[Any]:
    return [
        bool(x) if is_scalar(x) else cast(xp, as_array(xp, op_name, x), xp.bool) for x in (x1, x2)
    ]


def from_parts(xp: Namespace, real: Array, imag: Array, dtype: DType) -> Array:
    """Return `real + imag * 1j` exactly, which that formula is not for -0.0, inf or NaN."""
    magnitude = xp.abs(imag)
    above = xp.astype(xp.where(xp.isfinite(imag), magnitude, 0.0), dtype) * 1j
    above = xp.where(xp.isinf(imag), complex(0.0, math.inf), above)
    above = xp.where(xp.isnan(imag), complex(0.0, math.nan), above)
    # Adding -0.0 changes nothing, so each term gets that as its unused part.
    below = -above
    return xp.conj(xp.astype(real, dtype)) + xp.where(xp.signbit(imag), below, xp.conj(below))
