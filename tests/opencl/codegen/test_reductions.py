"""Reductions over any axes, on both schedules, and their order in the two tiers."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from xpdispatch.backends.opencl.runtime import get_context

DTYPES = [*xpdispatch.plugin.STANDARD_DTYPES, "float16"]
NAMES = ["sum", "prod", "max", "min", "mean", "any", "all", "argmax", "argmin"]


def values(shape, dtype, seed=0):
    """Return numbers whose sums and products are exact in any order."""
    random = np.random.default_rng(seed)
    x = random.choice([-1, 1, 1, -1, 1j] if "complex" in dtype else [-1, 1], shape)
    x = np.where(random.random(shape) < 4 / max(x.size, 8), 2 * (seed % 2), x)
    return x > 0 if dtype == "bool" else x.astype(dtype)


def check(xp, name, host, x=None, **options):
    got = getattr(xp, name)(xp.asarray(host) if x is None else x, **options)
    want = np.asarray(getattr(xpdispatch.numpy, name)(host, **options))
    if name == "mean":
        rtol = 4 * np.finfo(want.dtype).eps
        np.testing.assert_allclose(np.asarray(got), want, rtol=rtol, strict=True)
    else:
        np.testing.assert_array_equal(
            np.asarray(got), want, strict=True, err_msg=f"{name} {options}"
        )


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_reduction_and_dtype(xp, schedule, dtype):
    for seed, name in itertools.product(range(2), NAMES):
        if "complex" not in dtype or name[-3:] not in ("max", "min"):
            for axis in (None, 0, 1):
                check(xp, name, values((37, 41), dtype, seed), axis=axis)


def test_every_set_of_axes_on_views(xp, schedule):
    base = np.random.default_rng(0).integers(-99, 99, (5, 38, 3, 70), np.int32)
    views = [
        lambda xp, x: x,
        lambda xp, x: x[::-1, 1::2, :, 3:],
        lambda xp, x: xp.permute_dims(x, (3, 1, 0, 2)),
        lambda xp, x: xp.broadcast_to(x[:, :1], x.shape),
    ]
    for view, count in itertools.product(views, range(5)):
        for axes in itertools.combinations(range(4), count):
            x = view(xp, xp.asarray(base))
            check(xp, "sum", view(np, base), x, axis=axes, keepdims=count % 2 == 0)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((300_001,), None),
        ((3, 140_000), 1),
        ((2100, 130), 0),
        ((100_000, 3), 0),
        ((5000, 3), 1),
        ((40, 9, 23, 7), (0, 2)),
        ((400, 3, 196), (0, 2)),
    ],
)
def test_the_tiers_add_in_one_order(xp, schedule, monkeypatch, shape, axis):
    host = np.random.default_rng(1).standard_normal(shape, np.float32)
    results = []
    for tier in ("generic", "specialised"):
        monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", tier)
        results.append(np.asarray(xp.sum(xp.asarray(host) * 3, axis=axis)))
    assert results[0].tobytes() == results[1].tobytes()
    terms = (host * 3).astype(np.float64)
    assert np.all(abs(results[0] - terms.sum(axis)) <= 2e-7 * abs(terms).sum(axis))


@pytest.mark.parametrize(
    ("length", "dtype"),
    [(3, "f4"), (128, "f4"), (4099, "f4"), (12_001, "f4"), (16_384, "f4"), (16_383, "c16")],
)
def test_rows_that_are_kept_between_passes(xp, schedule, monkeypatch, length, dtype):
    def function(xp, x):
        powers = xp.exp(x - xp.mean(x, axis=1, keepdims=True))
        return powers / xp.sum(powers, axis=1, keepdims=True) + x

    host = np.random.default_rng(1).standard_normal((5, length)).astype(dtype)
    results = []
    for tier in ("generic", "specialised"):
        monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", tier)
        results.append(np.asarray(function(xp, xp.asarray(host))))
    assert results[0].tobytes() == results[1].tobytes()
    np.testing.assert_allclose(results[0], function(np, host), atol=1e-6)


@pytest.mark.parametrize("dtype", ["int8", "float32", "complex64"])
def test_all_pairs_of_two_sets_of_rows(xp, schedule, tier, dtype):
    a, b = values((303, 35), dtype), values((210, 35), dtype, 1)
    pairs = xp.asarray(a)[1:, None] * xp.asarray(b)[:0:-1]
    check(xp, "sum", a[1:, None] * b[:0:-1], pairs, axis=2)


def on_units(count):
    """Plan as for a device of so many compute units, which decide how work is split."""
    context = get_context(None)
    return context.assuming(replace(context.traits, compute_units=count))


@pytest.mark.parametrize("units", [2, 20, 132])
@pytest.mark.parametrize(("shape", "axis"), [((3_000_000,), 0), ((100_000, 20), 0)])
def test_long_sums_do_not_drift(xp, schedule, shape, axis, units):
    host = np.full(shape, 0.1, np.float32)
    with on_units(units):
        got = np.asarray(xp.sum(xp.asarray(host), axis=axis))
    np.testing.assert_allclose(got, host.sum(axis, np.float64), rtol=3e-7)


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_one_special_value_anywhere(xp, schedule, special):
    for at, name in itertools.product((0, 255, 256, 4999), NAMES):
        host = values(5000, "float32", 1)
        host[at] = special
        check(xp, name, host)


def test_no_elements_and_no_axes(xp):
    for name in ("sum", "prod", "any", "all"):
        for axis in (None, 0, 1):
            check(xp, name, np.ones((0, 3), np.float32), axis=axis)
    for name in NAMES:
        check(xp, name, np.array(3, np.int8))
    check(xp, "max", np.ones((0, 3), np.float32), axis=1)
    with pytest.raises(ValueError, match=r"argmax.*\(0, 3\)"):
        xp.argmax(xp.ones((0, 3)), axis=0)


def test_the_dtype_is_applied_before_reducing(xp):
    host = np.array([200.9, 100.9, 3.9], np.float32)
    for dtype in (xp.uint8, xp.int64, xp.bool, xp.complex64):
        check(xp, "sum", host, dtype=dtype)
    assert float(xp.mean(xp.full(100_000, 3.0, dtype=xp.float16))) == 3.0


def test_complex_products_of_any_rank(xp):
    for shape in [(3, *[1] * 62, 2), (3, 0)]:
        for keepdims in (False, True):
            check(xp, "prod", np.full(shape, 1 + 1j, np.complex64), axis=0, keepdims=keepdims)


def test_a_small_sum_of_short_rows_has_the_same_bits_in_any_batch(xp, monkeypatch):
    monkeypatch.setenv("XPDISPATCH_OPENCL_SCHEDULE", "cpu")  # Ten elements are one vector there.
    table = xp.asarray(np.random.default_rng(0).random((11, 12), np.float32)).T
    rows = xp.asarray(np.arange(50).reshape(5, 10) % 11)
    together = np.asarray(xp.sum(table[:, rows], axis=-1))
    alone = [np.asarray(xp.sum(table[:, row], axis=-1)) for row in rows]
    np.testing.assert_array_equal(together.T, alone)
