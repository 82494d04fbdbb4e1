"""Elementwise kernels on narrow, wide, ragged and transposed arrays, which have their own loops."""

import numpy as np
import pytest

import xpdispatch.opencl
from xpdispatch.backends.opencl.codegen import schedule as scheduling
from xpdispatch.backends.opencl.codegen import unrolling


def in_place(xp, a, b):
    a[1:, 3:] += b[1:, 3:]
    return a


def nested(xp, a, b):
    """Only some vectors need each costly side. The sides share work, and one of them divides."""
    shared = a // b
    inner = xp.where(b > 35, shared % 7 // b, a % b // 3)
    return xp.where(a > 35, inner, xp.where(a < -38, shared // 5 % b, a))


CASES = {
    "ranges": ("int32", (2501,), nested),
    "narrow": ("uint8", (2501,), lambda xp, a, b: xp.minimum(a, b)),
    "narrow, shifted": ("int8", (2501,), lambda xp, a, b: a[1:] - b[:-1]),
    "narrow, ragged": ("int16", (3, 1101), lambda xp, a, b: a < b[0]),
    "narrow, in place": ("int8", (3, 1103), in_place),
    "ragged, masked": ("float32", (5, 301), lambda xp, a, b: xp.roll(a, 37, axis=1) + b),
    "wide, indexed": ("int64", (2, 150), lambda xp, a, b: xp.take(a, b[0] + 40, axis=1)[:, ::-1]),
    "complex": ("complex64", (3, 131), lambda xp, a, b: a * b[0]),
    "pairs": ("float32", (333,), lambda xp, a, b: xp.stack([a, b], axis=-1)),
    "repeated": ("int16", (333, 1), lambda xp, a, b: a * b[:3, 0]),
    "turned bytes": ("int8", (131, 147), lambda xp, a, b: a.T + b.T),
    "turned halves": ("float16", (131, 147), lambda xp, a, b: b[:, 0] > a.T),
    "turned longs": ("int64", (21, 35), lambda xp, a, b: a.T[::-1] + 1),
    "turned complex": ("complex64", (35, 21), lambda xp, a, b: -a.T),
    "turned, joined": ("int8", (37, 141), lambda xp, a, b: xp.concat([a.T, b[:20].T], axis=1)),
    "turned, rolled": ("complex64", (45, 50), lambda xp, a, b: xp.roll(a.T[::-1], 21, axis=0)),
    "turned, padded": ("float32", (35, 53), lambda xp, a, b: xp.pad(a.T, (18, 3), mode="reflect")),
}


def check(xp, name):
    dtype, shape, function = CASES[name]
    real, imag = np.random.default_rng(0).integers(-40, 40, (2, 2, *shape))
    host = (real + 1j * imag if "complex" in dtype else real).astype(dtype)
    got = np.asarray(function(xp, *map(xp.asarray, host)))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(got, function(np, *host), strict=True, err_msg=name)


@pytest.mark.parametrize("name", CASES)
def test_elements_reach_their_places(name, specialised, monkeypatch):
    monkeypatch.setattr(scheduling, "_RUNS_SIZE", 0)
    monkeypatch.setattr(unrolling, "_MUCH_WORK", 0)
    check(xpdispatch.opencl, name)


PROGRAM = """
import os
from tests.opencl.codegen.test_layouts import CASES, check, scheduling, unrolling

os.environ["XPDISPATCH_OPENCL_TIER"] = "specialised"
scheduling._RUNS_SIZE = unrolling._MUCH_WORK = 0
for name in CASES:
    check(xp, name)
"""


def test_a_gpu_has_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(PROGRAM, group=256)
