"""The factorisations of the `linalg` extension. The core makes the rest of it from them."""

from __future__ import annotations

import functools
import typing
from collections.abc import Callable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from xpdispatch.backends.opencl.dtypes import (
    FLOAT64,
    INT64,
    DType,
    dtype_kind,
    part_dtype,
    working_dtype,
)
from xpdispatch.backends.opencl.engine.calls import call
from xpdispatch.backends.opencl.engine.faults import raise_first
from xpdispatch.backends.opencl.engine.streams import stream_to
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.node import stored
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.ops import table
from xpdispatch.backends.opencl.ops.arguments import as_arrays, available, cast
from xpdispatch.backends.opencl.ops.calls import strided
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.runtime import Buffer
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import OPS, broadcast_shapes, promoted_dtype

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.linalg import blocks, householder, triangular
    from xpdispatch.backends.opencl.kernels.linalg.blocks import Block
else:
    blocks = on_first_use("linalg.blocks")
    householder = on_first_use("linalg.householder")
    triangular = on_first_use("linalg.triangular")

F = TypeVar("F", bound=Callable[..., Array])

_SINGULAR = "Singular matrix. For a least-squares answer, use linalg.pinv."
_INDEFINITE = "Matrix is not positive definite. If it nearly is, add a little to its diagonal."


class Matrices(NamedTuple):
    """A result that the kernels take as a `Block`."""

    shape: Shape


class Numbers(NamedTuple):
    """A result that they take as a buffer."""

    shape: Shape
    is_real: bool = True


def _result_dtype(*arrays: Array) -> DType:
    dtypes = (x.dtype if dtype_kind(x.dtype) in "fc" else FLOAT64 for x in arrays)
    return available(arrays[0]._context, promoted_dtype(*dtypes))


def _can_widen(*arrays: Array) -> bool:
    """Whether a call is in single precision, on a device that has double."""
    return arrays[0]._context.fp64 and part_dtype(_result_dtype(*arrays)) != FLOAT64


def _as_stack(x: Array) -> Array:
    stack: Array = x if x.ndim <= 3 else table.xp.reshape(x, (prod(x.shape[:-2]), *x.shape[-2:]))
    return stack


def _block(stream: Any, given: Placed) -> Block:
    *batch, rows, columns = given.shape
    outer, row, column = (0, *given.strides)[-3:]
    shape, strides = (prod(batch), 1, rows, columns), (outer, 0, row, column)
    return blocks.Block(stream, given.dtype, given.buffer, given.offset, shape, strides)


def run_kernels(
    op_name: str,
    kernels: Callable[..., object],
    arrays: Sequence[Array],
    results: Sequence[Matrices | Numbers],
    problem: str = "",
) -> list[Array]:
    """Return the results of `kernels`, which takes a block for each array and then the results.

    If the call can have a `problem`, it last takes a flag by which a kernel makes the call fail.
    """
    context, dtype = arrays[0]._context, _result_dtype(*arrays)
    working = working_dtype(dtype)
    inputs = [strided(_as_stack(cast(x, working))) for x in arrays]
    flags = [stored(stream_to(context).constant(bytes(16)), (2,), INT64)] if problem else []

    def family(stream: Any, *given: Any) -> None:
        matrices = [_block(stream, each) for each in given[: len(inputs)]]
        outputs = [*given[-len(results) :]]
        for i, each in enumerate(results):
            if isinstance(each, Matrices):
                *batch, rows, columns = each.shape
                outputs[i] = blocks.dense_block(
                    stream, working, outputs[i], (prod(batch), 1, rows, columns)
                )
        kernels(*matrices, *outputs, *(flag.buffer for flag in flags))

    real = part_dtype(working)
    wanted = [
        (each.shape, real if getattr(each, "is_real", False) else working) for each in results
    ]
    nodes = call(context, family, [*inputs, *flags], wanted)
    # Raising now costs a wait, but callers catch LinAlgError around the call to fall back.
    if any(Array._of(context, flag).tolist()[0] for flag in flags):
        if nodes[0].faults is not None:
            raise_first(context, nodes[0].faults)  # An input that failed holds meaningless values.
        raise np.linalg.LinAlgError(f"{op_name}: {problem}")
    found = [Array._of(context, node) for node in nodes]
    return found if dtype == working else [cast(result, dtype) for result in found]


def _check_matrices(op_name: str, x: Array, *, square: bool, name: str = "x") -> None:
    if x.ndim < 2 or (square and x.shape[-1] != x.shape[-2]):
        raise np.linalg.LinAlgError(
            f"{op_name}: {name} has shape {x.shape}, but must be "
            f"(..., M, {'M' if square else 'N'})."
        )


def as_matrices(op_name: str, x: Array, *, square: bool = True) -> Array:
    """Return an op's one argument, having checked it."""
    (x,) = as_arrays(op_name, x)
    _check_matrices(op_name, x, square=square)
    return x


