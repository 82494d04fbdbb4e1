"""`random.seed`, `rand` and the like on the device, plainly and under `compile`."""

import numpy as np
import pytest

import xpdispatch
from xpdispatch.numpy.random import default_rng as on_numpy
from xpdispatch.opencl.random import rand
from xpdispatch.ops.decompositions.random.shared import generators_of

pytestmark = pytest.mark.filterwarnings("error")

NOISES = {
    "by its namespace": lambda x: x + xpdispatch.get_namespace(x).random.random(4),
    "imported": lambda x: x + rand(4),
}


@pytest.mark.parametrize("noise", NOISES)
def test_each_replay_draws_afresh_and_follows_the_seed(xp, noise):
    noisy, x = xpdispatch.compile(NOISES[noise]), xp.zeros(4)
    with xpdispatch.profile() as counts:
        for seed in (1, 2, 2**64 - 1, 1):
            xp.random.seed(seed)
            theirs = on_numpy(seed)
            for _ in range(3):
                np.testing.assert_allclose(noisy(x), theirs.random(4), atol=1e-7)
            assert int(xp.random.randint(10**9)) == theirs.integers(10**9)
    assert counts.recordings <= 2


def test_the_first_draw_of_all_may_be_compiled(xp):
    generators_of("opencl").clear()
    noisy, x = xpdispatch.compile(NOISES["imported"]), xp.zeros(4)
    with xpdispatch.profile() as counts:
        assert len({np.asarray(noisy(x)).tobytes() for _ in range(6)}) == 6
    assert counts.replays == 4


def test_a_compiled_function_may_seed(xp):
    @xpdispatch.compile
    def seeded(x, seed):
        xp.random.seed(seed)
        return x + xp.random.rand(4)

    x = xp.zeros(4)
    for seed in (3, 3, 3, 4, 5, 6, 7, 3):
        theirs = on_numpy(seed)
        np.testing.assert_allclose(seeded(x, seed), theirs.random(4), atol=1e-7)
        np.testing.assert_allclose(xp.random.rand(4), theirs.random(4), atol=1e-7)


def test_a_few_of_many_are_chosen_with_no_array_of_the_many(xp):
    with xpdispatch.profile() as counts:
        picks = xp.random.default_rng(0).choice(10**12, 32, replace=False)
    assert counts.downloads == 0
    np.testing.assert_array_equal(picks, on_numpy(0).choice(10**12, 32, replace=False))


def test_shuffle_writes_through_a_view_and_takes_what_is_on_the_host(xp):
    x, items, host = xp.arange(12), list("abcdef"), np.arange(6)
    for each in (xp.reshape(x, (6, 2)), items, host):
        xp.random.seed(0)
        xp.random.shuffle(each)
    order = on_numpy(0).permutation(6)
    np.testing.assert_array_equal(x[::2], order * 2)
    assert (items, host.tolist()) == (["abcdef"[i] for i in order], order.tolist())
