"""Moves values between dtypes, and between a buffer's form and a register's."""

from __future__ import annotations

from xpdispatch.backends.opencl.codegen.ir import FLOATS, Complex, Number, Value, where
from xpdispatch.backends.opencl.dtypes import (
    COMPUTED,
    FLOAT16,
    STORED,
    DType,
    dtype_kind,
    is_bfloat16,
    is_half,
    part_dtype,
)


def memory_type(dtype: DType) -> str:
    """Return the C type that fused kernels load and store. A half travels as its bits."""
    return "ushort" if is_half(dtype) else STORED[dtype]


def loaded_type(dtype: DType) -> str:
    """Return the register type that `memory_type` widens to."""
    return "int" if is_half(dtype) else COMPUTED[dtype]


def from_memory(value: Value, dtype: DType) -> Value:
    """Finish a load."""
    if is_bfloat16(dtype):
        return (value << 16).call("reinterpret", result="float")
    return value.call("from_half", result="float") if dtype == FLOAT16 else value


def to_memory(value: Value, dtype: DType) -> Value:
    """Prepare a store."""
    if is_bfloat16(dtype):
        return rounded(value, dtype).call("reinterpret", result="int") >> 16 & 0xFFFF
    if dtype != FLOAT16:
        return value
    bits = value.code.argument_of(value, "from_half")  # Conversions are slow on a GPU.
    return value.call("to_half", result="int") if bits is None else bits


def rounded(value: Value, dtype: DType) -> Value:
    """Round or wrap a result to a dtype that is narrower than its register."""
    if is_bfloat16(dtype):
        is_rounded = value.code.argument_of(value, "round_to_bfloat") is not None
        return value if is_rounded else value.call("round_to_bfloat")
    if dtype == FLOAT16:
        return from_memory(to_memory(value, dtype), dtype)
    if dtype.kind == "b":
        return value.ne(0)
    if dtype.itemsize >= 4:
        return value
    spare = 32 - 8 * dtype.itemsize
    return value << spare >> spare if dtype.kind == "i" else value & (0xFFFFFFFF >> spare)


def _to_odd_float(value: Value) -> Value:
    """Convert to float so that rounding again, to 16 bits, gives what one rounding would."""
    near = value.to("float")
    bits = near.call("reinterpret", result="int")
    back = near.to(value.type)
    odd = (bits - (abs(back) > abs(value))) | 1
    return where((back < value) | (back > value), odd, bits).call("reinterpret", result="float")


def _float_to_integer(value: Value, dtype: DType) -> Value:
    # Out-of-range values are undefined. Negative ones wrap when unsigned, as NumPy's do.
    target = COMPUTED[dtype]
    if target == "ulong":
        return where(value < 0, value.to("long").to(target), value.to(target))
    return rounded(value.to("long" if target == "uint" else target).to(target), dtype)


def cast(number: Number, source: DType, target: DType) -> Number:
    """Convert a number as `astype` does."""
    if source == target:
        return number
    if isinstance(number, Complex):
        if target.kind == "c":
            return Complex(*(part.to(COMPUTED[target]) for part in number))
        if target.kind == "b":
            return number.real.ne(0) | number.imag.ne(0)
        return cast(number.real, part_dtype(source), target)
    if target.kind == "c":
        real = number.to(COMPUTED[target])
        return Complex(real, real.like(0))
    if target.kind == "b":
        return number.ne(0)
    if dtype_kind(target) != "f" and number.type in FLOATS:
        return _float_to_integer(number, target)
    # An integer that a float cannot hold is infinite in float16.
    may_round_twice = number.type == "double" or (is_bfloat16(target) and source.kind in "iu")
    if is_half(target) and source.itemsize >= 4 and may_round_twice:
        number = _to_odd_float(number)
    return rounded(number.to(COMPUTED[target]), target)
