"""Chooses the method for a Hermitian eigenproblem or an SVD."""

from __future__ import annotations

from typing import Final

from xpdispatch.backends.opencl.kernels.eigen import jacobi, programs
from xpdispatch.backends.opencl.kernels.eigen.divide import Tree
from xpdispatch.backends.opencl.kernels.eigen.programs import Layout
from xpdispatch.backends.opencl.kernels.eigen.reduce import Reduction, load, restore
from xpdispatch.backends.opencl.kernels.linalg.blocks import Block, Part, copy, nothing
from xpdispatch.backends.opencl.kernels.linalg.householder import factor
from xpdispatch.backends.opencl.runtime import Buffer

QR_ASPECT: Final = 2
"""A matrix that is this many times as high as it is wide is first made square by a QR."""

RUN_BYTES: Final = 1 << 27
"""A batch is reduced in runs of this much input, since its workspace can be twenty times that."""

Pair = tuple[Block, Block]


def eigh(x: Block, values: Buffer, vectors: Block | None = None) -> None:
    """Write the ascending eigenvalues of the lower triangle of `x`, and any `vectors`."""
    if 0 in x.shape:
        return
    if x.rows <= programs.JACOBI_ORDER:
        jacobi.eigh(x, values, vectors)
    else:
        adjoints = [vectors.transposed.conjugated] if vectors else []
        _by_reduction(x, values, None, adjoints, is_svd=False)


def svd(x: Block, values: Buffer, flag: Buffer | None = None, vectors: Pair | None = None) -> None:
    """Write the descending singular values, and any U and Vh.

    If `x` is not finite, the values are NaN and any `flag` is set.
    """
    is_small = x.columns <= programs.JACOBI_ORDER
    if x.rows < x.columns:
        svd(x.transposed, values, flag, vectors and (vectors[1].transposed, vectors[0].transposed))
    elif 0 in x.shape:
        if vectors:
            copy(vectors[0], nothing(x), Part.OVER_IDENTITY)
    elif x.rows >= (x.columns + 1 if is_small else QR_ASPECT * x.columns):
        _by_qr(x, values, flag, vectors)
    elif is_small:
        jacobi.svd(x, values, flag, vectors)
    else:
        adjoints = [vectors[0].transposed.conjugated, vectors[1]] if vectors else []
        _by_reduction(x, values, flag, adjoints, is_svd=True)


def _by_reduction(
    x: Block, values: Buffer, flag: Buffer | None, adjoints: list[Block], *, is_svd: bool
) -> None:
    budget = min(RUN_BYTES, x.context.traits.memory // 64)
    count = max(1, budget // (x.rows * x.columns * x.dtype.itemsize))
    for first in range(0, x.matrices, count):
        run = _some(x, first, count)
        tree = Tree(run, is_svd=is_svd)
        reduction = Reduction(run, tree.state, is_hermitian=not is_svd)
        solved = tree.solve(reduction.bits, values, first, flag, wants_vectors=bool(adjoints))
        for side, adjoint in enumerate(adjoints):
            reduction.transform(side, solved[side], tree.orders, _some(adjoint, first, count))
        del tree, reduction, solved  # The next run can have their memory.


def _some(x: Block, first: int, count: int) -> Block:
    """Return up to `count` matrices of a batch."""
    shape = (min(count, x.matrices - first), *x.shape[1:])
    return x._replace(offset=x.offset + first * x.strides[0], shape=shape)


def _by_qr(x: Block, values: Buffer, flag: Buffer | None, vectors: Pair | None) -> None:
    # The length of a column may overflow although its elements do not.
    scaled, n = x.new(x.rows, x.columns), x.columns
    bits, r = load(scaled, x, Layout.PLAIN), x.new(n, n)
    q = factor(scaled, r, is_complete=vectors is not None and vectors[0].columns > n)
    if vectors:
        u = x.new(n, n)
        svd(r, values, flag, (u, vectors[1]))
        q.times(u, vectors[0])
    else:
        svd(r, values, flag)
    restore(values, x, bits, flag)
