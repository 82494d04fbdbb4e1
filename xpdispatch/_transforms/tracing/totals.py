"""Adding up the cotangents of a value that several ops have used."""

from __future__ import annotations

import math
from itertools import accumulate
from operator import itemgetter
from typing import Any, Final, NamedTuple

import numpy as np

from xpdispatch._transforms.tracing.array import Traced, frozen
from xpdispatch._transforms.tracing.tracer import Tracer
from xpdispatch.ops.decompositions.support import cast, device_of, is_complex, widened
from xpdispatch.ops.rules.table import Factored, Placed

_PRODUCTS_AT_ONCE: Final = 64
_ROWS_AT_ONCE: Final = 4096
"""A loop's products become one, up to either limit. More would keep more of its arrays alive.

Fewer would save nothing on a lazy backend, where each product holds its factors until the end.
"""

_FEW_ROWS: Final = 1024
"""Factors with more rows make an efficient product already, and are not worth copying."""

_WHOLE: Final = slice(None)


class Part(NamedTuple):
    """The cotangent of the result at a place among an op's `length` results."""

    place: int
    length: int
    cotangent: Any


_UNFINISHED: Final = (Factored, Part, Placed, Traced)


class Total:
    """The cotangent of one value so far.

    Two kinds of term wait for others of their kind. Slices that tile an axis are joined, and not
    each written into zeros. The products that a recurrence gives its weight become a longer one.
    Narrow floats are summed in float32, since in bfloat16 a sum of equal terms stops at 256.
    """

    __slots__ = (
        *("_dtype", "_is_unshared", "_shape", "_sum", "_tracer"),
        *("_factored", "_placed", "_placed_size"),
    )

    def __init__(self, tracer: Tracer, shape: tuple[int, ...], dtype: Any, first: Any) -> None:
        self._tracer, self._shape, self._dtype = tracer, shape, dtype
        self._sum = first
        self._is_unshared = False
        self._factored: list[Factored] = []
        self._placed: list[Placed] = []
        self._placed_size = 0

    def add(self, term: Any) -> None:
        """Add a cotangent, in any form that a pullback may give."""
        if type(term) is Placed:
            self._placed.append(term)
            self._placed_size += math.prod(term.values.shape)
            if self._placed_size >= math.prod(self._shape):
                self._add_placed()
        elif type(term) is Factored:
            self._factored.append(term)
            count, rows = len(self._factored), term.left.shape[0]
            may_wait = self._sum is not None and rows <= _FEW_ROWS
            if not may_wait or count == _PRODUCTS_AT_ONCE or count * rows >= _ROWS_AT_ONCE:
                self._add_factored()
        elif type(term) is Part:
            self._sum = self._sum or [None] * term.length
            self._sum[term.place] = term.cotangent
        else:
            self._add_array(term)

    def result(self) -> Any:
        """Return the sum of all that was added."""
        if self._factored:
            self._add_factored()
        if self._placed:
            self._add_placed()
        total = self._sum
        if type(total) is list or total.dtype == self._dtype:
            return total
        return frozen(self._namespace(total).astype(total, self._dtype))

    def _namespace(self, *arrays: Any) -> Any:
        for x in arrays:
            if isinstance(x, Traced):
                return self._tracer.declared
        return self._tracer.declared_base

    def _add_array(self, term: Any) -> None:
        xp = self._namespace(self._sum, term)
        total = None if self._sum is None else widened(xp, self._sum)
        dtype = self._dtype if total is None else total.dtype
        if term.shape != self._shape or term.dtype != dtype:
            term = _fitted(xp, term, self._shape, dtype)
        self._sum = frozen(term if total is None else xp.add(total, term))

    def _add_factored(self) -> None:
        sides, self._factored = [*zip(*self._factored)], []
        xp = self._namespace(*sides[0], *sides[1])
        left, right = [xp.concat(side) if len(side) > 1 else side[0] for side in sides]
        self._add_array(xp.matmul(xp.matrix_transpose(left), right))

    def _add_placed(self) -> None:
        terms, self._placed, self._placed_size = self._placed, [], 0
        if len(terms) > 1 and (tiling := _tiling(terms, self._shape)):
            axis, pieces = tiling
            xp = self._namespace(*pieces)
            join = xp.concat if pieces[0].ndim == len(self._shape) else xp.stack
            self._add_array(join(pieces, axis=axis))
            return
        for key, values in terms:
            xp = self._namespace(self._sum, values)
            total = None if self._sum is None else widened(xp, self._sum)
            if isinstance(values, np.ndarray | np.generic) and not isinstance(total, Traced):
                # In place, or a loop over rows would copy the whole array for each.
                if type(total) is not np.ndarray or not self._is_unshared:
                    total = np.zeros(self._shape, self._dtype) if total is None else np.array(total)
                    self._is_unshared = True
                total[key] += values
            elif total is None:
                zeros = xp.zeros(self._shape, dtype=self._dtype, device=device_of(values))
                total = xp._updated(zeros, key, values, "set")
            else:
                total = xp._updated(total, key, cast(xp, values, total.dtype), "add")
            self._sum = frozen(total)


def is_finished(term: Any, shape: tuple[int, ...], dtype: Any) -> bool:
    """Return whether a value's only cotangent can do without a `Total`, as most can."""
    return not isinstance(term, _UNFINISHED) and term.shape == shape and term.dtype == dtype


def _is_whole(item: Any) -> bool:
    return type(item) is slice and item == _WHOLE


def _tiling(terms: list[Placed], shape: tuple[int, ...]) -> tuple[int, list[Any]] | None:
    """Return an axis that the terms' keys cover just once, and their values in order along it."""
    key = terms[0].key
    cuts = [place for place, item in enumerate(key) if item is not ... and not _is_whole(item)]
    if len(cuts) != 1 or key[place := cuts[0]] is None:
        return None
    before, after, is_sliced = key[:place], key[place + 1 :], type(key[place]) is slice
    axis = place + len(shape) - len(key) if ... in before else place
    positions, spans = range(shape[axis]), []
    for key, values in terms:
        if len(key) <= place or key[:place] != before or key[place + 1 :] != after:
            return None
        item = key[place]
        if item is None or item is ... or (type(item) is slice) is not is_sliced:
            return None
        span = positions[item] if is_sliced else range(start := positions[item], start + 1)
        if span.step != 1:
            return None
        spans.append((span.start, len(span), values))
    spans.sort(key=itemgetter(0, 1))
    starts, lengths, pieces = zip(*spans)
    is_tiled = (*accumulate(lengths, initial=0),) == (*starts, shape[axis])
    return (axis, [*pieces]) if is_tiled else None


def _fitted(xp: Any, g: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    """Undo broadcasting and promotion on a cotangent."""
    if g.shape != shape:
        if (extra := g.ndim - len(shape)) >= 0:
            padded = (1,) * extra + shape
            if axes := tuple([axis for axis, size in enumerate(g.shape) if size != padded[axis]]):
                g = xp.sum(widened(xp, g), axis=axes)
        elif (kept := shape[-extra:]) != g.shape:  # An assigned value may have leading 1s.
            g = _fitted(xp, g, kept, dtype)
        g = g if g.shape == shape else xp.reshape(g, shape)
    if g.dtype == dtype:
        return g
    is_narrowed = is_complex(xp, g) and not xp.isdtype(dtype, "complex floating")
    return cast(xp, xp.real(g) if is_narrowed else g, dtype)
