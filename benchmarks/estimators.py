"""scikit-learn, unchanged: fitting and applying six estimators on 100 float32 features."""

from __future__ import annotations

import statistics
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import sklearn
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

import xpdispatch
from benchmarks.harness.peers import Peer, installed, numpy_peer, our_peer
from benchmarks.harness.timing import Row

# With no tolerance, the iterative ones do the same number of steps on every library.
ESTIMATORS = [
    (StandardScaler(), None, "transform"),
    (PCA(2, svd_solver="covariance_eigh"), None, "transform"),
    (Ridge(solver="svd"), "values", "predict"),
    (LogisticRegression(max_iter=10, tol=0), "labels", "predict_proba"),
    (LinearDiscriminantAnalysis(), "labels", "predict_proba"),
    (
        GaussianMixture(3, init_params="random_from_data", max_iter=5, tol=0, random_state=0),
        None,
        "score_samples",
    ),
]


def _data(samples: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, samples)
    centres = 0.1 * random.standard_normal((3, 100), np.float32)
    x = random.standard_normal((samples, 100), np.float32) + centres[labels]
    return {"x": x, "labels": labels, "values": (x[:, 0] + labels).astype(np.float32)}


def _measure(peer: Peer, data: dict[str, Any], case: tuple[Any, ...]) -> tuple[float, np.ndarray]:
    """Return the median time of three warm runs, or for NumPy of one cold one, and the result."""
    estimator, target, method = case
    times = []
    for _ in range(1 if peer.name == "NumPy" else 5):
        start = time.perf_counter()
        with sklearn.config_context(array_api_dispatch=peer.name != "NumPy"):
            fitted = sklearn.clone(estimator).fit(data["x"], data.get(target))
            result = getattr(fitted, method)(data["x"])
        peer.wait(result)
        times.append(time.perf_counter() - start)
    return statistics.median(times[-3:]), peer.get(result)


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    on_gpu = device.kind != "cpu"
    peers = installed("CuPy") if on_gpu else []
    peers += [numpy_peer()]
    ours = our_peer(xp)
    host = _data(1_000_000 if on_gpu else 100_000)
    data = {peer.name: {key: peer.put(x) for key, x in host.items()} for peer in [ours, *peers]}
    times: dict[str, list[float]] = {name: [] for name in data}
    for case in ESTIMATORS:
        seconds, got = _measure(ours, data["ours"], case)
        times["ours"].append(seconds)
        for peer in peers:
            theirs, want = _measure(peer, data[peer.name], case)
            times[peer.name].append(theirs)
            error = np.max(np.abs(got - want)) / np.max(np.abs(want))
            note = f"differs by {error:.0e} of the largest"
            yield Row(type(case[0]).__name__, seconds, peer.name, theirs, None, note)
    means = {name: statistics.geometric_mean(each) for name, each in times.items()}
    for peer in peers:
        mark = 1 if peer.name == "CuPy" else None
        yield Row("geometric mean", means["ours"], peer.name, means[peer.name], mark)
