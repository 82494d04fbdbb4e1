"""Plain Array API code, which every library under test runs as it is."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any, NamedTuple


def gelu(xp: Any, x: Any) -> Any:
    return 0.5 * x * (1 + xp.tanh(0.79788456 * (x + 0.044715 * x * x * x)))


def adam(xp: Any, weights: Any, grad: Any, mean: Any, square: Any) -> Any:
    mean = 0.9 * mean + 0.1 * grad
    square = 0.999 * xp.abs(square) + 0.001 * grad * grad
    return weights - 0.01 * mean / (xp.sqrt(square) + 0.1), mean, square


def softmax(xp: Any, x: Any) -> Any:
    powers = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return powers / xp.sum(powers, axis=-1, keepdims=True)


def layer_norm(xp: Any, x: Any, gain: Any) -> Any:
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    return centred / xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + 1e-5) * gain


def column_var(xp: Any, x: Any) -> Any:
    return xp.var(x, axis=0)


def add_transposed(xp: Any, a: Any, b: Any) -> Any:
    return a + b.T


def distances(xp: Any, a: Any, b: Any) -> Any:
    return xp.sqrt(xp.sum((a[:, None, :] - b[None, :, :]) ** 2, axis=-1))


def long_formula(xp: Any, a: Any, b: Any, c: Any) -> Any:
    """A series of 37 terms and 370 ops, whose temporaries all have names."""
    total = a
    for k in range(1, 38):
        slope = (0.3 + 0.01 * k) * a
        line = slope + b
        spread = c * line
        square = spread * spread
        width = square + (1 + 0.1 * k)
        root = xp.exp(-width) if k % 6 == 0 else xp.sqrt(width) if k % 6 == 3 else width * b
        term = line * root
        damped = 0.9 * total
        total = damped + (term - spread if k % 6 else term)
    return total


def laplacian(xp: Any, u: Any) -> Any:
    vertical = xp.roll(u, 1, axis=0) + xp.roll(u, -1, axis=0)
    return vertical + xp.roll(u, 1, axis=1) + xp.roll(u, -1, axis=1) - 4 * u


def bags(xp: Any, table: Any, rows: Any) -> Any:
    return xp.sum(table[rows], axis=1)


def stack(xp: Any, a: Any) -> Any:
    return xp.stack([a, 2 * a, a + 1], axis=-1)


def _in_float64(xp: Any, *arrays: Any) -> tuple[Any, ...]:
    return tuple(xp.astype(x, xp.float64) for x in arrays)


def _with_indices(xp: Any, table: Any, shares: Any) -> tuple[Any, ...]:
    rows = xp.astype(xp.abs(shares) * (1 << 22), xp.int64) % table.shape[0]
    return table, rows


def matmul(xp: Any, a: Any, b: Any) -> Any:
    return a @ b


def sort(xp: Any, x: Any) -> Any:
    return xp.sort(x)


def scan(xp: Any, x: Any) -> Any:
    return xp.cumulative_sum(x * x)


def conv(xp: Any, x: Any, w: Any) -> Any:
    if "torch" in xp.__name__:
        return xp.nn.functional.conv2d(x, w, padding=1)
    return xp.nn.conv(x, w, padding=1)


def lstm(xp: Any, inputs: Any, w: Any, u: Any, hidden: Any, cell: Any) -> Any:
    n = hidden.shape[1]
    for step in range(inputs.shape[0]):
        z = 0.05 * (inputs[step, ...] @ w + hidden @ u)
        gates = 1 / (1 + xp.exp(-z[:, : 3 * n]))
        cell = gates[:, :n] * cell + gates[:, n : 2 * n] * xp.tanh(z[:, 3 * n :])
        hidden = gates[:, 2 * n :] * xp.tanh(cell)
    return hidden


Shapes = list[tuple[int, ...]]


class Workload(NamedTuple):
    """A function of a namespace and of float32 arrays that are uniform in [-1, 1).

    `layout` makes the arrays' shapes from the `sizes` that are free to vary. If it takes other
    arrays, `convert` makes them from those, before any timing.
    """

    function: Callable[..., Any]
    sizes: tuple[int, ...]
    layout: Callable[..., Shapes]
    convert: Callable[..., tuple[Any, ...]] | None = None

    def shapes(self, seed: int = 0) -> Shapes:
        """Return the nominal shapes, or with a seed ones whose sizes are each within a tenth."""
        draw = random.Random(f"{seed} {self.function.__name__} {self.sizes}").uniform
        return self.layout(*(round(n * draw(0.9, 1.1)) if seed else n for n in self.sizes))


def workloads(on_gpu: bool) -> dict[str, Workload]:
    """Return the workloads by name, at sizes that fill a GPU or a CPU."""
    size, rows, side, batch = (10**8, 22_000, 4096, 32) if on_gpu else (8 * 10**6, 1500, 1024, 2)
    table = (rows, 4096)

    def one(*shape: int) -> Shapes:
        return [shape]

    return {
        "gelu": Workload(gelu, (size,), one),
        "adam": Workload(adam, (size // 2,), lambda n: [(n,)] * 4),
        "softmax": Workload(softmax, table, one),
        "layer_norm": Workload(layer_norm, table, lambda m, n: [(m, n), (n,)]),
        "column_var": Workload(column_var, table, one),
        "add_transposed": Workload(add_transposed, table, lambda m, n: [(m, n), (n, m)]),
        "distances": Workload(distances, (rows // 2, 512, 32), lambda m, n, k: [(m, k), (n, k)]),
        "long_formula": Workload(long_formula, (size // 5,), lambda n: [(n,)] * 3, _in_float64),
        "laplacian": Workload(laplacian, table, one),
        "bags": Workload(
            bags,
            (100_000, 64, size // 1000, 16),
            lambda m, n, i, j: [(m, n), (i, j)],
            _with_indices,
        ),
        "stack": Workload(stack, (size // 3,), one),
        "matmul": Workload(matmul, (side,), lambda n: [(n, n)] * 2),
        "matmul_odd": Workload(
            matmul,
            (side - 97, side // 2 - 45, side - 201),
            lambda m, n, k: [(m | 1, k | 1), (k | 1, n | 1)],
        ),
        "matmul_batched": Workload(
            matmul, (12 * batch, 200, 64), lambda count, n, k: [(count, n, k), (count, k, n)]
        ),
        "conv": Workload(
            conv,
            (2 * batch, 128, 28, 192),
            lambda count, inputs, n, outputs: [(count, inputs, n, n), (outputs, inputs, 3, 3)],
        ),
        "sort": Workload(sort, (size // 6,), one),
        "scan": Workload(scan, (size // 6,), one),
        "lstm": Workload(
            lstm,
            (50, 65, 128),
            lambda m, k, n: [(40, m, k), (k, 4 * n), (n, 4 * n), (m, n), (m, n)],
        ),
        "gelu_16M": Workload(gelu, (16 * 10**6,), one),
    }
