# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off

import builtins
from collections.abc import Sequence
from typing import Any
from typing import Literal
from typing import TypeAlias
import numpy as np
import numpy.typing as npt
from numpy.linalg import LinAlgError
from xpdispatch.ops.types import EigResult
from xpdispatch.ops.types import EighResult
from xpdispatch.ops.types import QRResult
from xpdispatch.ops.types import SlogdetResult
from xpdispatch.ops.types import SVDResult

_Array: TypeAlias = npt.NDArray[Any]
_DType: TypeAlias = np.dtype[Any] | type

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vector_norm",
]

def cholesky(x: _Array, /, *, upper: builtins.bool = False) -> _Array:
    """Return the lower triangular `L` with `L @ conj(L).mT == x`, or `conj(L).mT` if `upper`."""

def cond(x: Any, p: float | str | None=None) -> _Array:
    """Return the condition number in the norm `p`, by default 2. A singular matrix's is inf."""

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

def lstsq(a: Any, b: Any, rcond: float | None=None) -> tuple[_Array, _Array, _Array, _Array]:
    """Return the shortest `x` that brings `a @ x` nearest to `b`, with three diagnostics.

    They are the squared residuals (empty unless `a` is tall and of full rank), the rank and the
    singular values. Those up to `rcond` times the largest count as zero.
    """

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

def multi_dot(arrays: Sequence[Any]) -> _Array:
    """Multiply a chain of matrices in the cheapest order. The first and last may be vectors."""

def norm(x: Any, ord: float | str | None=None, axis: int | tuple[int, ...] | None=None, keepdims: builtins.bool=False) -> _Array:
    """Return the `vector_norm` over one axis or the `matrix_norm` over two; by default over all."""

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

def solve_triangular(a: Any, b: Any, trans: int | str=0, lower: builtins.bool=False, unit_diagonal: builtins.bool=False, overwrite_b: builtins.bool=False, check_finite: builtins.bool=True) -> _Array:
    """Return `x` with `a @ x == b`, reading only the upper triangle of `a`, or the `lower`.

    `trans` "T" (1) takes its transpose, and "C" (2) its adjoint. `b` is never overwritten.
    """

def svd(x: _Array, /, *, full_matrices: builtins.bool = True) -> SVDResult:
    """Factor `x` into `U`, descending singular values `S`, and `Vh`."""

def svdvals(x: _Array, /) -> _Array:
    """Return the singular values in descending order."""

def tensordot(
    x1: _Array, x2: _Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> _Array:
    """Sum products over pairs of axes: those listed, or the last of `x1` and first of `x2`."""

def tensorinv(a: Any, ind: int=2) -> _Array:
    """Return the inverse for `tensordot` over `ind` axes."""

def tensorsolve(a: Any, b: Any, axes: Sequence[int] | None=None) -> _Array:
    """Return `x` with `tensordot(a, x, x.ndim) == b`, after moving `axes` of `a` to its end."""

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
