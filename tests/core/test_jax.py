"""JAX's arrays, eagerly and while they are traced."""

import operator

import numpy as np
import pytest
from scipy import special, stats

import xpdispatch
from xpdispatch._cli.check.compare import leaves, reference
from xpdispatch._cli.check.inputs import Inputs
from xpdispatch._cli.check.table import CALLS
from xpdispatch.plugin import resolve_device


@pytest.fixture(scope="module")
def jax():
    import jax  # Not at collection, which every worker does.

    return jax


@pytest.fixture(autouse=True)
def no_fallback():
    with xpdispatch.fallback("error"):
        yield


@pytest.mark.parametrize("name", [name for name in CALLS if name.startswith("nn.")])
def test_nn_under_jit_matches_numpy(jax, name):
    def traced(*args, **options):
        arrays = {n: x for n, x in enumerate(args) if isinstance(x, np.ndarray)}

        def function(tracers):
            xp = xpdispatch.get_namespace(*tracers.values())
            given = [tracers.get(n, x) for n, x in enumerate(args)]
            return operator.attrgetter(name)(xp)(*given, **options)

        with jax.default_matmul_precision("highest"):  # On a GPU, JAX's default is TF32.
            return jax.jit(function)(arrays)

    call, inputs = CALLS[name][0], Inputs(resolve_device("test", "numpy"), "float32")
    expected, _ = reference(call, inputs)
    for got, want in zip(leaves(call.apply(traced, inputs)), expected, strict=True):
        assert isinstance(got, jax.Array)
        if want.dtype == np.int64:  # The default integer, which on JAX is narrower.
            want = want.astype(np.int32)
        np.testing.assert_allclose(got, want, 0, 1e-5 * np.abs(want).max(), strict=True)


def test_one_function_runs_eagerly_and_under_grad(jax):
    def loss(x, w):
        xp = xpdispatch.get_namespace(x, w)
        return xp.sum(xp.nn.gelu(xp.nn.conv(x, w)))

    x, w = np.random.default_rng(0).normal(size=(2, 1, 2, 3)).astype("float32")
    nn, arrays = xpdispatch.numpy.nn, [*map(jax.numpy.asarray, (x, w))]
    y = nn.conv(x, w)
    expected = nn.conv_grad_input(nn.gelu_grad(np.ones_like(y), y), w, x.shape)
    np.testing.assert_allclose(loss(*arrays), loss(x, w), rtol=1e-5)
    gradient = xpdispatch.to_device(jax.jit(jax.grad(loss))(*arrays), "numpy")
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, strict=True)
    assert xpdispatch.get_namespace(*arrays).add is jax.numpy.add and not hasattr(jax.numpy, "nn")


def test_evaluate_waits_and_passes_over_tracers(jax):
    x = jax.numpy.ones((700, 700))
    xpdispatch.evaluate({"product": (product := x @ x @ x)})
    assert product.is_ready()
    assert jax.jit(lambda x: xpdispatch.evaluate(x) or x)(x).shape == x.shape


@pytest.mark.filterwarnings("ignore:Explicitly requested dtype")
def test_random_asks_for_64_bits(jax):
    xp = xpdispatch.get_namespace(jax.numpy.ones(1))
    with pytest.raises(TypeError, match=r"^random.default_rng: .*jax_enable_x64"):
        xp.random.default_rng(0)
    with jax.enable_x64(True):
        drawn = xp.random.default_rng(0).random(3)
    np.testing.assert_array_equal(drawn, xpdispatch.numpy.random.default_rng(0).random(3))


@pytest.mark.parametrize(
    ("name", "slope"),
    [
        ("nn.gelu", lambda x: special.ndtr(x) + x * stats.norm.pdf(x)),
        ("nn.sigmoid", stats.logistic.pdf),
        ("special.erf", lambda x: stats.norm.pdf(x, scale=0.5**0.5) * 2),
        ("special.erfc", lambda x: stats.norm.pdf(x, scale=0.5**0.5) * -2),
        ("special.ndtr", stats.norm.pdf),
        ("special.gammaln", special.digamma),
    ],
)
def test_a_branch_that_is_not_taken_spoils_no_gradient(jax, name, slope):
    x = np.array([-1e4, -100, -30, -3, -0.5, 0, 1e-3, 0.5, 1, 2, 3, 30, 100, 1e4])
    x = x[(x > 0) | (x % 1 != 0)] if name == "special.gammaln" else x
    function = operator.attrgetter(name)(xpdispatch.get_namespace(jax.numpy.ones(1)))
    gradient = jax.jit(jax.grad(lambda x: function(x).sum()))(x.astype("float32"))
    np.testing.assert_allclose(gradient, slope(x), rtol=1e-3, atol=1e-5)


def test_transpose_takes_negative_axes(jax):
    x = jax.numpy.arange(6).reshape(2, 3)
    np.testing.assert_array_equal(xpdispatch.get_namespace(x).transpose(x, (-1, 0)), x.T)


def test_numpys_functions_trace_and_a_write_is_refused(jax):
    def function(x, xp=None):
        xp = xp or xpdispatch.get_namespace(x)
        joined = xp.vstack([xp.rot90(x), xp.ravel(x)[:2], xp.array([x[0, 0], x[1, 1]])])
        return joined, *xp.unravel_index(xp.argmax(x), x.shape)

    host = np.float32([[1, 2, 3], [9, 5, 6]])
    for got, want in zip(jax.jit(function)(host), function(host, np), strict=True):
        np.testing.assert_array_equal(got, want)
    x = jax.numpy.asarray(host)
    with pytest.raises(TypeError, match=r"^fill_diagonal: cannot write"):
        xpdispatch.get_namespace(x).fill_diagonal(x, 0)


def test_a_compiled_function_draws_afresh_from_the_shared_generator(jax):
    with jax.enable_x64(True):
        x = jax.numpy.zeros(2)
        xp = xpdispatch.get_namespace(x)
        noisy = xpdispatch.compile(lambda x: x + xp.random.rand(2))
        xp.random.seed(0)
        want = [xp.random.rand(2) for _ in range(3)]
        xp.random.seed(0)
        np.testing.assert_array_equal([noisy(x), noisy(x), xp.random.rand(2)], want)
