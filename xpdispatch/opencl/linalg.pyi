# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off

import builtins
from collections.abc import Sequence
from typing import Any
from typing import Literal
from typing import TypeAlias
import numpy as np
from numpy.linalg import LinAlgError
from xpdispatch.ops.types import EigResult
from xpdispatch.ops.types import EighResult
from xpdispatch.ops.types import QRResult
from xpdispatch.ops.types import SlogdetResult
from xpdispatch.ops.types import SVDResult
from xpdispatch.backends.opencl.array import Array as Array

_Array: TypeAlias = Array
_DType: TypeAlias = np.dtype[Any] | type

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]

def cholesky(x: _Array, /, *, upper: builtins.bool = False) -> _Array:
    """Return the lower triangular `L` with `L @ conj(L).mT == x`, or `conj(L).mT` if `upper`."""

def cross(x1: _Array, x2: _Array, /, *, axis: int = -1) -> _Array:
    """Return the cross product of the 3-vectors along `axis`."""

def det(x: _Array, /) -> _Array:
    """Return the determinant."""

def diagonal(x: _Array, /, *, offset: int = 0) -> _Array:
    """Return the diagonal that lies `offset` above the main one."""

def eig(x: _Array, /) -> EigResult:
    """Return the eigenvalues, and the eigenvectors as columns. Both are always complex."""

def eigh(x: _Array, /) -> EighResult:
    """Return a Hermitian matrix's ascending eigenvalues, and its eigenvectors as columns."""

def eigvals(x: _Array, /) -> _Array:
    """Return the eigenvalues, which are always complex."""

def eigvalsh(x: _Array, /) -> _Array:
    """Return a Hermitian matrix's eigenvalues in ascending order."""

def inv(x: _Array, /) -> _Array:
    """Return the inverse. A singular matrix raises `LinAlgError`."""

def matmul(x1: _Array, x2: _Array, /) -> _Array:
    """Return `x1 @ x2`. Axes before the last two broadcast, and a 1-d operand is a vector."""

def matrix_norm(
    x: _Array, /, *, keepdims: builtins.bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> _Array:
    """Return a norm of each matrix.

    `ord` is "fro", "nuc" (the sum of the singular values), 1 (the greatest column sum of
    magnitudes), inf (row sum) or 2 (singular value). A negative one takes the least instead.
    """

def matrix_power(x: _Array, n: int, /) -> _Array:
    """Return the product of `n` copies of `x`, or of its inverse if `n` is negative."""

def matrix_rank(x: _Array, /, *, rtol: _Array | float | None = None) -> _Array:
    """Count the singular values above `rtol` times the largest; by default `max(M, N) * eps`."""

def matrix_transpose(x: _Array, /) -> _Array:
    """Swap the last two axes."""

def outer(x1: _Array, x2: _Array, /) -> _Array:
    """Return the matrix of `x1[i] * x2[j]`."""

def pinv(x: _Array, /, *, rtol: _Array | float | None = None) -> _Array:
    """Return the pseudo-inverse, from the singular values that `matrix_rank` would count."""

def qr(x: _Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Factor `x` into orthonormal columns `Q`, square if "complete", and an upper triangle `R`."""

def slogdet(x: _Array, /) -> SlogdetResult:
    """Return the determinant's sign and the logarithm of its magnitude."""

def solve(x1: _Array, x2: _Array, /) -> _Array:
    """Return `y` with `x1 @ y == x2`. Only a 1-d `x2` is taken as a vector."""

def svd(x: _Array, /, *, full_matrices: builtins.bool = True) -> SVDResult:
    """Factor `x` into `U`, descending singular values `S`, and `Vh`."""

def svdvals(x: _Array, /) -> _Array:
    """Return the singular values in descending order."""

def tensordot(
    x1: _Array, x2: _Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> _Array:
    """Sum products over pairs of axes: those listed, or the last of `x1` and first of `x2`."""

def trace(x: _Array, /, *, offset: int = 0, dtype: _DType | None = None) -> _Array:
    """Return the sum of the diagonal that lies `offset` above the main one."""

def vecdot(x1: _Array, x2: _Array, /, *, axis: int = -1) -> _Array:
    """Return the sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""

def vector_norm(
    x: _Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: builtins.bool = False,
    ord: float = 2,
) -> _Array:
    """Return `sum(abs(x) ** ord) ** (1 / ord)`; for 0 the count of non-zeros, for inf the max."""
