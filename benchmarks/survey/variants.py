"""Draws one variant of an op: its call, dtype, layout, axis, interface and sizes."""

from __future__ import annotations

import contextlib
import math
import operator
import random
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import xpdispatch
from benchmarks.survey.arrays import Arrays
from benchmarks.survey.uses import Use, family, uses
from xpdispatch._cli.check.compare import leaves
from xpdispatch._cli.check.inputs import SIZES
from xpdispatch._cli.check.table import OBJECT
from xpdispatch._core.placement import resolve_device
from xpdispatch.ops.table import OPS

Function = Callable[..., Any]

LEAST = {**SIZES, "w": 32}
"""The least length of each letter's axis. Only those of `_GROWING` take others."""

_GROWING = "mnkh"
_DTYPES = (
    *("float32", "float64") * 3,
    *("float16", "complex64", "complex128", "bool", "uint8", "int8", "int16", "int32", "int64"),
)
_SHARES = {"linalg": 1 / 8, "sorting": 1 / 2, "special": 1 / 2, "nn": 1 / 2, "random": 1 / 2}
"""Of the large size, for the families that NumPy would take too long to check."""

_MOST_TERMS, _MOST_INTEGER_TERMS = 2e10, 5e8
"""Of a product, so that NumPy checks it in a few seconds. It has no BLAS for integers."""

_ATTEMPTS = 50
_COMPARED_AT_ONCE = 1 << 15


class _Captured(BaseException):
    """Ends a call once the op's arguments are known."""


class Variant(NamedTuple):
    """All that decides what is computed.

    Attributes:
        use: An index into the op's uses.
        keywords: They replace the call's own.
        interface: "function", "method" or "numpy", which is NumPy's function on our arrays.
    """

    op: str
    use: int
    dtype: str
    layout: str = "dense"
    keywords: tuple[tuple[str, Any], ...] = ()
    interface: str = "function"
    sizes: dict[str, int] = LEAST

    @property
    def call(self) -> Use:
        return uses(self.op)[self.use]

    @property
    def may_multiply(self) -> bool:
        """Whether the op may be a product of matrices."""
        return family(self.op) in ("products", "linalg")

    def arrays(self, device: Any = "numpy", *, widened: bool = False) -> Arrays:
        device = resolve_device("survey", device)
        return Arrays(device, self.dtype, self.layout, self.sizes, widened=widened)

    def function(self, xp: Any) -> Function:
        """Return the op, as this variant's interface reaches it."""
        if self.op.startswith(OBJECT):
            return getattr(operator, self.op.removeprefix(OBJECT))
        if self.interface == "method":
            return lambda x, *args, **kwargs: getattr(x, self.op)(*args, **kwargs)
        return operator.attrgetter(self.op)(np if self.interface == "numpy" else xp)

    def results(self, arrays: Arrays, function: Function | None = None) -> list[Any]:
        """Make the whole call, and return what is to be compared."""
        function = self._adapted(function or self.function(arrays.xp))
        return leaves(self._apply(function, arrays))

    def bound(self, arrays: Arrays, function: Function | None = None) -> partial[Any]:
        """Return the op with its arguments, which are already computed."""
        function = self._adapted(function or self.function(arrays.xp))

        def capture(*args: Any, **kwargs: Any) -> None:
            raise _Captured(partial(function, *args, **kwargs))

        try:
            self._apply(capture, arrays)
        except _Captured as captured:
            bound = captured.args[0]
        xpdispatch.evaluate(arrays_in((bound.args, bound.keywords)))
        return bound

    def _adapted(self, function: Function) -> Function:
        return self.call.adapt(function) if self.call.adapt else function

    def _apply(self, function: Function, arrays: Arrays) -> Any:
        options = {key: x(arrays) if callable(x) else x for key, x in self.call.options.items()}

        def with_keywords(*args: Any, **kwargs: Any) -> Any:
            return function(*args, **{**options, **kwargs, **dict(self.keywords)})

        return self.call.apply(with_keywords, arrays)


def is_array(x: Any) -> bool:
    return hasattr(x, "shape") and not isinstance(x, type | np.dtype)


def arrays_in(value: Any) -> list[Any]:
    return [*filter(is_array, leaves(value))]


def agree(got: Sequence[Any], wanted: Sequence[Any], *, elementwise: bool = False) -> bool:
    """Return whether results are NumPy's, with floats right to over half of their digits.

    That is relative to the largest value, or with `elementwise` to each one and to 1.
    """

    def is_close(x: Any, want: Any) -> bool:
        if not is_array(want):
            return bool(x == want)
        x = np.asarray(xpdispatch.to_device(x, "numpy") if is_array(x) else x)
        if x.shape != want.shape or x.dtype.kind != want.dtype.kind:
            return False
        if x.dtype.kind not in "fc":
            return np.array_equal(x, want)
        tolerance = float(max(np.finfo(x.dtype).eps, np.finfo(want.dtype).eps)) ** 0.6
        pieces = [*zip(_pieces(x), _pieces(want))]
        largest = cache(lambda: max(_largest_finite(b) for _, b in pieces))

        def is_near(a: Any, b: Any) -> bool:
            sizes = np.abs(b)
            scale = sizes + 1 if elementwise else largest()
            is_right = (np.abs(a - b) <= tolerance * scale) & np.isfinite(sizes)
            return bool(is_right.all() or np.all(is_right | (a == b) | (np.isnan(a) & np.isnan(b))))

        return all(np.array_equal(a, b) or is_near(a, b) for a, b in pieces)

    return len(got) == len(wanted) and all(map(is_close, got, wanted))


def _pieces(x: Any) -> list[Any]:
    """Return the elements in pieces that the cache holds, on which NumPy is far faster."""
    flat = np.ravel(x)
    return [flat[i : i + _COMPARED_AT_ONCE] for i in range(0, flat.size, _COMPARED_AT_ONCE)]


