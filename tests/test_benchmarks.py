"""The benchmarks judge rightly, and refuse a wrong result. Nothing here depends on a time."""

import json

import numpy as np
import pytest

import xpdispatch.opencl
from benchmarks import chart, workloads
from benchmarks.harness import contests, crew, marks, peers
from benchmarks.survey import arrays, report, rivals, trials, uses, variants
from xpdispatch.ops.table import OPS

KINDS = ["bool", "int32", "uint8", "complex64"]
FIXED_SIZE = """apply_along_axis broadcast_shapes frombuffer fromfunction fromiter isdtype
    issubdtype poly promote_types random.seed roots x.__index__"""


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


def test_the_chart_shows_each_family_of_the_survey_with_its_worst_op(tmp_path):
    def line(op, theirs, **others):
        times = {"ours": 1, "CuPy": theirs, "PyTorch": 9}
        trial = trials.Trial(op, "", 1, "", (), **{"launches": 1, "times": times, **others})
        return json.dumps(report.record(trial, "a card")) + "\n"

    left_out = line("tan", 1e-3, launches=0) + line("exp", 1e-3, failure="a wrong result")
    (tmp_path / "survey.jsonl").write_text(line("sin", 8) + line("cos", 1 / 32) + left_out)
    run = run_of(sort=[{"ours": 4, "CuPy": 3}])
    chart.draw(run, tmp_path / "run.svg", tmp_path / "survey.jsonl")
    text = (tmp_path / "run.svg").read_text()
    assert all(f">{each}<" in text for each in ("0.75", "elementwise (2)", "0.50", "cos 0.03"))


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


def trial(op, device="numpy"):
    return trials.Trial(op, "0", 0, device, ("NumPy",))


@pytest.mark.filterwarnings("ignore")
def test_the_survey_has_a_variant_of_every_op_and_a_large_one_of_each_that_can_grow():
    assert {name for name, op in OPS.items() if op.is_public} < set(uses.names())
    names = [name for name in uses.names() if not uses.is_host_work(name)]
    fixed = [name for name in names if not variants.draw(name, "0", 10**6, ["float32", *KINDS])]
    assert set(fixed) == set(FIXED_SIZE.split())


def test_a_seed_decides_a_variant_and_its_size():
    drawn = [variants.draw("sum", str(seed), 10**5, ["float32", *KINDS]) for seed in range(40)]
    assert drawn[0] == variants.draw("sum", "0", 10**5, ["float32", *KINDS])
    assert all(0.7e5 < x.bound(x.arrays()).args[0].size < 1.4e5 for x in drawn)
    assert {x.interface for x in drawn} == {"function", "method", "numpy"}
    assert {x.layout for x in drawn} == {"dense", "transposed"}
    assert {dict(x.keywords)["axis"] for x in drawn} == {0, -1, None}


def test_large_arguments_are_the_same_on_every_device():
    variant = variants.Variant("abs", 0, "float32", "transposed", sizes={"m": 300, "n": 401})
    ours, theirs = (variant.arrays(device)("mn") for device in ("opencl", "numpy"))
    assert theirs.size > arrays._LARGEST_UPLOAD and theirs.flags.f_contiguous
    np.testing.assert_array_equal(np.asarray(ours), theirs)
    assert len(np.unique(theirs)) > 0.98 * theirs.size


def test_the_survey_refuses_a_wrong_result(monkeypatch):
    assert trial("nn.relu", "opencl").prepare().measure().times.keys() == {"ours", "NumPy*"}
    monkeypatch.setattr(xpdispatch.opencl.nn, "relu", abs)
    assert trial("nn.relu", "opencl").prepare().failure == "a wrong result"


def test_a_peer_counts_only_if_it_gives_the_result(monkeypatch):
    def candidates(*functions):
        monkeypatch.setattr(rivals, "candidates", lambda *_: [("NumPy", f) for f in functions])

    candidates(np.sin, np.add, np.cos)
    assert trial("cos").prepare().choices == {"NumPy": 2}
    candidates(np.add)
    assert trial("cos").prepare().omission == "has no peer"


def test_the_survey_puts_the_worst_first_and_sums_up_each_family():
    def row(op, theirs):
        times = {"ours": 1, "CuPy": theirs, "PyTorch": 9}
        return trials.Trial(op, "", 1, "", ("CuPy",), text=op, launches=1, times=times)

    lines = list(report.lines([row("sin", 8), row("sort", 1), row("cos", 1 / 8)]))
    assert [line.split("`")[1] for line in lines[3:6]] == ["cos", "sort", "sin"]
    assert "| elementwise | 2 | 1.00 | 1 | 0.12 `cos` |  |" in lines
