"""Random words, and their conversion to floats and bounded integers.

Words are int64 with wrapping arithmetic, since several libraries can do little with uint64.
"""

from __future__ import annotations

import math
from typing import Any

from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import cast, device_of
from xpdispatch.ops.types import Array, DType, Namespace

_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_LOW = 0xFFFFFFFF
_ANGLE_BITS = 24


def signed(number: int) -> int:
    """Return the int64 that has the low 64 bits of a number."""
    return (number + 2**63) % 2**64 - 2**63


def top_bits(xp: Namespace, word: Any, count: int) -> Any:
    """Return the first `count` bits of a word, which may be a Python int, as a number."""
    shifted = word >> 64 - count if type(word) is int else xp.bitwise_right_shift(word, 64 - count)
    return shifted & (1 << count) - 1


def philox_block(xp: Namespace, low: Array, high: Array, key: int) -> tuple[Array, Array]:
    """Return both halves of the Philox4x32-10 block of a counter, given as two words."""
    a, b, c, d = low & _LOW, top_bits(xp, low, 32), high & _LOW, top_bits(xp, high, 32)
    for turn in range(10):
        first, second = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        keys = [(key >> 32 * i) + turn * step & _LOW for i, step in enumerate(_KEY_STEPS)]
        a = xp.bitwise_xor(xp.bitwise_xor(top_bits(xp, second, 32), b), keys[0])
        c = xp.bitwise_xor(xp.bitwise_xor(top_bits(xp, first, 32), d), keys[1])
        b, d = second & _LOW, first & _LOW
    return a | b * 2**32, c | d * 2**32


@decomposition("random._philox")
def _philox(xp: Namespace, counter: Array, key: int, shape: tuple[int, ...], /) -> Array:
    size = math.prod(shape)
    blocks = xp.arange((size + 1) // 2, dtype=xp.int64, device=device_of(counter))
    pairs = xp.stack(philox_block(xp, blocks, counter[None], key), axis=1)
    return xp.reshape(xp.reshape(pairs, (2 * blocks.shape[0],))[:size], shape)


@decomposition("random._philox_at")
def _philox_at(xp: Namespace, counters: Array, key: int, places: Array, /) -> Array:
    even, odd = philox_block(xp, xp.bitwise_right_shift(places, 1), counters, key)
    return xp.where(places & 1 == 0, even, odd)


def unit_floats(xp: Namespace, words: Array, dtype: DType) -> Array:
    """Return floats in [0, 1), so that a narrower dtype gets the same numbers cut short."""
    bits = 1 - round(math.log2(xp.finfo(dtype).eps))
    return xp.astype(top_bits(xp, words, bits), dtype) * 2.0**-bits


def open_unit_floats(xp: Namespace, words: Array, dtype: DType) -> Array:
    """Return floats in (0, 1], which keep all their digits down to 2**-64."""
    return (xp.astype(words & 2**63 - 1, dtype) + 0.5) * 2.0**-63


def tail_floats(xp: Namespace, words: Array, dtype: DType) -> tuple[Array, Array]:
    """Return how far uniform floats are from the nearer of 0 and 1, and whether that is 1."""
    return open_unit_floats(xp, words, dtype) * 0.5, words < 0


def exponential_floats(xp: Namespace, words: Array, dtype: DType) -> Array:
    """Return standard exponentials, from 2.7e-20 to 45."""
    tail, is_upper = tail_floats(xp, words, dtype)
    return -xp.where(is_upper, xp.log(tail), xp.log1p(-tail))


def log_unit_floats(xp: Namespace, words: Array, dtype: DType) -> Array:
    """Return the logarithms of floats in (0, 1], from the bits that an angle leaves over."""
    bits = 64 - _ANGLE_BITS
    whole = top_bits(xp, words, bits) + 1
    rounded = xp.astype(whole, dtype)
    logarithms = xp.log(rounded * 2.0**-bits)
    if xp.finfo(dtype).bits == 64:
        return logarithms
    # Near 1 the logarithm is small, and what the rounding lost would be much of it.
    return logarithms + xp.astype(whole - xp.astype(rounded, xp.int64), dtype) / rounded


def normal_floats(xp: Namespace, words: Array, dtype: DType) -> Array:
    """Return one standard normal for each word, by the Box-Muller transform."""
    odd = (words & (1 << _ANGLE_BITS) - 1) * 2 - ((1 << _ANGLE_BITS) - 1)
    angles = xp.astype(cast(xp, odd, xp.int32), dtype) * (math.pi / (2 << _ANGLE_BITS))
    return xp.sqrt(log_unit_floats(xp, words, dtype) * -2.0) * xp.sin(angles)


def below_short(xp: Namespace, words: Array, span: Any) -> Array:
    """Return `words * span // 2**64` for a span of at most 2**32: biased by under 2**-32."""
    return top_bits(
        xp, top_bits(xp, words, 32) * span + top_bits(xp, (words & _LOW) * span, 32), 32
    )


def below(xp: Namespace, first: Array, second: Array, span: Any) -> Array:
    """Return the top word of two words times a span, where 0 stands for 2**64.

    The bias is under 2**-64.
    """
    middle, spill = first * span, _high_product(xp, second, span)
    carry = top_bits(xp, (middle & spill) | ((middle | spill) & ~(middle + spill)), 1)
    result = _high_product(xp, first, span) + carry
    if type(span) is int:
        return result if span else first
    return xp.where(span == 0, first, result)


def _high_product(xp: Namespace, x: Array, y: Any) -> Array:
    x_high, x_low, y_high, y_low = top_bits(xp, x, 32), x & _LOW, top_bits(xp, y, 32), y & _LOW
    inner = x_high * y_low + top_bits(xp, x_low * y_low, 32)
    outer = x_low * y_high + (inner & _LOW)
    return x_high * y_high + top_bits(xp, inner, 32) + top_bits(xp, outer, 32)