def _largest_finite(x: Any) -> Any:
    sizes = np.abs(x)
    return np.max(np.where(np.isfinite(sizes), sizes, 0))


def draw(op: str, seed: str, elements: int, dtypes: Sequence[str]) -> Variant | None:
    """Return a variant that NumPy accepts, whose largest array has about so many elements.

    With 0 it is a small one. Otherwise the result is None if no call of the op can grow.
    """
    chance = random.Random(f"{op} {seed} {elements}")
    refusals = []
    for _ in range(_ATTEMPTS):
        use = chance.randrange(len(uses(op)))
        kinds = uses(op)[use].kinds
        dtype = chance.choice([x for x in _DTYPES if x in dtypes and np.dtype(x).kind in kinds])
        variant = Variant(op, use, dtype, chance.choice(("dense", "dense", "transposed")))
        try:
            variant = _with_interface(_with_axis(variant, chance), chance)
            sizes = _large(variant, chance, elements) if elements else _small(chance)
        except (TypeError, ValueError) as refusal:  # As of float16 in linear algebra.
            refusals.append(refusal)
            continue
        if sizes:
            return variant._replace(sizes=sizes)
    if len(refusals) == _ATTEMPTS:
        raise refusals[0]
    return None


def _with_axis(variant: Variant, chance: random.Random) -> Variant:
    """Choose any axis, unless the call goes on to use the result in a way that expects its own."""
    arrays, returned = variant.arrays(), []
    function = variant.function(arrays.xp)

    def logged(*args: Any, **kwargs: Any) -> Any:
        returned.append(function(*args, **kwargs))
        return returned[-1]

    results = variant.results(arrays, logged)
    is_direct = [*map(id, results)] == [*map(id, leaves(returned))]
    parameter = OPS[variant.op].signature.parameters.get("axis") if variant.op in OPS else None
    # The positions of `take` suit one axis. Given any, CuPy's `unique` compares rows one by one.
    keeps_its_axis = variant.op.startswith("take") or variant.op == "unique"
    if is_direct and parameter and not keeps_its_axis:
        axis = chance.choice((0, -1, None) if parameter.default is None else (0, -1))
        turned = variant._replace(keywords=(("axis", axis),))
        grown = turned._replace(sizes={**LEAST, **{x: LEAST[x] + 1 for x in _GROWING}})
        with contextlib.suppress(TypeError, ValueError, IndexError):
            for each in (turned, grown):  # A split into equal parts suits only some lengths.
                each.results(each.arrays())
            return turned
    return variant


def _with_interface(variant: Variant, chance: random.Random) -> Variant:
    """Choose among the interfaces through which NumPy gives the same result."""
    other = variant._replace(interface=chance.choice(("function", "method", "numpy")))
    if variant.op not in OPS or other == variant:
        return variant
    with contextlib.suppress(AttributeError, TypeError, ValueError):
        function = other.function(np)
        is_dispatched = isinstance(function, np.ufunc | type(np.sum)) or other.interface == "method"
        if is_dispatched and arrays_in(variant.bound(variant.arrays()).args[:1]):
            results = (x.results(x.arrays()) for x in (other, variant))
            return other if agree(*results) else variant
    return variant


def _small(chance: random.Random) -> dict[str, int]:
    return {**LEAST, **{x: round(LEAST[x] * chance.uniform(1, 1.3)) for x in _GROWING}}


def _footprint(variant: Variant) -> tuple[np.ndarray[Any, Any], set[str]]:
    """Return the elements of the largest input and of the results, and a product's terms.

    With them come the letters in use.
    """
    bound = variant.bound(arrays := variant.arrays())
    *_, second, first = sorted([0, 0, *(x.size for x in arrays_in((bound.args, bound.keywords)))])
    results = sum(x.size for x in arrays_in(bound()))
    terms = math.sqrt(first * second * results) * variant.may_multiply
    return np.maximum([max(first, arrays.largest), results, terms], 1), arrays.letters


def _large(variant: Variant, chance: random.Random, elements: int) -> dict[str, int] | None:
    """Find by doubling each axis how the arrays grow with it, and grow all until one is large."""
    least, letters = _footprint(variant)
    powers = {}
    for letter in sorted(letters.intersection(_GROWING)):
        doubled, _ = _footprint(variant._replace(sizes={**LEAST, letter: 2 * LEAST[letter]}))
        powers[letter] = np.maximum(np.round(np.log2(doubled / least) * [1, 1, 2]) / [1, 1, 2], 0)
    if not np.any([*powers.values()]):
        return None
    target = elements * _SHARES.get(family(variant.op), 1) * chance.uniform(0.8, 1.2)
    aspects = {letter: 8 ** -chance.random() for letter in powers}
    scale, growth = 1.0, dict.fromkeys(powers, 1.0)
    terms = _MOST_TERMS if np.dtype(variant.dtype).kind in "fc" else _MOST_INTEGER_TERMS
    while all(least * math.prod(growth[x] ** powers[x] for x in powers) < (target, target, terms)):
        scale *= 1.02
        growth = {x: max(scale * aspects[x], 1) for x in powers}
    sizes = {x: round(LEAST[x] * growth[x]) for x in powers}
    if family(variant.op) == "fft" and chance.random() < 0.75:
        sizes = {letter: _smooth(size) for letter, size in sizes.items()}
    return {**LEAST, **sizes}


def _smooth(size: int) -> int:
    """Return the nearest length of the kind that users choose for an FFT."""
    lengths = (odd << shift for odd in (1, 3, 5, 9, 15, 25) for shift in range(1, 32))
    return min(lengths, key=lambda length: abs(length - size))
