"""Attention, `rms_norm`, `silu`, `one_hot` and `cross_entropy`, at their edges."""

import numpy as np
import pytest

import xpdispatch
import xpdispatch.numpy
from tests.core.nn_cases import call

ATTENTION = "scaled_dot_product_attention"
nn = xpdispatch.numpy.nn


@pytest.fixture(params=["numpy", "minimal", "opencl"])
def device(request):
    return request.param


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape) for shape in shapes]


def test_attention_is_its_formula_with_shared_heads_and_both_masks(device):
    query, key, value, bias = normal((2, 6, 5, 4), (3, 7, 4), (2, 2, 7, 3), (5, 7))
    scores = query @ np.repeat(key, 2, 0).mT / 2 + np.where(np.tri(5, 7), bias, -np.inf)
    got = call(device, ATTENTION, query, key, value, bias, is_causal=True, enable_gqa=True)
    np.testing.assert_allclose(got, nn.softmax(scores) @ np.repeat(value, 3, 1), atol=1e-14)


@pytest.mark.parametrize("hidden", [False, -np.inf, -1e300])
def test_a_query_that_sees_no_key(device, hidden):
    """It gives zeros. A finite mask, however large, leaves it equal weights."""
    mask = np.array([[hidden], [hidden is False]])

    def first_row(*operands):
        xp = xpdispatch.get_namespace(*operands)
        return xp.sum(xp.nn.scaled_dot_product_attention(*operands, mask)[0, :])

    operands = normal((2, 4), (5, 4), (5, 3))
    got = xpdispatch.value_and_grad(first_row, (0, 2))(*xpdispatch.to_device(operands, device))
    total, (of_query, of_value) = xpdispatch.to_device(got, "numpy")
    weight = 0.2 if hidden == -1e300 else 0.0
    np.testing.assert_allclose(total, operands[2].sum() * weight)
    np.testing.assert_allclose(of_value, np.full((5, 3), weight))
    assert of_query.any() == bool(weight)


def test_attention_over_no_keys_is_zero(device):
    got = call(device, ATTENTION, *normal((2, 3, 4), (2, 0, 4), (2, 0, 5)))
    np.testing.assert_array_equal(got, np.zeros((2, 3, 5)), strict=True)


def test_dropout_keeps_the_mean():
    xpdispatch.numpy.random.seed(0)
    zeros = np.zeros((100, 1))
    weights = nn.scaled_dot_product_attention(zeros, zeros, np.eye(100), dropout_p=0.2)
    np.testing.assert_allclose(np.unique(weights), [0, 1 / 80])
    assert abs(weights.sum() - 100) < 2


def test_ignored_labels_count_for_nothing(device):
    (x,) = normal((3, 4))
    losses = -nn.log_softmax(x)[[0, 2], [1, 3]]
    np.testing.assert_allclose(
        call(device, "cross_entropy", x, np.array([1, -100, 3])), losses.mean()
    )

    def loss(x):
        return xpdispatch.get_namespace(x).nn.cross_entropy(x, np.full(3, 2), ignore_index=2)

    with np.errstate(all="ignore"):
        got = xpdispatch.value_and_grad(loss)(xpdispatch.to_device(x, device))
    mean, gradient = xpdispatch.to_device(got, "numpy")
    assert np.isnan(mean)
    assert not gradient.any()


@pytest.mark.parametrize("label", [-1, 4])
def test_a_label_out_of_range_raises(device, label):
    labels = np.array([0, label])
    with pytest.raises(IndexError, match=r"one_hot: .* 0 to 3"):
        call(device, "one_hot", labels, 4)
    with pytest.raises(IndexError, match=r"cross_entropy: .* 0 to 3"):
        call(device, "cross_entropy", np.zeros((2, 4)), labels)


def test_defaults_that_depend_on_the_input():
    assert nn.one_hot(np.uint8([2, 0])).tolist() == [[0, 0, 1], [1, 0, 0]]
    assert nn.rms_norm(np.float16([2**-12]), 1) == np.float16(3**-0.5)


