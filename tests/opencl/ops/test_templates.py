"""A norm or a softmax copies its graph from a template, and gives its decomposition's bits."""

import numpy as np
import pytest

import xpdispatch
from xpdispatch.backends.opencl.ops.nn import templates
from xpdispatch.plugin import OPS

SHAPE = (6, 5, 70)


def data(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 2, shape).astype(np.float32)


def arguments(name, x, grad, put):
    rest = {
        "nn.batch_norm": (put(data(5)), put(data(5, seed=1)), put(data(5, seed=2)), None, True),
        "nn.layer_norm": (70, put(data(70)), put(data(70, seed=1))),
        "nn.rms_norm": ((5, 70), put(data(5, 70))),
        "nn.softmax": (1,),
    }.get(name.removesuffix("_grad"), ())
    if name == "nn.logsumexp_grad":
        return grad[0, :, 0], x, (0, 2)
    return (grad, x, *rest) if name.endswith("_grad") else (x, *rest)


def results(found):
    return [np.asarray(each) for each in (found if isinstance(found, tuple) else (found,))]


@pytest.mark.parametrize("name", templates.TEMPLATED)
def test_one_template_serves_stored_pending_and_strided_inputs(xp, name):
    short = name.removeprefix("nn.")
    templates._template.cache_clear()
    for make in (lambda a: a[:, :, :70].copy(), lambda a: a[:, :, 70:] * 2, lambda a: a[..., ::2]):
        found = []
        for module in (xp, xpdispatch.get_namespace(backend="numpy")):
            x, grad = (make(module.asarray(data(6, 5, 140, seed=seed))) for seed in (3, 4))
            found.append(
                results(getattr(module.nn, short)(*arguments(name, x, grad, module.asarray)))
            )
        for got, wanted in zip(*found, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=2e-4, atol=2e-5, strict=True)
    assert templates._template.cache_info().misses == 1


def test_a_result_does_not_see_a_later_write(xp):
    x, weight = xp.asarray(data(*SHAPE)), xp.asarray(data(70))
    wanted = np.asarray(OPS["nn.layer_norm"].decomposition(xp, x, 70, weight))
    result = xp.nn.layer_norm(x, 70, weight)
    x[0], weight[3:] = 0, 7
    np.testing.assert_array_equal(np.asarray(result), wanted)


def test_a_bad_index_spoils_only_the_results_that_depend_on_it(xp):
    table, grad = xp.asarray(data(9, 70)), xp.asarray(data(2, 70))
    of_x, _, of_bias = xp.nn.layer_norm_grad(grad, table[xp.asarray([1, 4]) + 5], 70)
    np.testing.assert_allclose(np.asarray(of_bias), data(2, 70).sum(axis=0), rtol=1e-6)
    with pytest.raises(IndexError, match="9"):
        np.asarray(of_x)


def test_a_loop_of_norms_is_bounded(xp):
    x = xp.asarray(data(40, 70))
    with xpdispatch.profile() as counts:
        for _ in range(200):
            x = xp.nn.rms_norm(x, 70)
    assert counts.launches > 0
    np.testing.assert_allclose(np.mean(np.asarray(x) ** 2, axis=1), 1, rtol=1e-4)


def test_gradients_formulas_share_templates_between_calls(xp):
    def loss(x, weight):
        own = xpdispatch.get_namespace(x)
        mean, var = own.mean(x, axis=(0, 2)), own.var(x, axis=(0, 2))
        y = own.nn.rms_norm(own.nn.batch_norm(x, mean, var, weight), 70)
        return own.sum(own.sin(y + x))

    templates._template.cache_clear()
    gradient, misses = xpdispatch.grad(loss, (0, 1)), []
    for seed in (3, 4):
        given = data(6, 5, 70, seed=seed), data(5, seed=seed)
        for got, wanted in zip(results(gradient(*map(xp.asarray, given))), gradient(*given)):
            np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-3, strict=True)
        misses.append(templates._template.cache_info().misses)
    assert misses[0] == misses[1]
