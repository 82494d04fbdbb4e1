"""Attention and its gradients, as calls to kernels that never store the scores."""

from __future__ import annotations

from functools import cache
from math import prod
from typing import TYPE_CHECKING, Any, Final

from xpdispatch.backends.opencl.dtypes import BOOL, FLOAT32, DType
from xpdispatch.backends.opencl.engine.calls import call
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.ops import table
from xpdispatch.backends.opencl.ops.arguments import as_arrays, cast
from xpdispatch.backends.opencl.ops.calls import dense, strided
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.runtime.traits import Traits
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import may_decline

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.attention import launcher, tiles
else:
    launcher, tiles = on_first_use("attention.launcher"), on_first_use("attention.tiles")

_NAME: Final = "nn.scaled_dot_product_attention"

_MOST_AXES: Final = 5
"""The kernels' own: two of the batch, then heads, lines and elements."""

_MOST_LINES: Final = 1 << 30


@implements("nn._attention")
@may_decline
def attention(
    query: Array, key: Array, value: Array, mask: Array | None, is_causal: bool, scale: float, /
) -> Any:
    operands, scale = _operands(query, key, value, mask), float(scale)
    if (variant := _variant(operands)) is None:
        return NotImplemented
    count, rows = len(operands), operands[0]._shape[:-1]

    def run(stream: Any, *args: Any) -> None:
        launcher.forward(stream, variant, is_causal, scale, args[:count], args[count:])

    statistic = (*rows, 1), _summed(variant.dtype)
    results = [((*rows, variant.value_width), variant.dtype), statistic, statistic]
    return _called(run, [], operands, results)


@implements("nn._attention_grad")
@may_decline
def attention_grad(
    grad: Array,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    peak: Array,
    log_total: Array,
    centre: Array,
    is_causal: bool,
    scale: float,
    /,
) -> Any:
    operands, scale = _operands(query, key, value, mask), float(scale)
    if (variant := _variant(operands)) is None:
        return NotImplemented
    _, grad, *statistics = as_arrays(_NAME, operands[0], grad, peak, log_total, centre)
    count, dtype = 4 + len(operands), variant.dtype

    def run(stream: Any, *args: Any) -> None:
        launcher.backward(stream, variant, is_causal, scale, args[:count], args[count:])

    grad = _merged(cast(grad, dtype), grad._shape[:-3])
    # The gradient of a sum is one number, broadcast. Whole runs are much quicker to read.
    is_in_runs = grad._where().strides[-1] == 1
    inputs = [strided(grad) if is_in_runs else dense(grad)]
    inputs += [dense(cast(x, _summed(dtype))) for x in statistics]
    return _called(run, inputs, operands, [(x._shape, dtype) for x in operands[:3]])


def _summed(dtype: DType) -> DType:
    return FLOAT32 if dtype.itemsize < 4 else dtype


def _operands(query: Array, key: Array, value: Array, mask: Array | None) -> list[Array]:
    if mask is None:
        return list(as_arrays(_NAME, query, key, value))
    query, key, value, mask = as_arrays(_NAME, query, key, value, mask)
    is_readable = mask._dtype in (BOOL, query._dtype)
    return [query, key, value, mask if is_readable else cast(mask, _summed(query._dtype))]


def _variant(operands: list[Array]) -> tiles.Variant | None:
    """Return the kind of kernels for these operands, if there are any."""
    query, key, value, *mask = operands
    q, k, v = query._shape, key._shape, value._shape
    if 0 in q or 0 in v or max(prod(q[:-1]), prod(k[:-1])) > _MOST_LINES:
        return None
    mask_dtype, traits = mask[0]._dtype if mask else None, query._context.traits
    return _served(query._dtype, k[-1], v[-1], q[-3] // k[-3], mask_dtype, traits)


@cache
def _served(
    dtype: DType,
    key_width: int,
    value_width: int,
    share: int,
    mask: DType | None,
    traits: Traits,
) -> tiles.Variant | None:
    kinds = {None: tiles.NO_MASK, BOOL: tiles.BOOLS, dtype: tiles.LIKE_OPERANDS}
    masking = kinds.get(mask, tiles.LIKE_SUMS)
    is_scaled_first = masking > tiles.BOOLS
    variant = tiles.Variant(dtype, key_width, value_width, share, masking, is_scaled_first)
    # The last pass needs the most room.
    return variant if tiles.portable(variant._replace(pass_=tiles.OF_KEYS), traits) else None


def _merged(x: Array, batch: Shape) -> Array:
    """Return an operand with no more axes than the kernels have."""
    if len(x._shape) <= _MOST_AXES:
        return x
    last = x._shape[-3:]
    merged: Array = table.xp.reshape(table.xp.broadcast_to(x, batch + last), (-1, *last))
    return merged


def _called(
    family: Any, inputs: list[Any], operands: list[Array], results: list[tuple[Shape, DType]]
) -> tuple[Array, ...]:
    context, batch = operands[0]._context, operands[0]._shape[:-3]
    inputs = inputs + [strided(_merged(x, batch)) for x in operands]
    return tuple([Array._of(context, node) for node in call(context, family, inputs, results)])
