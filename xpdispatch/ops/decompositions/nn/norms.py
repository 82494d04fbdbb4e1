"""Batch, layer, RMS and local response normalisation, and their gradients.

Results have the dtype of the array that they belong to, so float16 activations may have float32
parameters. Sums that can share a pass over the data do not depend on each other.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from xpdispatch.ops.checks import as_integer, normalize_shape
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.nn.shared import Sliding, gradient, real_input, total
from xpdispatch.ops.decompositions.support import as_array, cast, device_of, narrowed, widened
from xpdispatch.ops.types import Array, Namespace

_CACHED_CHANNEL = 1 << 14
"""The elements of a channel up to which a second pass over it costs little."""


class _Norm:
    """The checked arguments of a normalisation of `x` over `axes`, with parameters of `shape`."""

    def __init__(
        self, xp: Namespace, op_name: str, x: Array, axes: Sequence[int], first: int, rank: int
    ) -> None:
        self.xp, self.op_name, self.x, self.axes = xp, op_name, x, tuple(axes)
        self.wide = widened(xp, x)
        self.shape = tuple(x.shape[first : first + rank])
        self.count = math.prod([x.shape[axis] for axis in axes])
        self._aligned = (1,) * first + self.shape + (1,) * (x.ndim - first - rank)

    def checked(self, what: str, value: Any) -> Array:
        """Return a parameter as an array of floats; None for None."""
        if value is None:
            return None
        xp, op_name = self.xp, self.op_name
        value = real_input(xp, op_name, as_array(xp, op_name, value, device_of(self.x)))
        if tuple(value.shape) != self.shape:
            raise ValueError(
                f"{op_name}: {what} has shape {tuple(value.shape)}, but must have {self.shape} "
                f"for x of {tuple(self.x.shape)}."
            )
        return value

    def aligned(self, value: Array) -> Array:
        """Return a checked parameter, ready to combine with `wide`."""
        return cast(self.xp, self.xp.reshape(value, self._aligned), self.wide.dtype)

    def parameter(self, what: str, value: Any) -> Array:
        """Return a parameter, checked and aligned; None for None."""
        return None if value is None else self.aligned(self.checked(what, value))

    def sum(self, values: Array) -> Array:
        """Sum over the normalised axes."""
        return self.xp.sum(values, axis=self.axes, keepdims=True)

    def mean(self, values: Array) -> Array:
        """Average over the normalised axes."""
        return self.sum(values) / max(self.count, 1)

    def moments(self, eps: float) -> tuple[Array, Array]:
        """Return `x` less its mean, and the reciprocal of its standard deviation."""
        centred = self.wide - self.mean(self.wide)
        return centred, 1 / self.xp.sqrt(self.mean(centred * centred) + eps)

    def gradients(
        self, of_x: Array, of_weight: Array, of_bias: Array, weight: Any, bias: Any
    ) -> tuple[Array, Array, Array]:
        """Give each gradient its array's shape and dtype."""

        def like(result: Array, value: Any) -> Array:
            is_float = value is not None and (
                value.dtype == self.x.dtype or self.xp.isdtype(value.dtype, "real floating")
            )
            dtype = (value if is_float else self.x).dtype
            return cast(self.xp, self.xp.reshape(result, self.shape), dtype)

        return narrowed(self.xp, of_x, self.x), like(of_weight, weight), like(of_bias, bias)


@decomposition("nn.batch_norm")
def batch_norm(
    xp: Namespace,
    x: Array,
    running_mean: Array | None,
    running_var: Array | None,
    /,
    weight: Array | None = None,
    bias: Array | None = None,
    training: bool = False,
    *,
    eps: float = 1e-5,
) -> Array:
    norm = _over_batch(xp, "nn.batch_norm", x)
    scale, shift = norm.parameter("weight", weight), norm.parameter("bias", bias)
    mean, precision = _batch_moments(norm, running_mean, running_var, training, eps)
    result = (norm.wide - (norm.mean(norm.wide) if training else mean)) * _scaled(precision, scale)
    return narrowed(xp, result if shift is None else result + shift, norm.x)


