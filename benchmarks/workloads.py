"""Plain Array API code, which every library under test runs as it is."""

from __future__ import annotations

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


def distances(xp: Any, a: Any, b: Any) -> Any:
    return xp.sqrt(xp.sum((a[:, None, :] - b[None, :, :]) ** 2, axis=-1))


def matmul(xp: Any, a: Any, b: Any) -> Any:
    return a @ b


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


class Workload(NamedTuple):
    """A function of a namespace and of float32 arrays, uniform in [-1, 1), of these shapes."""

    function: Callable[..., Any]
    shapes: list[tuple[int, ...]]


def workloads(on_gpu: bool) -> dict[str, Workload]:
    """Return the workloads by name, at sizes that fill a GPU or a CPU."""
    size, rows, side, batch = (10**8, 22_000, 4096, 32) if on_gpu else (8 * 10**6, 1500, 1024, 2)
    table = (rows, 4096)
    return {
        "gelu_16M": Workload(gelu, [(16 * 10**6,)]),
        "gelu": Workload(gelu, [(size,)]),
        "adam": Workload(adam, [(size // 2,)] * 4),
        "softmax": Workload(softmax, [table]),
        "layer_norm": Workload(layer_norm, [table, table[1:]]),
        "column_var": Workload(lambda xp, x: xp.var(x, axis=0), [table]),
        "add_transposed": Workload(lambda xp, a, b: a + b.T, [table, table[::-1]]),
        "distances": Workload(distances, [(rows // 2, 32), (512, 32)]),
        "matmul": Workload(matmul, [(side, side)] * 2),
        "matmul_odd": Workload(matmul, [(side - 97, side - 201), (side - 201, side // 2 - 45)]),
        "matmul_batched": Workload(matmul, [(12 * batch, 200, 64), (12 * batch, 64, 200)]),
        "conv": Workload(conv, [(2 * batch, 128, 28, 28), (192, 128, 3, 3)]),
        "sort": Workload(lambda xp, x: xp.sort(x), [(size // 6,)]),
        "scan": Workload(lambda xp, x: xp.cumulative_sum(x * x), [(size // 6,)]),
        "lstm": Workload(lstm, [(40, 50, 65), (65, 512), (128, 512), (50, 128), (50, 128)]),
    }
