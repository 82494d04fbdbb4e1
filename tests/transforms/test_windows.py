"""Arguments that are windows on a larger array, or share memory, act as in a plain call."""

import numpy as np
import pytest

import xpdispatch
from tests.transforms.helpers import Counted, same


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


def test_a_write_to_a_window_counts_though_it_first_changed_nothing(xp):
    @xpdispatch.compile
    def assign(target, source):
        target[...] = source

    whole, data = xp.arange(2), xp.arange(8)
    assign(whole[:], whole[:])
    assign(data[4:6], data[:2])
    same(data, [0, 1, 2, 3, 0, 1, 6, 7])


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
