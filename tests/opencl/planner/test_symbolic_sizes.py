"""One plan serves a structure at many sizes, and gives what an exact plan would."""

import random

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from xpdispatch.backends.opencl.engine import plan_cache
from xpdispatch.backends.opencl.engine.evaluate import PLANS
from xpdispatch.backends.opencl.planner.sizes import SymbolicNumbers
from xpdispatch.backends.opencl.runtime import get_context

EXPRESSIONS = [
    "a * 2 + a[::-1, ::-1]",
    "a[:, :1] - a[:1].T.sum() + a.T.T",
    "xp.sum(a * a, axis=0)",
    "a - xp.max(a, axis=1, keepdims=True)",
    "a.T * 3",
    "(a * 2)[1:, ::2] + 1",
    "xp.roll(a, 2, axis=1) - xp.roll(a, -1, axis=0)",
    "xp.pad(a, 1, mode='edge')[1:] * 2",
    "xp.stack([a, a + 1], axis=-1)",
    "xp.sum(a[xp.arange(a.shape[1]) % a.shape[0]], axis=1)",
    "a @ a.T + 1",
    "xp.sort(a * 2) + 1",
]


@pytest.fixture
def plans(xp, monkeypatch):
    context = get_context(None)
    monkeypatch.setitem(PLANS, context, plan_cache.PlanCache(context))
    return PLANS[context]


def test_arithmetic_and_guards():
    numbers = SymbolicNumbers(((10, 3), 10), [True, False, True])
    (n, three), same = numbers.sizes
    assert (three, same is n) == (3, True)
    numbers.add(-(-n // 4) * three if n > 8 else 0)
    numbers.add_packed("<2h", (1 << (n - 1).bit_length(), 7), b"!")
    sizer = numbers.finished()
    assert sizer(((17, 3), 17)) == [15, b"\x20\0\7\0!"]
    assert [sizer(sizes) for sizes in [((8, 3), 8), ((17, 4), 17), ((17, 3), 16), (17,)]] == [
        None
    ] * 4
    with pytest.raises(RuntimeError, match="outlived its plan"):
        n * 5


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_random_sizes(xp, schedule, plans, monkeypatch, expression):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    draw = random.Random(expression)
    for _ in range(60):
        shape = draw.randint(20, 24), draw.choice([draw.randint(2, 9), *[draw.randint(70, 90)] * 5])
        host = np.random.default_rng(0).integers(-9, 9, shape, np.int32)
        got = eval(expression, {"xp": xp, "a": xp.asarray(host)})
        want = eval(expression, {"xp": xpdispatch.numpy, "a": host})
        np.testing.assert_array_equal(np.asarray(got), want, strict=True)
    assert any(known.variants for known in plans._structures.values())


def test_a_growing_loop_plans_a_few_times(xp, schedule, tier, plans):
    n = 400
    lower = np.tril(np.random.default_rng(0).random((n, n), np.float32)) + n * np.eye(n, dtype="f")
    a, b, x = xp.asarray(lower), xp.asarray(lower.sum(axis=1)), xp.zeros(n, dtype=xp.float32)
    for i in range(n):
        x[i] = (b[i] - a[i, :i] @ x[:i]) / a[i, i]
    np.testing.assert_allclose(np.asarray(x), 1, rtol=1e-5)
    assert plans.plans_made <= 25


def test_the_cache_is_bounded_in_bytes(xp, plans, monkeypatch):
    monkeypatch.setattr(plan_cache, "MAX_BYTES", 1 << 20)
    a = xp.asarray([1, 2])
    for length in range(1, 80):
        x = a
        for _ in range(length):
            x = x + a
        assert x.tolist() == [length + 1, 2 * length + 2]
    assert plans.nbytes < 1.2 * plan_cache.MAX_BYTES and len(plans._exact) < 20
