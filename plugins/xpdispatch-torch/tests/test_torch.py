"""Tensors get PyTorch's own ops, with autograd, and `to_device` reaches them."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch

import xpdispatch
from xpdispatch.backends.torch import standard as _standard

EXAMPLES = Path(__file__).parents[3] / "examples"

xp = xpdispatch.get_namespace(backend="torch")

# `x` is (2, 2, 4, 4), and `w` is (2, 2, 2, 2).
DIFFERENTIABLE = """
xp.sum(xp.tanh(x) * x, axis=1); xp.asarray(x, copy=True); xp.asarray(x); xp.sign(x) * x
xp.std(x, axis=0, correction=0.5); xp.einsum("abij,abkl->ik", x, w); xp.pad(x, 1, "reflect")
xp.median(x, axis=3); xp.linalg.solve(w, w * w); xp.abs(xp.fft.rfft(x)); xp.special.erf(x)
xp.nn.conv(x, w, stride=2, padding=1); xp.nn.conv(x, w, padding="same"); xp.nn.conv(x, w[:1])
xp.nn.conv_grad_input(x, w, (2, 2, 5, 5)); xp.nn.conv_grad_weight(w, x, (2, 2, 3, 3))
xp.nn.max_pool(x, 2); xp.nn.avg_pool(x, 3, ceil_mode=True); xp.nn.max_pool_grad(w, x, 2)
xp.nn.relu(x); xp.nn.relu_grad(x * x, x); xp.nn.gelu(x); xp.nn.gelu_grad(x * x, x, "tanh")
xp.nn.softmax(x); xp.nn.softmax(x, (1, 2)); xp.nn.log_softmax_grad(x * x, x); xp.nn.logsumexp(x)
xp.nn.batch_norm(x, None, None, w[0, 0, 0], w[1, 0, 0], True); xp.nn.layer_norm(x, 4, x[0, 0, 0])
xp.nn.layer_norm_grad(x * x, x, (4, 4))[1]; xp.nn.local_response_norm(x, 2, alpha=1.0)
xp.nn.fold(xp.nn.unfold(x, 2), 4, 2); xp.nn.scatter_add(x, 0, xp.asarray([1, 1]), x * x)
"""


@pytest.fixture(autouse=True)
def never_on_numpy():
    with xpdispatch.fallback("error"):
        yield


@pytest.mark.parametrize("case", DIFFERENTIABLE.strip().replace("\n", "; ").split("; "))
def test_autograd_follows(case):
    def run(x, w):
        return eval(case, {"xp": xpdispatch.get_namespace(x), "x": x, "w": w})

    rng = np.random.default_rng(0)
    hosts = rng.normal(size=(2, 2, 4, 4)), rng.normal(size=(2, 2, 2, 2))
    tensors = [each.requires_grad_() for each in xpdispatch.to_device(hosts, "torch")]
    result = run(*tensors)
    assert result.requires_grad
    np.testing.assert_allclose(xpdispatch.to_device(result, "numpy"), run(*hosts), 1e-9, 1e-12)
    assert torch.autograd.gradcheck(run, tensors, fast_mode=True)


@pytest.mark.parametrize(
    ("case", "node"),
    [
        ("conv(x, x)", "Convolution"),
        ("max_pool(x, 2)", "MaxPool2D"),
        ("avg_pool(x, 2)", "AvgPool2D"),
        ("gelu(x, 'tanh')", "Gelu"),
        ("softmax(x)", "Softmax"),
        ("layer_norm(x, 4)", "NativeLayerNorm"),
        ("batch_norm(x, None, None, training=True)", "NativeBatchNorm"),
    ],
)
def test_nn_is_pytorchs_own(case, node):
    x = torch.rand(2, 2, 4, 4, requires_grad=True)
    assert eval(f"xp.nn.{case}", {"xp": xp, "x": x}).grad_fn.name().startswith(node)


def test_float64_keeps_its_precision():
    host = np.random.default_rng(0).normal(size=(2, 7))
    host[0, 0] = np.nan

    def run(x):
        xp = xpdispatch.get_namespace(x)
        counts = xp.bincount(xp.astype(x[1] > 0, xp.int64), x[1])
        return counts, xp.nanquantile(x, 0.3, axis=1), xp.pad(x[1], 3, "linear_ramp"), xp.nanvar(x)

    for got, want in zip(run(xpdispatch.to_device(host, "torch")), run(host)):
        np.testing.assert_allclose(got.numpy(), want, rtol=1e-13)


@pytest.mark.parametrize(
    "shapes", [((2, 1, 3, 9), (4, 9, 5)), ((9,), (2, 9, 3)), ((3, 9), (9,)), ((0,), (0,))]
)
def test_the_integer_product_for_accelerators(shapes, monkeypatch):
    monkeypatch.setattr(_standard, "_MOST_PRODUCTS", 24)
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-100, 100, shape, "int8") for shape in shapes)
    got = _standard.summed_products(torch.asarray(a), torch.asarray(b))
    np.testing.assert_array_equal(got.numpy(), a @ b, strict=True)


# `v` is sorted, with an infinity and NaN at its end, and `x` is (2, 3, 4).
BEYOND_PYTORCH = """
xp.searchsorted(v, v); xp.searchsorted(v, v, side="right"); xp.searchsorted(v, 2.0)
xp.searchsorted(xp.flip(v), v, sorter=xp.argsort(xp.flip(v))); xp.searchsorted(v[:0], v)
xp.searchsorted(v[:3], v); xp.searchsorted(v, xp.nan, side="right")
xp.take(v, xp.asarray([-1, 0], dtype=xp.int16)); xp.repeat(x, xp.ones(2, dtype=xp.uint8), axis=0)
xp.take_along_axis(v, xp.asarray([-1, 2], dtype=xp.int32)); xp.diff(x, 2, 1)
xp.roll(x, 1, axis=(0, 2)); xp.roll(x, (1, 2), axis=(0, 2)); xp.roll(x, 1, axis=()); xp.roll(x, 5)
xp.count_nonzero(x, axis=()); xp.count_nonzero(x, axis=(), keepdims=True); xp.count_nonzero(x)
"""


@pytest.mark.parametrize("case", BEYOND_PYTORCH.strip().replace("\n", "; ").split("; "))
def test_where_pytorch_departs_from_numpy(case):
    v = np.array([1, 2, 2, np.inf, *[np.nan] * 5])
    hosts = {"v": v, "x": np.arange(24.0).reshape(2, 3, 4) ** 2}
    got = eval(case, {"xp": xp, **xpdispatch.to_device(hosts, "torch")})
    want = eval(case, {"xp": xpdispatch.numpy, **hosts})
    np.testing.assert_array_equal(got.numpy(), want, strict=True)


def test_from_dlpack_takes_what_would_crash_pytorch():
    host = np.arange(3, dtype="float32")
    for x in (host[::-1], np.broadcast_to(host, (2, 3)), xpdispatch.to_device(host, "opencl")):
        np.testing.assert_array_equal(xp.from_dlpack(x).numpy(), np.asarray(x), strict=True)
        with pytest.raises(BufferError, match="copy=False"):
            xp.from_dlpack(x, copy=False)
    assert np.shares_memory(xp.from_dlpack(host, copy=False).numpy(), host)
    assert not np.shares_memory(xp.from_dlpack(host, copy=True).numpy(), host)


def test_check(run_python):
    run_python(["-m", "xpdispatch", "check", "torch"])


def test_training_leaves_the_running_statistics():
    mean, var = xp.zeros(2), xp.ones(2)
    xp.nn.batch_norm(torch.rand(3, 2), mean, var, training=True)
    assert (mean.tolist(), var.tolist()) == ([0, 0], [1, 1])


def test_bad_nn_arguments_are_explained():
    with pytest.raises(ValueError, match=r"nn.conv: x has shape \(1, 2, 4\)"):
        xp.nn.conv(xp.ones((1, 2, 4)), xp.ones((1, 3, 2)))
    with pytest.raises(ValueError, match=r"nn\.softmax: axis 2"):
        xp.nn.softmax(xp.ones(3), 2)


@pytest.mark.parametrize(
    "host",
    [np.arange(6.0)[::-2], np.broadcast_to(1j, (2, 2)), np.arange(3, dtype=">i4"), np.float32(2)],
    ids=["reversed", "read-only", "big-endian", "scalar"],
)
def test_to_device_there_and_back(host):
    tensor = xpdispatch.to_device(host, "Torch:CPU")
    assert isinstance(tensor, torch.Tensor)
    there_and_back = xpdispatch.to_device(xpdispatch.to_device(tensor, "opencl"), "torch")
    assert there_and_back.dtype == tensor.dtype
    np.testing.assert_array_equal(xpdispatch.to_device(there_and_back, "numpy"), host)


def test_devices():
    cpu = next(each for each in xpdispatch.devices() if str(each) == "torch:cpu")
    for device in (cpu, "torch:cpu", "cpu", torch.device("cpu")):
        assert xp.arange(2, device=device).device == torch.device("cpu")
    with torch.device("meta"), xpdispatch.use_device(cpu):
        assert xp.zeros(2).device == xp.__array_namespace_info__().default_device()
        assert xp.asarray([1]).device.type == "cpu"
        assert xp.zeros_like(torch.ones(1)).device.type == "meta"
    with pytest.raises(ValueError, match="torch has torch:cpu"):
        xpdispatch.to_device(np.ones(1), "torch:cuda:99")
    for other in (xpdispatch.devices()[0], "numpy", "opencl", "OpenCL:0"):
        with pytest.raises(ValueError, match=r"zeros: \S+ is not a device of the torch backend"):
            xp.zeros(1, device=other)


def test_bfloat16_moves_both_ways():
    x = torch.tensor([1.5, -3e38], dtype=torch.bfloat16)
    host = xpdispatch.to_device(x, "numpy")
    assert (host.dtype.name, host.tolist()) == ("bfloat16", x.tolist())
    assert torch.equal(xpdispatch.to_device(host[::-1], "torch"), x.flip(0))


def test_classify(run_python):
    command = [EXAMPLES / "classify.py", "--device", "numpy", "--device", "torch"]
    on_numpy, on_torch = run_python(command, XPDISPATCH_FALLBACK="error").stdout.split("torch:cpu")
    assert len(guesses := re.findall(r".*%.*", on_torch)) == 5
    assert guesses == re.findall(r".*%.*", on_numpy)


def test_mnist_mlp(run_python):
    def losses(device):
        command = [EXAMPLES / "mnist_mlp.py", "--device", device, "--steps", 20]
        report = run_python(command, XPDISPATCH_FALLBACK="error").stdout
        return [
            float(x) for x in re.search(r"loss: (\S+) at the first step, (\S+)", report).groups()
        ]

    first, last = losses("torch")
    assert last < first / 2
    assert [first, last] == pytest.approx(losses("numpy"), abs=0.01)


@pytest.fixture
def graphs():
    """Have `torch.compile` list its graphs, and run them with no build."""
    made = []
    torch.compiler.reset()
    with torch.compiler.set_stance(
        force_backend=lambda graph, *_, **__: made.append(graph) or graph
    ):
        yield made


def test_compile_makes_a_graph_and_follows_the_state(graphs):
    state = {"w": xp.ones(2), "rate": 0.5}

    @xpdispatch.compile
    def step(x):
        xp = xpdispatch.get_namespace(x)
        state["w"] = state["w"] + xp.nn.relu(x) * state["rate"] + xp.zeros(x.shape)
        return xp.median(state["w"])

    with xpdispatch.profile() as counts:
        assert [step(xp.ones(2)) for _ in range(4)] == [1.5, 2, 2.5, 3]
    assert (len(graphs), counts.recordings, counts.replays) == (1, 1, 3)
    state["rate"] = 2.0
    assert step(xp.ones(2)) == 5


def test_compile_leaves_a_draw_from_numpy_alone(graphs):
    noisy = xpdispatch.compile(lambda x: x + np.random.rand())
    np.random.seed(0)
    with pytest.warns(RuntimeWarning, match="draws"):
        got = [noisy(xp.zeros((), dtype=xp.float64)).item() for _ in range(5)]
    assert got == np.random.RandomState(0).rand(5).tolist()
