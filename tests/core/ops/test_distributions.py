"""The generator's distributions, against SciPy's, and their arguments, against NumPy's."""

import copy

import numpy as np
import pytest
from scipy import stats

import xpdispatch
from tests.core import distribution_cases
from tests.core.distribution_cases import CONTINUOUS, DISCRETE, assert_follows, name_of
from tests.core.toy import Toy
from xpdispatch.numpy.random import default_rng
from xpdispatch.ops.decompositions.random import counts, gamma, rejection, stream, words

pytestmark = pytest.mark.filterwarnings("error")

N = 40_000


@pytest.fixture(params=["float32", "float64"])
def rng(request, monkeypatch):
    """A generator that computes as on a device whose default float is this."""
    monkeypatch.setattr(stream, "default_dtype", lambda *_: np.dtype(request.param))
    return default_rng(0)


@pytest.mark.parametrize("case", CONTINUOUS + DISCRETE, ids=name_of)
def test_draws_have_scipys_distribution(rng, case):
    method, parameters, law = case
    assert_follows(getattr(rng, method)(*parameters, size=N), law)


def test_rounds_that_are_tried_in_turn_give_the_same_numbers(monkeypatch):
    in_turn = default_rng(0).binomial(20, 0.5, 999)
    monkeypatch.setattr(rejection, "_FEW_ON_HOST", 10**6)
    np.testing.assert_array_equal(default_rng(0).binomial(20, 0.5, 999), in_turn)


def test_arrays_of_means_give_the_numbers_that_each_mean_would(rng, monkeypatch):
    monkeypatch.setattr(counts, "_TABLES", 1500)
    means = np.resize([0.01, 3, 9.99, 10, 500], 5000)
    for draw in (lambda r, m: r.poisson(m, 5000), lambda r, m: r.binomial(999, m / 999, 5000)):
        mixed = draw(copy.copy(rng), means)
        for i, mean in enumerate(means[:5]):
            np.testing.assert_array_equal(mixed[i::5], draw(copy.copy(rng), mean)[i::5])


@pytest.mark.parametrize(
    ("module", "method", "parameters"),
    [
        (gamma, "gamma", (1,)),
        (counts, "poisson", (10,)),
        (counts, "binomial", (20, 0.5)),
        (counts, "binomial", (21, 0.48)),
        (counts, "binomial", (10**6, 1.01e-5)),
    ],
)
def test_the_rounds_run_out_as_seldom_as_is_stated(monkeypatch, module, method, parameters):
    def measure(draw, trial):
        evenly = (np.linspace(-1, 1, N, endpoint=False) * 2.0**63).astype(np.int64)
        candidates = evenly | draw.words() & 2**24 - 1
        chances = np.nan_to_num(np.exp(trial.log_chance(candidates, lambda x: x)))
        assert 1 - chances.mean() <= trial.failure
        assert chances.max() <= 1.01
        found.append((1 - chances.mean()) ** trial.rounds)
        return evenly

    found = []
    monkeypatch.setattr(module, "first_accepted", measure)
    getattr(default_rng(0), method)(*parameters, size=N)
    assert 0 < found[0] < 1e-12


def test_float32_reaches_both_ends_of_the_exponential():
    ends = np.array([0, 2**20, -(2**63) + 2**20, -(2**63)])
    tails = (np.array([0, 2**20, 2**20, 0]) + 0.5) / 2**64
    want = [*stats.expon.ppf(tails[:2]), *stats.expon.isf(tails[2:])]
    got = words.exponential_floats(xpdispatch.numpy, ends, np.float32)
    np.testing.assert_allclose(got, want, rtol=1e-6)


def test_huge_counts_are_odd_as_often_as_even(rng):
    for sample in (rng.poisson(1e10, 4000), rng.binomial(10**11, 0.7, 4000)):
        assert_follows(sample % 2, stats.bernoulli(0.5))


def test_shapes_so_small_that_every_gamma_variable_underflows(rng):
    for sample in (rng.beta(1e-30, 3e-30, 4000), rng.dirichlet([1e-30, 0, 3e-30], 4000)[:, 0]):
        assert set(sample.tolist()) == {0, 1}
        assert_follows(sample.astype(int), stats.bernoulli(0.25))


def test_dirichlet(rng):
    alpha = np.array([0.05, 2, 7])
    sample = rng.dirichlet(alpha, N)
    np.testing.assert_allclose(sample.sum(axis=1), 1, rtol=1e-6)
    for column, a in zip(sample.T, alpha):
        assert_follows(column, stats.beta(a, alpha.sum() - a))