@decomposition("nn.batch_norm_grad")
def batch_norm_grad(
    xp: Namespace,
    grad: Array,
    x: Array,
    running_mean: Array | None,
    running_var: Array | None,
    /,
    weight: Array | None = None,
    bias: Array | None = None,
    training: bool = False,
    *,
    eps: float = 1e-5,
) -> tuple[Array, Array, Array]:
    norm = _over_batch(xp, "nn.batch_norm_grad", x)
    grad = gradient(xp, norm.op_name, grad, norm.x, norm.x.shape)
    scale, _ = norm.parameter("weight", weight), norm.checked("bias", bias)
    mean, precision = _batch_moments(norm, running_mean, running_var, training, eps)
    of_bias = norm.sum(grad)
    if training:
        # Centred roughly, the products cannot cancel, and their sum shares the mean's pass.
        rough = _rough_mean(norm)
        shifted = norm.wide - rough
        offset = norm.mean(shifted)
        of_weight = (norm.sum(grad * shifted) - offset * of_bias) * precision
        centred = norm.wide - (rough + offset)
        grad = grad - (of_bias + centred * (of_weight * precision)) * (1 / max(norm.count, 1))
    else:
        of_weight = norm.sum(grad * (norm.wide - mean)) * precision
    return norm.gradients(grad * _scaled(precision, scale), of_weight, of_bias, weight, bias)


