from decimal import Decimal

import numpy as np
import pytest

import xpdispatch
from tests.opencl.ordering_helpers import DTYPES, assert_identical, views


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    "shape", [(1,), (129,), (3841,), (70_001,), (900, 7), (5, 4000), (3, 300, 270), (17_000, 2)]
)
def test_sums_along_every_axis(xp, schedule, rng, shape):
    host = rng.integers(-9, 10, shape).astype("float32")
    for axis in range(len(shape)):
        for initial in (False, True):
            options = {"axis": axis, "include_initial": initial}
            got = xp.cumulative_sum(xp.asarray(host), **options)
            assert_identical(got, np.cumulative_sum(host, **options))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
def test_each_dtype(xp, schedule, rng, name, dtype):
    kind = np.dtype(dtype).kind
    choices = {"b": [1] * 999 + [0], "f": [1, -1], "c": [1, -1, 1j, -1j]}.get(kind, [-3, 1, 5, 127])
    host = rng.choice(choices, (2, 4001)).astype(dtype)
    for x, reference, axis in [(xp.asarray(host), host, 1), (xp.asarray(host.T), host.T, 0)]:
        for options in ({"include_initial": True}, {"dtype": np.dtype(dtype)}):
            expected = getattr(np, name)(reference, axis=axis, **options)
            got = np.asarray(getattr(xp, name)(x, axis=axis, **options))
            np.testing.assert_array_equal(got, expected, strict=True)


def test_views_and_no_axis(xp, schedule, rng):
    for x, host in views(xp, rng.integers(-9, 9, (140, 150))):
        for name in ("cumulative_sum", "cumulative_prod"):
            for options in ({"axis": 0}, {"axis": -1, "include_initial": True}):
                assert_identical(
                    getattr(xp, name)(x, **options), getattr(np, name)(host, **options)
                )
    assert_identical(xp.cumulative_sum(xp.asarray(3), include_initial=True), [0, 3])
    with pytest.raises(ValueError, match="needs an axis"):
        xp.cumulative_sum(xp.ones((2, 2)))


def test_long_sums_are_accurate_in_few_launches(xp, schedule):
    host = np.full(3_000_000, 0.03, "float32")
    host[:1_000_000] = 7.1
    x = xp.asarray(host)
    with xpdispatch.profile() as profile:
        got = np.asarray(xp.cumulative_sum(x))
    assert profile.launches <= 7
    np.testing.assert_allclose(got, np.cumsum(host, dtype="float64"), rtol=5e-6)
    assert_identical(xp.cumulative_sum(x), got)


def test_float16_builds_up_in_float32(xp, schedule):
    got = xp.cumulative_sum(xp.ones(5000, dtype=np.float16))
    assert_identical(got, np.arange(1, 5001).astype("float16"))


@pytest.mark.parametrize("dtype", ["int8", "float16"])
def test_a_narrow_dtype_is_never_widened_in_memory(xp, schedule, tier, growth, dtype):
    host = np.resize(np.array([3, -1, -2, 1, -1], dtype), 70_001)
    x = xp.asarray(host)
    assert growth(lambda: xp.cumulative_sum(x, dtype=x.dtype)) < 1.2 * x.nbytes
    assert_identical(
        xp.cumulative_sum(x * x - 3, dtype=x.dtype),
        np.cumsum(np.int64(host) ** 2 - 3).astype(dtype),
    )


def test_special_values_reach_only_later_elements(xp, schedule):
    host = np.full(9000, -0.0, "float32")
    host[[4000, 5000, 8000]] = 1, np.inf, np.nan
    assert_identical(xp.cumulative_sum(xp.asarray(host)), np.cumsum(host))
    first = np.complex64([complex(np.inf, 2)])
    assert_identical(xp.cumulative_prod(xp.asarray(first)), first)


def test_products_do_not_overflow_part_way(xp, schedule):
    host = np.full(9000, 1e30, "float32")
    host[0] = 0
    assert_identical(xp.cumulative_prod(xp.asarray(host)), np.cumprod(host))
    host = np.tile(np.float32([2.0**-120, 2.0**120, 2.0**120, 2.0**-120]), 2000)
    assert_identical(xp.cumulative_prod(xp.asarray(host)), np.cumprod(host))


PENDING = {
    "square": lambda m, x: x * x,
    "scalars": lambda m, x: x * 0.37 + 1.5,
    "views": lambda m, x: m.reshape(x, (-1,))[::-2] - m.reshape(x, (-1,))[::2],
    "mask": lambda m, x: x > 0,
    "positions": lambda m, x: m.arange(x.size) % 3,
}


