"""Convolution and pooling."""

from __future__ import annotations

from functools import partial
from typing import Any

from xpdispatch.backends.opencl.array import Array
from xpdispatch.backends.opencl.dtypes import FLOAT64
from xpdispatch.backends.opencl.eager import dense, new_array, record_product, strided
from xpdispatch.backends.opencl.kernels.gemm_layout import conv_product
from xpdispatch.backends.opencl.kernels.pool import Pooling
from xpdispatch.backends.opencl.ops import table
from xpdispatch.backends.opencl.ops.arguments import as_arrays, available, cast, promote
from xpdispatch.backends.opencl.ops.elementwise import make_complex
from xpdispatch.backends.opencl.ops.linear_algebra import complex_product
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.plugin import ConvGeometry, PoolGeometry, conv_geometry, pool_geometry


@implements("nn.conv")
def conv(
    x: Array, w: Array, /, *, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1
) -> Array:
    x, w = as_arrays("nn.conv", x, w)
    geometry = conv_geometry("nn.conv", x.shape, w.shape, stride, padding, dilation, groups)
    dtype = promote("nn.conv", x, w)
    if 0 in geometry.out_shape:
        return new_array(x._context, geometry.out_shape, dtype)[0]
    x, w = cast(x, dtype), cast(w, dtype)
    if dtype.kind == "c":
        return complex_product(partial(_real_conv, geometry), x, w)
    return _real_conv(geometry, x, w)


def _real_conv(geometry: ConvGeometry, x: Array, w: Array) -> Array:
    images, weights = strided(x), strided(w)
    describe = partial(conv_product, x.dtype, x.shape, images.strides)
    product = describe(weights.strides, geometry)
    if product is None:
        weights = dense(w)
        product = describe(weights.strides, geometry)
        assert product is not None
    return record_product(product, geometry.out_shape, weights, images)


@implements("nn.max_pool")
def max_pool(
    x: Array, size: Any, /, *, stride: Any = None, padding: Any = 0, ceil_mode: bool = False
) -> Array:
    (x,) = as_arrays("nn.max_pool", x)
    geometry = pool_geometry("nn.max_pool", x.shape, size, stride, padding, ceil_mode)
    if x.dtype.kind == "c":
        raise TypeError(
            f"nn.max_pool: x is {x.dtype}, and complex numbers have no order. "
            "Pool xp.abs(x) or xp.real(x)."
        )
    return _pool(x, geometry, is_max=True)


@implements("nn.avg_pool")
def avg_pool(
    x: Array, size: Any, /, *, stride: Any = None, padding: Any = 0, ceil_mode: bool = False
) -> Array:
    (x,) = as_arrays("nn.avg_pool", x)
    geometry = pool_geometry("nn.avg_pool", x.shape, size, stride, padding, ceil_mode)
    if x.dtype.kind == "c":
        parts = table.xp.real(x), table.xp.imag(x)
        return make_complex(*(_pool(part, geometry, is_max=False) for part in parts))
    if x.dtype.kind != "f":
        x = cast(x, available(x._context, FLOAT64))
    return _pool(x, geometry, is_max=False)


def _pool(x: Array, geometry: PoolGeometry, *, is_max: bool) -> Array:
    if 0 in geometry.out_shape:
        return new_array(x._context, geometry.out_shape, x.dtype)[0]
    source = strided(x)
    result, buffer = new_array(source.context, geometry.out_shape, x.dtype, source)
    pooling = Pooling(is_max, x.dtype, source.shape, source.strides, geometry)
    pooling.run(source.context, source.buffer, source.offset, buffer)
    return result
