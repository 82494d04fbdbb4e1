"""GPT-2, for `benchmarks.transformer`: on our namespace, and as users of PyTorch and JAX write it.

All take one list of parameters: the embeddings of tokens and of positions, `PER_BLOCK` for each
block, and the last norm's two. A matrix has a row for each input.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import xpdispatch

Array = Any
PER_BLOCK = 12
HEAD_SIZE = 64


class Size(NamedTuple):
    blocks: int = 12
    width: int = 768
    vocabulary: int = 50257
    length: int = 1024


def add_parameters(store: Any, size: Size) -> None:
    """Fill one of the examples' stores with random weights."""

    def norm() -> None:
        store.parameter(size.width, mean=1.0)
        store.parameter(size.width)

    def dense(inputs: int, outputs: int) -> None:
        store.parameter(inputs * size.width, outputs * size.width, deviation=0.02)
        store.parameter(outputs * size.width)

    store.parameter(size.vocabulary, size.width, deviation=0.02)
    store.parameter(size.length, size.width, deviation=0.02)
    for _ in range(size.blocks):
        for first, second in (((1, 3), (1, 1)), ((1, 4), (4, 1))):
            norm()
            dense(*first)
            dense(*second)
    norm()


def _blocks(parameters: Sequence[Array]) -> Iterator[Sequence[Array]]:
    for start in range(2, len(parameters) - 2, PER_BLOCK):
        yield parameters[start : start + PER_BLOCK]


def ours(
    parameters: Sequence[Array], tokens: Array, dtype: Any, cache: Any = None, at: Any = None
) -> Array:
    """Return the logits after each token. Products are in `dtype`, as under `torch.autocast`.

    A `cache` has each block's keys and values, stacked. With one there is a single token, `at` a
    position. That is an int, or for `compile` an array.
    """
    xp = xpdispatch.get_namespace(parameters[0])
    (batch, length), width = tokens.shape, parameters[0].shape[1]
    is_mixed = dtype != parameters[0].dtype

    def dense(x: Array, weight: Array, bias: Array) -> Array:
        if is_mixed:
            x, weight, bias = (xp.astype(each, dtype, copy=False) for each in (x, weight, bias))
        return x @ weight + bias

    x = xp.reshape(xp.take(parameters[0], xp.reshape(tokens, (-1,)), axis=0), (batch, length, -1))
    x = x + (parameters[1][:length] if cache is None else parameters[1][at])
    seen, mask = slice(None), None
    if isinstance(at, int):
        seen = slice(at + 1)
    elif cache is not None:
        mask = xp.arange(cache[0].shape[3], device=at.device) <= at
    for number, p in enumerate(_blocks(parameters)):
        heads = dense(xp.nn.layer_norm(x, width, p[0], p[1]), p[2], p[3])
        heads = xp.reshape(heads, (batch, length, 3, -1, HEAD_SIZE))
        heads = xp.permute_dims(heads, (2, 0, 3, 1, 4))
        if cache is None:
            query, key, value = heads
        else:
            cache[number][:, :, :, at] = heads[1:, :, :, 0]
            query, (key, value) = heads[0], cache[number][:, :, :, seen]
        mixed = xp.nn.scaled_dot_product_attention(query, key, value, mask, is_causal=cache is None)
        x = x + dense(xp.reshape(xp.permute_dims(mixed, (0, 2, 1, 3)), x.shape), p[4], p[5])
        hidden = dense(xp.nn.layer_norm(x, width, p[6], p[7]), p[8], p[9])
        x = x + dense(xp.nn.gelu(hidden, "tanh"), p[10], p[11])
    x = xp.astype(xp.nn.layer_norm(x, width, *parameters[-2:]), dtype, copy=False)
    return x @ xp.astype(parameters[0], dtype, copy=False).T


def pytorch(parameters: Sequence[Array], tokens: Array, cache: Any = None, at: int = 0) -> Array:
    """The same, with each matrix of a block transposed, as `torch.nn.Linear` has it."""
    import torch.nn.functional as nn

    (batch, length), width = tokens.shape, parameters[0].shape[1]
    x = nn.embedding(tokens, parameters[0]) + parameters[1][at : at + length]
    for number, p in enumerate(_blocks(parameters)):
        heads = nn.linear(nn.layer_norm(x, (width,), p[0], p[1]), p[2], p[3])
        heads = heads.view(batch, length, 3, -1, HEAD_SIZE).permute(2, 0, 3, 1, 4)
        if cache is None:
            query, key, value = heads
        else:
            cache[number][:, :, :, at : at + 1] = heads[1:]
            query, (key, value) = heads[0], cache[number][:, :, :, : at + 1]
        mixed = nn.scaled_dot_product_attention(query, key, value, is_causal=cache is None)
        x = x + nn.linear(mixed.transpose(1, 2).reshape(x.shape), p[4], p[5])
        hidden = nn.linear(nn.layer_norm(x, (width,), p[6], p[7]), p[8], p[9])
        x = x + nn.linear(nn.gelu(hidden, approximate="tanh"), p[10], p[11])
    return nn.linear(nn.layer_norm(x, (width,), *parameters[-2:]), parameters[0])


def jax_token(parameters: Sequence[Array], tokens: Array, cache: Any, at: Array) -> Any:
    """Return the logits after one token, and the new cache."""
    import jax
    import jax.numpy as jnp

    def norm(x: Array, weight: Array, bias: Array) -> Array:
        return (x - x.mean(-1, keepdims=True)) / jnp.sqrt(
            x.var(-1, keepdims=True) + 1e-5
        ) * weight + bias

    x, written = parameters[0][tokens] + parameters[1][at], []
    mask = jnp.arange(cache[0].shape[3]) <= at
    for p, old in zip(_blocks(parameters), cache):
        heads = (norm(x, p[0], p[1]) @ p[2] + p[3]).reshape(3, 1, -1, HEAD_SIZE)
        written.append(old.at[:, :, :, at].set(heads[1:]))
        query, (keys, values) = heads[0], written[-1]
        scores = jnp.einsum("bhe,bhse->bhs", query, keys) * HEAD_SIZE**-0.5
        mixed = jnp.einsum("bhs,bhse->bhe", jax.nn.softmax(scores, where=mask), values)
        x = x + mixed.reshape(x.shape) @ p[4] + p[5]
        x = x + jax.nn.gelu(norm(x, p[6], p[7]) @ p[8] + p[9]) @ p[10] + p[11]
    return norm(x, *parameters[-2:]) @ parameters[0].T, written
