"""Philox4x32-10, computed in place on pieces that stay in the cache."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

_MULTIPLIERS = np.array([[0xD2511F53], [0xCD9E8D57]], np.uint64)
_KEY_STEPS = np.array([[0x9E3779B9], [0xBB67AE85]], np.uint64)
_LOW = 0xFFFFFFFF
_PIECE = 8192


def philox(counter: Any, key: int, shape: tuple[int, ...], /) -> Any:
    size, draw = math.prod(shape), int(counter) % 2**64
    first_keys = np.array([[key & _LOW], [key >> 32]], np.uint64)
    keys = [first_keys + turn * _KEY_STEPS & _LOW for turn in range(10)]
    out = np.empty(((size + 1) // 2, 2), np.uint64)
    for start in range(0, len(out), _PIECE):
        blocks = np.arange(start, min(start + _PIECE, len(out)), dtype=np.uint64)
        # Words 0 and 2 of each block are multiplied, and words 1 and 3 are mixed in.
        multiplied, mixed, products = np.empty((3, 2, len(blocks)), np.uint64)
        multiplied[0], multiplied[1] = blocks & _LOW, draw & _LOW
        mixed[0], mixed[1] = blocks >> 32, draw >> 32
        for turn_keys in keys:
            np.multiply(multiplied[::-1], _MULTIPLIERS[::-1], out=products)
            np.right_shift(products, 32, out=multiplied)
            multiplied ^= mixed
            multiplied ^= turn_keys
            np.bitwise_and(products, _LOW, out=mixed)
        out[start : start + _PIECE] = (multiplied | mixed << 32).T
    return out.view(np.int64).reshape(-1)[:size].reshape(shape)
