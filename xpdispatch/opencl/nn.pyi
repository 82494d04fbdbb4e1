# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off

import builtins
from collections.abc import Sequence
from typing import Literal
from typing import TypeAlias
from xpdispatch.backends.opencl.array import Array as Array

_Array: TypeAlias = Array

__all__ = [
    "avg_pool",
    "avg_pool_grad",
    "batch_norm",
    "batch_norm_grad",
    "conv",
    "conv_grad_input",
    "conv_grad_weight",
    "cross_entropy",
    "fold",
    "gelu",
    "gelu_grad",
    "layer_norm",
    "layer_norm_grad",
    "local_response_norm",
    "local_response_norm_grad",
    "log_softmax",
    "log_softmax_grad",
    "logsumexp",
    "logsumexp_grad",
    "max_pool",
    "max_pool_grad",
    "one_hot",
    "relu",
    "relu_grad",
    "rms_norm",
    "scaled_dot_product_attention",
    "scatter_add",
    "sigmoid",
    "sigmoid_grad",
    "silu",
    "softmax",
    "softmax_grad",
    "unfold",
]

def avg_pool(
    x: _Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: builtins.bool = False,
) -> _Array:
    """Return the mean of each window of `x` of (N, C, *space), counting the padding as zeros.

    `stride` is `size` by default. `ceil_mode` keeps a last window that is cut short.
    """

def avg_pool_grad(
    grad: _Array,
    x: _Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: builtins.bool = False,
) -> _Array:
    """Return the gradient of `avg_pool`. Only the shape and dtype of `x` matter."""

def batch_norm(
    x: _Array,
    running_mean: _Array | None,
    running_var: _Array | None,
    /,
    weight: _Array | None = None,
    bias: _Array | None = None,
    training: builtins.bool = False,
    *,
    eps: float = 1e-5,
) -> _Array:
    """Normalise each channel of `x` of (N, C, ...), then scale and shift it.

    The other arrays have shape (C,). In `training` the batch's own mean and variance are used,
    and the running ones may be None: they are never updated.
    """

def batch_norm_grad(
    grad: _Array,
    x: _Array,
    running_mean: _Array | None,
    running_var: _Array | None,
    /,
    weight: _Array | None = None,
    bias: _Array | None = None,
    training: builtins.bool = False,
    *,
    eps: float = 1e-5,
) -> tuple[_Array, _Array, _Array]:
    """Return the gradients of `batch_norm` with respect to `x`, `weight` and `bias`."""

