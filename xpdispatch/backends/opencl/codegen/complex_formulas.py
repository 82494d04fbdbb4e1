"""Each elementwise op on complex dtypes, in terms of real ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from xpdispatch.backends.opencl.codegen.formulas import isfinite, isinf, isnan
from xpdispatch.backends.opencl.codegen.ir import Complex, Number, Value, where


def _where(condition: Value, a: Complex, b: Complex) -> Complex:
    return Complex(where(condition, a.real, b.real), where(condition, a.imag, b.imag))


def _multiply(a: Complex, b: Complex) -> Complex:
    return Complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def _equal(a: Complex, b: Complex) -> Value:
    return a.real.eq(b.real) & a.imag.eq(b.imag)


COMPLEX_FORMULAS: Final[dict[str, Callable[..., Number]]] = {
    "astype": lambda z: z,
    "positive": lambda z: z,
    "real": lambda z: z.real,
    "imag": lambda z: z.imag,
    "conj": lambda z: Complex(z.real, -z.imag),
    "negative": lambda z: Complex(-z.real, -z.imag),
    "abs": lambda z: z.real.call("hypot", z.imag),
    "add": lambda a, b: Complex(a.real + b.real, a.imag + b.imag),
    "subtract": lambda a, b: Complex(a.real - b.real, a.imag - b.imag),
    "multiply": _multiply,
    "square": lambda z: _multiply(z, z),
    "equal": _equal,
    "not_equal": lambda a, b: ~_equal(a, b),
    "isnan": lambda z: isnan(z.real) | isnan(z.imag),
    "isinf": lambda z: isinf(z.real) | isinf(z.imag),
    "isfinite": lambda z: isfinite(z.real) & isfinite(z.imag),
    "where": _where,
}
