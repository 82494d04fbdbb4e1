"""What a kernel finds wrong raises at every read of a result, and spoils no array by a write."""

import numpy as np
import pytest

import xpdispatch
from xpdispatch.backends.opencl.engine import faults


def test_only_what_was_made_from_the_index_raises(xp, schedule, tier):
    table, bad = xp.asarray(np.arange(40, dtype=np.int32)), xp.asarray([1, 2, 40])
    spoilt, sound = table[bad] + 1, bad * 2
    with pytest.raises(IndexError, match="index 40 is out of range for axis 0 of size 40"):
        xpdispatch.evaluate(sound, spoilt)
    assert sound.tolist() == [2, 4, 80]
    for _ in range(2):
        with pytest.raises(IndexError):
            spoilt.tolist()


@pytest.mark.parametrize("part", ["x[:2] + 1", "xp.concat([x, x])[:2]", "x[xp.asarray([0])]"])
def test_a_part_that_misses_the_bad_index_raises_too(xp, part):
    x = xp.ones(5)[xp.asarray([0, 1, -6])]
    with pytest.raises(IndexError, match="index -6"):
        np.asarray(eval(part, {"x": x, "xp": xp}))


@pytest.mark.parametrize("last", [4, 5])
def test_a_time_loop_on_one_lookup(xp, last):
    start, states = xp.ones(5)[xp.asarray([0, last])], xp.zeros((3 * faults.MAX_GUARDED, 2))
    for step in range(len(states)):
        states[step] = start + step
    if last == 5:
        with pytest.raises(IndexError, match="index 5"):
            states.tolist()
    want = np.arange(1, len(states) + 1) * (last == 4)
    np.testing.assert_array_equal(np.asarray(states).T, [want, want])


UPDATES = [
    "w -= 0.1 * w[bad]",
    "w[...] = w[bad]",
    "w[1:] *= w[bad]",
    "w[2] = w[bad][0]",
    "w[good] = w[bad]",
    "w[bad] = 7",
    "w[bad[0]][...] = 7",
    "w[bad[0]] += 1",
    "w[w > 3] = w[bad].max()",
    "np.add(w, w[bad], out=w)",
]


@pytest.mark.parametrize("is_compiled", [False, True], ids=["plain", "compiled"])
@pytest.mark.parametrize("update", UPDATES)
def test_an_update_with_a_bad_index_writes_nothing_and_raises_once(xp, update, is_compiled):
    scope = {"np": np}
    exec(f"def step(w, good, bad): {update}", scope)
    step = xpdispatch.compile(scope["step"]) if is_compiled else scope["step"]
    want = np.arange(10, dtype=np.float32).reshape(5, 2)
    w, good = xp.asarray(want), xp.asarray([0])
    for index in (3, 5, 4, -9):
        if -5 <= index < 5:
            step(w, good, xp.asarray([index]))
            scope["step"](want, np.array([0]), np.array([index]))
        else:
            with pytest.raises(IndexError, match=f"index {index} "):
                step(w, good, xp.asarray([index]))
                xpdispatch.evaluate(w)
        np.testing.assert_array_equal(np.asarray(w), want)


def test_later_updates_go_on_from_the_old_values(xp):
    w = xp.asarray([1.0, 2.0], dtype=xp.float32)
    w += w[xp.asarray([2])]
    w *= 3
    with pytest.raises(IndexError):
        w.tolist()
    assert w.tolist() == [3, 6]


@pytest.mark.parametrize("update", ["w[bad] = 3", "w += w[bad]", "w[1:] = w[bad]"])
def test_the_error_outlives_the_elements(xp, update):
    w = xp.asarray([1, 2, 3])
    exec(update, {"w": w, "bad": xp.asarray([3])})
    w[...] = 5
    with pytest.raises(IndexError):
        w.tolist()
    assert w.tolist() == [5, 5, 5]


def test_a_replay_does_not_write_a_spoilt_argument(xp):
    step = xpdispatch.compile(lambda w, g: w.__isub__(g))
    w = xp.asarray([4, 4])
    for _ in range(3):
        step(w, w[xp.asarray([0, 1])] * 0 + 1)
    with pytest.raises(IndexError):
        step(w, w[xp.asarray([0, 2])])
        xpdispatch.evaluate(w)
    assert w.tolist() == [1, 1]


def test_an_integer_to_a_negative_power(xp, schedule, tier):
    exponents = xp.asarray([2, 0, 0], dtype=xp.int32)
    assert (3**exponents).tolist() == [9, 1, 1]
    with pytest.raises(ValueError, match="to the power -2 is no integer"):
        np.asarray(3**-exponents)
    assert (2.0**-exponents).tolist() == [0.25, 1, 1]


