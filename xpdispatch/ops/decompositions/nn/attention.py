"""Attention: its checks, and the plain formula behind the hooks that a backend may fuse."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch.ops.checks import broadcast_shapes
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.nn.shared import check_probability, real_input
from xpdispatch.ops.decompositions.support import (
    as_array,
    as_arrays,
    cast,
    device_of,
    narrowed,
    widened,
)
from xpdispatch.ops.types import Array, Namespace

_NAME = "nn.scaled_dot_product_attention"


@decomposition(_NAME)
def scaled_dot_product_attention(
    xp: Namespace,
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
    query, key, value = _promoted(xp, query, key, value)
    check_probability(_NAME, "dropout_p", dropout_p)
    has_heads = query.ndim > 2 or key.ndim > 2 or value.ndim > 2
    query, key, value = _aligned(xp, query, key, value, enable_gqa)
    mask = None if attn_mask is None else _mask(xp, attn_mask, query, key, has_heads)
    if scale is None:
        scale = 1 / math.sqrt(query.shape[-1] or 1)
    elif not isinstance(scale, int | float | np.integer | np.floating):
        raise TypeError(
            f"{_NAME}: scale is a {type(scale).__name__}, but must be a real number. "
            "To scale by an array, multiply query by it."
        )
    elif isinstance(scale, np.generic):
        scale = float(scale)
    if dropout_p:
        result = _with_dropout(xp, query, key, value, mask, bool(is_causal), scale, dropout_p)
    else:
        result = xp.nn._attention(query, key, value, mask, bool(is_causal), scale)[0]
    return result if has_heads else result[0, ...]


def _promoted(xp: Namespace, query: Any, key: Any, value: Any) -> list[Array]:
    """Return the operands as arrays of one float dtype."""
    if type(query) is type(key) is type(value) and not isinstance(query, np.ndarray):
        query = real_input(xp, _NAME, query)
        if query.dtype == key.dtype == value.dtype:
            return [query, key, value]
    operands = [real_input(xp, _NAME, x) for x in as_arrays(xp, _NAME, query, key, value)]
    dtype = xp.result_type(*operands)
    return [cast(xp, x, dtype) for x in operands]


def _aligned(
    xp: Namespace, query: Array, key: Array, value: Array, enable_gqa: bool
) -> tuple[Array, Array, Array]:
    """Give the operands one batch and an axis of heads, whose number `key` and `value` share."""
    q, k, v = shapes = tuple(query.shape), tuple(key.shape), tuple(value.shape)
    if min(len(q), len(k), len(v)) < 2 or q[-1] != k[-1] or k[-2] != v[-2]:
        raise ValueError(
            f"{_NAME}: query, key and value have shapes {q}, {k} and {v}, but must be "
            "(..., L, E), (..., S, E) and (..., S, Ev)."
        )
    has_one_batch = len(q) == len(k) > 2 and q[:-3] == k[:-3] and k[:-2] == v[:-2]
    if has_one_batch and (q[-3] == k[-3] or (enable_gqa and k[-3] and q[-3] % k[-3] == 0)):
        return query, key, value
    heads, *shared = [shape[-3] if len(shape) > 2 else 1 for shape in shapes]
    if heads == 1 and not enable_gqa:
        heads = shared[0] if shared[0] != 1 else shared[1]
    if not all(n in (1, heads) or (enable_gqa and n and heads % n == 0) for n in shared):
        way_out = "be multiples of the others" if enable_gqa else "equal them, or use enable_gqa"
        raise ValueError(
            f"{_NAME}: query, key and value have shapes {q}, {k} and {v}. "
            f"The heads (axis -3) of query must {way_out}."
        )
    batch, groups = broadcast_shapes(_NAME, q[:-3], k[:-3], v[:-3]), math.lcm(*shared)

    def spread(x: Array, count: int) -> Array:
        if x.ndim > 2 and x.shape[-3] not in (1, count):
            x = xp.repeat(x, count // x.shape[-3], axis=-3)
        shape = (*batch, count, *x.shape[-2:])
        return x if tuple(x.shape) == shape else xp.broadcast_to(x, shape)

    return spread(query, heads), spread(key, groups), spread(value, groups)


def _mask(xp: Namespace, mask: Any, query: Array, key: Array, has_heads: bool) -> Array:
    """Check a mask, and give it the rank of the scores."""
    mask = as_array(xp, _NAME, mask, device_of(query))
    if mask.dtype != xp.bool and not xp.isdtype(mask.dtype, "real floating"):
        raise TypeError(
            f"{_NAME}: attn_mask is {mask.dtype}, but must hold bools, or floats to add to the "
            "scores. Convert it with xp.astype."
        )
    shape, scores = tuple(mask.shape), (*query.shape[:-1], key.shape[-2])[not has_heads :]
    if len(shape) > len(scores) or any(n not in (1, m) for n, m in zip(shape[::-1], scores[::-1])):
        raise ValueError(
            f"{_NAME}: attn_mask has shape {shape}, but must broadcast to the scores' {scores}."
        )
    return mask if mask.ndim == query.ndim else mask[(None,) * (query.ndim - mask.ndim) + (...,)]


@decomposition("nn._attention")
@np.errstate(all="ignore")
def _attention(
    xp: Namespace,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    is_causal: bool,
    scale: float,
    /,
) -> tuple[Array, Array, Array]:
    powers, peak, total = _powers(xp, _scores(xp, query, key, mask, is_causal, scale))
    result = _product(xp, powers, widened(xp, value)) / total
    return narrowed(xp, result, query), peak, xp.log(total)


@np.errstate(all="ignore")
def _with_dropout(
    xp: Namespace,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    is_causal: bool,
    scale: float,
    share: float,
) -> Array:
    powers, _, total = _powers(xp, _scores(xp, query, key, mask, is_causal, scale))
    if share == 1:
        kept = powers * 0.0
    else:
        draws = xp.asarray(xp.random.random(tuple(powers.shape)), device=device_of(query))
        kept = xp.where(draws < share, 0.0, powers / (1 - share))
    return narrowed(xp, _product(xp, kept, widened(xp, value)) / total, query)


@decomposition("nn._attention_grad")
@np.errstate(all="ignore")
def _attention_grad(
    xp: Namespace,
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
    weights, of_scores = weights_and_gradient(
        xp, grad, query, key, value, mask, peak, log_total, centre, is_causal, scale
    )

    def of_shared(scores: Array, rows: Array) -> Array:
        return xp.matrix_transpose(_grouped(xp, scores, key)) @ _grouped(xp, widened(xp, rows), key)

    return (
        narrowed(xp, _product(xp, of_scores, widened(xp, key)) * scale, query),
        narrowed(xp, of_shared(of_scores, query) * scale, key),
        narrowed(xp, of_shared(weights, grad), value),
    )


@np.errstate(all="ignore")
def weights_and_gradient(
    xp: Namespace,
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
) -> tuple[Array, Array]:
    """Return the weights of attention, and the gradient of its scores."""
    weights = xp.exp((_scores(xp, query, key, mask, is_causal, scale) - peak) - log_total)
    of_weights = _product(xp, widened(xp, grad), xp.matrix_transpose(widened(xp, value)))
    return weights, weights * (of_weights - centre)


def _scores(
    xp: Namespace, query: Array, key: Array, mask: Array | None, is_causal: bool, scale: float
) -> Array:
    scores = _product(xp, widened(xp, query) * scale, xp.matrix_transpose(widened(xp, key)))
    if mask is not None and mask.dtype == xp.bool:
        scores = xp.where(mask, scores, -math.inf)
    elif mask is not None:
        scores = scores + cast(xp, mask, scores.dtype)
    if is_causal:
        rows, columns = (xp.arange(n, device=device_of(query)) for n in scores.shape[-2:])
        scores = xp.where(columns <= rows[:, None], scores, -math.inf)
    return scores


def _powers(xp: Namespace, scores: Array) -> tuple[Array, Array, Array]:
    """Return `exp(scores - peak)`, the peak and the sum. With no key in sight they are 0, 0, 1."""
    peak = (xp.max if scores.shape[-1] else xp.sum)(scores, axis=-1, keepdims=True)
    peak = xp.where(peak == -math.inf, 0.0, peak)
    powers = xp.exp(scores - peak)
    total = xp.sum(powers, axis=-1, keepdims=True)
    return powers, peak, xp.where(total == 0, 1.0, total)


def _grouped(xp: Namespace, x: Array, shared: Array) -> Array:
    """Join the rows of the heads of `x` that one head of `shared` serves."""
    heads, groups = x.shape[-3], shared.shape[-3]
    if heads == groups:
        return x
    return xp.reshape(x, (*shared.shape[:-2], heads // groups * x.shape[-2], x.shape[-1]))


def _product(xp: Namespace, x: Array, shared: Array) -> Array:
    """Multiply each head of `x` by the head of `shared` that serves it."""
    return xp.reshape(_grouped(xp, x, shared) @ shared, (*x.shape[:-1], shared.shape[-1]))
