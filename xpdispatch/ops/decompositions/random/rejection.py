"""Rejection sampling with a fixed number of rounds, and so with no read of the device.

Of a large draw, each round keeps only the elements that have failed so far. Their number is not
read, but bounded.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from xpdispatch.ops.decompositions.random import words
from xpdispatch.ops.decompositions.random.arguments import Shape
from xpdispatch.ops.decompositions.support import device_of, flattened
from xpdispatch.ops.types import Array, DType, Namespace

_PART_STEP = 2**48
"""The parts of one draw lie this far apart on the counter, which no program counts up to."""

_ROUND_BITS = 5
_WORD_BITS = 64 - _ROUND_BITS
_NONE_ACCEPTED = 2**63 - 1

_FEW_WORDS, _FEW_ON_HOST = 2**15, 2**11
"""With no more candidates left than this, trying them all is quicker than picking the failures."""

Pick: TypeAlias = Callable[[Array], Array]
"""Gives a parameter's values for the elements whose candidates are being tried."""


class Draw(NamedTuple):
    """One draw of a generator, which has as many independent parts as a sampler needs."""

    xp: Namespace
    counter: Array
    key: int
    shape: Shape
    dtype: DType

    def words(self, part: int = 0) -> Array:
        """Return the random words of a part."""
        counter = self.counter + part * _PART_STEP if part else self.counter
        return self.xp.random._philox(counter, self.key, self.shape)

    def parts(self, first: int, count: int, places: Array) -> Array:
        """Return a row for every other part from `first` on, with its words at some flat places."""
        counters = self.xp.arange(count, dtype=self.xp.int64, device=device_of(self.counter))
        counters = (2 * counters + first) * _PART_STEP + self.counter
        return self.xp.random._philox_at(counters[:, None], self.key, places)


class Trial(NamedTuple):
    """How a sampler tests a candidate: a random word whose last five bits are fixed."""

    log_chance: Callable[[Array, Pick], Array]
    """Gives the logarithm of the chance that a candidate passes."""
    failure: float
    """Bounds the chance that a round fails, where `applies` holds."""
    applies: Array
    """Where the parameters suit the sampler. Elsewhere the result may be any."""
    rounds: int
    """Under 32. A round takes two parts of the draw, which follow part 0."""
    fallback: int
    """The candidate of an element that fails them all."""


def first_accepted(draw: Draw, trial: Trial) -> Array:
    """Return for each element the first candidate that passes its test."""
    xp, size = draw.xp, math.prod(draw.shape)
    places = xp.arange(size, dtype=xp.int64, device=device_of(draw.counter))
    ranks = _ranks_from(draw, trial, 0, places, _picker(draw, None)(trial.applies))
    return xp.reshape(
        xp.where(ranks == _NONE_ACCEPTED, trial.fallback, _candidate(ranks)), draw.shape
    )


def _ranks_from(draw: Draw, trial: Trial, start: int, places: Array, is_wanted: Array) -> Array:
    """Return the first candidate to pass from a round on, with its round above its bits."""
    xp, size, count = draw.xp, math.prod(draw.shape), places.shape[0]
    is_on_host, left = isinstance(places, np.ndarray), trial.rounds - start
    few = _FEW_ON_HOST if is_on_host else max(_FEW_WORDS, size / 4)
    is_last = left == 1 or count * left <= few
    tried = left if is_last else 1
    if start or is_last:
        given, tests = (draw.parts(2 * start + part, tried, places) for part in (1, 2))
    else:
        given, tests = (xp.reshape(draw.words(part), (1, size)) for part in (1, 2))
    bits = words.top_bits(xp, given, _WORD_BITS)
    log_chances = trial.log_chance(_candidate(bits), _picker(draw, places if start else None))
    is_accepted = xp.log(words.open_unit_floats(xp, tests, draw.dtype)) <= log_chances
    # The first to pass is then the least, which one fused reduction finds.
    first = start - 2 ** (_ROUND_BITS - 1)
    numbers = xp.arange(first, first + tried, dtype=xp.int64, device=device_of(bits))[:, None]
    ranks = xp.where(is_accepted, numbers * 2**_WORD_BITS + bits, _NONE_ACCEPTED)
    ranks = xp.min(ranks, axis=0) if tried > 1 else ranks[0, ...]
    if is_last:
        return ranks
    has_failed = (ranks == _NONE_ACCEPTED) & is_wanted
    if is_on_host:  # There, looking is free.
        if (failed := np.flatnonzero(has_failed)).size:
            ranks[failed] = _ranks_from(draw, trial, start + 1, places[failed], True)
        return ranks
    # By Bernstein's inequality, more fail with a chance under 1e-13.
    expected = size * trial.failure ** (start + 1)
    room = min(math.ceil(expected + 8 * math.sqrt(expected)) + 32, count)
    totals = xp.cumulative_sum(xp.astype(has_failed, xp.int64))
    turns = xp.arange(room, dtype=xp.int64, device=device_of(totals))
    failed = xp.minimum(xp.searchsorted(totals, turns, side="right"), count - 1)
    failed = xp.take(places, failed) if start else xp.astype(failed, xp.int64)
    later = _ranks_from(draw, trial, start + 1, failed, turns < totals[-1])
    return xp.where(has_failed, xp.take(later, xp.clip(totals - 1, 0, room - 1)), ranks)


def _picker(draw: Draw, places: Array | None) -> Pick:
    def pick(x: Array) -> Array:
        if math.prod(x.shape) == 1:
            return xp.reshape(x, ())
        flat = flattened(xp, xp.broadcast_to(x, draw.shape))
        return flat if places is None else xp.take(flat, places)

    xp = draw.xp
    return pick


def _candidate(bits: Array) -> Array:
    return bits * 2**_ROUND_BITS + 2 ** (_ROUND_BITS - 1)  # A round's number wraps away.
