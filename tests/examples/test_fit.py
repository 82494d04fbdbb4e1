"""The likelihood example finds the parameters that SciPy's own fit does."""

import numpy as np
from scipy import stats

from examples.fit import fit


def test_it_finds_the_likeliest_gamma_distribution():
    samples = np.random.default_rng(0).gamma(3.0, 0.5, 500)
    shape, _, scale = stats.gamma.fit(samples, floc=0)
    np.testing.assert_allclose(np.exp(fit(samples, "numpy")), [shape, 1 / scale], rtol=1e-3)
