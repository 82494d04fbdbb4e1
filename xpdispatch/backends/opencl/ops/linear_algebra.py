"""The matrix product."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import Any

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.eager import (
    dense,
    new_array,
    product_input,
    record_product,
    strided,
)
from xpdispatch.backends.opencl.engine.pending import record, relieve
from xpdispatch.backends.opencl.graph.layout import contiguous_strides
from xpdispatch.backends.opencl.graph.node import PRODUCT
from xpdispatch.backends.opencl.kernels.gemm_layout import CACHED_PRODUCTS, Ints, matmul_product
from xpdispatch.backends.opencl.ops import table
from xpdispatch.backends.opencl.ops.arguments import as_arrays, cast, promote
from xpdispatch.backends.opencl.ops.elementwise import make_complex
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.sizes import check_room
from xpdispatch.plugin import matmul_shape, requested_precision


@implements("matmul")
def matmul(x1: Array, x2: Array, /) -> Array:
    if not (type(x1) is type(x2) is Array and x1._context is x2._context):
        x1, x2 = as_arrays("matmul", x1, x2)
    context, dtype = x1._context, x1._dtype
    strides1 = None if x1._node else x1._layout[1]
    strides2 = None if x2._node else x2._layout[1]
    level = requested_precision()
    op = _plain_op(context, level, dtype, x1._shape, strides1, x2._shape, strides2)
    is_exported = (strides1 and x1._storage.is_exported) or (strides2 and x2._storage.is_exported)
    if op is None or dtype is not x2._dtype or is_exported:
        return _any_product(x1, x2)
    args = product_input(x1), product_input(x2)
    relieve(context)
    return Array._of(context, record(context, op, args, op[2], dtype))


@lru_cache(CACHED_PRODUCTS)
def _plain_op(
    context: Context,
    level: str,
    dtype: DType,
    shape1: Ints,
    strides1: Ints | None,
    shape2: Ints,
    strides2: Ints | None,
) -> tuple[Any, ...] | None:
    """Return the node op for two real matrices, as loops multiply. None is C order's strides."""
    shape = _shapes(shape1, shape2)[0]
    if not len(shape1) == len(shape2) == 2 or 0 in shape or dtype.kind == "c":
        return None
    check_room("matmul", context, shape, dtype.itemsize)
    first, second = strides1 or contiguous_strides(shape1), strides2 or contiguous_strides(shape2)
    found = matmul_product(level, dtype, (), shape1, first, shape2, second)
    return None if found is None or found[1] else (PRODUCT, found[0], shape)


def _any_product(x1: Array, x2: Array) -> Array:
    shape, batch_shape, rows = _shapes(x1._shape, x2._shape)
    dtype = x1._dtype
    if dtype is not x2._dtype:
        dtype = promote("matmul", x1, x2)
        x1, x2 = cast(x1, dtype), cast(x2, dtype)
    if 0 in shape:
        return new_array(x1._context, shape, dtype)[0]
    if dtype.kind == "c":
        return complex_product(matmul, x1, x2)
    if rows:
        x1 = table.xp.reshape(x1, (rows, x1.shape[-1]))
        x2 = table.xp.reshape(x2, x2.shape[-2:])

    a, b, level = strided(x1), strided(x2), requested_precision()
    found = matmul_product(level, dtype, batch_shape, a.shape, a.strides, b.shape, b.strides)
    if found is None:
        # Too many batch axes. Those of dense operands merge into one.
        a, b = (dense(table.xp.broadcast_to(x, _stacked(x, batch_shape))) for x in (x1, x2))
        found = matmul_product(level, dtype, batch_shape, a.shape, a.strides, b.shape, b.strides)
        assert found is not None
    product, is_swapped = found
    return record_product(product, shape, *((b, a) if is_swapped else (a, b)))


@lru_cache(CACHED_PRODUCTS)
def _shapes(shape1: Ints, shape2: Ints) -> tuple[Ints, Ints, int]:
    """Return the result's shape, its batch axes, and 0 or the rows of `x1` seen as one matrix.

    A stack times a single matrix is one tall product, which fills tiles far better.
    """
    shape = matmul_shape("matmul", shape1, shape2)
    if len(shape1) > 2 and prod(shape2[:-2]) == 1:
        return shape, (), prod(shape1[:-1])
    return shape, shape[: max(len(shape1), len(shape2), 2) - 2], 0


def _stacked(x: Array, batch_shape: Ints) -> Ints:
    return x.shape if x.ndim == 1 else batch_shape + x.shape[-2:]


def complex_product(product: Callable[[Array, Array], Array], x1: Array, x2: Array) -> Array:
    """Return a bilinear `product` of two complex arrays, by four real ones."""
    xp = table.xp
    a, b, c, d = xp.real(x1), xp.imag(x1), xp.real(x2), xp.imag(x2)
    return make_complex(product(a, c) - product(b, d), product(a, d) + product(b, c))
