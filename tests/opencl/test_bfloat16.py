"""bfloat16: its casts, each family of kernels against float32, and its ways in and out."""

import pickle

import ml_dtypes
import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from tests.opencl.product_helpers import whole

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


def assert_rounded(got, exact):
    """Check that a result is bfloat16, and holds the exact one rounded once."""
    assert got.dtype == BFLOAT16
    expected = np.asarray(exact).astype(BFLOAT16)
    np.testing.assert_array_equal(np.asarray(got).astype("float32"), expected.astype("float32"))


def test_floats_round_to_nearest_even(xp, tier):
    upper = np.arange(0, 1 << 16, 3, dtype=np.uint32) << 16
    host = (upper[:, None] + np.uint32([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])).view(np.float32)
    with np.errstate(all="ignore"):
        assert_rounded(xp.astype(xp.asarray(host), xp.bfloat16), host)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64", "float64"])
def test_wide_numbers_round_once(xp, dtype):
    tie = 2**30 + 2**22  # In float32 its neighbours are ties too.
    sign = 1 if dtype[0] == "u" else -1
    x = xp.asarray([tie - 1, tie, tie + 1, sign * (tie + 1), 2**31 - 1], dtype=dtype)
    up = 2**30 + 2**23
    assert xp.astype(x, xp.bfloat16).tolist() == [2**30, 2**30, up, sign * up, 2**31]


@pytest.mark.parametrize("backend", ["numpy", "opencl"])
def test_it_is_a_float_that_promotes_as_float16_does(backend):
    xp = xpdispatch.get_namespace(backend=backend)
    x = xp.ones(2, dtype=xp.bfloat16)
    assert xp.isdtype(x.dtype, "real floating") and xp.finfo(x).eps == 2**-7
    assert xp.finfo(xp.bfloat16).max == (2 - 2**-7) * 2.0**127
    is_weak = backend == "opencl" or (x * 0.5).dtype == BFLOAT16  # Not before ml_dtypes 0.7.
    for other in (
        2,
        0.5 if is_weak else 1,
        xp.bfloat16(2),
        xp.ones(2, dtype=xp.int8),
        xp.ones(2, dtype=xp.bool),
    ):
        assert (x * other).dtype == (other - x).dtype == BFLOAT16
    for name in ("float16", "int16", "float32"):
        assert (x + xp.ones(2, dtype=name)).dtype == "float32"


def test_each_op_rounds(xp, tier):
    a, b = np.random.default_rng(0).normal(size=(2, 300)).astype(BFLOAT16)
    x, y = xp.asarray(a), xp.asarray(b)
    assert_rounded(
        xp.nextafter((x * y + 0.1) / y, x), np.nextafter((a * b + xp.bfloat16(0.1)) / b, a)
    )


@pytest.mark.parametrize("backend", ["numpy", "opencl"])
def test_sums_build_up_in_float32(backend):
    xp = xpdispatch.get_namespace(backend=backend)
    x = xp.ones((1000, 3), dtype=xp.bfloat16)
    assert_rounded(xp.sum(x, axis=0), [1000] * 3)
    assert_rounded(xp.sum(x, dtype=xp.bfloat16), 3000)
    assert_rounded(xp.mean(x, axis=0), [1] * 3)
    assert_rounded(xp.var(x, axis=0), [0] * 3)
    assert_rounded(xp.cumulative_sum(x[:, 0]), np.arange(1, 1001))
    assert xp.sum(x, dtype=xp.float32).dtype == "float32"


KERNELS = {
    "matmul": lambda xp, x: xp.reshape(x, (54, 400)) @ xp.reshape(x, (400, 54)),
    "conv": lambda xp, x: xp.nn.conv(x, x[:4, :, :3, :3], padding=1),
    "pool": lambda xp, x: xp.nn.avg_pool(x, 2),
    "scan": lambda xp, x: xp.cumulative_sum(xp.reshape(x, (3, -1)), axis=1),
    "sort": lambda xp, x: xp.sort(xp.reshape(x, (-1,))),
}


@pytest.mark.parametrize("name", KERNELS)
def test_kernels_round_once(xp, schedule, name):
    host = whole(np.random.default_rng(0), (6, 4, 30, 30))
    got = KERNELS[name](xp, xp.asarray(host.astype(BFLOAT16)))
    assert_rounded(got, KERNELS[name](xpdispatch.numpy, host))


def test_gradients_keep_the_dtype(xp):
    x = xp.asarray([1.0, -2.5], dtype=xp.bfloat16)
    assert_rounded(xpdispatch.grad(lambda x: (x * x).sum())(x), [2, -5])


def test_ways_in_and_out(xp):
    x = xp.asarray([0.1, -3e38, float("nan")], dtype="bfloat16")
    assert x.nbytes == 6 and str(x[:1]) == "[0.1]" and "dtype=bfloat16" in repr(x)

    class OnHost:
        def __dlpack__(self, **options):
            return x.__dlpack__(**{**options, "dl_device": (1, 0)})

        def __dlpack_device__(self):
            return 1, 0

    class OnDevice:
        __dlpack__, __dlpack_device__ = x.__dlpack__, x.__dlpack_device__

    for copy in (pickle.loads(pickle.dumps(x)), *map(xp.from_dlpack, (OnHost(), OnDevice()))):
        assert_rounded(copy, np.asarray(x))


def test_ml_dtypes_is_needed_only_for_bfloat16(run_python):
    result = run_python("""
        import sys
        import xpdispatch.numpy, xpdispatch.opencl as xp
        assert float(xp.sum(xp.ones(2, dtype=xp.float16))) == 2 and "ml_dtypes" not in sys.modules
        sys.modules["ml_dtypes"] = None
        assert not hasattr(xpdispatch.numpy, "bfloat16")
        try:
            xp.bfloat16
        except AttributeError as error:
            print(error)
    """)
    assert "xpdispatch[bfloat16]" in result.stdout


def test_no_race_and_no_stray_access(under_oclgrind):
    program = "assert xp.cumulative_sum(xp.ones(203, dtype=xp.bfloat16))[-1] == 203"
    under_oclgrind(program, "halves")
