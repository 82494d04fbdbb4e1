"""Layers with explicit backward passes, written once for every backend.

Calling a layer gives its output and a `backward` function. That takes the output's gradient, sets
the gradients of the layer's parameters, and returns the input's.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from xpdispatch import get_namespace

Array = Any
Backward = Callable[[Array], Array]
Layer = Callable[[Array, bool], tuple[Array, Backward]]
"""Takes the input, and whether this is training."""


@dataclass
class Parameter:
    """A float32 array that is learnt, with its gradient between a backward pass and an update."""

    value: Array
    grad: Array = None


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
        self.parameters: list[Parameter] = []

    def zeros(self, *shape: int) -> Array:
        xp, start = self.xp, self.size
        self.size += math.prod(shape)
        if self.flat is None:
            array = xp.zeros(shape, dtype=xp.float32)
        else:
            array = xp.reshape(self.flat[start : self.size], shape, copy=False)
        self.arrays.append(array)
        return array

    def parameter(self, *shape: int, mean: float = 0.0, deviation: float = 0.0) -> Parameter:
        value = self.zeros(*shape)
        value += mean
        if deviation:
            value += deviation * self.rng.standard_normal(shape, dtype=self.xp.float32)
        self.parameters.append(Parameter(value))
        return self.parameters[-1]


class Chain:
    """Applies layers one after another. Outside training it keeps nothing for a backward pass."""

    def __init__(self, *layers: Layer) -> None:
        self.layers = layers

    def __call__(self, x: Array, training: bool) -> tuple[Array, Backward]:
        tape = []
        for layer in self.layers:
            x, undo = layer(x, training)
            if training:
                tape.append(undo)

        def backward(grad: Array) -> Array:
            if not training:
                raise RuntimeError("a backward pass needs a forward pass with training=True")
            while tape:  # Popping frees each layer's activations as soon as it is done.
                grad = tape.pop()(grad)
            return grad

        return x, backward


class Concat:
    """Applies layers side by side, and joins their outputs along axis 1."""

    def __init__(self, *layers: Layer) -> None:
        self.layers = layers

    def __call__(self, x: Array, training: bool) -> tuple[Array, Backward]:
        outputs, tape = zip(*(layer(x, training) for layer in self.layers))
        edges = [0, *itertools.accumulate(y.shape[1] for y in outputs)]

        def backward(grad: Array) -> Array:
            parts = (undo(grad[:, a:b, ...]) for undo, a, b in zip(tape, edges, edges[1:]))
            return functools.reduce(operator.add, parts)

        return get_namespace(x).concat(outputs, axis=1), backward


class Add:
    """Adds the outputs of two layers. An empty chain as the second makes a residual block."""

    def __init__(self, first: Layer, second: Layer) -> None:
        self.layers = first, second

    def __call__(self, x: Array, training: bool) -> tuple[Array, Backward]:
        (y, undo_y), (z, undo_z) = (layer(x, training) for layer in self.layers)
        return y + z, lambda grad: undo_y(grad) + undo_z(grad)


class Dense:
    """An affine map of the last axis. The `first` layer of a network gives no input gradient."""

    def __init__(
        self, store: Store, inputs: int, outputs: int, *, gain: float = 1.0, first: bool = False
    ) -> None:
        self.weight = store.parameter(inputs, outputs, deviation=gain / math.sqrt(inputs))
        self.bias = store.parameter(outputs)
        self.first = first

    def __call__(self, x: Array, training: bool) -> tuple[Array, Backward]:
        xp = get_namespace(x)
        weight, bias = like(x, self.weight.value), like(x, self.bias.value)

        def backward(grad: Array) -> Array:
            grad = as_matrix(grad)
            self.weight.grad = as_matrix(x).mT @ grad
            self.bias.grad = xp.sum(grad, axis=0, dtype=xp.float32)
            return None if self.first else xp.reshape(grad @ weight.mT, x.shape)

        return xp.reshape(as_matrix(x) @ weight + bias, (*x.shape[:-1], -1)), backward


class Embedding:
    """Looks up a row for each integer: a dense layer on one-hot vectors, without the zeros."""

    def __init__(self, store: Store, symbols: int, outputs: int) -> None:
        self.table = store.parameter(symbols, outputs, deviation=0.5)

    def __call__(self, x: Array, training: bool) -> tuple[Array, Backward]:
        xp, table = get_namespace(x), self.table.value
        indices = xp.reshape(x, (-1,))

        def backward(grad: Array) -> None:
            self.table.grad = xp.nn.scatter_add(xp.zeros_like(table), 0, indices, as_matrix(grad))

        return xp.reshape(xp.take(table, indices, axis=0), (*x.shape, -1)), backward


class LSTM:
    """An LSTM's recurrence, from (steps, batch, 4 * size) to (steps, batch, size).

    Its input is that of the input, forget, output and candidate gates, which the layer before it
    computes for all steps at once. Its states are written in place, in arrays that hold up to
    `steps` and `batch`. A call starts from zeros, or with `carry` from where the last one ended.
    """

    def __init__(self, store: Store, size: int, steps: int, batch: int, *, carry: bool) -> None:
        self.weight = store.parameter(size, 4 * size, deviation=1 / math.sqrt(size))
        self.states = store.zeros(steps + 1, batch, size), store.zeros(steps + 1, batch, size)
        self.start = store.zeros(2, batch, size)
        self.size, self.carry = size, carry

    def reset(self) -> None:
        self.start[...] = 0.0

    def __call__(self, x: Array, training: bool) -> tuple[Array, Backward]:
        xp, weight = get_namespace(x), self.weight.value
        steps, batch, _ = x.shape
        start = self.start[:, :batch]
        hidden, cell = (state[: steps + 1, :batch] for state in self.states)
        hidden[0], cell[0] = h, c = xp.unstack(start)
        for t in range(steps):
            i, f, o, g = self._activate(x[t] + h @ weight)
            cell[t + 1] = c = f * c + i * g
            hidden[t + 1] = h = o * xp.tanh(c)
        if self.carry:
            start[0], start[1] = h, c

        def backward(grad: Array) -> Array:
            # All that does not depend on the next step's gradient is done for every step at once.
            # So are the gates, which one product gives again for less than storing each would cost.
            i, f, o, g = self._activate(x + xp.reshape(as_matrix(hidden[:-1]) @ weight, x.shape))
            before, s = cell[:-1], xp.tanh(cell[1:])
            h_by_c = o * (1 - s * s)
            # How each gate's input moves the cell state, or for the output gate the hidden one.
            slopes = (g * i * (1 - i), before * f * (1 - f), s * o * (1 - o), i * (1 - g * g))
            slopes = xp.stack(slopes, axis=2)
            is_output = xp.arange(4, device=x.device)[:, None] == 2
            dz, transposed = xp.empty_like(x), weight.mT
            by_gate = xp.reshape(dz, slopes.shape, copy=False)
            grad, h_by_c, f = (each[:, :, None] for each in (grad, h_by_c, f))  # One for all gates.
            dh = dc = 0.0
            for t in reversed(range(steps)):
                dh = dh + grad[t]
                dc = dc + dh * h_by_c[t]
                by_gate[t] = slopes[t] * xp.where(is_output, dh, dc)
                dh, dc = (dz[t] @ transposed)[:, None], dc * f[t]
            self.weight.grad = as_matrix(hidden[:-1]).mT @ as_matrix(dz)
            return dz

        return hidden[1:], backward

    def _activate(self, z: Array) -> tuple[Array, Array, Array, Array]:
        xp, n = get_namespace(z), self.size
        gates = xp.nn.sigmoid(z[..., : 3 * n])
        return gates[..., :n], gates[..., n : 2 * n], gates[..., 2 * n :], xp.tanh(z[..., 3 * n :])


class Conv:
    """A square convolution. The `first` layer of a network gives no input gradient."""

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
        first: bool = False,
    ) -> None:
        filter_shape = (inputs // groups, size, size)
        deviation = gain / math.sqrt(math.prod(filter_shape))
        self.weight = store.parameter(outputs, *filter_shape, deviation=deviation)
        self.bias = store.parameter(outputs, 1, 1) if bias else None
        padding = size // 2 if padding is None else padding
        self.options = {"stride": stride, "padding": padding, "groups": groups}
        self.first = first

    def __call__(self, x: Array, training: bool) -> tuple[Array, Backward]:
        xp, weight, options = get_namespace(x), like(x, self.weight.value), self.options

        def backward(grad: Array) -> Array:
            self.weight.grad = xp.nn.conv_grad_weight(grad, x, weight.shape, **options)
            if self.bias:
                self.bias.grad = xp.sum(grad, axis=(0, 2, 3), dtype=xp.float32)[:, None, None]
            return None if self.first else xp.nn.conv_grad_input(grad, weight, x.shape, **options)

        y = xp.nn.conv(x, weight, **options)
        return (y + like(x, self.bias.value) if self.bias else y), backward


class BatchNorm:
    """Normalises each channel by the batch's statistics, or outside training by running ones."""

    def __init__(self, store: Store, channels: int, *, scale: float = 1.0) -> None:
        self.scale = store.parameter(channels, mean=scale)
        self.shift = store.parameter(channels)
        self.mean, self.variance = store.zeros(channels), store.zeros(channels)
        self.variance += 1

    def __call__(self, x: Array, training: bool) -> tuple[Array, Backward]:
        xp = get_namespace(x)
        mean, variance = self.mean, self.variance
        if training:
            wide = like(mean, x)
            mean, variance = xp.mean(wide, axis=(0, 2, 3)), xp.var(wide, axis=(0, 2, 3))
            self.mean += 0.1 * (mean - self.mean)
            self.variance += 0.1 * (variance - self.variance)
        arguments = (x, mean, variance, self.scale.value, self.shift.value)

        def backward(grad: Array) -> Array:
            gradients = xp.nn.batch_norm_grad(grad, *arguments, training)
            grad, self.scale.grad, self.shift.grad = gradients
            return like(x, grad)

        return like(x, xp.nn.batch_norm(*arguments)), backward


