"""A language model of the Llama family, such as SmolLM2, written once for every backend."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import xpdispatch

Array = Any

PLAIN = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_scaling": None,
    "rope_type": "default",
}
"""The settings whose other values would need another formula."""

COUNTS = ("num_hidden_layers", "num_attention_heads", "max_position_embeddings")


@dataclass
class Block:
    """One layer's weights. A matrix has a row for each output, and stacks those of one input."""

    attention_norm: Array
    query_key_value: Array
    attention_out: Array
    mlp_norm: Array
    gate_up: Array
    down: Array


@dataclass
class Model:
    """All the weights, and the settings that their shapes do not tell."""

    embedding: Array
    blocks: list[Block]
    norm: Array
    unembedding: Array
    heads: int
    key_heads: int
    head_size: int
    epsilon: float
    rope_base: float
    max_length: int
    stop_tokens: list[int]


class Decoder:
    """Reads a text of up to `length` tokens in pieces, and keeps their keys and values."""

    def __init__(self, model: Model, length: int) -> None:
        self.model, self.position = model, 0
        self.xp = xp = xpdispatch.get_namespace(model.embedding)
        like = {"dtype": model.norm.dtype, "device": model.embedding.device}
        shape = (2 * model.key_heads, length, model.head_size)
        self.cache = [xp.zeros(shape, **like) for _ in model.blocks]
        """For each block, the heads of its keys and then those of its values."""
        # Rotary embedding: element i of a head's two halves is a point, which its position turns.
        # Values turn by no angle, so that one formula serves all heads.
        half, counts = model.head_size // 2, (model.heads + model.key_heads, model.key_heads)
        speeds = np.outer(np.repeat([1, 0], counts), model.rope_base ** (-np.arange(half) / half))
        self.speeds = xp.asarray(speeds[:, None, :], **like)
        self.signs = xp.asarray([[-1], [1]], **like)

    def read(self, tokens: Array) -> Array:
        """Take the next tokens, and return the logits of the one that follows them."""
        xp, model = self.xp, self.model
        start, end = self.position, self.position + tokens.shape[0]
        places = xp.arange(end, device=tokens.device)
        mask = places <= places[start:, None] if end - start > 1 else None  # One token sees all.
        angles = xp.astype(places[start:, None, None, None], self.speeds.dtype) * self.speeds
        turns = xp.cos(angles), xp.sin(angles) * self.signs
        xpdispatch.evaluate(turns)  # Or each block would compute them again.
        x = xp.take(model.embedding, tokens, axis=0)
        for block, cache in zip(model.blocks, self.cache):
            x = x + self._attend(block, self._normed(x, block.attention_norm), cache, turns, mask)
            both, width = self._normed(x, block.mlp_norm) @ block.gate_up.T, block.down.shape[1]
            x = x + (xp.nn.silu(both[:, :width]) * both[:, width:]) @ block.down.T
        self.position = end
        return model.unembedding @ self._normed(x[-1], model.norm)

    def _normed(self, x: Array, weight: Array) -> Array:
        return self.xp.nn.rms_norm(x, weight.shape, weight, self.model.epsilon)

    def _attend(self, block: Block, x: Array, cache: Array, turns: Any, mask: Array) -> Array:
        xp, model, count = self.xp, self.model, x.shape[0]
        start, end = self.position, self.position + count
        (cos, sin), shared = turns, model.key_heads
        points = xp.reshape(x @ block.query_key_value.T, (count, -1, 2, model.head_size // 2))
        heads = xp.reshape(points * cos + points[:, :, ::-1] * sin, (count, -1, model.head_size))
        heads = xp.permute_dims(heads, (1, 0, 2))
        cache[:, start:end] = heads[model.heads :]
        mixed = xp.nn.scaled_dot_product_attention(
            heads[: model.heads], cache[:shared, :end], cache[shared:, :end], mask, enable_gqa=True
        )
        return xp.reshape(xp.permute_dims(mixed, (1, 0, 2)), (count, -1)) @ block.attention_out.T


def generate(
    model: Model, prompt: Sequence[int], count: int, temperature: float = 0.0, seed: int = 0
) -> Iterator[int]:
    """Yield up to `count` tokens that follow a prompt: the likeliest, or else random draws."""
    if not prompt:
        raise ValueError("the prompt is empty, and the model needs a token to start from")
    if len(prompt) + count > model.max_length:
        raise ValueError(
            f"the prompt has {len(prompt):,} tokens and {count:,} are to follow, but the model "
            f"takes {model.max_length:,} in all"
        )
    if max(prompt) >= (known := model.embedding.shape[0]):
        raise ValueError(
            f"the prompt has the token {max(prompt):,}, but the model knows only {known:,}; "
            "take the tokenizer that came with it"
        )
    decoder, device = Decoder(model, len(prompt) + count), model.embedding.device
    xp, rng = decoder.xp, decoder.xp.random.default_rng(seed, device=device)
    tokens = xp.asarray(prompt, device=device)
    for _ in range(count):
        logits = decoder.read(tokens)
        if temperature:  # The largest logit after adding Gumbel noise is a draw from the softmax.
            chances = rng.uniform(1e-12, 1 - 1e-7, logits.shape, dtype=xp.float32)
            logits = logits - temperature * xp.log(-xp.log(chances))
        token = int(xp.argmax(logits))
        if token in model.stop_tokens:
            return
        yield token
        tokens = xp.asarray([token], device=device)


def load_model(config_file: Path, weights_file: Path) -> Model:
    """Return a model in Hugging Face's format as NumPy arrays of float32."""
    import ml_dtypes  # noqa: F401  (It lets safetensors read bfloat16.)
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        config, state = json.loads(config_file.read_bytes()), load_file(weights_file)
        return from_state_dict(config, state)
    except json.JSONDecodeError as error:
        raise OSError(f"{config_file} is not JSON ({error})") from None
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise OSError(f"{weights_file.parent} holds no plain Llama model ({cause})") from None


def from_state_dict(config: dict[str, Any], state: dict[str, np.ndarray]) -> Model:
    """Arrange PyTorch's named tensors."""
    config = {**config}
    config |= config.get("rope_parameters") or {}  # Where transformers 5 keeps `rope_theta`.
    for name, value in PLAIN.items():
        if config.get(name, value) != value:
            raise ValueError(f"its {name} is {config[name]!r}")

    for name in COUNTS:
        if type(config[name]) is not int:
            raise ValueError(f"its {name} is {config[name]!r}, which is no integer")

    def stacked(prefix: str, names: str) -> np.ndarray:
        parts = [state[f"{prefix}{name}.weight"] for name in names.split()]
        return np.concatenate(parts, dtype=np.float32)

    fields = (
        "input_layernorm",
        "self_attn.q_proj self_attn.k_proj self_attn.v_proj",
        "self_attn.o_proj",
        "post_attention_layernorm",
        "mlp.gate_proj mlp.up_proj",
        "mlp.down_proj",
    )
    embedding, heads = stacked("model.", "embed_tokens"), config["num_attention_heads"]
    return Model(
        embedding=embedding,
        blocks=[
            Block(*(stacked(f"model.layers.{number}.", names) for names in fields))
            for number in range(config["num_hidden_layers"])
        ],
        norm=stacked("model.", "norm"),
        unembedding=embedding if config.get("tie_word_embeddings") else stacked("", "lm_head"),
        heads=heads,
        key_heads=config.get("num_key_value_heads") or heads,
        head_size=config.get("head_dim") or embedding.shape[1] // heads,
        epsilon=config["rms_norm_eps"],
        rope_base=float(config.get("rope_theta", 10_000)),
        max_length=config["max_position_embeddings"],
        stop_tokens=np.ravel(config["eos_token_id"]).tolist(),
    )
