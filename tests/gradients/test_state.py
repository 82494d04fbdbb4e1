"""Writes, closures and generators: what may change while a transform runs, or after it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import xpdispatch
from xpdispatch import custom_vjp, grad, vjp, vmap
from xpdispatch import get_namespace as ns


def test_nested_levels_stay_apart():
    assert grad(lambda x: x * grad(lambda y: x + y)(1.0))(5.0) == 1
    assert grad(lambda x: x * grad(lambda y: x * y)(x))(5.0) == 10
    assert grad(lambda x: vmap(lambda r: x * r)(np.arange(4.0)).sum())(5.0) == 6


def test_arguments_are_not_written():
    def f(x):
        x *= x
        return x.sum()

    x = np.float64([[1, 2]])
    assert_array_equal(grad(f)(x), [[2, 4]])
    assert_array_equal(vmap(f)(x), [5])
    assert_array_equal(x, [[1, 2]])


def test_a_pullback_outlasts_writes_to_all_that_the_caller_has():
    x, captured = np.float64([1, 2]), np.float64([3, 4])

    def f(x):
        made = ns(x).full(2, 2.0)
        return x * x * captured * made, made

    y, pullback, made = vjp(f, x, has_aux=True)
    for each in (x, captured, y, made, *pullback(np.ones(2))):
        each[...] = 0
    assert_array_equal(pullback(np.ones(2))[0], [12, 32])


def test_a_constant_may_be_written_after_its_use():
    def f(x, write):
        made = ns(x).ones(2)
        total = (x * made).sum()
        write(made)
        return total

    def clear(x):
        x[...] = 0
        return x

    custom = custom_vjp(clear)
    custom.defvjp(lambda x: (clear(x), None), lambda _, g: (None,))
    for write in (custom, lambda made: clear(vmap(lambda _: made, out_axes=None)(np.ones(1)))):
        assert_array_equal(grad(f)(np.ones(2), write), [1, 1])


def test_a_view_of_a_captured_array_may_change():
    captured = np.ones((2, 2), order="F")
    _, pullback = vjp(lambda x: x * ns(x).asarray(captured).T.reshape(4), np.ones(4))
    captured[...] = 0
    assert_array_equal(pullback(np.ones(4))[0], np.ones(4))


def test_the_bounds_of_a_slice_may_change():
    def f(x):
        y, i = x * 1, np.array(0)
        first = y[i : i + 1]
        i += 1
        y[i:2] = 5 * x[2]
        i += 1
        return first.sum() + 10 * y.sum()

    assert_array_equal(grad(f)(np.ones(3)), [11, 0, 60])


def test_a_list_of_traced_values_is_assigned():
    def f(x):
        y = x * 0
        y[:] = [x[1] ** 2, 3 * x[0]]
        return y.sum()

    assert_array_equal(vmap(grad(f))(np.eye(2)), [[3, 0], [3, 2]])
    assert_array_equal(vmap(f)(np.eye(2)), [3, 1])


def test_repeated_indices():
    def f(x):
        y = x * 1
        y[[0, 0]] = x[[1, 2]] * 10
        return y.sum() + x[[1, 1, -2]].sum()

    assert_array_equal(grad(f)(np.ones(3)), [0, 4, 11])


def test_examples_do_not_accumulate_in_a_shared_array():
    def add(row, total):
        total += row
        return total * 1

    with pytest.raises(ValueError, match="share this array"):
        grad(lambda x: vmap(add, (0, None))(x, ns(x).zeros(2)).sum())(np.eye(2))


@pytest.mark.parametrize("method", ["random", "standard_normal", "standard_exponential", "poisson"])
def test_a_generator_refuses_to_draw_under_vmap(method):
    xp = xpdispatch.get_namespace(backend="numpy")
    draw, untouched = (getattr(xp.random.default_rng(0), method) for _ in range(2))
    with pytest.raises(TypeError, match="same numbers"):
        vmap(lambda x: x + draw())(np.ones(2))
    assert grad(lambda x: x * draw())(1.0) == untouched()
