"""Checks of cut-offs, ranks and formulas in narrow dtypes, for the tests of any backend."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import xpdispatch
from tests.core import nn_cases


def call(device, function, *args):
    """Run `function(xp, *args)` on a device, from and to NumPy arrays."""
    with xpdispatch.use_device(device) as xp, xpdispatch.fallback("error"):
        result = function(xp, *xpdispatch.to_device(args, device))
    return np.asarray(xpdispatch.to_device(result, "numpy"))


def check_quantiles(device, method):
    x = np.arange(21, dtype="float16")
    for dtype in ("float16", "float32"):
        q = np.linspace(0, 1, 21).astype(dtype)
        for name in ("quantile", "nanquantile"):
            want = getattr(np, name)(x, q, method=method)
            for function in (
                lambda xp, x, moved, name=name: getattr(xp, name)(x, moved, method=method),
                lambda xp, x, _, name=name, q=q: getattr(xp, name)(x, q, method=method),
            ):
                got = call(device, function, x, q)
                assert_allclose(got, want, 2 * np.finfo(want.dtype).eps, strict=True)


def check_python_numbers_in_searches(device):
    near = [0, 0.1, 0.3, 2, 2**24, 2**24 + 1, 2**24 + 2]
    numbers = [*near, 1e-50, -1e-50, 2.5, 2.0**24 + 1, 1e300, -1e300, 2**40, np.nan, np.inf]
    with np.errstate(over="ignore"):
        arrays = [np.array(near).astype(dtype) for dtype in ("float16", "float32", "int32")]
    for x in arrays:
        for number in numbers:
            for function in (
                lambda xp, x, k: xp.searchsorted(x, k),
                lambda xp, x, k: xp.searchsorted(x, k, side="right"),
                lambda xp, x, k: xp.isin(x, k),
                lambda xp, x, k: xp.isin(k, x),
            ):
                got = call(device, function, x, number)
                assert_array_equal(got, function(np, x, number), f"{number} in {x.dtype}")


def check_float16_rank(device):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(20, 6, 2)) @ rng.normal(size=(20, 2, 5))).astype("float16")
    assert (call(device, lambda xp, x: xp.linalg.matrix_rank(x), x) == 2).all()
    want = np.linalg.pinv(x.astype(float), rtol=1e-3)
    assert_allclose(call(device, lambda xp, x: xp.linalg.pinv(x), x), want, atol=2e-3)


def check_cut_off_below_single_precision(device):
    x = np.float32([np.outer([1, 2, 7], [3, 5, 11]) + np.outer([4, 1, 3], [1, 9, 2])])
    for rtol in (1e-12, np.float32([1e-12])):
        assert call(device, lambda xp, x, r: xp.linalg.matrix_rank(x, rtol=r), x, rtol) == 2
        got = call(device, lambda xp, x, r: xp.linalg.pinv(x, rtol=r), x, rtol)
        assert_allclose(got, np.linalg.pinv(x, rtol=rtol), atol=1e-7, strict=True)


def check_batch_norm_grad_far_from_zero(device, shape):
    rng = np.random.default_rng(0)
    x, grad = (rng.normal(mean, 1, shape).astype("float32") for mean in (1000, 1))
    got, want = (
        nn_cases.call(where, "batch_norm_grad", *arrays, None, None, training=True)
        for where, arrays in [(device, (grad, x)), ("numpy", (grad.astype(float), x.astype(float)))]
    )
    for ours, exact in zip(got, want, strict=True):
        assert_allclose(ours, exact, rtol=0, atol=2e-5 * abs(exact).max())
