"""The factorisations. MLX has them on its CPU stream, and most only for real matrices."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import mlx.core as mx

from xpdispatch.plugin import OPS, may_decline

LINALG: dict[str, Callable[..., Any]] = {}


def _for_real_matrices(function: Callable[..., Any]) -> Callable[..., Any]:
    """Register an op. It leaves complex and empty matrices to the host."""
    op = OPS[f"linalg.{function.__name__}"]

    @may_decline
    @functools.wraps(function)
    def guarded(*arrays: Any, **options: Any) -> Any:
        if not all(x.size and x.dtype in (mx.float32, mx.float64) for x in arrays):
            return NotImplemented
        with mx.stream(mx.cpu):
            result = function(*arrays, **options)
        return op.named_tuple(*result) if isinstance(result, tuple | list) else result

    LINALG[op.name] = guarded
    return guarded


@_for_real_matrices
def cholesky(x: Any, /, *, upper: bool = False) -> Any:
    return mx.linalg.cholesky(x, upper)


@_for_real_matrices
def eig(x: Any, /) -> Any:
    return mx.linalg.eig(x) if x.dtype == mx.float32 else NotImplemented


@_for_real_matrices
def eigvals(x: Any, /) -> Any:
    return mx.linalg.eigvals(x) if x.dtype == mx.float32 else NotImplemented


@_for_real_matrices
def eigh(x: Any, /) -> Any:
    return mx.linalg.eigh(x)


@_for_real_matrices
def qr(x: Any, /, *, mode: str = "reduced") -> Any:
    return mx.linalg.qr(x) if mode == "reduced" else NotImplemented


@_for_real_matrices
def slogdet(x: Any, /) -> Any:
    return mx.linalg.slogdet(x)


@_for_real_matrices
def solve(x1: Any, x2: Any, /) -> Any:
    columns = x2[:, None] if x2.ndim == 1 else x2
    batch = mx.broadcast_shapes(x1.shape[:-2], columns.shape[:-2])
    result = mx.linalg.solve(*(mx.broadcast_to(x, (*batch, *x.shape[-2:])) for x in (x1, columns)))
    return result[..., 0] if x2.ndim == 1 else result


@_for_real_matrices
def svd(x: Any, /, *, full_matrices: bool = True) -> Any:
    u, s, vh = mx.linalg.svd(x)
    rank = s.shape[-1]
    return (u, s, vh) if full_matrices else (u[..., :rank], s, vh[..., :rank, :])
