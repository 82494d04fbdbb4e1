"""Launches that are cut into slices, on a device that is treated as if it had a watchdog."""

import dataclasses
from itertools import pairwise

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from tests.opencl.families import FAMILIES, MATRIX, assert_close, results_of
from xpdispatch.backends.opencl.engine.steps import program
from xpdispatch.backends.opencl.runtime import Context, estimated, get_context
from xpdispatch.backends.opencl.runtime.hardware import Hardware
from xpdispatch.backends.opencl.runtime.quirks.watchdog import Watchdog

PLACES = """
kernel void places(global int *out) {
    global int *own = out + 4 * (get_global_id(1) * get_global_size(0) + get_global_id(0));
    own[0] += get_group_id(0), own[1] += get_num_groups(0);
    own[2] += get_group_id(1), own[3] += get_local_id(0);
}
"""


@pytest.fixture
def cuts(watchdog, monkeypatch):
    """The groups, the work and the groups to a slice of each launch that is cut."""
    noted, step = [], watchdog.step

    def noting(groups, work):
        noted.append((groups, work, step(groups, work)))
        return noted[-1][-1]

    watchdog.units = 1
    get_context(None).narrow(64)  # More groups, and builds that the tests of group limits share.
    monkeypatch.setattr(watchdog, "step", noting)
    return noted


@pytest.fixture
def laptop(monkeypatch):
    """A fresh context, whose slices have two groups if their work is one for each group."""
    shared = get_context(None)
    monkeypatch.setattr(Hardware, "may_have_watchdog", True)
    context = Context(shared.device, shared.hardware)
    context.watchdog.units, context.watchdog.budget = 1, 2
    return context


def places(context, size, group, work):
    out = np.zeros((*size[::-1], 4), "i4")
    buffer = context.upload(out)
    context.kernel("places", PLACES).launch("places", estimated(size, work), group, [buffer])
    context.download(buffer, out)
    return out


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "steps"])
def test_every_family_gives_the_same_bits_when_cut(xp, watchdog, cuts, monkeypatch, family):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", FAMILIES[family][0])
    whole = results_of(family, xp)
    assert_close(whole, results_of(family, xpdispatch.numpy))
    watchdog.budget = 1
    assert [x.tobytes() for x in results_of(family, xp)] == [x.tobytes() for x in whole]
    assert any(groups > step for groups, _, step in cuts)


