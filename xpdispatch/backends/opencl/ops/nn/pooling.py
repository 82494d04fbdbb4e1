"""Pooling and its gradients."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from xpdispatch.backends.opencl.dtypes import FLOAT64, dtype_kind
from xpdispatch.backends.opencl.graph.family import Placed
from xpdispatch.backends.opencl.graph.layout import contiguous_strides
from xpdispatch.backends.opencl.kernels import on_first_use
from xpdispatch.backends.opencl.ops import table
from xpdispatch.backends.opencl.ops.arguments import as_arrays, available, cast, promote
from xpdispatch.backends.opencl.ops.calls import called, dense, deserves_build, strided
from xpdispatch.backends.opencl.ops.elementwise import make_complex
from xpdispatch.backends.opencl.ops.table import implements
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import PoolGeometry, may_decline, pool_geometry

if TYPE_CHECKING:
    from xpdispatch.backends.opencl.kernels.pool import launcher
else:
    launcher = on_first_use("pool.launcher")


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
    if dtype_kind(x.dtype) != "f":
        x = cast(x, available(x._context, FLOAT64))
    return _pool(x, geometry, is_max=False)


def _is_large(x: Array) -> bool:
    return deserves_build(x._context, x.size)


def _pool(x: Array, geometry: PoolGeometry, *, is_max: bool) -> Array:
    def run(stream: Any, source: Placed, out: Any) -> None:
        pooling = launcher.Pooling(
            is_max, x.dtype, source.shape, source.strides, geometry, _is_large(x)
        )
        pooling.run(stream, source.buffer, source.offset, out)

    return called(x._context, run, geometry.out_shape, x.dtype, strided(x))


@implements("nn.max_pool_grad")
@may_decline
def max_pool_grad(
    grad: Array,
    x: Array,
    size: Any,
    /,
    *,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
) -> Any:
    return _pool_grad("nn.max_pool_grad", grad, x, size, stride, padding, ceil_mode)


@implements("nn.avg_pool_grad")
@may_decline
def avg_pool_grad(
    grad: Array,
    x: Array,
    size: Any,
    /,
    *,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
) -> Any:
    return _pool_grad("nn.avg_pool_grad", grad, x, size, stride, padding, ceil_mode)


def _pool_grad(name: str, grad: Array, x: Array, *options: Any) -> Any:
    grad, x = as_arrays(name, grad, x)
    geometry = pool_geometry(name, x.shape, *options)
    if (
        grad.shape != geometry.out_shape
        or not dtype_kind(x.dtype) == dtype_kind(grad.dtype) == "f"
        or not x.size
    ):
        return NotImplemented
    dtype = promote(name, grad, x)

    def of_max(stream: Any, given: Placed, source: Placed, out: Any) -> None:
        pooling = launcher.Pooling(True, dtype, x.shape, source.strides, geometry, _is_large(x))
        pooling.run_gradient(stream, source.buffer, source.offset, given.buffer, out)

    def of_mean(stream: Any, given: Placed, out: Any) -> None:
        pooling = launcher.Pooling(
            False, dtype, x.shape, contiguous_strides(x.shape), geometry, _is_large(x)
        )
        pooling.run_gradient(stream, None, 0, given.buffer, out)

    given = dense(cast(grad, dtype))
    if name == "nn.max_pool_grad":
        result = called(x._context, of_max, x.shape, dtype, given, strided(cast(x, dtype)))
    else:
        result = called(x._context, of_mean, x.shape, dtype, given)
    return cast(result, x.dtype)
