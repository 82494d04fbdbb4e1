"""Laziness changes no value, and what is pending stays bounded."""

import gc
import itertools
import sys
import threading

import numpy as np
import pytest

import xpdispatch
from xpdispatch.backends.opencl.graph.layout import may_overlap
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state import storage


def same(x, want):
    np.testing.assert_array_equal(np.asarray(x), want, strict=True)


def test_a_column_takes_the_old_values_of_a_row_that_it_crosses(xp):
    x = xp.reshape(xp.arange(49), (7, 7))
    x[:, 5] = x[4]
    assert x[:, 5].tolist() == [*range(28, 35)]  # NumPy repeats 32.


WRITES = {
    "shift right": "x[1:] = x[:-1]",
    "shift left and add": "x[:-1] += x[1:]",
    "reverse": "x[...] = x[::-1, ::-1]",
    "into reversed": "x[::-1] -= x * 2",
    "own transpose": "x -= x.T",
    "transposed block": "x[:50, :50] += x[:50, :50].T",
    "own row": "x[1:] *= x[2]",
    "own reduction": "x[::2] -= x[::2].sum(axis=0)",
    "own product": "x[:40] = x[:40] @ x",
    "swap rows": "t = x[0].copy(); x[0] = x[1]; x[1] = t",
    "swap elements": "x[0, 0], x[3, 4] = x[3, 4], x[0, 0]",
    "interleaved": "x[:, ::2] += 1; x[:, 1::2] -= x[:, ::2]; x[:, 5:9] *= 3",
    "many": "for i in range(1, 70): x[i] += x[i - 1]",
    "through a reshape": "x.reshape(-1)[3::7] = 5",
}


@pytest.mark.parametrize("statement", WRITES.values(), ids=WRITES)
@pytest.mark.parametrize("reading", ["none", "views", "whole"])
def test_a_write_is_safe_for_its_own_operands_and_for_earlier_readers(xp, statement, reading):
    def program(x):
        readers = [x * 2] if reading == "whole" else []
        if reading != "none":
            readers += [x[1:60:3].T + 1, x[:9] @ x[:, :9], x[5].copy()]
        exec(statement, {"x": x})
        return [x, *readers]

    host = np.random.default_rng(0).integers(-9, 9, (70, 70))
    for got, want in zip(program(xp.asarray(host)), program(host.copy()), strict=True):
        same(got, want)


def test_views_share_memory_and_copies_do_not(xp):
    x = xp.arange(12) * 2
    view, copy, element = xp.reshape(x, (3, 4)).T[1:], xp.asarray(x, copy=True), x[1]
    x += 1
    view[0, 0] = -1
    same(view, np.array([[-1, 11, 19], [5, 13, 21], [7, 15, 23]]))
    same(x[:3], np.array([1, -1, 5]))
    same(copy, np.arange(12) * 2)
    same(element, np.array(2))


def test_a_small_write_never_copies_a_large_buffer(xp, growth):
    flat = xp.asarray(np.zeros((1000, 1000), np.float32))
    readers = []

    def fill():
        for i in range(1, 40):
            readers.append(flat[i] + 1)
            flat[i] = flat[i - 1] + 1
        xpdispatch.evaluate(flat)

    assert growth(fill) < 400_000
    same(flat[:40, 7], np.arange(40, dtype=np.float32))
    same(xp.stack(readers), np.ones((39, 1000), np.float32))


def test_an_upload_has_its_own_copy(xp):
    for size in (10, 1_000_000):
        host = np.ones(size, np.int32)
        x = xp.asarray(host) + 1
        host[:] = 7
        same(x, np.full(size, 2, np.int32))


def test_recording_launches_nothing(xp):
    x = xp.asarray(np.ones((8, 8), np.float32))
    with xpdispatch.profile() as profile:
        y = xp.sum(xp.exp(x.T)[1:] * 2, axis=0)
        y += 1
    assert (profile.launches, profile.downloads) == (0, 0)


def test_deep_wide_and_shared_graphs(xp):
    def program(xp):
        a, b = xp.arange(16), xp.ones(16, dtype=xp.int64)
        for _ in range(2 * sys.getrecursionlimit()):
            a, b = (a + b) % 251, xp.asarray((a * b + 1)[::-1], copy=True) % 241
        terms = [xp.asarray(np.full(16, i)) for i in range(512)]
        while len(terms) > 1:
            terms = [p + q for p, q in zip(terms[::2], terms[1::2], strict=True)]
        stencil = xp.arange(100)
        for _ in range(42):
            stencil = (stencil[2:] + stencil[:-2] + stencil[1:-1]) % 1009
        return a - b + terms[0] + stencil

    same(program(xp), program(np))


def test_axes_that_cannot_merge(xp, tier):
    host = np.arange(2**14, dtype=np.int32).reshape((2,) * 14)
    x, want = xp.asarray(host), host
    for shift in range(1, 14):
        axes = tuple((3 * axis + shift) % 14 for axis in range(14))
        x, want = x + xp.permute_dims(xp.asarray(host), axes), want + host.transpose(axes)
    same(x, want)


