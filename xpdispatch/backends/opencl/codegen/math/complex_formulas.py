"""Each elementwise op on complex dtypes, in terms of real ones."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final

from xpdispatch.backends.opencl.codegen.ir import Complex, Number, Value
from xpdispatch.backends.opencl.codegen.math import complex_arithmetic as arithmetic
from xpdispatch.backends.opencl.codegen.math import complex_transcendentals as transcendentals
from xpdispatch.backends.opencl.codegen.math.complex_arithmetic import (
    choose,
    has_nan,
    is_zero,
    scaled,
)
from xpdispatch.backends.opencl.codegen.math.formulas import isfinite, isnan


def _equal(a: Complex, b: Complex) -> Value:
    return a.real.eq(b.real) & a.imag.eq(b.imag)


def _less(a: Complex, b: Complex) -> Value:
    """Order by real part and then by imaginary part. A NaN anywhere makes it false."""
    by_real = (a.real < b.real) & ~(isnan(a.imag) | isnan(b.imag))
    return by_real | (a.real.eq(b.real) & (a.imag < b.imag))


def _less_equal(a: Complex, b: Complex) -> Value:
    return _less(a, b) | _equal(a, b)


COMPLEX_FORMULAS: Final[dict[str, Callable[..., Number]]] = {
    "astype": lambda z: z,
    "positive": lambda z: z,
    "real": lambda z: z.real,
    "imag": lambda z: z.imag,
    "conj": lambda z: Complex(z.real, -z.imag),
    "negative": lambda z: Complex(-z.real, -z.imag),
    "round": lambda z: Complex(z.real.call("rint"), z.imag.call("rint")),
    "add": lambda a, b: Complex(a.real + b.real, a.imag + b.imag),
    "subtract": lambda a, b: Complex(a.real - b.real, a.imag - b.imag),
    "multiply": arithmetic.multiply,
    "square": lambda z: arithmetic.multiply(z, z),
    "divide": arithmetic.divide,
    "reciprocal": arithmetic.reciprocal,
    "abs": arithmetic.magnitude,
    "sign": arithmetic.sign,
    "sqrt": arithmetic.sqrt,
    "pow": transcendentals.power,
    "exp": transcendentals.exp,
    "expm1": transcendentals.expm1,
    "log": transcendentals.log,
    "log1p": transcendentals.log1p,
    "log2": lambda z: scaled(transcendentals.log(z), math.log2(math.e)),
    "log10": lambda z: scaled(transcendentals.log(z), math.log10(math.e)),
    "cosh": transcendentals.cosh,
    "sinh": transcendentals.sinh,
    "tanh": transcendentals.tanh,
    "cos": transcendentals.cos,
    "sin": transcendentals.rotated(transcendentals.sinh),
    "tan": transcendentals.rotated(transcendentals.tanh),
    "acos": transcendentals.acos,
    "asin": transcendentals.asin,
    "atan": transcendentals.rotated(transcendentals.atanh),
    "acosh": transcendentals.acosh,
    "asinh": transcendentals.rotated(transcendentals.asin),
    "atanh": transcendentals.atanh,
    "equal": _equal,
    "not_equal": lambda a, b: ~_equal(a, b),
    "less": _less,
    "less_equal": _less_equal,
    "greater": lambda a, b: _less(b, a),
    "greater_equal": lambda a, b: _less_equal(b, a),
    "maximum": lambda a, b: choose(has_nan(a) | _less_equal(b, a), a, b),
    "minimum": lambda a, b: choose(has_nan(a) | _less_equal(a, b), a, b),
    "logical_and": lambda a, b: ~(is_zero(a) | is_zero(b)),
    "logical_or": lambda a, b: ~(is_zero(a) & is_zero(b)),
    "logical_xor": lambda a, b: is_zero(a) ^ is_zero(b),
    "logical_not": is_zero,
    "isnan": has_nan,
    "isinf": arithmetic.has_infinity,
    "isfinite": lambda z: isfinite(z.real) & isfinite(z.imag),
    "where": choose,
}
