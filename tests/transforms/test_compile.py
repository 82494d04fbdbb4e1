"""A compiled function does on every call what the plain one would, without its Python."""

import collections
import enum
import threading
import time
from dataclasses import dataclass

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from tests.transforms.helpers import Counted, same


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


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x.setflags(write=False), "sets an array's flags"),
        (lambda x: setattr(x, "shape", (2, 2)), r"shape in place.*x\.reshape"),
        (lambda x: x.resize(6), r"resizes an array.*xp\.resize"),
        (lambda x: x.view(np.uint8), "views it as another dtype"),
    ],
)
def test_a_refusal_that_is_no_read_says_what_it_is(xp, function, words):
    with pytest.raises(RuntimeError, match=rf"(?s)test_compile\.py, line \d+, .*{words}"):
        xpdispatch.compile(function)(xp.ones(4))


def test_a_host_read_shows_its_line(xp):
    def branches(x):
        return x if xp.sum(x) > 0 else -x

    for function, line in ((branches, r"if xp\.sum\(x\) > 0"), (lambda x: x[x > 0], r"x\[x > 0\]")):
        with pytest.raises(RuntimeError, match=rf"(?s)test_compile\.py, line \d+.*{line}"):
            xpdispatch.compile(function)(xp.ones(3))
    same(xp.ones(3) + 1, [2, 2, 2])


def test_arguments_on_the_host_are_checked_and_changed(xp):
    @Counted
    def f(x, table, members, log):
        log.append(x + table + len(members))

    table, members = np.zeros(2), {1}
    for call, want in enumerate((2, 2, 5, 6, 6)):
        table[:] = 3 * (call > 1)
        members.update([2] * (call > 2))
        f(xp.ones(2), table, members, log := [])
        same(log[0], [want] * 2)
    assert f.runs == 3


def test_recordings_are_bounded(xp):
    f, x = Counted(lambda x, n: x + int(n)), xp.ones(2)
    for n in [*range(20), 19, 10, 0]:
        for _ in range(5):
            same(f(x, str(n)), [1 + n] * 2)
    assert f.runs == 21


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


def test_keys_that_are_equal_but_of_other_types_are_kept_apart(xp):
    double = xpdispatch.compile(lambda arrays: {key: x * 2 for key, x in arrays.items()})
    for key in (1, 1.0, True):
        assert [*map(type, double({key: xp.ones(2)}))] == [type(key)]


@pytest.mark.parametrize("values", [(2, 2.0), (1, True), (0.0, -0.0)])
@pytest.mark.parametrize("hold", [lambda v: (v,), lambda v: frozenset([v])])
def test_settings_that_are_equal_but_compute_differently_are_kept_apart(xp, hold, values):
    @dataclass(frozen=True)
    class Settings:
        factors: object

    def scale(x, settings):
        return x * next(iter(settings.factors))

    compiled, x = Counted(scale), np.array([True])
    for value in values * 2:
        settings = Settings(hold(value))
        got, want = np.asarray(compiled(xp.asarray(x), settings)), scale(x, settings)
        assert (got.dtype, got.tobytes()) == (want.dtype, want.tobytes())
    assert compiled.runs == 2


class Rows(list):
    pass


class Slotted(dict):
    __slots__ = ("bias", "power", "scale")


class Record(dict):
    def __init__(self):
        self.__dict__ = self


class Mirrored(dict):
    def __setattr__(self, name, value):
        self[name] = vars(self)[name] = value


@pytest.mark.parametrize("kind", [Rows, Slotted, Record, Mirrored])
def test_a_containers_attributes_are_arguments_and_results(xp, kind):
    def container(**attributes):
        made = kind()
        for name, value in attributes.items():
            setattr(made, name, value)
        return made

    step = Counted(lambda x, p: container(bias=(x * p.scale + p.bias) ** p.power, scale=p.scale))
    cases = [(1.0, 1), (2.0, 1), (3.0, 2), (4.0, 2)]
    results = [step(xp.ones(2), container(bias=xp.full(2, s), scale=s, power=n)) for s, n in cases]
    for result, (scale, power) in zip(results, cases, strict=True):
        same(result.bias, [(2 * scale) ** power] * 2)
        assert (type(result), result.scale) == (kind, scale)
    assert step.runs <= 3
    compiled = xpdispatch.compile(lambda x, p: setattr(p, "power", 2))
    for given in (container(power=1), container(power=1)):
        compiled(xp.ones(2), given)
        assert given.power == 2


def test_arguments_keep_their_identities_among_themselves(xp):
    params = [xp.ones(2), xp.ones(2)]
    decay = xpdispatch.compile(lambda params, bias: [p if p is bias else p / 2 for p in params])
    for i in (0, 1, 0):
        assert [float(p[0]) for p in decay(params, params[i])] == [1 - i / 2, (1 + i) / 2]


def test_an_enum_that_is_a_tuple_is_an_argument_and_a_result(xp):
    class Colour(tuple, enum.Enum):
        RED = (1.0, 0.0)
        GREEN = (0.0, 1.0)

    epoch = time.gmtime(0)
    step = xpdispatch.compile(lambda x, c: (x + (c is Colour.RED), c, epoch))
    for colour in [*Colour] * 2:
        x, returned, moment = step(xp.zeros(()), colour)
        assert (float(x), moment.tm_year) == (colour[0], 1970)
        assert returned is colour
