"""What the checks notice, what they say, and what they leave behind."""

import dataclasses
import datetime
import functools
import json
import os
import queue
import random
import sys
import threading
import time
import types
import uuid
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import xpdispatch
from tests.transforms.helpers import Counted, same


def test_a_compiled_method_serves_many_models_and_keeps_none(xp):
    class Model:
        def __init__(self, value):
            self.w = xp.full(4, value)

        @xpdispatch.compile
        def step(self, x):
            self.w = self.w * x

    with xpdispatch.profile() as profile:
        for value in (1.0, 2.0, 3.0):
            model = Model(value)
            references = weakref.ref(model), weakref.ref(model.w)
            model.step(xp.full(4, 2.0))
            same(model.w, [2 * value] * 4)
            del model
            assert [reference() for reference in references] == [None, None]
    assert (profile.recordings, profile.replays) == (1, 2)


def test_state_that_the_function_does_not_name_costs_nothing(xp):
    model = types.SimpleNamespace(w=xp.ones(2), history=[], data=np.zeros(1 << 20))
    f = Counted(lambda x: model.w * x)
    for _ in range(4):
        model.history.append(f(xp.ones(2)))
    assert f.runs == 1


def test_a_field_that_only_special_methods_name_costs_nothing(xp):
    @dataclasses.dataclass
    class Model:
        w: object
        history: list

        def step(self, x):
            if not isinstance(self, Model) or x.ndim != 1:
                raise ValueError(f"{self} got {x.shape}")
            return self.w * x

    model = Model(xp.ones(2), [])
    f = Counted(model.step)
    for _ in range(4):
        model.history.append(f(xp.ones(2)))
    assert f.runs == 1


def test_no_stand_in_outlives_the_call(xp):
    class Box:
        pass

    box, log = Box(), []

    def step(x, rate):
        box.rate, box.x, box.inner = rate, x, Box()
        box.inner.rates = {rate: (rate * 2,)}
        log.append(lambda: rate)
        raise KeyError(rate)

    x = xp.ones(2)
    with pytest.raises(KeyError) as caught:
        xpdispatch.compile(step)(x, 0.5)
    ((key, (double,)),) = box.inner.rates.items()
    found = [box.rate, key, double, log[0](), caught.value.args[0]]
    assert [(type(each), each) for each in found] == [(float, v) for v in (0.5, 0.5, 1, 0.5, 0.5)]
    assert box.x is x


def test_a_window_that_was_copied_is_kept_as_the_window(xp):
    data, kept = xp.arange(10), {}

    @Counted
    def f(window):
        kept["last"] = window
        return xp.sum(window)

    for i in range(6):
        assert int(f(window := data[i : i + 2])) == 2 * i + 1
        assert kept["last"] is window
    assert f.runs <= 3


def test_a_scalar_is_told_from_an_array_of_no_axes(xp):
    f = Counted(lambda s: s.__iadd__(1))
    for _ in range(2):
        scalar, array = xp.sum(xp.ones(2)), xp.asarray(2.0)
        total = f(scalar)
        assert f(array) is array
        total.__iadd__(5)
        assert [*map(float, (scalar, total, array))] == [2, 3, 3]
    assert f.runs == 2


def growing(xp):
    cache = []
    return lambda x, n: cache.append(x) or cache[0]


def wrapped_clock(xp):
    now = functools.partial(time.time)
    return lambda x, n: x + (now() > 0)


def locking(xp):
    lock = threading.Lock()

    def step(x, n):
        with lock:
            return x + 1

    return step


def widening(xp):
    state = {"keys": xp.zeros(0)}
    return lambda x, n: state.update(keys=xp.concat([state["keys"], x])) or x


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda xp: lambda x, step: x + float(step), r"step keeps changing.*float\(\)"),
        (growing, "cache keeps changing"),
        (widening, r"shape.* of state\['keys'\] keeps changing.*final size"),
        (lambda xp: lambda x, n: x * (time.time() > 0), r"time\.time.*clock"),
        (lambda xp: lambda x, n: x + datetime.datetime.now().year, "now.*clock"),
        (lambda xp: lambda x, n: x + len(os.urandom(1)), "urandom.*xp.random"),
        (lambda xp: lambda x, n: x + uuid.uuid4().version, "uuid4"),
        (lambda xp: lambda x, n: x + (np.random.default_rng().random() < 2), "xp.random"),
        (lambda xp: lambda x, n: x + random.Random().random(), "cannot see"),
        (lambda xp: lambda x, n: x + os.path.exists("stop"), "input or output"),
        (locking, "the lock lock.*outside"),
        (wrapped_clock, "clock"),
        (lambda xp: lambda x, n: (yield x), "after it has returned"),
    ],
)
def test_the_warning_names_the_state_and_the_cure(xp, make, message):
    f, is_counter = xpdispatch.compile(make(xp)), message.startswith("step")
    with pytest.warns(RuntimeWarning, match=message) as caught:
        for call in range(20):
            f(xp.ones(2), call * is_counter)
    assert [warning.filename for warning in caught] == [__file__]
    with xpdispatch.profile() as profile:
        f(xp.ones(2), 0)
    assert (profile.recordings, profile.replays) == (0, 0)


@pytest.mark.parametrize("read", [lambda: os.environ["FACTOR"], lambda: os.getenv("FACTOR")])
def test_the_environment_is_state(xp, monkeypatch, read):
    f = xpdispatch.compile(lambda x: x * int(read()))
    for factor in (1, 1, 1, 2):
        monkeypatch.setenv("FACTOR", str(factor))
        same(f(xp.ones(1)), [factor])


