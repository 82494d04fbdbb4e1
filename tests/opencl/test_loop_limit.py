"""llvmpipe cuts long loops short. That must be an error, and never a wrong value."""

import numpy as np
import pytest

import xpdispatch.numpy
from xpdispatch.backends.opencl.runtime import get_context

TOO_LONG = {
    "eigh": ("gpu", lambda m, x: m.linalg.eigvalsh(x), (160, 160)),
    "pooling": ("gpu", lambda m, x: m.nn.avg_pool(x, 500), (1, 1, 500, 500)),
    "fused": ("cpu", lambda m, x: m.sum(x + 1, axis=1), (4000, 4000)),
    "matmul": ("cpu", lambda m, x: x @ x.T, (100, 3000)),
    "sort": ("cpu", lambda m, x: m.sort(x), (300_000,)),
    "argsort": ("cpu", lambda m, x: m.argsort(x, stable=True), (100_000,)),
}


@pytest.mark.parametrize("name", TOO_LONG)
def test_long_loops_give_the_right_value_or_an_error(xp, specialised, monkeypatch, name):
    if not get_context(None).hardware.limits_loops:
        pytest.skip("only llvmpipe limits loops; `pytest --rusticl` runs this")
    schedule, function, shape = TOO_LONG[name]
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", schedule)
    host = np.random.default_rng(0).random(shape, np.float32)
    x = xp.asarray(host)
    try:
        got = np.asarray(function(xp, x))
    except RuntimeError as error:
        assert "65,535 turns" in str(error)
    else:
        np.testing.assert_allclose(got, function(xpdispatch.numpy, host), rtol=1e-4, atol=1e-4)
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "gpu")
    small = (slice(3),) * len(shape)
    np.testing.assert_array_equal(x[small] * 2, host[small] * 2)
