"""Gamma variables, which neither underflow for a tiny shape nor cancel for a huge one."""

from __future__ import annotations

from typing import NamedTuple

from xpdispatch.ops.decompositions.random import words
from xpdispatch.ops.decompositions.random.rejection import Draw, Pick, Trial, first_accepted
from xpdispatch.ops.types import Array, Namespace

_FAILURE, _ROUNDS = 0.049, 10
"""A round fails with that chance at most, and so all do with one under 1e-13."""

_NEAR_THE_MODE = 1 << 23
"""A word whose normal is nearly 0."""

_SERIES_BOUND = 0.1


class Gamma(NamedTuple):
    """The variable `base * exp(-decay / shape)`. From a shape of 1 up, `decay` is 0."""

    base: Array
    decay: Array


def gamma_parts(draw: Draw, shape: Array, least: float = 0) -> Gamma:
    """Return standard gamma variables, by Marsaglia and Tsang's method. `least` bounds `shape`."""
    xp, is_boosted = draw.xp, shape < 1
    d = xp.where(is_boosted, shape + 2 / 3, shape - 1 / 3)
    c = 1 / (3 * xp.sqrt(d))

    def log_chance(candidates: Array, pick: Pick) -> Array:
        t = pick(c) * words.normal_floats(xp, candidates, draw.dtype)
        return 3 * _log1p_remainder(xp, t) * pick(d)

    accepted = first_accepted(draw, Trial(log_chance, _FAILURE, c > 0, _ROUNDS, _NEAR_THE_MODE))
    t = c * words.normal_floats(xp, accepted, draw.dtype)
    cube = xp.where(t < -_SERIES_BOUND, (1 + t) * (1 + t) * (1 + t), 1 + t * (3 + t * (3 + t)))
    if least >= 1:
        return Gamma(d * cube, xp.zeros_like(d))
    decay = words.exponential_floats(xp, draw.words(), draw.dtype)
    return Gamma(d * cube, xp.where(is_boosted, decay, 0.0))


def gamma_floats(draw: Draw, shape: Array, least: float) -> Array:
    """Return standard gamma variables, which are 0 for a shape of 0."""
    base, decay = gamma_parts(draw, shape, least)
    return base * draw.xp.exp(-decay / shape)


def _log1p_remainder(xp: Namespace, t: Array) -> Array:
    """Return `log1p(t)` less its series up to the cube. From -1 down it is -inf or NaN."""
    series = 1 / 10
    for power in range(9, 3, -1):
        series = 1 / power - t * series
    square = t * t
    direct = xp.log1p(t) - t * (1 - t * (1 / 2 - t * (1 / 3)))
    return xp.where(xp.abs(t) < _SERIES_BOUND, -square * square * series, direct)
