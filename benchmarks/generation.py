"""A token of the examples' language model, not compiled, against the same code on NumPy."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import xpdispatch
from benchmarks.harness.timing import Pace, Row, side_by_side
from benchmarks.models import generate, llama

PROMPT = "Tell me a long story about a lighthouse."
CHECKED = 40
"""Tokens that must equal NumPy's. In that time small work earns kernels of its own."""

LONGEST = 256
PACE = Pace(0.5, 0.15)


def _endless(model: llama.Model, prompt: list[int]) -> Iterator[int]:
    while True:
        yield from llama.generate(model, prompt, LONGEST)


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    tokenizer, model = generate.load()
    model.stop_tokens = []
    prompt = list(tokenizer.encode(generate.CHAT.format(PROMPT)).ids)
    texts = [_endless(each, prompt) for each in (xpdispatch.to_device(model, device), model)]
    got, want = ([*itertools.islice(text, CHECKED)] for text in texts)
    if got != want:
        raise AssertionError(f"the tokens differ from NumPy's: {got} and {want}")
    ours, theirs = side_by_side(*(text.__next__ for text in texts), pace=PACE)
    yield Row("SmolLM2-135M, a token", ours, "NumPy", theirs, 1, f"{1 / ours:,.1f} tokens/s")
