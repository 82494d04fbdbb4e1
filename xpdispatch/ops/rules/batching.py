"""How ops run on a whole batch at once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from xpdispatch.ops.checks import (
    as_integers,
    broadcast_shapes,
    matmul_shape,
    normalize_axes,
    normalize_axis,
)
from xpdispatch.ops.declaration import Function
from xpdispatch.ops.decompositions.support import (
    as_matrices,
    device_of,
    flattened,
    is_scalar,
    replaced,
)
from xpdispatch.ops.geometry import conv_geometry
from xpdispatch.ops.indexing.keys import extra_axes, in_c_order, parse_key
from xpdispatch.ops.rules.shapes import adds_slices
from xpdispatch.ops.rules.table import GETITEM, Batch, batching, is_basic, sliced
from xpdispatch.ops.table import OPS
from xpdispatch.ops.types import Array, Namespace


def _first(*operands: Any) -> Batch:
    return next(x for x in operands if type(x) is Batch)


def _shape(x: Any) -> tuple[int, ...]:
    if is_scalar(x):  # NumPy would read its value, and `compile` would record each one anew.
        return ()
    return tuple(x.shape) if hasattr(x, "shape") else np.shape(x)


def _stacked(xp: Namespace, *operands: Any) -> list[Array]:
    """Return each operand with a batch axis, along which one that had none is repeated."""
    batch = _first(*operands)
    return [
        x.array
        if type(x) is Batch
        else xp.broadcast_to(
            xp.asarray(x, device=device_of(batch.array)), (batch.count, *_shape(x))
        )
        for x in operands
    ]


def _with_rank(xp: Namespace, x: Any, rank: int) -> Any:
    """Return an operand that broadcasts against a batch of examples of this rank."""
    if type(x) is not Batch:
        return x
    if x.ndim == rank:
        return x.array
    return xp.reshape(x.array, (x.count, *[1] * (rank - x.ndim), *x.shape))


def _shifted(op: Function, axis: Any, x: Batch) -> tuple[int, ...]:
    return tuple([each + 1 for each in normalize_axes(op.__name__, axis, x.ndim)])


def _lane(op: Function, axis: Any, x: Any) -> int:
    return normalize_axis(op.__name__, axis, x.ndim) + 1


def _flat(xp: Namespace, x: Batch) -> Batch:
    return Batch(xp.reshape(x.array, (x.count, math.prod(x.shape))))


_ELEMENTWISE = " ".join(name for name, op in OPS.items() if op.is_elementwise)


@batching(f"{_ELEMENTWISE} where")
def elementwise(op: Function, xp: Namespace, *operands: Any, **bounds: Any) -> Array:
    rank = len(broadcast_shapes(op.__name__, *map(_shape, (*operands, *bounds.values()))))
    return op(*[_with_rank(xp, x, rank) for x in operands], **bounds)


@batching(
    """astype _positions cbrt nn.gelu nn.relu nn.sigmoid nn.silu special.digamma special.entr
    special.erf special.erfc special.erfinv special.expit special.gamma special.gammaln
    special.logit special.ndtr special.ndtri"""
)
def unary(op: Function, xp: Namespace, x: Batch, *args: Any, **options: Any) -> Array:
    return op(x.array, *args, **options)


@batching("all any max mean min prod std sum var nn.logsumexp")
def reduction(op: Function, xp: Namespace, x: Batch, axis: Any = None, **options: Any) -> Array:
    return op(x.array, axis=_shifted(op, axis, x), **options)


@batching("nn.softmax nn.log_softmax")
def softmax(op: Function, xp: Namespace, x: Batch, axis: Any = -1) -> Array:
    return op(x.array, axis=_shifted(op, axis, x))


@batching("argmax argmin")
def arg_extreme(
    op: Function, xp: Namespace, x: Batch, *, axis: int | None = None, keepdims: bool = False
) -> Array:
    if axis is not None:
        return op(x.array, axis=_lane(op, axis, x), keepdims=keepdims)
    found = op(_flat(xp, x).array, axis=1)
    return xp.reshape(found, (x.count, *[1] * x.ndim)) if keepdims else found


@batching("argsort sort fft.fft fft.ifft fft.irfft fft.rfft")
def along_lanes(op: Function, xp: Namespace, x: Batch, *, axis: Any = -1, **options: Any) -> Array:
    if axis is None:
        x, axis = _flat(xp, x), 0
    return op(x.array, axis=_lane(op, axis, x), **options)


@batching("cumulative_prod cumulative_sum")
def scan(op: Function, xp: Namespace, x: Batch, *, axis: Any = None, **options: Any) -> Array:
    if axis is None and x.ndim > 1:
        raise ValueError(f"{op.__name__}: x has shape {x.shape}, so it needs an axis.")
    x = x if x.ndim else _flat(xp, x)
    return op(x.array, axis=_lane(op, axis or 0, x), **options)


@batching("reshape")
def reshape(op: Function, xp: Namespace, x: Batch, shape: Any, *, copy: Any = None) -> Array:
    sizes = np.broadcast_to(0, x.shape).reshape(as_integers("reshape", "shape", shape)).shape
    return op(x.array, (x.count, *sizes))


@batching("permute_dims")
def permute_dims(op: Function, xp: Namespace, x: Batch, axes: Sequence[int]) -> Array:
    return op(x.array, (0, *_shifted(op, axes, x)))


@batching("broadcast_to")
def broadcast_to(op: Function, xp: Namespace, x: Batch, shape: Any) -> Array:
    shape = as_integers("broadcast_to", "shape", shape)
    if broadcast_shapes("broadcast_to", x.shape, shape) != shape:
        raise ValueError(f"broadcast_to: cannot broadcast the shape {x.shape} to {shape}.")
    return op(_with_rank(xp, x, len(shape)), (x.count, *shape))


@batching("concat")
def concat(op: Function, xp: Namespace, arrays: Sequence[Any], *, axis: int | None = 0) -> Array:
    pieces = [*map(Batch, _stacked(xp, *arrays))]
    if axis is None:
        pieces, axis = [_flat(xp, x) for x in pieces], 0
    return op([x.array for x in pieces], axis=_lane(op, axis, pieces[0]))


def _for_each(x: Any, key: Any) -> tuple[tuple[Any, ...], tuple[int, ...]]:
    """Check a key with no arrays on one example. Return the batch's key, and the shape selected."""
    items = key if isinstance(key, tuple) else (key,)
    return (slice(None), *items), parse_key("index", in_c_order(x.shape), items).rest.shape


