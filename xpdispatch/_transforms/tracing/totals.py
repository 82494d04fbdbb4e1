"""Adding up the cotangents of a value that several ops have used."""

from __future__ import annotations

import math
from typing import Any, Final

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
_UNFINISHED: Final = (Factored, Placed, Traced)


class Total:
    """The cotangent of one value so far.

    Two kinds of term wait for others of their kind. Slices that tile an axis are joined, and not
    each written into zeros. The products that a recurrence gives its weight become a longer one.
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
        else:
            self._add_array(term)

    def result(self) -> Any:
        """Return the sum of all that was added."""
        if self._factored:
            self._add_factored()
        if self._placed:
            self._add_placed()
        return self._sum

    def _namespace(self, *arrays: Any) -> Any:
        for x in arrays:
            if isinstance(x, Traced):
                return self._tracer.declared
        return self._tracer.declared_base

    def _add_array(self, term: Any) -> None:
        if term.shape != self._shape or term.dtype != self._dtype:
            term = _fitted(self._namespace(term), term, self._shape, self._dtype)
        if self._sum is not None:
            term = self._namespace(self._sum, term).add(self._sum, term)
        self._sum = frozen(term)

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
            total, xp = self._sum, self._namespace(self._sum, values)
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
                total = xp._updated(total, key, values, "add")
            self._sum = frozen(total)


def is_finished(term: Any, shape: tuple[int, ...], dtype: Any) -> bool:
    """Return whether a value's only cotangent can do without a `Total`, as most can."""
    return not isinstance(term, _UNFINISHED) and term.shape == shape and term.dtype == dtype


def summed(total: Any) -> Any:
    """Return the array that a `Total` or a finished term stands for. None stays None."""
    return total.result() if type(total) is Total else total


def _tiling(terms: list[Placed], shape: tuple[int, ...]) -> tuple[int, list[Any]] | None:
    """Return an axis that the terms' keys cover just once, and their values in order along it."""
    spans, kinds = [], set()
    for key, values in terms:
        ellipsis = next((place for place, item in enumerate(key) if item is ...), len(key))
        cuts = [
            (place if place < ellipsis else place + len(shape) - len(key), item)
            for place, item in enumerate(key)
            if item is not ... and not (type(item) is slice and item == _WHOLE)
        ]
        if len(cuts) != 1 or cuts[0][1] is None:
            return None
        ((axis, item),) = cuts
        if type(item) is slice:
            span = range(shape[axis])[item]
        else:
            span = range(start := int(item) % shape[axis], start + 1)
        spans.append((span, values))
        if span.step != 1:
            return None
        kinds.add((axis, type(item) is slice))
    spans.sort(key=lambda each: each[0].start)
    edges = [0, *[span.start + len(span) for span, _ in spans]]
    is_tiled = edges == [*[span.start for span, _ in spans], shape[axis]]
    return (axis, [values for _, values in spans]) if is_tiled and len(kinds) == 1 else None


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
