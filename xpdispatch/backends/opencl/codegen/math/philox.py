"""Philox4x32-10 as an elementwise formula."""

from __future__ import annotations

from typing import Final

from xpdispatch.backends.opencl.codegen.ir import Value, where

_MULTIPLIERS: Final = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS: Final = (0x9E3779B9, 0xBB67AE85)


def _halves(word: Value) -> tuple[Value, Value]:
    return word.to("uint"), (word >> 32).to("uint")


def philox(position: Value, counter: Value, key: Value) -> Value:
    """Return the word of `random._philox` at a position. All three, and the result, are `ulong`."""
    (a, b), (c, d), (key_a, key_c) = _halves(position >> 1), _halves(counter), _halves(key)
    for _ in range(10):
        low_a, high_a = _halves(a.to("ulong") * _MULTIPLIERS[0])
        low_c, high_c = _halves(c.to("ulong") * _MULTIPLIERS[1])
        a, b, c, d = high_c ^ b ^ key_a, low_c, high_a ^ d ^ key_c, low_a
        key_a, key_c = key_a + _KEY_STEPS[0], key_c + _KEY_STEPS[1]
    is_high = position.to("int") & 1
    return where(is_high, c, a).to("ulong") | where(is_high, d, b).to("ulong") << 32
