import numpy as np
import pytest


@pytest.fixture
def same(xp):
    """Assert that a result is on the device, with the shape, dtype and values of NumPy's."""

    def check(got, want, rtol=0.0):
        if isinstance(want, list | tuple):
            assert len(got) == len(want)
            for pair in zip(got, want):
                check(*pair, rtol)
        elif isinstance(want, np.ndarray | np.generic):
            assert isinstance(got, xp.Array)
            np.testing.assert_allclose(np.asarray(got), want, rtol, rtol, strict=True)
        else:
            assert type(got) is type(want)
            assert got == want

    return check
