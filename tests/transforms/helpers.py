"""What the tests of `compile` share."""

import numpy as np

import xpdispatch


class Counted:
    """A compiled function that counts the calls in which its Python runs."""

    def __init__(self, function):
        self.runs = 0
        self.compiled = xpdispatch.compile(function)

    def __call__(self, *args, **kwargs):
        with xpdispatch.profile() as profile:
            result = self.compiled(*args, **kwargs)
        self.runs += not profile.replays
        return result


def same(x, want):
    np.testing.assert_array_equal(np.asarray(x), want)
