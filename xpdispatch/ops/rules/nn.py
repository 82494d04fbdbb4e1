"""Gradients of `nn`, mostly by its `_grad` ops. Their decompositions give the higher orders."""

from __future__ import annotations

from typing import Any

from xpdispatch.ops.decompositions.nn.attention import weights_and_gradient
from xpdispatch.ops.decompositions.nn.norms import rms_norm_grad
from xpdispatch.ops.decompositions.support import cast, positions, widened
from xpdispatch.ops.rules.table import gradient
from xpdispatch.ops.types import Array, Namespace


@gradient("nn.conv")
def conv(y: Array, x: Array, w: Array, **options: Any) -> Any:
    x_shape, w_shape = x.shape, w.shape
    return (
        lambda xp, g: xp.nn.conv_grad_input(g, w, x_shape, **options),
        lambda xp, g: xp.nn.conv_grad_weight(g, x, w_shape, **options),
    )


@gradient("nn.conv_grad_input")
def conv_grad_input(y: Array, grad: Array, w: Array, input_shape: Any, **options: Any) -> Any:
    w_shape = w.shape
    return (
        lambda xp, g: xp.nn.conv(g, w, **options),
        lambda xp, g: xp.nn.conv_grad_weight(grad, g, w_shape, **options),
    )


@gradient("nn.conv_grad_weight")
def conv_grad_weight(y: Array, grad: Array, x: Array, weight_shape: Any, **options: Any) -> Any:
    x_shape = x.shape
    return (
        lambda xp, g: xp.nn.conv(x, g, **options),
        lambda xp, g: xp.nn.conv_grad_input(grad, g, x_shape, **options),
    )


@gradient("nn.max_pool")
def max_pool(y: Array, x: Array, size: Any, **options: Any) -> Any:
    return (lambda xp, g: xp.nn.max_pool_grad(g, x, size, **options),)


@gradient("nn.avg_pool")
def avg_pool(y: Array, x: Array, size: Any, **options: Any) -> Any:
    shape = x.shape

    def pullback(xp: Namespace, g: Array) -> Array:
        stand_in = xp.broadcast_to(xp.zeros((), dtype=g.dtype, device=g.device), shape)
        return xp.nn.avg_pool_grad(g, stand_in, size, **options)

    return (pullback,)


@gradient("nn.relu")
def relu(y: Array, x: Array) -> Any:
    return (lambda xp, g: xp.nn.relu_grad(g, y),)


@gradient("nn.silu")
def silu(y: Array, x: Array) -> Any:
    def pullback(xp: Namespace, g: Array) -> Array:
        t = widened(xp, x)
        gate = xp.special.expit(t)
        return widened(xp, g) * (gate * (1 + t * (1 - gate)))

    return (pullback,)


@gradient("nn.gelu")
def gelu(y: Array, x: Array, approximate: str = "none") -> Any:
    return (lambda xp, g: xp.nn.gelu_grad(g, x, approximate),)


@gradient("nn.softmax")
def softmax(y: Array, x: Array, axis: Any = -1) -> Any:
    def pullback(xp: Namespace, g: Array) -> Array:
        g = widened(xp, g)
        return y * (g - xp.sum(g * y, axis=axis, keepdims=True))

    return (pullback,)


@gradient("nn.log_softmax")
def log_softmax(y: Array, x: Array, axis: Any = -1) -> Any:
    def pullback(xp: Namespace, g: Array) -> Array:
        g = widened(xp, g)
        return g - xp.exp(cast(xp, y, g.dtype)) * xp.sum(g, axis=axis, keepdims=True)

    return (pullback,)


@gradient("nn.logsumexp")
def logsumexp(y: Array, x: Array, axis: Any = None, *, keepdims: bool = False) -> Any:
    return (lambda xp, g: xp.nn.logsumexp_grad(g, x, axis, keepdims=keepdims),)


@gradient("nn.local_response_norm")
def local_response_norm(y: Array, x: Array, *args: Any, **options: Any) -> Any:
    return (lambda xp, g: xp.nn.local_response_norm_grad(g, x, *args, **options),)


@gradient("nn.layer_norm")
def layer_norm(y: Array, x: Array, *args: Any, **options: Any) -> Any:
    def pullback(xp: Namespace, g: Array) -> Any:
        of_x, of_weight, of_bias = xp.nn.layer_norm_grad(g, x, *args, **options)
        return of_x, None, of_weight, of_bias

    return pullback


@gradient("nn.rms_norm")
def rms_norm(y: Array, x: Array, shape: Any, weight: Array = None, eps: Any = None) -> Any:
    def pullback(xp: Namespace, g: Array) -> Any:
        of_x, of_weight = xp._formula(rms_norm_grad, g, x, shape, weight, eps)
        return of_x, None, of_weight

    return pullback


@gradient("nn.batch_norm")
def batch_norm(
    y: Array,
    x: Array,
    mean: Array,
    var: Array,
    weight: Array = None,
    bias: Array = None,
    training: bool = False,
    *,
    eps: float = 1e-5,
) -> Any:
    def pullback(xp: Namespace, g: Array) -> Any:
        if not training:
            return xp._formula(_with_given_moments, g, x, mean, var, weight, bias, eps)
        of_x, of_weight, of_bias = xp.nn.batch_norm_grad(
            g, x, mean, var, weight, bias, True, eps=eps
        )
        return of_x, None, None, of_weight, of_bias

    return pullback


def _with_given_moments(
    xp: Namespace, g: Array, x: Array, mean: Array, var: Array, weight: Any, bias: Any, eps: float
) -> tuple[Array, ...]:
    of_x, of_weight, of_bias = xp.nn.batch_norm_grad(g, x, mean, var, weight, bias, eps=eps)
    scale = -1.0 if weight is None else -weight
    of_mean = of_bias * scale / xp.sqrt(var + eps)
    return of_x, of_mean, of_weight * scale / (2 * (var + eps)), of_weight, of_bias


# A softmax's `peak` and `log_total` are only ever used as their sum. So the peak counts as a
# constant, and `log_total` carries the gradient of both.


@gradient("nn._label_logits")
def label_logits(results: Any, x: Array, labels: Array, axis: int) -> Any:
    _, peak, log_total = results

    def pullback(xp: Namespace, g: Any) -> Array:
        of_logits, _, of_total = [0.0 if each is None else each for each in g]
        of_x = xp.exp((widened(xp, x) - peak) - log_total) * of_total
        return xp.where(positions(xp, x, axis) == labels, of_x + of_logits, of_x)

    return (pullback,)


def _row_products(xp: Namespace, x1: Array, x2: Array) -> Array:
    return xp.sum(widened(xp, x1) * widened(xp, x2), axis=-1, keepdims=True)


@gradient("nn._attention")
def attention(
    results: Any, query: Array, key: Array, value: Array, mask: Any, *options: Any
) -> Any:
    y, peak, log_total = results

    def pullback(xp: Namespace, g: Any) -> Any:
        of_y, _, of_total = g
        of_y = xp.zeros_like(y) if of_y is None else of_y
        centre = xp._formula(_row_products, of_y, y)
        centre = centre if of_total is None else centre - of_total
        args = (of_y, query, key, value, mask, peak, log_total, centre, *options)
        return *xp.nn._attention_grad(*args), lambda: weights_and_gradient(xp, *args)[1]

    return pullback
