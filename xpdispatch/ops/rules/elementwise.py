"""Gradients of elementwise ops."""

from __future__ import annotations

import math
from typing import Any

from xpdispatch.ops.declaration import Function
from xpdispatch.ops.decompositions.support import (
    cast,
    conjugated,
    device_of,
    is_complex,
    is_scalar,
)
from xpdispatch.ops.rules.table import gradient, unchanged, zero
from xpdispatch.ops.types import Array, Namespace

_TWO_OVER_ROOT_PI = 2 / math.sqrt(math.pi)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


def _nonzero(xp: Namespace, x: Array) -> Array:
    """Return a divisor for a numerator that is 0 wherever `x` is."""
    return xp.where(x == 0, 1.0, x)


def _root_of_one_less_square(xp: Namespace, x: Array) -> Array:
    return xp.sqrt((1 - x) * (1 + x))


def _root_of_one_plus_square(xp: Namespace, x: Array) -> Array:
    return xp.sqrt(1 + x * x) if is_complex(xp, x) else xp.hypot(x, 1.0)


def _abs(xp: Namespace, g: Array, x: Array) -> Array:
    return g * conjugated(xp, xp.sign(x))


def _sign(xp: Namespace, g: Array, x: Array) -> Array:
    if not is_complex(xp, x):
        return None
    unit = xp.sign(x)  # Only a turn about the origin changes it.
    return 1j * xp.conj(unit) * (xp.imag(g * unit) / _nonzero(xp, xp.abs(x)))


_BY_OPERAND: dict[str, Function] = {
    "abs": _abs,
    "acos": lambda xp, g, x: -g / _root_of_one_less_square(xp, x),
    "acosh": lambda xp, g, x: g / (xp.sqrt(x - 1) * xp.sqrt(x + 1)),
    "asin": lambda xp, g, x: g / _root_of_one_less_square(xp, x),
    "asinh": lambda xp, g, x: g / _root_of_one_plus_square(xp, x),
    "atan": lambda xp, g, x: g / (1 + x * x),
    "atanh": lambda xp, g, x: g / ((1 - x) * (1 + x)),
    "cos": lambda xp, g, x: -g * xp.sin(x),
    "cosh": lambda xp, g, x: g * xp.sinh(x),
    "expm1": lambda xp, g, x: g * xp.exp(x),
    "log": lambda xp, g, x: g / x,
    "log10": lambda xp, g, x: g / (x * math.log(10)),
    "log1p": lambda xp, g, x: g / (1 + x),
    "log2": lambda xp, g, x: g / (x * math.log(2)),
    "sign": _sign,
    "sin": lambda xp, g, x: g * xp.cos(x),
    "sinh": lambda xp, g, x: g * xp.cosh(x),
    "square": lambda xp, g, x: g * (2 * x),
    "special.digamma": lambda xp, g, x: g * xp.special.polygamma(1, x),
    "special.entr": lambda xp, g, x: -g * (1 + xp.log(x)),
    "special.erf": lambda xp, g, x: g * (xp.exp(-x * x) * _TWO_OVER_ROOT_PI),
    "special.erfc": lambda xp, g, x: g * (xp.exp(-x * x) * -_TWO_OVER_ROOT_PI),
    "special.gammaln": lambda xp, g, x: g * xp.special.digamma(x),
    "special.logit": lambda xp, g, x: g / (x * (1 - x)),
    "special.ndtr": lambda xp, g, x: g * (xp.exp(x * x * -0.5) / _ROOT_TWO_PI),
}

_BY_RESULT: dict[str, Function] = {
    "cbrt": lambda xp, g, y: g / (3 * y * y),
    "exp": lambda xp, g, y: g * y,
    "reciprocal": lambda xp, g, y: -g * y * y,
    "sqrt": lambda xp, g, y: g / (2 * y),
    "tan": lambda xp, g, y: g * (1 + y * y),
    "tanh": lambda xp, g, y: g * ((1 - y) * (1 + y)),
    "special.erfinv": lambda xp, g, y: g * (xp.exp(y * y) / _TWO_OVER_ROOT_PI),
    "special.ndtri": lambda xp, g, y: g * (xp.exp(y * y * 0.5) * _ROOT_TWO_PI),
}

_LINEAR: dict[str, tuple[Function, ...]] = {
    "add": (unchanged, unchanged),
    "conj": (lambda xp, g: conjugated(xp, g),),
    "imag": (lambda xp, g: g * -1j,),
    "negative": (lambda xp, g: -g,),
    "positive": (unchanged,),
    "real": (unchanged,),
    "subtract": (unchanged, lambda xp, g: -g),
}


