"""The factorisations of the `linalg` extension. The core makes the rest of it from them."""

from __future__ import annotations

import functools
import typing
from collections.abc import Callable
from math import prod
from typing import Any, TypeVar

import numpy as np

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.dtypes import FLOAT16, FLOAT32, FLOAT64, DType, part_dtype
from xpdispatch.backends.opencl.eager import Operand, new_array, strided
from xpdispatch.backends.opencl.engine.faults import Flag, raise_first
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.kernels import linalg_householder, linalg_jacobi, linalg_triangular
from xpdispatch.backends.opencl.kernels.linalg_blocks import (
    MAX_JACOBI_ORDER,
    Block,
    copy,
    dense_block,
    nothing,
)
from xpdispatch.backends.opencl.ops import table
from xpdispatch.backends.opencl.ops.arguments import as_arrays, available, cast
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.runtime import Buffer
from xpdispatch.plugin import (
    OPS,
    broadcast_shapes,
    may_decline,
)

F = TypeVar("F", bound=Callable[..., Array])

_SINGULAR = "Singular matrix. For a least-squares answer, use linalg.pinv."
_INDEFINITE = "Matrix is not positive definite. If it nearly is, add a little to its diagonal."
_NO_CONVERGENCE = "SVD did not converge. Check x for NaN or infinity with xp.isfinite."


class _Call:
    """One call of an op: turns its arrays into blocks, and blocks into its results."""

    def __init__(self, op_name: str, *arrays: Array) -> None:
        self._op_name = op_name
        self._context = context = arrays[0]._context
        dtypes = (x.dtype if x.dtype.kind in "fc" else FLOAT64 for x in arrays)
        self.dtype = available(context, np.result_type(*dtypes))
        self._working = FLOAT32 if self.dtype == FLOAT16 else self.dtype
        self._sources: list[Operand] = []
        self._results: list[Array] = []
        self._flag: Flag | None = None

    @property
    def can_widen(self) -> bool:
        """Whether the call is in single precision, on a device that has double."""
        return self._context.fp64 and part_dtype(self._working) == FLOAT32

    def read(self, x: Array) -> Block:
        """Return an input's matrices."""
        x, (*batch, rows, columns) = cast(x, self._working), x.shape
        found = strided(x if x.ndim <= 3 else table.xp.reshape(x, (prod(batch), rows, columns)))
        self._sources.append(found)
        outer, row, column = (0, *found.strides)[-3:]
        shape, strides = (prod(batch), 1, rows, columns), (outer, 0, row, column)
        return Block(self._context, self._working, found.buffer, found.offset, shape, strides)

    def matrices(self, batch: Shape, rows: int, columns: int) -> Block:
        """Add a result. Every input must have been read."""
        buffer = self._result((*batch, rows, columns), self._working)
        return dense_block(self._context, self._working, buffer, (prod(batch), 1, rows, columns))

    def numbers(self, shape: Shape, *, is_real: bool) -> Buffer:
        """Add a result that is no matrix."""
        return self._result(shape, part_dtype(self._working) if is_real else self._working)

    def _result(self, shape: Shape, dtype: DType) -> Buffer:
        array, buffer = new_array(self._context, shape, dtype, *self._sources)
        self._results.append(array)
        return buffer

    def flag(self, problem: str) -> Buffer:
        """Return the buffer by which a kernel makes the call fail."""
        message = f"{self._op_name}: {problem}"
        self._flag = Flag(self._context, lambda _: np.linalg.LinAlgError(message))
        return self._flag.buffer

    def finish(self) -> list[Array]:
        """Return the results, in the order that they were added."""
        # Raising now costs a wait, but callers catch LinAlgError around the call to fall back.
        if self._flag is not None and (error := self._flag.error()) is not None:
            for source in self._sources:
                raise_first(source.faults)  # An input that failed holds meaningless values.
            raise error
        if any(each.storage is not None and each.storage.is_exported for each in self._sources):
            self._context.finish()
        if self.dtype == self._working:
            return self._results
        return [cast(result, self.dtype) for result in self._results]


def _check_matrices(op_name: str, x: Array, *, square: bool, name: str = "x") -> None:
    if x.ndim < 2 or (square and x.shape[-1] != x.shape[-2]):
        raise np.linalg.LinAlgError(
            f"{op_name}: {name} has shape {x.shape}, but must be "
            f"(..., M, {'M' if square else 'N'})."
        )


def _begin(op_name: str, x: Array, *, square: bool = True) -> tuple[_Call, Block, Shape]:
    """Return the call of an op on one array, its matrices and their batch axes."""
    (x,) = as_arrays(op_name, x)
    _check_matrices(op_name, x, square=square)
    call = _Call(op_name, x)
    return call, call.read(x), x.shape[:-2]


def _trying_double(op: F) -> F:
    """Repeat a single-precision call that fails in double, which NumPy uses from the start."""

    @functools.wraps(op)
    def patient(*given: Any, **options: Any) -> Array:
        try:
            return op(*given, **options)
        except np.linalg.LinAlgError:
            arrays = as_arrays(f"linalg.{op.__name__}", *given)
            call = _Call(op.__name__, *arrays)
            if not call.can_widen:
                raise
        double = np.result_type(call.dtype, FLOAT64)
        return cast(op(*(cast(x, double) for x in arrays), **options), call.dtype)

    return typing.cast(F, patient)


@implements("linalg.cholesky")
@_trying_double
def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    call, a, batch = _begin("linalg.cholesky", x)
    result = call.matrices(batch, a.rows, a.rows)
    linalg_triangular.cholesky(a, result, call.flag(_INDEFINITE), upper=upper)
    return call.finish()[0]


