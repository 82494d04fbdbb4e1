"""Straight-line code on six scalar types, which both tiers execute."""

from __future__ import annotations

import struct
from typing import Any, Final, NamedTuple, TypeAlias

INTEGERS: Final = ("int", "uint", "long", "ulong")
FLOATS: Final = ("float", "double")

BYTES: Final = {"int": 4, "uint": 4, "float": 4, "long": 8, "ulong": 8, "double": 8}

STORED_BYTES: Final = {"char": 1, "uchar": 1, "short": 2, "ushort": 2, **BYTES}
"""The same for the types in memory."""

PACKING: Final = {"int": "i", "uint": "I", "long": "q", "ulong": "Q", "float": "f", "double": "d"}
"""Each type's code in the `struct` module."""

MASK: Final = "mask"
"""The type of a set of a vector's lanes, which has a bit for each."""

EVERY_LANE: Final = 0xFFFF

LOADS: Final = ("load", "load_masked", "load_indexed")

WALKS: Final = (*LOADS, "index", "inside")
"""The instructions whose `detail` is an operand and a part."""

MOMENTS: Final = "moments"
"""The reduction to a sum of squared deviations from the mean, which no bytecode can do."""

MOMENT_PARTS: Final = ("count", "centre", "linear", "square")
"""What that reduction knows of a chunk. `codegen/c/moments.cl` explains them."""


class Instruction(NamedTuple):
    """One value. `args` are positions of earlier instructions, and `type` is the result's.

    The op is one of `scalar_ops`, or one of these:

    - `load`: `detail` is (operand, part), where part 1 is a complex number's imaginary one;
    - `load_masked`: the same for the lanes of a mask, and zero for the others;
    - `load_indexed`: the same again, but its second argument is added to each lane's position;
    - `index`: the position that a `load` would reach, with nothing read;
    - `inside`: the lanes of a mask whose position is from 0 up to the operand's `limit`;
    - `choose`: its second argument in the lanes of a mask, and its third in the others;
    - `scalar`: `detail` is (the trace's scalar, part);
    - `constant`: `detail` is the bits;
    - `product`: the result of the GEMM or conv;
    - `custom`: the user's function `detail` (see `custom`), which no bytecode can call;
    - `reduce`: its argument, combined over the reduced axes by the scalar op `detail`, or by
      `MOMENTS`, whose arguments may also be the `MOMENT_PARTS` of chunks;
    - `moment`: the part `detail` of its argument, a reduction by `MOMENTS`.
    """

    op: str
    type: str
    args: tuple[int, ...] = ()
    detail: Any = None


def bits_of(number: float, type: str) -> int:
    """Return a number's bits in one of the six types."""
    return int.from_bytes(struct.pack("<" + PACKING[type], number), "little")


class Code:
    """Collects instructions. An instruction that is asked for twice is kept once."""

    def __init__(self) -> None:
        self._positions: dict[Instruction, int] = {}
        self._in_order: list[Instruction] = []

    @property
    def instructions(self) -> tuple[Instruction, ...]:
        """The code so far."""
        return tuple(self._in_order)

    def emit(self, op: str, type: str, args: tuple[int, ...] = (), detail: Any = None) -> Value:
        """Append an instruction."""
        instruction = Instruction(op, type, args, detail)
        position = self._positions.setdefault(instruction, len(self._in_order))
        if position == len(self._in_order):
            self._in_order.append(instruction)
        return Value(self, position, type)

    def argument_of(self, value: Value, op: str) -> Value | None:
        """Return the first argument of the instruction behind a value, if that applies `op`."""
        instruction = self._in_order[value.position]
        if instruction.op != op:
            return None
        return Value(self, instruction.args[0], self._in_order[instruction.args[0]].type)


Operand: TypeAlias = "Value | float"


class Value:
    """A register, with operators so that formulas read as formulas.

    A truth value is an `int` that is 0 or 1. A Python number takes the other operand's type.
    """

    __slots__ = ("code", "position", "type")

    def __init__(self, code: Code, position: int, type: str) -> None:
        self.code = code
        self.position = position
        self.type = type

    def like(self, other: Operand) -> Value:
        """Return a value as it is, and a number as a constant of this value's type."""
        if isinstance(other, Value):
            return other
        return self.code.emit("constant", self.type, (), bits_of(other, self.type))

    def call(self, op: str, *others: Operand, result: str | None = None) -> Value:
        """Apply a scalar op to this value and others of its type."""
        args = (self.position, *(self.like(other).position for other in others))
        return self.code.emit(op, result or self.type, args)

    def to(self, type: str) -> Value:
        """Convert. Integers wrap, and floats saturate when they become integers."""
        return self if type == self.type else self.call("convert", result=type)

    def eq(self, other: Operand) -> Value:
        """Test for equality; `==` is left to Python."""
        return self.call("equal", other, result="int")

    def ne(self, other: Operand) -> Value:
        """Test for inequality, which is true of NaN."""
        return ~self.eq(other)

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is not known yet; choose with where()")

    def __add__(self, other: Operand) -> Value:
        return self.call("add", other)

    def __radd__(self, other: float) -> Value:
        return self.like(other) + self

    def __sub__(self, other: Operand) -> Value:
        return self.call("subtract", other)

    def __rsub__(self, other: float) -> Value:
        return self.like(other) - self

    def __mul__(self, other: Operand) -> Value:
        return self.call("multiply", other)

    def __rmul__(self, other: float) -> Value:
        return self.like(other) * self

    def __truediv__(self, other: Operand) -> Value:
        return self.call("divide", other)

    def __rtruediv__(self, other: float) -> Value:
        return self.like(other) / self

    def __neg__(self) -> Value:
        return self.call("negative") if self.type in FLOATS else 0 - self

    def __abs__(self) -> Value:
        return self.call("abs") if self.type in FLOATS else where(self < 0, -self, self)

    def __and__(self, other: Operand) -> Value:
        return self.call("and", other)

    def __or__(self, other: Operand) -> Value:
        return self.call("or", other)

    def __xor__(self, other: Operand) -> Value:
        return self.call("xor", other)

    def __invert__(self) -> Value:
        """Negate a truth value."""
        return self ^ 1

    def __lshift__(self, other: Operand) -> Value:
        return self.call("shift_left", other)

    def __rshift__(self, other: Operand) -> Value:
        return self.call("shift_right", other)

    def __lt__(self, other: Operand) -> Value:
        return self.call("less", other, result="int")

    def __le__(self, other: Operand) -> Value:
        return self.call("less_equal", other, result="int")

    def __gt__(self, other: Operand) -> Value:
        return self.like(other) < self

    def __ge__(self, other: Operand) -> Value:
        return self.like(other) <= self


def where(condition: Value, a: Operand, b: Operand) -> Value:
    """Choose `a` where a truth value is 1, and `b` elsewhere. One of them is a value."""
    typed = a if isinstance(a, Value) else b
    assert isinstance(typed, Value)
    args = (condition.position, typed.like(a).position, typed.like(b).position)
    return condition.code.emit("select", typed.type, args)


class Complex(NamedTuple):
    """A complex number as two real registers."""

    real: Value
    imag: Value


Number: TypeAlias = Value | Complex


def parts(number: Number) -> tuple[Value, ...]:
    """Return a number's one or two registers."""
    return number if isinstance(number, Complex) else (number,)


def from_parts(values: list[Value]) -> Number:
    """Undo `parts`."""
    return values[0] if len(values) == 1 else Complex(*values)
