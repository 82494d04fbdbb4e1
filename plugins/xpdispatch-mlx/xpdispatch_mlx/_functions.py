"""The primitives that MLX lacks, or has with other parameters or results than the standard's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy as np

from xpdispatch.plugin import Device, matmul_shape, normalize_axis, refuse_masked

DEVICE = Device("mlx", "", f"MLX {mx.__version__}", mx.default_device().type.name)

FUNCTIONS: dict[str, Callable[..., Any]] = {}

LEFT_TO_THE_CORE = """argmax argmin clip diff empty empty_like eye full full_like linspace moveaxis
    ones ones_like repeat searchsorted sign sort tensordot vecdot zeros zeros_like fft.fftfreq
    fft.rfftfreq linalg.det linalg.eigvalsh linalg.inv linalg.pinv"""
"""MLX's functions of these names are not the standard's, so their decompositions serve."""

_BITS = {2: mx.int16, 4: mx.int32, 8: mx.int64}
_DLPACK_CPU = 1


def _implements(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda function: FUNCTIONS.setdefault(name, function)


def _check_device(op_name: str, device: object) -> None:
    if not isinstance(device, mx.Device) and device not in (None, DEVICE, "mlx"):
        raise ValueError(f"{op_name}: the device is {device!r}, but MLX's only one is 'mlx'.")


def _keeping_doubles(imported: Any, source: Any) -> Any:
    """Import another library's array again if it is of float64, which MLX has narrowed."""
    is_foreign = hasattr(source, "__dlpack_device__") and not isinstance(source, mx.array)
    if imported.dtype == mx.float32 and is_foreign and source.__dlpack_device__()[0] == _DLPACK_CPU:
        elements = np.from_dlpack(source)
        if elements.dtype == np.float64:
            return mx.array(np.require(elements, requirements="C"), mx.float64)
    return imported


@_implements("asarray")
def asarray(obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None) -> Any:
    _check_device("asarray", device)
    refuse_masked("asarray", obj)
    if isinstance(obj, mx.array) and (dtype is None or dtype == obj.dtype) and not copy:
        return obj
    if copy is False:
        return mx.asarray(obj, dtype, copy=False)
    if isinstance(obj, np.ndarray | np.generic):
        # MLX takes no negative strides nor swapped bytes, and would narrow float64.
        obj = np.require(obj, obj.dtype.newbyteorder("="), "C")
        dtype = mx.float64 if dtype is None and obj.dtype == np.float64 else dtype
    result = mx.array(list(obj) if isinstance(obj, range) else obj, dtype)
    return _keeping_doubles(result, obj) if dtype is None else result


@_implements("from_dlpack")
def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Any:
    _check_device("from_dlpack", device)
    if isinstance(x, mx.array):
        return asarray(x, copy=copy)
    return _keeping_doubles(mx.from_dlpack(x, copy=copy), x)


@_implements("astype")
def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Any:
    _check_device("astype", device)
    return x if dtype == x.dtype and not copy else x.astype(dtype)


@_implements("arange")
def arange(
    start: Any, /, stop: Any = None, step: Any = 1, *, dtype: Any = None, device: Any = None
) -> Any:
    _check_device("arange", device)
    return mx.arange(*((0, start) if stop is None else (start, stop)), step, dtype)


@_implements("result_type")
def result_type(*arrays_and_dtypes: Any) -> Any:
    numbers = [x for x in arrays_and_dtypes if isinstance(x, int | float | complex)]
    dtype = mx.result_type(
        *(x for x in arrays_and_dtypes if not isinstance(x, int | float | complex))
    )
    for number in numbers:
        dtype = (mx.zeros((), dtype) + type(number)()).dtype
    return dtype


@_implements("reshape")
def reshape(x: Any, /, shape: Any, *, copy: bool | None = None) -> Any:
    return mx.reshape(x, shape)  # No write reaches another array, so a copy cannot be told.


