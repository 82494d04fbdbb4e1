"""The optimisers, the training step and the loop that all the examples share."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Iterable

from layers import Array, Layer, Pass, Store, cross_entropy

import xpdispatch

HALF_LOSS_SCALE = 128.0
"""In float16 the gradients are scaled up, or the small ones would round to zero."""


class Adam:
    """Adam's update of one array, with the usual decay rates."""

    def __init__(self, store: Store, value: Array) -> None:
        self.xp, self.value = store.xp, value
        self.mean, self.square = store.zeros(*value.shape), store.zeros(*value.shape)

    def update(self, grad: Array, rate: float, count: float) -> None:
        self.mean += 0.1 * (grad - self.mean)
        self.square += 0.001 * (grad * grad - self.square)
        bias = (1 - 0.999**count) ** 0.5  # Of the root, since both moments start from zero.
        rate = rate * bias / (1 - 0.9**count)
        self.value -= rate * self.mean / (self.xp.sqrt(self.square) + 1e-8 * bias)


class Momentum:
    """Gradient descent on one array, with momentum and weight decay."""

    def __init__(self, store: Store, value: Array) -> None:
        self.value, self.velocity = value, store.zeros(*value.shape)

    def update(self, grad: Array, rate: float, count: float) -> None:
        self.velocity *= 0.9
        self.velocity += grad + 1e-4 * self.value
        self.value -= rate * self.velocity


class Trainer:
    """Trains a network whose arrays are in `store`, one batch at a time."""

    def __init__(
        self,
        store: Store,
        network: Layer,
        optimiser: type[Adam | Momentum],
        *,
        compiled: bool,
        loss: Callable[[Array, Array], Array] = cross_entropy,
    ) -> None:
        self.store, self.network, self.loss = store, network, loss
        self.optimisers = [optimiser(store, value) for value in store.parameters]
        self.count = 0.0  # A float argument is passed in from the first recording on.
        self._step = xpdispatch.compile(self._learn) if compiled else self._learn

    def step(self, x: Array, labels: Array, rate: float) -> float:
        """Run forward, backward and update, wait for all three, and return the batch's loss."""
        self.count += 1
        loss = self._step(x, labels, rate, self.count)
        xpdispatch.evaluate(loss, self.store.arrays)
        return float(loss)

    def predict(self, x: Array) -> Array:
        return self.network(x, Pass(self.store.parameters, training=False))

    def _learn(self, x: Array, labels: Array, rate: float, count: float) -> Array:
        scale = HALF_LOSS_SCALE if x.dtype == self.store.xp.float16 else None

        def objective(parameters: list[Array]) -> tuple[Array, Array]:
            loss = self.loss(self.network(x, Pass(parameters, training=True)), labels)
            return loss * scale if scale else loss, loss

        grads, loss = xpdispatch.grad(objective, has_aux=True)(self.store.parameters)
        for optimiser in reversed(self.optimisers):  # Popping frees each gradient once it is used.
            grad = grads.pop()
            optimiser.update(grad / scale if scale else grad, rate, count)
        return loss


def train(
    trainer: Trainer, batches: Iterable[tuple[Array, Array]], steps: int, rate: float, unit: str
) -> None:
    """Take `steps` steps under a progress bar, then print the loss and the throughput.

    The learning rate rises to `rate` over the first tenth of them, and then falls to zero.
    """
    from tqdm import tqdm

    losses, seconds = [], []
    with tqdm(total=steps, unit="step", disable=None) as bar:
        start = time.perf_counter()
        for step, (x, labels) in zip(range(steps), batches):
            share = min(10 * (step + 1) / steps, (steps - step) / (0.9 * steps), 1.0)
            losses.append(trainer.step(x, labels, share * rate))
            if not math.isfinite(losses[-1]):
                raise RuntimeError(f"the loss is {losses[-1]} at step {step + 1}; lower --rate")
            before, start = start, time.perf_counter()
            seconds.append(start - before)
            size = math.prod(labels.shape)
            figures = f"loss {losses[-1]:.3f}, {size / seconds[-1]:,.1f} {unit}/s"
            bar.set_postfix_str(figures, refresh=False)
            bar.update()
    print(f"loss: {losses[0]:.4f} at the first step, {losses[-1]:.4f} at the last")
    typical = statistics.median(seconds[1:] or seconds)
    print(
        f"throughput: {size / typical:,.1f} {unit}/s "
        f"(median step {typical * 1e3:,.1f} ms, first step {seconds[0] * 1e3:,.0f} ms)",
        flush=True,
    )


def describe(store: Store) -> str:
    return f"{sum(math.prod(value.shape) for value in store.parameters):,} parameters"
