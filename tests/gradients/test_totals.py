"""The cotangents of a value that is used many times: slices that are joined, and shared weights."""

import numpy as np
import pytest

import xpdispatch
from xpdispatch import grad, vmap

KEYS = {
    "rows": [2, 0, -1, 1],
    "columns": [np.s_[..., 4:], np.s_[:, :1], np.s_[:, 1:4]],
    "last axis": [np.s_[..., 4:], np.s_[..., :1], np.s_[..., 1:4]],
    "each column": [np.s_[:, np.int64(column)] for column in (5, 0, -2, 1, 2, 3)],
    "twice over": [np.s_[:2], np.s_[2:], np.s_[:2], np.s_[2:]],
    "overlapping": [np.s_[:2], np.s_[1:3]],
    "a gap": [0, 1, 1, 3],
    "reversed": [np.s_[1::-1], np.s_[2:]],
    "stepped": [np.s_[::2], np.s_[1::2]],
    "mixed": [0, np.s_[1:]],
    "two axes": [np.s_[:2], np.s_[:, 3:]],
    "new axes": [np.s_[None, :2], np.s_[None, 2:]],
    "empty": [np.s_[:1], np.s_[3:1], np.s_[1:]],
}


@pytest.mark.parametrize("backend", ["numpy", "opencl"])
@pytest.mark.parametrize("name", KEYS)
def test_slices(backend, name):
    xp, rng = xpdispatch.get_namespace(backend=backend), np.random.default_rng(0)
    expected = np.zeros((4, 6), "float32")
    weights = [rng.integers(9, size=expected[key].shape).astype("float32") for key in KEYS[name]]
    for key, weight in zip(KEYS[name], weights):
        expected[key] += weight

    def total(x):
        return sum((x[key] * xp.asarray(weight)).sum() for key, weight in zip(KEYS[name], weights))

    assert grad(total)(xp.ones((4, 6), dtype=xp.float32)).tolist() == expected.tolist()


def recurrence(w, rows):
    xp, h = xpdispatch.get_namespace(w), rows[0]
    for row in rows:
        h = xp.tanh(row + h @ w)
    return xp.sum(h * h)


def test_a_recurrence_to_second_order_and_for_each_example():
    rng = np.random.default_rng(0)
    w, step, batches = rng.normal(size=(3, 3)), 1e-6 * np.eye(3), rng.normal(size=(2, 12, 2, 3))

    def slope(w):
        return (grad(recurrence)(w, batches[0]) * np.eye(3)).sum()

    for function in (lambda w: recurrence(w, batches[0]), slope):
        change = (function(w + step) - function(w - step)) / 2
        assert np.sum(grad(function)(w) * step) == pytest.approx(change, rel=1e-5)
    each = vmap(grad(recurrence), (None, 0))(w, batches)
    np.testing.assert_allclose(each, [grad(recurrence)(w, batch) for batch in batches])


def test_a_recurrence_takes_two_launches_a_step_each_way(xp):
    w, rows = xp.ones((128, 128), dtype=xp.float32), xp.ones((40, 100, 128), dtype=xp.float32)
    xpdispatch.evaluate(w, rows)
    with xpdispatch.profile() as counts:
        xpdispatch.evaluate(grad(recurrence, (0, 1))(w, rows))
    assert counts.launches <= 4.5 * 40


@pytest.mark.parametrize("backend", ["numpy", "opencl"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("key", [None, np.s_[:2], np.s_[1:]], ids=["whole", "all", "part"])
def test_narrow_terms_are_summed_in_float32(backend, dtype, key):
    if dtype == "bfloat16":
        pytest.importorskip("ml_dtypes")
    xp = xpdispatch.get_namespace(backend=backend)
    x = xp.ones(2, dtype=getattr(xp, dtype))

    def total(x):
        # The last term is pulled back first, and in either dtype it would absorb each of the rest.
        terms = [(x if key is None else x[key]) * weight for weight in [1.0] * 64 + [4096.0]]
        return sum(terms[1:], terms[0]).sum()

    slopes = grad(total)(x)
    assert (slopes.dtype, float(slopes[1])) == (x.dtype, 4160)
