"""Layers, written once for every backend. They hold only forward passes, for `grad` to follow."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from xpdispatch import get_namespace, stop_gradient

Array = Any


class Pass:
    """One pass through a network, with the values that its parameters have in it."""

    def __init__(self, parameters: Sequence[Array], *, training: bool) -> None:
        self.parameters, self.training = parameters, training
        self.xp = get_namespace(parameters[0])

    def parameter(self, number: int, beside: Array) -> Array:
        """Return a parameter in the dtype of an activation."""
        return like(beside, self.parameters[number])


Layer = Callable[[Array, Pass], Array]


class Store:
    """Makes and lists the arrays that a model keeps from step to step, on the default device.

    With a `capacity`, they are all slices and reshapes of one flat buffer of that many elements.
    """

    def __init__(self, xp: Any, seed: int, capacity: int | None = None) -> None:
        self.xp = xp
        self.rng = xp.random.default_rng(seed)
        self.flat = None if capacity is None else xp.zeros(capacity, dtype=xp.float32)
        self.size = 0
        self.arrays: list[Array] = []
        self.parameters: list[Array] = []

    def zeros(self, *shape: int) -> Array:
        xp, start = self.xp, self.size
        self.size += math.prod(shape)
        if self.flat is None:
            array = xp.zeros(shape, dtype=xp.float32)
        else:
            array = xp.reshape(self.flat[start : self.size], shape, copy=False)
        self.arrays.append(array)
        return array

    def parameter(self, *shape: int, mean: float = 0.0, deviation: float = 0.0) -> int:
        """Add a float32 array that is learnt, and return its number."""
        value = self.zeros(*shape)
        value += mean
        if deviation:
            value += deviation * self.rng.standard_normal(shape, dtype=self.xp.float32)
        self.parameters.append(value)
        return len(self.parameters) - 1


class Chain:
    """Applies layers one after another."""

    def __init__(self, *layers: Layer) -> None:
        self.layers = layers

    def __call__(self, x: Array, run: Pass) -> Array:
        for layer in self.layers:
            x = layer(x, run)
        return x


class Concat:
    """Applies layers side by side, and joins their outputs along axis 1."""

    def __init__(self, *layers: Layer) -> None:
        self.layers = layers

    def __call__(self, x: Array, run: Pass) -> Array:
        return run.xp.concat([layer(x, run) for layer in self.layers], axis=1)


class Add:
    """Adds the outputs of two layers. An empty chain as the second makes a residual block."""

    def __init__(self, first: Layer, second: Layer) -> None:
        self.first, self.second = first, second

    def __call__(self, x: Array, run: Pass) -> Array:
        return self.first(x, run) + self.second(x, run)


class Dense:
    """An affine map of the last axis."""

    def __init__(self, store: Store, inputs: int, outputs: int, *, gain: float = 1.0) -> None:
        self.weight = store.parameter(inputs, outputs, deviation=gain / math.sqrt(inputs))
        self.bias = store.parameter(outputs)

    def __call__(self, x: Array, run: Pass) -> Array:
        return x @ run.parameter(self.weight, x) + run.parameter(self.bias, x)


class Embedding:
    """Looks up a row for each integer: a dense layer on one-hot vectors, without the zeros."""

    def __init__(self, store: Store, symbols: int, outputs: int) -> None:
        self.table = store.parameter(symbols, outputs, deviation=0.5)

    def __call__(self, x: Array, run: Pass) -> Array:
        rows = run.xp.take(run.parameters[self.table], run.xp.reshape(x, (-1,)), axis=0)
        return run.xp.reshape(rows, (*x.shape, -1))


class LSTM:
    """An LSTM's recurrence, from (steps, batch, 4 * size) to (steps, batch, size).

    Its input is that of the input, forget, output and candidate gates, which the layer before it
    computes for all steps at once. A call starts from zeros, or with `carry` from where the last
    one ended, for up to `batch` sequences.
    """

    def __init__(self, store: Store, size: int, batch: int, *, carry: bool) -> None:
        self.weight = store.parameter(size, 4 * size, deviation=1 / math.sqrt(size))
        self.start = store.zeros(2, batch, size)
        self.size, self.carry = size, carry

    def reset(self) -> None:
        self.start[...] = 0.0

    def __call__(self, x: Array, run: Pass) -> Array:
        xp, n, weight = run.xp, self.size, run.parameters[self.weight]
        start = self.start[:, : x.shape[1]]
        h, c, hidden = start[0], start[1], []
        for inputs in x:
            z = inputs + h @ weight
            i, f, o = (xp.nn.sigmoid(z[:, gate * n : (gate + 1) * n]) for gate in range(3))
            c = f * c + i * xp.tanh(z[:, 3 * n :])
            h = o * xp.tanh(c)
            hidden.append(h)
        if self.carry:
            start[0], start[1] = stop_gradient((h, c))
        return xp.stack(hidden)


class Conv:
    """A square convolution."""

    def __init__(
        self,
        store: Store,
        inputs: int,
        outputs: int,
        size: int,
        *,
        stride: int = 1,
        padding: int | None = None,
        groups: int = 1,
        bias: bool = True,
        gain: float = math.sqrt(2),
    ) -> None:
        filter_shape = (inputs // groups, size, size)
        deviation = gain / math.sqrt(math.prod(filter_shape))
        self.weight = store.parameter(outputs, *filter_shape, deviation=deviation)
        self.bias = store.parameter(outputs, 1, 1) if bias else None
        padding = size // 2 if padding is None else padding
        self.options = {"stride": stride, "padding": padding, "groups": groups}

    def __call__(self, x: Array, run: Pass) -> Array:
        y = run.xp.nn.conv(x, run.parameter(self.weight, x), **self.options)
        return y if self.bias is None else y + run.parameter(self.bias, x)


class BatchNorm:
    """Normalises each channel by the batch's statistics, or outside training by running ones."""

    def __init__(self, store: Store, channels: int, *, scale: float = 1.0) -> None:
        self.scale = store.parameter(channels, mean=scale)
        self.shift = store.parameter(channels)
        self.mean, self.variance = store.zeros(channels), store.zeros(channels)
        self.variance += 1

    def __call__(self, x: Array, run: Pass) -> Array:
        xp, mean, variance = run.xp, self.mean, self.variance
        if run.training:
            wide = like(mean, x)
            mean, variance = xp.mean(wide, axis=(0, 2, 3)), xp.var(wide, axis=(0, 2, 3))
            self.mean += 0.1 * (stop_gradient(mean) - self.mean)
            self.variance += 0.1 * (stop_gradient(variance) - self.variance)
        scale, shift = run.parameters[self.scale], run.parameters[self.shift]
        return xp.nn.batch_norm(x, mean, variance, scale, shift)


