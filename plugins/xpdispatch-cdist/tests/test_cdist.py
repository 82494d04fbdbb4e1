from unittest import mock

import numpy as np
import pytest
from scipy.spatial import distance
from xpdispatch_cdist.library import cdist

import xpdispatch
from xpdispatch.testing import assert_close, xp  # noqa: F401

X, Y = np.random.default_rng(0).normal(size=(2, 5, 3))
EXPECTED = distance.cdist(X, Y)


@pytest.fixture
def scipys():
    with mock.patch.object(distance, "cdist", wraps=distance.cdist) as spy:
        yield spy


def test_the_library_runs_on_every_backend(xp):  # noqa: F811
    x, y, expected = (xp.asarray(a.astype("float32")) for a in (X, Y, EXPECTED))
    with xpdispatch.use_plugin("cdist"):
        assert_close(cdist(x, y), expected)


def test_the_override_acts_only_when_switched_on(scipys):
    assert_close(cdist(X, Y), EXPECTED)
    assert scipys.call_count == 0
    with xpdispatch.use_plugin("cdist"):
        assert_close(cdist(X, y=Y), EXPECTED)
    assert scipys.call_count == 1


def test_the_override_declines_other_dtypes_and_bad_shapes(scipys):
    with xpdispatch.use_plugin("cdist"):
        assert cdist(X.astype("float32"), Y.astype("float32")).dtype == np.float32
        with pytest.raises(ValueError, match=r"^cdist: the shapes \(5, 3\) and \(3,\)"):
            cdist(X, Y[0])
    assert scipys.call_count == 0
