"""A loop whose shapes grow at every step, on its first pass and against sizes that repeat."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import xpdispatch
from benchmarks.harness.timing import Row

ORDERS = (2_000, 16_000)
REPEATED = 500


def forward_substitution(lower: Any, b: Any, x: Any) -> Any:
    for i in range(b.shape[0]):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


def _step_time(xp: Any, order: int, dtype: Any) -> float:
    """Solve a system whose solution is all ones, and return the seconds of one step."""
    steps = xp.arange(order, dtype=dtype)
    lower = xp.where(steps[:, None] == steps, 2.0, xp.astype(steps[:, None] > steps, dtype) / order)
    b, x = xp.sum(lower, axis=1), xp.zeros(order, dtype=dtype)
    xpdispatch.evaluate(lower, b, x)
    start = time.perf_counter()
    xpdispatch.evaluate(forward_substitution(lower, b, x))
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(np.asarray(x), 1, rtol=1e-3)
    return seconds / order


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    """Run it twice to leave the builds out: the second run finds them in the disk cache."""
    first_passes = [_step_time(xp, order, xp.float32) for order in ORDERS]
    repeated = min(_step_time(xp, REPEATED, xp.float32) for _ in range(8))
    for order, seconds in zip(ORDERS, first_passes):
        work = f"a step of a triangular solve, first pass at order {order:,}"
        yield Row(work, seconds, f"a repeated solve of order {REPEATED}", repeated)
