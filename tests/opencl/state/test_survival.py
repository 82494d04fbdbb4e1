"""Threads, Ctrl-C, a full device and extreme sizes lose nothing."""

import contextlib
import gc
import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import xpdispatch
from xpdispatch.backends.opencl.engine.plan_cache import PlanCache
from xpdispatch.backends.opencl.runtime import get_context

INTERRUPTIONS = Path(__file__).with_name("interruptions.py")


@pytest.mark.parametrize("tier", ["auto", "generic", "specialised"], indirect=True)
def test_ctrl_c_at_any_point_of_an_evaluation_or_a_write(run_python, tier):
    event = os.environ.get("INTERRUPT_AT", "line")
    points = run_python([INTERRUPTIONS, event]).stdout.split()
    assert min(map(int, points)) > 20


def test_real_signals(run_python):
    assert run_python([INTERRUPTIONS, "signal"]).stdout == "0\n"


def test_eight_threads(run_python):
    run_python(
        """
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np, xpdispatch, xpdispatch.opencl as xp

        host, turn = np.arange(64).reshape(8, 8), threading.Barrier(8, timeout=120)
        shared, rows, counts = xp.asarray(host), xp.asarray(host), xp.asarray(host)
        pending = [(shared + step).T * 2 for step in range(30)]

        @xpdispatch.compile
        def advance(state, row):
            state += shared[1]
            row += 1
            return xp.sum(state * 2)

        def work(i):
            own, want, state = xp.asarray(host * i), host * i, xp.asarray(host[0])
            for step in range(30):
                turn.wait()
                own[1:] += own[:-1] % 3
                want[1:] += want[:-1] % 3
                rows[i] += 2
                rows[i, 0] = step
                got = (own + pending[step])[i:] @ shared + rows[i]
                row = np.r_[step, host[i, 1:] + 2 * (step + 1)]
                assert (np.asarray(got) == (want + (host + step).T * 2)[i:] @ host + row).all()
                total = advance(state, counts[i % 2] if i < 2 else own[0].copy())
                assert int(total) == 2 * (host[0] + (step + 1) * host[1]).sum()

        def guarded(i):
            try:
                work(i)
            except threading.BrokenBarrierError:
                pass
            except BaseException:
                turn.abort()
                raise

        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(guarded, range(8)))
        assert not turn.broken
        assert (np.asarray(rows)[:, 1:] == host[:, 1:] + 60).all()
        assert (np.asarray(counts)[:2] == host[:2] + 30).all()
        """,
        XPDISPATCH_OPENCL_TIER="generic",
    )


def test_running_out_of_memory_at_any_allocation_loses_nothing(xp, monkeypatch, tier):
    def program(x):
        y = x[1] * 2
        z = x[1:].max(axis=0) - x[1:]
        x[2:] -= x[2:].sum(axis=0)
        x[:2] += 1
        return x, y, z - z.sum()

    def scarce(nbytes):
        if next(granted, None) is None:
            raise context.pool.exhausted(nbytes)
        return allocate(nbytes)

    context, host = get_context(None), np.arange(2400).reshape(4, 600)
    allocate, has_failed, count = context.allocate, True, 0
    while has_failed:
        arrays, granted = program(xp.asarray(host)), iter(range(count))
        with monkeypatch.context() as patch, contextlib.suppress(MemoryError):
            patch.setattr(context, "allocate", scarce)
            xpdispatch.evaluate(arrays)
            has_failed = False
        for got, want in zip(arrays, program(host.copy()), strict=True):
            np.testing.assert_array_equal(np.asarray(got), want)
        count += 1
    assert count > 4


def test_smaller_groups_are_preferred_to_failing(run_python):
    run_python(
        """
        import numpy as np, pytest, xpdispatch, xpdispatch.opencl as xp

        def blocks(*values):
            return [xp.asarray(np.full(2**18, value, np.int32)) for value in values]

        # One kernel would need three new blocks at once, and there is room for one.
        a, b, c, g = blocks(1, 2, 3, 4)
        a += g
        b += a
        c += b
        xpdispatch.evaluate(a, b, c)
        assert [int(x[9]) for x in (a, b, c, g)] == [5, 7, 10, 4]

        # State that is updated in place would be an extra output.
        a += g
        b += g
        product = a * b
        assert int(np.asarray(product)[9]) == 99
        late = product + 1
        with pytest.raises(MemoryError, match="wanted"):
            xpdispatch.evaluate(late)
        del c, product
        assert [int(x[9]) for x in (late, a, b, g)] == [100, 9, 11, 4]
        """,
        XPDISPATCH_OPENCL_MEMORY_LIMIT="5.5MiB",
    )