@pytest.mark.parametrize("n", [6, 500])
def test_multinomial(rng, n):
    sample = rng.multinomial(n, [0.1, 0, 0.45, 0.05, 0], N // 4)
    assert np.all(sample.sum(axis=1) == n) and not sample[:, 1].any()
    for columns, p in [([0], 0.1), ([2], 0.45), ([4], 0.4), ([0, 3], 0.15)]:
        assert_follows(sample[:, columns].sum(axis=1), stats.binom(n, p))


def test_multivariate_normal_with_a_singular_and_badly_scaled_covariance(rng):
    scales = np.array([1e-8, 1, 1e8])
    cov = np.array([[1, 0.5, 1], [0.5, 2, 0.5], [1, 0.5, 1]]) * scales * scales[:, None]
    sample = rng.multivariate_normal(scales, cov, N) / scales
    np.testing.assert_allclose(sample[:, 0], sample[:, 2], atol=1e-5)
    assert_follows(sample[:, 0], stats.norm(1, 1))
    assert_follows(sample[:, 0] + sample[:, 1], stats.norm(2, 2))
    with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
        rng.multivariate_normal([0, 0], [[1, 2], [2, 1]])


@pytest.mark.parametrize("on_device", [False, True])
def test_the_primitives_give_numpys_draws_with_no_float64(toy, on_device):
    Toy.reads = 0
    results = distribution_cases.draws("toy:narrow", parameters_on_device=on_device)
    assert on_device or Toy.reads == 0
    distribution_cases.assert_same_as_numpys(results)


@pytest.mark.parametrize(
    ("method", "args"),
    [
        *((name, (0,)) for name in ("exponential", "gamma", "weibull", "poisson")),
        *((name, (np.nan,)) for name in ("exponential", "gamma", "chisquare", "standard_t")),
        *((name, (2, 0, 3)) for name in ("laplace", "logistic", "gumbel", "gamma")),
        ("gamma", (np.inf,)),
        ("gamma", ([], 1)),
        ("lognormal", (0, 0)),
        ("beta", (1, 1, (0, 2))),
        ("geometric", ([1, 1e-300],)),
        ("poisson", ([],)),
        ("binomial", ([[0], [5], [2**62]], [0, 1])),
        ("binomial", (5.0, 1)),
        ("multinomial", ([3, 40], [[[0, 1, 0]], [[1, 0, 0]]])),
        ("multinomial", (3, [0.5], 2)),
        ("multinomial", (3, [0.5, 0.5], 0)),
        ("dirichlet", ([0, 0.01], (2, 1))),
        ("dirichlet", ([],)),
        ("multivariate_normal", ([1, 2], np.zeros((2, 2)), 3)),
    ],
)
def test_certain_results_are_numpys(method, args):
    got, want = (getattr(f(0), method)(*args) for f in (default_rng, np.random.default_rng))
    np.testing.assert_array_equal(got, np.asarray(want), strict=True)


def test_dtype_and_out():
    out = np.empty((2, 3), "float32")
    assert default_rng(0).standard_gamma([1, 2, 3], out=out) is out
    np.testing.assert_array_equal(out, default_rng(0).gamma([1, 2, 3], size=(2, 3), dtype="f4"))
    assert default_rng(0).standard_exponential(out=out) is out
    np.testing.assert_allclose(out, default_rng(0).exponential(size=(2, 3)), rtol=1e-6)
    assert default_rng(0).beta(1, 2, dtype=np.float16).dtype == np.float16
    with pytest.raises(ValueError, match="too small for float32"):
        default_rng(0).beta(1e-50, 1e-50, dtype=np.float32)


@pytest.mark.parametrize(
    ("method", "args"),
    [
        *((name, (-1,)) for name in ("exponential", "standard_gamma", "weibull", "poisson")),
        *((name, (0,)) for name in ("chisquare", "standard_t", "geometric")),
        *((name, (1, [1, -1])) for name in ("laplace", "logistic", "gumbel", "lognormal", "gamma")),
        *(("poisson", (lam,)) for lam in (np.nan, 1e19, 1j)),
        *(("binomial", each) for each in [(-1, 0.5), (1, 1.5), (1, np.nan), (np.ones(1), 0.5)]),
        *(("multinomial", (3, p)) for p in ([0.7, 0.7, 0], [-0.1, 1], [], 0.5)),
        ("beta", (1, 0)),
        ("beta", ([1, 2], 1, 3)),
        ("dirichlet", ([1, -1],)),
        ("dirichlet", ([[1, 1]],)),
        ("multivariate_normal", ([0, 0], np.eye(3))),
        ("multivariate_normal", ([0, 0], [[1, 2], [2, 1]], None, "raise")),
        ("multivariate_normal", ([0, 0], [[1, 0.5], [0, 1]], None, "raise")),
    ],
)
def test_bad_parameters_raise_as_numpys_do(method, args):
    with pytest.raises((TypeError, ValueError)) as numpys:
        getattr(np.random.default_rng(0), method)(*args)
    with pytest.raises(numpys.type, match=f"^random.{method}: "):
        getattr(default_rng(0), method)(*args)