@implements("linalg.solve")
@_trying_double
def solve(x1: Array, x2: Array, /) -> Array:
    x1, x2 = as_arrays("linalg.solve", x1, x2)
    _check_matrices("linalg.solve", x1, square=True, name="x1")
    n = x1.shape[-1]
    if x2.ndim == 0 or x2.shape[-2:][0] != n:
        raise ValueError(
            f"linalg.solve: x1 has shape {x1.shape}, so x2 must be ({n},) or (..., {n}, K), "
            f"but is {x2.shape}. For a batch of vectors, pass x2[..., None]."
        )
    columns = x2[:, None] if x2.ndim == 1 else x2
    batch = broadcast_shapes("linalg.solve", x1.shape[:-2], columns.shape[:-2])
    call = _Call("linalg.solve", x1, x2)
    a, b = (call.read(_for_batch(x, batch)) for x in (x1, columns))
    result = call.matrices(batch, n, b.columns)
    if result.matrices:
        factors = linalg_triangular.lu(a, call.flag(_SINGULAR), can_widen=call.can_widen)
        factors.solve(b.repeated(result.matrices), result)
    (solution,) = call.finish()
    return solution[..., 0] if x2.ndim == 1 else solution


def _for_batch(x: Array, batch: Shape) -> Array:
    """Broadcast matrices to a batch, but leave a single one: it need only be factored once."""
    if prod(x.shape[:-2]) == 1 or x.shape[:-2] == batch:
        return x
    repeated: Array = table.xp.broadcast_to(x, batch + x.shape[-2:])
    return repeated


@implements("linalg.inv")
@_trying_double
def inv(x: Array, /) -> Array:
    call, a, batch = _begin("linalg.inv", x)
    factors = linalg_triangular.lu(a, call.flag(_SINGULAR), can_widen=call.can_widen)
    factors.solve(nothing(a), call.matrices(batch, a.rows, a.rows))
    return call.finish()[0]


@implements("linalg.det")
def det(x: Array, /) -> Array:
    call, a, batch = _begin("linalg.det", x)
    linalg_triangular.lu(a).determinant(call.numbers(batch, is_real=False))
    return call.finish()[0]


@implements("linalg.slogdet")
def slogdet(x: Array, /) -> tuple[Array, ...]:
    call, a, batch = _begin("linalg.slogdet", x)
    signs, logarithms = call.numbers(batch, is_real=False), call.numbers(batch, is_real=True)
    linalg_triangular.lu(a).determinant(signs, logarithms)
    return OPS["linalg.slogdet"].named_tuple(*call.finish())


@implements("linalg.qr")
def qr(x: Array, /, *, mode: str = "reduced") -> tuple[Array, ...]:
    if mode not in ("reduced", "complete"):
        raise ValueError(f"linalg.qr: mode is {mode!r}, but must be 'reduced' or 'complete'.")
    call, a, batch = _begin("linalg.qr", x, square=False)
    least = min(a.rows, a.columns)
    k = least if mode == "reduced" else a.rows
    q, r = call.matrices(batch, a.rows, k), call.matrices(batch, k, a.columns)
    linalg_householder.factor(a, r.cut(slice(least)), is_complete=k > least).times(nothing(a), q)
    copy(r.cut(slice(least, None)), nothing(a))
    return OPS["linalg.qr"].named_tuple(*call.finish())


def _is_too_large(x: Array, *, square: bool) -> bool:
    """Return whether valid input is beyond the Jacobi kernels."""
    if not isinstance(x, Array) or x.ndim < 2 or (square and x.shape[-1] != x.shape[-2]):
        return False
    return x.size > 0 and min(x.shape[-2:]) > MAX_JACOBI_ORDER


@implements("linalg.eigh")
@may_decline
def eigh(x: Array, /) -> Any:
    if _is_too_large(x, square=True):
        return NotImplemented
    call, a, batch = _begin("linalg.eigh", x)
    values = call.numbers((*batch, a.rows), is_real=True)
    linalg_jacobi.eigh(a, values, call.matrices(batch, a.rows, a.rows))
    return OPS["linalg.eigh"].named_tuple(*call.finish())


@implements("linalg.eigvalsh")
@may_decline
def eigvalsh(x: Array, /) -> Any:
    if _is_too_large(x, square=True):
        return NotImplemented
    call, a, batch = _begin("linalg.eigvalsh", x)
    linalg_jacobi.eigh(a, call.numbers((*batch, a.rows), is_real=True))
    return call.finish()[0]


@implements("linalg.svd")
@may_decline
def svd(x: Array, /, *, full_matrices: bool = True) -> Any:
    if _is_too_large(x, square=False):
        return NotImplemented
    call, a, batch = _begin("linalg.svd", x, square=False)
    k = min(a.rows, a.columns)
    u = call.matrices(batch, a.rows, a.rows if full_matrices else k)
    values = call.numbers((*batch, k), is_real=True)
    vh = call.matrices(batch, a.columns if full_matrices else k, a.columns)
    linalg_jacobi.svd(a, values, call.flag(_NO_CONVERGENCE), (u, vh))
    return OPS["linalg.svd"].named_tuple(*call.finish())


@implements("linalg.svdvals")
@may_decline
def svdvals(x: Array, /) -> Any:
    if _is_too_large(x, square=False):
        return NotImplemented
    call, a, batch = _begin("linalg.svdvals", x, square=False)
    values = call.numbers((*batch, min(a.rows, a.columns)), is_real=True)
    linalg_jacobi.svd(a, values, call.flag(_NO_CONVERGENCE))
    return call.finish()[0]
