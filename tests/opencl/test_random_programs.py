"""Random programs of ops, views, writes and reductions give NumPy's values on every path.

The long mode is set by the environment: RANDOM_PROGRAMS and RANDOM_PROGRAMS_SPECIALISED are the
numbers of programs, and RANDOM_PROGRAMS_SEED is the first seed.
"""

import os

import numpy as np

import xpdispatch
import xpdispatch.numpy
from tests.opencl.random_programs import run_program, write_program

FIRST = int(os.environ.get("RANDOM_PROGRAMS_SEED", 0))
GENERIC = range(FIRST, FIRST + int(os.environ.get("RANDOM_PROGRAMS", 300)))
SPECIALISED = range(FIRST, FIRST + int(os.environ.get("RANDOM_PROGRAMS_SPECIALISED", 5)))


def check(xp, seed):
    """Run one program, compare it with NumPy, and return its text and what it read."""
    text = write_program(seed, fp64="float64" in xp.__array_namespace_info__().dtypes())
    message = f"seed {seed}:\n{text}"
    try:
        readings = run_program(text, xp)
    except Exception as error:
        error.add_note(message)
        raise
    wanted = run_program(text, xpdispatch.numpy)
    for i, ((got, is_exact), (want, _)) in enumerate(zip(readings, wanted, strict=True)):
        note = f"reading {i} of {message}"
        if is_exact:
            np.testing.assert_array_equal(got, want, strict=True, err_msg=note)
        else:
            np.testing.assert_allclose(got, want, rtol=2e-4, atol=1e-6, strict=True, err_msg=note)
    return message, [got for got, _ in readings]


def test_generic_tier_matches_numpy(xp, schedule, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
    for seed in GENERIC:
        check(xp, seed)


def test_specialised_tier_matches_numpy_and_the_generic_bits(xp, schedule, monkeypatch):
    for seed in SPECIALISED:
        monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "generic")
        _, generic = check(xp, seed)
        monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", "specialised")
        message, specialised = check(xp, seed)
        for a, b in zip(generic, specialised, strict=True):
            numbers = a == a  # A NaN's payload is no part of the promise.
            assert a[numbers].tobytes() == b[numbers].tobytes(), message
