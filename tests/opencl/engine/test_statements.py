"""A write that a loop repeats is launched with no plan, and only where that is safe."""

import itertools

import numpy as np
import pytest

import xpdispatch
from tests.opencl.state.interruptions import interrupt_at
from xpdispatch.backends.opencl.engine import tiers
from xpdispatch.backends.opencl.engine.plan_cache import FREQUENT, PlanCache
from xpdispatch.backends.opencl.runtime import get_context

pytestmark = pytest.mark.skipif(
    not get_context(None).traits.shares_launches, reason="the driver ends long loops"
)

LENGTH = 10_000
WARM = FREQUENT + 3


@pytest.fixture(autouse=True)
def specialised_at_once(monkeypatch):
    monkeypatch.delenv("XPDISPATCH_OPENCL_TIER", raising=False)
    monkeypatch.setattr(tiers, "BUILD_WORK", 0)


@pytest.fixture
def lookups(monkeypatch):
    calls, find = [], PlanCache.find
    monkeypatch.setattr(PlanCache, "find", lambda *args: calls.append(1) or find(*args))
    return calls


def data(seed=0):
    return np.random.default_rng(seed).integers(-9, 9, 4 * LENGTH).astype(np.int32)


def sweeps(a, b, count):
    for step in range(count):
        b[1:-1] = a[2:] - a[:-2] + step
        a[1:-1] += b[1:-1] * b[:-2]


def test_a_time_loop_looks_for_no_plan(xp, schedule, lookups):
    ours, theirs = [xp.asarray(data(i)) for i in (0, 1)], [data(0), data(1)]
    for arrays in (ours, theirs):
        sweeps(*arrays, WARM)
    xpdispatch.evaluate(ours)
    lookups.clear()
    with xpdispatch.profile() as counts:
        sweeps(*ours, 20)
    assert (len(lookups), counts.launches) == (0, 39)
    sweeps(*theirs, 20)
    for got, wanted in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(np.asarray(got), wanted)


def part(x, start):
    return x[start : start + LENGTH]


def add_a_part(x, source, to, start, kept):
    part(x, to)[...] += part(source, start)
    x[to : to + 2].tolist()


def keep_the_target(x, source, to, start, kept):
    kept.append(part(x, to) + 1)
    add_a_part(x, source, to, start, kept)


def keep_an_overlap(x, source, to, start, kept):
    kept.append(part(x, to + 1) + 1)
    add_a_part(x, source, to, start, kept)


def keep_the_whole(x, source, to, start, kept):
    kept.append(x.copy())
    add_a_part(x, source, to, start, kept)


def keep_the_value(x, source, to, start, kept):
    kept.append(value := part(x, to) + part(source, start))
    x[to : to + LENGTH] = value
    x[to : to + 2].tolist()


def read_another_target(x, source, to, start, kept):
    x[to : to + LENGTH] = part(x, to + 7) + part(source, start)
    x[to : to + 2].tolist()


def reverse_the_target(x, source, to, start, kept):
    part(x, to)[::-1] = part(x, to) + part(source, start)
    x[to : to + 2].tolist()


@pytest.mark.parametrize("reads_itself", [False, True])
def test_a_statement_declines_what_only_looks_like_it(xp, reads_itself):
    twists = [
        keep_the_target,
        keep_an_overlap,
        keep_the_whole,
        keep_the_value,
        read_another_target,
        reverse_the_target,
    ]

    def run(module):
        x, other, kept = module.asarray(data(0)), module.asarray(data(1)), []
        for _ in range(WARM):
            add_a_part(x, x if reads_itself else other, 0, 2 * LENGTH, kept)
        places = (0, 1, LENGTH - 1, LENGTH, 2 * LENGTH)
        for twist, start in itertools.product([add_a_part, *twists], places):
            for source in (x, other):
                twist(x, source, 0, start, kept)
                kept[:] = [np.array(each) for each in kept]
        return [np.asarray(x), *kept]

    for got, wanted in zip(run(xp), run(np), strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_a_statement_stores_a_sum_that_is_named(xp):
    def run(module):
        x, out, sums = module.asarray(data().reshape(2, -1)), module.asarray(data(1)), []
        for i in range(2 * WARM):
            sums.append(module.sum(x[:, i : i + LENGTH] + i, axis=1, dtype=module.int32))
            out[i : i + 2] = sums[-1]
        return [np.asarray(each) for each in (out, *sums)]

    for got, wanted in zip(run(xp), run(np), strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_a_bad_index_in_a_repeated_write_still_raises(xp):
    x, table = xp.asarray(data()), xp.asarray(data(1))
    good = xp.arange(LENGTH) + 0
    for _ in range(WARM):
        x[:LENGTH] = table[good] + 1
        x[:2].tolist()
    x[:LENGTH] = table[good + 10**6] + 2
    with pytest.raises(IndexError, match="out of range"):
        np.asarray(x)
    np.testing.assert_array_equal(np.asarray(x[:LENGTH]), data(1)[:LENGTH] + 1)


def test_ctrl_c_neither_loses_nor_repeats_a_statement(xp, lookups):
    x = xp.asarray(np.zeros(2 * LENGTH, np.int32))
    for _ in range(WARM):
        x[:LENGTH] += 1
        x[0].item()
    for count in itertools.count():
        x[:LENGTH] += 1
        lookups.clear()
        if not interrupt_at(count, "line", lambda: x[0]):
            break
        assert np.unique(np.asarray(x)[:LENGTH]).tolist() == [WARM + count + 1]
    assert count > 20
    assert not lookups
