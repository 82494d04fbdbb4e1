"""A driver that takes smaller groups of a built kernel than its device reports, as Mali's does."""

import dataclasses
from math import prod
from types import SimpleNamespace

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from tests.opencl.families import FAMILIES, MATRIX, UNRUN, assert_close, plan, results_of
from xpdispatch.backends.opencl.runtime import GroupTooLargeError, Kernel, connection, get_context


@pytest.fixture
def limit_groups(monkeypatch, refusal):
    """Start from the device's own limit, and return what makes the driver refuse groups."""
    context, enqueue = get_context(None), Kernel._set_and_enqueue
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "gpu")

    def limit(items):
        refused = []

        def limited(kernel, *call):
            if prod(call[-1]) > items:
                refused.append(kernel.name)
                raise refusal("INVALID_WORK_GROUP_SIZE")
            enqueue(kernel, *call)

        monkeypatch.setattr(Kernel, "_set_and_enqueue", limited)
        monkeypatch.setattr(connection, "group_excess", lambda *_: items)
        return refused

    with context.assuming(dataclasses.replace(context.traits, ptx=0)):
        yield limit


# Each limit costs a build of every kernel, so at 128 most families are only planned, below.
@pytest.mark.parametrize(
    ("family", "items"),
    [*((name, 64) for name in FAMILIES), *((name, 128) for name in ("fused", "scans", "fft"))],
)
def test_every_family_plans_again(xp, limit_groups, monkeypatch, request, family, items):
    if items == 64:  # Such a GPU has one, and its tests need the same builds.
        request.getfixturevalue("watchdog")
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", FAMILIES[family][0])
    refused = limit_groups(items)
    assert_close(results_of(family, xp), results_of(family, xpdispatch.numpy))
    assert len(refused) == 1


@pytest.mark.parametrize("items", [128, 64])
@pytest.mark.parametrize("family", FAMILIES | UNRUN)
def test_every_family_is_planned_within_the_limit(family, items):
    groups = []

    def launch(label, size, group, *_):
        groups.append(prod(group))
        if groups[-1] > items:
            raise GroupTooLargeError(label, items)

    device = {"schedule": "gpu", "ptx": 0, "max_work_group": 1024, "local_memory": 32 << 10}
    plan(family, device, lambda name, *_, **__: SimpleNamespace(name=name, launch=launch))
    # A shared launch may be refused in the middle of a plan, which is then refused as well.
    assert groups[-1] <= items and sum(group > items for group in groups) <= 2


def test_a_refusal_between_two_writes_repeats_neither(xp, limit_groups, specialised):
    x, y = xp.asarray(MATRIX), xp.asarray(MATRIX)
    x[1:] += 1
    xpdispatch.evaluate(x)
    x[1:] += 1
    y[:, 0] += xp.sum(x, axis=1)
    refused = limit_groups(128)
    xpdispatch.evaluate(x, y)
    np.testing.assert_array_equal(x[1:], MATRIX[1:] + 1 + 1)
    assert_close([y[:, 0]], [MATRIX[:, 0] + np.sum(np.asarray(x), axis=1)])
    assert refused


@pytest.mark.filterwarnings("error")
def test_a_function_whose_first_recording_is_refused_is_still_replayed(xp, limit_groups):
    x, refused = xp.asarray(MATRIX), limit_groups(128)
    scan = xpdispatch.compile(lambda x: xp.cumulative_sum(x, axis=0))
    with xpdispatch.profile() as profile:
        results = [scan(x) for _ in range(5)]
    assert_close(results, [np.cumsum(MATRIX, axis=0)] * 5)
    assert refused and profile.replays


def test_a_users_own_group_raises_and_narrows_nothing(xp, limit_groups):
    x, traits = xp.asarray(np.zeros(256, "i4")), get_context(None).traits
    place = xp.kernel("kernel void place(global int *x) { x[get_global_id(0)] = 1; }", "place")
    limit_groups(128)
    with pytest.raises(RuntimeError, match=r"place: .* takes 128 work-items. Give a smaller local"):
        place(x, global_size=256, local_size=256)
    assert get_context(None).traits is traits


def test_a_kernel_that_no_plan_can_shrink_raises(xp, limit_groups, specialised, monkeypatch):
    y = xp.asarray(MATRIX) + 1
    limit_groups(64)
    monkeypatch.setattr(connection, "group_excess", lambda *_: 128)
    with pytest.raises(RuntimeError, match=r"add: kernel 'fused' .* the group is too large"):
        np.asarray(y)
