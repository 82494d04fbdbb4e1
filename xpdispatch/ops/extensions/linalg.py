"""The `linalg` extension. The last two axes hold matrices, and any before them a batch."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from typing import Literal

from xpdispatch.ops import linear_algebra
from xpdispatch.ops.declaration import alias, op
from xpdispatch.ops.types import (
    Array,
    DType,
    EighResult,
    EigResult,
    QRResult,
    SlogdetResult,
    SVDResult,
)


@op
def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """Return the lower triangular `L` with `L @ conj(L).mT == x`, or `conj(L).mT` if `upper`."""


@op
def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the cross product of the 3-vectors along `axis`."""


@op
def det(x: Array, /) -> Array:
    """Return the determinant."""


@op
def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """Return the diagonal that lies `offset` above the main one."""


@op
def eig(x: Array, /) -> EigResult:
    """Return the eigenvalues, and the eigenvectors as columns. Both are always complex."""


@op
def eigh(x: Array, /) -> EighResult:
    """Return a Hermitian matrix's ascending eigenvalues, and its eigenvectors as columns."""


@op
def eigvals(x: Array, /) -> Array:
    """Return the eigenvalues, which are always complex."""


@op
def eigvalsh(x: Array, /) -> Array:
    """Return a Hermitian matrix's eigenvalues in ascending order."""


@op
def inv(x: Array, /) -> Array:
    """Return the inverse. A singular matrix raises `LinAlgError`."""


@op
def matrix_norm(
    x: Array, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """Return a norm of each matrix.

    `ord` is "fro", "nuc" (the sum of the singular values), 1 (the greatest column sum of
    magnitudes), inf (row sum) or 2 (singular value). A negative one takes the least instead.
    """


@op
def matrix_power(x: Array, n: int, /) -> Array:
    """Return the product of `n` copies of `x`, or of its inverse if `n` is negative."""


@op
def matrix_rank(x: Array, /, *, rtol: Array | float | None = None) -> Array:
    """Count the singular values above `rtol` times the largest; by default `max(M, N) * eps`."""


@op
def outer(x1: Array, x2: Array, /) -> Array:
    """Return the matrix of `x1[i] * x2[j]`."""


@op
def pinv(x: Array, /, *, rtol: Array | float | None = None) -> Array:
    """Return the pseudo-inverse, from the singular values that `matrix_rank` would count."""


@op
def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Factor `x` into orthonormal columns `Q`, square if "complete", and an upper triangle `R`."""


@op
def slogdet(x: Array, /) -> SlogdetResult:
    """Return the determinant's sign and the logarithm of its magnitude."""


@op
def solve(x1: Array, x2: Array, /) -> Array:
    """Return `y` with `x1 @ y == x2`. Only a 1-d `x2` is taken as a vector."""


@op
def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """Factor `x` into `U`, descending singular values `S`, and `Vh`."""


@op
def svdvals(x: Array, /) -> Array:
    """Return the singular values in descending order."""


@op
def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    """Return the sum of the diagonal that lies `offset` above the main one."""


@op
def vector_norm(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
) -> Array:
    """Return `sum(abs(x) ** ord) ** (1 / ord)`; for 0 the count of non-zeros, for inf the max."""


alias("linalg.matmul", linear_algebra.matmul)
alias("linalg.matrix_transpose", linear_algebra.matrix_transpose)
alias("linalg.tensordot", linear_algebra.tensordot)
alias("linalg.vecdot", linear_algebra.vecdot)
