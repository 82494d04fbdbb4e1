"""The likelihood example finds the parameters that SciPy's own fit does."""

import numpy as np
import pytest
from scipy import stats

from examples.fit import fit


def test_it_finds_the_likeliest_gamma_distribution():
    samples = np.random.default_rng(0).gamma(3.0, 0.5, 500)
    shape, _, scale = stats.gamma.fit(samples, floc=0)
    np.testing.assert_allclose(np.exp(fit(samples, "numpy")), [shape, 1 / scale], rtol=1e-3)


def test_it_writes_its_plot(run_example, tmp_path):
    pytest.importorskip("matplotlib")
    assert "shape 2.99" in run_example("fit").stdout
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_bad_input_is_one_line(refusal):
    assert "no backend 'abacus'" in refusal("fit", "--device", "abacus")
