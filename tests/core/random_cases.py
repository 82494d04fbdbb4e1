"""Draws of every kind, for the tests of any backend."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import xpdispatch

MASK = 2**32 - 1


def philox(counter, key):
    """Return the Philox4x32-10 block of four counter words and two key words, on Python ints."""
    (a, b, c, d), (k0, k1) = counter, key
    for _ in range(10):
        p, q = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = q >> 32 ^ b ^ k0, q & MASK, p >> 32 ^ d ^ k1, p & MASK
        k0, k1 = k0 + 0x9E3779B9 & MASK, k1 + 0xBB67AE85 & MASK
    return a, b, c, d


def word(key, draw, position):
    """Return one 64-bit word of a draw."""
    block = position >> 1
    words = philox((block & MASK, block >> 32, draw & MASK, draw >> 32), (key & MASK, key >> 32))
    return words[position % 2 * 2] | words[position % 2 * 2 + 1] << 32


def check_words(device):
    for key, draw, shape in [
        (0, 0, (1,)),
        (2**64 - 1, -1, (3, 7)),
        (0x299F31D0A4093822, 2**40 + 5, (16500,)),
    ]:
        counter = xpdispatch.to_device(np.array(draw), device)
        got = xpdispatch.get_namespace(counter).random._philox(counter, key, shape)
        got = xpdispatch.to_device(got, "numpy")
        assert (got.shape, got.dtype) == (shape, np.int64)
        for position in list(range(got.size))[:: 1 + got.size // 300 * 2]:
            assert int(got.flat[position]) % 2**64 == word(key, draw % 2**64, position)


def draws(device):
    """Return draws that are the same to the bit on any device, and some that are to rounding."""
    with xpdispatch.use_device(device) as xp:
        rng, single = xp.random.default_rng(7), xp.float32
        table, p = (
            xp.reshape(xp.arange(12), (3, 4)),
            xp.asarray([0.25, 0, 0.125, 0.625], dtype=single),
        )
        exact = [
            rng.random((3, 37), single),
            rng.random(dtype=xp.float16),
            rng.uniform(-2, xp.asarray([1, 5]), (9, 2), dtype=single),
            rng.integers(-5, 5, 50, xp.int8, endpoint=True),
            rng.integers(2, size=9, dtype=xp.bool),
            rng.integers(2**32, size=50, dtype=xp.uint32),
            rng.integers(-(2**63), 2**63 - 5, 50),
            rng.integers(2**64, size=50, dtype=xp.uint64),
            rng.integers(table, 100),
            *(rng.integers(xp.asarray(n), size=9) for n in (1000, 2**32, 2**32 + 1)),
            rng.integers(xp.asarray(-(2**63)), 2**63 - 1, endpoint=True),
            rng.integers([1, 2, 3, 4], table + 9, (2, 3, 4)),
            rng.permutation(300),
            rng.permutation(table, axis=1),
            rng.choice(table, (2, 5), axis=1),
            rng.choice(20, 20, replace=False),
            rng.choice(4, 99, p=p),
            rng.choice(4, 99, p=[0.1, 0.2, 0.3, 0.4]),
            rng.choice(4, 3, replace=False, p=p),
            rng.choice(4, 3, replace=False, p=[0, 1e-300, 1, 1e-30]),
            rng.choice(4, 3, replace=False, p=xp.asarray([0, 1e-35, 1, 1e-20], dtype=single)),
        ]
        rounded = [rng.standard_normal(999, single), rng.normal(table, 0.5, dtype=single)]
    return xpdispatch.to_device((exact, rounded), "numpy")


def check_same_as_numpy(device):
    (exact, rounded), (numpy_exact, numpy_rounded) = draws(device), draws("numpy")
    for got, want in zip(exact, numpy_exact, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)
    for got, want in zip(rounded, numpy_rounded, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-6, strict=True)


def check_threads_share_the_draws(device, draw):
    """Threads get between them exactly the draws that one thread would."""

    def first(rng):
        return xpdispatch.to_device(draw(xp, rng), "numpy")[0]

    interval = sys.getswitchinterval()
    with xpdispatch.use_device(device) as xp:
        shared, alone = xp.random.default_rng(0), xp.random.default_rng(0)
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            got = list(pool.map(lambda _: first(shared), range(200)))
    finally:
        sys.setswitchinterval(interval)
    assert sorted(got) == sorted(first(alone) for _ in got)


THREADED_DRAWS = {
    "random": lambda xp, rng: rng.random(500),
    "int bound": lambda xp, rng: rng.integers(2**40, size=500),
    "array bound": lambda xp, rng: rng.integers(xp.asarray(2**40), size=500),
}
