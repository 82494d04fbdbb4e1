"""The portable GPU schedule of GEMM and conv, under Oclgrind's memory and race checks."""

PROGRAM = """
import os
import numpy as np
import xpdispatch.numpy

os.environ["XPDISPATCH_OPENCL_TIER"] = "specialised"
rng = np.random.default_rng(0)

def check(function, *shapes, dtype="float32"):
    host = [rng.integers(-3, 4, shape).astype(dtype) for shape in shapes]
    got = function(xp, *map(xp.asarray, host))
    np.testing.assert_array_equal(got, function(xpdispatch.numpy, *host), strict=True)

for dtype in ("float32", "float64"):
    check(lambda m, a, b: a @ b, (70, 19), (19, 67), dtype=dtype)
    check(lambda m, a, b: a.T @ b.T, (21, 33), (35, 21), dtype=dtype)
check(lambda m, a, b, c, d: a @ b - c.T @ d, (20, 9), (9, 35), (37, 20), (37, 35))
check(lambda m, a, b: a @ b, (3, 70), (70, 5))
check(lambda m, a, b: a @ b, (7, 300), (300,))
check(lambda m, a, b: a @ b, (9001,), (9001,))
check(lambda m, a, b: a @ b, (2, 9001), (9001, 3))
check(lambda m, x, w: m.nn.conv(x, w, padding=1), (1, 3, 7, 9), (33, 3, 3, 3))

def spoilt(m, grad, w):
    w[0, 0, 0, 0] = np.nan
    return m.nn.conv_grad_input(grad, w, (2, w.shape[1], 4, 5), padding=1)

for channels in (1, 17):
    check(spoilt, (2, 3, 4, 5), (3, channels, 3, 3))
"""


def test_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(PROGRAM, "gemm/*")
