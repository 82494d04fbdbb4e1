"""`xp.at` takes over the buffer of an input that is dead, and leaves a live one alone."""

import numpy as np
import pytest

import xpdispatch

SHAPE = (1024, 512)
ROWS = np.array([5, 900, 5, 17])
UPDATES = {
    "element": lambda xp, x, rows: xp.at(x)[3, 4].set(2.0),
    "row from a row": lambda xp, x, rows: xp.at(x)[3].set(x[2] * 2),
    "interior": lambda xp, x, rows: xp.at(x)[1:-1, 1:-1].set(2.0),
    "added to the interior": lambda xp, x, rows: xp.at(x)[1:-1].add(2.0),
    "mask": lambda xp, x, rows: xp.at(x)[x > 3].multiply(2.0),
    "rows": lambda xp, x, rows: xp.at(x)[rows].set(2.0),
    "added to rows": lambda xp, x, rows: xp.at(x)[rows].add(2.0),
    "least of rows": lambda xp, x, rows: xp.at(x)[rows].min(2.0),
    "cells": lambda xp, x, rows: xp.at(x)[rows, rows // 2].add(2.0),
    "column at a device index": lambda xp, x, rows: xp.at(x)[:, rows[0]].set(2.0),
}


def start():
    return (np.arange(np.prod(SHAPE), dtype="float32") % 7).reshape(SHAPE)


@pytest.mark.parametrize("update", UPDATES.values(), ids=UPDATES)
def test_a_dead_inputs_buffer_is_reused(xp, growth, update):
    x, rows, want = xp.asarray(start()), xp.asarray(ROWS), start()

    def loop():
        nonlocal x
        for _ in range(3):
            x = update(xp, x, rows)
        xpdispatch.evaluate(x)

    # A GPU settles repeated indices in a table, which for cells is as long as the array.
    has_table = update is UPDATES["cells"] and x.device.kind == "gpu"
    assert growth(loop) < want.nbytes / 8 + has_table * 4 * want.size
    for _ in range(3):
        want = update(xpdispatch.numpy, want, ROWS)
    np.testing.assert_array_equal(x, want)


@pytest.mark.parametrize("update", UPDATES.values(), ids=UPDATES)
def test_a_live_input_and_its_result_stay_apart(xp, update):
    x, rows, changed = xp.asarray(start()), xp.asarray(ROWS), start()
    first, second = update(xp, x, rows), update(xp, x, rows)
    view = second[2:]
    x[2:6] = changed[2:6] = -1
    rows[0] = 1
    want = update(xpdispatch.numpy, start(), ROWS)
    np.testing.assert_array_equal(view, want[2:])
    second[...] = 0
    np.testing.assert_array_equal(first, want)
    np.testing.assert_array_equal(x, changed)


@pytest.mark.parametrize("size", [8, 1 << 17])
def test_a_result_from_a_bad_index_raises_at_every_read(xp, size):
    x, bad = xp.zeros(size, dtype=xp.float32), xp.asarray([1, size])
    for result in (xp.at(x)[bad].set(1), xp.at(x)[bad].max(1), xp.at(x)[:2].set(x[bad])):
        for _ in range(2):
            with pytest.raises(IndexError, match=f"index {size} is out of range"):
                np.asarray(result)
    assert not np.asarray(x).any()


def test_a_compiled_function_takes_a_result_and_makes_one(xp):
    step = xpdispatch.compile(lambda x, rows: xp.at(x)[rows].add(1.0))
    x, rows, want = xp.asarray(start()), xp.asarray(ROWS), start()
    with xpdispatch.profile() as counts:
        for value in range(4):
            x, want[0] = step(xp.at(x)[0].set(value), rows), value
            np.add.at(want, ROWS, 1)
    assert counts.replays == 3
    np.testing.assert_array_equal(x, want)
