"""Poisson and binomial counts: inversion for small means, and Hörmann's rejection for the rest.

A count is an int64 near the mean plus a small float, so float32 serves any mean.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from xpdispatch.ops.decompositions.random import words
from xpdispatch.ops.decompositions.random.rejection import Draw, Pick, Trial, first_accepted
from xpdispatch.ops.decompositions.support import device_of
from xpdispatch.ops.types import Array, Namespace

_LARGE_MEAN = 10.0

_TERMS = 48
"""With a mean that is not large, a greater count has a chance under 1e-17."""

_TABLES = 2**12
"""For more means than this, no table of the terms is stored."""

_POISSON_ROUNDS, _BINOMIAL_ROUNDS = (0.25, 20), (0.3, 23)
"""A bound on the chance that a round fails, and as many as all do with one under 1e-12."""

_MIDDLE = 0
"""The word whose candidate is at the mean."""

_SERIES_BOUND = 0.1
_STIRLING_ERRORS = {k: math.lgamma(k + 1) - (k + 0.5) * math.log(k) + k for k in (1, 2)}


class Mean(NamedTuple):
    """A mean, and its parts, which hold more digits than it does if the host has split it."""

    value: Array
    whole: Array
    fraction: Array
    may_be_small: bool
    may_be_large: bool


def split_mean(
    draw: Draw, mean: Any, moved: Callable[[Any, Any], Array], bound: float = math.inf
) -> Mean:
    """Split a mean that is on the host, or that is on the device and at most `bound`."""
    xp, is_known = draw.xp, isinstance(mean, np.ndarray | np.generic)
    whole = np.floor(mean) if is_known else xp.floor(mean)
    value, fraction = moved(mean, draw.dtype), moved(mean - whole, draw.dtype)
    if not is_known:
        return Mean(value, xp.astype(whole, xp.int64), fraction, True, bound >= _LARGE_MEAN)
    is_large = np.asarray(mean, f"f{xp.finfo(draw.dtype).bits // 8}") >= _LARGE_MEAN
    whole = moved(whole.astype(np.int64), xp.int64)
    return Mean(value, whole, fraction, not is_large.all(), bool(is_large.any()))


def poisson_counts(draw: Draw, mean: Mean) -> Array:
    """Return Poisson counts."""
    xp = draw.xp

    def small() -> Array:
        return _inverted(
            draw, _TERMS, xp.exp(-mean.value), lambda k, rate: rate * (1 / k), mean.value
        )

    def large() -> Array:
        b = 0.931 + 2.53 * xp.sqrt(mean.value)
        log_height = xp.log(1.1239 + 1.1328 / (b - 3.4))

        def log_mass(step: Array, pick: Pick) -> Array:
            count, excess = (
                xp.astype(pick(mean.whole), draw.dtype) + step,
                step - pick(mean.fraction),
            )
            return _log_poisson(xp, count, pick(mean.value), excess) - pick(log_height)

        hat = _Hat(0.02483 * b - 0.059, b, mean.fraction + 0.43)
        return mean.whole + _rejected(draw, mean, *_POISSON_ROUNDS, hat, log_mass)

    return _by_mean(xp, mean, small, large)


def binomial_counts(draw: Draw, n: Array, p: Array, mean: Mean, most: int | None) -> Array:
    """Return binomial counts for a `p` up to a half. `most` bounds `n`, if that is known."""
    xp, trials = draw.xp, draw.xp.astype(n, draw.dtype)

    def ratio(k: Any, trials: Array, odds: Array) -> Array:
        # The term after the last trial is 0, and so are all that follow.
        return (trials - (k - 1)) * odds * (1 / k)

    def small() -> Array:
        terms = _TERMS if most is None else min(max(most, 1), _TERMS)
        return _inverted(draw, terms, xp.exp(trials * xp.log1p(-p)), ratio, trials, p / (1 - p))

    def large() -> Array:
        deviation = xp.sqrt(mean.value * (1 - p))
        b = 1.15 + 2.53 * deviation
        hits, misses = (xp.astype(each, draw.dtype) for each in (mean.whole, n - mean.whole))

        def log_weight(step: Array, pick: Pick = _whole) -> Array:
            # A binomial mass is that of two Poisson counts, given their sum.
            fraction, others = pick(mean.fraction), pick(misses)
            of_misses = _log_poisson(xp, others - step, others - fraction, fraction - step)
            return (
                _log_poisson(xp, pick(hits) + step, pick(mean.value), step - fraction) + of_misses
            )

        def log_mass(step: Array, pick: Pick) -> Array:
            return log_weight(step, pick) - pick(log_height)

        log_height = log_weight(xp.floor(mean.fraction + p)) + xp.log((2.83 + 5.1 / b) * deviation)
        hat = _Hat(0.0248 * b + 0.01 * p - 0.0873, b, mean.fraction + 0.5)
        return mean.whole + _rejected(draw, mean, *_BINOMIAL_ROUNDS, hat, log_mass)

    return _by_mean(xp, mean, small, large)


def _whole(x: Array) -> Array:
    return x


def _by_mean(
    xp: Namespace, mean: Mean, small: Callable[[], Array], large: Callable[[], Array]
) -> Array:
    if mean.may_be_small and mean.may_be_large:
        return xp.where(mean.value < _LARGE_MEAN, small(), large())
    return large() if mean.may_be_large else small()


def _inverted(
    draw: Draw, terms: int, none: Array, ratio: Callable[..., Array], *parameters: Array
) -> Array:
    """Invert a distribution that gives 0 the mass `none`.

    `ratio(k, *parameters)` is the mass of `k` over that of `k - 1`. Each tail is summed from its
    own end, so that it keeps its digits.
    """
    xp = draw.xp
    tail, is_upper = words.tail_floats(xp, draw.words(), draw.dtype)
    if math.prod(none.shape) > _TABLES:
        ratios = (ratio(k, *parameters) for k in range(1, terms + 1))
        masses = [*itertools.accumulate(ratios, operator.mul, initial=none)]
        lower, upper = (
            sum(xp.astype(total < tail, xp.int8) for total in itertools.accumulate(side[:terms]))
            for side in (masses, masses[::-1])
        )
    else:
        k = xp.arange(1, terms + 1, dtype=draw.dtype, device=device_of(tail))
        ratios = ratio(k, *(each[..., None] for each in parameters))
        table = none[..., None] * xp.cumulative_prod(ratios, axis=-1, include_initial=True)
        sides = [
            xp.cumulative_sum(x, axis=-1)[..., :terms] for x in (table, xp.flip(table, axis=-1))
        ]
        if table.ndim == 1:
            lower, upper = (xp.searchsorted(side, tail) for side in sides)
        else:
            lower, upper = (xp.count_nonzero(side < tail[..., None], axis=-1) for side in sides)
    return xp.astype(xp.where(is_upper, terms - upper, lower), xp.int64)


class _Hat(NamedTuple):
    """Hörmann's map of a uniform u around 0: `(2 * a / (1/2 - abs(u)) + b) * u + centre`."""

    a: Array
    b: Array
    centre: Array