def _rough_mean(norm: _Norm) -> Array:
    """Return a value within about 4 standard deviations of each channel's mean.

    That holds for the mean of any sixteenth of the elements, so a large batch is not read twice.
    """
    if norm.count <= _CACHED_CHANNEL:
        return norm.mean(norm.wide)
    sample = norm.x[: -(-norm.x.shape[0] // 16), ...]
    return norm.xp.mean(widened(norm.xp, sample), axis=norm.axes, keepdims=True)


def _over_batch(xp: Namespace, op_name: str, x: Array) -> _Norm:
    x = _with_channels(xp, op_name, x)
    return _Norm(xp, op_name, x, (0, *range(2, x.ndim)), 1, 1)


def _batch_moments(
    norm: _Norm, mean: Any, var: Any, training: bool, eps: float
) -> tuple[Array, Array]:
    """Return the running mean unless in training, and the reciprocal of the standard deviation."""
    mean, var = norm.checked("running_mean", mean), norm.checked("running_var", var)
    if training:
        if norm.count == 1:
            raise ValueError(
                f"{norm.op_name}: x has shape {tuple(norm.x.shape)}, with one value a channel. "
                "Training needs a larger batch."
            )
        spread = norm.xp.var if norm.count else norm.xp.sum
        mean, var = None, spread(norm.wide, axis=norm.axes, keepdims=True)
    elif mean is None or var is None:
        raise ValueError(
            f"{norm.op_name}: running_mean or running_var is None. "
            "Pass both, or training=True to use the batch's own statistics."
        )
    else:
        mean, var = norm.aligned(mean), norm.aligned(var)
    return mean, 1 / norm.xp.sqrt(var + eps)


@decomposition("nn.layer_norm")
def layer_norm(
    xp: Namespace,
    x: Array,
    normalized_shape: int | Sequence[int],
    /,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> Array:
    norm = _over_layer(xp, "nn.layer_norm", x, normalized_shape)
    scale, shift = norm.parameter("weight", weight), norm.parameter("bias", bias)
    centred, precision = norm.moments(eps)
    result = _scaled(centred * precision, scale)
    return narrowed(xp, result if shift is None else result + shift, norm.x)


@decomposition("nn.layer_norm_grad")
def layer_norm_grad(
    xp: Namespace,
    grad: Array,
    x: Array,
    normalized_shape: int | Sequence[int],
    /,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> tuple[Array, Array, Array]:
    norm = _over_layer(xp, "nn.layer_norm_grad", x, normalized_shape)
    grad = gradient(xp, norm.op_name, grad, norm.x, norm.x.shape)
    scale, _ = norm.parameter("weight", weight), norm.checked("bias", bias)
    centred, precision = norm.moments(eps)
    inner = _scaled(grad, scale)
    slope = norm.mean(inner * centred) * (precision * precision)
    of_x = (inner - norm.mean(inner) - centred * slope) * precision
    rows = tuple(range(norm.axes[0]))
    of_weight, of_bias = xp.sum(grad * centred * precision, axis=rows), xp.sum(grad, axis=rows)
    return norm.gradients(of_x, of_weight, of_bias, weight, bias)


@decomposition("nn.rms_norm")
def rms_norm(
    xp: Namespace,
    x: Array,
    normalized_shape: int | Sequence[int],
    /,
    weight: Array | None = None,
    eps: float | None = None,
) -> Array:
    norm = _over_layer(xp, "nn.rms_norm", x, normalized_shape)
    scale = norm.parameter("weight", weight)
    return narrowed(xp, _scaled(norm.wide * _reciprocal_rms(norm, eps), scale), norm.x)


def rms_norm_grad(
    xp: Namespace, grad: Array, x: Array, normalized_shape: Any, weight: Any, eps: float | None
) -> tuple[Array, Array]:
    """Return the gradient of `x`, and that of `weight` before its sum over the leading axes."""
    norm = _over_layer(xp, "nn.rms_norm", x, normalized_shape)
    grad, precision = widened(xp, grad), _reciprocal_rms(norm, eps)
    inner = _scaled(grad, norm.parameter("weight", weight))
    slope = norm.mean(inner * norm.wide) * (precision * precision)
    return (inner - norm.wide * slope) * precision, grad * norm.wide * precision


def _reciprocal_rms(norm: _Norm, eps: float | None) -> Array:
    xp, wide = norm.xp, norm.wide
    eps = float(xp.finfo(wide.dtype).eps) if eps is None else eps
    return 1 / xp.sqrt(norm.mean(wide * wide) + eps)


def _over_layer(xp: Namespace, op_name: str, x: Array, normalized_shape: Any) -> _Norm:
    x, shape = real_input(xp, op_name, x), normalize_shape(op_name, normalized_shape)
    if not shape or tuple(x.shape[-len(shape) :]) != shape:
        raise ValueError(
            f"{op_name}: normalized_shape is {shape}, but must be the last one or more sizes "
            f"of x, which has shape {tuple(x.shape)}."
        )
    first = x.ndim - len(shape)
    return _Norm(xp, op_name, x, range(first, x.ndim), first, len(shape))


@decomposition("nn.local_response_norm")
def local_response_norm(
    xp: Namespace, x: Array, /, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Array:
    x, around = _neighbours(xp, "nn.local_response_norm", x, size)
    t = widened(xp, x)
    return narrowed(xp, t * _response(xp, t, around, alpha, k) ** -beta, x)


@decomposition("nn.local_response_norm_grad")
def local_response_norm_grad(
    xp: Namespace,
    grad: Array,
    x: Array,
    /,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
) -> Array:
    name = "nn.local_response_norm_grad"
    x, around = _neighbours(xp, name, x, size)
    grad, t = gradient(xp, name, grad, x, x.shape), widened(xp, x)
    response = _response(xp, t, around, alpha, k)
    direct = grad * response**-beta
    # An even window is lopsided, so the channels that see this one lie the other way.
    mirrored = around._replace(before=around.size - 1 - around.before)
    indirect = total(mirrored.taps(xp, direct * t / response))
    return narrowed(xp, direct - t * indirect * (2 * alpha * beta / around.size), x)


def _neighbours(xp: Namespace, op_name: str, x: Array, size: Any) -> tuple[Array, Sliding]:
    x = _with_channels(xp, op_name, x)
    if (size := as_integer(op_name, "size", size)) < 1:
        raise ValueError(f"{op_name}: size is {size}, but must be at least 1.")
    return x, Sliding(1, x.shape[1], x.shape[1], size, 1, size // 2)


def _response(xp: Namespace, x: Array, around: Sliding, alpha: float, k: float) -> Array:
    return total(around.taps(xp, x * x)) * (alpha / around.size) + k


def _with_channels(xp: Namespace, op_name: str, x: Array) -> Array:
    x = real_input(xp, op_name, x)
    if x.ndim < 2:
        raise ValueError(f"{op_name}: x has shape {tuple(x.shape)}, but must be (N, C, ...).")
    return x


def _scaled(x: Array, scale: Array) -> Array:
    return x if scale is None else x * scale
