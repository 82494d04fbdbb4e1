"""`a @ b + c @ d` in one launch, under the GPU schedule."""

import dataclasses
import operator

import numpy as np
import pytest

import xpdispatch
from tests.opencl.product_helpers import assert_same, scattered, whole
from xpdispatch.backends.opencl.runtime import get_context


@pytest.fixture(autouse=True)
def large_gpu(monkeypatch):
    """Plan for so many compute units that these products are small, on any device."""
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "gpu")
    context = get_context(None)
    portable = {"ptx": 0, "tuning": {}, "shares_launches": False}
    traits = dataclasses.replace(context.traits, compute_units=64, **portable)
    with context.assuming(traits):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def host(rng):
    return [whole(rng, shape) for shape in [(20, 33), (33, 40), (20, 7), (7, 40)]]


def launches(*arrays):
    with xpdispatch.profile() as counts:
        xpdispatch.evaluate(*arrays)
    return counts.launches


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_bits_are_those_of_two_launches(xp, rng, dtype):
    for _ in range(25):
        m, n = rng.integers(12, 70, 2).tolist()
        batch = [(), (), (3,), (2, 3)][rng.integers(4)]
        operands = []
        for k in rng.choice([1, 5, 16, 17, 32, 48, 100], 2).tolist():
            shapes = (*batch, m, k), (*batch[-rng.integers(1, 3) :], k, n)
            operands += [rng.standard_normal(shape).astype(dtype) for shape in shapes]
        operands[rng.integers(4)].flat[0] = rng.choice([0, np.inf, np.nan])
        a, b, c, d = (scattered(xp, rng, values) for values in operands)
        combine = rng.choice([operator.add, operator.sub])
        together = combine(a @ b, c @ d)
        assert launches(together) == 1
        with np.errstate(invalid="ignore"):
            assert_same(together, combine(np.asarray(a @ b), np.asarray(c @ d)))


def test_a_recurrent_cell_with_its_tail_is_one_launch(xp, specialised, host):
    a, b, c, d = map(xp.asarray, host)
    cell = xp.maximum(a @ b + c @ d + d[0], 0)
    assert launches(cell) == 1
    assert_same(cell, np.maximum(host[0] @ host[1] + host[2] @ host[3] + host[3][0], 0))


def test_a_term_that_is_held_is_computed_once(xp, host):
    a, b, c, d = map(xp.asarray, host)
    term = a @ b
    assert_same(term - c @ d, host[0] @ host[1] - host[2] @ host[3])
    assert launches(term) == 0
    assert_same(term, host[0] @ host[1])


def twice(a, b, c, d):
    term = a @ b
    return (term + c @ d) * term


def into_an_operand(a, b, c, d):
    d[:, :] = c.T @ c @ d - d @ b.T @ b
    b[:20] += a @ b + c @ d
    return b


def after_a_write(a, b, c, d):
    total = a[1:] @ b + c[:-1] @ d
    a[3], d[:, 2] = 0, 1
    return total + (a[1:] @ b + c[:-1] @ d)


OTHERS = {
    "three terms": lambda a, b, c, d: a @ b - c @ d + a @ b,
    "the same operands": lambda a, b, c, d: a @ b + a @ b,
    "a sum of sums": lambda a, b, c, d: (a @ b + c @ d) - (c @ d - a @ b),
    "a broadcast term": lambda a, b, c, d: a @ b + c[:1] @ d,
    "an empty sum": lambda a, b, c, d: (a[:, :0] @ b[:0] - c @ d) + (a @ b - c[:, :0] @ d[:0]),
    "a float64 term": lambda a, b, c, d: a @ b + c.astype("float64") @ d,
    "integers": lambda a, b, c, d: a.astype("int8") @ b.astype("int8") - (c > 0) @ d.astype("int8"),
    "complex": lambda a, b, c, d: (a[:, :7] + 1j * c) @ (d - 1j * b[:7]),
    "a view of the sum": lambda a, b, c, d: (a @ b + c @ d).T[::2] * 2,
    "a term that is used twice": twice,
    "into an operand": into_an_operand,
    "after a write": after_a_write,
}


@pytest.mark.parametrize("function", OTHERS.values(), ids=OTHERS)
def test_other_uses_of_the_terms(xp, host, function):
    assert_same(function(*map(xp.asarray, host)), function(*host))


def test_an_error_in_either_term_reaches_the_sum(xp, host):
    for position in range(4):
        a = list(map(xp.asarray, host))
        a[position] = a[position][xp.arange(len(host[position])) + 1]
        with pytest.raises(IndexError):
            np.asarray(a[0] @ a[1] + a[2] @ a[3])


def test_a_replay_takes_new_operands(xp, rng, host):
    cell = xpdispatch.compile(lambda a, b, c, d: a[1:] @ b - c[1:] @ d)
    for _ in range(3):
        a, b, c, d = fresh = [whole(rng, values.shape) for values in host]
        assert_same(cell(*map(xp.asarray, fresh)), a[1:] @ b - c[1:] @ d)
