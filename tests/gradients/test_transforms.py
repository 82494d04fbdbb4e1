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


KINKS = {
    "xp.maximum(x, xp.flip(x)) + 3 * xp.minimum(x, 2.0)": [3, 2.5, 3.5],
    "xp.clip(x, 0.0, 2.0)": [0.5, 0.5, 0.5],
    "xp.min(x[1:]) + xp.median(x[1:])": [0, 1, 1],
    "xp.sort(x) * xp.cumulative_sum(xp.ones_like(x))": [1, 2, 3],
    "xp.nn.max_pool(x[None, None], 3)": [0, 1, 0],
    "xp.cumulative_prod(x)": [7, 0, 0],
    "xp.hypot(x, 0.0) + xp.atan2(x, x) + xp.linalg.vector_norm(x[:1])": [0, 1, 1],
    "x**x[0]": [np.log(4), 0, 0],
    "xp.imag((x * 1j) ** 3) + xp.real(xp.conj(x * (1 + 1j)) * 1j)": [1, -11, -11],
    "xp.abs(xp.fft.fft(x * (1 + 0j))) ** 2": [0, 12, 12],
}


@pytest.mark.parametrize("formula", KINKS)
def test_every_backend_takes_the_same_side(x, formula):
    f = eval(f"lambda xp, x: xp.sum({formula})")
    slope = xpdispatch.to_device(grad(lambda x: f(ns(x), x))(x), "numpy")
    np.testing.assert_allclose(slope, KINKS[formula], atol=1e-5)


@pytest.mark.parametrize(
    "key", [np.s_[::-1], np.s_[None, ..., 2:0:-1], np.s_[1, 9::-2], np.s_[::-1, None, 0:2:-1]]
)
def test_descending_slices(x, key):
    table = np.float32([[1, 2, 3], [4, 5, 6]])
    moved, slope = ns(x).asarray(table), np.zeros_like(table)
    slope[key] = 3 * table[key] ** 2
    same(grad(lambda a: cubes(a[key]))(moved), slope)
    same(vmap(lambda a: a[key])(moved[None]), table[key][None])
    same(grad(lambda a: cubes(ns(a).at(a * 0)[key].add(a[key])))(moved), slope)


def test_a_changing_number_is_replayed_under_vmap(xp):
    scaled, rows = xpdispatch.compile(vmap(grad(lambda r, k: cubes(r * k)), (0, None))), xp.ones(2)
    with xpdispatch.profile() as counts:
        for k in (1.0, 2.0, 3.0, 4.0):
            same(scaled(rows, k), [3 * k**3] * 2)
    assert counts.replays == 3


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
        "not be negative": lambda: vmap(lambda _: 1.0, None, axis_size=-1)(x),
        "branch": lambda: vmap(lambda s: s if s > 0 else -s)(x),
        "shape": lambda: vmap(lambda r: r[r > 0])(x[None]),
        "NumPy": lambda: grad(lambda x: np.asarray(x).sum())(x),
        "Python number": lambda: grad(lambda x: float(x[0]))(x),
        "outlived": lambda: leaked[0] * 2,
    }.items():
        with pytest.raises((TypeError, ValueError), match=cause):
            call()


def test_a_masked_array_is_refused():
    masked = np.ma.array([1.0, 2.0], mask=[False, True])
    with pytest.raises(TypeError, match="grad: a masked array"):
        grad(cubes)(masked)
    with pytest.raises(TypeError, match="add: a masked array"):
        grad(lambda x: (x + masked).sum())(np.ones(2))


@pytest.mark.parametrize("backend", ["numpy", "opencl"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_narrow_cotangents_build_up_in_float32(backend, dtype):
    xp, count = ns(backend=backend), 4096
    pair, ones = (xp.ones(shape, dtype=getattr(xp, dtype)) for shape in (2, (count, 1)))
    first = xp.zeros(count, dtype=xp.int32)
    for f in (
        lambda x: x[first],
        lambda x: ns(x).take(x, first),
        lambda x: x + ones,
        lambda x: ns(x).cumulative_sum(ns(x).concat([x[:1], ones[1:, 0]])),
    ):
        y, pullback = xpdispatch.vjp(f, pair)
        (slope,) = pullback(xp.ones_like(y))
        assert (slope.dtype, float(slope[0])) == (pair.dtype, count)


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
