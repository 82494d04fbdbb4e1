"""Philox4x32-10 as an elementwise formula."""

from __future__ import annotations

from typing import Final

from xpdispatch.backends.opencl.codegen.ir import Value, where

_MULTIPLIERS: Final = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS: Final = (0x9E3779B9, 0xBB67AE85)
_LOW: Final = 0xFFFFFFFF


def philox(position: Value, counter: Value, key: Value) -> Value:
    """Return the word of `random._philox` at a position. All three, and the result, are `ulong`.

    Each 32-bit word lies in the low half of one, under bits that mean nothing. A CPU then
    multiplies its vectors where they lie, with no packing.
    """
    a, b, c, d, key_a, key_c = position >> 1, position >> 33, counter, counter >> 32, key, key >> 32
    for _ in range(10):
        first, second = (a & _LOW) * _MULTIPLIERS[0], (c & _LOW) * _MULTIPLIERS[1]
        a, b, c, d = second >> 32 ^ b ^ key_a, second, first >> 32 ^ d ^ key_c, first
        key_a, key_c = key_a + _KEY_STEPS[0], key_c + _KEY_STEPS[1]
    is_high = position.to("int") & 1
    return where(is_high, c, a) & _LOW | where(is_high, d, b) << 32
