"""The example library, on every backend."""

import re
from pathlib import Path

import minisci
import numpy as np
import pytest
from scipy.cluster.vq import kmeans2

import xpdispatch
from xpdispatch._plugins.discovery import backend_names
from xpdispatch.testing import assert_close, xp  # noqa: F401

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def on_the_device():
    with xpdispatch.fallback("error"):
        yield


def floats(xp, values):
    return xp.asarray(np.asarray(values, "float32"))


def test_sinkhorn_gives_the_plan_of_plain_scaling(xp):
    source, target = np.array([0.2, 0.5, 0.3]), np.array([0.1, 0.4, 0.25, 0.25])
    cost = np.subtract.outer(np.linspace(0, 1, 3), np.linspace(0, 1, 4)) ** 2
    plan = np.exp(-cost / 0.2)
    for _ in range(200):
        plan *= (source / plan.sum(1))[:, None]
        plan *= target / plan.sum(0)
    found = minisci.sinkhorn(*(floats(xp, x) for x in (source, target, cost)), epsilon=0.2)
    assert_close(found, floats(xp, plan), atol=1e-4)


def test_sinkhorn_survives_a_small_epsilon_and_refuses_unequal_masses(xp):
    halves, cost = floats(xp, [0.5, 0.5]), floats(xp, [[1, 2], [2, 1]])
    assert_close(minisci.sinkhorn(halves, halves, cost, epsilon=5e-3), floats(xp, np.eye(2) / 2))
    with pytest.raises(ArithmeticError, match="no plan after 3 steps"):
        minisci.sinkhorn(halves, halves * 2, cost, epsilon=1, steps=3)


def test_kmeans_agrees_with_scipy_and_keeps_an_empty_cluster(xp):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 2)) + np.repeat([[0, 0], [6, 0], [0, 6]], 20, axis=0)
    first, far = points[[0, 1, 25]], [[99, 99]]
    centres, labels = kmeans2(points, first, 20)
    found = minisci.kmeans(floats(xp, points), floats(xp, np.r_[first, far]))
    assert_close(found.centres, floats(xp, np.r_[centres, far]))
    assert xpdispatch.to_device(found.labels, "numpy").tolist() == labels.tolist()


def test_relax_agrees_with_a_loop_takes_integers_and_leaves_its_input(xp):
    start = np.random.default_rng(0).integers(0, 99, (6, 7), "int32")
    expected = start.astype(float)
    for colour in (0, 1) * 3:
        for i, j in np.ndindex(4, 5):
            if (i + j) % 2 == colour:
                expected[i + 1, j + 1] = expected[i : i + 3, j : j + 3].flat[1::2].mean()
    for grid in (xp.asarray(start), floats(xp, start)):
        assert_close(minisci.relax(grid, 3), floats(xp, expected))
        assert (xpdispatch.to_device(grid, "numpy") == start).all()


def test_it_names_no_backend():
    text = "".join(path.read_text() for path in Path(minisci.__file__).parent.glob("*.py"))
    assert "get_namespace" in text and not re.search("|".join(backend_names()), text, re.I)
