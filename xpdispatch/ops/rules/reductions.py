"""Gradients of reductions and scans."""

from __future__ import annotations

import math
from typing import Any

from xpdispatch.ops.checks import normalize_axes
from xpdispatch.ops.decompositions.support import (
    along,
    cast,
    conjugated,
    padded,
    widened,
)
from xpdispatch.ops.rules.shapes import inverse_permutation
from xpdispatch.ops.rules.table import gradient
from xpdispatch.ops.types import Array, Namespace


class _Reduced:
    """The shapes of a reduction, without its operand."""

    def __init__(self, x: Array, axis: Any) -> None:
        self.shape = tuple(x.shape)
        self.axes = normalize_axes("grad", axis, x.ndim) if x.ndim else ()
        self.count = math.prod([self.shape[each] for each in self.axes])

    def aligned(self, xp: Namespace, result: Array) -> Array:
        """Return a result or its cotangent as `keepdims` would have it."""
        kept = tuple([1 if i in self.axes else n for i, n in enumerate(self.shape)])
        return result if result.shape == kept else xp.reshape(result, kept)

    def spread(self, xp: Namespace, g: Array) -> Array:
        """Give each element the cotangent of its result."""
        return xp.broadcast_to(self.aligned(xp, g), self.shape)


@gradient("sum")
def sum(y: Array, x: Array, *, axis: Any = None, **options: Any) -> Any:
    return (_Reduced(x, axis).spread,)


@gradient("mean")
def mean(y: Array, x: Array, *, axis: Any = None, **options: Any) -> Any:
    over = _Reduced(x, axis)
    return (lambda xp, g: over.spread(xp, widened(xp, g) / max(over.count, 1)),)


@gradient("max min")
def extreme(y: Array, x: Array, *, axis: Any = None, **options: Any) -> Any:
    over = _Reduced(x, axis)

    def pullback(xp: Namespace, g: Array) -> Array:
        g, wins = widened(xp, g), x == over.aligned(xp, y)
        # Ties share equally. A NaN equals nothing, and so gives NaN.
        ones = xp.astype(wins, g.dtype)
        return over.aligned(xp, g) * (ones / xp.sum(ones, axis=over.axes, keepdims=True))

    return (pullback,)


def _variance_pullback(xp: Namespace, g: Array, x: Array, axis: Any, correction: float) -> Array:
    over, g, wide = _Reduced(x, axis), widened(xp, g), widened(xp, x)
    freedom = over.count - correction
    deviations = conjugated(xp, wide - xp.mean(wide, axis=over.axes, keepdims=True))
    return over.aligned(xp, g * (2 / freedom if freedom > 0 else math.nan)) * deviations


@gradient("var")
def var(y: Array, x: Array, *, axis: Any = None, correction: float = 0.0, **options: Any) -> Any:
    return (lambda xp, g: xp._formula(_variance_pullback, g, x, axis, correction),)


@gradient("std")
def std(y: Array, x: Array, *, axis: Any = None, correction: float = 0.0, **options: Any) -> Any:
    def pullback(xp: Namespace, g: Array) -> Array:
        of_variance = xp.where(y == 0, 0.0, widened(xp, g) / xp.where(y == 0, 1.0, y) / 2)
        return _variance_pullback(xp, of_variance, x, axis, correction)

    return (pullback,)


def _products_before(xp: Namespace, x: Array, axis: int) -> Array:
    return along(xp.cumulative_prod(x, axis=axis, include_initial=True), axis, slice(-1))


def products_of_others(xp: Namespace, x: Array) -> Array:
    """Return the product of all but each element of the last axis, with no division by a zero."""
    last = x.ndim - 1
    after = xp.flip(_products_before(xp, xp.flip(x, axis=last), last), axis=last)
    return _products_before(xp, x, last) * after


@gradient("prod")
def prod(y: Array, x: Array, *, axis: Any = None, **options: Any) -> Any:
    over = _Reduced(x, axis)

    def pullback(xp: Namespace, g: Array) -> Array:
        kept = [each for each in range(x.ndim) if each not in over.axes]
        moved = xp.permute_dims(cast(xp, x, g.dtype), order := (*kept, *over.axes))
        lanes = xp.reshape(moved, (*moved.shape[: len(kept)], over.count))
        others = xp.reshape(products_of_others(xp, lanes), moved.shape)
        return over.aligned(xp, g) * xp.permute_dims(others, inverse_permutation(order))

    return (pullback,)


def _scanned(g: Array, axis: int | None, include_initial: bool) -> tuple[Array, int]:
    axis = (axis or 0) % g.ndim
    return along(g, axis, slice(1, None)) if include_initial else g, axis


@gradient("cumulative_sum")
def cumulative_sum(
    y: Array, x: Array, *, axis: Any = None, dtype: Any = None, include_initial: bool = False
) -> Any:
    def pullback(xp: Namespace, g: Array) -> Array:
        g, place = _scanned(widened(xp, g), axis, include_initial)
        return xp.flip(xp.cumulative_sum(xp.flip(g, axis=place), axis=place), axis=place)

    return (pullback,)


@gradient("cumulative_prod")
def cumulative_prod(
    y: Array, x: Array, *, axis: Any = None, dtype: Any = None, include_initial: bool = False
) -> Any:
    def pullback(xp: Namespace, g: Array) -> Array:
        total, place = _scanned(g, axis, include_initial)
        factors = xp.reshape(cast(xp, x, g.dtype), total.shape)

        def ahead(values: Array, gap: int) -> Array:
            return padded(xp, along(values, place, slice(gap, None)), place, 0, gap)

        # Solves `total[i] = g[i] + x[i + 1] * total[i + 1]` by doubling, which divides by no zero.
        links = factors
        for bit in range(max(total.shape[place] - 1, 0).bit_length()):
            links = links * ahead(links, 1 << (bit - 1)) if bit else ahead(factors, 1)
            total = total + links * ahead(total, 1 << bit)
        return total * _products_before(xp, factors, place)

    return (pullback,)
