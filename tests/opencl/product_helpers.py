"""Inputs and comparisons for the tests of matmul, conv and pooling."""

import numpy as np


def whole(rng, shape, dtype="float32"):
    """Return small whole numbers, whose sums of products are exact in any order."""
    values = rng.integers(-3, 4, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.integers(-3, 4, shape)
    return (values > 2 if dtype == "bool" else values).astype(dtype)


def scattered(xp, rng, values):
    """Return `values` on the device as a view: permuted, stepped, reversed and offset.

    The rest of a float buffer is NaN, so a read outside the view shows in the result.
    """
    order = rng.permutation(values.ndim) if rng.random() < 0.5 else np.arange(values.ndim)
    stored = values.transpose(order)
    steps = rng.choice([1, 1, 1, -1, 2], values.ndim).tolist()
    margins = rng.choice([0, 0, 1], values.ndim).tolist()
    shape = [n * abs(step) + m for n, step, m in zip(stored.shape, steps, margins, strict=True)]
    crop = tuple(slice(margin, None) for margin in margins)
    walk = tuple(slice(None, None, step) for step in steps)
    base = np.full(shape, np.nan if values.dtype.kind == "f" else 1, values.dtype)
    base[crop][walk] = stored
    return xp.permute_dims(xp.asarray(base)[crop][walk], tuple(np.argsort(order).tolist()))


def assert_same(got, expected):
    np.testing.assert_array_equal(np.asarray(got), np.asarray(expected), strict=True)
