"""The indices of a triangle come from a formula, which must be exact at every row's ends."""

import itertools

import numpy as np
import pytest

import xpdispatch.numpy
from xpdispatch.ops.table import OPS


@pytest.mark.parametrize("name", ["tril_indices", "triu_indices"])
def test_the_indices_are_numpys(name):
    small = itertools.product(range(-1, 5), range(-6, 7), range(5))
    for n, k, m in [*small, (1500, 0, None), (3, 400_000, 400_002), (900, -5, 700)]:
        got = OPS[name].decomposition(xpdispatch.numpy, n, k, m)
        np.testing.assert_array_equal(got, getattr(np, name)(n, k, m), strict=True)
