"""Making arrays. With no device named, the chunks are NumPy's."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np

from xpdispatch.plugin import Device, namespace, normalize_shape
from xpdispatch_dask._elementwise import astype
from xpdispatch_dask._placement import as_dask, chosen_device, fitted, is_opencl, meta, moved


def asarray(obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None) -> Any:
    if dtype is None and device is None and not copy and isinstance(obj, da.Array):
        return obj
    is_placed = isinstance(obj, da.Array) or is_opencl(obj)
    target = chosen_device("asarray", device, *[obj] * is_placed)
    if is_placed:
        x = astype(obj, obj.dtype if dtype is None else dtype, copy=bool(copy), device=target)
    else:
        host = np.asarray(obj, dtype=dtype)
        if dtype is None and not hasattr(obj, "dtype"):
            host = host.astype(fitted(host.dtype, target), copy=False)
        x = moved(as_dask("asarray", host), target)
    if copy is False and x is not obj:
        raise ValueError("asarray: copy=False, but only a Dask array as it is needs no copy.")
    return x


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Any:
    if not (isinstance(x, da.Array) or is_opencl(x)):
        x = np.from_dlpack(x, device="cpu")
    return asarray(x, device=device, copy=copy)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: Any = None,
    device: Any = None,
) -> Any:
    if step == 0:
        raise ValueError("arange: step is 0. Pass another.")
    target = chosen_device("arange", device)
    bounds = (0, start, step) if stop is None else (start, stop, step)
    if dtype is None:
        dtype = fitted(np.result_type(*bounds), target)
    return moved(da.arange(*bounds, dtype=dtype), target)


def full(shape: Any, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Any:
    shape, target = normalize_shape("full", shape), chosen_device("full", device)
    if dtype is None:
        dtype = fitted(np.asarray(fill_value).dtype, target)
    # Dask's empty chunks take no memory, so they only carry their shapes.
    outline = da.empty(shape, dtype=dtype, chunks=-1 if 0 in shape else "auto")
    return _filled(outline, fill_value, dtype, target)


def full_like(x: Any, /, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Any:
    x = as_dask("full_like", x)
    dtype, target = x.dtype if dtype is None else dtype, chosen_device("full_like", device, x)
    # Only where the shape is unknown does `x` have to be computed.
    outline = x if np.isnan(x.size) else da.empty(x.shape, chunks=x.chunks)
    return _filled(outline, fill_value, dtype, target)


def _filled(outline: Any, value: Any, dtype: Any, device: Device) -> Any:
    fill = functools.partial(_fill, device.id, np.full((), np.asarray(value), dtype).item(), dtype)
    index, like = tuple(range(outline.ndim)), meta(dtype, outline.ndim, device)
    return da.blockwise(fill, index, outline, index, meta=like, token="full")


def _fill(backend: str, value: complex, dtype: Any, outline: Any) -> Any:
    return namespace(backend).full(outline.shape, value, dtype=dtype)


def _like(value: int) -> Callable[..., Any]:
    def function(x: Any, /, *, dtype: Any = None, device: Any = None) -> Any:
        return full_like(x, value, dtype=dtype, device=device)

    return function


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (arange, asarray, from_dlpack, full, full_like)},
    "empty_like": _like(0),
    "ones_like": _like(1),
    "zeros_like": _like(0),
}
