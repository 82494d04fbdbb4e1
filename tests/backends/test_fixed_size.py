"""`size=` and its kin give what JAX's functions do, and read no value."""

import jax
import numpy as np
import pytest

import xpdispatch

ARRAYS = {
    "a": np.int32([5, 0, 2, 2, 0, 7, 1]),
    "b": np.int32([7, 3, 2, 3]),
    "m": np.float32([[0, 2], [1, 3], [0, 2]]),
}
CALLS = """
nonzero(m, size=n); nonzero(m, size=n, fill_value=(3, 2)); argwhere(m, size=n, fill_value=-1)
flatnonzero(a, size=n); unique_values(a, size=n); unique_counts(b, size=n, fill_value=-1)
unique_inverse(b, size=n + 1); unique_all(b, size=n + 1); unique(b, True, True, True, size=n + 1)
unique(m, axis=0, size=n, fill_value=9); union1d(a, b, size=n); intersect1d(a, b, size=n)
setdiff1d(a, b, size=n); setxor1d(a, b, size=n, fill_value=0); extract(a > 1, a, size=n - 2)
compress(m[:, 0] == 0, m, 0, size=n // 3, fill_value=8); bincount(a, length=n)
repeat(m, b[1:], axis=0, total_repeat_length=n); repeat(b, 2, total_repeat_length=n)
"""
CALLS = CALLS.strip().replace("\n", "; ").split("; ")


def run(xp, arrays, n):
    return [eval(f"xp.{call}", {"xp": xp, "n": n, **arrays}) for call in CALLS]


@pytest.fixture(scope="module", params=[2, 9], ids=["cut", "padded"])
def from_jax(request):
    return request.param, jax.jit(lambda arrays: run(jax.numpy, arrays, request.param))(ARRAYS)


def test_as_in_jax(anywhere, from_jax):
    n, expected = from_jax
    name = anywhere._backend_name
    function = lambda arrays: run(anywhere, arrays, n)  # noqa: E731
    with xpdispatch.profile() as counts:
        results = (jax.jit(function) if name == "jax" else function)(
            xpdispatch.to_device(ARRAYS, name)
        )
    assert counts.downloads == 0
    for call, *both in zip(CALLS, xpdispatch.to_device(results, "numpy"), expected):
        for got, want in zip(*map(jax.tree.leaves, both), strict=True):
            assert got.tolist() == want.tolist(), call


def test_nothing_to_choose_from():
    xp, empty = xpdispatch.numpy, np.zeros(0)
    assert xp.nonzero(empty, size=2)[0].tolist() == [0, 0]
    assert xp.unique(empty, size=2, fill_value=4).tolist() == [4, 4]
    assert xp.bincount(empty.astype(int), length=2).tolist() == [0, 0]
    assert xp.flatnonzero(np.ones(2), size=0).shape == (0,)


def test_bad_input(jax_xp):
    xp, a = xpdispatch.numpy, ARRAYS["a"]
    with pytest.raises(ValueError, match=r"^unique: size is -1, but must not be negative"):
        xp.unique(a, size=-1)
    with pytest.raises(TypeError, match=r"^nonzero: size must be an integer"):
        xp.nonzero(a, size=2.0)
    with pytest.raises(ValueError, match=r"^bincount: x must have no negative"):
        xp.bincount(-a, length=3)
    with pytest.raises(TypeError, match=r"^bincount: x is being traced.*length="):
        jax.jit(jax_xp.bincount)(a)
