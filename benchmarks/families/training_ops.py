"""The ops that a training step spends its time in, against the NumPy backend."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import xpdispatch
import xpdispatch.numpy
from benchmarks.harness.timing import Row, side_by_side

BATCH = 8

# Channels, side, filters, kernel, stride and groups.
CONVS = (
    (64, 56, 64, 3, 1, 1),
    (1024, 14, 256, 1, 1, 1),
    (256, 28, 256, 3, 2, 1),
    (256, 28, 256, 3, 1, 32),
)

Case = tuple[str, str, tuple[Any, ...], dict[str, Any]]


def _cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    normal = functools.partial(rng.standard_normal, dtype=np.float32)
    for channels, side, filters, size, stride, groups in CONVS:
        x, w = (
            normal((BATCH, channels, side, side)),
            normal((filters, channels // groups, size, size)),
        )
        options = {"stride": stride, "padding": size // 2, "groups": groups}
        grad = normal((BATCH, filters, side // stride, side // stride))
        detail = f"{channels}x{side}x{side} to {filters}, {size}x{size}/{stride}"
        detail += f", {groups} groups" if groups > 1 else ""
        yield "conv", detail, (x, w), options
        yield "conv_grad_input", detail, (grad, w, x.shape), options
        yield "conv_grad_weight", detail, (grad, x, w.shape), options
    x, grad = normal((BATCH, 64, 112, 112)), normal((BATCH, 64, 56, 56))
    for name in ("max_pool_grad", "avg_pool_grad"):
        yield name, "64x112x112, 3x3/2", (grad, x, 3), {"stride": 2, "padding": 1}
    x, statistics = normal(grad.shape), (None, None, normal(64), normal(64))
    yield "batch_norm", "64x56x56", (x, *statistics), {"training": True}
    yield "batch_norm_grad", "64x56x56", (grad, x, *statistics), {"training": True}
    yield "local_response_norm_grad", "64x56x56", (grad, x, 5), {}
    table, index, source = normal((65, 512)), rng.integers(65, size=2500), normal((2500, 512))
    yield "scatter_add", "2,500 rows of 512 into 65", (table, 0, index, source), {}


def _row(work: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> Row:
    def results(call: Callable[[], Any]) -> tuple[Any, ...]:
        return result if isinstance(result := call(), tuple) else (result,)

    for got, want in zip(results(ours), results(theirs), strict=True):
        np.testing.assert_allclose(np.asarray(got), want, rtol=0, atol=1e-4 * np.abs(want).max())
    times = side_by_side(lambda: xpdispatch.evaluate(*results(ours)), theirs)
    return Row(work, times[0], "NumPy", times[1])


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    for name, detail, args, keywords in _cases():
        moved = xpdispatch.to_device(args, device)
        ours = functools.partial(getattr(xp.nn, name), *moved, **keywords)
        theirs = functools.partial(getattr(xpdispatch.numpy.nn, name), *args, **keywords)
        yield _row(f"{name}, {detail}", ours, theirs)
    for name in ("random", "standard_normal"):
        methods = (getattr(each.random.default_rng(0), name) for each in (xp, xpdispatch.numpy))
        yield _row(f"{name}, 1M", *(functools.partial(m, 1 << 20, np.float32) for m in methods))
