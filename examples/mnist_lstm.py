"""Train an LSTM that reads MNIST's handwritten digits row by row, or pixel by pixel.

Its parameters and the optimiser's moments are all slices and reshapes of one flat buffer, and are
written in place.
"""

from __future__ import annotations

import argparse
from typing import Any

import command_line
import mnist
from layers import LSTM, Array, Chain, Dense, Pass, Store
from trainer import Adam, Trainer

WIDTH = 128


def build(
    xp: Any, steps: int, inputs: int, batch: int, classes: int, *, seed: int, compiled: bool
) -> Trainer:
    """Return a trainer for images that are read in `steps` runs of `inputs` pixels."""

    def as_sequence(images: Array, run: Pass) -> Array:
        runs = xp.reshape(images, (-1, steps, inputs))
        return xp.permute_dims(runs, (1, 0, 2))

    def assemble(store: Store) -> Trainer:
        projection = Dense(store, inputs, 4 * WIDTH)
        # The cells start with memories of every length up to the whole sequence's.
        memory = xp.log(xp.linspace(1, steps, WIDTH, dtype=xp.float32))
        store.parameters[projection.bias][: 2 * WIDTH] = xp.concat([-memory, memory])
        lstm = LSTM(store, WIDTH, batch, carry=False)
        network = Chain(as_sequence, projection, lstm, last_step, Dense(store, WIDTH, classes))
        return Trainer(store, network, Adam, compiled=compiled)

    capacity = assemble(Store(xp, seed)).store.size
    return assemble(Store(xp, seed, capacity))


def last_step(x: Array, run: Pass) -> Array:
    return x[-1]


def main(xp: Any, options: argparse.Namespace) -> None:
    training, held_out = mnist.load_digits(options.data)
    _, height, width = training.images.shape
    steps, inputs = (height * width, 1) if options.pixels else (height, width)
    classes = mnist.count_classes(training, held_out)
    trainer = build(
        xp, steps, inputs, options.batch, classes, seed=options.seed, compiled=options.compile
    )
    mnist.fit(trainer, training, held_out, options)


if __name__ == "__main__":
    parser = mnist.make_parser(__doc__, steps=200, rate=1e-2)
    parser.add_argument("--pixels", action="store_true", help="read one pixel a step, not one row")
    command_line.run(main, parser)