def conv(
    x: _Array,
    w: _Array,
    /,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["valid", "same"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> _Array:
    """Cross-correlate `x` of (N, C, *space) with `w` of (O, C/groups, *kernel).

    The result is (N, O, *space), and the padding is zeros on both sides of each spatial axis.
    """

def conv_grad_input(
    grad: _Array,
    w: _Array,
    input_shape: Sequence[int],
    /,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["valid", "same"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> _Array:
    """Return the gradient of `conv` with respect to an `x` of `input_shape`.

    This is also the transposed convolution of `grad` with `w`.
    """

def conv_grad_weight(
    grad: _Array,
    x: _Array,
    weight_shape: Sequence[int],
    /,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["valid", "same"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> _Array:
    """Return the gradient of `conv` with respect to a `w` of `weight_shape`."""

def cross_entropy(
    x: _Array,
    target: _Array,
    /,
    weight: _Array | None = None,
    *,
    ignore_index: int = -100,
    reduction: Literal["mean", "sum", "none"] = "mean",
    label_smoothing: float = 0.0,
) -> _Array:
    """Return the cross entropy of logits `x` of (N, C, ...) or (C,), and `target`.

    `target` holds labels, and lacks the axis of classes, or probabilities in the shape of `x`.
    `weight` has shape (C,). Labels that equal `ignore_index` count for nothing.
    """

def fold(
    x: _Array,
    /,
    output_size: int | Sequence[int],
    kernel_size: int | Sequence[int],
    dilation: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
) -> _Array:
    """Add the columns of `x` of (N, C * taps, windows) into images of (N, C, *output_size).

    An integer `output_size` means a square. `fold` and `unfold` are each other's gradients.
    """

def gelu(x: _Array, /, approximate: Literal["none", "tanh"] = "none") -> _Array:
    """Return `x` times the normal distribution function of `x`, or its approximation by tanh."""

def gelu_grad(grad: _Array, x: _Array, /, approximate: Literal["none", "tanh"] = "none") -> _Array:
    """Return the gradient of `gelu`."""

def layer_norm(
    x: _Array,
    normalized_shape: int | Sequence[int],
    /,
    weight: _Array | None = None,
    bias: _Array | None = None,
    eps: float = 1e-5,
) -> _Array:
    """Normalise `x` over its last axes, which have `normalized_shape`, then scale and shift it."""

def layer_norm_grad(
    grad: _Array,
    x: _Array,
    normalized_shape: int | Sequence[int],
    /,
    weight: _Array | None = None,
    bias: _Array | None = None,
    eps: float = 1e-5,
) -> tuple[_Array, _Array, _Array]:
    """Return the gradients of `layer_norm` with respect to `x`, `weight` and `bias`."""

def local_response_norm(
    x: _Array, /, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> _Array:
    """Divide `x` of (N, C, ...) by `(k + alpha * m) ** beta`.

    `m` is the mean square of `size` neighbouring channels, with zeros beyond the ends.
    """

def local_response_norm_grad(
    grad: _Array, x: _Array, /, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> _Array:
    """Return the gradient of `local_response_norm`."""

def log_softmax(x: _Array, /, axis: int | tuple[int, ...] = -1) -> _Array:
    """Return the logarithm of `softmax`, without underflowing."""

def log_softmax_grad(grad: _Array, x: _Array, /, axis: int | tuple[int, ...] = -1) -> _Array:
    """Return the gradient of `log_softmax`."""

def logsumexp(
    x: _Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: builtins.bool = False
) -> _Array:
    """Return `log(sum(exp(x)))` along `axis`, or over all of `x`, without overflowing."""

def logsumexp_grad(
    grad: _Array, x: _Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: builtins.bool = False
) -> _Array:
    """Return the gradient of `logsumexp`."""

def max_pool(
    x: _Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: builtins.bool = False,
) -> _Array:
    """Return the maximum of each window of `x` of (N, C, *space), ignoring the padding.

    `stride` is `size` by default. `ceil_mode` keeps a last window that is cut short.
    """

def max_pool_grad(
    grad: _Array,
    x: _Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: builtins.bool = False,
) -> _Array:
    """Return the gradient of `max_pool`. It goes to each window's first maximum or last NaN."""

def one_hot(x: _Array, /, num_classes: int = -1) -> _Array:
    """Return integers of (*x.shape, num_classes) that are 1 at each label in `x`, and else 0.

    With -1, `num_classes` is one more than the largest label, which is read from the device.
    """

def relu(x: _Array, /) -> _Array:
    """Return `maximum(x, 0)`."""

def relu_grad(grad: _Array, x: _Array, /) -> _Array:
    """Return the gradient of `relu`: 0 where `x <= 0`. `relu(x)` may stand in for `x`."""

def rms_norm(
    x: _Array,
    normalized_shape: int | Sequence[int],
    /,
    weight: _Array | None = None,
    eps: float | None = None,
) -> _Array:
    """Divide `x` by its root mean square over its last axes, of `normalized_shape`, and scale it.

    `eps` is added to the mean square. By default it is the precision of the computation.
    """

def scaled_dot_product_attention(
    query: _Array,
    key: _Array,
    value: _Array,
    /,
    attn_mask: _Array | None = None,
    dropout_p: float = 0.0,
    is_causal: builtins.bool = False,
    *,
    scale: float | None = None,
    enable_gqa: builtins.bool = False,
) -> _Array:
    """Return `softmax(query @ key.mT * scale + attn_mask) @ value`.

    `query` is (..., L, E), `key` is (..., S, E) and `value` is (..., S, Ev). `scale` is
    `E ** -0.5` by default. A mask of bools is true where a query sees a key. With `is_causal`,
    query `i` sees keys up to `i`. A query that sees no key gives zeros. With `enable_gqa`, each
    head (axis -3) of `key` and `value` serves a run of the heads of `query`.
    """

def scatter_add(x: _Array, axis: int, index: _Array, source: _Array, /) -> _Array:
    """Return a copy of `x` with `source` added at `index` along `axis`, in a repeatable order.

    If `source` has the shape that NumPy's `take(x, index, axis)` would, each index places a whole
    slice, as an embedding's gradient needs. Otherwise all three have one rank, and each index
    places one element, as in `torch.scatter_add`.
    """

def sigmoid(x: _Array, /) -> _Array:
    """Return `1 / (1 + exp(-x))`."""

def sigmoid_grad(grad: _Array, x: _Array, /) -> _Array:
    """Return the gradient of `sigmoid`."""

def silu(x: _Array, /) -> _Array:
    """Return `x * sigmoid(x)`."""

def softmax(x: _Array, /, axis: int | tuple[int, ...] = -1) -> _Array:
    """Return `exp(x)` over its sum along `axis`, without overflowing."""

def softmax_grad(grad: _Array, x: _Array, /, axis: int | tuple[int, ...] = -1) -> _Array:
    """Return the gradient of `softmax`."""

def unfold(
    x: _Array,
    /,
    kernel_size: int | Sequence[int],
    dilation: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
) -> _Array:
    """Return the windows of `x` of (N, C, *space) as columns: (N, C * taps, windows)."""
