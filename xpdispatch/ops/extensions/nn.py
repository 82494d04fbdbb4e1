"""The `nn` extension, with PyTorch's layouts and defaults, for 1 to 3 spatial axes.

`grad` is always the gradient of a loss with respect to the op's result, and has its shape.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array


@op
def conv(
    x: Array,
    w: Array,
    /,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["valid", "same"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlate `x` of (N, C, *space) with `w` of (O, C/groups, *kernel).

    The result is (N, O, *space), and the padding is zeros on both sides of each spatial axis.
    """


@op
def conv_grad_input(
    grad: Array,
    w: Array,
    input_shape: Sequence[int],
    /,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["valid", "same"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Array:
    """Return the gradient of `conv` with respect to an `x` of `input_shape`.

    This is also the transposed convolution of `grad` with `w`.
    """


@op
def conv_grad_weight(
    grad: Array,
    x: Array,
    weight_shape: Sequence[int],
    /,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["valid", "same"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Array:
    """Return the gradient of `conv` with respect to a `w` of `weight_shape`."""


@op
def max_pool(
    x: Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
) -> Array:
    """Return the maximum of each window of `x` of (N, C, *space), ignoring the padding.

    `stride` is `size` by default. `ceil_mode` keeps a last window that is cut short.
    """


@op
def max_pool_grad(
    grad: Array,
    x: Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
) -> Array:
    """Return the gradient of `max_pool`. It goes to each window's first maximum or last NaN."""


@op
def avg_pool(
    x: Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
) -> Array:
    """Return the mean of each window of `x` of (N, C, *space), counting the padding as zeros.

    `stride` is `size` by default. `ceil_mode` keeps a last window that is cut short.
    """


@op
def avg_pool_grad(
    grad: Array,
    x: Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
) -> Array:
    """Return the gradient of `avg_pool`. Only the shape and dtype of `x` matter."""


@op
def unfold(
    x: Array,
    /,
    kernel_size: int | Sequence[int],
    dilation: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
) -> Array:
    """Return the windows of `x` of (N, C, *space) as columns: (N, C * taps, windows)."""


@op
def fold(
    x: Array,
    /,
    output_size: int | Sequence[int],
    kernel_size: int | Sequence[int],
    dilation: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
) -> Array:
    """Add the columns of `x` of (N, C * taps, windows) into images of (N, C, *output_size).

    An integer `output_size` means a square. `fold` and `unfold` are each other's gradients.
    """


@op
def relu(x: Array, /) -> Array:
    """Return `maximum(x, 0)`."""


@op
def relu_grad(grad: Array, x: Array, /) -> Array:
    """Return the gradient of `relu`: 0 where `x <= 0`. `relu(x)` may stand in for `x`."""


@op
def sigmoid(x: Array, /) -> Array:
    """Return `1 / (1 + exp(-x))`."""


@op
def sigmoid_grad(grad: Array, x: Array, /) -> Array:
    """Return the gradient of `sigmoid`."""


@op
def silu(x: Array, /) -> Array:
    """Return `x * sigmoid(x)`."""


@op
def gelu(x: Array, /, approximate: Literal["none", "tanh"] = "none") -> Array:
    """Return `x` times the normal distribution function of `x`, or its approximation by tanh."""


@op
def gelu_grad(grad: Array, x: Array, /, approximate: Literal["none", "tanh"] = "none") -> Array:
    """Return the gradient of `gelu`."""


@op
def softmax(x: Array, /, axis: int | tuple[int, ...] = -1) -> Array:
    """Return `exp(x)` over its sum along `axis`, without overflowing."""


@op
def softmax_grad(grad: Array, x: Array, /, axis: int | tuple[int, ...] = -1) -> Array:
    """Return the gradient of `softmax`."""


@op
def log_softmax(x: Array, /, axis: int | tuple[int, ...] = -1) -> Array:
    """Return the logarithm of `softmax`, without underflowing."""


@op
def log_softmax_grad(grad: Array, x: Array, /, axis: int | tuple[int, ...] = -1) -> Array:
    """Return the gradient of `log_softmax`."""


@op
def logsumexp(
    x: Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: bool = False
) -> Array:
    """Return `log(sum(exp(x)))` along `axis`, or over all of `x`, without overflowing."""


@op
def logsumexp_grad(
    grad: Array, x: Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: bool = False
) -> Array:
    """Return the gradient of `logsumexp`."""


@op
def batch_norm(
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
    """Normalise each channel of `x` of (N, C, ...), then scale and shift it.

    The other arrays have shape (C,). In `training` the batch's own mean and variance are used,
    and the running ones may be None: they are never updated.
    """


@op
def batch_norm_grad(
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
    """Return the gradients of `batch_norm` with respect to `x`, `weight` and `bias`."""


@op
def layer_norm(
    x: Array,
    normalized_shape: int | Sequence[int],
    /,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> Array:
    """Normalise `x` over its last axes, which have `normalized_shape`, then scale and shift it."""


@op
def layer_norm_grad(
    grad: Array,
    x: Array,
    normalized_shape: int | Sequence[int],
    /,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> tuple[Array, Array, Array]:
    """Return the gradients of `layer_norm` with respect to `x`, `weight` and `bias`."""


@op
def rms_norm(
    x: Array,
    normalized_shape: int | Sequence[int],
    /,
    weight: Array | None = None,
    eps: float | None = None,
) -> Array:
    """Divide `x` by its root mean square over its last axes, of `normalized_shape`, and scale it.

    `eps` is added to the mean square. By default it is the precision of the computation.
    """


@op
def local_response_norm(
    x: Array, /, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Array:
    """Divide `x` of (N, C, ...) by `(k + alpha * m) ** beta`.

    `m` is the mean square of `size` neighbouring channels, with zeros beyond the ends.
    """


@op
def local_response_norm_grad(
    grad: Array, x: Array, /, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Array:
    """Return the gradient of `local_response_norm`."""


@op
def scatter_add(x: Array, axis: int, index: Array, source: Array, /) -> Array:
    """Return a copy of `x` with `source` added at `index` along `axis`, in a repeatable order.

    If `source` has the shape that NumPy's `take(x, index, axis)` would, each index places a whole
    slice, as an embedding's gradient needs. Otherwise all three have one rank, and each index
    places one element, as in `torch.scatter_add`.
    """


@op
def one_hot(x: Array, /, num_classes: int = -1) -> Array:
    """Return integers of (*x.shape, num_classes) that are 1 at each label in `x`, and else 0.

    With -1, `num_classes` is one more than the largest label, which is read from the device.
    """


@op
def cross_entropy(
    x: Array,
    target: Array,
    /,
    weight: Array | None = None,
    *,
    ignore_index: int = -100,
    reduction: Literal["mean", "sum", "none"] = "mean",
    label_smoothing: float = 0.0,
) -> Array:
    """Return the cross entropy of logits `x` of (N, C, ...) or (C,), and `target`.

    `target` holds labels, and lacks the axis of classes, or probabilities in the shape of `x`.
    `weight` has shape (C,). Labels that equal `ignore_index` count for nothing.
    """


@op
def _label_logits(x: Array, labels: Array, axis: int, /) -> tuple[Array, Array, Array]:
    """Return the logit at each label, and the `peak` and `log_total` of the softmax along `axis`.

    The softmax is `exp((x - peak) - log_total)`. `labels` and the results keep the axis.
    """


@op
def scaled_dot_product_attention(
    query: Array,
    key: Array,
    value: Array,
    /,
    attn_mask: Array | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Array:
    """Return `softmax(query @ key.mT * scale + attn_mask) @ value`.

    `query` is (..., L, E), `key` is (..., S, E) and `value` is (..., S, Ev). `scale` is
    `E ** -0.5` by default. A mask of bools is true where a query sees a key. With `is_causal`,
    query `i` sees keys up to `i`. A query that sees no key gives zeros. With `enable_gqa`, each
    head (axis -3) of `key` and `value` serves a run of the heads of `query`.
    """


@op
def _attention(
    query: Array, key: Array, value: Array, mask: Array | None, is_causal: bool, scale: float, /
) -> tuple[Array, Array, Array]:
    """Return attention, and the `peak` and `log_total` of each query's scores, as (..., H, L, 1).

    The operands are checked, and have one dtype and one rank. They agree before their axis of
    heads, except that the mask may broadcast. The weights are `exp((scores - peak) - log_total)`:
    the sum of the two would lose `log_total` where a mask makes the peak huge.
    """


@op
def _attention_grad(
    grad: Array,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    peak: Array,
    log_total: Array,
    centre: Array,
    is_causal: bool,
    scale: float,
    /,
) -> tuple[Array, Array, Array]:
    """Return the gradients of `_attention` with respect to `query`, `key` and `value`.

    That of the scores is `weights * (grad @ value.mT - centre)`.
    """
