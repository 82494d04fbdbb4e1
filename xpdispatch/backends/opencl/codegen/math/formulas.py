"""Each elementwise op on real dtypes, in terms of the scalar ops."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Final, TypeAlias

from xpdispatch.backends.opencl.codegen.ir import Value, bits_of, where
from xpdispatch.backends.opencl.codegen.math.casts import from_memory, to_memory
from xpdispatch.backends.opencl.codegen.math.philox import philox
from xpdispatch.backends.opencl.codegen.math.scalar_ops import UNARY_TRANSCENDENTALS
from xpdispatch.backends.opencl.dtypes import DType, dtype_kind, is_half

Formula: TypeAlias = Callable[..., Value]

_ROUNDER: Final = 1.5 * 2**23
"""Adding this rounds a small float to a whole number, and leaves that in the low bits."""


def _direct(op: str) -> Formula:
    return lambda a, *others: a.call(op, *others)


def _never(a: Value) -> Value:
    return a.code.emit("constant", "int", (), 0)


def _bits(a: Value) -> Value:
    return a.call("reinterpret", result="int" if a.type == "float" else "long")


def isnan(a: Value) -> Value:
    """Test a float for NaN."""
    return a.ne(a)


def isinf(a: Value) -> Value:
    """Test a float for either infinity."""
    return abs(a).eq(math.inf)


def isfinite(a: Value) -> Value:
    """Test a float for being neither infinite nor NaN."""
    return abs(a) < math.inf


def signbit(a: Value) -> Value:
    """Test a float's sign bit."""
    return _bits(a) < 0


def _is_signed(a: Value) -> bool:
    return not a.type.startswith("u")


def _integer_divmod(a: Value, b: Value) -> tuple[Value, Value]:
    # A divisor of 0, or of -1 under the least integer, would trap on a CPU.
    is_zero = b.eq(0)
    is_special = is_zero | b.eq(-1) if _is_signed(a) else is_zero
    divisor = where(is_special, 1, b)
    quotient = a / divisor
    rest = a - quotient * divisor
    if _is_signed(a):
        rounds_down = rest.ne(0) & ((rest ^ b) < 0)
        quotient = where(is_special, -a, where(rounds_down, quotient - 1, quotient))
        rest = where(rounds_down, rest + b, rest)
    return where(is_zero, 0, quotient), rest


def _narrow_floor_divide(a: Value, b: Value) -> Value:
    """Divide integers of up to 16 bits as floats, which every device does much faster."""
    # The floor is the whole number nearest to (a + sign(b) / 2) / b - 1 / 2. That is 1 / (2 b)
    # from a tie, which is far more than its error. A divisor of 0 gives -1 / 2, and so 0.
    inverse = where(b.eq(0), 0, 1 / b.to("int").to("float"))
    quotient = a.to("int").to("float") * inverse + (abs(inverse) * 0.5 - 0.5)
    return (_bits(quotient + _ROUNDER) - bits_of(_ROUNDER, "float")).to(a.type)


def _narrow_remainder(a: Value, b: Value) -> Value:
    return where(b.eq(0), 0, a - _narrow_floor_divide(a, b) * b)


def _integer_pow(a: Value, b: Value) -> Value:
    if not _is_signed(a):
        return a.call("pow", b)
    # A negative power is truncated, so only 1 and -1 leave anything.
    power = a.call("pow", where(b < 0, b & 1, b))
    return where((b < 0) & abs(a).ne(1), 0, power)


def _is_long_shift(count: Value) -> Value:
    # OpenCL takes a count modulo the width; NumPy shifts everything out.
    return (count >= (64 if "long" in count.type else 32)) | (count < 0)


def _shift_right(a: Value, count: Value) -> Value:
    sign = where(a < 0, a.like(-1), 0) if _is_signed(a) else 0
    return where(_is_long_shift(count), sign, a >> count)


def _float_remainder(a: Value, b: Value) -> Value:
    rest = a.call("fmod", b)
    rest = where((rest < 0) ^ (b < 0), rest + b, rest)
    return where(a.call("fmod", b).eq(0), a.like(0).call("copysign", b), rest)


def _float_floor_divide(a: Value, b: Value) -> Value:
    # Flooring a / b would give 10 for 1 // 0.1, and break a == b * (a // b) + a % b.
    rest, plain = a.call("fmod", b), a / b
    exact = (a - rest) / b
    exact = where(rest.ne(0) & ((rest < 0) ^ (b < 0)), exact - 1, exact)
    whole = exact.call("floor")
    whole = where(exact - whole > 0.5, whole + 1, whole)
    whole = where(exact.eq(0), a.like(0).call("copysign", plain), whole)
    return where(b.eq(0) | isinf(a) | isinf(b), plain, whole)


def _logaddexp(a: Value, b: Value) -> Value:
    # Equal infinities subtract to NaN, so ties get their gap directly.
    gap = where(a.eq(b), 0, abs(a - b))
    return a.call("maximum", b) + (-gap).call("exp").call("log1p")


def _step_towards(
    a: Value, b: Value, encode: Callable[[Value], Value], decode: Callable[[Value], Value]
) -> Value:
    bits = encode(a)
    moved = decode(where((a < b) ^ (a < 0), bits + 1, bits - 1))
    moved = where(a.eq(0), decode(bits.like(1)).call("copysign", b), moved)
    return where(a.eq(b), b, where(isnan(a) | isnan(b), a + b, moved))


def _nextafter(a: Value, b: Value) -> Value:
    return _step_towards(a, b, _bits, lambda bits: bits.call("reinterpret", result=a.type))


