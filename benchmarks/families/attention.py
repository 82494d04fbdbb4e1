"""Attention, against PyTorch's fused kernels on a GPU and the plain formula in NumPy on a CPU."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import xpdispatch
from benchmarks.harness import peers
from benchmarks.harness.contests import check, uniform
from benchmarks.harness.timing import CPU_PACE, GPU_PACE, Row, side_by_side

MARKS = {"float32": 1.3, "float16": 0.6, "bfloat16": 0.6}
TOLERANCES = {"float32": 2e-5, "float16": 4e-3, "bfloat16": 3e-2}

CALLS = 4
"""In a row on a GPU before each wait, as the layers of a model are."""


class Work(NamedTuple):
    """The sizes of an attention. With one query it is a step of decoding, and has no gradient."""

    batch: int
    heads: int
    key_heads: int
    queries: int
    keys: int
    width: int
    is_causal: bool = False

    def __str__(self) -> str:
        shared = f"/{self.key_heads}" * (self.key_heads != self.heads)
        lengths = f"1 of {self.keys}" if self.queries == 1 else self.keys
        sizes = f"{self.batch} x {self.heads}{shared} x {lengths} x {self.width}"
        return sizes + ", causal" * self.is_causal


ON_GPU = (
    Work(16, 12, 12, 900, 900, 64),
    Work(16, 12, 12, 1024, 1024, 64, is_causal=True),
    Work(1, 4, 4, 32768, 32768, 64, is_causal=True),
    Work(2, 16, 16, 3000, 3000, 128),
    Work(16, 12, 12, 1, 8000, 64),
)
ON_CPU = (
    Work(2, 12, 12, 900, 900, 64),
    Work(2, 12, 4, 1024, 1024, 64, is_causal=True),
    Work(32, 8, 8, 100, 100, 64),
    Work(1, 12, 12, 1, 4000, 64),
)


def _ours(is_causal: bool, has_gradients: bool, *arrays: Any) -> tuple[Any, ...]:
    def attend(*operands: Any) -> Any:
        nn = xpdispatch.get_namespace(*operands).nn
        return nn.scaled_dot_product_attention(*operands, is_causal=is_causal, enable_gqa=True)

    if not has_gradients:
        return (attend(*arrays[:3]),)
    result, pullback = xpdispatch.vjp(attend, *arrays[:3])
    return result, *pullback(arrays[3])


def _pytorch(is_causal: bool, has_gradients: bool, *arrays: Any) -> tuple[Any, ...]:
    import torch

    operands = [x.requires_grad_(has_gradients) for x in arrays[:3]]
    result = torch.nn.functional.scaled_dot_product_attention(*operands, is_causal=is_causal)
    return (
        (result, *torch.autograd.grad(result, operands, arrays[3])) if has_gradients else (result,)
    )


def _inputs(peer: peers.Peer, work: Work, dtype: str) -> list[Any]:
    queries = (work.batch, work.heads, work.queries, work.width)
    keys = (work.batch, work.key_heads, work.keys, work.width)
    arrays = [2 * uniform(peer, shape, n) for n, shape in enumerate((queries, keys, keys, queries))]
    arrays = [peer.xp.astype(x, getattr(peer.xp, dtype)) for x in arrays]
    peer.wait(arrays)
    return arrays


def _first_head(peer: peers.Peer, x: Any) -> np.ndarray:
    return peer.get(peer.xp.astype(x[0, 0, :64, :], peer.xp.float32))


def _finish(peer: peers.Peer, function: Callable[[], Any], calls: int) -> None:
    peer.wait([function() for _ in range(calls)][-1])


def rows(xp: Any, device: xpdispatch.Device, options: Any) -> Iterator[Row]:
    on_gpu = peers.installed("PyTorch") if device.kind == "gpu" else []
    ours, peer = peers.our_peer(xp), on_gpu[0] if on_gpu else peers.numpy_peer()
    dtypes = [*MARKS][: 1 + bool(on_gpu) * (1 + bool(importlib.util.find_spec("ml_dtypes")))]
    for dtype in dtypes:
        for work in ON_GPU if on_gpu else ON_CPU:
            name = f"{dtype}, {work}"
            if options.only and not any(fnmatchcase(name, each) for each in options.only):
                continue
            arrays = [_inputs(each, work, dtype) for each in (ours, peer)]
            for has_gradients in (False, True)[: 1 + (work.queries > 1)]:
                functions = [
                    partial(function, work.is_causal, has_gradients, *given)
                    for function, given in zip((_ours, _pytorch if on_gpu else _ours), arrays)
                ]
                for got, want in zip(*[function() for function in functions], strict=True):
                    check(_first_head(ours, got), _first_head(peer, want), TOLERANCES[dtype])
                calls = CALLS if on_gpu and work.keys * work.queries < 1 << 24 else 1
                times = side_by_side(
                    *[partial(_finish, *each, calls) for each in zip((ours, peer), functions)],
                    pace=GPU_PACE._replace(rounds=3) if on_gpu else CPU_PACE,
                )
                mark = None if work.queries == 1 else MARKS[dtype] if on_gpu else 1.0
                label = name + ", with gradients" * has_gradients
                yield Row(label, times[0] / calls, peer.name, times[1] / calls, mark)
