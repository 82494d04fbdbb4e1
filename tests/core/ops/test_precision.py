"""Decompositions in dtypes narrower than float64."""

import numpy as np
import pytest

from tests.core import precision_cases
from tests.core.precision_cases import call
from xpdispatch.ops.decompositions.quantiles import _METHODS

pytestmark = [pytest.mark.usefixtures("toy"), pytest.mark.filterwarnings("ignore::RuntimeWarning")]


@pytest.mark.parametrize("method", _METHODS)
def test_a_narrow_q_has_numpys_ranks(method):
    precision_cases.check_quantiles("toy:narrow", method)


def test_a_float16_q_of_more_elements_than_it_can_count():
    x = np.arange(100_001, dtype="float32")
    assert call("toy:wide", lambda xp, x: xp.quantile(x, np.float16(0.75)), x) == 75_000


@pytest.mark.parametrize("device", ["toy:wide", "toy:narrow"])
def test_searches_compare_python_numbers_exactly(device):
    precision_cases.check_python_numbers_in_searches(device)


def test_float16s_rounding_adds_no_rank():
    precision_cases.check_float16_rank("toy:narrow")


@pytest.mark.parametrize("device", ["numpy", "toy:narrow"])
@pytest.mark.parametrize("shape", [(200, 3), (20, 2, 900)])
def test_batch_norm_grad_far_from_zero(device, shape):
    precision_cases.check_batch_norm_grad_far_from_zero(device, shape)


def test_a_narrow_result_does_not_round_the_deviations_away():
    x = 1e9 + np.array([1, 2, np.nan, 3])
    got = call("toy:wide", lambda xp, x: xp.nanvar(x, dtype=xp.float32, ddof=1), x)
    np.testing.assert_array_equal(got, np.float32(1), strict=True)


def test_complex_reciprocal_has_numpys_zeros_and_nans():
    z = np.complex64([0, 2j, -2j, 4, -4, complex(np.inf, 1)])
    assert str(call("toy:wide", lambda xp, z: xp.reciprocal(z), z)) == str(np.reciprocal(z))
