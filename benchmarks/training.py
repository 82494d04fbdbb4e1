"""Training steps of the examples: forward, backward and update, against the same code on a peer."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import xpdispatch
from benchmarks.harness.peers import installed, numpy_peer
from benchmarks.harness.timing import Row, side_by_side
from benchmarks.models import char_rnn, imagenet

SYMBOLS = 65
BATCH = 50
IMAGE_BATCHES = {"overfeat": 128, "resnet50": 64}

Step = Callable[[], float]


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    on_gpu = device.kind != "cpu"
    peer = next(iter(installed("CuPy")), None) if on_gpu else None
    marks = (5, 1.5) if peer else (None, None) if on_gpu else (1, None)
    peer = peer or numpy_peer()
    peer_xp = xpdispatch.get_namespace(peer.put(np.zeros(1)))

    steps = [_char_rnn(xp, True), _char_rnn(xp, False), _char_rnn(peer_xp, False)]
    _check_losses(steps)
    *ours, theirs = side_by_side(*steps)
    for how, seconds, mark in zip(("compiled", "not compiled"), ours, marks):
        note = f"{BATCH * char_rnn.LENGTH / seconds:,.0f} characters/s"
        yield Row(f"char-rnn step, {how}", seconds, peer.name, theirs, mark, note)

    for name, batch in IMAGE_BATCHES.items() if on_gpu else ():
        side = imagenet.ARCHITECTURES[name].side
        steps = [_imagenet(xp, name, batch, side, compiled) for compiled in (True, False)]
        _check_losses(steps)
        compiled, plain = side_by_side(*steps)
        note = f"{batch / compiled:,.0f} images/s; {batch / plain:,.0f} not compiled"
        work = f"{name} step, {batch}x3x{side}x{side}, compiled"
        yield Row(work, compiled, "not compiled", plain, None, note)


def _char_rnn(xp: Any, compiled: bool) -> Step:
    trainer = char_rnn.build(xp, SYMBOLS, BATCH, seed=0, compiled=compiled)
    codes = np.random.default_rng(0).integers(SYMBOLS, size=BATCH * (char_rnn.LENGTH + 1))
    x, labels = next(char_rnn.windows(xp, codes, BATCH))
    # The rate is low: a network that has learnt its one batch computes with denormals.
    return lambda: trainer.step(x, labels, 1e-4)


def _imagenet(xp: Any, name: str, batch: int, side: int, compiled: bool) -> Step:
    trainer = imagenet.build(xp, name, side, imagenet.CLASSES, seed=0, compiled=compiled)
    x, labels = next(imagenet.synthetic_batches(trainer.store, batch, side))
    return lambda: trainer.step(x, labels, 1e-4)


def _check_losses(steps: list[Step]) -> None:
    for _ in range(3):
        losses = [step() for step in steps]
        if not all(math.isclose(loss, losses[-1], rel_tol=1e-3) for loss in losses):
            raise AssertionError(f"the rivals' losses differ: {losses}")