class Dropout:
    """Zeroes a random share of its input in training, and scales up the rest."""

    def __init__(self, store: Store, share: float) -> None:
        self.rng, self.share = store.rng, share

    def __call__(self, x: Array, training: bool) -> tuple[Array, Backward]:
        if not training:
            return x, lambda grad: grad
        kept = self.rng.random(x.shape, dtype=get_namespace(x).float32) >= self.share
        mask = like(x, kept) / (1 - self.share)
        return x * mask, lambda grad: grad * mask


def nn_layer(name: str, *arguments: Any, **options: Any) -> Layer:
    """Make a layer of a function of `xp.nn` that has no parameters, and of its gradient."""

    def layer(x: Array, training: bool) -> tuple[Array, Backward]:
        nn = get_namespace(x).nn
        forward, gradient = getattr(nn, name), getattr(nn, f"{name}_grad")
        y = forward(x, *arguments, **options)
        return y, lambda grad: gradient(grad, x, *arguments, **options)

    return layer


def relu(x: Array, training: bool) -> tuple[Array, Backward]:
    xp = get_namespace(x)
    y = xp.nn.relu(x)  # The next layer keeps `y` in any case, so `x` can be freed.
    return y, lambda grad: xp.nn.relu_grad(grad, y)


def flatten(x: Array, training: bool) -> tuple[Array, Backward]:
    xp = get_namespace(x)
    return xp.reshape(x, (x.shape[0], -1)), lambda grad: xp.reshape(grad, x.shape)


def global_average(x: Array, training: bool) -> tuple[Array, Backward]:
    xp, area = get_namespace(x), x.shape[2] * x.shape[3]
    y = xp.mean(x, axis=(2, 3))
    return y, lambda grad: xp.broadcast_to(grad[:, :, None, None] / area, x.shape)


def cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    """Return the mean loss in nats and its gradient, in float32. The last axis is the class."""
    xp = get_namespace(logits)
    log_chances = xp.nn.log_softmax(xp.astype(logits, xp.float32, copy=False), axis=-1)
    is_label = labels[..., None] == xp.arange(logits.shape[-1], device=labels.device)
    loss = -xp.mean(xp.sum(xp.where(is_label, log_chances, 0.0), axis=-1))
    return loss, (xp.exp(log_chances) - like(log_chances, is_label)) / math.prod(labels.shape)


def like(x: Array, other: Array) -> Array:
    """Return `other` in the dtype of `x`."""
    return get_namespace(x).astype(other, x.dtype, copy=False)


def as_matrix(x: Array) -> Array:
    """Merge all axes but the last, so that a stack of products is one product."""
    return get_namespace(x).reshape(x, (-1, x.shape[-1]))
