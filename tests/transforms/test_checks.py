"""What the checks notice, what they say, and what they leave behind."""

import datetime
import os
import queue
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
    return lambda x, n: cache.append(x) or x


def widening(xp):
    state = {"keys": xp.zeros(0)}
    return lambda x, n: state.update(keys=xp.concat([state["keys"], x])) or x


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda xp: lambda x, step: x + step, "step keeps changing. Pass a counter as a float"),
        (growing, "cache keeps changing"),
        (widening, r"shape.* of state\['keys'\] keeps changing.*final size"),
        (lambda xp: lambda x, n: x * (time.time() > 0), r"time\.time.*clock"),
        (lambda xp: lambda x, n: x + datetime.datetime.now().year, "now.*clock"),
        (lambda xp: lambda x, n: x + len(os.urandom(1)), "urandom.*xp.random"),
        (lambda xp: lambda x, n: x + uuid.uuid4().version, "uuid4"),
        (lambda xp: lambda x, n: x + np.random.default_rng().random(2), "cannot see"),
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


def test_the_environment_is_state(xp, monkeypatch):
    f = xpdispatch.compile(lambda x: x * int(os.environ["FACTOR"]))
    for factor in (1, 1, 1, 2):
        monkeypatch.setenv("FACTOR", str(factor))
        same(f(xp.ones(1)), [factor])


def test_a_function_of_ndarrays_alone_gives_no_warning(xp):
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


def test_many_lookups_report_the_one_that_failed(xp):
    f = Counted(lambda table, picks: sum(table[picks[i : i + 1]] for i in range(100)))
    table, picks = xp.arange(100), np.arange(100)
    same(f(table, xp.asarray(picks)), [4950])
    picks[3] = 777
    with pytest.raises(IndexError, match="777"):
        np.asarray(f(table, xp.asarray(picks)))
    same(f(table, xp.arange(100)), [4950])
    assert f.runs == 1
