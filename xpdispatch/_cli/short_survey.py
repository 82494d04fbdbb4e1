"""A few ops of different kinds, timed on the default OpenCL device and on NumPy, for a report."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Final

import numpy as np

import xpdispatch

_SIDE: Final = 1024
_REPEATS: Final = 5

_CALLS: Final[dict[str, Callable[[Any, Any], Any]]] = {
    "x[0, :10] + 1": lambda xp, x: x[0, :10] + 1,
    "exp(x) * x + 1": lambda xp, x: xp.exp(x) * x + 1,
    "x + x.T": lambda xp, x: x + x.T,
    "sum(x, axis=0)": lambda xp, x: xp.sum(x, axis=0),
    "cumulative_sum(x, axis=1)": lambda xp, x: xp.cumulative_sum(x, axis=1),
    "sort(x)": lambda xp, x: xp.sort(x),
    "fft.rfft(x)": lambda xp, x: xp.fft.rfft(x),
    "x @ x": lambda xp, x: x @ x,
    "download": lambda xp, x: np.array(x),
}


def _best_seconds(call: Callable[[Any, Any], Any], x: Any) -> float:
    xp, seconds = xpdispatch.get_namespace(x), []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        xpdispatch.evaluate(call(xp, x))
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main() -> None:
    """Print a line for each call."""
    host = np.random.default_rng(0).standard_normal((_SIDE, _SIDE), np.float32)
    x = xpdispatch.to_device(host, "opencl")
    print(f"float32, {_SIDE} x {_SIDE}, the best of {_REPEATS} runs in ms")
    print(f"{'':28}{x.device!s:>10}{'numpy':>10}")
    for name, call in _CALLS.items():
        ours, numpys = (1e3 * _best_seconds(call, each) for each in (x, host))
        print(f"{name:28}{ours:10.3f}{numpys:10.3f}")


if __name__ == "__main__":
    main()