@_implements("expm1")
def expm1(x: Any, /) -> Any:
    if x.dtype != mx.complex64:
        return mx.expm1(x)
    # The product has no cancellation, but its factors overflow for a large real part.
    may_cancel = mx.abs(x.real) < 1
    half = mx.where(may_cancel, x, 0) / 2
    return mx.where(may_cancel, 2 * mx.exp(half) * mx.sinh(half), mx.exp(x) - 1)


@_implements("signbit")
def signbit(x: Any, /) -> Any:
    return mx.stop_gradient(x).view(_BITS[x.itemsize]) < 0


@_implements("nextafter")
def nextafter(x1: Any, x2: Any, /) -> Any:
    dtype = result_type(x1, x2)
    start, goal = mx.broadcast_arrays(asarray(x1, dtype=dtype), asarray(x2, dtype=dtype))
    # Floats of one sign are in the order of their bits.
    start = mx.where(start == 0, mx.where(signbit(goal), -mx.abs(start), mx.abs(start)), start)
    bits = start.view(_BITS[start.itemsize])
    stepped = mx.where((start < goal) != signbit(start), bits + 1, bits - 1).view(dtype)
    stepped = mx.where(start == goal, goal, stepped)
    return mx.where(mx.isnan(start) | mx.isnan(goal), mx.nan, stepped)


@_implements("argsort")
def argsort(x: Any, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Any:
    if not descending:
        return mx.argsort(x, axis).astype(mx.int32)
    # Reversed twice, so that ties keep their order.
    return x.shape[axis] - 1 - mx.flip(argsort(mx.flip(x, axis), axis=axis), axis)


@_implements("matmul")
def matmul(x1: Any, x2: Any, /) -> Any:
    if mx.issubdtype(dtype := mx.result_type(x1, x2), mx.inexact):
        return mx.matmul(x1, x2)
    # MLX multiplies only floats, which would round large integers.
    shape = matmul_shape("matmul", x1.shape, x2.shape)
    left, right = mx.atleast_2d(x1), x2[:, None] if x2.ndim == 1 else x2
    return mx.sum(left[..., None] * right[..., None, :, :], axis=-2).astype(dtype).reshape(shape)


def _accumulator(x: Any, dtype: Any) -> Any:
    """Return `x` in the dtype of its sum: integers take at least 32 bits."""
    if dtype is None and x.itemsize < 4 and not mx.issubdtype(x.dtype, mx.inexact):
        dtype = mx.uint32 if mx.issubdtype(x.dtype, mx.unsignedinteger) else mx.int32
    return x if dtype is None else x.astype(dtype)


def _reduction(compute: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(x: Any, /, *, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
        x = _accumulator(x, dtype)
        return compute(x, axis, keepdims).astype(x.dtype)

    return reduce


def _scan(op_name: str, compute: Callable[..., Any], identity: int) -> Callable[..., Any]:
    def scan(
        x: Any, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
    ) -> Any:
        if axis is None and x.ndim > 1:
            raise ValueError(f"{op_name}: x has {x.ndim} axes. Choose one with axis=.")
        x = mx.atleast_1d(_accumulator(x, dtype))
        axis = normalize_axis(op_name, axis or 0, x.ndim)
        result = compute(x, axis).astype(x.dtype)
        if not include_initial:
            return result
        first = mx.full((*x.shape[:axis], 1, *x.shape[axis + 1 :]), identity, x.dtype)
        return mx.concatenate([first, result], axis)

    return scan


FUNCTIONS |= {
    "sum": _reduction(mx.sum),
    "prod": _reduction(mx.prod),
    "cumulative_sum": _scan("cumulative_sum", mx.cumsum, 0),
    "cumulative_prod": _scan("cumulative_prod", mx.cumprod, 1),
}


@_implements("_with_block")
def _with_block(x: Any, slices: tuple[slice, ...], values: Any, /) -> Any:
    result = mx.array(x)
    result[slices or ...] = values
    return result
