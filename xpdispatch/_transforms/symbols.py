"""Numbers whose arithmetic is replayed, so that a new value needs no new recording."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from types import BuiltinFunctionType, ModuleType
from typing import Any, Final, NamedTuple

import numpy as np

from xpdispatch._core.nesting import map_leaves
from xpdispatch._core.owners import known_backend

NUMBERS: Final[frozenset[type]] = frozenset(
    {int, float, *(np.dtype(code).type for code in np.typecodes["AllInteger"] + "efd")}
)
"""The types that a symbol can stand for."""


def _exactly(value: Any) -> Any:
    """Return what tells 0.0 from -0.0, and makes NaN equal to itself."""
    return float(value).hex() if isinstance(value, float | np.floating) else value


class _Step(NamedTuple):
    function: Callable[..., Any]
    operands: tuple[tuple[bool, Any], ...]
    """Each is True and a symbol's index, or False and a constant."""
    kind: type


class Arithmetic:
    """The numbers of one recording: its inputs, and then what it computed from them."""

    def __init__(self) -> None:
        self.is_open = True
        self._values: list[Any] = []
        self._origins: list[str] = []
        """For each value, the name of an input that it comes from."""
        self._steps: list[_Step] = []
        self._known: dict[Any, int] = {}
        self._pinned: dict[int, Any] = {}

    def input(self, value: Any, name: str) -> Symbol:
        """Return the next input's symbol. All come before any arithmetic."""
        self._values.append(value)
        self._origins.append(name)
        return Symbol(self, len(self._values) - 1, value)

    def apply(self, function: Callable[..., Any], *operands: Any, pinned: bool = False) -> Any:
        """Return a function of symbols and numbers, as a symbol if it can be replayed.

        A truth value, or one that is `pinned`, is returned as it is, and the recording holds
        only for inputs that give the same.
        """
        is_replayable = self.is_open and all(
            x._owner is self if type(x) is Symbol else type(x) in NUMBERS or type(x) is bool
            for x in operands
        )
        if is_replayable:
            try:
                value = function(*map(value_of, operands))
            except (ArithmeticError, TypeError, ValueError):
                value = None  # If the function catches this, only these values repeat it.
            is_truth = isinstance(value, bool | np.bool_)
            if is_truth or type(value) in NUMBERS:
                symbol = Symbol(self, self._step(function, operands, value), value)
                return self.pin(symbol) if pinned or is_truth else symbol
        return function(*map(_pinned, operands))

    def _step(self, function: Callable[..., Any], operands: Sequence[Any], value: Any) -> int:
        """Return the index of a result. An optimiser computes the same one for each array."""
        step = tuple((True, x._index) if type(x) is Symbol else (False, x) for x in operands)
        key = function, *((is_symbol, type(x), _exactly(x)) for is_symbol, x in step)
        if key not in self._known:
            self._known[key] = len(self._values)
            self._steps.append(_Step(function, step, type(value)))
            self._values.append(value)
            self._origins.append(next(self._origins[x] for is_symbol, x in step if is_symbol))
        return self._known[key]

    def pin(self, symbol: Symbol) -> Any:
        """Return a symbol's value, which the recording depends on from now on."""
        if self.is_open:
            self._pinned[symbol._index] = _exactly(symbol._value)
        return symbol._value

    def replay(self, inputs: Sequence[Any]) -> list[Any] | str:
        """Return every symbol's value, or the name of an input that the recording does not suit."""
        values = list(inputs)
        for function, operands, kind in self._steps:
            try:
                value = function(*[values[x] if is_symbol else x for is_symbol, x in operands])
            except (ArithmeticError, ValueError):
                value = None
            if type(value) is not kind:
                return self._origins[len(values)]
            values.append(value)
        for index, pinned in self._pinned.items():
            if _exactly(values[index]) != pinned:
                return self._origins[index]
        return values


def value_of(x: Any) -> Any:
    """Return the number that a symbol stands for in this call, and anything else as it is."""
    return x._value if type(x) is Symbol else x


def _pinned(x: Any) -> Any:
    return x._owner.pin(x) if type(x) is Symbol else x


