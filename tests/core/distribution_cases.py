"""Each distribution with usual and extreme parameters, beside SciPy's, for any backend."""

import numpy as np
from scipy import stats

import xpdispatch

CONTINUOUS = [
    ("standard_exponential", (), stats.expon()),
    ("exponential", (3.0,), stats.expon(scale=3)),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("lognormal", (1, 2), stats.lognorm(2, scale=np.e)),
    *(("weibull", (a,), stats.weibull_min(a)) for a in (0.2, 50)),
    *(("standard_gamma", (a,), stats.gamma(a)) for a in (0.002, 0.5, 1, 30, 1e8)),
    ("gamma", (2.5, 4), stats.gamma(2.5, scale=4)),
    ("chisquare", (3,), stats.chi2(3)),
    *(("standard_t", (df,), stats.t(df)) for df in (0.2, 4, 1e9)),
    *(("beta", ab, stats.beta(*ab)) for ab in [(2, 5), (0.5, 0.5), (0.01, 0.03), (0.3, 1e9)]),
]
DISCRETE = [
    *(("poisson", (lam,), stats.poisson(lam)) for lam in (1e-3, 3, 9.99, 10, 47.5, 1e6, 1e15)),
    *(("geometric", (p,), stats.geom(p)) for p in (0.999, 0.3, 1e-12)),
    *(
        ("binomial", each, stats.binom(*each))
        for each in [
            *[(1, 0.3), (19, 0.5), (20, 0.5), (1000, 0.97)],
            *[(10**12, 5e-12), (10**9, 1 - 2e-8), (10**12, 0.3)],
        ]
    ),
]


def name_of(case):
    return f"{case[0]}{case[1]}"


def assert_follows(sample, law):
    """Compare the counts between quantiles, far into both tails, by a chi-squared test."""
    sample = xpdispatch.to_device(sample, "numpy")
    tails = np.geomspace(20 / sample.size, 0.03, 5)
    chances = np.concatenate([tails, np.linspace(0.05, 0.95, 19), 1 - tails])
    is_huge_count = sample.dtype.kind == "i" and law.std() > 1e4 and law.dist.name != "geom"
    law = stats.norm(law.mean(), law.std()) if is_huge_count else law  # SciPy's quantiles fail.
    edges = np.unique(law.ppf(chances))
    if sample.dtype.kind == "f":  # Beyond these, rounding moves values across an edge.
        is_near_one = (law.support()[1] == 1) & (edges > 1 - 1e-5)
        edges = edges[
            ((abs(edges) > 1e-36) | (law.support()[0] < 0)) & (abs(edges) < 1e36) & ~is_near_one
        ]
    edges = edges[law.sf(edges) > 0]
    assert not np.isnan(sample).any()
    counts = np.bincount(np.searchsorted(edges, sample), minlength=edges.size + 1)
    expected = np.diff(law.cdf(edges), prepend=0, append=1) * sample.size
    assert stats.chisquare(counts, expected).pvalue > 1e-4


def draws(device, *, parameters_on_device):
    """Return a draw of each distribution, and then one that shows the generator's state."""
    with xpdispatch.use_device(device) as xp:
        rng = xp.random.default_rng(3)
        given = xp.asarray if parameters_on_device else lambda values: values
        shapes, size = given([0.25, 1.0, 40.0]), (20, 3)
        one = "exponential weibull gamma chisquare standard_t poisson"
        two = "laplace logistic gumbel beta"
        return [
            *(getattr(rng, name)(shapes, size=size) for name in one.split()),
            *(getattr(rng, name)(2, shapes, size) for name in two.split()),
            rng.lognormal(shapes, 0.5, size),
            rng.geometric(given([0.125, 1.0]), (9, 2)),
            rng.binomial(given([0, 7, 900]), given([[0.25], [0.875], [1.0]]), (5, 3, 3)),
            rng.multinomial(given(100), given([0.5, 0.125, 0.375]), 9),
            rng.dirichlet(shapes, 9),
            rng.multivariate_normal(shapes[:2], given([[2.0, 1.0], [1.0, 3.0]]), 9),
            rng.integers(2**30),
        ]


def assert_same_as_numpys(results):
    wanted = draws("numpy", parameters_on_device=False)
    for got, want in zip(xpdispatch.to_device(results, "numpy"), wanted, strict=True):
        assert (got.shape, got.dtype.kind) == (want.shape, want.dtype.kind)
        if want.dtype.kind == "i":
            np.testing.assert_array_equal(got, want)
        else:
            np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)
