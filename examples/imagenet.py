"""Train an ImageNet architecture, on a folder of labelled images or on synthetic batches."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import command_line
from architectures import ARCHITECTURES
from layers import Array, Store, cross_entropy
from trainer import Momentum, Trainer, describe, train

CLASSES = 1000
DTYPES = ("float32", "float16", "bfloat16")


def build(xp: Any, name: str, side: int, classes: int, *, seed: int, compiled: bool) -> Trainer:
    """Return a trainer that computes in its images' dtype. The weights stay in float32."""
    architecture = ARCHITECTURES[name]
    if side < architecture.smallest_side:
        raise ValueError(f"--size is {side}, but {name} needs {architecture.smallest_side} or more")

    def loss(logits: Array, labels: Array) -> Array:
        return sum(
            weight * cross_entropy(logits[:, head * classes : (head + 1) * classes], labels)
            for head, weight in enumerate(architecture.head_weights)
        )

    store = Store(xp, seed)
    network = architecture.build(store, side, classes)
    return Trainer(store, network, Momentum, compiled=compiled, loss=loss)


def synthetic_batches(store: Store, size: int, side: int) -> Iterator[tuple[Array, Array]]:
    """Yield noise with random labels, made on the device."""
    while True:
        images = store.rng.standard_normal((size, 3, side, side), dtype=store.xp.float32)
        yield images, store.rng.integers(0, CLASSES, size)


def main(xp: Any, options: argparse.Namespace) -> None:
    side, classes = options.size or ARCHITECTURES[options.arch].side, CLASSES
    if options.folder:
        import image_folders

        paths, labels = image_folders.list_images(options.folder)
        classes = int(labels[-1]) + 1
        print(f"{options.folder}: {len(paths):,} images of {classes:,} classes")
    trainer = build(xp, options.arch, side, classes, seed=options.seed, compiled=options.compile)
    shape = f"{options.batch}x3x{side}x{side}"
    print(f"{options.arch}: {describe(trainer.store)}; {shape} in {options.dtype}", flush=True)

    if options.folder:
        source = image_folders.batches(paths, labels, options.batch, side, options.seed)
    else:
        source = synthetic_batches(trainer.store, options.batch, side)
    dtype = getattr(xp, options.dtype)
    batches = ((xp.astype(xp.asarray(x), dtype, copy=False), xp.asarray(y)) for x, y in source)
    if options.overfit:
        images, answers = next(batches)
        batches = itertools.repeat((images, answers))
    train(trainer, batches, options.steps, options.rate, "images")
    if options.overfit:
        guesses = xp.argmax(trainer.predict(images)[:, :classes], axis=1)
        print(f"right afterwards: {int(xp.count_nonzero(guesses == answers))} of {options.batch}")


if __name__ == "__main__":
    parser = command_line.make_parser(__doc__, steps=20, batch=32, rate=3e-3)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="with a subfolder for each class (default: noise)")
    add("--arch", choices=ARCHITECTURES, default="resnet50", help="(default: %(default)s)")
    add("--dtype", choices=DTYPES, default="float32", help="of the activations")
    add("--size", type=command_line.positive(int), help="the images' side (default: the arch's)")
    add("--overfit", action="store_true", help="train on the first batch over and over")
    command_line.run(main, parser)
