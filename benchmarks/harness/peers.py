"""The libraries that we are timed against: NumPy on a CPU; CuPy, PyTorch and JAX on a GPU."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import xpdispatch


class Peer(NamedTuple):
    """A namespace, with the ways to and from its arrays."""

    name: str
    xp: Any
    put: Callable[[Any], Any]
    get: Callable[[Any], Any]
    wait: Callable[[Any], object] = id
    """Returns once its argument, an array or a tuple of them, is computed."""
    bind: Callable[..., Callable[..., Any]] = partial
    """Makes a function of arrays from a workload's function and the namespace."""
    release: Callable[[], object] = tuple
    """Hands pooled memory back to the driver."""
    version: str = ""


def our_peer(xp: Any) -> Peer:
    return Peer("ours", xp, xp.asarray, np.asarray, xpdispatch.evaluate, release=xp.empty_cache)


def numpy_peer() -> Peer:
    xp = xpdispatch.get_namespace(backend="numpy")
    return Peer("NumPy", xp, np.asarray, np.asarray, version=np.__version__)


def _cupy() -> Peer | None:
    os.environ["CUPY_TF32"] = "0"
    import array_api_compat.cupy as xp
    import cupy

    if not cupy.is_available():
        return None
    device, release = cupy.cuda.Device(), cupy.get_default_memory_pool().free_all_blocks
    peer = Peer("CuPy", xp, cupy.asarray, cupy.asnumpy, lambda _: device.synchronize())
    return peer._replace(release=release, version=cupy.__version__)


def _pytorch() -> Peer | None:
    import array_api_compat.torch as xp
    import torch

    if not torch.cuda.is_available():
        return None
    allow_tf32(False)
    put, get = (lambda x: torch.from_numpy(x).cuda()), (lambda x: x.detach().cpu().numpy())
    peer = Peer("PyTorch", xp, put, get, lambda _: torch.cuda.synchronize())
    return peer._replace(release=torch.cuda.empty_cache, version=torch.__version__)


def allow_tf32(allowed: bool) -> None:
    """Switch TF32 for PyTorch's calls of cuBLAS and cuDNN."""
    import torch

    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = allowed


def _torch_compile() -> Peer | None:
    # Our own processes already fill the cores.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    if not (eager := installed("PyTorch")):
        return None
    import torch._dynamo

    torch._dynamo.config.recompile_limit = 256  # Past it, a new shape would run eagerly.

    def bind(function: Callable[..., Any], xp: Any) -> Callable[..., Any]:
        return partial(torch.compile(function, dynamic=False, fullgraph=True), xp)

    return eager[0]._replace(name="torch.compile", bind=bind)


def _jax() -> Peer | None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    if jax.default_backend() != "gpu":
        return None
    jax.config.update("jax_enable_x64", True)  # Or float64 arrays would become float32.
    jax.config.update("jax_default_matmul_precision", "highest")
    peer = Peer("jax.jit", jax.numpy, jax.numpy.asarray, np.asarray, jax.block_until_ready)
    return peer._replace(bind=lambda f, xp: jax.jit(partial(f, xp)), version=jax.__version__)


GPU_PEERS = {"PyTorch": _pytorch, "CuPy": _cupy, "torch.compile": _torch_compile, "jax.jit": _jax}


@cache
def _load(name: str) -> Peer | None:
    with contextlib.suppress(ImportError):
        return GPU_PEERS[name]()
    return None


def installed(*names: str) -> list[Peer]:
    """Return those of the named peers that are installed and have a GPU. TF32 is off in all."""
    return [peer for peer in map(_load, names) if peer]