def test_a_users_module_with_the_name_of_one_of_pythons(xp, monkeypatch, tmp_path):
    sched = types.ModuleType("sched")
    sched.__file__ = str(tmp_path / "sched.py")
    monkeypatch.setitem(sys.modules, "sched", sched)
    f = xpdispatch.compile(lambda x: x * sys.modules["sched"].rate)
    for sched.rate in (1, 1, 1, 2):
        same(f(xp.ones(1)), [sched.rate])


def test_a_float_argument_reaches_code_that_goes_by_its_type(xp):
    f = xpdispatch.compile(lambda x, rate: (x * rate, json.dumps(rate)))
    assert [f(xp.ones(1), rate)[1] for rate in (0.5, 0.25)] == ["0.5", "0.25"]


def test_a_number_passes_a_test_of_its_exact_type(xp):
    f = xpdispatch.compile(lambda x, rate: x * rate if type(rate) is float else x)
    same(f(xp.ones(1), 0.5), [0.5])


def test_an_int_argument_that_counts_is_passed_in(xp):
    f = Counted(lambda x, step: x / (1 - 0.5**step))
    for step in range(1, 10):
        np.testing.assert_allclose(np.asarray(f(xp.ones(1), step)), 1 / (1 - 0.5**step), rtol=1e-6)
    assert f.runs == 4


def test_a_counter_that_outgrows_a_dtype(xp):
    x, steps = xp.asarray([1, 255], dtype=xp.uint8), []
    added = xpdispatch.compile(lambda x, step: (steps.append(step), x + step))
    for step in range(250, 256):
        same(added(x, step)[1], [(step + 1) % 256, step - 1])
    with pytest.raises(OverflowError):
        added(x, 256)
    assert steps == [*range(250, 257)]


def test_another_profiler_stays_on(xp):
    def profiler(frame, event, argument):
        pass

    f = xpdispatch.compile(lambda x: x * (time.time() > 0))
    sys.setprofile(profiler)
    try:
        with pytest.warns(RuntimeWarning, match="clock"):
            for _ in range(3):
                f(xp.ones(1))
        assert sys.getprofile() is profiler
    finally:
        sys.setprofile(None)


def test_a_function_of_ndarrays_alone_gives_no_warning(xp):
    xp.random.rand()  # The shared generator is on the device, and no part of the function.
    rng, twin = np.random.default_rng(0), np.random.default_rng(0)
    f = xpdispatch.compile(lambda scale: scale * rng.random(2))
    with warnings.catch_warnings(action="error"):
        for _ in range(5):
            same(f(2.0), 2 * twin.random(2))


def test_waiting_for_a_pool(xp):
    @xpdispatch.compile
    def f(x):
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(lambda i: x[i] @ x, range(2)))

    with pytest.warns(RuntimeWarning, match="other threads"):
        for value in (1.0, 2.0, 3.0):
            same(f(xp.full((2, 2), value)), [4 * value**2] * 2)


def sorted_alone(y):
    return xpdispatch.get_namespace(y).sort(y[None])[0]


@pytest.mark.parametrize("work", [float, sorted_alone, lambda y: y + 1])
def test_waiting_for_a_thread_that_the_checks_cannot_see(xp, work):
    def elsewhere(y):
        results = queue.Queue()
        threading.Thread(target=lambda: results.put(work(y))).start()
        return results.get(timeout=30)

    # A library's code is not read.
    hidden = eval("lambda y: elsewhere(y)", {"__name__": "operator", "elsewhere": elsewhere})
    f = xpdispatch.compile(lambda x: x + hidden(xp.sum(x)))
    for value in (1.0, 2.0, 3.0):
        want = value + np.asarray(work(xp.asarray(2 * value)))
        same(f(xp.full(2, value)), [want] * 2)


def test_another_threads_work_stays_out_of_a_recording(xp):
    counts, other = xp.zeros((2, 4), dtype=xp.int32), xp.zeros(2)
    tasks = [lambda: counts[1].__iadd__(100).tolist(), lambda: other.__iadd__(1).tolist()]

    def meddle():
        if tasks:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(tasks.pop(0)).result(30)

    hidden = eval("lambda: meddle()", {"__name__": "operator", "meddle": meddle})
    advance = Counted(lambda row: (row.__iadd__(1), hidden()))
    for _ in range(4):
        advance(counts[0])
    assert (counts.tolist(), other.tolist()) == ([[4] * 4, [100] * 4], [1, 1])
    assert advance.runs == 2


def test_another_threads_append_stays_out_of_a_recording(xp):
    log = []

    def meddle():
        if len(log) == 1:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(log.append, "theirs").result(30)

    hidden = eval("lambda: meddle()", {"__name__": "operator", "meddle": meddle})
    f = Counted(lambda x: (log.append("ours"), hidden()))
    for _ in range(3):
        f(xp.ones(1))
    assert (log, f.runs) == (["ours", "theirs", "ours", "ours"], 2)


def test_many_lookups_report_the_one_that_failed(xp):
    f = Counted(lambda table, picks: sum(table[picks[i : i + 1]] for i in range(100)))
    table, picks = xp.arange(100), np.arange(100)
    same(f(table, xp.asarray(picks)), [4950])
    picks[3] = 777
    with pytest.raises(IndexError, match="777"):
        np.asarray(f(table, xp.asarray(picks)))
    same(f(table, xp.arange(100)), [4950])
    assert f.runs == 1
