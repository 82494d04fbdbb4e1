"""Ops that work along some axes. Where those are not cut, each chunk is a problem of its own."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import Any

import dask.array as da
import numpy as np

from xpdispatch.plugin import (
    as_integer,
    conv_geometry,
    is_half,
    may_decline,
    namespace,
    normalize_axes,
    normalize_axis,
    pool_geometry,
)
from xpdispatch_dask._blocks import Shape, blockwise, is_cut, measured, names, trial
from xpdispatch_dask._creation import full
from xpdispatch_dask._elementwise import astype
from xpdispatch_dask._placement import as_dask, device_of
from xpdispatch_dask._shapes import concat

Function = Callable[..., Any]

_IN_A_TREE = ("all", "any", "max", "mean", "min", "prod", "std", "sum", "var")
_NEED_SIZES = ("argmax", "argmin", "std", "var")
_NEED_ELEMENTS = ("argmax", "argmin", "max", "min")


def _along(name: str, x: Any, axes: Collection[int], length: int | None, **options: Any) -> Any:
    """Return an op that gives each of `axes` a `length`, or leaves them as they are for None."""
    labels = names(x.ndim, axes)
    shape = [label or (n if length is None else length) for label, n in zip(labels, x.shape)]
    return blockwise(name, [(x, labels)], shape, trial(name, x, **options).dtype, **options)


def _reduction(name: str) -> Function:
    @may_decline
    def function(x: Any, /, *, axis: Any = None, keepdims: bool = False, **options: Any) -> Any:
        x = as_dask(name, x)
        axes = normalize_axes(name, axis, x.ndim)
        # Dask passes over an empty chunk's extremes only if there is a single axis.
        needs_sizes = name in _NEED_SIZES or (name in _NEED_ELEMENTS and x.ndim > 1)
        if needs_sizes and is_cut(x, axes) and math.isnan(x.size):
            again = getattr(namespace("dask"), name)
            return again(measured(x), axis=axis, keepdims=keepdims, **options)
        if name in _NEED_ELEMENTS and any(x.shape[each] == 0 for each in axes):
            raise ValueError(f"{name}: the shape {x.shape} has no elements along axis={axis}.")
        dtype = trial(name, x, axis=axis, **options).dtype
        if not is_cut(x, axes):
            labels = names(x.ndim, axes)
            shape = [label or 1 for label in labels if label or keepdims]
            options.update(axis=axis, keepdims=keepdims)
            return blockwise(name, [(x, labels)], shape, dtype, **options)
        if name not in _IN_A_TREE:
            return NotImplemented
        if "correction" in options:
            options["ddof"] = options.pop("correction")
        if not is_half(np.dtype(dtype)):
            return getattr(da, name)(x, axis=axes, keepdims=keepdims, **options)
        options.pop("dtype", None)  # Totals and counts in 16 bits would overflow.
        wide = astype(astype(x, dtype, copy=False), np.float32)
        return astype(getattr(da, name)(wide, axis=axes, keepdims=keepdims, **options), dtype)

    return function


def _scan(name: str, across_chunks: Function, identity: int) -> Function:
    def function(
        x: Any, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
    ) -> Any:
        x = measured(as_dask(name, x))
        dtype = trial(name, x, axis=axis, dtype=dtype).dtype
        x = x if x.ndim else x[None]
        axis = normalize_axis(name, axis or 0, x.ndim)
        if is_cut(x, [axis]):
            result = across_chunks(x, axis=axis, dtype=dtype)
        else:
            result = _along(name, x, [axis], None, axis=axis, dtype=dtype)
        if not include_initial:
            return result
        shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        return concat([full(shape, identity, dtype=dtype, device=device_of(x)), result], axis=axis)

    return function


def _ordering(name: str) -> Function:
    def function(
        x: Any, /, *, axis: int = -1, descending: bool = False, stable: bool = True
    ) -> Any:
        x = measured(as_dask(name, x))
        axes = [normalize_axis(name, axis, x.ndim)]
        return _along(name, x, axes, None, axis=axis, descending=descending, stable=stable)

    return function


def _normalising(name: str) -> Function:
    @may_decline
    def function(x: Any, /, axis: Any = -1) -> Any:
        x = as_dask(name, x)
        axes = normalize_axes(name, axis, x.ndim)
        return NotImplemented if is_cut(x, axes) else _along(name, x, axes, None, axis=axis)

    return function


def _transform(name: str) -> Function:
    def function(x: Any, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Any:
        x = measured(as_dask(name, x))
        axis = normalize_axis(name, axis, x.ndim)
        if n is None:
            n = 2 * (x.shape[axis] - 1) if name in ("fft.irfft", "fft.hfft") else x.shape[axis]
        n = as_integer(name, "n", n)
        length = n // 2 + 1 if name in ("fft.rfft", "fft.ihfft") else n
        # A short signal gives the dtype, and still fails if `n` is not positive.
        dtype = trial(name, x, n=min(n, 2), axis=axis, norm=norm).dtype
        labels = names(x.ndim, [axis])
        shape = [label or length for label in labels]
        return blockwise(name, [(x, labels)], shape, dtype, n=n, axis=axis, norm=norm)

    return function


def conv(
    x: Any, w: Any, /, *, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1
) -> Any:
    x, w = as_dask("nn.conv", x), as_dask("nn.conv", w)
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    _, *rest = conv_geometry("nn.conv", x.shape, w.shape, **options).out_shape
    operands: Any = [(x, ["batch", *[None] * len(rest)]), (w, [None] * w.ndim)]
    return blockwise("nn.conv", operands, ["batch", *rest], trial("nn.conv", x, w).dtype, **options)


def _pool(name: str) -> Function:
    def function(
        x: Any, size: Any, /, *, stride: Any = None, padding: Any = 0, ceil_mode: bool = False
    ) -> Any:
        x = as_dask(name, x)
        pool = pool_geometry(name, x.shape, size, stride, padding, ceil_mode)
        operands = [(x, ["batch", "channel", *[None] * len(pool.size)]), (pool.size, None)]
        shape: Shape = ["batch", "channel", *pool.out_shape[2:]]
        options = {"stride": pool.stride, "padding": pool.padding, "ceil_mode": ceil_mode}
        return blockwise(name, operands, shape, trial(name, x, 1).dtype, **options)

    return function


def _after_measuring(name: str) -> Function:
    @may_decline
    def function(x: Any, /) -> Any:
        x = as_dask(name, x)
        return (
            getattr(namespace("dask"), name)(measured(x)) if math.isnan(x.size) else NotImplemented
        )

    return function


_FINDING = ("nonzero", "unique_all", "unique_counts", "unique_inverse", "unique_values")
_TRANSFORMS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")

FUNCTIONS: dict[str, Function] = {
    **{name: _reduction(name) for name in (*_IN_A_TREE, "argmax", "argmin", "count_nonzero")},
    "cumulative_sum": _scan("cumulative_sum", da.cumsum, 0),
    "cumulative_prod": _scan("cumulative_prod", da.cumprod, 1),
    **{name: _ordering(name) for name in ("argsort", "sort")},
    **{f"fft.{name}": _transform(f"fft.{name}") for name in _TRANSFORMS},
    **{name: _normalising(name) for name in ("nn.softmax", "nn.log_softmax")},
    **{name: _pool(name) for name in ("nn.max_pool", "nn.avg_pool")},
    "nn.conv": conv,
    **{name: _after_measuring(name) for name in _FINDING},
}
