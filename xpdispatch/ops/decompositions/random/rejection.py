"""Rejection sampling with a fixed number of rounds, and so with no read of the device."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xpdispatch.ops.decompositions.random import words
from xpdispatch.ops.decompositions.random.arguments import Shape
from xpdispatch.ops.decompositions.support import device_of
from xpdispatch.ops.types import Array, DType, Namespace

_PART_STEP = 2**48
"""The parts of one draw lie this far apart on the counter, which no program counts up to."""

_ROUND_BITS = 5
_WORD_BITS = 64 - _ROUND_BITS
_NONE_ACCEPTED = 2**63 - 1


class Draw(NamedTuple):
    """One draw of a generator, which has as many independent parts as a sampler needs."""

    xp: Namespace
    counter: Array
    key: int
    shape: Shape
    dtype: DType

    def words(self) -> Array:
        """Return the random words of part 0."""
        return self.xp.random._philox(self.counter, self.key, self.shape)

    def parts(self, first: int, count: int) -> Array:
        """Return the words of every other part from `first` on: `count` of them at most."""
        counters = self.xp.arange(count, dtype=self.xp.int64, device=device_of(self.counter))
        counters = (2 * counters + first) * _PART_STEP + self.counter
        return self.xp.random._philox_rounds(counters, self.key, self.shape)


def first_accepted(
    draw: Draw, rounds: int, log_chance: Callable[[Array], Array], fallback: int
) -> Array:
    """Return for each element the first candidate that passes its test, or else `fallback`.

    A candidate is a random word whose last five bits are fixed. It passes with the chance whose
    logarithm `log_chance` gives. This takes parts 1 to `2 * rounds` of the draw, 31 rounds at most.
    """
    xp = draw.xp
    best, start = None, 0
    while start < rounds:
        bits = words.top_bits(xp, draw.parts(2 * start + 1, rounds - start), _WORD_BITS)
        count = bits.shape[0]
        tests = words.open_unit_floats(xp, draw.parts(2 * start + 2, count), draw.dtype)
        is_accepted = xp.log(tests) <= log_chance(_candidate(bits))
        # With its round above its bits, the first to pass is the least: one fused reduction.
        first = start - 2 ** (_ROUND_BITS - 1)
        numbers = xp.arange(first, first + count, dtype=xp.int64, device=device_of(bits))
        numbers = xp.reshape(numbers, (count, *(1 for _ in draw.shape)))
        ranks = xp.where(is_accepted, numbers * 2**_WORD_BITS + bits, _NONE_ACCEPTED)
        least = xp.min(ranks, axis=0) if count > 1 else ranks[0, ...]
        best = least if best is None else xp.minimum(best, least)
        start += count
        if isinstance(best, np.ndarray) and not np.any(best == _NONE_ACCEPTED):
            break  # On the host, looking is free.
    return xp.where(best == _NONE_ACCEPTED, fallback, _candidate(best))


def _candidate(bits: Array) -> Array:
    return bits * 2**_ROUND_BITS + 2 ** (_ROUND_BITS - 1)  # A round's number wraps away.