@batching(GETITEM)
def getitem(op: Function, xp: Namespace, x: Any, key: tuple[Any, ...]) -> Array:
    if not is_basic(key):
        return NotImplemented
    return sliced(xp, x.array, _for_each(x, key)[0])


@batching("_updated")
def updated(op: Function, xp: Namespace, x: Any, key: Any, values: Any, how: str) -> Array:
    if not is_basic(key) or isinstance(values, list | tuple):
        return NotImplemented
    whole_key, shape = _for_each(x, key)
    extra = extra_axes(_shape(values), shape)
    if type(values) is not Batch:
        return op(x.array, whole_key, values, how)
    target, _ = _stacked(xp, x, values)
    values = Batch(xp.reshape(values.array, (values.count, *values.shape[extra:])))
    return op(target, whole_key, _with_rank(xp, values, len(shape)), how)


@batching("_with_block")
def with_block(op: Function, xp: Namespace, x: Any, slices: Any, values: Any) -> Array:
    return updated(xp._updated, xp, x, slices, values, "set")


@batching("_with_rows")
def with_rows(op: Function, xp: Namespace, x: Any, positions: Any, rows: Any) -> Array:
    tables, _, blocks = _stacked(xp, x, positions, rows)
    joined = _joined_positions(xp, op, positions, tables, 0)
    return xp.reshape(op(_joined(xp, tables), joined, _joined(xp, blocks)), tables.shape)


def _joined(xp: Namespace, x: Array, axis: int = 0) -> Array:
    """Join the examples of a batch along one of their axes."""
    count, *shape = x.shape
    return xp.reshape(xp.moveaxis(x, 0, axis), replaced(shape, axis, count * shape[axis]))


