import numpy as np
import pytest

import xpdispatch
from tests.opencl.product_helpers import assert_same, scattered, whole
from xpdispatch.numpy import nn as reference


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def check(xp, rng, x_shape, w_shape, dtype="float32", **options):
    x, w = whole(rng, x_shape, dtype), whole(rng, w_shape, dtype)
    expected = reference.conv(x, w, **options)
    assert_same(xp.nn.conv(xp.asarray(x), xp.asarray(w), **options), expected)
    assert_same(xp.nn.conv(scattered(xp, rng, x), scattered(xp, rng, w), **options), expected)


def test_a_worked_example(xp, schedule):
    x, w = np.float32([[[1, 2, 3, 4, 5]]]), np.float32([[[1, 10, 100]]])
    got = xp.nn.conv(xp.asarray(x), xp.asarray(w), stride=2, padding=1)
    assert_same(got, np.float32([[[210, 432, 54]]]))


def draw_geometry(rng, rank, largest, count_limits, padding_limit):
    """Return the shapes of an input and its weights, and a conv's options."""
    images, groups, channels, filters = rng.integers(1, count_limits).tolist()
    kernel, stride, dilation = rng.integers(1, 4, (3, rank))
    space = dilation * (kernel - 1) + rng.integers(1, largest, rank)
    x_shape = (images, groups * channels, *space.tolist())
    w_shape = (groups * filters, channels, *kernel.tolist())
    return (x_shape, w_shape), {
        "stride": stride.tolist(),
        "padding": rng.integers(0, padding_limit, rank).tolist(),
        "dilation": dilation.tolist(),
        "groups": groups,
    }


@pytest.mark.parametrize(("rank", "largest"), [(1, 70), (2, 24), (3, 6)])
def test_random_geometries(xp, schedule, rng, rank, largest):
    for _ in range(40):
        shapes, options = draw_geometry(rng, rank, largest, [3, 4, 5, 9], padding_limit=4)
        check(xp, rng, *shapes, **options)


@pytest.mark.parametrize(
    ("x_shape", "w_shape", "options"),
    [
        ((1, 3, 64, 64), (64, 3, 7, 7), {"stride": 2, "padding": 3}),
        ((2, 40, 14, 14), (70, 40, 3, 3), {"padding": 1}),
        ((1, 130, 7, 7), (20, 130, 3, 3), {"padding": 1}),
        ((2, 24, 15, 15), (24, 1, 3, 3), {"padding": 1, "groups": 24}),
        ((1, 20, 14, 14), (9, 20, 1, 1), {"stride": 2}),
        ((1, 2, 340), (3, 2, 200), {"padding": 30}),
        ((1, 1, 700), (1, 1, 600), {"padding": 300}),
        ((1, 9000, 2), (3, 9000, 2), {"padding": 1}),
        ((1, 2, 9, 8), (3, 2, 4, 2), {"padding": "same"}),
        ((1, 2, 1, 1), (3, 2, 3, 3), {"padding": 4}),
        ((1, 2, 0), (3, 2, 1), {"padding": 2}),
        ((2, 0, 5), (3, 0, 2), {}),
        ((0, 2, 5), (3, 2, 2), {}),
        ((1, 2, 5), (0, 2, 2), {}),
    ],
)
def test_layers_and_edge_cases(xp, schedule, rng, x_shape, w_shape, options):
    check(xp, rng, x_shape, w_shape, **options)


@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8", "complex64"])
def test_dtypes(xp, schedule, rng, dtype):
    check(xp, rng, (2, 3, 6, 37), (5, 3, 3, 3), dtype, padding=1, stride=(1, 2))


def test_broadcast_inputs(xp, schedule, rng):
    x, w = whole(rng, (1, 1, 9, 1)), whole(rng, (1, 1, 1, 1))
    x_shape, w_shape = (2, 3, 9, 20), (4, 3, 2, 2)
    expected = reference.conv(np.broadcast_to(x, x_shape), np.broadcast_to(w, w_shape), padding=1)
    x, w = xp.broadcast_to(xp.asarray(x), x_shape), xp.broadcast_to(xp.asarray(w), w_shape)
    assert_same(xp.nn.conv(x, w, padding=1), expected)


