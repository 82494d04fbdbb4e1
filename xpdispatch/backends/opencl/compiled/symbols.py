"""Float arguments whose arithmetic is replayed, so that a new value needs no new recording."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.array import Array
from xpdispatch.plugin import map_leaves


class Arithmetic:
    """The floats of one recording: its arguments, and then what it computed from them."""

    def __init__(self) -> None:
        self._count = 0
        self._steps: list[tuple[Callable[..., Any], tuple[tuple[bool, Any], ...]]] = []
        self._pinned: dict[int, str] = {}

    def argument(self, value: float) -> Symbol:
        """Return the next argument's symbol. All come before any arithmetic."""
        self._count += 1
        return Symbol(self, self._count - 1, value)

    def apply(self, function: Callable[..., Any], *operands: Any) -> Any:
        """Return a function of symbols and numbers, as a symbol if it can be replayed."""
        symbols = [x for x in operands if type(x) is Symbol]
        is_replayable = all(x._owner is self for x in symbols) and all(
            type(x) in (Symbol, float, int, bool) for x in operands
        )
        if is_replayable:
            # If the recorded function catches an error here, only these values repeat it.
            try:
                value = function(*(x._value if type(x) is Symbol else x for x in operands))
            except ArithmeticError:
                value = None
            if type(value) is float:
                step = tuple(
                    (True, x._index) if type(x) is Symbol else (False, x) for x in operands
                )
                self._steps.append((function, step))
                self._count += 1
                return Symbol(self, self._count - 1, value)
        return function(*(float(x) if type(x) is Symbol else x for x in operands))

    def pin(self, symbol: Symbol) -> float:
        """Return a symbol's value, which the recording depends on from now on."""
        self._pinned[symbol._index] = symbol._value.hex()
        return symbol._value

    def frozen(self) -> Arithmetic:
        """Return a copy that symbols which outlive the recording cannot change."""
        copy = Arithmetic()
        copy._steps, copy._pinned = list(self._steps), dict(self._pinned)
        return copy

    def replay(self, arguments: Sequence[float]) -> list[float] | None:
        """Return every symbol's value, or None if the recording does not hold for these."""
        values = list(arguments)
        for function, step in self._steps:
            try:
                value = function(*[values[x] if is_symbol else x for is_symbol, x in step])
            except ArithmeticError:
                return None
            if type(value) is not float:
                return None
            values.append(value)
        for index, pinned in self._pinned.items():
            if values[index].hex() != pinned:
                return None
        return values


def _arithmetic(function: Callable[..., Any]) -> tuple[Callable[[Symbol, Any], Any], ...]:
    def forward(self: Symbol, other: Any) -> Any:
        return self._owner.apply(function, self, other) if _is_number(other) else NotImplemented

    def reflected(self: Symbol, other: Any) -> Any:
        return self._owner.apply(function, other, self) if _is_number(other) else NotImplemented

    return forward, reflected


def _is_number(value: Any) -> bool:
    return isinstance(value, float | int | complex | np.generic | np.ndarray)


def _comparison(function: Callable[[Any, Any], Any]) -> Callable[[Symbol, Any], Any]:
    def compare(self: Symbol, other: Any) -> Any:
        if not _is_number(other):
            return NotImplemented
        return function(float(self), float(other) if type(other) is Symbol else other)

    return compare


def _conversion(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *args: function(float(self), *args)


def _on_floats(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Call NumPy with floats for symbols, which it would take for float64 and promote to."""
    args, kwargs = map_leaves(lambda x: float(x) if type(x) is Symbol else x, (args, kwargs))
    return function(*args, **kwargs)


class Symbol:
    """Stands for a float. It is no subclass, since C code would read one's value unseen."""

    __slots__ = ("_index", "_owner", "_value")

    def __init__(self, owner: Arithmetic, index: int, value: float) -> None:
        self._owner = owner
        self._index = index
        self._value = value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Make `isinstance(symbol, float)` true."""
        return float

    def __float__(self) -> float:
        return self._owner.pin(self)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray[Any, Any]:
        return np.array(float(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        if Array in map(type, inputs):
            return NotImplemented  # The array's turn is next, and it keeps a symbol symbolic.
        return _on_floats(getattr(ufunc, method), inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return NotImplemented if Array in types else _on_floats(function, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        getattr(0.0, name)  # A probe for what no float has pins nothing.
        return getattr(float(self), name)

    def __neg__(self) -> Any:
        return self._owner.apply(operator.neg, self)

    def __pos__(self) -> Symbol:
        return self

    def __abs__(self) -> Any:
        return self._owner.apply(abs, self)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return float, (float(self),)

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __pow__, __rpow__ = _arithmetic(operator.pow)
    __divmod__, __rdivmod__ = _arithmetic(divmod)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __bool__, __int__, __hash__ = _conversion(bool), _conversion(int), _conversion(hash)
    __repr__, __format__, __round__ = _conversion(repr), _conversion(format), _conversion(round)
    __trunc__ = _conversion(math.trunc)
