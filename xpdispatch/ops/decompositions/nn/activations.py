"""Activations, the softmax family, and their gradients."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch.ops.checks import normalize_axes
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.nn.shared import gradient, real_input
from xpdispatch.ops.decompositions.support import check_choice, narrowed, of_kind, widened
from xpdispatch.ops.types import Array, Namespace

# (1 + tanh(u)) / 2 is sigmoid(2 * u), which keeps its digits in the negative tail.
_GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = _GELU_LINEAR * 0.044715


@decomposition("nn.relu")
def relu(xp: Namespace, x: Array, /) -> Array:
    x = of_kind(xp, "nn.relu", x, "integral", "real floating")
    # Libraries share the gradient of `maximum` at a tie, where `relu_grad` gives none.
    return xp.where(x <= 0, 0, x) if xp._may_differentiate else xp.maximum(x, 0)


@decomposition("nn.relu_grad")
def relu_grad(xp: Namespace, grad: Array, x: Array, /) -> Array:
    x = real_input(xp, "nn.relu_grad", x)
    return narrowed(xp, xp.where(x <= 0, 0, gradient(xp, "nn.relu_grad", grad, x, x.shape)), x)


@decomposition("nn.sigmoid")
def sigmoid(xp: Namespace, x: Array, /) -> Array:
    return xp.special.expit(real_input(xp, "nn.sigmoid", x))


@decomposition("nn.sigmoid_grad")
def sigmoid_grad(xp: Namespace, grad: Array, x: Array, /) -> Array:
    x = real_input(xp, "nn.sigmoid_grad", x)
    grad = gradient(xp, "nn.sigmoid_grad", grad, x, x.shape)
    t = widened(xp, x)
    # `abs` would lose the curvature at 0.
    small = xp.exp(xp.where(t < 0, t, -t) if xp._may_differentiate else -xp.abs(t))
    return narrowed(xp, grad * (small / xp.square(1 + small)), x)


@decomposition("nn.silu")
@np.errstate(all="ignore")
def silu(xp: Namespace, x: Array, /) -> Array:
    x = real_input(xp, "nn.silu", x)
    t = widened(xp, x)
    return narrowed(xp, t * xp.special.expit(t), x)


@decomposition("nn.gelu")
@np.errstate(all="ignore")
def gelu(xp: Namespace, x: Array, /, approximate: str = "none") -> Array:
    check_choice("nn.gelu", "approximate", approximate, ("none", "tanh"))
    x = real_input(xp, "nn.gelu", x)
    t = widened(xp, x)
    return narrowed(xp, t * _gelu_gate(xp, t, approximate), x)


@decomposition("nn.gelu_grad")
@np.errstate(all="ignore")
def gelu_grad(xp: Namespace, grad: Array, x: Array, /, approximate: str = "none") -> Array:
    check_choice("nn.gelu_grad", "approximate", approximate, ("none", "tanh"))
    x = real_input(xp, "nn.gelu_grad", x)
    grad, t = gradient(xp, "nn.gelu_grad", grad, x, x.shape), widened(xp, x)
    gate = _gelu_gate(xp, t, approximate)
    if approximate == "none":
        slope = xp.exp(t * t * -0.5) * (1 / math.sqrt(2 * math.pi))
    else:
        slope = gate * (1 - gate) * (_GELU_LINEAR + 3 * _GELU_CUBIC * t * t)
    return narrowed(xp, grad * (gate + t * slope), x)


def _gelu_gate(xp: Namespace, x: Array, approximate: str) -> Array:
    if approximate == "none":
        return xp.special.ndtr(x)
    return xp.special.expit(x * (_GELU_LINEAR + _GELU_CUBIC * x * x))


@decomposition("nn.softmax")
def softmax(xp: Namespace, x: Array, /, axis: Any = -1) -> Array:
    x, axes = _along(xp, "nn.softmax", x, axis)
    return narrowed(xp, _softmax(xp, x, axes), x)


@decomposition("nn.softmax_grad")
def softmax_grad(xp: Namespace, grad: Array, x: Array, /, axis: Any = -1) -> Array:
    x, axes = _along(xp, "nn.softmax_grad", x, axis)
    grad, y = gradient(xp, "nn.softmax_grad", grad, x, x.shape), _softmax(xp, x, axes)
    return narrowed(xp, y * (grad - xp.sum(grad * y, axis=axes, keepdims=True)), x)


@decomposition("nn.log_softmax")
@np.errstate(all="ignore")
def log_softmax(xp: Namespace, x: Array, /, axis: Any = -1) -> Array:
    x, axes = _along(xp, "nn.log_softmax", x, axis)
    shifted = _shifted(xp, x, axes)
    return narrowed(xp, shifted - xp.log(xp.sum(xp.exp(shifted), axis=axes, keepdims=True)), x)


@decomposition("nn.log_softmax_grad")
def log_softmax_grad(xp: Namespace, grad: Array, x: Array, /, axis: Any = -1) -> Array:
    x, axes = _along(xp, "nn.log_softmax_grad", x, axis)
    grad = gradient(xp, "nn.log_softmax_grad", grad, x, x.shape)
    return narrowed(xp, grad - _softmax(xp, x, axes) * xp.sum(grad, axis=axes, keepdims=True), x)


@decomposition("nn.logsumexp")
@np.errstate(all="ignore")
def logsumexp(xp: Namespace, x: Array, /, axis: Any = None, *, keepdims: bool = False) -> Array:
    x, axes = _along(xp, "nn.logsumexp", x, axis)
    t = widened(xp, x)
    if 0 in x.shape:
        return narrowed(xp, xp.log(xp.sum(t, axis=axes, keepdims=keepdims)), x)
    peak = xp.max(t, axis=axes, keepdims=True)
    peak = xp.where(xp.isinf(peak), 0, peak)  # Equal infinities would subtract to NaN.
    result = xp.log(xp.sum(xp.exp(t - peak), axis=axes, keepdims=True)) + peak
    return narrowed(xp, result if keepdims else xp.squeeze(result, axis=axes), x)


@decomposition("nn.logsumexp_grad")
def logsumexp_grad(
    xp: Namespace, grad: Array, x: Array, /, axis: Any = None, *, keepdims: bool = False
) -> Array:
    x, axes = _along(xp, "nn.logsumexp_grad", x, axis)
    kept = tuple([1 if i in axes else n for i, n in enumerate(x.shape)])
    shape = [n for i, n in enumerate(kept) if keepdims or i not in axes]
    grad = xp.reshape(gradient(xp, "nn.logsumexp_grad", grad, x, shape), kept)
    return narrowed(xp, grad * _softmax(xp, x, axes), x)


def _along(xp: Namespace, op_name: str, x: Array, axis: Any) -> tuple[Array, tuple[int, ...]]:
    x = real_input(xp, op_name, x)
    return x, normalize_axes(op_name, axis, x.ndim)


@np.errstate(all="ignore")
def _shifted(xp: Namespace, x: Array, axes: tuple[int, ...]) -> Array:
    x = widened(xp, x)
    return x if 0 in x.shape else x - xp.max(x, axis=axes, keepdims=True)


def _softmax(xp: Namespace, x: Array, axes: tuple[int, ...]) -> Array:
    powers = xp.exp(_shifted(xp, x, axes))
    return powers / xp.sum(powers, axis=axes, keepdims=True)
