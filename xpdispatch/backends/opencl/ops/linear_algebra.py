"""The matrix product."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import TYPE_CHECKING, Any, Final

from xpdispatch.backends.opencl.dtypes import FLOAT32, FLOAT64, DType, is_half, working_dtype
from xpdispatch.backends.opencl.engine.budget import record
from xpdispatch.backends.opencl.engine.evaluate import evaluate
from xpdispatch.backends.opencl.engine.steps.eager import is_small_product, multiplied
from xpdispatch.backends.opencl.engine.steps.forms import has_few_terms
from xpdispatch.backends.opencl.graph.family import Product
from xpdispatch.backends.opencl.graph.layout import Layout, contiguous_strides, reshaped
from xpdispatch.backends.opencl.graph.ops import Map, map_op, reduce_op
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.kernels.gemm import CACHED_PRODUCTS, Ints
from xpdispatch.backends.opencl.ops import table
from xpdispatch.backends.opencl.ops.arguments import as_arrays, cast, promote
from xpdispatch.backends.opencl.ops.calls import computed, record_product, uninitialised
from xpdispatch.backends.opencl.ops.elementwise import make_complex
from xpdispatch.backends.opencl.ops.manipulation import reshape
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.quick_steps import MATMUL
from xpdispatch.backends.opencl.state.sizes import check_room
from xpdispatch.plugin import matmul_shape, may_decline, requested_precision

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.gemm import layout as products
else:
    products = on_first_use("gemm.layout")

_SHORT_SUM: Final = 8
"""The terms up to which a complex product is quicker as one fused sum than as four GEMMs."""

_WORTH_FUSING: Final = 1 << 20
"""The elements of a matrix whose storing takes longer than a launch."""


@implements("matmul")
def matmul(x1: Array, x2: Array, /) -> Array:
    if not (type(x1) is type(x2) and isinstance(x1, Array) and x1._context is x2._context):
        x1, x2 = as_arrays("matmul", x1, x2)
    if x1._dtype is x2._dtype and (small := _small_product(x1, x2)) is not None:
        return small
    context, dtype, ranks = x1._context, x1._dtype, (len(x1._shape), len(x2._shape))
    if ranks[0] >= 2 == ranks[1] and dtype is x2._dtype and dtype.kind != "c":  # As in a layer.
        a, b = computed(x1), computed(x2)
        plain = _plain(
            context, requested_precision(), dtype, a.shape, a.geometry, b.shape, b.geometry
        )
        if plain is not None:
            return record_product(context, *plain, (a, b))
    if ranks == (1, 1):
        return _dot(x1, x2)
    if ranks in ((2, 1), (1, 2)) and dtype is x2._dtype and _is_better_fused(x1, x2):
        return _fused_matrix_vector(x1, x2)
    shape, batch_shape, rows = _shapes(x1._shape, x2._shape)
    if dtype is not x2._dtype:
        dtype = promote("matmul", x1, x2)
        if (fused := _with_half_matrix(x1, x2, dtype)) is not None:
            return reshape(fused, shape)
        return matmul(cast(x1, dtype), cast(x2, dtype))
    if 0 in shape:
        return uninitialised(context, shape, dtype)
    if dtype.kind == "c" and ranks == (2, 2) and x2._shape[0] <= _SHORT_SUM:
        total: Array = table.xp.sum(table.xp.multiply(x1[:, :, None], x2), axis=1)
        return total
    if dtype.kind == "c":
        return complex_product(matmul, x1, x2)
    if rows:
        x1 = table.xp.reshape(x1, (rows, x1.shape[-1]))
        x2 = table.xp.reshape(x2, x2.shape[-2:])

    a, b, level = computed(x1), computed(x2), requested_precision()
    found = products.matmul_product(
        level, dtype, batch_shape, a.shape, a.layout.strides, b.shape, b.layout.strides
    )
    if found is None:
        # Too many batch axes. Those of dense operands merge into one.
        a, b = (
            computed(table.xp.broadcast_to(x, _stacked(x, batch_shape)).copy()) for x in (x1, x2)
        )
        found = products.matmul_product(
            level, dtype, batch_shape, a.shape, a.layout.strides, b.shape, b.layout.strides
        )
        assert found is not None
    product, is_swapped = found
    check_room("matmul", context, shape, dtype.itemsize)
    return record_product(context, product, shape, (b, a) if is_swapped else (a, b))


@implements("dot")
@may_decline
def dot(a: Any, b: Any) -> Any:
    is_matmul = isinstance(a, Array) and type(b) is type(a) and a._shape and 0 < len(b._shape) < 3
    return matmul(a, b) if is_matmul and a._dtype is b._dtype else NotImplemented


def _small_product(x1: Array, x2: Array) -> Array | None:
    """Return a product that is a step of the shared launch, or None if it is too large."""
    context = x1._context
    if not has_few_terms(context, x1._shape, x2._shape):
        return None
    if isinstance(product := MATMUL[context, x1._dtype](x1, x2), Array):
        return product
    if not is_small_product(context, x1._dtype, x1._shape, x2._shape):
        return None
    node = multiplied(context, x1._read(), x2._read())
    return None if node is None else Array._of(context, node)


@lru_cache(CACHED_PRODUCTS)
def _plain(
    context: Context, level: str, dtype: DType, *layouts: Ints
) -> tuple[Product, Ints] | None:
    """Return the product of real rows and a matrix, given each one's shape and any strides."""
    shape1, strides1, shape2, strides2 = layouts
    shape = _shapes(shape1, shape2)[0]
    check_room("matmul", context, shape, dtype.itemsize)
    if 0 in shape or 0 in shape2:
        return None
    given = Layout(shape1, strides1 or contiguous_strides(shape1), 0)
    if (rows := reshaped(given, (prod(shape1[:-1]), shape1[-1]))) is None:
        return None
    second = strides2 or contiguous_strides(shape2)
    found = products.matmul_product(level, dtype, (), rows.shape, rows.strides, shape2, second)
    return None if found is None or found[1] else (found[0], shape)


