"""scikit-learn's estimators give NumPy's answers and leave the data on the device."""

import json
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "sklearn_pipeline.py"

# SciPy reads SCIPY_ARRAY_API when it is imported, so this needs a process of its own.
PROGRAM = """
    import json

    import numpy as np
    import sklearn
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.mixture import GaussianMixture
    from sklearn.preprocessing import StandardScaler

    import xpdispatch

    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 20_000)
    x = rng.normal(size=(20_000, 100)) + 0.3 * rng.normal(size=(3, 100))[labels]
    x = x.astype("float32")
    target = (x[:, 0] + labels).astype("float32")

    mixture = GaussianMixture(3, init_params="random_from_data", max_iter=5, random_state=0)
    findings = {}
    for estimator, y, method in [
        (StandardScaler(), None, "transform"),
        (PCA(2, svd_solver="covariance_eigh"), None, "transform"),
        (Ridge(solver="svd"), target, "predict"),
        (LogisticRegression(), labels, "predict_proba"),
        (LinearDiscriminantAnalysis(), labels, "predict_proba"),
        (mixture, None, "score_samples"),
    ]:
        want = getattr(sklearn.clone(estimator).fit(x, y), method)(x)
        data = xpdispatch.to_device((x, y), "opencl")
        with sklearn.config_context(array_api_dispatch=True), xpdispatch.profile() as counts:
            got = getattr(estimator.fit(*data), method)(data[0])
            xpdispatch.evaluate(got)
        findings[type(estimator).__name__] = {
            "device": str(got.device),
            "fallbacks": counts.fallbacks,
            "downloaded": counts.bytes_downloaded / x.nbytes,
            "error": float(np.abs(np.asarray(got) - want).max() / np.abs(want).max()),
        }
    print(json.dumps(findings))
"""


def test_six_estimators_stay_on_the_device(run_python):
    findings = json.loads(run_python(PROGRAM, SCIPY_ARRAY_API=1).stdout)
    assert len(findings) == 6
    for name, found in findings.items():
        assert found["device"].startswith("opencl"), name
        assert not found["fallbacks"], name
        assert found["downloaded"] < 0.01, name
        # L-BFGS stops within its own tolerance of the optimum, wherever rounding has led it.
        assert found["error"] < (1e-2 if name == "LogisticRegression" else 1e-4), name


def test_a_roc_curve_is_numpys(run_python):
    # It calls `diff` and `where` as NumPy allows and the standard does not.
    program = """
        import numpy as np, sklearn, xpdispatch
        from sklearn.metrics import roc_curve

        rng = np.random.default_rng(0)
        data = rng.integers(0, 2, 50), rng.random(50)
        want = roc_curve(*data)
        sklearn.set_config(array_api_dispatch=True)
        got = roc_curve(*xpdispatch.to_device(data, "opencl"))
        np.testing.assert_allclose(xpdispatch.to_device(got, "numpy"), want, strict=True)
    """
    run_python(program, SCIPY_ARRAY_API=1, XPDISPATCH_FALLBACK="error")


def test_a_linear_regression_hands_its_coefficients_back_from_the_host(run_python):
    program = """
        import numpy as np, sklearn, xpdispatch
        from sklearn.linear_model import LinearRegression

        x = np.random.default_rng(0).normal(size=(20, 3))
        sklearn.set_config(array_api_dispatch=True)
        data = xpdispatch.to_device((x, x @ [1, 2, 3] + 4), "opencl")
        got = LinearRegression().fit(*data).predict(data[0])
        np.testing.assert_allclose(got.to_numpy(), data[1].to_numpy())
    """
    run_python(program, SCIPY_ARRAY_API=1)


def test_the_example_is_as_accurate_as_on_numpy(run_python):
    lines = run_python([EXAMPLE], SCIPY_ARRAY_API=None, XPDISPATCH_FALLBACK="error").stdout
    accuracies = [float(part.split("%")[0]) for part in lines.split("accuracy ")[1:]]
    assert len(accuracies) == 2 and min(accuracies) > 90
    assert np.ptp(accuracies) < 1


@pytest.mark.parametrize("spec", ["nowhere", "opencl:99"])
def test_the_example_reports_a_bad_device_in_one_line(run_python, spec):
    message = run_python([EXAMPLE, "--device", spec], status=1).stderr
    assert message.count("\n") == 1 and spec in message
