"""Small steps share a launch, and give what separate kernels and NumPy give."""

import gc
import itertools
import sys
import threading
from functools import partial

import numpy as np
import pytest

import xpdispatch
from xpdispatch.backends.opencl.engine.steps import scratch
from xpdispatch.backends.opencl.runtime import get_context
from xpdispatch.backends.opencl.runtime.memory import Pool

pytestmark = pytest.mark.skipif(
    not get_context(None).traits.shares_launches, reason="the driver ends long loops"
)


@pytest.fixture(autouse=True)
def default_tier(monkeypatch):
    monkeypatch.delenv("XPDISPATCH_OPENCL_TIER", raising=False)


def data(shape, dtype="float32", seed=0):
    rng = np.random.default_rng(seed)
    values = rng.uniform(1, 2, shape) * (4 if np.dtype(dtype).kind in "iu" else 1)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.uniform(-1, 1, shape)
    return np.asarray(values).astype(dtype)


def rows(xp, a, order):
    for i in range(1, 1000):
        a[i % 32] += 0.125 * a[(i - 1) % 32]


def elements(xp, a, order):
    for i in range(1000):
        a[i % 32, i % 7] = xp.sqrt(a[i % 31, 3] + a[0, i % 32])


def growing_products(xp, a, order):
    for i in range(1000):
        n = 1 + i % 31
        a[n, 0] = (a[n, :n] @ a[:n, 1]) / (1 + xp.sum(a[n, :n]))


def gathers(xp, a, order):
    for i in range(1000):
        a[i % 32] = 0.5 * (a[i % 32] + a[(i + 1) % 32][order])


def stencils(xp, a, order):
    for _ in range(250):
        before = a.copy()
        a[1:-1, 1:-1] = 0.5 * (before[2:, 1:-1] + before[1:-1, :-2])
        a[:, -1] = a[:, -2]
        a[0] = 1


def from_zeros(xp, a, order):
    total = xp.zeros(32, dtype=a.dtype)
    for i in range(1000):
        total += a[i % 32]
    a[0] = total


@pytest.mark.parametrize("loop", [rows, elements, growing_products, gathers, stencils, from_zeros])
def test_a_thousand_dependent_steps_take_few_launches(xp, schedule, loop):
    want, order = data((32, 32)), np.random.default_rng(1).permutation(32)
    a, on_device = xp.asarray(want), xp.asarray(order)
    with xpdispatch.profile() as profile:
        loop(xp, a, on_device)
        got = np.asarray(a)
    loop(np, want, order)
    np.testing.assert_allclose(got, want, rtol=1e-4)
    assert profile.launches <= 30


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "int32", "uint64"])
def test_small_products(xp, schedule, dtype):
    a, b = data((37, 300), dtype), data((300, 19), dtype, 1)
    x, y = xp.asarray(a), xp.asarray(b)
    keys = [
        (np.s_[:9, :], np.s_[:, :]),
        (np.s_[3], np.s_[:, 2]),
        (np.s_[:, ::-1], np.s_[:, 0]),
        (np.s_[5, :17], np.s_[:17]),
        (np.s_[::2, :1], np.s_[:1, :3]),
        (np.s_[:4, :4], np.s_[7:11, :4]),
    ]
    with xpdispatch.profile() as profile:
        got = [x[first] @ y[second] for first, second in keys] + [y.T[:5] @ x.T[:, :20]]
        xpdispatch.evaluate(got)
    want = [a[first] @ b[second] for first, second in keys] + [b.T[:5] @ a.T[:, :20]]
    for result, expected in zip(got, want, strict=True):
        np.testing.assert_allclose(np.asarray(result), expected, rtol=1e-5, strict=True)
    assert profile.launches <= (2 if schedule == "gpu" else 1)


