"""Special functions from series whose coefficients have closed forms.

Every branch is computed for every element, so NumPy's warnings about the unused ones are muted.
Each gets an input on which it is finite, or a library's autograd would make NaN of its zero share.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.inverse_erf import inverse_erf
from xpdispatch.ops.decompositions.support import (
    as_array,
    cast,
    default_dtype,
    device_of,
    floating,
    is_complex,
    narrowed,
    of_kind,
    promoted,
    widened,
)
from xpdispatch.ops.types import Array, Namespace

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
"""B2, B4 and so on."""


def _zeta_less_one(s: int, cut: int = 12) -> float:
    """Sum `n ** -s` from n = 2, with the Euler-Maclaurin formula for the terms from `cut` on."""
    tail = [cut ** (1 - s) / (s - 1), cut**-s / 2]
    for k, number in enumerate(_BERNOULLI, 1):
        rising = math.perm(s + 2 * k - 2, 2 * k - 1)
        tail.append(number * rising / math.factorial(2 * k) * cut ** (1 - s - 2 * k))
    return math.fsum([*(n**-s for n in range(2, cut)), *tail])


# Each series is long enough for float64. Float32 takes the first half, and one term more.
_ERF = [2 / math.sqrt(math.pi) * (-1) ** n / math.factorial(n) / (2 * n + 1) for n in range(12)]
_TRAPEZOIDS = [(n * n / 4, math.exp(-n * n / 4)) for n in range(1, 14)]
_NEAR_TWO = [1 - np.euler_gamma, *((-1) ** k * _zeta_less_one(k) / k for k in range(2, 28))]
_STIRLING = [number / (2 * k * (2 * k - 1)) for k, number in enumerate(_BERNOULLI, 1)]
_STIRLING_FROM = 8
_DIGAMMA = [number / (2 * k) for k, number in enumerate(_BERNOULLI, 1)]
_DIGAMMA_ZERO = (1.4616321325302124, 1.2438149938918909e-08)
"""The positive zero of `digamma`, as a float32 and the rest."""
_SUMMED = 10
"""The terms of a sum over `x + k` that are added before an asymptotic series takes over."""


def _real(xp: Namespace, op_name: str, x: Array) -> Array:
    x = floating(xp, as_array(xp, op_name, x))
    if is_complex(xp, x):
        raise TypeError(f"{op_name}: not defined for {x.dtype}. It takes real numbers.")
    return x


def _enough(xp: Namespace, series: Sequence[Any], x: Array) -> Sequence[Any]:
    return series if x.dtype != xp.float32 else series[: len(series) // 2 + 1]


def _polynomial(xp: Namespace, series: Sequence[float], x: Array) -> Array:
    *lower, total = _enough(xp, series, x)
    for coefficient in reversed(lower):
        total = total * x + coefficient
    return total


@decomposition("special.erf")
@np.errstate(all="ignore")
def erf(xp: Namespace, x: Array, /) -> Array:
    x = _real(xp, "special.erf", x)
    t = widened(xp, x)
    far = xp.copysign(1 - _erfc_past_half(xp, xp.abs(t)), t)
    return narrowed(xp, xp.where(xp.abs(t) < 0.5, _erf_near_zero(xp, t), far), x)


@decomposition("special.erfc")
@np.errstate(all="ignore")
def erfc(xp: Namespace, x: Array, /) -> Array:
    x = _real(xp, "special.erfc", x)
    t = widened(xp, x)
    tail = _erfc_past_half(xp, xp.abs(t))
    near = 1 - _erf_near_zero(xp, t)
    return narrowed(xp, xp.where(xp.abs(t) < 0.5, near, xp.where(t < 0, 2 - tail, tail)), x)


def _erf_near_zero(xp: Namespace, x: Array) -> Array:
    x = xp.where(xp.abs(x) < 0.5, x, 0.0)
    return x * _polynomial(xp, _ERF, x * x)


def _erfc_past_half(xp: Namespace, x: Array) -> Array:
    """Integrate `exp(-t**2) / (t**2 + x**2)` by trapezoids of width 1/2, and allow for its poles.

    That integral is `pi * exp(x**2) * erfc(x) / x`, and the rule errs by `exp(-4 * pi**2)`.
    """
    x = xp.where(x > 28, 28.0, xp.where(x < 0.5, 0.5, x))
    square, total = x * x, 0.0
    for node, weight in reversed(_enough(xp, _TRAPEZOIDS, x)):
        total = total + weight / (square + node)
    # The square of `head` is exact; rounding `x * x` would cost `x * x` ulps of the result.
    head = xp.floor(x * 128) / 128
    scaled = (total * x + 0.5 / x) / math.pi * xp.exp((head - x) * (head + x))
    is_near = x < 2 * math.pi
    poles = xp.where(is_near, 2 / (xp.exp(4 * math.pi * xp.where(is_near, x, 1.0)) - 1), 0.0)
    return scaled * xp.exp(-head * head) - poles


@decomposition("special.ndtr")
def ndtr(xp: Namespace, x: Array, /) -> Array:
    x = _real(xp, "special.ndtr", x)
    return narrowed(xp, xp.special.erfc(widened(xp, x) * -math.sqrt(0.5)) * 0.5, x)


@decomposition("special.gammaln")
@np.errstate(all="ignore")
def gammaln(xp: Namespace, x: Array, /) -> Array:
    x = _real(xp, "special.gammaln", x)
    size = xp.abs(widened(xp, x))
    whole = xp.round(size)
    rest = size - whole
    log_size = xp.log(size)

    # From the series at 2 + rest, by steps of gamma(t + 1) = t * gamma(t) up or down.
    steps = math.prod(xp.where(whole > n, rest + n, 1.0) for n in range(2, _STIRLING_FROM))
    shift = xp.where(whole < 2, -xp.log1p(rest), xp.log(steps))
    small = rest * _polynomial(xp, _NEAR_TWO, rest) + xp.where(whole < 1, shift - log_size, shift)
    far = xp.where(size < _STIRLING_FROM, float(_STIRLING_FROM), size)
    correction = _polynomial(xp, _STIRLING, 1 / (far * far)) / far
    large = (size - 0.5) * (log_size - 1) + (correction + (math.log(2 * math.pi) - 1) / 2)
    positive = xp.where(size < _STIRLING_FROM, small, large)

    part = xp.where(rest == 0, 0.5, rest)
    angle = math.pi * part
    reflected = xp.log(angle / xp.sin(angle)) - xp.log(xp.abs(part)) - log_size - positive
    result = xp.where(x < 0, xp.where(rest == 0, math.inf, reflected), positive)
    return xp.where(xp.isinf(x), x, narrowed(xp, result, x))


@decomposition("special.expit")
@np.errstate(all="ignore")
def expit(xp: Namespace, x: Array, /) -> Array:
    x = _real(xp, "special.expit", x)
    odds = xp.exp(xp.minimum(widened(xp, x), 40.0))  # The result is 1 from there on.
    return narrowed(xp, odds / (1 + odds), x)


@decomposition("special.logit")
@np.errstate(all="ignore")
def logit(xp: Namespace, x: Array, /) -> Array:
    x = _real(xp, "special.logit", x)
    p = widened(xp, x)
    # Near one half the odds are near 1, and their logarithm would keep few digits.
    high = xp.where(p < 0.25, 0.5, p)
    upper = xp.log1p((2 * high - 1) / (1 - high))
    return narrowed(xp, xp.where(p < 0.25, xp.log(p / (1 - p)), upper), x)


@decomposition("special.xlogy")
@np.errstate(all="ignore")
def xlogy(xp: Namespace, x: Array | complex, y: Array | complex, /) -> Array:
    a, b = (floating(xp, v) for v in promoted(xp, "special.xlogy", x, y, "bool", "numeric"))
    # Where `x` is 0 and the logarithm is not finite, the result is 0, and so is the gradient.
    is_unbounded = (b == 0) | xp.isinf(b) if is_complex(xp, b) else (b <= 0) | xp.isinf(b)
    product = widened(xp, a) * xp.log(xp.where((a == 0) & is_unbounded, 1.0, widened(xp, b)))
    return narrowed(xp, xp.where(a == 0, product + 0.0, product), a)  # Never -0.0 for those.


@decomposition("special.entr")
def entr(xp: Namespace, x: Array, /) -> Array:
    x = _real(xp, "special.entr", x)
    return xp.where(x < 0, -math.inf, xp.special.xlogy(-x, xp.where(x < 0, 1.0, x)))


@decomposition("special.gamma")
@np.errstate(all="ignore")
def gamma(xp: Namespace, x: Array, /) -> Array:
    x = _real(xp, "special.gamma", x)
    t = widened(xp, x)
    size, whole = xp.abs(t), xp.round(xp.abs(t))
    rest = xp.where(xp.isinf(t), 0.0, size - whole)

    # As in `gammaln`. Each range gives two factors, whose product alone may overflow.
    steps = math.prod(xp.where(whole > n, rest + n, 1.0) for n in range(2, _STIRLING_FROM))
    steps = xp.where(whole < 2, 1 / ((1 + rest) * xp.where(whole < 1, size, 1.0)), steps)
    is_small = size < _STIRLING_FROM
    far = xp.where(is_small, float(_STIRLING_FROM), size)
    far = xp.minimum(far, 60.0 if t.dtype == xp.float32 else 200.0)
    correction = xp.exp(_polynomial(xp, _STIRLING, 1 / (far * far)) / far) * math.sqrt(2 * math.pi)
    if xp._may_differentiate:
        # The slopes of the two powers would overflow. So they get `far` as a constant, and a
        # factor of 1 carries the gradient.
        fixed = xp.floor(far * 2.0**52) / 2.0**52
        step = far - fixed
        growth = xp.exp((far - 0.5) * xp.log1p(step / fixed) + step * (xp.log(fixed) - 1))
        far, correction = fixed, correction * growth
    root = far ** (far / 2 - 0.25)
    first = xp.where(is_small, xp.exp(rest * _polynomial(xp, _NEAR_TWO, rest)), root)
    second = xp.where(is_small, steps, root * xp.exp(-far) * correction)

    sine = xp.sin(math.pi * xp.where(rest == 0, 0.5, rest)) * (1 - 2 * (whole % 2))
    reflected = xp.where(rest == 0, math.nan, -math.pi / sine / (size * second) / first)
    result = xp.where(t < 0, reflected, first * second)
    return narrowed(xp, xp.where(size < 2.0**-60, 1 / t, result), x)


@decomposition("special.digamma")
@np.errstate(all="ignore")
def digamma(xp: Namespace, x: Array, /) -> Array:
    x = _real(xp, "special.digamma", x)
    t = widened(xp, x)
    y = xp.where(t < 0, 1 - t, t)

    # The difference from the value at the zero, term by term, keeps its digits near there.
    zero, gap = sum(_DIGAMMA_ZERO), y - _DIGAMMA_ZERO[0] - _DIGAMMA_ZERO[1]
    far, far_zero = y + _SUMMED, zero + _SUMMED
    terms = sum((1 / (zero + k) / (y + k) for k in range(_SUMMED - 1, 0, -1)), 0.5 / far_zero / far)
    at_zero = sum(c * far_zero ** (-2 * k) for k, c in enumerate(_DIGAMMA, 1))
    series = _polynomial(xp, _DIGAMMA, 1 / (far * far)) / (far * far) - at_zero
    positive = gap * (terms + 1 / zero / y) + xp.log1p(gap / far_zero) - series

    rest = t - xp.round(t)
    cotangent = math.pi / xp.tan(math.pi * xp.where(rest == 0, 0.25, rest))
    result = xp.where(t < 0, xp.where(rest == 0, math.nan, positive - cotangent), positive)
    return narrowed(xp, xp.where(t == math.inf, t, result), x)


@decomposition("special.polygamma")
@np.errstate(all="ignore")
def polygamma(xp: Namespace, n: Array | int, x: Array, /) -> Array:
    x = _real(xp, "special.polygamma", x)
    if not isinstance(n, int | np.integer):
        default = default_dtype(xp, "real floating", device_of(x))
        x = cast(xp, x, xp.result_type(x.dtype, default))
    t = widened(xp, x)
    if isinstance(n, int | np.integer):
        if n < 0:
            raise ValueError(f"special.polygamma: n is {n}, but must not be negative.")
        if n == 0:
            return xp.special.digamma(x)
        s: Any = int(n) + 1
        scale, sign = math.exp(math.lgamma(s) / s), 1 - 2 * (s % 2)
    else:
        n = as_array(xp, "special.polygamma", n, device_of(x))
        s = cast(xp, of_kind(xp, "special.polygamma", n, "integral"), t.dtype) + 1
        scale, sign = xp.exp(xp.special.gammaln(s) / s), 1 - 2 * (s % 2)

    # Below zero, the terms up to the sign change are a difference of two such sums.
    above, below = xp.where(t < 0, t - xp.floor(t), t), xp.ceil(t) - t
    passed = _hurwitz(s, scale, xp.where(t < 0, below, 1.0)) - _hurwitz(s, scale, 1 + xp.abs(t))
    total = _hurwitz(s, scale, above) + xp.where(t < 0, sign * passed, 0.0)
    result = sign * xp.where((t <= 0) & (t == xp.floor(t)), math.inf, total)
    if not isinstance(s, int):
        result = xp.where(s == 1, xp.special.digamma(t), xp.where(s < 1, math.nan, result))
    return narrowed(xp, result, x)


def _hurwitz(s: Any, scale: Any, x: Array) -> Array:
    """Sum `(scale / (x + k)) ** s` over k. The scale brings in a factorial that might overflow."""
    far, tail = x + _SUMMED, 0.0
    falloff = 1 / (far * far)
    for k, number in reversed(list(enumerate(_BERNOULLI, 1))):  # Euler and Maclaurin's terms
        tail = number / math.factorial(2 * k) + tail * ((s + 2 * k - 1) * (s + 2 * k)) * falloff
    total = (scale / far) ** (s - 1) * scale * (1 / (s - 1) + (0.5 + tail * s / far) / far)
    return sum(((scale / (x + k)) ** s for k in reversed(range(_SUMMED))), total)


@decomposition("special.erfinv")
@np.errstate(all="ignore")
def erfinv(xp: Namespace, x: Array, /) -> Array:
    x = _real(xp, "special.erfinv", x)
    t = widened(xp, x)
    return narrowed(xp, inverse_erf(xp, t, 1 - xp.abs(t)), x)


@decomposition("special.ndtri")
@np.errstate(all="ignore")
def ndtri(xp: Namespace, x: Array, /) -> Array:
    x = _real(xp, "special.ndtri", x)
    p = widened(xp, x)
    return narrowed(xp, inverse_erf(xp, 2 * p - 1, 2 * xp.minimum(p, 1 - p)) * math.sqrt(2), x)