def test_a_million_ops_with_no_read(xp, monkeypatch):
    def counted(*args):
        plan, numbers, nodes, scalars = find(*args)
        work.update(nodes=len(nodes), kernels=len(plan.stages))
        return plan, numbers, nodes, scalars

    def run(steps, x, y):
        for step in range(steps):
            x, y = x * 3 + y, y - x
            if step % 100 == 0:
                x[1:] += host[1:]
        return x, y

    host, work, find = np.arange(16, dtype=np.uint32), Counter(), PlanCache.find
    monkeypatch.setattr(PlanCache, "find", counted)
    arrays, marks = (xp.asarray(host), xp.asarray(host)), []
    for steps in (34_000, 34_000, 266_000):  # The first two fill the cache of plans.
        work.clear()
        arrays = run(steps, *arrays)
        assert work["nodes"] < 5 * steps and work["kernels"] < steps / 5
        gc.collect()
        marks.append((xp.memory_info().in_use, sys.getallocatedblocks()))
    assert marks[2][0] <= marks[1][0]
    assert marks[2][1] < marks[1][1] + 10_000
    np.testing.assert_array_equal([*map(np.asarray, arrays)], run(334_000, host.copy(), host))


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("xp.zeros((2**25, 2**25))", MemoryError, "wanted.*can never fit"),
        ("xp.empty(2**50)", MemoryError, "wanted"),
        ("xp.full(2**50, x[0])", MemoryError, "can never fit"),
        ("xp.ones_like(long)", MemoryError, "can never fit"),
        ("xp.arange(2**50)", MemoryError, "arange"),
        ("xp.linspace(0, 1, 2**50)", MemoryError, "can never fit"),
        ("xp.eye(2**25)", MemoryError, "can never fit"),
        ("xp.random.default_rng(0).random((2**25, 2**25))", MemoryError, "can never fit"),
        ("xp.tile(x, (2**50,))", MemoryError, "can never fit"),
        ("xp.concat([long, long])", MemoryError, "wanted"),
        ("long[: 2**25, None] @ long[None, : 2**25]", MemoryError, "matmul"),
        ("long[:, None] + long", ValueError, "add.*too large"),
        ("xp.where(long[:, None] > 0, long, 0)", ValueError, "where.*too large"),
        ("xp.concat([long] * 2**14)", ValueError, "concat.*too large"),
        ("xp.zeros((0, 2**40, 2**40))", ValueError, "too large"),
        ("xp.zeros((1,) * 65)", ValueError, "at most 64 axes"),
        ("xp.reshape(x, (1,) * 65)", ValueError, "reshape.*64 axes"),
        ("xp.stack([xp.reshape(x, (1,) * 64)] * 2)", ValueError, "stack.*64 axes"),
        ("xp.reshape(x, (1,) * 64)[xp.zeros((1, 1), dtype=int)]", ValueError, "64 axes"),
    ],
)
def test_a_shape_that_cannot_be_is_refused_at_the_call(xp, statement, error, message):
    x = xp.asarray([3])
    with pytest.raises(error, match=message):
        exec(statement, {"xp": xp, "x": x, "long": xp.broadcast_to(x, (2**50,))})
    assert int(x[0] + 1) == 4


@pytest.mark.parametrize(
    "call",
    [
        "x + x.T[..., ::-1]",
        "xp.sum(x * 2, axis=tuple(range(0, 64, 3)))",
        "x - xp.max(x, axis=(0, 9, 63), keepdims=True)",
        "xp.argmax(x, axis=9)",
        "xp.concat([x, x.T], axis=18)",
        "xp.cumulative_sum(x, axis=27)",
        "xp.take(x, xp.asarray([1, 0, 1]), axis=36)",
        "x.mT @ x",
        "x[x > 500]",
    ],
)
def test_the_highest_rank(xp, call):
    shape = tuple(1 if axis % 9 else 2 for axis in range(64))
    host = np.random.default_rng(0).permutation(1000)[:256].reshape(shape)
    got, want = eval(call, {"xp": xp, "x": xp.asarray(host)}), eval(call, {"xp": np, "x": host})
    assert got.shape == want.shape
    np.testing.assert_array_equal(np.asarray(got).ravel(), want.ravel())
