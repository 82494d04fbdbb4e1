"""Ten times the size, against what the op's complexity predicts from the smaller size."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import xpdispatch
from benchmarks.harness.timing import Row, side_by_side


def _n_log_n(n: int) -> float:
    return n * math.log(n)


def _finish(function: Callable[[Any], Any], x: Any) -> None:
    xpdispatch.evaluate(function(x))


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    random = np.random.default_rng(0)
    cases = [
        ("sort", xp.sort, 1, 100_000, "n log n", _n_log_n),
        ("cumulative_sum", xp.cumulative_sum, 1, 100_000, "n", float),
        ("fft", xp.fft.fft, 1, 100_000, "n log n", _n_log_n),
        ("solve", lambda a: xp.linalg.solve(a, a[:, 0]), 2, 200, "n cubed", lambda n: n**3),
    ]
    for name, function, rank, n, law, cost in cases:
        arrays = [xp.asarray(random.random((size,) * rank, np.float32)) for size in (n, 10 * n)]
        small, large = side_by_side(*(partial(_finish, function, x) for x in arrays))
        predicted = small * cost(10 * n) / cost(n)
        yield Row(f"{name} at {10 * n:,}", large, f"{law} from {n:,}", predicted, 1)