def _register() -> None:
    def by_operand(formula: Function) -> Function:
        return lambda y, x: (lambda xp, g: formula(xp, g, x),)

    def by_result(formula: Function) -> Function:
        return lambda y, x: (lambda xp, g: formula(xp, g, y),)

    def linear(pullbacks: tuple[Function, ...]) -> Function:
        return lambda y, *operands: pullbacks

    for name, formula in _BY_OPERAND.items():
        gradient(name)(by_operand(formula))
    for name, formula in _BY_RESULT.items():
        gradient(name)(by_result(formula))
    for name, pullbacks in _LINEAR.items():
        gradient(name, reads_operands=False)(linear(pullbacks))


_register()


def _like(xp: Namespace, operand: Any, g: Array) -> Array:
    """Return an operand, which may be a number or of a lower kind, in the dtype of the result."""
    if is_scalar(operand) or type(operand) is not type(g):
        return xp.asarray(operand, dtype=g.dtype, device=device_of(g))
    return cast(xp, operand, g.dtype)


@gradient("multiply")
def multiply(y: Array, x1: Any, x2: Any) -> Any:
    return lambda xp, g: g * x2, lambda xp, g: g * x1


@gradient("divide")
def divide(y: Array, x1: Any, x2: Any) -> Any:
    return lambda xp, g: g / x2, lambda xp, g: -g * (y / x2)


@gradient("remainder")
def remainder(y: Array, x1: Any, x2: Any) -> Any:
    return unchanged, lambda xp, g: -g * xp.floor_divide(x1, x2)


@gradient("pow")
def pow(y: Array, x1: Any, x2: Any) -> Any:
    def of_base(xp: Namespace, g: Array) -> Array:
        if is_scalar(x2):
            return None if x2 == 0 else g * (x2 * (x1 if x2 == 2 else x1 ** (x2 - 1)))
        base, power = _like(xp, x1, g), _like(xp, x2, g)
        return g * (power * xp.where((power == 0) & (base == 0), 1.0, base) ** (power - 1))

    def of_exponent(xp: Namespace, g: Array) -> Array:
        return g * (y * xp.log(_nonzero(xp, _like(xp, x1, g))))

    return of_base, of_exponent


@gradient("atan2")
def atan2(y: Array, x1: Any, x2: Any) -> Any:
    def over_square(xp: Namespace, side: Any) -> Array:
        length = _nonzero(xp, xp.hypot(x1, x2))
        return side / length / length

    return lambda xp, g: g * over_square(xp, x2), lambda xp, g: -g * over_square(xp, x1)


@gradient("hypot")
def hypot(y: Array, x1: Any, x2: Any) -> Any:
    return lambda xp, g: g * (x1 / _nonzero(xp, y)), lambda xp, g: g * (x2 / _nonzero(xp, y))


@gradient("copysign")
def copysign(y: Array, x1: Any, x2: Any) -> Any:
    return lambda xp, g: g * (xp.sign(x1) * xp.sign(y)), zero


@gradient("logaddexp")
def logaddexp(y: Array, x1: Any, x2: Any) -> Any:
    def share(xp: Namespace, own: Any, other: Any) -> Array:
        are_infinite = (own == other) & xp.isinf(own)  # They would subtract to NaN.
        return xp.special.expit(xp.where(are_infinite, 0.0, own - other))

    return lambda xp, g: g * share(xp, x1, x2), lambda xp, g: g * share(xp, x2, x1)


def _winner(xp: Namespace, g: Array, loses: Array, ties: Array) -> Array:
    return xp.where(loses, 0.0, xp.where(ties, g * 0.5, g))


@gradient("maximum")
def maximum(y: Array, x1: Any, x2: Any) -> Any:
    return (
        lambda xp, g: _winner(xp, g, x1 < x2, x1 == x2),
        lambda xp, g: _winner(xp, g, x2 < x1, x1 == x2),
    )


@gradient("minimum")
def minimum(y: Array, x1: Any, x2: Any) -> Any:
    return (
        lambda xp, g: _winner(xp, g, x1 > x2, x1 == x2),
        lambda xp, g: _winner(xp, g, x2 > x1, x1 == x2),
    )


@gradient("where")
def where(y: Array, condition: Array, x1: Any, x2: Any) -> Any:
    return (
        zero,
        lambda xp, g: xp.where(condition, g, 0.0),
        lambda xp, g: xp.where(condition, 0.0, g),
    )


@gradient("astype")
def astype(y: Array, x: Array, dtype: Any, *, copy: bool = True, device: Any = None) -> Any:
    if device is None:
        return (unchanged,)
    home = device_of(x)
    return (lambda xp, g: xp.astype(g, g.dtype, device=home),)


@gradient("special.expit nn.sigmoid")
def expit(y: Array, x: Array) -> Any:
    return (lambda xp, g: g * (y * xp.special.expit(-x)),)  # `1 - y` would lose the upper tail.


@gradient("special.gamma")
def gamma(y: Array, x: Array) -> Any:
    return (lambda xp, g: g * y * xp.special.digamma(x),)


@gradient("special.polygamma")
def polygamma(y: Array, n: Any, x: Array) -> Any:
    return None, lambda xp, g: g * xp.special.polygamma(n + 1, x)
