"""A compiled function does on every call what the plain one would, without its Python."""

import collections
import gc
import math
import threading

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from tests.opencl.random_programs import scope, write_program


class Counted:
    """A compiled function that counts how often its Python runs."""

    def __init__(self, function):
        self.runs = 0

        def counted(*args, **kwargs):
            self.runs += 1
            return function(*args, **kwargs)

        self.compiled = xpdispatch.compile(counted)

    def __call__(self, *args, **kwargs):
        return self.compiled(*args, **kwargs)


@pytest.fixture(autouse=True)
def few_builds(monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")


def same(x, want):
    np.testing.assert_array_equal(np.asarray(x), want)


def test_training_replays_specialised_launches(xp, schedule, monkeypatch):
    monkeypatch.delenv("XPDISPATCH_OPENCL_TIER")

    def train(xp, wrap):
        random = np.random.default_rng(0)
        w, momentum = (
            xp.asarray(random.random((8, 3), np.float32)),
            xp.zeros((8, 3), dtype=xp.float32),
        )

        def step(x, rate, t):
            error = xp.tanh(x @ w) - 0.5
            momentum[...] = 0.9 * momentum + x.T @ error
            w[...] -= rate / (1 - 0.9**t) * momentum
            return {"loss": xp.mean(error * error)}

        step = wrap(step)
        batches = [xp.asarray(random.random((16, 8), np.float32)) for _ in range(6)]
        losses = [step(x, 0.1 / t, float(t))["loss"] for t, x in enumerate(batches[:-1], 1)]
        with xpdispatch.profile() as profile:
            losses.append(step(batches[-1], 0.01, 6.0)["loss"])
        return step, profile, [float(loss) for loss in losses], np.asarray(w)

    step, profile, losses, w = train(xp, Counted)
    plain, _, want_losses, want_w = train(xpdispatch.numpy, Counted)
    assert (step.runs, plain.runs) == (1, 6)
    assert (profile.builds, profile.uploads, profile.downloads) == (0, 0, 0)
    assert 0 < profile.launches <= 4 and "generic" not in str(profile)
    np.testing.assert_allclose(losses, want_losses, rtol=1e-4)
    np.testing.assert_allclose(w, want_w, rtol=1e-4, atol=1e-6)


def test_nesting_and_results_that_survive(xp):
    Pair = collections.namedtuple("Pair", "low high")
    f = Counted(lambda tree, *, k: [Pair(tree["a"][0] - k, tree["a"][1][1:] + k), "text", None])
    results = [f({"a": (xp.full(2, i), xp.arange(3) * i)}, k=2) for i in range(4)]
    for i, (pair, text, nothing) in enumerate(results):
        same(pair.low, [i - 2] * 2)
        same(pair.high, [i + 2, 2 * i + 2])
        assert (text, nothing) == ("text", None)
    assert f.runs == 1


def test_the_signature(xp):
    f, x = Counted(lambda a, b, n: a * n + b), xp.reshape(xp.arange(4), (2, 2))
    calls = [(x, x + 1, 2), (x, x + 1, 3), (x, x + 1, True), (x, x, 2), (x.T, x + 1, 2)]
    calls += [(x, x + 1.0, 2), (x[:1], x + 1, 2), (x, x + 1, np.float32(2))]
    for _ in range(2):
        for a, b, n in calls:
            same(f(a, b, n), np.asarray(a) * n + np.asarray(b))
    assert f.runs == len(calls)


def test_float_arithmetic_is_replayed(xp):
    def function(x, a, b):
        xp = xpdispatch.get_namespace(x, a)
        assert isinstance(a, float)
        scale = abs(-a) ** 2 / (1 + b) - 3 % b
        filled = xp.full(3, b, dtype=xp.float16) + xp.asarray(a)
        return scale * x**a + filled, xp.astype(x, xp.complex128) * b, xp.clip(x, a, b), a + b

    f, x = Counted(function), np.array([1.0, 2.0, 3.0])
    for a, b in ((0.5, 2.0), (2.0, 2.5), (2.0, 2.0), (0.0, 1e3)):
        for got, want in zip(f(xp.asarray(x), a, b), function(x, a, b), strict=True):
            np.testing.assert_allclose(np.asarray(got), want, rtol=1e-14)
    assert f.runs == 1


@pytest.mark.parametrize(
    "use",
    [
        math.sqrt,
        int,
        round,
        np.sqrt,
        np.float32,
        lambda a: 5 if a > 5 else 1,
        lambda a: len(f"{a}"),
    ],
)
def test_a_float_that_is_compared_or_converted_joins_the_signature(xp, use):
    f, x = Counted(lambda x, a, b: x * use(a) + b), xp.ones(2)
    for a, b in ((4.0, 1.0), (4.0, 2.0), (16.0, 3.0), (4.0, 4.0)):
        same(f(x, a, b), [use(a) + b] * 2)
    assert f.runs == 2


@pytest.mark.parametrize(
    ("use", "runs"),
    [
        (lambda x, a: np.fmax(x, a), 1),
        (lambda x, a: np.fmin(a, x), 1),
        (lambda x, a: np.add(a, x, casting="safe"), 1),
        (lambda x, a: np.isclose(x, a, rtol=0, atol=0), 1),
        (lambda x, a: np.where(x > 0.2, a, x), 1),
        (lambda x, a: x * (np.float32(3) * a), 2),
        (lambda x, a: x * (np.ones(2, np.float32) * a), 2),
        (lambda x, a: x * (np.float32(0.1) == a), 2),
        (lambda x, a: x * np.where([True, False], a, np.ones(2, np.float32)), 2),
        (lambda x, a: x.astype(np.result_type(x.dtype, a)), 2),
    ],
)
def test_a_float_takes_the_precision_beside_it_in_numpys_functions(xp, use, runs):
    f, x = Counted(use), np.array([0.1, 0.3], np.float32)
    for a in (0.1, 0.3):
        np.testing.assert_array_equal(np.asarray(f(xp.asarray(x), a)), use(x, a), strict=True)
    assert f.runs == runs


def test_an_error_in_float_arithmetic_is_raised_on_any_call(xp):
    f = xpdispatch.compile(lambda x, a: x * (1 / a))
    same(f(xp.ones(1), 2.0), [0.5])
    with pytest.raises(ZeroDivisionError):
        f(xp.ones(1), 0.0)


def test_in_place_updates_spare_pending_readers_and_copies(xp):
    total = xp.zeros(4, dtype=xp.int64)

    @Counted
    def f(x):
        x[1:] += x[:-1]
        total[::2] += x[:2]
        return x

    x, want, want_total = xp.arange(4), np.arange(4), np.zeros(4, int)
    for _ in range(4):
        earlier = [
            (x * 1, want.copy()),
            (x.copy(), want.copy()),
            (total[:3] + 0, want_total[:3] + 0),
        ]
        assert f(x) is x
        want[1:] += want[:-1].copy()
        want_total[::2] += want[:2]
        total[1] += 1
        want_total[1] += 1
        for got, wanted in [*earlier, (x, want), (total, want_total)]:
            same(got, wanted)
    assert f.runs == 1


def test_an_argument_is_told_from_the_same_array_captured(xp):
    w = xp.ones(2)

    @xpdispatch.compile
    def f(x):
        x += 1
        return w * 10

    other = xp.zeros(2)
    for x, want in ((w, 20), (other, 20), (w, 30), (other, 30), (other, 30), (w, 40)):
        same(f(x), [want] * 2)
    same(other, [3, 3])


def test_captured_arrays_alone_even_when_frozen(xp):
    counter = xp.zeros((), dtype=xp.int32)
    f = Counted(lambda: counter.__iadd__(1)[None])
    gc.freeze()
    try:
        views = [f() for _ in range(3)]
    finally:
        gc.unfreeze()
    assert (int(counter), f.runs) == (3, 1)
    same(xp.concat(views), [3, 3, 3])
    host = np.zeros(1)
    g = xpdispatch.compile(lambda: host.__iadd__(1))
    assert [g()[0], g()[0], g()[0]] == [1, 2, 3]


def test_sliding_windows(xp):
    data, out = xp.arange(100), xp.zeros(100, dtype=xp.int64)
    read, write = (
        Counted(lambda x, y: xp.sum(x * y)),
        xpdispatch.compile(lambda o, x: o.__iadd__(x)),
    )
    for i in range(0, 90, 10):
        assert int(read(data[i : i + 10], data[i + 1 : i + 11])) == sum(
            j * (j + 1) for j in range(i, i + 10)
        )
        write(out[i : i + 10], data[i : i + 10])
    assert read.runs == 2
    same(out, [*range(90), *[0] * 10])


def test_an_upload_inside_starts_afresh_on_each_call(xp):
    @xpdispatch.compile
    def f(x):
        table = xp.asarray([1, 2, 3])
        table[0] += x
        return table

    results = [f(xp.asarray(i)) for i in range(3)]
    results[1][2] = 0
    assert [np.asarray(r).tolist() for r in [*results, f(xp.asarray(9))]] == [
        [1, 2, 3],
        [2, 2, 0],
        [3, 2, 3],
        [10, 2, 3],
    ]


def test_a_bad_index_reaches_only_what_depends_on_it(xp):
    f = Counted(lambda x, i, y: (x[i] * 2, y + 1))
    x, good, bad = xp.arange(3), xp.asarray([0, 2]), xp.asarray([0, 3])
    calls = [
        f(x, good, x + 0),
        f(x, bad, x + 0),
        f(x, good, x[xp.asarray([0, 1, 7])]),
        f(x, good, x + 0),
    ]
    assert f.runs == 1
    for results, failing in zip(calls, (None, 0, 1, None), strict=True):
        for i, want in enumerate(([0, 4], [1, 2, 3])):
            if i == failing:
                with pytest.raises(IndexError):
                    np.asarray(results[i])
            else:
                same(results[i], want)


def test_a_host_read_shows_its_line(xp):
    def branches(x):
        return x if xp.sum(x) > 0 else -x

    for function, line in ((branches, r"if xp\.sum\(x\) > 0"), (lambda x: x[x > 0], r"x\[x > 0\]")):
        with pytest.raises(RuntimeError, match=rf"(?s)test_compile\.py, line \d+.*{line}"):
            xpdispatch.compile(function)(xp.ones(3))
    same(xp.ones(3) + 1, [2, 2, 2])


@pytest.mark.parametrize(
    ("function", "extra", "message"),
    [
        (lambda x, y: x, np.ones(2), "ndarray.*to_device"),
        (lambda x, y: x, {1}, "set"),
        (lambda x, y: y.append(x), [], "changed a list or dict"),
        (lambda x, y: iter([x + 1]), None, "returned a list_iterator"),
    ],
)
def test_what_cannot_be_replayed_is_refused(xp, function, extra, message):
    with pytest.raises(TypeError, match=f"compile.*{message}"):
        xpdispatch.compile(function)(xp.ones(2), extra)


def test_recordings_are_bounded(xp):
    f, x = Counted(lambda x, n: x + n), xp.ones(2)
    for n in [*range(40), 39, 30, 0]:
        same(f(x, n), [1 + n] * 2)
    assert f.runs == 41


def test_temporaries_share_planned_buffers(xp):
    @xpdispatch.compile
    def f(x):
        for _ in range(20):
            x = xp.cumulative_sum(x) % 7
        return x

    x = xp.asarray(np.arange(1 << 16))
    want = np.asarray(f(x))
    xp.empty_cache()
    same(f(x), want)
    assert xp.memory_info().pooled < 4 * 8 << 16


def test_nested_and_threaded(xp):
    inner = xpdispatch.compile(lambda x, a: x * a)
    outer, results = xpdispatch.compile(lambda x, a: inner(x, a + 1) + 1), {}

    def work(i):
        results[i] = [float(outer(xp.asarray(1.0 * i), 1.0 * j)) for j in range(20)]

    threads = [threading.Thread(target=work, args=(i,)) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {i: [i * (j + 1) + 1 for j in range(20)] for i in range(4)}


@pytest.mark.parametrize("reads", [False, True])
def test_another_threads_work_stays_out_of_a_recording(xp, reads):
    counts = xp.zeros((2, 4), dtype=xp.int32)

    def meddle():
        counts[1] += 100
        if reads:  # This would do the recorded write too, and off the tape.
            np.asarray(counts)

    other = threading.Thread(target=meddle)

    @xpdispatch.compile
    def advance(row):
        row += 1
        other.start()
        other.join(0.5)

    advance(counts[0])
    other.join()
    advance(counts[0])
    assert np.asarray(counts).tolist() == [[2] * 4, [100] * 4]


def test_random_programs_with_captured_state(xp):
    """The first half of a program makes the state, and the second half is the step."""
    fp64 = "float64" in xp.__array_namespace_info__().dtypes()

    def run(xp, lines):
        state = scope(xp, [])
        exec("\n".join(lines[:10]), state)
        captured = [value for name, value in state.items() if name[0] == "v"]

        @xpdispatch.compile
        def step():
            local = dict(state)
            exec(
                "\n".join(line for line in lines[10:] if line[:5] not in ("same(", "near(")), local
            )
            return [value for name, value in local.items() if name[0] == "v"]

        results = [x for _ in range(3) for x in step()]
        return [np.asarray(x) for x in results + captured]

    for seed in range(60):
        lines = write_program(seed, fp64=fp64).text.splitlines()
        with np.errstate(all="ignore"):
            for got, want in zip(run(xp, lines), run(xpdispatch.numpy, lines), strict=True):
                np.testing.assert_array_equal(got, want, err_msg="\n".join(lines))


def test_a_window_is_not_copied_for_a_branch_that_writes_to_it(xp):
    @xpdispatch.compile
    def step(window, amount):
        if amount:
            window += amount
        return xp.sum(window)

    data = xp.zeros(8, dtype=xp.float32)
    for start, amount in zip(range(0, 8, 2), (0.0, 0.0, 3.0, 3.0), strict=True):
        step(data[start : start + 2], amount)
    same(data, [0, 0, 0, 0, 3, 3, 3, 3])


def test_a_copied_window_reshapes_as_the_window_would(xp):
    def function(window):
        flat = window.reshape(-1)  # A copy, since the window has gaps.
        flat += 100
        return window * 2, flat

    host = np.arange(48).reshape(2, 3, 8)
    data, compiled = xp.asarray(host), Counted(function)
    for i in range(5):
        for got, want in zip(compiled(data[..., i : i + 2]), function(host[..., i : i + 2])):
            same(got, want)
    assert compiled.runs == 2


def test_windows_that_coincide_only_at_first(xp):
    @xpdispatch.compile
    def assign(target, source):
        target[...] = source
        return xp.sum(target)

    data = xp.arange(8)
    for i in (0, 2, 4):
        assign(data[i : i + 2], data[:2])
    same(data, [0, 1, 0, 1, 0, 1, 6, 7])


@pytest.mark.parametrize(
    "window",
    [
        lambda x, i: x[i : i + 2].T,
        lambda x, i: x[:3, i],
        lambda x, i: x[:2, i : i + 3],
        lambda x, i: x[i : i + 2][::-1, ::-1],
        lambda x, i: x[i : i + 2, ::3].T,
        lambda x, i: np.broadcast_to(x[i, :2], (3, 2)),
    ],
)
def test_a_copied_window_keeps_its_order_and_its_gaps(xp, window):
    def flattened(x):
        return [x.ravel("K"), x.reshape(-1, order="A"), x.ravel(), x[..., ::2].reshape(-1)]

    def function(x):
        flats = flattened(x)
        results = [flat * 1 for flat in flats]
        for flat, is_view in zip(flats, are_views, strict=True):
            if not is_view:
                flat += 100
        return [*results, x * 1]

    host = np.arange(48).reshape(6, 8)
    data, compiled, x = xp.asarray(host), Counted(function), window(host, 0)
    are_views = [np.shares_memory(flat, x) for flat in flattened(x)]
    for i in range(4):
        for got, want in zip(compiled(window(data, i)), function(window(host, i)), strict=True):
            same(got, want)
    assert compiled.runs == 2


def test_shares_memory_is_answered_for_each_call(xp):
    host = np.arange(6)
    data = xp.asarray(host)

    def overlaps(captured):
        return lambda a, b: a * 0 + np.shares_memory(a, b) + 2 * np.shares_memory(a, captured)

    compiled, plain = xpdispatch.compile(overlaps(data[4:])), overlaps(host[4:])
    for i in range(5):
        same(compiled(data[i : i + 2], data[:2]), plain(host[i : i + 2], host[:2]))


def test_shares_memory_of_exported_arrays_is_refused(xp):
    x = xp.ones(3)
    alias = xp.from_pyopencl(xp.to_pyopencl(x))
    with pytest.raises(RuntimeError, match="shares_memory"):
        xpdispatch.compile(lambda a, b: a * np.shares_memory(a, b))(x, alias)


def test_tables_made_for_earlier_work_are_not_taken_for_dead_temporaries(xp):
    for size in range(211, 217):
        base = xp.asarray(np.arange(size))
        captured = base * 3

        def function(x, captured=captured):
            temporaries = [xp.empty(3) for _ in range(500)]
            del temporaries[::2]
            xpdispatch.evaluate(captured)  # Work from before the call, which is not recorded.
            y = x * 3
            xpdispatch.evaluate(y)
            return y

        compiled = xpdispatch.compile(function)
        for value in (1, 2):
            same(compiled(xp.asarray(np.full(size, value))), np.full(size, 3 * value))


def test_an_export_inside_is_refused(xp):
    with pytest.raises(RuntimeError, match="to_pyopencl"):
        xpdispatch.compile(lambda x: xp.to_pyopencl(x).size)(xp.ones(3))


def test_a_window_on_exported_memory_sees_a_write_through_another_array(xp):
    x = xp.zeros(8, dtype=xp.int32)
    alias = xp.from_pyopencl(xp.to_pyopencl(x))

    @xpdispatch.compile
    def step(window):
        alias[...] += 1
        return window * 10

    for i in range(1, 4):
        same(step(x[i : i + 2]), [10 * i] * 2)


def test_memory_pressure_takes_no_work_out_of_a_recording(run_python):
    run_python(
        """
        import numpy as np, xpdispatch, xpdispatch.opencl as xp
        totals = [xp.zeros(()) for _ in range(8)]

        @xpdispatch.compile
        def step(x):
            # Each sum is pending, and holds a large dead input, when its total is first touched.
            sums = [xp.sum(xp.cumulative_sum(x)) for _ in totals]
            for total, value in zip(totals, sums):
                total += value

        for value in (0, 1, 2):
            step(xp.full(1 << 17, float(value)))
        assert [float(total) for total in totals] == [3 * sum(range(1, 1 + (1 << 17)))] * 8
        """,
        XPDISPATCH_OPENCL_MEMORY_LIMIT="32MiB",
    )


def test_keys_that_are_equal_but_of_other_types_are_kept_apart(xp):
    double = xpdispatch.compile(lambda arrays: {key: x * 2 for key, x in arrays.items()})
    for key in (1, 1.0, True):
        assert [*map(type, double({key: xp.ones(2)}))] == [type(key)]


def test_evaluate_inside_frees_what_pending_work_holds(run_python):
    run_python(
        """
        import xpdispatch, xpdispatch.opencl as xp

        @xpdispatch.compile
        def total(x):
            result = 0
            for _ in range(40):
                result = result + xp.cumulative_sum(x)[-1:]
                xpdispatch.evaluate(result)
            return result

        for value in (1, 2):
            assert total(xp.full(400_000, value)).tolist() == [40 * 400_000 * value]
        """,
        XPDISPATCH_OPENCL_MEMORY_LIMIT="32MiB",
    )