def _dot(x1: Array, x2: Array) -> Array:
    """Return the product of two vectors as a sum, which fuses with the work on both sides."""
    if x1._shape != x2._shape:
        matmul_shape("matmul", x1._shape, x2._shape)
    dtype = x1._dtype if x1._dtype is x2._dtype else promote("matmul", x1, x2)
    working = working_dtype(dtype)
    terms = table.xp.multiply(cast(x1, working), cast(x2, working))
    if working.kind != "f" or x1._shape[0] < 2:
        return cast(table.xp.sum(terms, dtype=working), dtype)
    # A loop's lengths may all differ, and checking each costs more than the rest.
    total = record(x1._context, reduce_op("add", (0,)), (terms._read(),), (), working)
    return cast(Array._of(x1._context, total), dtype)


def _is_better_fused(x1: Array, x2: Array) -> bool:
    """Return whether the product of a matrix and a vector, in either order, is faster as a sum."""
    matrix, axis = (x1, 1) if len(x1._shape) == 2 else (x2, 0)
    node, dtype = matrix._node, matrix._dtype
    if x1._shape[-1] != x2._shape[0] or min(matrix._shape) < 1 or x2._shape[0] < 2:
        return False
    if dtype not in (FLOAT32, FLOAT64):
        return dtype.kind == "c"  # A GEMM would copy both parts, and then read each twice.
    is_on_gpu = matrix._context.traits.schedule == "gpu"
    if is_on_gpu and node is None and matrix.size < prod(matrix._storage.root.node.shape):
        return True  # A loop's slices may all differ in size, and a GEMM is prepared for each.
    if matrix.size < _WORTH_FUSING:
        return False
    if node is not None and node.buffer is None and type(node.op) is Map:
        return True  # A GEMM would store the matrix first.
    # Only a sum has a whole work-group read along each row.
    return is_on_gpu and computed(matrix).layout.strides[axis] == 1


def _with_half_matrix(x1: Array, x2: Array, dtype: DType) -> Array | None:
    """Return a wider vector's product with a matrix of halves, which a GEMM would first widen.

    None is for other operands. One row counts as a vector, as when a model generates a token.
    """
    is_matrix_first = len(x2._shape) == 1
    matrix, other = (x1, x2) if is_matrix_first else (x2, x1)
    if len(matrix._shape) != 2 or not is_half(matrix._dtype) or dtype.kind != "f":
        return None
    if min(matrix._shape) < 2 or other.size != x2._shape[0]:
        return None
    matrix, vector = cast(matrix, dtype), reshape(cast(other, dtype), (other.size,))
    return _fused_matrix_vector(*((matrix, vector) if is_matrix_first else (vector, matrix)))


def _fused_matrix_vector(x1: Array, x2: Array) -> Array:
    """Return the product of a matrix and a vector, in either order, as a sum."""
    is_vector_first = len(x1._shape) == 1
    computed(x1 if is_vector_first else x2)  # Or a loop's graph would grow from step to step.
    context, dtype, axis = x1._context, x1._dtype, int(not is_vector_first)
    shape, factors = (x2 if is_vector_first else x1)._shape, (x1[:, None] if not axis else x1, x2)
    # A loop's sizes may all differ, and checking each costs more than the rest.
    multiply = map_op("multiply", (dtype, dtype), dtype)
    terms = record(context, multiply, (factors[0]._read(), factors[1]._read()), shape, dtype)
    total = record(context, reduce_op("add", (axis,)), (terms,), (shape[1 - axis],), dtype)
    return Array._of(context, total)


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
    evaluate(x1._context, [x._read() for x in (a, b, c, d)])  # One kernel stores both parts.
    return make_complex(product(a, c) - product(b, d), product(a, d) + product(b, c))
