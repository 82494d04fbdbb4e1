"""The OpenCL C of every scalar op, for both tiers.

Each entry is an expression or a function body on `a`, `b` and `c`, and must be valid for
scalars and for vectors. `$T` is the operands' type, `$U` the unsigned integer of that size,
`$M` the signed one, `$R` the result's type, `$S` the type of one lane and `$N` their number
(nothing for a scalar). The array ops are built from these in `formulas`.
"""

from __future__ import annotations

import math
from functools import cache
from string import Template
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.codegen.ir import BYTES, FLOATS, INTEGERS, Instruction, bits_of
from xpdispatch.backends.opencl.kernels import template


class Signature(NamedTuple):
    """A scalar op on one type. The first argument of `select` is a truth value."""

    op: str
    operand: str
    result: str

    @property
    def name(self) -> str:
        """The name of its C function."""
        return f"xp_{self.op}_{self.operand}_{self.result}"


class ScalarOp(NamedTuple):
    """An entry of the table."""

    arity: int
    c: str
    is_transcendental: bool = False
    """These take long to build, so the interpreter includes them only on demand."""


def _test(condition: str) -> ScalarOp:
    # A true comparison is 1 for scalars and -1 for vectors.
    return ScalarOp(2, f"convert_int$N({condition}) & 1")


def _wrapping(operator: str) -> ScalarOp:
    # Signed overflow is undefined, and compilers do exploit that.
    return ScalarOp(2, f"as_$T(as_$U(a) {operator} as_$U(b))")


_TESTS: Final = {"equal": _test("a == b"), "less": _test("a < b"), "less_equal": _test("a <= b")}

_SELECT: Final = ScalarOp(3, "convert_$M(a) != ($M)(0) ? b : c")

_INTEGER: Final = {
    "add": _wrapping("+"),
    "subtract": _wrapping("-"),
    "multiply": _wrapping("*"),
    "divide": ScalarOp(2, "a / b"),  # The formula keeps zero and overflow away.
    "and": ScalarOp(2, "a & b"),
    "or": ScalarOp(2, "a | b"),
    "xor": ScalarOp(2, "a ^ b"),
    "shift_left": _wrapping("<<"),
    "shift_right": ScalarOp(2, "a >> b"),
    "maximum": ScalarOp(2, "a > b ? a : b"),
    "minimum": ScalarOp(2, "a < b ? a : b"),
    "select": _SELECT,
    "pow": ScalarOp(
        2,
        """$U base = as_$U(a), rest = as_$U(b), power = ($U)(1);
    for (; XP_ANY$N(rest != ($U)(0)); rest >>= 1, base *= base)
        power = (rest & ($U)(1)) != ($U)(0) ? power * base : power;
    return as_$T(power);""",
    ),
}

