"""The gradients, norms and scatter of `nn` on the device, against NumPy."""

import numpy as np
import pytest

import xpdispatch
from tests.core import nn_cases
from tests.opencl.product_helpers import assert_same, scattered, whole
from xpdispatch.numpy import nn as reference


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("case", nn_cases.CASES, ids=str)
def test_gradients_match_finite_differences(case):
    nn_cases.check_finite_differences(case, "opencl")


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_every_op_matches_numpy(schedule, dtype):
    for case in nn_cases.CASES:
        nn_cases.check_narrow_dtype(case, "opencl", dtype)


def check_conv(xp, rng, x_shape, w_shape, dtype="float32", **options):
    x, w = whole(rng, x_shape, dtype), whole(rng, w_shape, dtype)
    grad = whole(rng, reference.conv(x, w, **options).shape, dtype)
    for name, other, shape in [("conv_grad_input", w, x_shape), ("conv_grad_weight", x, w_shape)]:
        expected = getattr(reference, name)(grad, other, shape, **options)
        for move in (xp.asarray, lambda values: scattered(xp, rng, values)):
            assert_same(getattr(xp.nn, name)(move(grad), move(other), shape, **options), expected)


@pytest.mark.parametrize(("rank", "largest"), [(1, 70), (2, 20), (3, 5)])
def test_conv_gradients_of_random_geometries(xp, schedule, rng, rank, largest):
    for _ in range(15):
        images, groups, channels, filters = rng.integers(1, [4, 4, 6, 9]).tolist()
        kernel, stride, dilation = rng.integers(1, 4, (3, rank))
        space = dilation * (kernel - 1) + rng.integers(1, largest, rank)
        check_conv(
            xp,
            rng,
            (images, groups * channels, *space.tolist()),
            (groups * filters, channels, *kernel.tolist()),
            stride=stride.tolist(),
            padding=rng.integers(0, 5, rank).tolist(),
            dilation=dilation.tolist(),
            groups=groups,
        )


@pytest.mark.parametrize(
    ("x_shape", "w_shape", "options"),
    [
        ((2, 3, 47, 47), (20, 3, 11, 11), {"stride": 4}),
        ((9, 70, 7, 7), (70, 70, 3, 3), {"padding": 1}),
        ((5, 8, 50, 50), (8, 1, 3, 3), {"padding": 1, "groups": 8}),
        ((300, 5, 1, 1), (7, 5, 1, 1), {}),
        ((2, 2, 140), (3, 2, 100), {"padding": 30}),
        ((1, 2, 1), (3, 2, 1), {"padding": 3, "stride": 2}),
        ((1, 2, 0), (3, 2, 1), {"padding": 2}),
    ],
)
def test_conv_gradients_of_layers_and_edge_cases(xp, schedule, rng, x_shape, w_shape, options):
    check_conv(xp, rng, x_shape, w_shape, **options)


def test_complex_conv_gradients(xp, rng):
    check_conv(xp, rng, (2, 3, 9), (4, 3, 3), "complex64", stride=2)


def test_conv_gradients_store_no_windows(xp, schedule, rng, growth):
    x, w = xp.asarray(whole(rng, (4, 8, 40, 40))), xp.asarray(whole(rng, (8, 8, 5, 5)))
    for gradient, other, shape in [
        (xp.nn.conv_grad_input, w, x.shape),
        (xp.nn.conv_grad_weight, x, w.shape),
    ]:
        with xpdispatch.profile() as counts:
            result = gradient(x, other, shape, padding=2)
            assert growth(lambda result=result: xpdispatch.evaluate(result)) < 2 * 4 * x.size
        assert counts.launches <= 2