def test_a_loop_that_never_reads_keeps_few_checks(xp):
    table, total = xp.asarray(np.ones(4, np.int32)), xp.asarray(np.zeros(1, np.int32))
    index = xp.asarray([1]) + 0
    for _ in range(1000):
        total = total + table[index]
    assert len(faults.checks_of(total._read().faults)) <= faults.MAX_UNREAD
    assert total.tolist() == [1000]


def test_the_error_outlives_a_write_that_is_still_pending(xp):
    w = xp.asarray([1, 2, 3, 4, 5])
    w[:1] = xp.asarray([1, 2])[xp.asarray([2])]
    w[:1] = 7
    with pytest.raises(IndexError):
        w.tolist()
    assert w.tolist() == [7, 2, 3, 4, 5]


@pytest.mark.parametrize("update", ["w += table[i]", "w[i] = w[i] + 1"])
def test_a_loop_of_updates_keeps_few_refusals(xp, update):
    w, i = xp.asarray([0]), xp.asarray([0]) + 0
    exec(f"for _ in range(1000): {update}", {"w": w, "i": i, "table": xp.asarray([1])})
    assert len([*faults.leaves(w._read().faults)]) <= 4 * faults.MAX_UNREAD
    assert w.tolist() == [1000]


def test_writes_of_a_running_total_test_each_index_once(xp):
    table, indices = xp.asarray([1, 2]), xp.asarray([0, 1] * 50 + [2, 0])
    total, totals = 0, xp.zeros(len(indices), dtype=table.dtype)
    with xpdispatch.profile() as profile:
        for k, index in enumerate(indices):
            totals[k] = total = total + table[index]
        with pytest.raises(IndexError, match="index 2 "):
            totals.tolist()
    assert totals.tolist() == [*np.cumsum([1, 2] * 50), 0, 0]
    assert profile.launches < 3 * len(indices)


def test_the_error_outlives_a_replay_that_replaces_the_elements(xp):
    reset, w = xpdispatch.compile(lambda w: w.__setitem__(..., 5)), xp.asarray([1, 2, 3])
    for _ in range(4):
        reset(w)
    w[xp.asarray([3])] = 0
    reset(w)
    with pytest.raises(IndexError):
        w.tolist()
    assert w.tolist() == [5, 5, 5]


def test_a_replay_of_many_checked_writes_makes_one_refusal(xp):
    @xpdispatch.compile
    def running_totals(table, indices):
        total, totals = 0, xp.zeros(len(indices), dtype=table.dtype)
        for k, index in enumerate(indices):
            totals[k] = total = total + table[index]
        return totals

    table = xp.asarray([1, 2])
    for _ in range(3):
        assert running_totals(table, xp.asarray([0, 1, 1, 0])).tolist() == [1, 3, 5, 6]
    totals = running_totals(table, xp.asarray([0, 1, 2, 0]))
    assert len(faults.leaves(totals._read().faults)) == 1
    with pytest.raises(IndexError, match="index 2 "):
        totals.tolist()
    assert totals.tolist() == [1, 3, 0, 0]


def test_a_compiled_function_checks_a_scalar_index_once(xp):
    @xpdispatch.compile
    def fill(rows, at):
        for number, row in enumerate(rows):
            row[at] = number + 1

    rows = [xp.asarray(np.zeros((4, 3), np.float32)) for _ in range(5)]
    for at in (0, 1, 3, 1):
        fill(rows, xp.asarray([at])[0] + 0)
        with xpdispatch.profile() as counts:
            xpdispatch.evaluate(rows)
        assert counts.downloads == 1
    fill(rows, xp.asarray([9])[0] + 0)
    with pytest.raises(IndexError, match="9"):
        np.asarray(rows[2])
    assert [np.asarray(row)[:, 0].tolist() for row in rows] == [[n, n, 0, n] for n in range(1, 6)]


def test_indices_that_have_been_read_need_no_check(xp):
    table, scores = xp.asarray(np.eye(4, dtype=np.float32)), xp.asarray([[0.0, 3.0, 1.0]])
    best = xp.argmax(scores, axis=1)
    assert best.tolist() == [1]
    with xpdispatch.profile() as counts:
        assert table[best].tolist() == [[0, 1, 0, 0]]
    assert counts.downloads == 1
    best += 7
    with pytest.raises(IndexError, match="8"):
        np.asarray(table[best])
