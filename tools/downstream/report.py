"""Counts results into a table. Only a test that ran and passed counts as a pass."""

from collections import Counter

from tools.downstream.results import BASELINE, OPENCL

SCIPY_SHARE = 0.99
"""Of the tests that pass on the baseline, the share that must pass on OpenCL arrays."""

IMPOSSIBLE = {
    f"tests/main/test_set.py::TestNUnique::test_delegates[{OPENCL}]": (
        "it wants a library that array-api-extra knows by name, and is skipped on array-api-strict"
    ),
}
"""Tests that no other backend could pass. They count as failures, but do not fail the run."""

_OUTCOMES = ("passed", "failed", "crashed", "skipped", "xfailed")


def _row(label, results):
    counts = Counter(result.outcome for result in results)
    return f"{label:<44}{len(results):>7}" + "".join(f"{counts[name]:>9}" for name in _OUTCOMES)


def _groups(ours, baseline):
    """Return the results that are judged, and the others by why they are apart."""
    if baseline is None:
        return list(ours.values()), {}
    passed = {r.test.replace(BASELINE, OPENCL) for r in baseline.values() if r.outcome == "passed"}
    common = [result for result in ours.values() if result.test in passed]
    return [result for result in common if not result.cpu_only], {
        "cpu_only": [result for result in common if result.cpu_only],
        f"no pass on {BASELINE}": [result for result in ours.values() if result.test not in passed],
    }


def report(name, ours, baseline=None):
    """Return a library's report, and whether it meets its mark.

    With a baseline, the mark is `SCIPY_SHARE` of the tests that pass on it and do not go through
    the host. Without, it is that no test fails but the `IMPOSSIBLE`.
    """
    judged, apart = _groups(ours, baseline)
    lines = [f"{'':<44}{'tests':>7}" + "".join(f"{outcome:>9}" for outcome in _OUTCOMES)]
    lines.append(_row(name, judged))
    for part in sorted({_part(result) for result in judged}):
        lines.append(_row(f"  {part}", [result for result in judged if _part(result) == part]))
    lines += [_row(f"{name}, {why}", results) for why, results in apart.items()]

    fallbacks = Counter(op for result in ours.values() for op in result.fallbacks)
    if fallbacks:
        listed = ", ".join(f"{op} ({count})" for op, count in fallbacks.most_common())
        lines.append(f"Host fallbacks (tests): {listed}")
    for label, results in {"FAILED": judged, **apart}.items():
        lines += [f"{label}: {r.test}: {_cause(r)}" for r in results if r.is_failure]

    passes = sum(result.outcome == "passed" for result in judged)
    if baseline is None:
        is_met = not any(result.is_failure and result.test not in IMPOSSIBLE for result in judged)
    else:
        is_met = passes >= SCIPY_SHARE * len(judged)
    return "\n".join(lines), is_met and passes > 0


def _cause(result):
    if result.test in IMPOSSIBLE:
        return f"expected: {IMPOSSIBLE[result.test]}"
    return " ".join(result.cause.split())[:160]


def _part(result):
    return result.test.split("::")[0].split("/")[1]
