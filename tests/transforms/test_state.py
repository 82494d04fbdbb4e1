"""In-place updates and captured arrays take effect on every call."""

import gc

import numpy as np

import xpdispatch
import xpdispatch.numpy
from tests.opencl.random_programs import scope, write_program
from tests.transforms.helpers import Counted, same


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

        with xpdispatch.profile() as profile:
            results = [x for _ in range(4) for x in step()]
        assert profile.replays or xp is xpdispatch.numpy
        return [np.asarray(x) for x in results + captured]

    for seed in range(60):
        lines = write_program(seed, fp64=fp64).text.splitlines()
        with np.errstate(all="ignore"):
            for got, want in zip(run(xp, lines), run(xpdispatch.numpy, lines), strict=True):
                np.testing.assert_array_equal(got, want, err_msg="\n".join(lines))