def test_a_gpu_replays_a_longer_product_on_all_its_compute_units(xp, schedule):
    a, b = data((400, 400)), data(400)
    compiled, x, y = xpdispatch.compile(lambda x, y: x @ y), xp.asarray(a), xp.asarray(b)
    for _ in range(3):
        with xpdispatch.profile() as profile:
            np.testing.assert_allclose(np.asarray(compiled(x, y)), a @ b, rtol=1e-5)
    assert profile.replays == 1
    assert ("matmul" in str(profile)) == (schedule == "gpu")


def test_a_gpu_starts_on_the_steps_while_python_goes_on(xp, schedule):
    def loop(a):
        for i in range(1, 200):
            a[i] += 0.5 * a[i - 1]

    want = data((200, 50))
    a, compiled = xp.asarray(want), xpdispatch.compile(loop)
    with xpdispatch.profile() as profile:
        loop(a)
    assert profile.launches == (3 if schedule == "gpu" else 0)
    for _ in range(3):  # A replay has no Python to keep up with.
        xpdispatch.evaluate(a)
        with xpdispatch.profile() as profile:
            compiled(a)
            xpdispatch.evaluate(a)
    assert (profile.replays, profile.launches) == (1, 1)
    for _ in range(4):
        loop(want)
    np.testing.assert_allclose(np.asarray(a), want, rtol=1e-5)


@pytest.mark.parametrize("name", ["sum", "prod", "max", "min"])
@pytest.mark.parametrize("dtype", ["float32", "int64", "uint32"])
def test_small_reductions(xp, schedule, name, dtype):
    for shape in [(2,), (16,), (17,), (257,), (4097,), (3, 5), (70, 33), (6, 5, 40)]:
        host = data(shape, dtype) ** (1e-3 if dtype == "float32" else 1)
        for axis in (None, *range(len(shape))):
            got = getattr(xp, name)(xp.asarray(host)[::-1], axis=axis)
            want = getattr(np, name)(host[::-1], axis=axis)
            np.testing.assert_allclose(np.asarray(got), want, rtol=1e-4, strict=True)


def test_sums_are_accurate_and_ignore_the_layout(xp, schedule):
    tenths = xp.asarray(np.full(16_000, 0.1, np.float32))
    assert float(xp.sum(tenths)) == pytest.approx(16_000 * float(np.float32(0.1)), rel=3e-7)
    host = data((25, 40))
    by_rows, by_columns = xp.asarray(host), xp.asarray(host.T.copy()).T
    sums = [np.asarray(xp.sum(x, axis=1)).tobytes() for x in (by_rows, by_columns)]
    assert sums[0] == sums[1]


def test_elementwise_steps_give_the_bits_of_kernels(xp, schedule, monkeypatch):
    def formulas():
        x, z = xp.asarray(data((9, 21))), xp.asarray(data(21, "complex64"))
        half = xp.astype(x, xp.float16)
        results = [x / x[0] - 0.3, xp.exp(x.T) * x.T, z / x[2] * (1 - 2j), half * 0.1, x > 1.5]
        return [np.asarray(result).tobytes() for result in results]

    shared = formulas()
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "specialised")
    assert shared == formulas()


def test_a_copy_of_elements_that_lie_far_apart(xp, schedule):
    wide, column = xp.empty((64, 1 << 20), dtype=xp.int32), xp.asarray(np.zeros(64, np.int32))[:]
    xpdispatch.evaluate(wide)
    wide[:, 0] = xp.asarray(np.arange(64, dtype=np.int32))
    for step in (1, -1):
        column[:] = wide[::step, 0]
        assert column.tolist() == (+wide[::step, 0]).tolist() == [*range(64)][::step]


def test_results_outlive_the_scratch_memory(xp):
    x = xp.asarray(np.arange(8000, dtype=np.int32))
    count = 3 * scratch.SCRATCH_BYTES // x.nbytes
    kept = [(i, x[:] + i, x[:3] > i) for i in range(count)][::7]
    for i in range(count):
        x[:] * i
    for i, large, odd in kept:
        np.testing.assert_array_equal(np.asarray(large), np.arange(8000) + i)
        assert odd.tolist() == [j > i for j in range(3)]


