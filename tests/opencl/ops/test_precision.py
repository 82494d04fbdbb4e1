"""Cut-offs, ranks and composed formulas in dtypes narrower than float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import xpdispatch
from tests.core import precision_cases


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "inverted_cdf"])
def test_a_narrow_q_has_numpys_ranks(method):
    precision_cases.check_quantiles("opencl", method)


def test_searches_compare_python_numbers_exactly():
    precision_cases.check_python_numbers_in_searches("opencl")


def test_a_search_for_a_float_replays(xp):
    host = np.float32([0.1, 0.2, 0.7])
    x, search = xp.asarray(host), xpdispatch.compile(lambda x, key: xp.searchsorted(x, key))
    with xpdispatch.profile() as counts:
        for key in (0.1, 0.2, 0.7, 0.5, 0.3):
            assert int(search(x, key)) == np.searchsorted(host, key)
    assert counts.replays >= 3


def test_float16s_rounding_adds_no_rank():
    precision_cases.check_float16_rank("opencl")


def test_a_cut_off_below_single_precision():
    precision_cases.check_cut_off_below_single_precision("opencl")


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_numpys_pinv_tells_small_values_from_noise(xp, dtype):
    x = np.array([np.arange(2, 11).reshape(3, 3), np.diag([1, 1e-9, 0])], dtype)
    assert_allclose(np.linalg.pinv(xp.asarray(x)).tolist(), np.linalg.pinv(x), 1e-6, 1e-6)


def test_numpys_functions_without_fp64(run_python):
    program = """
        import numpy as np, xpdispatch.opencl as xp
        x = np.arange(2, 11, dtype="float32").reshape(3, 3)
        got = np.asarray(np.linalg.pinv(xp.asarray(x)))
        np.testing.assert_allclose(got, np.linalg.pinv(x), atol=1e-5)
        x = xp.asarray([0.1, 0.7], dtype="float32")
        assert np.searchsorted(x, 0.7) == 2 and not np.isin(x, 0.1).any()
    """
    run_python(program, XPDISPATCH_OPENCL_DISABLE="fp64")


@pytest.mark.parametrize("shape", [(200, 3), (20, 2, 900)])
def test_batch_norm_grad_far_from_zero(shape):
    precision_cases.check_batch_norm_grad_far_from_zero("opencl", shape)


@pytest.mark.parametrize("chosen", [3, 69_000])
@pytest.mark.parametrize(
    "value", [np.float16(1e-4), np.float16(6e4), np.complex64(2e-38j), np.int8(100), np.True_]
)
def test_mean_of_chosen_elements(xp, value, chosen):
    x, where = np.full((2, 70_000), value), np.arange(70_000) < chosen
    got = np.asarray(np.mean(xp.asarray(x), axis=1, where=xp.asarray(where)))
    assert_allclose(got, np.full(2, value, np.mean(value).dtype), 1e-6, strict=True)


@pytest.mark.parametrize("function", [np.var, np.std])
def test_spread_in_a_narrow_dtype_and_with_no_freedom(xp, function):
    x = xp.asarray(1e9 + np.array([[1, 2, 3], [5, 5, 5]]))
    got = np.asarray(function(x, axis=1, dtype="float32", ddof=1))
    assert_allclose(got, np.float32([1, 0]), strict=True)
    assert_allclose(np.asarray(function(x, axis=1, ddof=3)), [np.inf, np.nan])
