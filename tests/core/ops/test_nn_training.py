"""The gradients, activations, norms and scatter of `nn`, on NumPy and from the primitives alone."""

import math

import numpy as np
import pytest

import xpdispatch
from tests.core import nn_cases
from tests.core.nn_cases import CASES, assert_close, call
from tests.core.toy import Toy
from xpdispatch.backends.numpy import conv as numpy_conv
from xpdispatch.numpy import nn


@pytest.fixture(params=["numpy", "toy:wide"])
def device(request, toy):
    return request.param


def test_every_gradient_has_a_case():
    assert {name.partition("_grad")[0] for name in nn.__all__ if "_grad" in name} == {
        case.name for case in CASES
    }


@pytest.mark.parametrize("case", CASES, ids=str)
def test_gradients_match_finite_differences(device, case):
    nn_cases.check_finite_differences(case, device)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_narrow_dtypes_need_no_float64_and_no_read(toy, case, dtype):
    Toy.reads = 0
    for device in ("numpy", "toy:narrow"):
        nn_cases.check_narrow_dtype(case, device, dtype)
    assert Toy.reads == 0


@pytest.mark.parametrize("block_bytes", [1, 2000])
def test_numpy_conv_gradients_are_the_same_in_blocks(monkeypatch, block_bytes):
    monkeypatch.setattr(numpy_conv, "_BLOCK_BYTES", block_bytes)
    nn_cases.check_finite_differences(CASES[1], "numpy")


def test_complex_conv_gradients_are_adjoints(device):
    rng = np.random.default_rng(0)
    x, w, grad = (rng.random((*s, 2)) @ [1, 1j] for s in [(2, 2, 6), (3, 2, 3), (2, 3, 4)])
    loss = np.vdot(grad, nn.conv(x, w))
    assert np.vdot(call(device, "conv_grad_input", grad, w, x.shape), x) == pytest.approx(loss)
    assert np.vdot(call(device, "conv_grad_weight", grad, x, w.shape), w) == pytest.approx(loss)


def test_forward_ops_match_their_definitions(device):
    x = np.random.default_rng(0).standard_normal((3, 4, 5))
    weight, bias, powers = x[0, :, :1], x[1, :, :1], np.exp(x)
    squares = np.pad(x * x, [(0, 0), (1, 0), (0, 0)])

    def standardised(axis):
        return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)

    for name, args, want in [
        ("relu", (), x * (x > 0)),
        ("sigmoid", (), powers / (1 + powers)),
        ("gelu", (), x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5))),
        ("gelu", ("tanh",), x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))),
        ("softmax", (), powers / powers.sum(-1, keepdims=True)),
        ("log_softmax", (0,), x - np.log(powers.sum(0))),
        ("logsumexp", (), np.log(powers.sum())),
        (
            "batch_norm",
            (None, None, weight[:, 0], bias[:, 0], True),
            standardised((0, 2)) * weight + bias,
        ),
        ("batch_norm", (bias[:, 0], weight[:, 0] ** 2), (x - bias) / np.sqrt(weight**2 + 1e-5)),
        ("layer_norm", (5, x[0, 0], x[0, 1]), standardised(2) * x[0, 0] + x[0, 1]),
        ("local_response_norm", (2,), x / (1 + 5e-5 * (squares[:, 1:] + squares[:, :-1])) ** 0.75),
    ]:
        assert_close(call(device, name, x, *args), want, 1e-14)


@pytest.mark.filterwarnings("error")
def test_extreme_values(device):
    inf, same = np.inf, np.testing.assert_array_equal
    x = np.float32([[1e4, -inf], [-inf, -inf], [inf, 0], [-1e4, 0]])
    same(call(device, "logsumexp", x, 1), [1e4, -inf, inf, 0])
    same(call(device, "softmax", x[::3]), [[1, 0], [0, 1]])
    same(call(device, "log_softmax", x[::3]), [[0, -inf], [-1e4, 0]])
    same(call(device, "logsumexp", x[:, :0], 1), [-inf] * 4)
    assert call(device, "softmax", x[:, :0]).shape == (4, 0)
    far, ones = np.float32([-1e4, 1e4]), np.ones(2, "float32")
    same(call(device, "sigmoid", far), [0, 1])
    same(call(device, "sigmoid_grad", ones, far), [0, 0])
    for way in ("none", "tanh"):
        same(call(device, "gelu_grad", ones, far, way), [0, 1])
    same(call(device, "relu", np.float32([np.nan])), [np.nan])
    same(call(device, "layer_norm", np.float32([1e6 - 1, 1e6 + 1]), 2, eps=0), [-1, 1])