def test_other_kernels_keep_their_order_with_waiting_steps(xp):
    host = data((300, 300))
    x = xp.asarray(host)
    first = x[0] * 2
    x[1] = first
    ordered = xp.sort(x, axis=0)
    x[2] = ordered[-1]
    total = x + first
    x[3, 3] = 7.0
    host[1] = host[0] * 2
    host[2] = host.max(axis=0)
    np.testing.assert_array_equal(np.asarray(total), host + host[1])
    assert float(x[3, 3]) == 7


def test_an_element_is_read_with_no_launch_unless_its_array_has_changed(xp):
    x, y = (xp.asarray(np.arange(9, dtype=np.float32)) for _ in range(2))
    xpdispatch.evaluate(x, y)
    with xpdispatch.profile() as profile:
        y[0] = 5
        before = x[4]
        assert (int(before), profile.launches) == (4, 0)
        x[4] = -1
        after = x[4]
        assert (int(after), int(before), profile.launches) == (-1, 4, 1)


def test_a_table_of_indices_from_the_host_needs_no_check_and_no_wait(xp):
    host, x = np.array([[2, 0], [1, 3]]), xp.asarray(data((4, 5)))
    table = xp.asarray(host)
    host[...] = 9
    with xpdispatch.profile() as profile:
        picked = x[table[0, 0]] + x[table[1]] + x[: table[1, 0]]
        x[table[0, 1], 1] = 0
        assert profile.downloads == 0
        got = np.asarray(picked)
    assert profile.downloads == 1
    want = data((4, 5))
    np.testing.assert_array_equal(got, want[2] + want[[1, 3]] + want[:1])
    assert float(x[0, 1]) == 0


@pytest.mark.parametrize(
    "change",
    [
        "table[1] = 7",
        "table += 6",
        "view[::-1][1] = 7",
        "view += 6",
        "table[xp.asarray([1])] = 7",
        "xp.add.at(table, [1], 6)",
        "xpdispatch.compile(lambda t: t.__iadd__(6))(table)",
        "other = table.copy(); del table, view; other[1] = 7; table = other",
    ],
)
@pytest.mark.parametrize("has_view", [False, True])
def test_a_table_that_has_changed_is_checked_on_the_device(xp, change, has_view):
    x, table = xp.asarray(data(4)), xp.asarray([0, 1, 2])
    scope = {"xp": xp, "xpdispatch": xpdispatch, "table": table, "view": None}
    if has_view or "view" in change:
        scope["view"] = table[:]
    del table
    exec(change, scope)
    assert int(scope["table"][1]) == 7
    for key in (scope["table"], scope["table"][1]):
        with pytest.raises(IndexError, match="out of range"):
            np.asarray(x[key])


def test_work_between_products_stays_fused(xp):
    def recur():
        h, cell = start, start
        for row in inputs * 2:
            cell = 0.5 * cell + xp.tanh(row + h @ weights)
            h = 0.1 * cell
        xpdispatch.evaluate(h)

    shapes = (20, 30, 128), (128, 128), (30, 128)
    inputs, weights, start = (xp.asarray(data(shape)) for shape in shapes)
    with xpdispatch.profile() as profile:
        recur()
    assert "small steps" not in str(profile)
    assert profile.launches <= 2 * 20 + 1


def test_a_read_in_a_loop_is_one_round_trip(xp):
    x = xp.asarray(data(100))
    with xpdispatch.profile() as profile:
        steps = 0
        while xp.sum(x * x) > 1e-3:
            x, steps = x * 0.5, steps + 1
    assert (profile.launches, profile.downloads, profile.uploads) == (steps + 1, steps + 1, 0)