def _rejected(
    draw: Draw,
    mean: Mean,
    failure: float,
    rounds: int,
    hat: _Hat,
    log_mass: Callable[[Array, Pick], Array],
) -> Array:
    """Return how far counts lie above the whole part of their mean, where that is large."""
    xp = draw.xp

    def step_and_slope(candidates: Array, pick: Pick) -> tuple[Array, Array]:
        (a, b, centre), u = map(pick, hat), xp.astype(candidates, draw.dtype) * 2.0**-64
        margin = 0.5 - xp.abs(u)
        return xp.floor((2 * a / margin + b) * u + centre), a / (margin * margin) + b

    def log_chance(candidates: Array, pick: Pick) -> Array:
        step, slope = step_and_slope(candidates, pick)
        return log_mass(step, pick) + xp.log(slope)  # With no margin it is NaN, and so fails.

    trial = Trial(log_chance, failure, mean.value >= _LARGE_MEAN, rounds, _MIDDLE)
    return xp.astype(step_and_slope(first_accepted(draw, trial), _whole)[0], xp.int64)


def _log_poisson(xp: Namespace, count: Array, mean: Array, excess: Array) -> Array:
    """Return the log of a Poisson mass, in Loader's form. `excess` is `count - mean`, unrounded."""
    v = excess / (count + mean)
    w = v * v
    series = excess * v + 2 * count * v * w * (1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9))))
    deviance = xp.where(xp.abs(v) < _SERIES_BOUND, series, count * xp.log(count / mean) - excess)
    r = 1 / (count * count)
    stirling = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680)))) / count
    stirling = stirling + math.log(2 * math.pi) / 2
    for k, error in _STIRLING_ERRORS.items():
        stirling = xp.where(count == k, error, stirling)
    positive = -(deviance + stirling + xp.log(count) / 2)
    return xp.where(count > 0, positive, xp.where(count == 0, -mean, -math.inf))
