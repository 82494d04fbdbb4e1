import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
sys.path.append(str(EXAMPLES))  # The examples import each other by name.


@pytest.fixture
def run_example(run_python):
    """Run an example as a user would, with any trip through NumPy an error."""

    def run(name, *arguments, **options):
        script = EXAMPLES / f"{name}.py"
        return run_python([script, *arguments], XPDISPATCH_FALLBACK="error", **options)

    return run


@pytest.fixture
def refusal(run_example):
    """Return the one line with which an example refuses its arguments."""

    def run(name, *arguments):
        (line,) = run_example(name, "--device", "numpy", *arguments, status=1).stderr.splitlines()
        assert line.startswith(f"{name}: ")
        return line

    return run
