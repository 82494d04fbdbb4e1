"""The checked arguments and result shapes of convolution, pooling and scatter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from xpdispatch.ops.checks import as_integer, as_integers, normalize_axis


class ConvGeometry(NamedTuple):
    """A convolution. The first four fields have one entry for each spatial axis.

    `padding` is the number of zeros before an axis. Those after it follow from `out_shape`,
    and are one more when `padding="same"` has an odd total.
    """

    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int
    out_shape: tuple[int, ...]


class PoolGeometry(NamedTuple):
    """A pooling. The first three fields have one entry for each spatial axis.

    With `ceil_mode` the last window may overhang the padding. An average divides by the number
    of the window's cells that lie in the input or its padding, leaving out that overhang.
    """

    size: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    ceil_mode: bool
    out_shape: tuple[int, ...]


def conv_geometry(
    op_name: str,
    x_shape: Sequence[int],
    w_shape: Sequence[int],
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: Any,
) -> ConvGeometry:
    """Check the arguments of a convolution. `out_shape` is (N, O, *space)."""
    rank = _spatial_rank(op_name, x_shape)
    shapes = f"x has shape {tuple(x_shape)} and w has shape {tuple(w_shape)}"
    if len(w_shape) != len(x_shape) or 0 in w_shape[2:]:
        raise ValueError(
            f"{op_name}: {shapes}, but w must be (O, C/groups, *kernel) with {rank} "
            "kernel axes, none of them empty."
        )
    groups = as_integer(op_name, "groups", groups)
    if groups < 1 or w_shape[0] % groups or x_shape[1] != w_shape[1] * groups:
        raise ValueError(
            f"{op_name}: {shapes}, which does not fit groups={groups}. For x of (N, C, ...), "
            "w must be (O, C/groups, ...), and groups must be positive and divide O."
        )
    kernel = tuple(w_shape[2:])
    strides = _per_axis(op_name, "stride", stride, rank, least=1)
    dilations = _per_axis(op_name, "dilation", dilation, rank, least=1)
    spans = tuple([d * (k - 1) + 1 for k, d in zip(kernel, dilations, strict=True)])
    totals = _total_padding(op_name, padding, spans, strides)
    padded = tuple([n + total for n, total in zip(x_shape[2:], totals, strict=True)])
    _check_fit(op_name, spans, padded, [n >= k for n, k in zip(padded, spans, strict=True)])
    space = [(n - k) // s + 1 for n, k, s in zip(padded, spans, strides, strict=True)]
    before = tuple([total // 2 for total in totals])
    out_shape = (x_shape[0], w_shape[0], *space)
    return ConvGeometry(kernel, strides, before, dilations, groups, out_shape)


def pool_geometry(
    op_name: str, x_shape: Sequence[int], size: Any, stride: Any, padding: Any, ceil_mode: bool
) -> PoolGeometry:
    """Check the arguments of a pooling. `out_shape` is (N, C, *space)."""
    rank = _spatial_rank(op_name, x_shape)
    sizes = _per_axis(op_name, "size", size, rank, least=1)
    strides = sizes if stride is None else _per_axis(op_name, "stride", stride, rank, least=1)
    pads = _per_axis(op_name, "padding", padding, rank, least=0)
    if any(2 * p > k for p, k in zip(pads, sizes, strict=True)):
        raise ValueError(f"{op_name}: the padding {pads} is over half of the window {sizes}.")
    if 0 in x_shape[2:]:
        raise ValueError(f"{op_name}: x has shape {tuple(x_shape)}, with an empty spatial axis.")
    space = []
    for n, k, s, p in zip(x_shape[2:], sizes, strides, pads, strict=True):
        count = (n + 2 * p - k + (s - 1 if ceil_mode else 0)) // s + 1
        # Rounding up must not add a window that starts beyond the input.
        space.append(count - 1 if (count - 1) * s >= n + p else count)
    padded = tuple([n + 2 * p for n, p in zip(x_shape[2:], pads, strict=True)])
    _check_fit(op_name, sizes, padded, [count > 0 for count in space])
    return PoolGeometry(sizes, strides, pads, bool(ceil_mode), (*x_shape[:2], *space))


def window_geometry(
    op_name: str, x_shape: Sequence[int], size: Any, stride: Any, padding: Any, dilation: Any
) -> ConvGeometry:
    """Check the arguments of `unfold` or `fold`, as those of a conv with one filter."""
    kernel = _per_axis(op_name, "kernel_size", size, _spatial_rank(op_name, x_shape), least=1)
    return conv_geometry(op_name, x_shape, (1, x_shape[1], *kernel), stride, padding, dilation, 1)


def scatter_geometry(
    op_name: str,
    x_shape: Sequence[int],
    axis: Any,
    index_shape: Sequence[int],
    source_shape: Sequence[int],
) -> tuple[int, bool]:
    """Check the shapes of a scatter. Return its axis, and whether an index places a whole slice."""
    axis = normalize_axis(op_name, axis, len(x_shape))
    slices = (*x_shape[:axis], *index_shape, *x_shape[axis + 1 :])
    if tuple(source_shape) == slices:
        return axis, True
    if len(x_shape) == len(index_shape) == len(source_shape) and all(
        n <= source_shape[i] and (i == axis or n <= x_shape[i]) for i, n in enumerate(index_shape)
    ):
        return axis, False
    raise ValueError(
        f"{op_name}: x has shape {tuple(x_shape)}, index {tuple(index_shape)} and source "
        f"{tuple(source_shape)}. To add whole slices along axis {axis}, source must be {slices}. "
        "To add elements, index must have the rank of both, and fit in source and, on the other "
        "axes, in x."
    )


def check_grad_shape(op_name: str, grad_shape: Sequence[int], out_shape: Sequence[int]) -> None:
    """Check that a gradient has the shape of the result that it belongs to."""
    if tuple(grad_shape) != tuple(out_shape):
        raise ValueError(
            f"{op_name}: grad has shape {tuple(grad_shape)}, but must have that of the result, "
            f"{tuple(out_shape)}. Pass the same arguments as in the forward call."
        )


def _spatial_rank(op_name: str, x_shape: Sequence[int]) -> int:
    if not 3 <= len(x_shape) <= 5:
        raise ValueError(
            f"{op_name}: x has shape {tuple(x_shape)}, but must be (N, C, *space) with 1 to 3 "
            "spatial axes. Give a single sample a batch axis with x[None, ...]."
        )
    return len(x_shape) - 2


def _per_axis(op_name: str, what: str, value: Any, rank: int, *, least: int) -> tuple[int, ...]:
    values = as_integers(op_name, what, value)
    if len(values) not in (1, rank) or min(values) < least:
        raise ValueError(
            f"{op_name}: {what} is {value!r}, but must be an integer of at least {least}, "
            f"or one for each of the {rank} spatial axes."
        )
    return values * (rank // len(values))


def _total_padding(
    op_name: str, padding: Any, spans: tuple[int, ...], strides: tuple[int, ...]
) -> list[int]:
    if not isinstance(padding, str):
        return [2 * p for p in _per_axis(op_name, "padding", padding, len(spans), least=0)]
    if padding == "valid":
        return [0] * len(spans)
    if padding == "same" and max(strides) == 1:
        return [span - 1 for span in spans]
    raise ValueError(
        f"{op_name}: padding is {padding!r} with stride {strides}. "
        "Use integers, 'valid', or 'same' with a stride of 1."
    )


def _check_fit(
    op_name: str, spans: tuple[int, ...], padded: tuple[int, ...], fits: list[bool]
) -> None:
    if not all(fits):
        raise ValueError(
            f"{op_name}: the window spans {spans}, which is more than the padded input {padded}. "
            "Use a smaller window or more padding."
        )
