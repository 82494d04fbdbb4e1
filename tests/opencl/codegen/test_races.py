"""Fused kernels and products, in both tiers and as steps, under Oclgrind."""

PROGRAM = """
import os
import numpy as np
import xpdispatch.numpy
from benchmarks import workloads
from xpdispatch.backends.opencl.codegen import schedule
from xpdispatch.backends.opencl.ops import reductions

def in_place(xp, x, y):
    x[1:] -= xp.max(x[1:], axis=-1, keepdims=True)
    x[:, 0] += xp.sum(y, axis=1)
    return x

for tier in ("auto", "generic", "specialised"):
    os.environ["XPDISPATCH_OPENCL_TIER"] = tier
    for function, *shapes in [
        (workloads.gelu, (131,)),
        (workloads.softmax, (3, 301)),
        (workloads.softmax, (2, 1200)),
        (lambda xp, x: xp.sum(x[1:], axis=(0, 2)), (9, 3, 20)),
        (workloads.layer_norm, (11, 21), (21,)),
        (workloads.distances, (5, 3), (7, 3)),
        (lambda xp, x: xp.sum(x[::-1] * 2), (9001,)),
        (lambda xp, x: xp.min(x, axis=0), (301, 9)),
        (lambda xp, a, b: a + b.T, (17, 19), (19, 17)),
        (lambda xp, a, *rest: sum((b.T for b in rest), a), (17, 19), *[(19, 17)] * 5),
        (lambda xp, a, b: a[:, ::2] @ b[::2] - a[0] @ b, (5, 300), (300, 3)),
        (in_place, (5, 70), (5, 40)),
        (lambda xp, a, b, c: xp.maximum(a @ b + c, 0), (9, 11), (11, 13), (13,)),
        (lambda xp, x, w: workloads.conv(xp, x, w) * x, (2, 2, 5, 5), (2, 2, 3, 3)),
    ]:
        host = [np.random.default_rng(0).random(shape, np.float32) for shape in shapes]
        got = np.asarray(function(xp, *map(xp.asarray, host)))
        np.testing.assert_allclose(got, function(xpdispatch.numpy, *host), rtol=1e-4, atol=1e-5)

a, b = np.arange(-32768, 32768, 771, np.int16), np.arange(-85, 87, 2, np.int16)
np.testing.assert_array_equal(np.asarray(xp.asarray(a) // xp.asarray(b) % 7), a // b % 7)

# The one-pass variance and the copy of a much-read operand, at sizes that can be simulated.
reductions.MAX_TEMPORARY = schedule._REPACKED_SIZE = 0
x = np.random.default_rng(0).random((1400, 12), np.float32)
np.testing.assert_allclose(np.asarray(xp.var(xp.asarray(x), axis=0)), x.var(0), rtol=1e-4)
got = workloads.distances(xp, xp.asarray(x[:33]), xp.asarray(x[:9]))
np.testing.assert_allclose(np.asarray(got), workloads.distances(np, x[:33], x[:9]), rtol=1e-5)
"""


def test_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(PROGRAM, "codegen/**/*")
