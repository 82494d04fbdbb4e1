"""A sample of `make downstream`, and the way it counts."""

from pathlib import Path

import pytest

from tools.downstream import results
from tools.downstream.report import report
from tools.downstream.results import BASELINE, OPENCL, Result

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("library", "files", "least"),
    [
        ("sklearn", ["preprocessing/tests/test_label", "cluster/tests/test_supervised"], 20),
        ("scipy", ["stats/tests/test_variation", "special/tests/test_logsumexp"], 150),
    ],
)
def test_a_sample_of_the_librarys_own_tests_passes(run_python, tmp_path, library, files, least):
    command = ["-m", "tools.downstream", library, "--results", tmp_path, "--files", *files]
    run_python(command, PYTHONPATH=ROOT)
    found = results.read(tmp_path / f"{library}-{OPENCL}.jsonl").values()
    assert not [result for result in found if result.is_failure or result.fallbacks]
    assert sum(result.outcome == "passed" for result in found) >= least


def test_array_api_extras_source_is_asked_for(run_python):
    message = run_python(["-m", "tools.downstream"], status=2, PYTHONPATH=ROOT).stderr
    assert "make downstream ARRAY_API_EXTRA=" in message


def outcomes(backend, *listed, cpu_only=()):
    named = (
        Result(f"scipy/stats/test.py::test[{i}-{backend}]", outcome, cpu_only=i in cpu_only)
        for i, outcome in enumerate(listed)
    )
    return {result.test: result for result in named}


@pytest.mark.parametrize("outcome", ["skipped", "xfailed", "failed", "crashed"])
def test_only_a_pass_counts_against_the_baseline(outcome):
    ours, baseline = outcomes(OPENCL, "passed", outcome), outcomes(BASELINE, "passed", "passed")
    assert not report("scipy", ours, baseline)[1]
    assert report("scipy", ours, outcomes(BASELINE, "passed", "skipped"))[1]


def test_cpu_only_tests_are_counted_apart():
    ours = outcomes(OPENCL, "failed", *["passed"] * 200, cpu_only=range(1, 201))
    text, is_met = report("scipy", ours, outcomes(BASELINE, *["passed"] * 201))
    assert not is_met
    assert "scipy, cpu_only 200 200 0" in " ".join(text.split())


def test_a_run_in_which_nothing_passed_is_no_success():
    assert not report("sklearn", outcomes(OPENCL, "skipped"))[1]