SECOND_ORDER = {
    ATTENTION: (((4, 3, 2), (2, 5, 2), (2, 5, 3), (3, 5)), (0.0, True), {"enable_gqa": True}),
    "rms_norm": (((3, 4),), (4,), {}),
    "silu": (((5,),), (), {}),
    "cross_entropy": (((3, 4),), (np.array([1, -100, 3]),), {"label_smoothing": 0.1}),
}


@pytest.mark.parametrize("name", SECOND_ORDER)
def test_second_derivatives_match_differences(device, name):
    shapes, rest, options = SECOND_ORDER[name]
    both = normal(*shapes * 2)
    point, direction = both[: len(shapes)], both[len(shapes) :]

    def loss(arrays):
        xp = xpdispatch.get_namespace(*arrays)
        return xp.sum(getattr(xp.nn, name)(*arrays, *rest, **options) ** 2)

    def slope(arrays):
        xp = xpdispatch.get_namespace(*arrays)
        return sum(xp.sum(g * xp.asarray(d)) for g, d in zip(gradient(arrays), direction))

    gradient = xpdispatch.grad(loss)
    got = xpdispatch.to_device(xpdispatch.grad(slope)(xpdispatch.to_device(point, device)), "numpy")
    above, below = (gradient([x + h * d for x, d in zip(point, direction)]) for h in (1e-6, -1e-6))
    for curve, high, low in zip(got, above, below):
        np.testing.assert_allclose(curve, (high - low) / 2e-6, atol=1e-6)


ONES, LABELS = np.ones((2, 3, 4)), np.zeros((2, 4), int)


@pytest.mark.parametrize(
    ("name", "args", "options", "error", "message"),
    [
        (ATTENTION, (ONES, ONES[..., :3], ONES), {}, ValueError, r"\(\.\.\., S, E\)"),
        (ATTENTION, (ONES[0, 0],) * 3, {}, ValueError, r"\(\.\.\., L, E\)"),
        (ATTENTION, (np.ones((4, 3, 4)), ONES, ONES), {}, ValueError, "enable_gqa"),
        (ATTENTION, (np.ones((3, 3, 4)), ONES, ONES), {"enable_gqa": True}, ValueError, "multip"),
        (ATTENTION, (ONES, ONES, ONES, np.ones((3, 3), int)), {}, TypeError, "attn_mask is int"),
        (ATTENTION, (ONES, ONES, ONES, np.ones((3, 4))), {}, ValueError, r"scores' \(2, 3, 3\)"),
        (ATTENTION, (ONES * 1j, ONES, ONES), {}, TypeError, "complex"),
        (ATTENTION, (ONES,) * 3, {"scale": ONES}, TypeError, "multiply query"),
        (ATTENTION, (ONES,) * 3, {"dropout_p": 2}, ValueError, "from 0 to 1"),
        ("rms_norm", (ONES, 3), {}, ValueError, "normalized_shape"),
        ("one_hot", (ONES,), {}, TypeError, "float64"),
        ("one_hot", (LABELS[:0],), {}, ValueError, "num_classes"),
        ("cross_entropy", (ONES, LABELS[0]), {}, ValueError, r"labels of \(2, 4\)"),
        ("cross_entropy", (ONES, LABELS * 1.0), {}, ValueError, "target is float64"),
        ("cross_entropy", (ONES, ONES), {"ignore_index": 0}, ValueError, "needs labels"),
        ("cross_entropy", (ONES, LABELS, np.ones(4)), {}, ValueError, "each of 3 classes"),
        ("cross_entropy", (ONES, LABELS), {"reduction": "max"}, ValueError, "reduction"),
    ],
)
def test_bad_input(name, args, options, error, message):
    with pytest.raises(error, match=f"nn.{name}: .*{message}"):
        getattr(nn, name)(*args, **options)
