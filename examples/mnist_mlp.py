"""Train a multilayer perceptron on MNIST's handwritten digits."""

from __future__ import annotations

import argparse
import math
from typing import Any

import command_line
import mnist
from layers import Chain, Dense, Dropout, Store, flatten, relu
from trainer import Adam, Trainer

WIDTH = 256


def build(xp: Any, pixels: int, classes: int, *, seed: int, compiled: bool) -> Trainer:
    store = Store(xp, seed)
    network = Chain(
        flatten,
        Dense(store, pixels, WIDTH, gain=math.sqrt(2)),
        relu,
        Dropout(store, 0.2),
        Dense(store, WIDTH, WIDTH, gain=math.sqrt(2)),
        relu,
        Dropout(store, 0.2),
        Dense(store, WIDTH, classes),
    )
    return Trainer(store, network, Adam, compiled=compiled)


def main(xp: Any, options: argparse.Namespace) -> None:
    training, held_out = mnist.load_digits(options.data)
    pixels, classes = training.images[0].size, mnist.count_classes(training, held_out)
    trainer = build(xp, pixels, classes, seed=options.seed, compiled=options.compile)
    mnist.fit(trainer, training, held_out, options)


if __name__ == "__main__":
    command_line.run(main, mnist.make_parser(__doc__, steps=400, rate=3e-3))
