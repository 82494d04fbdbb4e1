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


def test_a_large_draw_retries_only_its_failures_and_gives_the_same_numbers(xp):
    # Where a sampler does not apply every round fails, which must not crowd out the others.
    shapes = np.resize(np.float32([np.nan, 1, np.inf, 0.3]), (3, 4000))
    means = np.resize(np.float32([0, 10, 3, 11]), 4000)
    for method, parameter in [("gamma", shapes), ("poisson", means)]:
        with xpdispatch.profile() as counts:
            got = getattr(xp.random.default_rng(0), method)(xp.asarray(parameter))
        assert counts.downloads == 0
        want = getattr(on_numpy(0), method)(parameter)
        assert np.isclose(np.asarray(got), want, 1e-4, equal_nan=True).mean() > 0.999


@pytest.mark.parametrize("method", ["normal", "uniform"])
def test_a_replay_checks_a_scale_that_varies(xp, method):
    draw = xpdispatch.compile(lambda rng, x, scale: x + getattr(rng, method)(0.0, scale, 3))
    rng, x = xp.random.default_rng(0), xp.zeros(3)
    with xpdispatch.profile() as counts:
        for scale in (1.0, 2.0, 3.0, 4.0):
            draw(rng, x, scale)
    assert counts.replays
    with pytest.raises(ValueError, match="negative"):
        np.asarray(draw(rng, x, -1.0))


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
