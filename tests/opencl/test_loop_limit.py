"""llvmpipe cuts long loops short. That must be an error, and never a wrong value."""

import numpy as np
import pytest

from xpdispatch.backends.opencl.runtime import get_context


@pytest.fixture(autouse=True)
def only_llvmpipe():
    if not get_context(None).hardware.limits_loops:
        pytest.skip("only llvmpipe limits loops; `pytest --rusticl` runs this")


@pytest.mark.parametrize(
    ("function", "reference", "shapes"),
    [
        (lambda m, x: m.linalg.eigvalsh(x), np.linalg.eigvalsh, [(160, 160), (40, 40)]),
        (lambda m, x: m.nn.avg_pool(x, x.shape[2:]), np.mean, [(1, 1, 500, 500), (1, 1, 99, 99)]),
    ],
    ids=["eigh", "pooling"],
)
def test_long_loops_give_the_right_value_or_an_error(xp, function, reference, shapes):
    for shape in shapes:
        host = np.random.default_rng(0).random(shape, np.float32)
        try:
            got = np.asarray(function(xp, xp.asarray(host)))
        except RuntimeError as error:
            assert "65,535 turns" in str(error) and shape == shapes[0]
        else:
            np.testing.assert_allclose(got, reference(host), rtol=1e-4, atol=1e-4)


def test_the_schedule_of_long_loops_is_refused(xp, monkeypatch):
    x = xp.asarray(np.float32([2, 1]))
    with monkeypatch.context() as patch:
        patch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "cpu")
        with pytest.raises(RuntimeError, match="sort: XPDISPATCH_OPENCL_SCHEDULE is cpu"):
            xp.sort(x)
    np.testing.assert_array_equal(xp.sort(x), [1, 2])