def test_dead_inputs_of_pending_results_are_bounded(run_python):
    run_python(
        """
        import numpy as np, xpdispatch.opencl as xp
        from xpdispatch.backends.opencl.engine import budget
        batch = np.ones(1 << 20, np.float32)
        total, means, firsts = xp.zeros(batch.shape, dtype=xp.float32), [], []
        for i in range(100):
            total = total + xp.asarray(batch)
            means.append(xp.mean(xp.asarray(batch) * i))
            firsts.append(xp.asarray(batch)[0])
        assert [float(mean) for mean in means] == list(range(100))
        assert float(sum(firsts)) == float(total[5]) == 100

        del total, means, firsts
        while budget.UNDER_PRESSURE:
            xp.empty(1)
        means = [xp.mean(xp.asarray(batch) * i) for i in range(100)]
        assert [float(mean) for mean in means] == list(range(100))
        """,
        XPDISPATCH_OPENCL_MEMORY_LIMIT="64MiB",
    )


def test_old_versions_that_pending_results_hold_are_bounded(run_python):
    run_python(
        """
        import numpy as np, xpdispatch, xpdispatch.opencl as xp
        index, compiled = xp.asarray([0, 9]), xpdispatch.compile(lambda x: x.__iadd__(1))
        for step in (
            "x += 1; xpdispatch.evaluate(x)",
            "x += 1; np.asarray(x)",
            "x[:5] += 1",
            "x[index] = i + 1",
            "x += 1\\nfor _ in range(70): x *= 1",
            "compiled(x)",
        ):
            x, peaks = xp.asarray(np.zeros(1 << 16, np.int32)), []
            for i in range(40):
                exec(step)
                peaks.append(xp.max(x))
            assert [int(peak) for peak in peaks] == list(range(1, 41)), step
        """,
        XPDISPATCH_OPENCL_MEMORY_LIMIT="4MiB",
        XPDISPATCH_OPENCL_TIER="generic",
    )


def test_halving_takes_few_launches(xp, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    host = np.arange(1 << 18)
    x = xp.asarray(host)
    with xpdispatch.profile() as profile:
        while x.size > 1:
            x = x[::2] + x[1::2]
        same(x, host.sum(keepdims=True))
    assert profile.launches <= 6
    same(xp.prod(xp.asarray(np.full(100_001, 1j, np.complex64))), np.array(1j, np.complex64))


def test_writes_do_not_look_at_every_pending_element(xp, monkeypatch):
    looks = []
    monkeypatch.setattr(storage, "may_overlap", lambda a, b: looks.append(a) or may_overlap(a, b))
    x = xp.asarray(np.arange(1000))
    elements = list(x)
    for i in range(1000):
        x[i] = elements[-1 - i]
    same(x, np.arange(1000)[::-1])
    elements = list(x[:500])
    for i in range(500, 1000):
        x[i] = 0
    same(xp.stack(elements) + x[500:], np.arange(999, 499, -1))
    assert len(looks) < 20_000


def test_threads_write_to_their_own_rows_of_one_array(xp):
    x, index = xp.asarray(np.zeros((2, 4), np.int64)), xp.asarray([0, 2])

    def count(row, key):
        for _ in range(500):
            x[row][key] += 1
            xpdispatch.evaluate(x)

    threads = [threading.Thread(target=count, args=each) for each in ((0, index), (1, ...))]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    same(x, np.array([[500, 0, 500, 0], [500] * 4]))


@pytest.mark.parametrize("builds", range(4))
def test_an_interrupted_build_does_not_repeat_a_write(xp, monkeypatch, builds):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    size = 300_000 + builds  # A new plan, for a sum that takes two steps.
    x = xp.asarray(np.zeros(size + 1, np.int32))
    x[1:] += 1
    total = xp.sum(x[1:])
    kernel, calls = Context.kernel, itertools.count()

    def interrupted(*args, **options):
        if next(calls) == builds:
            raise KeyboardInterrupt
        return kernel(*args, **options)

    monkeypatch.setattr(Context, "kernel", interrupted)
    with pytest.raises(KeyboardInterrupt):
        xpdispatch.evaluate(total, x)
    assert (int(total), int(xp.max(x))) == (size, 1)


def test_a_loop_settles_at_no_builds_and_flat_memory(xp):
    x = xp.asarray(np.linspace(0, 1, 2000, dtype=np.float32))
    state = xp.zeros_like(x)

    def run(steps):
        nonlocal state
        for step in range(steps):
            state *= 0.5
            state += x * (step % 7)
            if step % 10 == 9:
                xpdispatch.evaluate(state)
        gc.collect()
        return xp.memory_info().in_use, sys.getallocatedblocks()

    device_bytes, host_blocks = run(28_000)
    later = run(100_030)
    assert later[0] == device_bytes
    assert later[1] - host_blocks < 200
    with xpdispatch.profile() as profile:
        run(70)
    assert (profile.builds, profile.launches) == (0, 7)
    want = sum((step % 7) * 0.5 ** (69 - step) for step in range(70)) * np.asarray(x)
    np.testing.assert_allclose(np.asarray(state), want, rtol=1e-6)
