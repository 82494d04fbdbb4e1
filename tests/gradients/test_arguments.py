"""The options of the transforms, and the nested arguments that they take."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from xpdispatch import custom_vjp, grad, value_and_grad, vjp, vmap
from xpdispatch import get_namespace as ns


@dataclasses.dataclass(frozen=True)
class Line:
    slope: np.ndarray
    offset: float
    unused: None = None


def test_argnums_and_aux():
    def f(a, count, b, *, scale):
        return scale * count * (a * b * b).sum(), {"product": a * b, "name": "f"}

    a, b = np.float32([1, 2]), np.float64([3, 4])
    (value, aux), (of_b, of_a) = value_and_grad(f, (-1, 0), has_aux=True)(a, 2, b, scale=0.5)
    assert (value, aux["name"], type(aux["product"])) == (41, "f", np.ndarray)
    assert_array_equal(of_a, np.float32([9, 16]), strict=True)
    assert_array_equal(of_b, np.float64([6, 16]), strict=True)
    assert_array_equal(grad(lambda a, b: (a * b * b).sum(), (0, 1))(b, b), [b * b, 2 * b * b])
    with pytest.raises(TypeError, match="distinct"):
        grad(f, (0, -3))(a, 2, b)


def test_aux_keeps_an_outer_gradient():
    assert grad(lambda x: grad(lambda y: (y, x * y), has_aux=True)(x)[1])(3.0) == 6


def test_holomorphic():
    assert_allclose(grad(lambda z: z**3, holomorphic=True)(1 + 2j), 3 * (1 + 2j) ** 2)
    with pytest.raises(TypeError, match="complex input"):
        grad(lambda x: x * 1j, holomorphic=True)(1.0)
    with pytest.raises(TypeError, match="holomorphic=True"):
        grad(lambda z: z * z)(1j)


def test_dataclasses():
    def loss(line, x):
        return (line.slope @ x + line.offset) ** 2

    slopes = vmap(grad(loss), (Line(1, None), None))(Line(np.eye(2), 1.0), np.float64([2, 3]))
    assert (type(slopes), slopes.unused) == (Line, None)
    assert_array_equal(slopes.slope, [[12, 18], [16, 24]])
    assert_array_equal(slopes.offset, [6, 8])


def test_out_axes():
    x, w = np.arange(6.0).reshape(2, 3), np.ones(3)
    mapped = vmap(lambda r, w: (r * 2, {"a": w + 1, "b": w}), (0, None), (-1, {"b": 1, "a": None}))
    doubled, rest = mapped(x, w)
    assert_array_equal(doubled, 2 * x.T, strict=True)
    assert_array_equal(rest["a"], w + 1, strict=True)
    assert_array_equal(rest["b"], np.ones((3, 2)), strict=True)
    with pytest.raises(ValueError, match="differs between the examples"):
        vmap(lambda r: r, out_axes=None)(x)


def test_one_cotangent_does_not_serve_several_arrays():
    x = np.ones(2)
    with pytest.raises(ValueError, match="one value"):
        vjp(lambda x: (x, x), x)[1](x)
    product = custom_vjp(lambda pair: pair[0] * pair[1])
    product.defvjp(lambda pair: (product(pair), None), lambda _, g: (g,))
    with pytest.raises(ValueError, match="one value"):
        grad(product)((1.0, 2.0))


def test_nondiff_argnums():
    def scaled(numbers):
        f = custom_vjp(lambda x, k: x, numbers)
        f.defvjp(lambda x, k: (x, None), lambda k, _, g: (k * g,))
        return f

    assert grad(scaled([1]))(1.0, 7) == 7
    with pytest.raises(TypeError, match="count from 0"):
        grad(scaled([2]))(1.0, 7)


@pytest.mark.parametrize(
    "f",
    [
        lambda xp, x: xp.add(np.ones(2), ((x[0], x[1]),)),
        lambda xp, x: xp.astype(xp.astype(x, object), x.dtype),
        lambda xp, x: xp.nn.layer_norm(x, (2,), eps=x[0]),
    ],
)
def test_what_cannot_be_followed_raises(f):
    with pytest.raises(TypeError, match=r"no gradient|xp\.stack"):
        grad(lambda x: f(ns(x), x).sum())(np.ones(2))


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("index", lambda row: row[row > 1]),
        ("assignment", lambda row: row.copy().__setitem__(row > 1, np.ones(2))),
        ("unique", lambda row: ns(row).unique(row)),
        ("int", lambda row: ns(row).apply_along_axis(lambda v: int(v[0]), 0, row)),
    ],
)
def test_a_shape_that_depends_on_the_batch_names_the_call(name, function):
    with pytest.raises(TypeError, match=f"^{name}: this array is batched by vmap"):
        vmap(function)(np.arange(6.0).reshape(2, 3))


def test_opencls_own_functions_name_the_cure_for_a_traced_array(xp):
    x = xp.ones(3, dtype=xp.float32)
    for function in (xp.exp, xp.elementwise("cbrt(x)", ["x"]), lambda traced: xp.add(x, traced)):
        with pytest.raises(TypeError, match=r"grad or vmap traces.*get_namespace.*custom_vjp"):
            grad(lambda traced, function=function: function(traced).sum())(x)