def _half_nextafter(dtype: DType, a: Value, b: Value) -> Value:
    return _step_towards(a, b, lambda x: to_memory(x, dtype), lambda x: from_memory(x, dtype))


def _fraction_and_bias(a: Value) -> tuple[int, int]:
    """Return the bits below a float's exponent, and what that exponent is for 1."""
    return (23, 127) if a.type == "float" else (52, 1023)


def _ldexp(exponent: Value, a: Value) -> Value:
    fraction, bias = _fraction_and_bias(a)
    reach, steps = bias - 1, []
    left = exponent.call("maximum", -3 * reach).call("minimum", 3 * reach).to("int")
    for _ in range(3):  # These span the whole range.
        steps.append(left.call("maximum", -reach).call("minimum", reach))
        left = left - steps[-1]
    for step in reversed(steps):  # The longest comes last, so that no other can round.
        a = a * ((step + bias).to(_bits(a).type) << fraction).call("reinterpret", result=a.type)
    return a


def _frexp(a: Value) -> tuple[Value, Value]:
    fraction, bias = _fraction_and_bias(a)
    is_subnormal, is_plain = abs(a) < 2.0 ** (1 - bias), isfinite(a) & a.ne(0)
    bits = _bits(where(is_subnormal, a * 2.0**64, a))
    excess = (bits >> fraction & 2 * bias + 1) - (bias - 1)
    mantissa = (bits - (excess << fraction)).call("reinterpret", result=a.type)
    exponent = excess.to("int") - (is_subnormal << 6)
    return where(is_plain, mantissa, a), where(is_plain, exponent, 0)


def _sign(a: Value) -> Value:
    return where(a > 0, 1, where(a < 0, -1, where(a.eq(0), 0, a)))


def _unchanged(a: Value) -> Value:
    return a


_REAL: Final[dict[str, Formula]] = {
    **dict.fromkeys(("astype", "positive", "real", "conj"), _unchanged),
    **{op: _direct(op) for op in ("add", "subtract", "multiply", "maximum", "minimum")},
    "abs": abs,
    "negative": lambda a: -a,
    "square": lambda a: a * a,
    "imag": lambda a: a.like(0),
    "equal": lambda a, b: a.eq(b),
    "not_equal": lambda a, b: a.ne(b),
    "less": lambda a, b: a < b,
    "less_equal": lambda a, b: a <= b,
    "greater": lambda a, b: a > b,
    "greater_equal": lambda a, b: a >= b,
    "logical_and": lambda a, b: a.ne(0) & b.ne(0),
    "logical_or": lambda a, b: a.ne(0) | b.ne(0),
    "logical_xor": lambda a, b: a.ne(0) ^ b.ne(0),
    "logical_not": lambda a: a.eq(0),
    "where": where,
}

_INTEGER: Final[dict[str, Formula]] = {
    **_REAL,
    **dict.fromkeys(("floor", "ceil", "trunc", "round"), _unchanged),
    **dict.fromkeys(("isnan", "isinf"), _never),
    "isfinite": lambda a: ~_never(a),
    "sign": _sign,
    "floor_divide": lambda a, b: _integer_divmod(a, b)[0],
    "remainder": lambda a, b: _integer_divmod(a, b)[1],
    "reciprocal": lambda a: where(abs(a).eq(1), a, 0),
    "pow": _integer_pow,
    "bitwise_and": _direct("and"),
    "bitwise_or": _direct("or"),
    "bitwise_xor": _direct("xor"),
    "bitwise_invert": lambda a: a ^ -a.like(1),
    "bitwise_left_shift": lambda a, b: where(_is_long_shift(b), 0, a << b),
    "bitwise_right_shift": _shift_right,
}

_FLOAT: Final[dict[str, Formula]] = {
    **_REAL,
    **{op: _direct(op) for op in ("divide", "floor", "ceil", "trunc", "sqrt", "copysign")},
    **{op: _direct(op) for op in ("hypot", "atan2", "pow", *UNARY_TRANSCENDENTALS)},
    "round": _direct("rint"),
    "isnan": isnan,
    "isinf": isinf,
    "isfinite": isfinite,
    "signbit": signbit,
    "sign": _sign,
    "reciprocal": lambda a: 1 / a,
    "floor_divide": _float_floor_divide,
    "remainder": _float_remainder,
    "logaddexp": _logaddexp,
    "nextafter": _nextafter,
    "ldexp": _ldexp,
    "frexp mantissa": lambda a: _frexp(a)[0],
    "frexp exponent": lambda a: _frexp(a)[1],
    "special.expit": lambda a: 1 / (1 + (-a).call("exp")),
    "special.erf": _direct("erf"),
    "special.erfc": _direct("erfc"),
    "special.gammaln": lambda a: where(isinf(a), a, a.call("lgamma")),
}

_UNSIGNED: Final[dict[str, Formula]] = {
    **_INTEGER,
    "sign": lambda a: a.call("minimum", 1),
    "philox": philox,
}

FORMULAS: Final[dict[str, dict[str, Formula]]] = {
    "b": {**_INTEGER, "bitwise_invert": lambda a: ~a},
    "i": _INTEGER,
    "u": _UNSIGNED,
    "f": _FLOAT,
}
"""By the operands' dtype kind, and then by op."""

_NARROW: Final = {"floor_divide": _narrow_floor_divide, "remainder": _narrow_remainder}


def formula(op: str, dtype: DType) -> Formula:
    """Return an op's formula for operands of a real dtype."""
    if op in _NARROW and dtype.kind in "iu" and dtype.itemsize <= 2:
        return _NARROW[op]
    if op == "nextafter" and is_half(dtype):
        return partial(_half_nextafter, dtype)
    return FORMULAS[dtype_kind(dtype)][op]
