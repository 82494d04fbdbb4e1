"""Hermitian eigenproblems and the SVD."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.ops import table
from xpdispatch.backends.opencl.ops.linalg import Matrices, Numbers, as_matrices, run_kernels
from xpdispatch.backends.opencl.ops.random import refused_where
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.runtime import Buffer
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import OPS

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.eigen import solvers
    from xpdispatch.backends.opencl.kernels.linalg.blocks import Block
else:
    solvers = on_first_use("eigen.solvers")

_NO_CONVERGENCE = "SVD did not converge. Check x for NaN or infinity with xp.isfinite."


@implements("linalg.eigh")
def eigh(x: Array, /) -> tuple[Array, ...]:
    x = as_matrices("linalg.eigh", x)
    results = Numbers(x.shape[:-1]), Matrices(x.shape)
    return OPS["linalg.eigh"].named_tuple(*run_kernels("linalg.eigh", solvers.eigh, [x], results))


@implements("linalg.eigvalsh")
def eigvalsh(x: Array, /) -> Array:
    x = as_matrices("linalg.eigvalsh", x)
    return run_kernels("linalg.eigvalsh", solvers.eigh, [x], [Numbers(x.shape[:-1])])[0]


def _singular(
    op_name: str, kernels: Callable[..., None], x: Array, results: Sequence[Matrices | Numbers]
) -> list[Array]:
    """Return the results of an SVD, whose values are the middle one. It fails if they are NaN."""
    if recording() is None:
        return run_kernels(op_name, kernels, [x], results, _NO_CONVERGENCE)
    # A replay cannot wait for the device, so its error is deferred.
    found = run_kernels(op_name, kernels, [x], results)
    is_bad, message = table.xp.isnan(found[len(found) // 2]), f"{op_name}: {_NO_CONVERGENCE}"
    return [refused_where(is_bad, each, message, np.linalg.LinAlgError) for each in found]


@implements("linalg.svd")
def svd(x: Array, /, *, full_matrices: bool = True) -> tuple[Array, ...]:
    x = as_matrices("linalg.svd", x, square=False)
    *batch, rows, columns = x.shape
    k = min(rows, columns)

    def kernels(a: Block, u: Block, values: Buffer, vh: Block, flag: Buffer | None = None) -> None:
        solvers.svd(a, values, flag, (u, vh))

    results = (
        Matrices((*batch, rows, rows if full_matrices else k)),
        Numbers((*batch, k)),
        Matrices((*batch, columns if full_matrices else k, columns)),
    )
    return OPS["linalg.svd"].named_tuple(*_singular("linalg.svd", kernels, x, results))


@implements("linalg.svdvals")
def svdvals(x: Array, /) -> Array:
    x = as_matrices("linalg.svdvals", x, square=False)
    values = Numbers((*x.shape[:-2], min(x.shape[-2:])))
    return _singular("linalg.svdvals", solvers.svd, x, [values])[0]
