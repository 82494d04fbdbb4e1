"""Class labels, and the cross entropy."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.ops.checks import as_integer
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.nn.shared import check_probability, real_input
from xpdispatch.ops.decompositions.support import (
    as_array,
    as_arrays,
    cast,
    check_choice,
    default_dtype,
    device_of,
    narrowed,
    of_kind,
    refused_where,
    replaced,
    widened,
)
from xpdispatch.ops.types import Array, Namespace

_NAME = "nn.cross_entropy"


@decomposition("nn.one_hot")
def one_hot(xp: Namespace, x: Array, /, num_classes: int = -1) -> Array:
    name = "nn.one_hot"
    x = _as_indices(xp, of_kind(xp, name, x, "integral"))
    classes = as_integer(name, "num_classes", num_classes)
    if classes == -1 and 0 not in x.shape:
        classes = max(int(xp.max(x)), 0) + 1
    if classes < 1:
        raise ValueError(
            f"{name}: num_classes is {classes} for x of {tuple(x.shape)}. "
            "Pass a positive number, or -1 if x has a largest label."
        )
    is_hot = _in_range(xp, name, x, classes)[..., None] == xp.arange(classes, device=device_of(x))
    return xp.astype(is_hot, default_dtype(xp, "integral", device_of(x)))


def _as_indices(xp: Namespace, labels: Array) -> Array:
    return cast(xp, labels, default_dtype(xp, "indexing", device_of(labels)))


def _in_range(xp: Namespace, op_name: str, labels: Array, classes: int) -> Array:
    """Return labels that raise if one is no class. A negative one does not count from the end."""
    if 0 in labels.shape:
        return labels
    message = f"{op_name}: a label is out of range. With {classes} classes, use 0 to {classes - 1}."
    return refused_where(xp, (labels < 0) | (labels >= classes), labels, message, IndexError)


@decomposition(_NAME)
@np.errstate(all="ignore")
def cross_entropy(
    xp: Namespace,
    x: Array,
    target: Array,
    /,
    weight: Array | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Array:
    check_choice(_NAME, "reduction", reduction, ("mean", "sum", "none"))
    check_probability(_NAME, "label_smoothing", label_smoothing)
    ignore_index = as_integer(_NAME, "ignore_index", ignore_index)
    x, target = as_arrays(xp, _NAME, x, target)
    x, axis = real_input(xp, _NAME, x), min(x.ndim - 1, 1)
    if not x.ndim or not x.shape[axis]:
        raise ValueError(
            f"{_NAME}: x has shape {tuple(x.shape)}, but must be (N, C, ...) or (C,), with C > 0."
        )
    weight = None if weight is None else _class_weights(xp, weight, x, axis)
    shapes = tuple(target.shape), tuple(x.shape), replaced(x.shape, axis)
    if shapes[0] == shapes[2] and xp.isdtype(target.dtype, "integral"):
        losses, count = _of_labels(xp, x, target, axis, weight, ignore_index, label_smoothing)
    elif shapes[0] == shapes[1] and xp.isdtype(target.dtype, "real floating"):
        if ignore_index >= 0:
            raise ValueError(f"{_NAME}: ignore_index needs labels, but target holds probabilities.")
        losses, count = _of_probabilities(xp, x, target, axis, weight, label_smoothing)
    else:
        raise ValueError(
            f"{_NAME}: target is {target.dtype} of {shapes[0]}, but must be integer labels of "
            f"{shapes[2]}, or probabilities of {shapes[1]}."
        )
    if reduction == "none":
        return narrowed(xp, xp.reshape(losses, shapes[2]), x)
    return narrowed(xp, xp.sum(losses) / count if reduction == "mean" else xp.sum(losses), x)


def _class_weights(xp: Namespace, weight: Any, x: Array, axis: int) -> Array:
    weight = real_input(xp, _NAME, as_array(xp, _NAME, weight, device_of(x)))
    if tuple(weight.shape) != (x.shape[axis],):
        raise ValueError(
            f"{_NAME}: weight has shape {tuple(weight.shape)}, but must have one value for each "
            f"of {x.shape[axis]} classes."
        )
    return cast(xp, weight, xp.result_type(x.dtype, xp.float32))


def _of_labels(
    xp: Namespace, x: Array, target: Array, axis: int, weight: Any, ignored: int, smoothing: float
) -> tuple[Array, Array]:
    """Return each sample's loss, and what their mean is divided by."""
    labels = xp.expand_dims(_as_indices(xp, target), axis=axis)
    is_kept = labels != ignored
    labels = _in_range(xp, _NAME, xp.where(is_kept, labels, 0), x.shape[axis])
    logits, peak, log_total = xp.nn._label_logits(x, labels, axis)
    losses, counts = (peak - logits) + log_total, xp.astype(is_kept, logits.dtype)
    if weight is not None:
        own = xp.reshape(xp.take(weight, xp.reshape(labels, (-1,))), labels.shape)
        losses, counts = losses * own, xp.where(is_kept, own, 0.0)
    if smoothing:
        every = _weighted_sum(xp, log_total - (widened(xp, x) - peak), axis, weight)
        losses = losses * (1 - smoothing) + every * (smoothing / x.shape[axis])
    return xp.where(is_kept, losses, 0.0), xp.sum(counts)


def _of_probabilities(
    xp: Namespace, x: Array, target: Array, axis: int, weight: Any, smoothing: float
) -> tuple[Array, float]:
    logs = xp.nn.log_softmax(widened(xp, x), axis)
    shares = cast(xp, target, logs.dtype)
    if smoothing:
        shares = shares * (1 - smoothing) + smoothing / x.shape[axis]
    losses = -_weighted_sum(xp, logs * shares, axis, weight)
    return losses, float(np.prod(losses.shape))


def _weighted_sum(xp: Namespace, terms: Array, axis: int, weight: Any) -> Array:
    if weight is not None:
        terms = terms * xp.reshape(weight, (-1, *(1,) * (terms.ndim - axis - 1)))
    return xp.sum(terms, axis=axis, keepdims=True)


@decomposition("nn._label_logits")
@np.errstate(all="ignore")
def _label_logits(
    xp: Namespace, x: Array, labels: Array, axis: int, /
) -> tuple[Array, Array, Array]:
    wide = widened(xp, x)
    peak = xp.max(wide, axis=axis, keepdims=True)
    log_total = xp.log(xp.sum(xp.exp(wide - peak), axis=axis, keepdims=True))
    return widened(xp, xp.take_along_axis(x, labels, axis=axis)), peak, log_total
