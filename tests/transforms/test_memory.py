"""A recording reuses and frees buffers, and loses no work by it."""

import posixpath

import numpy as np

import xpdispatch
from tests.transforms.helpers import same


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


def test_memory_pressure_takes_no_work_out_of_a_recording(run_python):
    run_python(
        """
        import numpy as np, xpdispatch, xpdispatch.opencl as xp
        totals = [xp.zeros(1 << 15) for _ in range(8)]
        for total in totals:
            total[1:] = 1  # These writes are done while the recording is paused.

        @xpdispatch.compile
        def step(x):
            # Each sum is pending, and holds a large dead input, when its total is first touched.
            sums = [xp.sum(xp.cumulative_sum(x)) for _ in totals]
            for total, value in zip(totals, sums):
                total += value

        with xpdispatch.profile() as counts:
            for value in (0, 1, 2):
                step(xp.full(1 << 17, float(value)))
        assert [float(total[0]) for total in totals] == [3 * sum(range(1, 1 + (1 << 17)))] * 8
        assert counts.replays == 2
        """,
        XPDISPATCH_OPENCL_MEMORY_LIMIT="32MiB",
    )


def test_two_recordings_agree_whatever_small_work_came_before(xp, monkeypatch):
    monkeypatch.delenv("XPDISPATCH_OPENCL_TIER")

    @xpdispatch.compile
    def f(x):
        return x * len(posixpath.basename("a/bc")) + 1  # Such a library makes it record twice.

    x = xp.asarray(np.arange(5.0))
    with xpdispatch.profile() as counts:
        for size in (100, 200, 300):
            y = xp.asarray(np.ones(size)) + 1
            xpdispatch.evaluate(xp.sort(y))  # This moves y out of the scratch memory.
            same(f(x), 2 * np.arange(5.0) + 1)
    assert (counts.recordings, counts.replays) == (2, 1)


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
