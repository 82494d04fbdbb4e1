"""`grad` and `vmap` on each kind of backend: nesting, writes, ties and bad input."""

import numpy as np
import pytest

import xpdispatch
from xpdispatch import get_namespace as ns
from xpdispatch import grad, vmap


@pytest.fixture(params=["numpy", "opencl", "minimal", "jax", "torch"])
def x(request):
    if request.param == "torch":
        pytest.importorskip("torch")
    return xpdispatch.to_device(np.float32([0, 2, 2]), request.param)


def same(result, expected):
    np.testing.assert_allclose(xpdispatch.to_device(result, "numpy"), expected, rtol=1e-5)


def cubes(x):
    return ns(x).sum(x**3)


def test_they_nest_and_compile(x):
    same(vmap(grad(grad(lambda s: s**3)))(x), [0, 12, 12])
    same(grad(lambda x: ns(x).sum(vmap(cubes)(x[:, None])))(x), [0, 12, 12])
    compiled = xpdispatch.compile(grad(cubes)) if "torch" not in str(type(x)) else grad(cubes)
    for k in (1, 2, 3, 4):
        same(compiled(x * k), [0, 12 * k * k, 12 * k * k])


def test_writes_reach_views(x):
    def f(x):
        y = x * 1
        tail = y[1:]
        tail *= x[1]
        y[2] = 5 * x[0]
        return ns(x).sum(tail) if x[1] > 0 else 0.0

    same(grad(f)(x), [5, 4, 0])


def test_zeros_ties_and_complex_numbers(x):
    same(grad(lambda x: ns(x).max(x) + abs(x[0]) + ns(x).prod(x))(x), [4, 0.5, 0.5])
    same(grad(lambda x: ns(x).sum(ns(x).nn.relu(x)) + ns(x).std(x[1:]))(x), [0, 1, 1])
    same(grad(lambda z: ns(z).sum(abs(z) ** 2))(x * (1 + 1j)), [0, 4 - 4j, 4 - 4j])


def test_custom_and_stopped_gradients(x):
    f = xpdispatch.custom_vjp(lambda x: x * x)
    f.defvjp(lambda x: (x * x, x), lambda x, g: (7 * x * g,))
    same(grad(lambda x: ns(x).sum(vmap(f)(x)))(x), [0, 14, 14])
    same(xpdispatch.vjp(lambda x: x * xpdispatch.stop_gradient(x), x)[1](x)[0], [0, 4, 4])


def test_bad_input(x):
    leaked = []
    grad(lambda x: leaked.append(x) or cubes(x))(x)
    for cause, call in {
        "real scalar": lambda: grad(lambda x: x)(x),
        "integer": lambda: grad(cubes)(ns(x).arange(3)),
        "no gradient": lambda: grad(lambda x: cubes(ns(x).nextafter(x, x)))(x),
        "sizes differ": lambda: vmap(lambda a, b: a + b)(x, x[1:]),
        "branch": lambda: vmap(lambda s: s if s > 0 else -s)(x),
        "shape": lambda: vmap(lambda r: r[r > 0])(x[None]),
        "NumPy": lambda: grad(lambda x: np.asarray(x).sum())(x),
        "outlived": lambda: leaked[0] * 2,
    }.items():
        with pytest.raises((TypeError, ValueError), match=cause):
            call()


def test_the_backward_pass_fuses():
    x = xpdispatch.to_device(np.linspace(0, 1, 1 << 18, dtype="float32"), "opencl")
    slope = grad(lambda x: ns(x).sum(ns(x).tanh(x) * ns(x).exp(-x * x) / (1 + x)))
    with xpdispatch.profile() as counts:
        xpdispatch.evaluate(slope(x))
    assert counts.launches == 1


def test_a_constant_may_change_after_its_use():
    def f(w):
        row, total = np.zeros(2), 0.0
        for k in (1, 2):
            row[:] = k
            total += (row * w).sum()
        return total

    same(grad(f)(np.ones(2)), [3, 3])


def test_least_squares_with_equal_singular_values():
    same(grad(lambda a: ns(a).linalg.lstsq(a, [1.0, 2.0])[0].sum())(np.eye(2)), [[-1, -2]] * 2)
