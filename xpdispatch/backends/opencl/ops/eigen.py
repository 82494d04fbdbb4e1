"""Hermitian eigenproblems and the SVD."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.ops.linalg import _Matrices, _matrices, _Numbers, _run
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.runtime import Buffer
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import OPS, may_decline

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.linalg import blocks, jacobi
    from xpdispatch.backends.opencl.kernels.linalg.blocks import Block
else:
    blocks = on_first_use("linalg.blocks")
    jacobi = on_first_use("linalg.jacobi")

_NO_CONVERGENCE = "SVD did not converge. Check x for NaN or infinity with xp.isfinite."


def _is_too_large(x: Array, *, square: bool) -> bool:
    """Return whether valid input is beyond the Jacobi kernels."""
    if not isinstance(x, Array) or x.ndim < 2 or (square and x.shape[-1] != x.shape[-2]):
        return False
    return x.size > 0 and min(x.shape[-2:]) > blocks.MAX_JACOBI_ORDER


@implements("linalg.eigh")
@may_decline
def eigh(x: Array, /) -> Any:
    if _is_too_large(x, square=True):
        return NotImplemented
    x = _matrices("linalg.eigh", x)
    results = _Numbers(x.shape[:-1]), _Matrices(x.shape)
    return OPS["linalg.eigh"].named_tuple(*_run("linalg.eigh", jacobi.eigh, [x], results))


@implements("linalg.eigvalsh")
@may_decline
def eigvalsh(x: Array, /) -> Any:
    if _is_too_large(x, square=True):
        return NotImplemented
    x = _matrices("linalg.eigvalsh", x)
    return _run("linalg.eigvalsh", jacobi.eigh, [x], [_Numbers(x.shape[:-1])])[0]


@implements("linalg.svd")
@may_decline
def svd(x: Array, /, *, full_matrices: bool = True) -> Any:
    if _is_too_large(x, square=False):
        return NotImplemented
    x = _matrices("linalg.svd", x, square=False)
    *batch, rows, columns = x.shape
    k = min(rows, columns)

    def kernels(a: Block, u: Block, values: Buffer, vh: Block, flag: Buffer) -> None:
        jacobi.svd(a, values, flag, (u, vh))

    results = (
        _Matrices((*batch, rows, rows if full_matrices else k)),
        _Numbers((*batch, k)),
        _Matrices((*batch, columns if full_matrices else k, columns)),
    )
    return OPS["linalg.svd"].named_tuple(
        *_run("linalg.svd", kernels, [x], results, _NO_CONVERGENCE)
    )


@implements("linalg.svdvals")
@may_decline
def svdvals(x: Array, /) -> Any:
    if _is_too_large(x, square=False):
        return NotImplemented
    x = _matrices("linalg.svdvals", x, square=False)
    values = _Numbers((*x.shape[:-2], min(x.shape[-2:])))
    return _run("linalg.svdvals", jacobi.svd, [x], [values], _NO_CONVERGENCE)[0]
