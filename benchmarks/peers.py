"""The libraries that we are timed against: NumPy on a CPU, CuPy and PyTorch on a GPU."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import xpdispatch


class Peer(NamedTuple):
    """A namespace, with the ways to and from its arrays."""

    name: str
    xp: Any
    put: Callable[[Any], Any]
    get: Callable[[Any], Any]
    wait: Callable[[], object]


def numpy_peer() -> Peer:
    return Peer("NumPy", xpdispatch.get_namespace(backend="numpy"), np.asarray, np.asarray, tuple)


def gpu_peers() -> list[Peer]:
    """Return those that are installed."""
    peers = []
    with contextlib.suppress(ImportError):
        import array_api_compat.cupy
        import cupy

        wait = cupy.cuda.Device().synchronize
        peers.append(Peer("CuPy", array_api_compat.cupy, cupy.asarray, cupy.asnumpy, wait))
    with contextlib.suppress(ImportError):
        import array_api_compat.torch
        import torch

        if torch.cuda.is_available():
            torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
            put, get = (lambda x: torch.from_numpy(x).cuda()), (lambda x: x.cpu().numpy())
            peers.append(Peer("PyTorch", array_api_compat.torch, put, get, torch.cuda.synchronize))
    return peers