def _parted(xp: Namespace, x: Array, count: int, size: int, axis: int = 0) -> Array:
    """Undo `_joined`, for examples that have this size on that axis."""
    return xp.moveaxis(xp.reshape(x, replaced(x.shape, axis, count, size)), axis, 0)


def _joined_positions(xp: Namespace, op: Function, indices: Any, x: Array, axis: int) -> Array:
    """Return where each example's indices lie once `x` is joined. None may reach a neighbour."""
    count, size = x.shape[0], x.shape[axis + 1]
    own = _flat(xp, indices).array if type(indices) is Batch else flattened(xp, indices)
    own = xp._positions(own, size, op.__name__, axis)
    starts = xp.arange(count, dtype=own.dtype, device=device_of(own)) * size
    return flattened(xp, starts[:, None] + own)


@batching("take")
def take(op: Function, xp: Namespace, x: Any, indices: Any, *, axis: int | None = None) -> Array:
    if axis is None:
        x, axis = _flat(xp, x) if type(x) is Batch else flattened(xp, x), 0
    axis, batch = _lane(op, axis, x) - 1, _first(x, indices)
    if type(indices) is not Batch:
        indices = xp.asarray(indices, device=device_of(x.array))
        taken = op(x.array, flattened(xp, indices), axis=axis + 1)
    else:
        if type(x) is Batch:
            rows = _joined_positions(xp, op, indices, x.array, axis)
            taken = op(_joined(xp, x.array, axis), rows, axis=axis)
        else:
            taken = op(x, flattened(xp, indices.array), axis=axis)
        taken = _parted(xp, taken, batch.count, math.prod(indices.shape), axis)
    return xp.reshape(taken, (batch.count, *replaced(x.shape, axis, *indices.shape)))


@batching("take_along_axis")
def take_along_axis(op: Function, xp: Namespace, x: Any, indices: Any, *, axis: int = -1) -> Array:
    return op(*_stacked(xp, x, indices), axis=_lane(op, axis, x))


@batching("nn.scatter_add")
def scatter_add(op: Function, xp: Namespace, x: Any, axis: int, index: Any, source: Any) -> Array:
    if not adds_slices(x, axis, index, source):
        return NotImplemented
    axis, (tables, _, slices) = _lane(op, axis, x) - 1, _stacked(xp, x, index, source)
    if type(index) is not Batch:
        return op(tables, axis + 1, index, slices)
    slices = xp.reshape(slices, replaced(tables.shape, axis + 1, math.prod(index.shape)))
    rows = _joined_positions(xp, op, index, tables, axis)
    sums = op(_joined(xp, tables, axis), axis, rows, _joined(xp, slices, axis))
    return _parted(xp, sums, index.count, x.shape[axis], axis)


@batching("searchsorted")
def searchsorted(op: Function, xp: Namespace, x1: Any, x2: Any, **options: Any) -> Array:
    if type(x1) is Batch or type(options.get("sorter")) is Batch:
        return NotImplemented
    return op(x1, x2.array, **options)


def _as_matrix(xp: Namespace, x: Any, key: tuple[Any, ...]) -> Any:
    if x.ndim != 1:
        return x
    return Batch(x.array[(slice(None), *key)]) if type(x) is Batch else x[key]


@batching("matmul")
def matmul(op: Function, xp: Namespace, x1: Any, x2: Any) -> Array:
    matmul_shape("matmul", tuple(x1.shape), tuple(x2.shape))
    # A batch of vectors is a matrix, and one product is quicker than many thin ones.
    if type(x2) is not Batch and x2.ndim <= 2:
        return op(x1.array, x2)
    if type(x1) is not Batch and x1.ndim <= 2 and x2.ndim == 1:
        return op(x2.array, xp.matrix_transpose(x1) if x1.ndim == 2 else x1)
    left, right = _as_matrix(xp, x1, (None, slice(None))), _as_matrix(xp, x2, (slice(None), None))
    rank = max(left.ndim, right.ndim)
    product = op(_with_rank(xp, left, rank), _with_rank(xp, right, rank))
    product = product[..., 0, :] if x1.ndim == 1 else product
    return product[..., 0] if x2.ndim == 1 else product