def _replayed(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a pure function, as a step of arithmetic if there is a symbol among its arguments."""
    symbol = next((x for x in args if type(x) is Symbol), None)
    if symbol is None or kwargs:
        return function(*args, **kwargs)
    return symbol._owner.apply(function, *args)


def symbolic_math(value: Any) -> Any:
    """Return `math`, or one of its functions, in a form that keeps symbols; else None."""
    if value is math:
        module = ModuleType("math")
        vars(module).update({k: symbolic_math(v) or v for k, v in vars(math).items()})
        return module
    is_function = type(value) is BuiltinFunctionType and value.__self__ is math
    return partial(_replayed, value) if is_function else None


def _operator(function: Callable[..., Any]) -> tuple[Callable[..., Any], ...]:
    def forward(self: Symbol, other: Any, *more: Any) -> Any:
        is_number = isinstance(other, _OPERANDS)
        return self._owner.apply(function, self, other, *more) if is_number else NotImplemented

    def reflected(self: Symbol, other: Any) -> Any:
        is_number = isinstance(other, _OPERANDS)
        return self._owner.apply(function, other, self) if is_number else NotImplemented

    return forward, reflected


def _unary(function: Callable[..., Any], *, pinned: bool = False) -> Callable[..., Any]:
    return lambda self, *args: self._owner.apply(function, self, *args, pinned=pinned)


def _conversion(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *args: function(_pinned(self), *args)


def _on_numbers(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Call NumPy with numbers for symbols, which it would take for arrays and promote to."""
    args, kwargs = map_leaves(_pinned, (args, kwargs))
    return function(*args, **kwargs)


def _is_device_array(kind: type) -> bool:
    return known_backend(kind) is not None and not issubclass(kind, np.ndarray)


_OPERANDS: Final = (float, int, complex, np.generic, np.ndarray)


class _Integer(int):
    """What an int's symbol claims to be, so that no short path takes it for an int itself."""


class Symbol:
    """Stands for a number. It is no subclass, since C code would read one's value unseen."""

    __slots__ = ("_index", "_owner", "_value")

    def __init__(self, owner: Arithmetic, index: int, value: Any) -> None:
        self._owner = owner
        self._index = index
        self._value = value

    @property
    def position(self) -> int | None:
        """Where a replay's numbers have its value; None once its own recording has ended."""
        return self._index if self._owner.is_open else None

    def pinned(self) -> Any:
        """Return the number, and make the recording hold only for calls in which it is the same."""
        return self._owner.pin(self)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Make `isinstance` answer as it does for the number."""
        return _Integer if type(self._value) is int else type(self._value)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray[Any, Any]:
        return np.array(_pinned(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        if any(_is_device_array(type(x)) for x in inputs):
            return NotImplemented  # The array's turn is next, and it keeps a symbol symbolic.
        if method == "__call__" and not kwargs:
            return self._owner.apply(ufunc, *inputs)
        return _on_numbers(getattr(ufunc, method), inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if any(map(_is_device_array, types)):
            return NotImplemented
        if not kwargs and all(type(value_of(x)) in NUMBERS for x in args):
            return self._owner.apply(function, *args)
        return _on_numbers(function, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._value, name)  # A probe for what the number lacks pins nothing.
        if name not in ("dtype", "shape", "ndim", "size"):
            self._owner.pin(self)
        return found

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self._value), (_pinned(self),)

    __add__, __radd__ = _operator(operator.add)
    __sub__, __rsub__ = _operator(operator.sub)
    __mul__, __rmul__ = _operator(operator.mul)
    __truediv__, __rtruediv__ = _operator(operator.truediv)
    __floordiv__, __rfloordiv__ = _operator(operator.floordiv)
    __mod__, __rmod__ = _operator(operator.mod)
    __pow__, __rpow__ = _operator(pow)
    __divmod__, __rdivmod__ = _operator(divmod)
    __and__, __rand__ = _operator(operator.and_)
    __or__, __ror__ = _operator(operator.or_)
    __xor__, __rxor__ = _operator(operator.xor)
    __lshift__, __rlshift__ = _operator(operator.lshift)
    __rshift__, __rrshift__ = _operator(operator.rshift)
    __lt__, __le__ = _operator(operator.lt)[0], _operator(operator.le)[0]
    __gt__, __ge__ = _operator(operator.gt)[0], _operator(operator.ge)[0]
    __eq__, __ne__ = _operator(operator.eq)[0], _operator(operator.ne)[0]
    __neg__, __pos__ = _unary(operator.neg), _unary(operator.pos)
    __abs__, __invert__ = _unary(abs), _unary(operator.invert)
    __bool__, __int__ = _unary(bool), _unary(int, pinned=True)
    __round__, __trunc__ = _unary(round), _unary(math.trunc)
    __floor__, __ceil__ = _unary(math.floor), _unary(math.ceil)
    __float__, __index__ = _conversion(float), _conversion(operator.index)
    __hash__, __format__ = _conversion(hash), _conversion(format)
    __repr__, __str__ = _conversion(repr), _conversion(str)
