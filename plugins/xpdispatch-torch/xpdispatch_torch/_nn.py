"""`nn` and `special` as PyTorch's own ops. What those do not take passes to the decompositions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn import functional

from xpdispatch.plugin import OPS, as_integers, conv_geometry, may_decline, pool_geometry

Function = Callable[..., Any]


def _guarded(name: str, function: Function) -> Function:
    """Let `function` serve tensors of one float dtype, none of them empty, and decline the rest."""

    @may_decline
    def guarded(*args: Any, **options: Any) -> Any:
        arrays = [x for x in (*args, *options.values()) if hasattr(x, "dtype")]
        if not arrays or not all(_is_usual(x, arrays[0].dtype) for x in arrays):
            return NotImplemented
        try:
            return function(*args, **options)
        except torch.OutOfMemoryError:
            raise
        except (RuntimeError, TypeError, ValueError, IndexError):
            # The decomposition takes more, such as a window over three axes, or else explains.
            return NotImplemented

    guarded.__signature__ = OPS[name].signature  # type: ignore[attr-defined]
    guarded.__doc__ = OPS[name].declaration.__doc__
    return guarded


def _is_usual(x: Any, dtype: Any) -> bool:
    is_float = isinstance(x, torch.Tensor) and x.is_floating_point()
    return bool(is_float and x.dtype == dtype and x.numel())


def _conv_options(
    x_shape: Sequence[int],
    w_shape: Sequence[int],
    *,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> tuple[Any, ...]:
    """Return the stride, padding, dilation and groups, if the padding is alike on both sides."""
    conv = conv_geometry("nn.conv", x_shape, w_shape, stride, padding, dilation, groups)
    if padding == "same" and any(d * (k - 1) % 2 for d, k in zip(conv.dilation, conv.kernel)):
        raise ValueError("the padding is uneven")
    return conv.stride, conv.padding, conv.dilation, conv.groups


def conv(x: Any, w: Any, /, **options: Any) -> Any:
    settings = _conv_options(x.shape, w.shape, **options)
    return getattr(functional, f"conv{x.ndim - 2}d")(x, w, None, *settings)


def conv_grad_input(grad: Any, w: Any, input_shape: Sequence[int], /, **options: Any) -> Any:
    settings = _conv_options(input_shape, w.shape, **options)
    return getattr(torch.nn.grad, f"conv{w.ndim - 2}d_input")(input_shape, w, grad, *settings)


def conv_grad_weight(grad: Any, x: Any, weight_shape: Sequence[int], /, **options: Any) -> Any:
    settings = _conv_options(x.shape, weight_shape, **options)
    return getattr(torch.nn.grad, f"conv{x.ndim - 2}d_weight")(x, weight_shape, grad, *settings)


def _pool(
    kind: str,
    x: Any,
    size: Any,
    /,
    *,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
) -> Any:
    pool = pool_geometry(f"nn.{kind}", x.shape, size, stride, padding, ceil_mode)
    function = getattr(functional, f"{kind}{x.ndim - 2}d")
    return function(x, pool.size, pool.stride, pool.padding, ceil_mode=pool.ceil_mode)


def unfold(x: Any, /, *args: Any, **options: Any) -> Any:
    # To PyTorch, three axes are an image with no batch.
    return functional.unfold(x, *args, **options) if x.ndim == 4 else NotImplemented


def fold(x: Any, /, *args: Any, **options: Any) -> Any:
    return functional.fold(x, *args, **options) if x.ndim == 3 else NotImplemented


def gelu(x: Any, /, approximate: str = "none") -> Any:
    return functional.gelu(x, approximate=approximate)


def _along_one_axis(function: Function, x: Any, /, axis: Any = -1) -> Any:
    if not x.ndim:
        raise ValueError("x has no axis")
    return function(x, dim=axis)


def logsumexp(x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Any:
    axes = tuple(range(x.ndim)) if axis is None else as_integers("nn.logsumexp", "axis", axis)
    if not (axes and x.ndim):
        raise ValueError("there is no axis to reduce")
    return torch.logsumexp(x, axes, keepdim=keepdims)


def batch_norm(
    x: Any,
    running_mean: Any,
    running_var: Any,
    /,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    *,
    eps: float = 1e-5,
) -> Any:
    # In training, PyTorch would update the running statistics.
    running = (None, None) if training else (running_mean, running_var)
    return functional.batch_norm(x, *running, weight, bias, training, eps=eps)


def layer_norm(x: Any, normalized_shape: Any, /, *args: Any, **options: Any) -> Any:
    shape = as_integers("nn.layer_norm", "normalized_shape", normalized_shape)
    return functional.layer_norm(x, shape, *args, **options)


def relu_grad(grad: Any, x: Any, /) -> Any:
    is_alike = grad.shape == x.shape
    return torch.ops.aten.threshold_backward(grad, x, 0) if is_alike else NotImplemented


def _gradient(forward: Function) -> Function:
    """Return the gradient of `forward` with respect to its first argument, by autograd."""

    def function(grad: Any, x: Any, /, *args: Any, **options: Any) -> Any:
        return torch.func.vjp(lambda x: forward(x, *args, **options), x)[1](grad)[0]

    return function


def batch_norm_grad(
    grad: Any,
    x: Any,
    running_mean: Any,
    running_var: Any,
    /,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    *,
    eps: float = 1e-5,
) -> Any:
    def forward(x: Any, weight: Any, bias: Any) -> Any:
        return batch_norm(x, running_mean, running_var, weight, bias, training, eps=eps)

    return _affine_gradients(forward, grad, x, weight, bias, x.shape[1])


def layer_norm_grad(
    grad: Any,
    x: Any,
    normalized_shape: Any,
    /,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
) -> Any:
    def forward(x: Any, weight: Any, bias: Any) -> Any:
        return layer_norm(x, normalized_shape, weight, bias, eps)

    return _affine_gradients(forward, grad, x, weight, bias, normalized_shape)


def _affine_gradients(
    forward: Function, grad: Any, x: Any, weight: Any, bias: Any, shape: Any
) -> Any:
    weight = x.new_ones(shape) if weight is None else weight
    bias = x.new_zeros(shape) if bias is None else bias
    return torch.func.vjp(forward, x, weight, bias)[1](grad)


_WITH_GRADIENTS: dict[str, Function] = {
    "avg_pool": functools.partial(_pool, "avg_pool"),
    "gelu": gelu,
    "local_response_norm": functional.local_response_norm,
    "log_softmax": functools.partial(_along_one_axis, torch.log_softmax),
    "logsumexp": logsumexp,
    "max_pool": functools.partial(_pool, "max_pool"),
    "sigmoid": torch.sigmoid,
    "softmax": functools.partial(_along_one_axis, torch.softmax),
}
_OTHERS = (
    *(conv, conv_grad_input, conv_grad_weight, fold, unfold, torch.relu, relu_grad),
    *(batch_norm, batch_norm_grad, layer_norm, layer_norm_grad),
)
_SPECIAL = ("entr", "erf", "erfc", "expit", "gammaln", "logit", "ndtr")

_UNGUARDED: dict[str, Function] = {
    **{f"nn.{name}": function for name, function in _WITH_GRADIENTS.items()},
    **{f"nn.{name}_grad": _gradient(function) for name, function in _WITH_GRADIENTS.items()},
    **{f"nn.{function.__name__}": function for function in _OTHERS},
    **{f"special.{name}": getattr(torch.special, name) for name in _SPECIAL},
}
FUNCTIONS = {name: _guarded(name, function) for name, function in _UNGUARDED.items()}