@pytest.mark.parametrize("make", PENDING.values(), ids=PENDING)
def test_a_pending_input_is_computed_inside_the_scan(xp, schedule, rng, monkeypatch, make):
    for shape in [(20_001,), (7, 1003), (500, 3)]:
        host = rng.normal(size=shape).astype("float32")
        x, results = xp.asarray(host), []
        for tier in ("generic", "specialised"):
            monkeypatch.setenv("XPDISPATCH_OPENCL_TIER", tier)
            with xpdispatch.profile() as profile:
                results.append(np.asarray(xp.cumulative_sum(make(xp, x), axis=-1)))
        assert profile.launches in (1, 3)
        assert_identical(*results)
        np.testing.assert_allclose(results[1], np.cumsum(make(np, host), -1), rtol=1e-4, atol=1e-4)


def test_a_large_pending_input_is_never_stored(xp, schedule, growth):
    x = xp.asarray(np.full(1 << 20, 2, "float32"))
    assert growth(lambda: xp.cumulative_sum(x * x)) < 1.1 * x.nbytes
    assert_identical(xp.cumulative_prod(x * 0.5), np.ones(x.size, "float32"))


def test_a_fused_input_keeps_its_promises(xp, schedule, specialised):
    x = xp.asarray(np.float32([1, 2, 3]))
    square = x * x
    sums = xp.cumulative_sum(square, include_initial=True)
    x[1] = 0
    assert_identical(sums, np.float32([0, 1, 5, 14]))
    assert_identical(square, np.float32([1, 4, 9]))

    bad = xp.take(x, xp.asarray([0, 7]))
    with pytest.raises(IndexError):
        np.asarray(xp.cumulative_sum(bad * bad))

    scaled = xpdispatch.compile(lambda x, rate: xp.cumulative_sum(x * rate))
    for rate in (2.0, 3.0, 5.0):
        got = scaled(xp.asarray(np.ones(20_000, "float32")), rate)
        assert_identical(got, np.arange(1, 20_001, dtype="float32") * rate)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_products_range_over_every_exponent(xp, schedule, rng, dtype):
    info = np.finfo(dtype)
    least = info.minexp - info.nmant
    steps = np.diff(rng.integers(least, info.maxexp, 5000), prepend=0)
    thirds = np.stack([steps // 3, steps // 3, steps - 2 * (steps // 3)], axis=1).ravel()
    host = np.ldexp(rng.choice([-1, 1], (2, thirds.size)).astype(dtype), thirds)
    expected = np.cumprod(host, axis=1)
    assert_identical(xp.cumulative_prod(xp.asarray(host), axis=1), expected)
    assert_identical(xp.cumulative_prod(xp.asarray(host.T), axis=0), expected.T)
    ends = np.ldexp(np.ones(4, dtype), [least, info.maxexp - 1, info.maxexp - 1, least])
    assert_identical(xp.cumulative_prod(xp.asarray(ends)), np.cumprod(ends))


# Short rows, rows of several tiles, every depth up to 3, and narrow and wide strips of lanes.
LAYOUTS = [
    *(((300, length), 1) for length in (3, 14, 70, 700)),
    ((3, 9001), 1),
    ((2, 280_003), 1),
    ((9000, 9), 0),
    ((2, 300, 270), 1),
    ((530_000, 2), 0),
]


def parts(z):
    return [z.real, z.imag] if z.dtype.kind == "c" else [z]


def with_gaps(rng, shape, axis):
    """Return numbers of many sizes, with single zeros and long runs of them."""
    values = rng.random(shape) ** 8 * (rng.random(shape) < 0.6)
    is_gap = np.sin(np.arange(shape[axis]) ** 0.5 / 8) < -0.5
    return np.where(is_gap.reshape((-1,) + (1,) * (len(shape) - axis - 1)), 0, values)


def assert_follows(totals, elements, axis):
    """Check that each step of a running total is zero, or has the sign of its element."""
    steps = np.sign(np.diff(np.asarray(totals), axis=axis))
    assert ((steps == 0) | (steps == np.sign(elements))).all()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
def test_a_sum_moves_only_as_its_elements_do(xp, schedule, rng, dtype):
    for shape, axis in LAYOUTS:
        host = with_gaps(rng, shape, axis).astype(dtype)
        if host.dtype.kind == "c":
            host += 1j * with_gaps(rng, shape, axis) * rng.choice([-1, 1], shape)
        got = np.asarray(xp.cumulative_sum(xp.asarray(host), axis=axis, include_initial=True))
        for totals, elements in zip(parts(got), parts(host)):
            assert_follows(totals, elements, axis)
        exact = np.cumulative_sum(host.real, axis=axis, dtype="float64", include_initial=True)
        tolerance = max(np.finfo(dtype).eps * (1 if dtype == "float16" else 16), 1e-12)
        np.testing.assert_allclose(got.real, exact, rtol=tolerance, atol=0)


def test_a_fused_sum_moves_only_as_its_elements_do(xp, schedule, specialised, rng):
    host = with_gaps(rng, (50_001,), 0).astype("float32")
    x = xp.asarray(np.where(host == 0, np.nan, host))
    assert_follows(np.nancumsum(x * x), (host * host)[1:], 0)


def test_a_product_moves_only_as_its_factors_do(xp, schedule, rng):
    for shape, axis in LAYOUTS:
        host = np.float32(1 + with_gaps(rng, shape, axis) * rng.choice([-1e-3, 1e-3], shape))
        got = xp.cumulative_prod(xp.asarray(host), axis=axis, include_initial=True)
        assert_follows(got, host - 1, axis)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_product_that_leaves_the_range_stays_there(xp, schedule, rng, dtype):
    large = 2.0 ** (np.finfo(dtype).maxexp - 1)
    for shape, axis in LAYOUTS[:-1]:
        host = np.moveaxis(rng.choice([-1, 1], shape).astype(dtype), axis, -1)
        for lane in np.ndindex(host.shape[:-1]):
            there = rng.choice([large, 1 / large])
            factors = [there] * 2 + [1 / there] * 4 + [rng.choice([0, np.inf, 1])]
            places = np.sort(rng.permutation(shape[axis])[:7])
            host[lane][places] *= factors[: len(places)]
        host = np.moveaxis(host, -1, axis)
        with np.errstate(all="ignore"):
            expected = np.cumprod(host, axis)
        assert_identical(xp.cumulative_prod(xp.asarray(host), axis=axis), expected)


def test_a_complex_product_that_leaves_the_range_stays_there(xp, schedule):
    host = np.full((2, 9000), 1j, "complex64")
    host[:, [5, 50, 5000, 5001]] = [1e-30, 1e-30, 1e30, 1e30], [1e30, 1e30, 1e-30, 1e-30]
    got = np.asarray(xp.cumulative_prod(xp.asarray(host), axis=1))
    np.testing.assert_array_equal(got[0], np.cumprod(host[0]))
    np.testing.assert_array_equal(np.isfinite(got[1]), np.arange(9000) < 50)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_the_roundings_of_a_long_product_do_not_pile_up(xp, schedule, rng, dtype):
    noise = rng.uniform(-1e-4, 1e-4, (2, 300_001))
    turn = 1j * (dtype == "complex64")
    host = np.stack([1 + noise[0] + turn * noise[1], np.full(300_001, 1.00001 + turn * 1e-3)])
    host = (host if turn else host.real).astype(dtype)
    exact = np.cumprod(host.astype("complex128"), axis=1)
    # A CPU multiplies in one chain, as NumPy does.
    rtol = 2e-7 if schedule == "gpu" else 2 * np.abs(np.cumprod(host, axis=1) / exact - 1).max()
    for x, axis in [(xp.asarray(host), 1), (xp.asarray(host.T), 0)]:
        got = np.moveaxis(np.asarray(xp.cumulative_prod(x, axis=axis)), axis, 1)
        np.testing.assert_allclose(got, exact, rtol=rtol)
        np.testing.assert_allclose(np.asarray(xp.prod(x, axis=axis)), exact[:, -1], rtol=rtol)


@pytest.mark.parametrize("dtype", ["float64"])
def test_nor_do_those_of_doubles(xp, schedule, dtype):
    x, exact = xp.full(300_001, 1 + 1e-9, dtype=dtype), float(Decimal(1 + 1e-9) ** 300_001)
    for got in (xp.cumulative_prod(x)[-1], xp.prod(x)):
        assert float(got) == pytest.approx(exact, rel=3e-16 if schedule == "gpu" else 1e-12, abs=0)


def test_long_products_of_any_axes_and_range(xp, schedule, tier, rng):
    host = rng.choice(np.float32([-1, 1]), (71, 3, 67))
    host[:3, :, 5] = [[2.0**100, 0, np.inf], [-3, 5, 7], [2.0**-90, 2, 2]]
    x = xp.asarray(host)
    assert_identical(xp.prod(x, axis=(0, 2), keepdims=True), np.prod(host, (0, 2), keepdims=True))
    assert_identical(xp.prod(-x[3:]), np.prod(-host[3:]))
    there_and_back = np.repeat(np.float32([[1e30, 1e-30], [1e-30, 1e30]]), 400_000, axis=1)
    assert_identical(xp.prod(xp.asarray(there_and_back), axis=1), np.float32([np.inf, 0]))
