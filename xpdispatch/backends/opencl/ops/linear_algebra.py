"""The matrix product."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import prod

from xpdispatch.backends.opencl.dtypes import FLOAT16, FLOAT32
from xpdispatch.backends.opencl.graph.layout import contiguous_strides
from xpdispatch.backends.opencl.graph.node import Node
from xpdispatch.backends.opencl.graph.ops import VIEW
from xpdispatch.backends.opencl.kernels.gemm.layout import CACHED_PRODUCTS, Ints, matmul_product
from xpdispatch.backends.opencl.ops import table
from xpdispatch.backends.opencl.ops.arguments import as_arrays, cast, promote
from xpdispatch.backends.opencl.ops.calls import dense, record_product, strided, uninitialised
from xpdispatch.backends.opencl.ops.elementwise import make_complex
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import matmul_shape, requested_precision


@implements("matmul")
def matmul(x1: Array, x2: Array, /) -> Array:
    if not (type(x1) is type(x2) and isinstance(x1, Array) and x1._context is x2._context):
        x1, x2 = as_arrays("matmul", x1, x2)
    if len(x1._shape) == len(x2._shape) == 1:
        return _dot(x1, x2)
    shape, batch_shape, rows = _shapes(x1._shape, x2._shape)
    dtype = x1._dtype
    if dtype is not x2._dtype:
        dtype = promote("matmul", x1, x2)
        x1, x2 = cast(x1, dtype), cast(x2, dtype)
    if 0 in shape:
        return uninitialised(x1._context, shape, dtype)
    if dtype.kind == "c":
        return complex_product(matmul, x1, x2)
    if rows:
        x1 = table.xp.reshape(x1, (rows, x1.shape[-1]))
        x2 = table.xp.reshape(x2, x2.shape[-2:])

    a, b, level = strided(x1), strided(x2), requested_precision()
    found = matmul_product(level, dtype, batch_shape, a.shape, _strides(a), b.shape, _strides(b))
    if found is None:
        # Too many batch axes. Those of dense operands merge into one.
        a, b = (dense(table.xp.broadcast_to(x, _stacked(x, batch_shape))) for x in (x1, x2))
        found = matmul_product(
            level, dtype, batch_shape, a.shape, _strides(a), b.shape, _strides(b)
        )
        assert found is not None
    product, is_swapped = found
    return record_product(x1._context, product, shape, *((b, a) if is_swapped else (a, b)))


def _strides(node: Node) -> Ints:
    return node.geometry if node.op is VIEW else contiguous_strides(node.shape)


def _dot(x1: Array, x2: Array) -> Array:
    """Return the product of two vectors as a sum, which fuses with the work on both sides."""
    if x1._shape != x2._shape:
        matmul_shape("matmul", x1._shape, x2._shape)
    dtype = x1._dtype if x1._dtype is x2._dtype else promote("matmul", x1, x2)
    working = FLOAT32 if dtype == FLOAT16 else dtype
    terms = table.xp.multiply(cast(x1, working), cast(x2, working))
    return cast(table.xp.sum(terms, dtype=working), dtype)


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
    a, b, c, d = (part(x).copy() for x in (x1, x2) for part in (xp.real, xp.imag))
    return make_complex(product(a, c) - product(b, d), product(a, d) + product(b, c))