@pytest.mark.parametrize(
    ("call", "operations"),
    [
        (lambda xp, x: x @ x.T, 130 * 130 * 150),
        (lambda xp, x: xp.nn.conv(x[None, None], x[None, None, :30, :30]), 101 * 121 * 900),
        (lambda xp, x: xp.nn.max_pool(x[None, None], 30, stride=1), 101 * 121 * 900),
        (lambda xp, x: xp.convolve(xp.reshape(x, (-1,)), x[0]), 130 * 150 * 150),
        (lambda xp, x: xp.sum(xp.abs(x[:, None] - x), axis=2), 130 * 130 * 150),
        (lambda xp, x: xp.linalg.det(xp.reshape(x[:120, :120], (9, 40, 40))), 9 * 40**3),
    ],
    ids=["product", "conv", "pooling", "convolve", "broadcast", "factorisation"],
)
def test_work_beyond_the_buffers_sizes_is_estimated(
    xp, watchdog, cuts, specialised, call, operations
):
    watchdog.budget = operations // 2
    xpdispatch.evaluate(call(xp, xp.asarray(MATRIX)))
    groups, work, step = max(cuts, key=lambda cut: cut[1])
    assert operations <= work <= 64 * operations
    assert step < groups and (step == 1 or work * step // groups <= watchdog.budget)


def test_a_long_sum_has_groups_enough_to_be_cut(xp, watchdog, cuts, specialised):
    context, x = get_context(None), xp.asarray(np.ones(2**14, "f4"))
    watchdog.budget = 2**28
    with context.assuming(dataclasses.replace(context.traits, compute_units=1)):
        assert xp.sum(x[:, None] * x) == 2**28
    groups, work, _ = max(cuts, key=lambda cut: cut[1])
    assert work // groups <= 2**29


def test_a_replay_is_cut_too(xp, watchdog, cuts):
    product, x = xpdispatch.compile(lambda x: x @ x.T), xp.asarray(MATRIX)
    whole = [np.asarray(product(x)) for _ in range(3)][-1]
    watchdog.budget = 1
    with xpdispatch.profile() as profile:
        np.testing.assert_array_equal(product(x), whole)
    assert (profile.replays, profile.launches, len(cuts)) == (1, 1, 1)


def test_shared_launches_are_short(xp, watchdog, monkeypatch):
    lengths, enqueue = [], program.Program._enqueue
    monkeypatch.setattr(program.PROGRAMS[get_context(None)], "_kernels", {})
    monkeypatch.setattr(
        program.Program, "_enqueue", lambda p, r: (lengths.append(len(p.code)), enqueue(p, r))
    )
    x = xp.asarray(MATRIX[0, :8]) * 0
    xpdispatch.evaluate(x)
    for _ in range(1000):
        x = x + 1
    assert x.tolist() == [1000] * 8
    assert max(lengths) < program._FULL_UNDER_WATCHDOG + 1024 < sum(lengths)


@pytest.mark.parametrize(("size", "group"), [((28,), (4,)), ((28, 6), (4, 2))])
def test_a_slice_sees_the_whole_range(laptop, size, group):
    whole = places(laptop, size, group, 1)
    np.testing.assert_array_equal(places(laptop, size, group, 7), whole)
    assert whole.reshape(-1, 4)[-1].tolist() == [6, 7, 2 * (len(size) - 1), 3]


def test_slices_fill_the_compute_units_equally():
    watchdog = Watchdog(get_context(None).hardware)
    watchdog.units, watchdog.budget = 24, 1000
    assert [watchdog.step(1000, work) for work in (2000, 10**4, 10**9)] == [480, 96, 24]


def test_short_launches_are_sent_before_they_add_up():
    watchdog = Watchdog(get_context(None).hardware)
    watchdog.budget = 1000
    due = [i for i in range(20) if watchdog.is_flush_due(300)]
    assert due[0] == 3 and {later - earlier for earlier, later in pairwise(due)} == {3}


def test_a_later_slice_that_fails_is_not_tried_again_and_blames_a_reset(laptop, refusal):
    kernel, calls = laptop.kernel("places", PLACES), []
    enqueue = kernel._enqueue_range

    def failing(*launch):
        calls.append(launch)
        if len(calls) == 2:
            raise refusal("OUT_OF_RESOURCES")
        return enqueue(*launch)

    kernel._enqueue_range = failing
    with pytest.raises(RuntimeError, match=r"may hold wrong values.*watchdog may have reset"):
        places(laptop, (28,), (4,), 7)
    assert len(calls) == 2
    with pytest.raises(RuntimeError, match="watchdog"):
        laptop.finish()


@pytest.mark.parametrize("may_have_watchdog", [True, False])
def test_only_a_device_that_may_have_a_watchdog_blames_it(monkeypatch, refusal, may_have_watchdog):
    monkeypatch.setattr(Hardware, "may_have_watchdog", may_have_watchdog)
    explain = get_context(None).explain
    assert ("watchdog" in str(explain("", refusal("INVALID_COMMAND_QUEUE")))) == may_have_watchdog
    assert "watchdog" not in str(explain("", refusal("INVALID_ARG_SIZE")))


def test_cutting_can_be_switched_off(laptop, monkeypatch):
    assert laptop.traits.has_watchdog
    monkeypatch.setenv("XPDISPATCH_OPENCL_DISABLE", "slices")
    assert not Context(laptop.device, laptop.hardware).traits.has_watchdog
