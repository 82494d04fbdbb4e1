"""Train a two-layer LSTM to predict the next character of a text, and print a sample of its own."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import command_line
import numpy as np
import texts
from layers import LSTM, Array, Chain, Dense, Embedding, Store, cross_entropy
from trainer import Adam, Trainer, describe, train

WIDTH = 128
LENGTH = 50
"""The steps of time that a batch covers, and that gradients flow back through."""
HELD_OUT = 0.05
TEMPERATURE = 0.7


def build(xp: Any, symbols: int, batch: int, *, seed: int, compiled: bool) -> Trainer:
    store = Store(xp, seed)
    network = Chain(
        Embedding(store, symbols, 4 * WIDTH),
        LSTM(store, WIDTH, batch, carry=True),
        Dense(store, WIDTH, 4 * WIDTH),
        LSTM(store, WIDTH, batch, carry=True),
        Dense(store, WIDTH, symbols),
    )
    return Trainer(store, network, Adam, compiled=compiled)


def forget(trainer: Trainer) -> None:
    """Clear the state that is carried from one batch to the next."""
    for layer in trainer.network.layers:
        if isinstance(layer, LSTM):
            layer.reset()


def encode(text: str) -> tuple[str, np.ndarray]:
    """Return the alphabet, and each character's place in it."""
    points, codes = np.unique(np.fromiter(map(ord, text), np.int32), return_inverse=True)
    return "".join(map(chr, points)), codes


def windows(xp: Any, codes: np.ndarray, batch: int) -> Iterator[tuple[Array, Array]]:
    """Cut the text into `batch` streams, and yield (LENGTH, batch) codes with their successors."""
    streams = codes[: len(codes) // batch * batch].reshape(batch, -1).T
    for start in range(0, len(streams) - LENGTH, LENGTH):
        window = xp.asarray(np.ascontiguousarray(streams[start : start + LENGTH + 1]))
        yield window[:-1, :], window[1:, :]


def epochs(trainer: Trainer, codes: np.ndarray, batch: int) -> Iterator[tuple[Array, Array]]:
    while True:
        forget(trainer)
        yield from windows(trainer.store.xp, codes, batch)


def score(trainer: Trainer, codes: np.ndarray, batch: int) -> float:
    """Return the mean loss on a text, in nats a character."""
    forget(trainer)
    pairs = windows(trainer.store.xp, codes, min(batch, len(codes) // (LENGTH + 1)))
    return np.mean([float(cross_entropy(trainer.predict(x), y)) for x, y in pairs])


def sample(trainer: Trainer, first: int, length: int) -> list[int]:
    """Return codes that the network draws one by one, each following from those before."""
    xp, rng = trainer.store.xp, trainer.store.rng
    forget(trainer)
    code, codes = xp.asarray([[first]]), []
    for _ in range(length):
        logits = trainer.predict(code) / TEMPERATURE
        # The largest logit after adding Gumbel noise is a draw from the softmax.
        noise = -xp.log(-xp.log(rng.uniform(1e-12, 1 - 1e-7, logits.shape)))
        code = xp.argmax(logits + noise, axis=-1)
        codes.append(int(code[0, 0]))
    return codes


def main(xp: Any, options: argparse.Namespace) -> None:
    if options.text:
        text, encoding = texts.read_text(options.text, options.encoding)
        source = f"{options.text}, read as {encoding}"
    else:
        text, source = texts.python_prose(), "Python's documentation"
    if len(text) < (needed := 2 * (options.batch + 1) * (LENGTH + 1)):
        raise ValueError(
            f"{source}: it has {len(text):,} characters, and a batch of {options.batch} needs "
            f"{needed:,}; take a longer text or lower --batch"
        )
    alphabet, codes = encode(text)
    training, held_out = np.split(codes, [-max(int(HELD_OUT * len(codes)), LENGTH + 1)])
    trainer = build(xp, len(alphabet), options.batch, seed=options.seed, compiled=options.compile)
    print(f"{source}: {len(text):,} characters, {len(alphabet)} symbols")
    print(describe(trainer.store), flush=True)
    batches = epochs(trainer, training, options.batch)
    train(trainer, batches, options.steps, options.rate, "characters")
    print(f"held-out loss: {score(trainer, held_out, options.batch):.3f} nats a character\n")
    print("".join(alphabet[code] for code in sample(trainer, int(codes[0]), options.sample)))


if __name__ == "__main__":
    parser = command_line.make_parser(__doc__, steps=500, batch=50, rate=1e-2)
    add = parser.add_argument
    add("text", nargs="?", type=Path, metavar="TEXT", help="a file (default: Python's own prose)")
    add("--encoding", help="the file's, such as cp1252 (default: detect it)")
    add("--sample", type=command_line.positive(int), default=400, help="characters to print")
    command_line.run(main, parser)