def test_memory_is_flat_over_a_million_steps(xp):
    x = xp.asarray(np.zeros((2, 3), np.int32))

    def run(steps):
        first, second = x[0], x[1]
        for _ in range(steps // 2):
            second += first + 1
        xpdispatch.evaluate(x)
        gc.collect()
        return xp.memory_info().in_use, sys.getallocatedblocks()

    before, after = run(20_000), run(1_000_000)
    assert after[0] == before[0]
    assert after[1] - before[1] < 200
    assert x[1].tolist() == [510_000] * 3


def test_a_waiting_step_does_not_keep_a_dead_array_through_an_allocation(xp, growth):
    host = np.ones(1 << 20, np.float32)

    def first_elements():
        return [xp.asarray(host)[0] for _ in range(8)]

    assert growth(first_elements) <= 2 * host.nbytes


def test_waiting_steps_and_a_listed_mask_give_way_at_the_memory_limit(xp, monkeypatch):
    pool, host = get_context(None).pool, np.ones(100_000, np.float32)
    gc.collect()
    xp.empty_cache()
    monkeypatch.setattr(pool, "limit", pool.in_use + 3 * host.nbytes)
    monkeypatch.setattr(pool, "peak", pool.in_use)
    assert [*map(float, [xp.asarray(host)[0] for _ in range(8)])] == [1] * 8
    mask = xp.asarray(host > 0)
    assert xp.nonzero(mask)[0].shape == host.shape
    assert float(xp.asarray(np.tile(host, 2))[-1]) == 1


def test_a_bad_index_raises_inside_a_shared_launch(xp):
    x, bad = xp.asarray(np.arange(6.0, dtype=np.float32)), xp.asarray([1, 9])
    spoilt = x[bad]
    xpdispatch.evaluate(x)
    with pytest.raises(IndexError, match="9"):
        np.asarray(spoilt)
    x[:2] = spoilt + 1
    x[5] = 0
    for result in (spoilt[0] * 2, spoilt @ spoilt, xp.sum(spoilt), x):
        with pytest.raises(IndexError, match="9"):
            np.asarray(result)
    assert x.tolist() == [0, 1, 2, 3, 4, 0]


@pytest.mark.parametrize("granted", [0, 1, 20])
def test_running_out_of_memory_as_results_leave_the_scratch_loses_none(xp, monkeypatch, granted):
    def scarce(pool, nbytes):
        if next(left, None) is None:
            raise pool.exhausted(nbytes)
        return allocate(pool, nbytes)

    x, left, allocate = xp.asarray(np.arange(8000)), iter(range(granted)), Pool.allocate
    kept = []
    with monkeypatch.context() as patch, pytest.raises(MemoryError, match="Out of memory"):
        patch.setattr(Pool, "allocate", scarce)
        for i in range(10_000):
            kept.append(x[:] + i)
    assert [int(each[1]) for each in kept] == [*range(1, len(kept) + 1)]
    assert int(xp.sum(kept[0] + kept[-1] - 2 * x)) == 8000 * (len(kept) - 1)


def test_threads_share_the_steps(xp):
    x, found = xp.asarray(np.zeros((4, 30), np.int64)), {}

    def count(row):
        for step in range(1500):
            x[row] += x[row, ::-1] * 0 + 1
            if step % 100 == 99:
                found[row, step] = int(xp.sum(x[row]))

    threads = [threading.Thread(target=count, args=(row,)) for row in range(4)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert found == {(r, s): 30 * (s + 1) for r in range(4) for s in range(99, 1500, 100)}


@pytest.mark.parametrize("length", [1, 60])
def test_a_replay_runs_the_same_steps(xp, schedule, length):
    def loop(a, b, rate):
        for i in range(length):
            a[i % 9] += rate * (a[i % 9 - 1] @ b) / xp.sum(b[i % 7])
            a[i % 9, 0] = rate
        return xp.roll(a[0], 1) * rate * 1j, a[1] > 1.5

    compiled, b = xpdispatch.compile(loop), xp.asarray(data((7, 7), seed=1))
    plain, replayed = xp.asarray(data((9, 7))), xp.asarray(data((9, 7)))
    for call in range(6):
        outside, rate = b[call] * 2, 0.01 * (1 + call)
        want = loop(plain, b, rate)
        xpdispatch.evaluate(want)
        with xpdispatch.profile() as profile:
            got = compiled(replayed, b, rate)
            xpdispatch.evaluate(got)
        for first, second in zip((*got, replayed), (*want, plain), strict=True):
            assert np.asarray(first).tobytes() == np.asarray(second).tobytes()
        np.testing.assert_array_equal(np.asarray(outside), 2 * data((7, 7), seed=1)[call])
    assert profile.replays == 1
    assert profile.launches <= 2


def test_a_scatter_into_a_small_result_is_replayed(xp):
    @xpdispatch.compile
    def marked(x, places):
        doubled = x * 2
        doubled[places] = -1
        return doubled

    for call in range(4):
        with xpdispatch.profile() as profile:
            got = marked(xp.asarray([1, 2, 3, call]), xp.asarray([0, 2]))
        assert got.tolist() == [-1, 4, -1, 2 * call]
    assert profile.replays == 1


def with_a_handler_at(count, handler, function):
    """Call `handler` before that line of the package, as a signal would. Say if it has so many."""
    seen = itertools.count()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith((xpdispatch.__path__[0], "<xpdispatch>")):
            return None
        is_in_steps = any(part in frame.f_code.co_filename for part in ("steps", "kernel.py", "<"))
        if event == "line" and is_in_steps and next(seen) == count:
            handler()
        return trace

    sys.settrace(trace)
    try:
        function()
    finally:
        sys.settrace(None)
    return next(seen) > count


def test_a_handler_may_use_arrays_in_the_middle_of_a_step(xp):
    host = np.arange(12).reshape(3, 4)

    def work(x, found):
        x[1] += x[0]
        x[2, :2] = 1 + x[1, 0] * x[0, ::2] // 1
        found.append(x[1][::-1].cumsum().tolist())

    def handler():
        own = xp.asarray(host[0])
        own[1:] += own[0] + 5
        totals.append(int(xp.sum(own * 2)))
        try:
            rows.append(np.asarray(x)[0].tolist())
        except RuntimeError as error:
            assert "signal handler" in str(error) and "launching" in str(error)

    want, wanted, totals, rows = host.copy(), [], [], []
    work(want, wanted)
    for count in itertools.count():
        x, found = xp.asarray(host), []
        if not with_a_handler_at(count, handler, partial(work, x, found)):
            break
        assert (x.tolist(), found) == (want.tolist(), wanted), count
    assert totals == [42] * count
    assert rows == [[0, 1, 2, 3]] * len(rows)
    assert len(rows) > count / 2


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_a_numpy_scalar_that_does_not_fit_is_not_assigned(xp, dtype):
    x = xp.asarray(np.arange(3, dtype=dtype))
    for number in (np.float64("nan"), np.float32(1e30), np.uint64(2**63)):
        for target in (x, np.arange(3, dtype=dtype)):
            with pytest.raises((OverflowError, ValueError)):
                target[1:] = number
    x[0] = np.float32(-2.75)
    assert x.tolist() == [-2, 1, 2]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_sums_over_sliding_windows_are_steps(xp, schedule, dtype):
    def slide(xp, images, weights):
        found = []
        for i, side in enumerate((2, 3, 5)):
            window = images[:, i : i + side, 1 : 1 + side]
            found += [
                xp.sum(window[..., None] * weights[None, :side, :side], axis=(1, 2, 3)),
                xp.max(window[:, ::-1], axis=(1, 2)),
                xp.sum(window[0, :, :, 0] * weights[:side, :side, 1, 2]),
                xp.sum(images[:, i] * images[0, 0], axis=(1, 2)),
            ]
        return found

    images, weights = data((4, 9, 9, 3), dtype), data((5, 5, 3, 19), dtype, 1)
    on_device = xp.asarray(images), xp.asarray(weights)
    with xpdispatch.profile() as profile:
        xpdispatch.evaluate(got := slide(xp, *on_device))
    for result, expected in zip(got, slide(np, images, weights), strict=True):
        np.testing.assert_allclose(np.asarray(result), expected, rtol=1e-5, strict=True)
    assert profile.launches <= 2