@batching("linalg.solve")
def solve(op: Function, xp: Namespace, x1: Any, x2: Any) -> Array:
    as_matrices(xp, "linalg.solve", x1, square=True)
    if type(x1) is not Batch and x1.ndim == 2 and x2.ndim == 1:  # One factorisation serves all.
        return xp.matrix_transpose(op(x1, xp.matrix_transpose(x2.array)))
    right = _as_matrix(xp, x2, (slice(None), None))
    rank = max(x1.ndim, right.ndim)
    solution = op(_with_rank(xp, x1, rank), _with_rank(xp, right, rank))
    return solution[..., 0] if x2.ndim == 1 else solution


@batching(
    """linalg.cholesky linalg.det linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh linalg.inv
    linalg.pinv linalg.qr linalg.slogdet linalg.svd linalg.svdvals"""
)
def on_matrices(op: Function, xp: Namespace, x: Any, **options: Any) -> Any:
    if hasattr(options.get("rtol"), "shape"):
        return NotImplemented
    return op(as_matrices(xp, f"linalg.{op.__name__}", x).array, **options)


@batching("nn.avg_pool nn.max_pool")
def pool(op: Function, xp: Namespace, x: Batch, size: Any, **options: Any) -> Array:
    return _parted(xp, op(_joined(xp, x.array), size, **options), x.count, x.shape[0])


@batching("nn.avg_pool_grad nn.max_pool_grad")
def pool_grad(op: Function, xp: Namespace, grad: Any, x: Any, size: Any, **options: Any) -> Array:
    result = op(*[_joined(xp, each) for each in _stacked(xp, grad, x)], size, **options)
    return _parted(xp, result, _first(grad, x).count, x.shape[0])


@batching("nn._attention nn._attention_grad")
def attention(op: Function, xp: Namespace, *args: Any) -> Any:
    *operands, is_causal, scale = args
    stacked = iter(_stacked(xp, *[x for x in operands if x is not None]))
    return op(*[None if x is None else next(stacked) for x in operands], is_causal, scale)


# Examples that share weights join on the axis of samples. Others each become groups of channels.


def _grouped(count: int, options: dict[str, Any]) -> dict[str, Any]:
    return {**options, "groups": count * options.get("groups", 1)}


def _check_conv(op: Function, x_shape: Any, w_shape: Any, options: dict[str, Any]) -> None:
    defaults = {"stride": 1, "padding": 0, "dilation": 1, "groups": 1}
    conv_geometry(f"nn.{op.__name__}", x_shape, w_shape, **(defaults | options))


@batching("nn.conv")
def conv(op: Function, xp: Namespace, x: Any, w: Any, **options: Any) -> Array:
    _check_conv(op, x.shape, w.shape, options)
    if type(w) is not Batch:
        return _parted(xp, op(_joined(xp, x.array), w, **options), x.count, x.shape[0])
    images, kernels = _stacked(xp, x, w)
    result = op(_joined(xp, images, 1), _joined(xp, kernels), **_grouped(w.count, options))
    return _parted(xp, result, w.count, w.shape[0], 1)


@batching("nn.conv_grad_input")
def conv_grad_input(
    op: Function, xp: Namespace, grad: Any, w: Any, shape: Sequence[int], **options: Any
) -> Array:
    _check_conv(op, shape, w.shape, options)
    count, axis = _first(grad, w).count, int(type(w) is Batch)
    grads, kernels = _stacked(xp, grad, w)
    if axis:
        w, options = _joined(xp, kernels), _grouped(count, options)
    result = op(_joined(xp, grads, axis), w, replaced(shape, axis, count * shape[axis]), **options)
    return _parted(xp, result, count, shape[axis], axis)


@batching("nn.conv_grad_weight")
def conv_grad_weight(
    op: Function, xp: Namespace, grad: Any, x: Any, shape: Sequence[int], **options: Any
) -> Array:
    _check_conv(op, x.shape, shape, options)
    count, joined = _first(grad, x).count, [_joined(xp, each, 1) for each in _stacked(xp, grad, x)]
    result = op(*joined, (count * shape[0], *shape[1:]), **_grouped(count, options))
    return _parted(xp, result, count, shape[0])
