"""Small Hermitian eigenproblems and SVDs. All of a matrix's Jacobi sweeps run in one launch."""

from __future__ import annotations

from typing import Final

from xpdispatch.backends.opencl.kernels.eigen.programs import JACOBI, launcher, small_group
from xpdispatch.backends.opencl.kernels.linalg import blocks
from xpdispatch.backends.opencl.kernels.linalg.blocks import Block, Part, copy, nothing
from xpdispatch.backends.opencl.kernels.linalg.householder import Reflections
from xpdispatch.backends.opencl.runtime import Buffer

_WORK: Final = 100
"""About the multiply-adds of all the sweeps, over the cube of the order."""


def _launch(name: str, x: Block, *rest: Block | Buffer | None) -> None:
    is_tiny = x.matrices >= blocks.MANY and x.rows <= blocks.TINY
    group = 1 if is_tiny else small_group(x.context.traits)
    launcher(JACOBI, name, x, group)(x.matrices, x, *rest, work=_WORK * x.matrices * x.rows**3)


def eigh(x: Block, values: Buffer, vectors: Block | None) -> None:
    """Write the ascending eigenvalues of the lower triangle of `x`, and any `vectors`."""
    work = x.new_aligned(x.rows, x.rows, parts=2 if vectors else 1)
    _launch("eigh", x, work, values, vectors or nothing(x))


def svd(x: Block, values: Buffer, flag: Buffer | None, vectors: tuple[Block, Block] | None) -> None:
    """Write the descending singular values of square matrices, and any U and Vh."""
    n = x.columns
    work = x.new_aligned(n, n, parts=2 if vectors else 1)
    if vectors is None:
        _launch("svd", x, work, values, nothing(x), nothing(x), flag)
        return
    u, vh = vectors
    rows = x.new(n, n)
    _launch("svd", x, work, values, u, rows, flag)
    # Dividing the rows by their lengths would fail for those that are zero or mere rounding
    # errors. Their QR normalises the others, up to a sign, and completes them to a basis.
    r = x.new(n, n)
    basis = Reflections(rows.transposed, r)
    basis.times(copy(rows, r, Part.DIAGONAL_SIGNS), vh.transposed)