@pytest.mark.parametrize("filters", [1, 5])
def test_padding_is_zero_beside_non_finite_values(xp, schedule, rng, filters):
    x, w = whole(rng, (1, 2, 9, 20)), whole(rng, (filters, 2, 3, 3))
    x[0, 0, 3, -1], x[0, 1, 6, 0] = np.nan, np.inf  # Next in memory to another row's padding.
    infinite = np.where(w == 3, np.inf, w)
    for weights in (w, infinite):
        with np.errstate(invalid="ignore"):
            expected = reference.conv(x, weights, padding=1)
        assert_same(xp.nn.conv(xp.asarray(x), xp.asarray(weights), padding=1), expected)


def check_non_finite(xp, rng, x_shape, w_shape, dtype="float32", **options):
    """Spoil each operand of a conv and of its gradients in turn."""
    x, w = whole(rng, x_shape, dtype), whole(rng, w_shape, dtype)
    grad = whole(rng, reference.conv(x, w, **options).shape, dtype)
    calls = {
        "conv": ([x, w], ()),
        "conv_grad_input": ([grad, w], (x_shape,)),
        "conv_grad_weight": ([grad, x], (w_shape,)),
    }
    for name, (sound, shape) in calls.items():
        for which in range(2):
            operands = [each.copy() for each in sound]
            spoilt = operands[which].reshape(-1)
            spoilt[[0, -1, rng.integers(spoilt.size)]] = rng.permutation([np.inf, -np.inf, np.nan])
            with np.errstate(invalid="ignore"):
                expected = getattr(reference, name)(*operands, *shape, **options)
            got = getattr(xp.nn, name)(*map(xp.asarray, operands), *shape, **options)
            assert_same(got, expected)


@pytest.mark.parametrize(("rank", "largest"), [(1, 40), (2, 12), (3, 4)])
def test_non_finite_values_spread_as_on_numpy(xp, schedule, rng, rank, largest):
    for _ in range(12):
        shapes, options = draw_geometry(rng, rank, largest, [3, 3, 9, 6], padding_limit=3)
        check_non_finite(xp, rng, *shapes, **options)


@pytest.mark.parametrize(
    ("x_shape", "w_shape", "dtype"),
    [
        ((3, 70, 14, 14), (40, 70, 3, 3), "float32"),
        ((1, 5, 3), (17000, 5, 2), "float32"),
        ((2, 3, 6, 7), (2, 3, 3, 3), "float16"),
    ],
)
def test_non_finite_values_in_large_tiles_and_split_sums(
    xp, schedule, rng, x_shape, w_shape, dtype
):
    check_non_finite(xp, rng, x_shape, w_shape, dtype, padding=1)


def test_a_residual_block_is_one_launch_at_any_batch_size(xp, schedule, specialised, rng):
    def block(xp, x, w, scale, shift):
        return xp.maximum(xp.nn.conv(x, w, padding=1) * scale + shift + x, 0)

    for images in [2, 3]:
        shapes = [(images, 8, 7, 7), (8, 8, 3, 3), (8, 1, 1), (8, 1, 1)]
        values = [whole(rng, shape) for shape in shapes]
        arrays = [xp.asarray(each) for each in values]
        with xpdispatch.profile() as counts:
            got = np.asarray(block(xp, *arrays))
        assert_same(got, block(xpdispatch.numpy, *values))
        assert (counts.launches, counts.uploads) == (1, 0)
    assert counts.builds == 0


def test_mismatched_channels_are_named(xp):
    with pytest.raises(ValueError, match=r"nn\.conv.*\(1, 3, 8\).*\(4, 2, 3\)"):
        xp.nn.conv(xp.ones((1, 3, 8)), xp.ones((4, 2, 3)))


def test_a_small_weight_gradient_does_not_keep_large_inputs_alive(xp, rng):
    x, grad = (whole(rng, (2, 2, 1 << 19), "float32") % 2 for _ in range(2))
    before = xp.memory_info().in_use
    result = xp.nn.conv_grad_weight(xp.asarray(grad), xp.asarray(x), (2, 2, 1))
    assert xp.memory_info().in_use - before < 1 << 20
    assert_same(result, reference.conv_grad_weight(grad, x, (2, 2, 1)))
