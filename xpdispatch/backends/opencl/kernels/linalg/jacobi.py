"""Hermitian eigenproblems and the SVD. All of a matrix's Jacobi sweeps run in one launch."""

from __future__ import annotations

from xpdispatch.backends.opencl.kernels.linalg.blocks import Block, Part, copy, launch, nothing
from xpdispatch.backends.opencl.kernels.linalg.householder import Reflections, factor
from xpdispatch.backends.opencl.runtime import Buffer


def eigh(x: Block, values: Buffer, vectors: Block | None = None) -> None:
    """Write the ascending eigenvalues of the lower triangle of `x`, and any `vectors`."""
    work = x.new_aligned(x.rows, x.rows, parts=2 if vectors else 1)
    launch("jacobi", "eigh", x.matrices, x, work, values, vectors or nothing(x))


def svd(x: Block, values: Buffer, flag: Buffer, vectors: tuple[Block, Block] | None = None) -> None:
    """Write the descending singular values, and any U and Vh. Set `flag` if there are none."""
    if x.rows < x.columns:
        svd(x.transposed, values, flag, vectors and (vectors[1].transposed, vectors[0].transposed))
        return
    n = x.columns
    square, q = x, None
    if x.rows > n:
        square = x.new(n, n)
        q = factor(x, square, is_complete=vectors is not None and vectors[0].columns > n)
    work = x.new_aligned(n, n, parts=2 if vectors else 1)
    if vectors is None:
        launch("jacobi", "svd", x.matrices, square, work, values, nothing(x), nothing(x), flag)
        return
    u, vh = vectors
    turns, rows = x.new(n, n) if q else u, x.new(n, n)
    launch("jacobi", "svd", x.matrices, square, work, values, turns, rows, flag)
    if q:
        q.times(turns, u)
    # Dividing the rows by their lengths would fail for those that are zero or mere rounding
    # errors. Their QR normalises the others, up to a sign, and completes them to a basis.
    r = x.new(n, n)
    basis = Reflections(rows.transposed, r)
    basis.times(copy(rows, r, Part.DIAGONAL_SIGNS), vh.transposed)
