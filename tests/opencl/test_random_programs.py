"""Random programs of ops, views, writes, reductions and scans give NumPy's values on every path.

`many_programs.py` is the long mode.
"""

import os
import sys

import pytest

from tests.opencl.random_programs import check, write_program

# `check` sets the tier, and this fixture puts the variable back.
pytestmark = pytest.mark.usefixtures("specialised")


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_generic_tier_matches_numpy(xp, schedule, first):
    for seed in range(first, first + 100):
        check(xp, seed, [schedule], ["generic"])


@pytest.mark.parametrize("first", range(300, 600, 100))
def test_shared_launches_match_numpy(xp, schedule, first):
    for seed in range(first, first + 100):
        check(xp, seed, [schedule], ["auto"])


def test_specialised_tier_matches_numpy_and_the_generic_bits(xp, schedule):
    for seed in range(5):
        check(xp, seed, [schedule], ["generic", "specialised"])


@pytest.mark.parametrize("first", range(0, 320, 40))
def test_simulated_specialised_tier_matches_numpy(oclgrind, run_python, pytestconfig, first):
    """Oclgrind builds in milliseconds, so it can afford the programs that a real driver cannot."""
    options = [40, "--first", first, "--tier", "specialised", "--jobs", 1]
    result = run_python(
        ["-m", "tests.opencl.many_programs", *options],
        # Oclgrind 21.10 miscomputes some optimised vector code.
        launcher=[*oclgrind, "--build-options", "-cl-opt-disable"],
        PYTHONPATH=pytestconfig.rootpath,
        XPDISPATCH_CACHE_DIR=None,  # The run's cache holds programs that it has optimised.
        XPDISPATCH_DEVICE=None,
    )
    assert "40 programs, 0 failed" in result.stdout


def test_the_long_mode_counts_its_programs(run_python, pytestconfig):
    options = [60, "--jobs", 2]
    command = ["-m", "tests.opencl.many_programs", *options]
    result = run_python(
        command, PYTHONPATH=os.pathsep.join([str(pytestconfig.rootpath), *sys.path])
    )
    assert "60 programs, 0 failed" in result.stdout


def test_programs_scan_pending_inputs():
    texts = [write_program(seed).text for seed in range(20)]
    assert sum("cumulative_sum(small(" in text for text in texts) >= 2
