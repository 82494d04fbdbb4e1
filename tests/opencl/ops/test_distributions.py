"""The distributions on the device: NumPy's numbers, with no read, also under `compile`."""

import numpy as np
import pytest

import xpdispatch
from tests.core import distribution_cases
from xpdispatch.numpy.random import default_rng as on_numpy


@pytest.mark.parametrize("on_device", [False, True])
def test_draws_are_numpys_and_read_nothing(xp, on_device):
    with xpdispatch.fallback("error"), xpdispatch.profile() as counts:
        results = distribution_cases.draws("opencl", parameters_on_device=on_device)
    assert counts.downloads == 0
    distribution_cases.assert_same_as_numpys(results)


def test_bad_parameters_on_the_device_raise_when_the_draw_is_read(xp):
    rng, bad = xp.random.default_rng(0), xp.asarray([1.0, -1.0])
    for method, args in [
        ("exponential", (bad,)),
        ("dirichlet", (bad,)),
        ("poisson", (bad,)),
        ("binomial", (3, bad)),
        ("multinomial", (3, xp.asarray([0.7, 0.7, 0]))),
        ("multivariate_normal", (bad, xp.eye(2) * bad)),
    ]:
        draw = getattr(rng, method)(*args)
        with pytest.raises(ValueError, match=f"^random.{method}: .* must"):
            np.asarray(draw)


def test_a_replay_draws_afresh_with_its_own_parameters(xp):
    def step(rng, x, mean):
        return x + rng.gamma(mean, size=5) + rng.poisson(mean, 5) + rng.binomial(30, 0.5, 5)

    ours, theirs, compiled = xp.random.default_rng(0), on_numpy(0), xpdispatch.compile(step)
    with xpdispatch.profile() as counts:
        for mean in (0.5, 0.5, 40.0):
            np.testing.assert_allclose(
                compiled(ours, xp.ones(5), mean), step(theirs, 1, mean), 1e-5
            )
    assert counts.recordings == 1
    with pytest.raises(ValueError, match="must"):
        np.asarray(compiled(ours, xp.ones(5), -1.0))