def _trying_double(op: F) -> F:
    """Repeat a single-precision call that fails in double, which NumPy uses from the start."""

    @functools.wraps(op)
    def patient(*given: Any, **options: Any) -> Array:
        try:
            return op(*given, **options)
        except np.linalg.LinAlgError:
            arrays = as_arrays(f"linalg.{op.__name__}", *given)
            if not _can_widen(*arrays):
                raise
        dtype = _result_dtype(*arrays)
        double = np.result_type(dtype, FLOAT64)
        return cast(op(*(cast(x, double) for x in arrays), **options), dtype)

    return typing.cast(F, patient)


@implements("linalg.cholesky")
@_trying_double
def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    x = as_matrices("linalg.cholesky", x)
    kernels = functools.partial(triangular.cholesky, upper=upper)
    return run_kernels("linalg.cholesky", kernels, [x], [Matrices(x.shape)], _INDEFINITE)[0]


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

    def kernels(a: Block, b: Block, result: Block, flag: Buffer) -> None:
        triangular.lu(a, flag, can_widen=_can_widen(x1, x2)).solve(b, result)

    solution = _solution("linalg.solve", kernels, x1, x2[:, None] if x2.ndim == 1 else x2)
    return solution[..., 0] if x2.ndim == 1 else solution


@implements("_substituted")
def _substituted(upper: Array, b: Array) -> Array:
    return _solution("linalg.solve_triangular", triangular.solve_upper, upper, b)


def _solution(op_name: str, kernels: Callable[..., None], x1: Array, x2: Array) -> Array:
    """Return what `kernels` solves for, which gets right-hand sides for the whole batch."""
    batch = broadcast_shapes(op_name, x1.shape[:-2], x2.shape[:-2])

    def unless_empty(a: Block, b: Block, result: Block, flag: Buffer) -> None:
        if result.matrices:
            kernels(a, b.repeated(result.matrices), result, flag)

    arrays, result = [_for_batch(x, batch) for x in (x1, x2)], Matrices((*batch, *x2.shape[-2:]))
    return run_kernels(op_name, unless_empty, arrays, [result], _SINGULAR)[0]


def _for_batch(x: Array, batch: Shape) -> Array:
    """Broadcast matrices to a batch, but leave a single one: it need only be factored once."""
    if prod(x.shape[:-2]) == 1 or x.shape[:-2] == batch:
        return x
    repeated: Array = table.xp.broadcast_to(x, batch + x.shape[-2:])
    return repeated


@implements("linalg.inv")
@_trying_double
def inv(x: Array, /) -> Array:
    def kernels(a: Block, result: Block, flag: Buffer) -> None:
        triangular.lu(a, flag, can_widen=_can_widen(x)).solve(blocks.nothing(a), result)

    x = as_matrices("linalg.inv", x)
    return run_kernels("linalg.inv", kernels, [x], [Matrices(x.shape)], _SINGULAR)[0]


def _determinant(a: Block, *results: Buffer) -> None:
    triangular.lu(a).determinant(*results)


@implements("linalg.det")
def det(x: Array, /) -> Array:
    x = as_matrices("linalg.det", x)
    return run_kernels("linalg.det", _determinant, [x], [Numbers(x.shape[:-2], is_real=False)])[0]


@implements("linalg.slogdet")
def slogdet(x: Array, /) -> tuple[Array, ...]:
    x = as_matrices("linalg.slogdet", x)
    results = [Numbers(x.shape[:-2], is_real=False), Numbers(x.shape[:-2])]
    return OPS["linalg.slogdet"].named_tuple(
        *run_kernels("linalg.slogdet", _determinant, [x], results)
    )


@implements("linalg.qr")
def qr(x: Array, /, *, mode: str = "reduced") -> tuple[Array, ...]:
    if mode not in ("reduced", "complete"):
        raise ValueError(f"linalg.qr: mode is {mode!r}, but must be 'reduced' or 'complete'.")
    x = as_matrices("linalg.qr", x, square=False)
    *batch, rows, columns = x.shape
    least = min(rows, columns)
    k = least if mode == "reduced" else rows

    def kernels(a: Block, q: Block, r: Block) -> None:
        factors = householder.factor(a, r.cut(slice(least)), is_complete=k > least)
        factors.times(blocks.nothing(a), q)
        blocks.copy(r.cut(slice(least, None)), blocks.nothing(a))

    results = [Matrices((*batch, rows, k)), Matrices((*batch, k, columns))]
    return OPS["linalg.qr"].named_tuple(*run_kernels("linalg.qr", kernels, [x], results))


@implements("_reflections")
def _reflections(a: Array) -> tuple[Array, ...]:
    def kernels(x: Block, v: Block, taus: Block, r: Block) -> None:
        q = householder.reflections(x, r)
        blocks.copy(v, q.vectors)
        blocks.copy(taus, q.taus)

    *batch, rows, columns = a.shape
    k = min(rows, columns)
    results = [Matrices((*batch, *shape)) for shape in ((rows, k), (1, k), (k, columns))]
    v, taus, r = run_kernels("linalg.qr", kernels, [a], results)
    return v, taus[..., 0, :], r
