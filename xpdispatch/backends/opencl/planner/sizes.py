"""Symbolic sizes, by which one plan serves a structure at many sizes.

The planner runs as it always does, but on `Size` in place of the integers that have been seen to
vary. A size notes the arithmetic that is done on it, and each comparison becomes a guard. What
comes out is straight-line Python that takes other sizes, and gives the numbers that the plan's
commands need, or None if the planner would have decided otherwise.

So planning must reach a size only through operators, and must keep it out of any cache. Anything
else that needs its value, such as formatting, pins it to that value, which is safe but serves
fewer sizes.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from struct import Struct
from typing import Any, TypeAlias

from xpdispatch.backends.opencl.runtime.straight_line import define, listed

Sizer: TypeAlias = Callable[[tuple[Any, ...]], list[Any] | None]
"""Takes a trace's `sizes`, and returns a plan's numbers if the plan holds for them."""

_NAME = re.compile(r"s\d+")


class Numbers:
    """The sizes in a plan's commands. A command holds an index into the list `values`."""

    def __init__(self) -> None:
        self.values: list[Any] = []

    def add(self, number: int) -> int:
        """Return the index of an integer."""
        return self._append(number)

    def add_packed(self, form: str, numbers: Sequence[int], tail: bytes = b"") -> int:
        """Return the index of integers that are packed by `struct`, and followed by `tail`."""
        return self._append(Struct(form).pack(*numbers) + tail)

    def _append(self, value: Any) -> int:
        self.values.append(value)
        return len(self.values) - 1


def leaves(sizes: Any) -> Iterator[int]:
    """Yield the integers in nested tuples."""
    for each in sizes:
        if isinstance(each, tuple):
            yield from leaves(each)
        else:
            yield each


