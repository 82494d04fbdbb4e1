"""ResNet-50 from the examples, against torchvision's with the same weights, cuDNN and no TF32.

`python -m benchmarks.resnet50` prints the kernels of an inference step and of a training step.
"""

from __future__ import annotations

import argparse
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

import xpdispatch
from benchmarks.harness.contests import check
from benchmarks.harness.crew import Contest, Result
from benchmarks.harness.peers import Peer, installed
from benchmarks.harness.timing import Pace, side_by_side
from benchmarks.models import imagenet

BATCH, SIDE = 64, 224
RATE = 1e-3
WARM_UP = 3
SETTLING = 8
"""Further steps, in which small work that repeats earns kernels of its own."""

PACE = Pace(0.2, 0)
MODES = ("inference", "training")

Step = Callable[[], np.ndarray]
"""Gives the logits, or in training the loss, on the host."""


class OurModel:
    def __init__(self, xp: Any, mode: str, compiled: bool, batch: int, side: int) -> None:
        self.mode = mode
        self.trainer = imagenet.build(
            xp, "resnet50", side, imagenet.CLASSES, seed=0, compiled=compiled
        )
        self.images, self.labels = next(imagenet.synthetic_batches(self.trainer.store, batch, side))
        xpdispatch.evaluate(self.images, self.labels, self.trainer.store.arrays)
        self.predict = (
            xpdispatch.compile(self.trainer.predict) if compiled else self.trainer.predict
        )

    def step(self) -> np.ndarray:
        if self.mode == "inference":
            return np.asarray(self.predict(self.images))
        return np.asarray(self.trainer.step(self.images, self.labels, RATE))


def _torchvision_step(peer: Peer, ours: OurModel) -> Step:
    import torch
    import torchvision

    images, labels = (peer.put(np.asarray(x)) for x in (ours.images, ours.labels))
    model = torchvision.models.resnet50().to(images.device).train(ours.mode == "training")
    with torch.no_grad():
        for theirs, mine in zip(model.parameters(), ours.trainer.store.parameters, strict=True):
            value = peer.put(np.asarray(mine))
            theirs.copy_(value.T if value.ndim == 2 else value)
    optimiser = torch.optim.SGD(model.parameters(), RATE, momentum=0.9, weight_decay=1e-4)

    @torch.inference_mode()
    def infer() -> np.ndarray:
        return peer.get(model(images))

    def learn() -> np.ndarray:
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimiser.step()
        return peer.get(loss)

    return infer if ours.mode == "inference" else learn


class ResNetContest(Contest):
    def __init__(self, mode: str, compiled: bool) -> None:
        self.work = f"resnet50_{mode}{', compiled' if compiled else ''}"
        self.arguments = (mode, compiled, BATCH, SIDE)
        self.steps: dict[str, Step] = {}
        self.versions: dict[str, str] = {}

    def prepare(self, xp: Any) -> None:
        ours = OurModel(xp, *self.arguments)
        self.steps["ours"] = ours.step
        peers = installed("PyTorch") if importlib.util.find_spec("torchvision") else []
        for peer in peers:
            self.steps[peer.name] = _torchvision_step(peer, ours)
            self.versions[peer.name] = peer.version
        for _ in range(WARM_UP):  # Later losses depend on the gradients and the update.
            got, *wanted = (step() for step in self.steps.values())
            for want in wanted:
                check(got, want, 2e-4)
        for _ in range(SETTLING):
            ours.step()
        for release in (xp.empty_cache, *(peer.release for peer in peers)):
            release()

    def measure(self, xp: Any) -> Result:
        times = dict(zip(self.steps, side_by_side(*self.steps.values(), pace=PACE)))
        batch, side = self.arguments[2:]
        note = "images/s: " + ", ".join(f"{name} {batch / t:,.0f}" for name, t in times.items())
        size = f"{batch}x3x{side}x{side}"
        return Result(self.work, size, times, versions=self.versions, note=note)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.resnet50", description=__doc__)
    parser.add_argument("--mode", choices=MODES, help="(default: both)")
    parser.add_argument("--compile", action="store_true", help="use xpdispatch.compile")
    parser.add_argument("--batch", type=int, default=BATCH)
    parser.add_argument("--size", type=int, default=SIDE, help="the images' side")
    options = parser.parse_args()
    xp = xpdispatch.get_namespace(backend="opencl")
    for mode in [options.mode] if options.mode else MODES:
        step = OurModel(xp, mode, options.compile, options.batch, options.size).step
        for _ in range(WARM_UP):
            step()
        (seconds,) = side_by_side(step, pace=PACE)
        with xpdispatch.profile() as profile:
            step()
        print(f"\n{mode}: {1e3 * seconds:.1f} ms, {options.batch / seconds:,.0f} images/s")
        print(profile, flush=True)


if __name__ == "__main__":
    main()
