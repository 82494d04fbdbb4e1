"""Libraries' autograd through our decompositions, where their formulas change branch."""

import functools
import operator

import jax
import numpy as np
import pytest

import xpdispatch
from xpdispatch._core.namespace import new_namespace
from xpdispatch.plugin import OPS

torch = pytest.importorskip("torch")
TorchBackend = pytest.importorskip("xpdispatch.backends.torch").TorchBackend


class Primitives(TorchBackend):
    """PyTorch with few ops of its own, so that the standard's are decomposed too."""

    def implementations(self):
        own = {**super().implementations(), **super().corrections()}
        kept = ("astype", "can_cast", "finfo", "flip", "iinfo", "isdtype", "result_type")
        return {name: f for name, f in own.items() if OPS[name].is_primitive or name in kept}

    def corrections(self):
        return {}


@functools.cache
def decomposed():
    return new_namespace(Primitives(), xpdispatch.get_namespace)


@pytest.fixture(params=["jax", "torch"])
def gradient(request, jax_xp):
    """Differentiate the sum of a function of `(xp, x)`, in float32."""

    def by_jax(function, x):
        return np.asarray(jax.jit(jax.grad(lambda x: function(jax_xp, x).sum()))(np.float32(x)))

    def by_torch(function, x):
        leaf = torch.asarray(np.float32(x)).requires_grad_()
        return torch.autograd.grad(function(decomposed(), leaf).sum(), leaf)[0].numpy()

    return by_jax if request.param == "jax" else by_torch


LINE = [-100, -28, -8, -2, -0.5, -0.0, 0, 1e-3, 0.5, 1, 1.5, 2, 2.5, 8, 10, 28, 40, 100]
POSITIVE = [1e-3, 0.5, 1, 1.5, 2, 2.5, 3, 7.5, 8, 10, 20]
SHARES = [1e-9, 0.01, 0.25, 0.5, 0.75, 0.99]
SMOOTH = {
    **dict.fromkeys(["special.erf(x)", "special.erfc(x)", "special.ndtr(x)"], LINE),
    **dict.fromkeys(["special.expit(x)", "nn.gelu(x)", "nn.gelu(x, 'tanh')", "sinc(x)"], LINE),
    **dict.fromkeys(["logaddexp(x, 2.0)", "logaddexp2(x, 2.0)", "hypot(x, 2.0)"], LINE),
    **dict.fromkeys(["special.xlogy(x, 2.0)", "special.xlogy(0.0, x)", "fmod(x, 3.3)"], LINE),
    **dict.fromkeys(["special.gamma(x)", "special.gammaln(x)"], (-8.5, -2.5, -0.5, *POSITIVE)),
    **dict.fromkeys(["special.digamma(x)", "special.polygamma(1, x)"], (-2.25, *POSITIVE)),
    **dict.fromkeys(["log2(x)", "log10(x)", "special.entr(x)", "cbrt(x)"], POSITIVE),
    **dict.fromkeys(["special.logit(x)", "special.ndtri(x)"], SHARES),
    "special.erfinv(x)": [-0.99, -0.5, 0, 0.25, 0.5],
    "i0(x)": [-10, 0, 1, 10, 20],
    "modf(x)[0]": [-1.5, -0.0, 0, 0.5],
    "quantile(xp.asarray([0.0, 2.0, 4.0]), x)": [0.25, 0.5],
}


@pytest.mark.parametrize("call", SMOOTH)
def test_a_smooth_function_has_its_slope(gradient, call):
    function, x = eval(f"lambda xp, x: xp.{call}"), np.float32(SMOOTH[call]).astype(float)
    step = 1e-6 * np.where(x == 0, 1, abs(x))
    above, below = (function(xpdispatch.numpy, x + each) for each in (step, -step))
    np.testing.assert_allclose(gradient(function, x), (above - below) / (2 * step), 2e-4, 2e-6)


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("relu", (), {}),
        ("max_pool", (2,), {}),
        ("max_pool", ((3, 2),), {"stride": 1, "padding": 1}),
        ("max_pool", ((4, 5),), {}),
    ],
)
def test_ties_go_as_in_our_own_gradient_ops(gradient, name, args, options):
    x = np.random.default_rng(0).integers(-1, 2, (1, 2, 4, 5)).astype("float32")
    function = lambda xp, x: getattr(xp.nn, name)(x, *args, **options)  # noqa: E731
    ones = np.ones_like(function(xpdispatch.numpy, x))
    expected = getattr(xpdispatch.numpy.nn, f"{name}_grad")(ones, x, *args, **options)
    np.testing.assert_array_equal(gradient(function, x), expected)


@pytest.mark.parametrize(
    ("call", "x", "expected"),
    [
        ("median(x)", [1, 1], [0.5, 0.5]),
        ("quantile(x, 0.5)", [1, 1], [0.5, 0.5]),
        ("nanmean(x)", [1, np.nan, 3], [0.5, 0, 0.5]),
        ("nanstd(x)", [2, np.nan, 2], [0, 0, 0]),
        ("nanvar(x)", [1, np.nan, 3], [-1, 0, 1]),
        ("nn.logsumexp(x)", [1, -np.inf, 1], [0.5, 0, 0.5]),
        ("special.xlogy(x, x)", [0, 1], [0, 1]),
        ("at(x)[xp.asarray([1, 1])].set(x[:2] * 3)", [1, 2, 3], [1, 3, 1]),
        ("at(x)[xp.asarray([1, 1])].multiply(x[2])", [1, 2, 3], [1, 9, 13]),
        ("at(x)[::-2].add(x[1])", [1, 2, 3], [1, 3, 1]),
    ],
)
def test_equal_and_missing_elements(gradient, call, x, expected):
    np.testing.assert_allclose(gradient(eval(f"lambda xp, x: xp.{call}"), x), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["std", "linalg.vector_norm"])
def test_a_length_of_zero_has_no_slope(name):
    x = torch.zeros(3, requires_grad=True)
    assert torch.autograd.grad(operator.attrgetter(name)(decomposed())(x), x)[0].tolist() == [0] * 3


def test_steep_functions_keep_their_slopes(gradient):
    x = np.array([28.0, 33.0])
    expected = xpdispatch.numpy.special.gamma(x) * xpdispatch.numpy.special.digamma(x)
    np.testing.assert_allclose(gradient(lambda xp, x: xp.special.gamma(x), x), expected, 2e-4)
    assert gradient(lambda xp, x: xp.cbrt(x), [0, np.inf]).tolist() == [np.inf, 0]