def nesting(sizes: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return what is equal for nested tuples that differ only in their integers."""
    return tuple([nesting(each) if isinstance(each, tuple) else None for each in sizes])


class SymbolicNumbers(Numbers):
    """Notes how a plan's numbers follow from its trace's sizes."""

    def __init__(self, sizes: tuple[Any, ...], varies: Sequence[bool]) -> None:
        """`varies` tells, for each of the `leaves` of `sizes`, whether to make it symbolic."""
        super().__init__()
        self._lines: list[tuple[str, str]] | None = []
        """Each value's name and expression, or no name and a guard."""
        self._known: dict[str, Size] = {}
        self._guards: set[str] = set()
        self._scope: dict[str, Any] = {}
        self._results: list[str] = []
        self._by_value: dict[int, Size] = {}
        self._tests: list[str] = []
        self._count = 0
        self.sizes, self._target = self._unpacked(sizes, iter(varies))

    def _unpacked(self, sizes: tuple[Any, ...], varies: Iterator[bool]) -> tuple[Any, str]:
        """Return symbolic sizes, and the target of an assignment that takes others apart."""
        found, targets = [], []
        for each in sizes:
            name, is_tuple = self._new_name(), isinstance(each, tuple)
            own = [next(varies) for _ in leaves((each,))]
            if not any(own):
                self._scope[f"fixed_{name}"] = each
                self._tests.append(f"{name} != fixed_{name}")
            elif is_tuple:
                each, name = self._unpacked(each, iter(own))
            elif each in self._by_value:  # Equal sizes are taken to stay equal.
                each = self._by_value[each]
                self._tests.append(f"{name} != {each.name}")
            else:
                each = self._by_value.setdefault(each, Size(self, name, each))
            found.append(each)
            targets.append(name)
        return tuple.__new__(type(sizes), found), listed(targets)

    def _new_name(self) -> str:
        self._count += 1
        return f"s{self._count}"

    def _note(self, name: str, text: str) -> None:
        if self._lines is None:
            raise RuntimeError("A symbolic size has outlived its plan: some cache has kept it.")
        self._lines.append((name, text))

    def computed(self, text: str, value: int) -> Size:
        """Return the size that is the expression `text`."""
        if text not in self._known:
            name = self._new_name()
            self._note(name, text)
            self._known[text] = Size(self, name, value)
        return self._known[text]

    def guard(self, text: str, holds: bool) -> bool:
        """Note that the plan depends on the outcome of a comparison, and return that."""
        if text not in self._guards:
            self._note("", f"not {text}" if holds else text)
            self._guards.add(text)
        return holds

    def add(self, number: int) -> int:
        self._results.append(_text(number))
        return super().add(_value(number))

    def add_packed(self, form: str, numbers: Sequence[int], tail: bytes = b"") -> int:
        index = super().add_packed(form, [*map(_value, numbers)], tail)
        if Size in map(type, numbers):
            self._scope |= {f"pack{index}": Struct(form).pack, f"tail{index}": tail}
            self._results.append(f"pack{index}({', '.join(map(_text, numbers))}) + tail{index}")
        else:
            self._scope[f"packed{index}"] = self.values[index]
            self._results.append(f"packed{index}")
        return index

    def finished(self) -> Sizer:
        """Return what gives the numbers for other sizes. No symbolic size may be used again."""
        assert self._lines is not None
        body = [f"return [{', '.join(self._results)}]"]
        needed = set(_NAME.findall(body[0]))
        for name, text in reversed(self._lines):
            if not name or name in needed:
                needed.update(_NAME.findall(text))
                body.append(f"{name} = {text}" if name else f"if {text}: return None")
        self._lines, self._known, self._guards = None, {}, set()
        head = [f"try: {self._target} = sizes", "except ValueError: return None"]
        head += [f"if {' or '.join(self._tests)}: return None"] * bool(self._tests)
        return define("sizes", [*head, *reversed(body)], **self._scope)


def _text(number: Any) -> str:
    return number.name if type(number) is Size else f"({number:d})"


def _value(number: Any) -> int:
    value: int = number.value if type(number) is Size else number
    return value


def _arithmetic(sign: str, function: Callable[[int, int], int]) -> tuple[Any, Any]:
    def apply(a: Any, b: Any) -> Any:
        # The commonest identities keep constants constant, and so spare many guards.
        if type(b) is not Size:
            if (b == 0 and sign in ("+", "-", "<<")) or (b == 1 and sign in ("*", "//")):
                return a
            if (b == 0 and sign == "*") or (b == 1 and sign == "%"):
                return 0
        elif type(a) is not Size:
            if sign in ("+", "*"):
                return apply(b, a)
            if a == 0 and sign != "-":
                return 0
        elif a is b and sign == "-":
            return 0
        owner = (a if type(a) is Size else b).owner
        return owner.computed(f"{_text(a)} {sign} {_text(b)}", function(_value(a), _value(b)))

    return apply, lambda a, b: apply(b, a)


def _comparison(sign: str, function: Callable[[int, int], bool]) -> Any:
    def compare(a: Size, b: Any) -> Any:
        if not isinstance(b, int | Size):
            return NotImplemented
        holds = function(a.value, _value(b))
        return holds if a is b else a.owner.guard(f"{a.name} {sign} {_text(b)}", holds)

    return compare


class Size:
    """Stands for an integer. It is no subclass, since C code would read one's value unseen."""

    __slots__ = ("name", "owner", "value")

    def __init__(self, owner: SymbolicNumbers, name: str, value: int) -> None:
        self.owner = owner
        self.name = name
        self.value = value

    def __hash__(self) -> int:
        # Keys that differ here may be equal at other sizes, where that only repeats some work.
        return hash(self.value)

    def __bool__(self) -> bool:
        return self.owner.guard(f"{self.name} != (0)", self.value != 0)

    def __index__(self) -> int:
        self.owner.guard(f"{self.name} == ({self.value})", True)
        return self.value

    def __format__(self, spec: str) -> str:
        return format(self.__index__(), spec)

    def __repr__(self) -> str:
        return format(self)

    def __neg__(self) -> Size:
        return self.owner.computed(f"-{self.name}", -self.value)

    def __abs__(self) -> Size:
        return self.owner.computed(f"abs({self.name})", abs(self.value))

    def bit_length(self) -> Size:
        """As an integer's."""
        return self.owner.computed(f"{self.name}.bit_length()", self.value.bit_length())

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    __add__, __radd__ = _arithmetic("+", operator.add)
    __sub__, __rsub__ = _arithmetic("-", operator.sub)
    __mul__, __rmul__ = _arithmetic("*", operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic("//", operator.floordiv)
    __mod__, __rmod__ = _arithmetic("%", operator.mod)
    __lshift__, __rlshift__ = _arithmetic("<<", operator.lshift)
    __eq__, __ne__ = _comparison("==", operator.eq), _comparison("!=", operator.ne)
    __lt__, __le__ = _comparison("<", operator.lt), _comparison("<=", operator.le)
    __gt__, __ge__ = _comparison(">", operator.gt), _comparison(">=", operator.ge)