UNARY_TRANSCENDENTALS: Final = (
    *("exp", "expm1", "log", "log1p", "log2", "log10"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)

_FLOAT: Final = {
    "add": ScalarOp(2, "a + b"),
    "subtract": ScalarOp(2, "a - b"),
    "multiply": ScalarOp(2, "a * b"),
    "divide": ScalarOp(2, "XP_DIVIDE(a, b)"),
    "sqrt": ScalarOp(1, "XP_SQRT(a)"),
    "negative": ScalarOp(1, "-a"),
    "abs": ScalarOp(1, "as_$T(as_$U(a) << 1 >> 1)"),
    "maximum": ScalarOp(2, "((a > b) | (a != a)) ? a : b"),
    "minimum": ScalarOp(2, "((a < b) | (a != a)) ? a : b"),
    "select": _SELECT,
    "copysign": ScalarOp(2, "copysign(a, b)"),
    "fma": ScalarOp(3, "fma(a, b, c)"),
    **{name: ScalarOp(1, f"{name}(a)", True) for name in ("erf", "erfc", "lgamma")},
    **{name: ScalarOp(1, f"{name}(a)") for name in ("floor", "ceil", "trunc", "rint")},
    **{name: ScalarOp(2, f"{name}(a, b)", True) for name in ("fmod", "hypot", "atan2", "pow")},
    **{name: ScalarOp(1, f"{name}(a)", True) for name in UNARY_TRANSCENDENTALS},
}


def _conversion(source: str, result: str) -> ScalarOp:
    if source == "int" and result in ("long", "ulong"):
        # Mesa miscompares a plain sign extension with a constant, such as zero.
        return ScalarOp(1, "as_$R(convert_ulong$N(as_uint$N(a) ^ 0x80000000u) - 0x80000000ul)")
    if source in FLOATS and result in INTEGERS:
        return ScalarOp(1, "convert_${R}_sat(a)")
    return ScalarOp(1, "convert_$R(a)")


def _table() -> dict[Signature, ScalarOp]:
    table = {}
    for type in INTEGERS + FLOATS:
        for op, entry in (_INTEGER if type in INTEGERS else _FLOAT).items():
            table[Signature(op, type, type)] = entry
        for op, entry in _TESTS.items():
            table[Signature(op, type, "int")] = entry
        for result in INTEGERS + FLOATS:
            if result != type:
                table[Signature("convert", type, result)] = _conversion(type, result)
    # PoCL's exp overflows a little too soon.
    table[Signature("exp", "double", "double")] = ScalarOp(
        1, "exp(a > 709.5 ? a - 1.0 : a) * (a > 709.5 ? ($T)(M_E) : ($T)(1))", True
    )
    for real, integer in (("float", "int"), ("double", "long")):
        table[Signature("reinterpret", real, integer)] = ScalarOp(1, "as_$R(a)")
        table[Signature("reinterpret", integer, real)] = ScalarOp(1, "as_$R(a)")
    table[Signature("to_half", "float", "int")] = ScalarOp(
        1, "ushort$N h; vstore_half${N}_rte(a, 0, (half *)&h); return convert_$R(h);"
    )
    table[Signature("from_half", "int", "float")] = ScalarOp(
        1, "ushort$N h = convert_ushort$N(a); return vload_half$N(0, (const half *)&h);"
    )
    table[Signature("round_to_bfloat", "float", "float")] = ScalarOp(
        1,
        "const $U bits = as_$U(a), nearest = bits + 0x7fffu + (bits >> 16 & 1u);"
        " return as_$T((isnan(a) ? bits | 0x400000u : nearest) & 0xffff0000u);",
    )
    return table


SCALAR_OPS: Final = _table()

# The driver takes large and infinite lanes one at a time. PoCL's vector versions choose one
# reduction for all lanes, so such a lane changes its neighbours, in float32 by up to 0.013.
_PERIODIC: Final = """$M is_small = fabs(a) < ($T)(%(limit)s);
    $T result = %(own)s%(op)s(is_small ? a : ($T)(0));
    if (XP_ANY$N(~is_small)) {
        $S given[$N], mended[$N];
        vstore$N(a, 0, given);
        vstore$N(result, 0, mended);
        _Pragma("unroll 1") for (int i = 0; i < $N; i++)
            if (!(fabs(given[i]) < %(limit)s)) mended[i] = %(op)s(given[i]);
        result = vload$N(0, mended);
    }
    return result;"""

# In PoCL's float64 vector fmod, a zero, subnormal or non-finite lane rescales another. Such lanes
# are computed alone.
_NORMAL_ONLY: Final = """$M is_normal = (fabs(a) >= DBL_MIN) & (fabs(a) <= DBL_MAX)
        & (fabs(b) >= DBL_MIN) & (fabs(b) <= DBL_MAX);
    $T result = fmod(is_normal ? a : ($T)(1), is_normal ? b : ($T)(1));
    if (XP_ANY$N(~is_normal)) {
        $S first[$N], second[$N], mended[$N];
        long is_done[$N];
        vstore$N(a, 0, first);
        vstore$N(b, 0, second);
        vstore$N(result, 0, mended);
        vstore$N(is_normal, 0, is_done);
        _Pragma("unroll 1") for (int i = 0; i < $N; i++)
            if (!is_done[i]) mended[i] = fmod(first[i], second[i]);
        result = vload$N(0, mended);
    }
    return result;"""

# No CPU divides vectors of integers. Half a unit keeps the quotient clear of whole numbers, by far
# more than the roundings, and the reciprocal of a scalar leaves the loop.
_BY_RECIPROCAL: Final = """
#if XP_IS_NATIVE && defined(cl_khr_fp64)
    const double16 x = convert_double16(a);
    const double16 nudge = as_double16(as_long16(x) & LONG_MIN | as_long(0.5));
    return convert_$T((x + nudge) * (1.0 / convert_double16(b)));
#else
    return a / b;
#endif"""

# PoCL spells out what these CPUs have one instruction for.
_ROUNDING: Final = """
#if (defined(__AVX__) || defined(__aarch64__)) && __clang_major__ >= 14
    return __builtin_elementwise_%s(a);
#else
    return %s(a);
#endif"""

# Before AVX-512 an x86 converts such lanes one by one. Each half, put under an exponent, is an
# exact double, so their sum is rounded once.
_LONG_TO_DOUBLE: Final = """
#if defined(__AVX2__) && !defined(__AVX512DQ__)
    const double16 high = as_double16(as_ulong16(a) >> 32 ^ (as_ulong(0x1p84) | 1ul << 31));
    const double16 low = as_double16(as_ulong16(a) & 0xfffffffful | as_ulong(0x1p52));
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
#else
    return convert_double16(a);
#endif"""

# A power of two keeps the squares in range.
_HYPOT: Final = """const $T x = as_$T(as_$U(a) << 1 >> 1), y = as_$T(as_$U(b) << 1 >> 1);
    const $T large = x > y ? x : y, small = x > y ? y : x, one = 1, up = %(up)s, down = 1 / up;
    const $M is_huge = large > ($S)%(far)s, is_tiny = large < 1 / ($S)%(far)s;
    const $T scale = is_huge ? down : is_tiny ? up : one, p = large * scale, q = small * scale;
    const $T root = XP_SQRT(fma(p, p, q * q)) * (is_huge ? up : is_tiny ? down : one);
    return ((x == ($S)INFINITY) | (y == ($S)INFINITY)) ? ($T)(INFINITY) : root;"""

# The hyperbolic functions, from the exponential and the logarithm whose names begin with `own`.
_SIZE: Final = "const $T one = 1, x = as_$T(as_$U(a) << 1 >> 1);"
_WITH_SIGN: Final = "return as_$T(as_$U(y) | (as_$U(a) ^ as_$U(x)));"
_GROWTH: Final = "const $T up = %(own)shalf_exp(x), down = XP_DIVIDE(one / 4, up);"
_HYPERBOLIC: Final = {
    "cosh": f"{_SIZE} {_GROWTH} return up + down;",
    "sinh": f"""{_SIZE} {_GROWTH}
    const $T y = x < one ? fma(x * x * x, %(own)ssinh_tail(x * x), x) : up - down; {_WITH_SIGN}""",
    # Far from 1, where the square could overflow, both of these are log(2 x).
    "acosh": """const $M is_far = a > ($S)0x1p28f;
    const $T one = 1, t = a - one, root = XP_SQRT(fma(t, t, t + t));
    const $T y = %(own)slog1p(is_far ? t : t + root) + (is_far ? ($T)(%(ln2)s) : ($T)(0));
    return a < one ? ($T)(NAN) : y;""",
    "asinh": f"""{_SIZE} const $M is_far = x > ($S)0x1p28f;
    const $T near = fma(x, XP_DIVIDE(x, one + XP_SQRT(fma(x, x, one))), x);
    const $T y = %(own)slog1p(is_far ? x - one : near) + (is_far ? ($T)(%(ln2)s) : ($T)(0));
    {_WITH_SIGN}""",
    "atanh": f"""{_SIZE}
    const $T y = %(own)slog1p(XP_DIVIDE(x + x, one - x)) * (one / 2); {_WITH_SIGN}""",
}

_OWN: Final = {
    "float": {"own": "xp_own_", "ln2": "M_LN2_F", "limit": 2**18},
    "double": {"own": "xp_double_", "ln2": "M_LN2", "limit": 8_000_000},
}
"""For each type, the prefix of our functions, and the size up to which they reduce an angle."""

_VECTOR_FORMS: Final = {
    Signature("convert", "long", "double"): _LONG_TO_DOUBLE,
    Signature("hypot", "float", "float"): _HYPOT % {"far": "0x1p40f", "up": "0x1p88f"},
    Signature("hypot", "double", "double"): _HYPOT % {"far": "0x1p400", "up": "0x1p600"},
    **{Signature("divide", type, type): _BY_RECIPROCAL for type in ("int", "uint")},
    **{
        Signature(op, type, type): _ROUNDING % ("roundeven" if op == "rint" else op, op)
        for op in ("floor", "ceil", "trunc", "rint")
        for type in FLOATS
    },
    Signature("fmod", "double", "double"): _NORMAL_ONLY,
    **{
        Signature(op, type, type): _PERIODIC % {"op": op, **own}
        for op in ("sin", "cos", "tan")
        for type, own in _OWN.items()
    },
    **{
        Signature(op, type, type): text % own
        for op, text in _HYPERBOLIC.items()
        for type, own in _OWN.items()
    },
    **{
        Signature(op, "float", "float"): f"xp_own_{op}(a)" for op in ("exp", "log", "log1p", "tanh")
    },
    Signature("pow", "float", "float"): "xp_own_pow(a, b)",
    **{
        Signature(op, "double", "double"): f"xp_double_{op}(a)"
        for op in ("exp", "log", "log1p", "log2")
    },
    Signature("pow", "double", "double"): "xp_double_pow(a, b)",
}
"""What 16 lanes use in place of an entry."""

_LIBRARIES: Final = {"xp_own_": "vector_math", "xp_double_": "double_vector_math"}
"""The file that has the functions of each prefix."""


def identity_bits(op: str, type: str) -> int:
    """Return the bits of the value that a reduction starts from."""
    if op in ("add", "multiply"):
        return bits_of(int(op == "multiply"), type)
    bits = 8 * BYTES[type]
    low, high = (0, 2**bits - 1) if type[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    bounds = (-math.inf, math.inf) if type in FLOATS else (low, high)
    return bits_of(bounds[op == "minimum"], type)


def signature_of(code: tuple[Instruction, ...], instruction: Instruction) -> Signature:
    """Return the table's key for an instruction that applies a scalar op."""
    return Signature(instruction.op, code[instruction.args[-1]].type, instruction.type)


def transcendental_calls(code: tuple[Instruction, ...]) -> int:
    """Count the instructions that take long to build, and to run."""
    entries = (SCALAR_OPS.get(signature_of(code, each)) for each in code if each.args)
    return sum(entry.is_transcendental for entry in entries if entry)


def _function(signature: Signature, name: str, lanes: str, body: str) -> str:
    operand, result = signature.operand + lanes, signature.result + lanes
    signed = "long" if signature.operand in ("long", "ulong", "double") else "int"
    types = [operand] * SCALAR_OPS[signature].arity
    if signature.op == "select":
        types[0] = "int" + lanes
    parameters = ", ".join(f"{type} {'abc'[i]}" for i, type in enumerate(types))
    body = Template(body if ";" in body else f"return {body};").substitute(
        T=operand, R=result, S=signature.operand, M=signed + lanes, U=f"u{signed}{lanes}", N=lanes
    )
    return f"XP_INLINE {result} {name}({parameters}) {{\n    {body}\n}}\n"


@cache
def definition(signature: Signature, width: int) -> str:
    """Return the C function of a scalar op, for vectors of `width` lanes.

    Scalar and vector functions may differ in the last bit. The CPU schedule
    always uses 16 lanes, and the GPU schedule always uses the scalar ones.
    """
    entry, name = SCALAR_OPS[signature], signature.name
    if width == 16:
        body = _VECTOR_FORMS.get(signature, entry.c)
        files = (file for prefix, file in _LIBRARIES.items() if prefix in body)
        library = "".join(template(file, beside=__file__) for file in files)
        return library + _function(signature, name, "16", body)
    if width == 1:
        return _function(signature, name, "", entry.c)
    calls = ", ".join(
        f"{name}_1({', '.join(f'{arg}.s{lane}' for arg in 'abc'[: entry.arity])})"
        for lane in range(width)
    )
    return _function(signature, name + "_1", "", entry.c) + _function(
        signature, name, str(width), f"($R)({calls})"
    )