class Dropout:
    """Zeroes a random share of its input in training, and scales up the rest."""

    def __init__(self, store: Store, share: float) -> None:
        self.rng, self.share = store.rng, share

    def __call__(self, x: Array, run: Pass) -> Array:
        if not run.training:
            return x
        kept = self.rng.random(x.shape, dtype=run.xp.float32) >= self.share
        return x * (like(x, kept) / (1 - self.share))


def nn_layer(name: str, *arguments: Any, **options: Any) -> Layer:
    """Make a layer of a function of `xp.nn` that has no parameters."""
    return lambda x, run: getattr(run.xp.nn, name)(x, *arguments, **options)


relu = nn_layer("relu")


def flatten(x: Array, run: Pass) -> Array:
    return run.xp.reshape(x, (x.shape[0], -1))


def global_average(x: Array, run: Pass) -> Array:
    return run.xp.mean(x, axis=(2, 3))


def cross_entropy(logits: Array, labels: Array) -> Array:
    """Return the mean loss in nats, in float32 at least. The last axis is the class."""
    xp = get_namespace(logits)
    rows = xp.reshape(logits, (-1, logits.shape[-1]))
    wide = xp.astype(rows, xp.result_type(rows, xp.float32), copy=False)
    return xp.nn.cross_entropy(wide, xp.reshape(labels, (-1,)))


def like(x: Array, other: Array) -> Array:
    """Return `other` in the dtype of `x`."""
    return other if other.dtype == x.dtype else get_namespace(other).astype(other, x.dtype)
