"""A float argument changes without a new recording, unless its value steers the function."""

import math

import numpy as np
import pytest

import xpdispatch
from tests.transforms.helpers import Counted, same


def test_float_arithmetic_is_replayed(xp):
    def function(x, a, b):
        xp = xpdispatch.get_namespace(x, a)
        assert isinstance(a, float)
        scale = abs(-a) ** 2 / (1 + b) - 3 % b
        filled = xp.full(3, b, dtype=xp.float16) + xp.asarray(a)
        return scale * x**a + filled, xp.astype(x, xp.complex128) * b, xp.clip(x, a, b), a + b

    f, x = Counted(function), np.array([1.0, 2.0, 3.0])
    for a, b in ((0.5, 2.0), (2.0, 2.5), (2.0, 2.0), (0.0, 1e3)):
        for got, want in zip(f(xp.asarray(x), a, b), function(x, a, b), strict=True):
            np.testing.assert_allclose(np.asarray(got), want, rtol=1e-14)
    assert f.runs == 1


@pytest.mark.parametrize(
    "use",
    [
        int,
        float,
        np.float32,
        lambda a: 5 if a > 5 else 1,
        lambda a: len(f"{a}"),
    ],
)
def test_a_float_that_is_compared_or_converted_joins_the_signature(xp, use):
    f, x = Counted(lambda x, a, b: x * use(a) + b), xp.ones(2)
    for a, b in ((4.0, 1.0), (4.0, 2.0), (16.0, 3.0), (4.0, 4.0)):
        same(f(x, a, b), [use(a) + b] * 2)
    assert f.runs == 2


@pytest.mark.parametrize(
    "use", [math.sqrt, lambda a: math.cos(a), round, np.sqrt, lambda a: max(a, 1), math.floor]
)
def test_functions_of_numbers_are_replayed(xp, use):
    f, x = Counted(lambda x, a: x * use(a)), xp.ones(2, dtype=xp.float32)
    for a in (4.0, 16.0, 2.25):
        np.testing.assert_allclose(np.asarray(f(x, a)), [use(a)] * 2, rtol=1e-6)
    assert f.runs == 1


@pytest.mark.parametrize(
    ("use", "runs"),
    [
        (lambda x, a: np.fmax(x, a), 1),
        (lambda x, a: np.fmin(a, x), 1),
        (lambda x, a: np.add(a, x, casting="safe"), 1),
        (lambda x, a: np.isclose(x, a, rtol=0, atol=0), 1),
        (lambda x, a: np.where(x > 0.2, a, x), 1),
        (lambda x, a: x * (np.float32(3) * a), 1),
        (lambda x, a: x * (np.ones(2, np.float32) * a), 2),
        (lambda x, a: x * (np.float32(0.1) == a), 2),
        (lambda x, a: x * np.where([True, False], a, np.ones(2, np.float32)), 2),
        (lambda x, a: x.astype(np.result_type(x.dtype, a)), 2),
    ],
)
def test_a_float_takes_the_precision_beside_it_in_numpys_functions(xp, use, runs):
    f, x = Counted(use), np.array([0.1, 0.3], np.float32)
    for a in (0.1, 0.3):
        np.testing.assert_array_equal(np.asarray(f(xp.asarray(x), a)), use(x, a), strict=True)
    assert f.runs == runs


def test_an_error_in_float_arithmetic_is_raised_on_any_call(xp):
    f = xpdispatch.compile(lambda x, a: x * (1 / a))
    same(f(xp.ones(1), 2.0), [0.5])
    with pytest.raises(ZeroDivisionError):
        f(xp.ones(1), 0.0)
