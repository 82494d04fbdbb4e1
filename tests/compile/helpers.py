"""What the tests of `compile` share."""

import numpy as np

import xpdispatch


class Counted:
    """A compiled function that counts how often its Python runs."""

    def __init__(self, function):
        self.runs = 0

        def counted(*args, **kwargs):
            self.runs += 1
            return function(*args, **kwargs)

        self.compiled = xpdispatch.compile(counted)

    def __call__(self, *args, **kwargs):
        return self.compiled(*args, **kwargs)


def same(x, want):
    np.testing.assert_array_equal(np.asarray(x), want)
