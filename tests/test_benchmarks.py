"""The benchmarks judge rightly, and refuse a wrong result. Nothing here depends on a time."""

import numpy as np
import pytest

import xpdispatch.opencl
from benchmarks import chart, workloads
from benchmarks.harness import contests, crew, marks, peers


def run_of(**times):
    results = [crew.Result(work, times=each) for work, many in times.items() for each in many]
    return marks.Run("a card", True, results)


def test_a_mark_is_judged_by_the_best_peer_on_the_worst_shape():
    run = run_of(
        sort=[{"ours": 2, "CuPy": 4, "jax.jit": 3}, {"ours": 5, "CuPy": 2, "jax.jit": 9}],
        lstm=[{"ours": 1, "CuPy": 3, "jax.jit": 0.5}],
        scan=[{"ours": 1, "NumPy": 50}],
    )
    assert list(run.standings().values()) == [
        ("sort", "jax.jit", [1.5, 0.4], 0.5),
        ("lstm", "CuPy", [3], 2),
        ("scan", "NumPy", [50], None),
    ]
    assert list(marks.report(run))[-2:] == [
        "1 of 2 speed marks hold on every shape.",
        "Missed: sort.",
    ]


def test_the_mean_needs_all_seven():
    times = {work: [{"ours": 1, "CuPy": 2**i}] for i, work in enumerate(marks.FUSED)}
    run = run_of(**times)
    assert run.standings()[marks.MEAN].ratios == pytest.approx([8])
    run.results.append(crew.Result("adam", failure="AssertionError"))
    assert not {marks.MEAN, "adam"} & set(run.standings())
    assert list(marks.report(run))[-1] == "Failed: adam: AssertionError"


def test_the_chart_is_drawn_from_saved_figures(tmp_path):
    run_of(sort=[{"ours": 4, "CuPy": 3}]).save(tmp_path / "run.json")
    chart.draw(marks.Run.load(tmp_path / "run.json"), tmp_path / "run.svg")
    assert ">0.75<" in (tmp_path / "run.svg").read_text()


def test_nearby_shapes_are_seeded_and_differ():
    for workload in workloads.workloads(on_gpu=True).values():
        assert workload.shapes(1) == workload.shapes(1)
        assert len({str(workload.shapes(seed)) for seed in range(4)}) == 4


def test_every_library_gets_the_same_uniform_inputs():
    ours = np.asarray(contests.uniform(peers.our_peer(xpdispatch.opencl), (300, 700), 1))
    np.testing.assert_array_equal(ours, contests.uniform(peers.numpy_peer(), (300, 700), 1))
    counts, _ = np.histogram(ours, 10, (-1, 1))
    np.testing.assert_allclose(counts, ours.size / 10, rtol=0.05)


def test_a_wrong_result_is_refused():
    def contest(error):
        def function(xp, x):
            return x + error * (xp is xpdispatch.opencl)

        workload = workloads.Workload(function, (50,), lambda n: [(n,)])
        return contests.WorkloadContest("work", "", workload, 0, on_gpu=False)

    contest(0).prepare(xpdispatch.opencl)
    with pytest.raises(AssertionError, match="off by"):
        contest(1e-3).prepare(xpdispatch.opencl)
