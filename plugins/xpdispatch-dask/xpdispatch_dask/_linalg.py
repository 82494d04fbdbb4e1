"""Products, which Dask spreads over chunks, and factorisations, which take whole matrices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np

from xpdispatch.plugin import OPS, broadcast_shapes, is_half, matmul_shape
from xpdispatch_dask._blocks import blockwise, blockwise_many, is_cut, names, trial
from xpdispatch_dask._elementwise import astype
from xpdispatch_dask._placement import as_dask, together


def matmul(x1: Any, x2: Any, /) -> Any:
    x1, x2 = together("matmul", x1, x2)
    if not np.isnan(x1.size + x2.size):
        matmul_shape("matmul", x1.shape, x2.shape)
    dtype = trial("matmul", x1, x2).dtype
    if is_cut(x1, [-1]) or is_cut(x2, [max(x2.ndim - 2, 0)]):
        if is_half(dtype):  # Each chunk's part of a sum would be rounded, and may overflow.
            x1, x2 = astype(x1, np.float32), astype(x2, np.float32)
        return astype(da.matmul(x1, x2), dtype, copy=False)
    rows, columns = ["row"][: x1.ndim - 1], ["column"][: x2.ndim - 1]
    left, right = [*names(x1.ndim - 2), *rows, None], [*names(x2.ndim - 2), None, *columns]
    shape = [*names(max(x1.ndim, x2.ndim) - 2), *rows, *columns]
    return blockwise("matmul", [(x1, left), (x2, right)], shape, dtype)


def _matrices(name: str, x: Any, *, square: bool = True) -> tuple[Any, int, int]:
    x = as_dask(name, x)
    if x.ndim < 2 or (square and x.shape[-1] != x.shape[-2]):
        wanted = f"(..., M, {'M' if square else 'N'})"
        raise np.linalg.LinAlgError(f"{name}: x has shape {x.shape}, but must be {wanted}.")
    return x, x.shape[-2], x.shape[-1]


def _factors(name: str, x: Any, *shapes: Sequence[int], **options: Any) -> list[Any]:
    """Return the results of an op on each matrix, given the shapes that they have for one."""
    batch, small = names(x.ndim - 2), trial(name, x, **options)
    dtypes = [each.dtype for each in (small if len(shapes) > 1 else [small])]
    results = [([*batch, *shape], dtype) for shape, dtype in zip(shapes, dtypes)]
    return blockwise_many(name, [(x, [*batch, None, None])], results, options)


def _is_tall(x: Any) -> bool:
    """Return whether `x` is one matrix in blocks of rows, which Dask can factorise one by one."""
    is_column = x.ndim == 2 and x.numblocks[0] > 1 and x.numblocks[1] == 1
    return bool(is_column and x.dtype.kind == "f" and min(x.chunks[0]) >= x.shape[1] > 0)


def cholesky(x: Any, /, *, upper: bool = False) -> Any:
    x, n, _ = _matrices("linalg.cholesky", x)
    return _factors("linalg.cholesky", x, (n, n), upper=upper)[0]


def eig(x: Any, /) -> Any:
    x, n, _ = _matrices("linalg.eig", x)
    return OPS["linalg.eig"].named_tuple(*_factors("linalg.eig", x, (n,), (n, n)))


def eigvals(x: Any, /) -> Any:
    x, n, _ = _matrices("linalg.eigvals", x)
    return _factors("linalg.eigvals", x, (n,))[0]


def eigh(x: Any, /) -> Any:
    x, n, _ = _matrices("linalg.eigh", x)
    return OPS["linalg.eigh"].named_tuple(*_factors("linalg.eigh", x, (n,), (n, n)))


def qr(x: Any, /, *, mode: str = "reduced") -> Any:
    x, m, n = _matrices("linalg.qr", x, square=False)
    if mode == "reduced" and _is_tall(x):
        return OPS["linalg.qr"].named_tuple(*da.linalg.tsqr(x))
    k = m if mode == "complete" else min(m, n)
    return OPS["linalg.qr"].named_tuple(*_factors("linalg.qr", x, (m, k), (k, n), mode=mode))


def slogdet(x: Any, /) -> Any:
    return OPS["linalg.slogdet"].named_tuple(
        *_factors("linalg.slogdet", _matrices("linalg.slogdet", x)[0], (), ())
    )


def svd(x: Any, /, *, full_matrices: bool = True) -> Any:
    x, m, n = _matrices("linalg.svd", x, square=False)
    if not full_matrices and _is_tall(x):
        q, r = qr(x)
        u, s, vh = svd(r)
        return OPS["linalg.svd"].named_tuple(matmul(q, u), s, vh)
    k = min(m, n)
    left, right = ((m, m), (n, n)) if full_matrices else ((m, k), (k, n))
    return OPS["linalg.svd"].named_tuple(
        *_factors("linalg.svd", x, left, (k,), right, full_matrices=full_matrices)
    )


def solve(x1: Any, x2: Any, /) -> Any:
    name = "linalg.solve"
    (a, n, _), b = _matrices(name, x1), as_dask(name, x2)
    core = b.shape[-2:]
    if core[:1] != (n,):
        raise ValueError(f"{name}: x1 has shape {a.shape}, so x2 needs {n} rows, not {b.shape}.")
    batch = names(len(broadcast_shapes(name, a.shape[:-2], b.shape[:-2])))
    operands = [(x, [*names(x.ndim - 2), *[None] * min(x.ndim, 2)]) for x in (a, b)]
    return blockwise(name, operands, [*batch, *core], trial(name, a, b).dtype)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "matmul": matmul,
    **{f"linalg.{f.__name__}": f for f in (cholesky, eig, eigh, eigvals, qr, slogdet, solve, svd)},
}