def test_float16_activations_keep_float32_parameters(device):
    x, weight = np.float16([[300], [-300]] * 500), np.ones(1, "float32")
    args = (x, None, None, weight, weight, True)
    assert_close(call(device, "batch_norm", *args), np.sign(x) + 1, 0)
    _, of_weight, _ = results = call(device, "batch_norm_grad", x, *args)
    assert [each.dtype for each in results] == ["float16", "float32", "float32"]
    assert of_weight == pytest.approx(300_000)


def test_max_pool_ties(device):
    nn_cases.check_pooling_ties(device)


@pytest.mark.parametrize("space", [(9,), (7, 6), (4, 5, 4)])
def test_unfold_gives_a_convs_columns_and_fold_is_its_transpose(device, space):
    rng, options = np.random.default_rng(0), {"stride": 2, "padding": 1, "dilation": 2}
    x, w = rng.random((2, 3, *space)), rng.random((4, 3, *[2] * len(space)))
    columns = call(device, "unfold", x, 2, **options)
    assert_close(w.reshape(4, -1) @ columns, nn.conv(x, w, **options).reshape(2, 4, -1), 1e-14)
    other = rng.random(columns.shape)
    folded = call(device, "fold", other, space, 2, **options)
    assert np.vdot(folded, x) == pytest.approx(np.vdot(other, columns))


def test_fold_takes_an_integer_as_a_square():
    assert nn.fold(np.ones((1, 4, 4)), 3, 2).tolist() == [[[[1, 2, 1], [2, 4, 2], [1, 2, 1]]]]


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8", "complex64", "bool"])
def test_scatter_add(device, dtype):
    nn_cases.check_scatter_add(device, dtype)


def test_scatter_add_keeps_targets_apart_and_sums_float16_in_float32(device):
    source = np.float16([np.nan, np.inf, *[1] * 4000])
    got = call(
        device, "scatter_add", np.zeros(4, "float16"), 0, np.array([0, 1, *[2] * 4000]), source
    )
    np.testing.assert_array_equal(got, np.float16([np.nan, np.inf, 4000, 0]), strict=True)


@pytest.mark.parametrize("index", [[3], [-4], [[0], [3]]])
def test_scatter_add_refuses_an_index_out_of_range(device, index):
    with pytest.raises(IndexError):
        call(device, "scatter_add", np.ones((3, 3)), 1, np.array(index), np.ones((3, 1)))


X, W, C = np.ones((2, 3, 6)), np.ones((4, 3, 3)), np.ones(3)


@pytest.mark.parametrize(
    ("name", "args", "error", "detail"),
    [
        ("conv_grad_input", (X, W, X.shape), ValueError, r"\(2, 3, 6\).*\(2, 4, 4\)"),
        ("conv_grad_weight", (X, X, W.shape), ValueError, r"\(2, 3, 6\).*\(2, 4, 4\)"),
        ("max_pool_grad", (X, X, 2), ValueError, r"\(2, 3, 3\)"),
        ("relu_grad", (C, X), ValueError, r"\(3,\)"),
        ("relu", (X * 1j,), TypeError, "complex128"),
        ("softmax", (X, 3), IndexError, "axis 3"),
        ("softmax", ([1.0],), TypeError, "list"),
        ("gelu", (X, "fast"), ValueError, "'fast'"),
        ("batch_norm", (X, None, None), ValueError, "training=True"),
        ("batch_norm", (X, C, C[:2]), ValueError, r"running_var has shape \(2,\)"),
        ("batch_norm", (X[:1, :, :1], C, C, C, C, True), ValueError, "one value"),
        ("batch_norm", (C, C, C), ValueError, r"\(N, C"),
        ("layer_norm", (X, 3), ValueError, r"\(3,\).*\(2, 3, 6\)"),
        ("local_response_norm", (X, 0), ValueError, "size is 0"),
        ("unfold", (X, 7), ValueError, r"\(7,\)"),
        ("fold", (X, (4, 4), 2), ValueError, r"C \* 4, 9"),
        ("scatter_add", (C, 0, C, C), TypeError, "float64"),
        ("scatter_add", (X, 0, np.arange(2), C), ValueError, r"must be \(2, 3, 6\)"),
    ],
)
def test_bad_input_names_the_op(name, args, error, detail):
    with pytest.raises(error, match=f"^nn.{name}: .*{detail}"):
        getattr(xpdispatch.numpy.nn, name)(*args)
