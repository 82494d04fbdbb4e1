"""Joins, gathers and long formulas are one launch in either tier, whatever has a name."""

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
import xpdispatch.opencl
from xpdispatch.backends.opencl.engine.evaluate import PLANS
from xpdispatch.backends.opencl.runtime import get_context

RANDOM = np.random.default_rng(0)
GRID = RANDOM.random((37, 50), np.float32)
ROWS = RANDOM.integers(-37, 37, (20, 5))


@pytest.fixture
def named(monkeypatch):
    """Hold on to every array that is made."""
    names = []
    monkeypatch.setattr(
        xpdispatch.opencl.Array, "__del__", lambda x: names.append(x), raising=False
    )


def formula(xp, a, b):
    x = a
    for i in range(125):
        x = x * 0.5 + b
        x = (xp.tanh(x) if i % 25 == 0 else xp.abs(x)) - a
    return x


def by_roll(xp, u):
    return sum(xp.roll(u, shift, axis=axis) for shift in (1, -1) for axis in (0, 1)) - 4 * u


def by_pad(mode):
    def stencil(xp, u):
        p = xp.pad(u, 1, mode=mode)
        return p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * p[1:-1, 1:-1]

    return stencil


def jacobi(xp, u):
    old = u.copy()
    u[1:-1, 1:-1] = 0.25 * (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2])
    u[0, :] = u[1, :]
    u[-1, :] = u[-2, :]
    u[:, 0] = u[:, 1]
    u[:, -1] = 1
    return u


ONE_LAUNCH = {
    "500 ops": (formula, GRID, 2 * GRID),
    "roll": (by_roll, GRID),
    **{mode: (by_pad(mode), GRID) for mode in ("constant", "edge", "reflect", "wrap")},
    "take": (lambda xp, m, i: xp.take(2 * m, i) + 1, GRID[0], ROWS[:, 0]),
    "two indices": (lambda xp, m, i: (2 * m)[i, i[0]] + 1, GRID, ROWS),
    "concat": (lambda xp, m: xp.concat([2 * m, 3 * m]) + 1, GRID),
    "stack": (lambda xp, a: xp.stack([a, 2 * a, a + 1], axis=-1), GRID),
    "jacobi": (jacobi, GRID),
}


def counted(xp, function, *host):
    arrays = [xp.asarray(x) for x in host]
    with xpdispatch.profile() as profile:
        got = np.asarray(function(xp, *arrays))
    want = function(xpdispatch.numpy, *(x.copy() for x in host))
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6, strict=True)
    return profile.launches


@pytest.mark.parametrize("name", ONE_LAUNCH)
def test_one_launch(xp, schedule, tier, named, name):
    assert counted(xp, *ONE_LAUNCH[name]) == 1


def test_sweeps_in_a_loop_take_one_launch_each(xp, tier):
    def sweeps(xp, u):
        for _ in range(10):
            jacobi(xp, u)
        return u

    assert counted(xp, sweeps, GRID) == 10


def test_named_temporaries_are_not_stored(xp, named, growth):
    a, b, c, d = (xp.asarray(np.full(1 << 16, n, np.float32)) for n in range(4))
    result = formula(xp, a * c + d, b) + c * d
    assert growth(lambda: xpdispatch.evaluate(result)) < 1.5 * a.nbytes


def test_only_the_temporary_that_is_used_again_is_stored(xp, growth):
    a, b = (xp.asarray(np.full(1 << 16, n, np.float32)) for n in range(2))
    temporaries = [a]
    for _ in range(40):
        temporaries.append(temporaries[-1] * 0.5 + b)
    xpdispatch.evaluate(temporaries[-1] + 1)
    assert growth(lambda: xpdispatch.evaluate(temporaries[-1] + 2)) < 2.5 * a.nbytes


def test_gathered_rows_are_summed_without_being_stored(xp, schedule, growth):
    table, rows = RANDOM.random((500, 64), np.float32), RANDOM.integers(0, 500, (1100, 16))
    on_device, indices = xp.asarray(table), xp.asarray(rows)
    gathered = on_device[indices]
    total = xp.sum(gathered, axis=1)
    assert growth(lambda: xpdispatch.evaluate(total)) < gathered.nbytes // 4
    np.testing.assert_allclose(np.asarray(total), table[rows].sum(axis=1), rtol=1e-5)


def test_a_long_loop_is_cut_by_the_budget(xp):
    def decay(xp, x):
        for _ in range(2000):
            x = x * 0.999 + 0.001
        return x

    assert 2 <= counted(xp, decay, GRID) <= 5


def test_readers_of_each_step_do_not_repeat_the_loop(xp):
    x, means = xp.asarray(GRID), []
    for _ in range(300):
        x = x * 0.5 + 1
        means.append(xp.mean(x))
    want, wanted = GRID, []
    for _ in range(300):
        want = want * 0.5 + 1
        wanted.append(want.mean())
    np.testing.assert_allclose([float(mean) for mean in means[::-1]], wanted[::-1], rtol=1e-5)


def test_more_index_arrays_than_a_kernel_has_buffers(xp):
    host = np.arange(2**16, dtype=np.int32).reshape((2,) * 16)
    key = np.random.default_rng(0).integers(-2, 2, (16, 5))
    assert xp.asarray(host).T[tuple(map(xp.asarray, key))].tolist() == host.T[tuple(key)].tolist()


def test_a_time_loop_of_several_rolled_fields_repeats_its_plans(xp, monkeypatch):
    def advance(xp, fields, steps):
        for _ in range(steps):
            total = sum(fields) * 3 + 1
            shifts = [(1, k - 2) for k in range(len(fields))]
            fields = [xp.roll(f * 5 + total, s, axis=(0, 1)) for f, s in zip(fields, shifts)]
        return fields

    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    hosts = [*np.random.default_rng(0).integers(9, size=(5, 6, 7), dtype=np.uint32)]
    fields, plans = advance(xp, [*map(xp.asarray, hosts)], 4), PLANS[get_context(None)]
    made = plans.plans_made
    fields = advance(xp, fields, 60)
    assert plans.plans_made - made <= len(fields)
    np.testing.assert_array_equal([*map(np.asarray, fields)], advance(np, hosts, 64))
