"""Draws on the device: NumPy's numbers, fused, with no transfer."""

import copy
import pickle

import numpy as np
import pytest

import xpdispatch
from tests.core import random_cases
from xpdispatch.numpy.random import default_rng as on_numpy


def test_words_are_philox(xp, schedule, tier):
    random_cases.check_words("opencl")


def test_draws_are_numpys(xp, schedule):
    random_cases.check_same_as_numpy("opencl")


def test_without_fp64_the_default_draws_are_the_same_to_rounding(run_python):
    program = """
        import numpy as np, xpdispatch.numpy, xpdispatch.opencl
        for method in ("random", "uniform", "standard_normal", "normal"):
            want, got = (
                getattr(xp.random.default_rng(1), method)(size=99)
                for xp in (xpdispatch.numpy, xpdispatch.opencl)
            )
            assert got.dtype == "float32"
            np.testing.assert_allclose(np.asarray(got), want, rtol=1e-6, atol=1e-7)
    """
    run_python(program, XPDISPATCH_OPENCL_DISABLE="fp64")


def test_a_draw_fuses_with_its_consumer(xp, specialised, growth):
    def dropout(xp, rng, x):
        return xp.where(rng.random(x.shape, xp.float32) < 0.5, x * 2, 0)

    host = np.ones(1 << 16, "float32")
    x = xp.asarray(host)
    for seed in (1, 2):
        rng, results = xp.random.default_rng(seed), []
        with xpdispatch.profile() as counts:
            peak = growth(lambda r=rng, to=results: to.append(np.asarray(dropout(xp, r, x))))
        np.testing.assert_array_equal(results[0], dropout(np, on_numpy(seed), host))
        assert (counts.launches, counts.uploads, counts.downloads) == (1, 0, 1)
        assert peak < 1.5 * host.nbytes
    assert counts.builds == 0


def test_pending_draws_keep_their_numbers(xp):
    ours, theirs = xp.random.default_rng(0), on_numpy(0)
    pairs = [(ours.random(3), theirs.random(3)) for _ in range(100)]
    for got, want in reversed(pairs):
        np.testing.assert_array_equal(got, want)


def test_draws_advance_under_compile(xp):
    ours, theirs = xp.random.default_rng(0), on_numpy(0)

    def step(rng, x, spread):
        return x + rng.uniform(0, spread, 5) + rng.normal(0, spread, 5) + rng.choice(5, 5, False)

    compiled = xpdispatch.compile(lambda *args: step(ours, *args))
    with xpdispatch.profile() as counts:
        for spread in (1.0, 2.0, 3.0):
            np.testing.assert_allclose(compiled(xp.ones(5), spread), step(theirs, 1, spread))
    assert counts.recordings == 1
    assert float(ours.random()) == theirs.random()


def test_an_unseeded_generator_made_under_compile_draws_afresh(xp):
    noisy, x = xpdispatch.compile(lambda x: x * xp.random.default_rng().random(4)), xp.ones(4)
    with pytest.warns(match="without a seed. Make it outside"):
        draws = {np.asarray(noisy(x)).tobytes() for _ in range(10)}
    assert len(draws) == 10


def test_copies_go_on_alone_on_the_device(xp):
    rng = xp.random.default_rng(0, device="opencl")
    rng.random()
    draws = [each.random() for each in (copy.deepcopy(rng), pickle.loads(pickle.dumps(rng)), rng)]
    assert len({(float(draw), draw.device) for draw in draws}) == 1


def test_bad_arrays_on_the_device_raise_when_the_draw_is_read(xp):
    rng = xp.random.default_rng(0)
    with xpdispatch.profile() as counts:
        draws = rng.choice(2, p=xp.asarray([0.5, 0.2])), rng.integers(xp.asarray([1, 0]))
    assert counts.downloads == 0
    for draw in draws:
        with pytest.raises(ValueError, match=r"random\.(choice: p must|integers: some low)"):
            np.asarray(draw)


def test_bad_parameters_on_the_device_raise_when_the_draw_is_read(xp):
    rng, bad = xp.random.default_rng(0), xp.asarray([1.0, -1.0])
    for draw in (rng.normal(0, bad), rng.uniform(0, bad), rng.uniform(0, abs(bad) * np.inf)):
        with pytest.raises(ValueError, match=r"random\.(normal|uniform): some .* is negative"):
            np.asarray(draw)


@pytest.mark.parametrize("draw", random_cases.THREADED_DRAWS)
def test_threads_share_the_draws(draw):
    random_cases.check_threads_share_the_draws("opencl", random_cases.THREADED_DRAWS[draw])


def test_threads_share_the_draws_of_a_compiled_function():
    draw = xpdispatch.compile(lambda rng, x: x + rng.random(500))
    random_cases.check_threads_share_the_draws("opencl", lambda xp, rng: draw(rng, xp.zeros(500)))
