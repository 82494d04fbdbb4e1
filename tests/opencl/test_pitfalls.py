"""Faults that array libraries are prone to, each as a short program that NumPy also runs."""

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def agree(xp, program, *hosts):
    """Evaluate a program's results together, and require NumPy's values and signs of zero."""
    results = program(xp, *map(xp.asarray, hosts))
    xpdispatch.evaluate(*results)
    wanted = program(xpdispatch.numpy, *map(np.copy, hosts))
    for i, (got, want) in enumerate(zip(map(np.asarray, results), wanted, strict=True)):
        want = np.asarray(want)
        np.testing.assert_array_equal(got, want, strict=True, err_msg=f"result {i}")
        assert (np.signbit(got) == np.signbit(want))[want == 0].all(), f"result {i}"


def whole(shape, dtype="int32"):
    return np.random.default_rng(5).integers(-6, 7, shape).astype(dtype)


def test_constants_and_repeated_expressions_share_no_memory(xp):
    def program(xp, x):
        arrays = [make() for make in (lambda: xp.ones_like(x), lambda: x + 2) for _ in range(2)]
        arrays += [xp.arange(9), xp.arange(9)]
        for array in arrays[::2]:
            array[4:6] = -8
        return arrays

    agree(xp, program, whole(9))


def test_a_strided_write_to_a_pending_result_spares_the_gaps(xp, schedule):
    def program(xp, x):
        y = x * x
        y[2::3, ::-5] -= 50
        return [y]

    agree(xp, program, whole((14, 43)))


def test_a_copy_made_to_protect_a_shift_still_does(xp, schedule):
    def program(xp, x):
        x[:-1] = x[1:].copy()
        x[17:] += x[:-17].copy()
        return [x]

    agree(xp, program, whole(150_001))


def test_an_in_place_product_reads_its_old_self(xp):
    def program(xp, x):
        alias = x[::-1]
        x @= x.T
        return [x, alias]

    agree(xp, program, whole((45, 45), "float32"))


def test_a_reduction_is_a_value_when_its_input_is_updated_by_it(xp):
    def program(xp, x):
        least = xp.min(x)
        x -= least
        return [x, least, least * x]

    agree(xp, program, whole((5, 8)))


def test_uploads_of_any_host_layout(xp):
    host = whole((7, 30, 5), "int16")
    repeated = np.broadcast_to(host[0, :, :1], (4, 30, 3))
    for view in (host[::-1, 25:2:-4], host.T, repeated, host.astype(">i2")):
        np.testing.assert_array_equal(np.asarray(xp.asarray(view) * 2), view * 2, strict=True)


def test_repeated_indices_update_an_element_once(xp, schedule):
    def program(xp, x, index):
        x[index] *= 3
        return [x]

    agree(xp, program, whole(20), whole(900, "int64"))


def test_truth_looks_at_every_bit_along_any_axis(xp, schedule):
    def program(xp, *arrays):
        return [f(x, axis=axis) for x in arrays for f in (xp.any, xp.all) for axis in range(3)]

    mask = whole((2, 3, 19)) > 0
    agree(xp, program, mask * -(2**63), (mask * 256).astype("int16"), mask * np.float32(1e-30))


def test_scans_and_sorts_on_every_one_of_eight_axes(xp):
    def program(xp, x):
        return [f(x, axis=axis) for f in (xp.cumulative_sum, xp.sort) for axis in range(8)]

    agree(xp, program, whole((3, 2, 2, 1, 4, 2, 2, 3), "int64"))


@pytest.mark.parametrize("size", [15, 17, 255, 1025, 4097, 131_073])
def test_reductions_see_both_ends_and_the_extremes_of_the_type(xp, schedule, size):
    def program(xp, x):
        return [f(y) for y in (x, x[::-1]) for f in (xp.sum, xp.min, xp.argmin, xp.max, xp.argmax)]

    host = whole(size)
    host[[0, -1]] = np.iinfo("int32").max, np.iinfo("int32").min
    agree(xp, program, host)


def test_the_first_nan_outranks_infinities_and_later_nans(xp, schedule):
    host = whole((3, 700), "float32")
    host[:, :2] = np.inf, -np.inf
    host[1, [333, 334, 699]] = np.nan
    agree(xp, lambda xp, x: [f(x, axis=a) for f in (xp.argmax, xp.argmin) for a in (None, 1)], host)


def test_each_nan_is_unique_and_sorts_last(xp):
    x = xp.asarray(np.float32([2, -np.nan, np.inf, 2, np.nan, -1]))
    values, counts = xp.unique_counts(x)
    np.testing.assert_array_equal(np.asarray(values), [-1, 2, np.inf, np.nan, np.nan])
    assert np.asarray(counts).tolist() == [1, 2, 1, 1, 1]
    np.testing.assert_array_equal(np.asarray(xp.sort(x)), [-1, 2, 2, np.inf, np.nan, np.nan])


def test_small_terms_count_after_large_ones(xp, schedule):
    host = np.repeat(np.float32([4096, 0.01]), [10_000, 900_000])
    assert float(xp.sum(xp.asarray(host))) == pytest.approx(host.sum(dtype="float64"), rel=1e-6)


def test_a_small_spread_around_a_large_mean(xp, schedule):
    host = whole((4, 9000), "float32") / 4 - 100_000
    got = np.asarray(xp.var(xp.asarray(host), axis=1))
    np.testing.assert_allclose(got, host.astype("float64").var(axis=1), rtol=1e-3)


def test_no_identity_of_real_numbers_is_applied_to_floats(xp, tier):
    def program(xp, x):
        return [x + 0, x + xp.zeros_like(x), 0 - x, x * 0, x - x, x / x, (x + 1e9) - 1e9]

    agree(xp, program, np.float32([-0.0, 0, 1.5, -3, np.nan, -np.inf]))


def test_products_are_rounded_before_they_are_added(xp, tier):
    def program(xp, x, y):
        area = x * y
        return [area - xp.min(area, axis=1, keepdims=True), x * (1 / 7) + y]

    agree(xp, program, *np.random.default_rng(5).random((2, 6, 50), np.float32))


def test_fused_intermediates_keep_their_own_dtype(xp, tier):
    def program(xp, x, half):
        constant = xp.full(x.shape, 2**24 + 1, dtype=xp.float32)
        return [
            (x * x) >> 1,
            -x < 0,
            xp.astype((x > 0) + (x > 20), xp.int32) + x,
            xp.astype(constant, xp.int32) + x,
            (half + 2048) - 2048 + x,
        ]

    agree(xp, program, np.int8([-128, -12, 0, 16, 127]), np.float16([0.5, 1, 3, 5, -0.25]))


def test_dtypes_of_one_size_do_not_share_a_kernel(xp, tier):
    bits = np.uint16([3, 0x8000, 0xC500])
    for dtype in ("uint16", "int16", "float16"):
        agree(xp, lambda xp, x: [xp.astype(x, xp.float32)], bits.view(dtype))


def test_a_mask_is_counted_in_a_wide_type(xp, schedule):
    agree(xp, lambda xp, x: [xp.sum(x > -6), xp.sum(x > -6, axis=0)], whole((40_000, 2)))


def test_integer_products_keep_digits_that_no_float_holds(xp):
    agree(xp, lambda xp, x: [x @ x.T, (x // 1024) ** 3], whole((4, 3), "int64") + 2**30)