def test_pooling_gradients_of_random_geometries(xp, schedule, rng):
    for rank, largest in [(1, 300), (2, 20), (3, 6)] * 10:
        size = rng.integers(1, 5, rank)
        options = {
            "stride": rng.integers(1, 5, rank).tolist(),
            "padding": rng.integers(0, size // 2 + 1).tolist(),
            "ceil_mode": bool(rng.integers(2)),
        }
        x, size = whole(rng, (2, 2, *(size + rng.integers(0, largest, rank)))), size.tolist()
        grad = whole(rng, reference.max_pool(x, size, **options).shape)
        moved = scattered(xp, rng, grad), scattered(xp, rng, x)
        for name, tolerance in [("max_pool_grad", 0), ("avg_pool_grad", 1e-6)]:
            got = getattr(xp.nn, name)(*moved, size, **options)
            nn_cases.assert_close(
                got, getattr(reference, name)(grad, x, size, **options), tolerance
            )


def test_max_pool_ties(schedule):
    nn_cases.check_pooling_ties("opencl")


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8", "complex64"])
def test_scatter_add(schedule, dtype):
    nn_cases.check_scatter_add("opencl", dtype)


def test_scatter_add_of_many_rows_into_few_is_accurate_and_repeatable(xp, schedule, rng):
    index, source = rng.integers(2, size=50_000), rng.random((50_000, 3), np.float32)
    args = xp.zeros((3, 3), dtype=xp.float32), 0, xp.asarray(index), xp.asarray(source)
    got = np.asarray(xp.nn.scatter_add(*args))
    want = [source[index == target].sum(axis=0, dtype=float) for target in range(3)]
    np.testing.assert_allclose(got, want, rtol=1e-6)
    assert_same(xp.nn.scatter_add(*args), got)


@pytest.mark.parametrize("index", [np.int8([0, 3]), np.int64([-4, 1]), np.uint64([0, 2**64 - 1])])
def test_scatter_add_reports_an_index_out_of_range_when_read(xp, index):
    result = xp.nn.scatter_add(xp.ones(3), 0, xp.asarray(index), xp.ones(2))
    bad = max(index.tolist(), key=abs)
    with pytest.raises(IndexError, match=f"^nn.scatter_add: index {bad} is out of range"):
        np.asarray(result)


@pytest.mark.parametrize("source", [(1, 1), (1, 1, 2)])
def test_scatter_add_into_an_empty_axis(xp, source):
    with pytest.raises(IndexError, match=r"^nn\.scatter_add: .*out of range"):
        np.asarray(xp.nn.scatter_add(xp.ones((0, 2)), 0, xp.asarray([[0]]), xp.ones(source)))


@pytest.mark.parametrize(
    ("name", "arguments", "launches"),
    [
        ("gelu_grad", lambda x, c: (x, x), 1),
        ("softmax", lambda x, c: (x,), 1),
        ("log_softmax_grad", lambda x, c: (x, x), 1),
        ("layer_norm", lambda x, c: (x, 8, c, c), 1),
        ("batch_norm", lambda x, c: (x, c, c, c, c), 2),
        ("batch_norm", lambda x, c: (x, None, None, c, c, True), 1),
        ("batch_norm_grad", lambda x, c: (x, x, None, None, c, c, True), 1),
        ("max_pool_grad", lambda x, c: (x[..., :4], x, 2), 3),
        ("avg_pool_grad", lambda x, c: (x[..., :4], x, 2), 2),
    ],
)
def test_launches_and_no_transfers(xp, specialised, name, arguments, launches):
    x, c = xp.asarray(np.ones((4, 8, 8), "float32")), xp.asarray(np.ones(8, "float32"))
    with xpdispatch.profile() as counts:
        result = getattr(xp.nn, name)(*arguments(x, c))
        xpdispatch.evaluate(*result if isinstance(result, tuple) else [result])
    assert (counts.launches, counts.uploads, counts.downloads) == (launches, 0, 0)


def test_ops_replay_under_compile(xp, rng):
    def step(xp, x, w, index):
        nn, options = xp.nn, {"stride": 2, "padding": 1}
        grad = nn.conv(x, w, **options)
        grad = nn.max_pool_grad(nn.max_pool(grad, 2), grad, 2)
        return (
            nn.conv_grad_input(grad, w, x.shape, **options),
            nn.conv_grad_weight(grad, x, w.shape, **options),
            nn.scatter_add(x, 0, index, x),
        )

    compiled = xpdispatch.compile(lambda *args: step(xp, *args))
    for call in range(3):
        args = whole(rng, (3, 2, 9)), whole(rng, (4, 2, 3)), rng.integers(3, size=3)
        with xpdispatch.profile() as counts:
            results = compiled(*xpdispatch.to_device(args, "opencl"))
        assert counts.replays == (call > 0)
        for got, want in zip(results, step(xpdispatch.numpy, *args), strict=True):
            assert_same(got, want)


def test_a_gradient_of_the_wrong_shape_is_named(xp):
    x, w = xp.ones((2, 3, 6)), xp.ones((4, 3, 3))
    for name, args in [
        ("conv_grad_input", (w, x.shape)),
        ("conv_grad_weight", (x, w.shape)),
        ("max_pool_grad", (x, 2)),
    ]:
        with pytest.raises(ValueError, match=rf"^nn\.{name}: grad has shape \(2, 3, 6\)"):
            getattr(xp.nn, name)(x, *args)


UNDER_OCLGRIND = """
import numpy as np
import xpdispatch.opencl as xp
from tests.core import nn_cases, random_cases
from tests.opencl.ops.test_nn_training import check_conv

rng = np.random.default_rng(0)
check_conv(xp, rng, (3, 2, 9, 9), (3, 2, 3, 2), padding=(4, 1), stride=(1, 2))
check_conv(xp, rng, (3, 2, 20), (2, 1, 3), padding=1, groups=2)
for case in nn_cases.CASES:
    if case.name.endswith("pool"):
        nn_cases.check_narrow_dtype(case, "opencl", "float32")
index, ones = rng.integers(-3, 3, 50), np.ones((50, 2), "float32")
got = nn_cases.call("opencl", "scatter_add", ones[:3], 0, index, ones)
np.testing.assert_array_equal(got[:, 1], 1 + np.bincount(index % 3))
with np.testing.assert_raises(IndexError):
    nn_cases.call("opencl", "scatter_add", ones[:3], 0, index * 10**9, ones)
assert float(xp.random.default_rng(0).random()) == (random_cases.word(0, 0, 0) >> 11) / 2**53
"""


def test_no_race_and_no_stray_access(under_oclgrind):
    under_oclgrind(UNDER_OCLGRIND, "scatter_add", "conv_windows", "elements")
