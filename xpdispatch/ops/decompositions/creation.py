"""Arrays made from `asarray` and `arange`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from xpdispatch.ops.checks import as_count, as_integer, normalize_shape
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    as_array,
    as_arrays,
    as_matrices,
    cast,
    check_choice,
    default_dtype,
    device_of,
    flattened,
    fresh,
    is_complex,
    is_scalar,
    numpy_dtype,
    replaced,
)
from xpdispatch.ops.types import Array, DeviceLike, DType, Namespace


@decomposition("full")
def full(
    xp: Namespace,
    shape: int | Sequence[int],
    fill_value: complex,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    value = xp.asarray(fill_value, dtype=dtype, device=device)
    return fresh(xp, xp.broadcast_to(value, normalize_shape("full", shape)))


@decomposition("empty")
def empty(
    xp: Namespace,
    shape: int | Sequence[int],
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    return xp.zeros(normalize_shape("empty", shape), dtype=dtype, device=device)


@decomposition("zeros")
def zeros(
    xp: Namespace,
    shape: int | Sequence[int],
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    value = 0.0 if dtype is None else 0
    return xp.full(normalize_shape("zeros", shape), value, dtype=dtype, device=device)


@decomposition("ones")
def ones(
    xp: Namespace,
    shape: int | Sequence[int],
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    value = 1.0 if dtype is None else 1
    return xp.full(normalize_shape("ones", shape), value, dtype=dtype, device=device)


@decomposition("empty_like")
def empty_like(
    xp: Namespace, x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    return xp.empty(**_like(xp, "empty_like", x, dtype, device))


@decomposition("zeros_like")
def zeros_like(
    xp: Namespace, x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    return xp.full(fill_value=0, **_like(xp, "zeros_like", x, dtype, device))


@decomposition("ones_like")
def ones_like(
    xp: Namespace, x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    return xp.full(fill_value=1, **_like(xp, "ones_like", x, dtype, device))


@decomposition("full_like")
def full_like(
    xp: Namespace,
    x: Array,
    /,
    fill_value: complex,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    return xp.full(fill_value=fill_value, **_like(xp, "full_like", x, dtype, device))


def _like(
    xp: Namespace, op_name: str, x: Array, dtype: DType, device: DeviceLike
) -> dict[str, Any]:
    if isinstance(x, np.ndarray | np.generic):
        # Only its shape and dtype matter, so it is not uploaded.
        own_dtype, own_device = getattr(xp, x.dtype.name, x.dtype), None
    else:
        own_dtype, own_device = as_array(xp, op_name, x).dtype, device_of(x)
    return {
        "shape": tuple(x.shape),
        "dtype": own_dtype if dtype is None else dtype,
        "device": own_device if device is None else device,
    }


@decomposition("eye")
def eye(
    xp: Namespace,
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    rows, columns = normalize_shape("eye", (n_rows, n_rows if n_cols is None else n_cols))
    if dtype is None:
        dtype = default_dtype(xp, "real floating", device)
    return xp.astype(_height(xp, "eye", rows, columns, k, device) == 0, dtype)


@decomposition("tril")
def tril(xp: Namespace, x: Array, /, *, k: int = 0) -> Array:
    x = as_matrices(xp, "tril", x)
    height = _height(xp, "tril", x.shape[-2], x.shape[-1], k, device_of(x))
    return xp.where(height <= 0, x, False if x.dtype == xp.bool else 0)


@decomposition("triu")
def triu(xp: Namespace, x: Array, /, *, k: int = 0) -> Array:
    x = as_matrices(xp, "triu", x)
    height = _height(xp, "triu", x.shape[-2], x.shape[-1], k, device_of(x))
    return xp.where(height >= 0, x, False if x.dtype == xp.bool else 0)


def _height(
    xp: Namespace, op_name: str, rows: int, columns: int, k: int, device: DeviceLike
) -> Array:
    """Return a matrix that is positive above the `k`-th diagonal, and negative below it."""
    k = min(max(as_integer(op_name, "k", k), -rows), columns)
    return xp.arange(columns, device=device) - xp.arange(k, k + rows, device=device)[:, None]


@decomposition("linspace")
def linspace(
    xp: Namespace,
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Array:
    num = as_count("linspace", "num", num)
    ends: list[Any] = [x.item() if isinstance(x, np.generic) else x for x in (start, stop)]
    arrays = as_arrays(xp, "linspace", *(x for x in ends if not is_scalar(x)))
    if any(x.ndim for x in arrays):
        shapes = [tuple(x.shape) for x in arrays]
        raise ValueError(f"linspace: start and stop must be scalars, but have shapes {shapes}.")
    if device is None and arrays:
        device = device_of(arrays[0])
    has_imag = any(isinstance(x, complex) for x in ends) or any(is_complex(xp, x) for x in arrays)
    working = default_dtype(xp, "complex floating" if has_imag else "real floating", device)
    if dtype is not None and numpy_dtype(xp, dtype, "float64", "complex128"):
        working = xp.result_type(working, xp.float64)  # The default may be narrower.
    first, last = (
        x + 0.0 if is_scalar(x) else xp.asarray(x, dtype=working, device=device) for x in ends
    )
    index = xp.arange(num, device=device)
    step = (last - first) / max(num - 1 if endpoint else num, 1)
    values = xp.astype(index, working) * step + first
    if endpoint and num > 1:
        values = xp.where(index == num - 1, last, values)
    if dtype is None:
        return values
    return cast(xp, xp.floor(values) if xp.isdtype(dtype, "integral") else values, dtype)


@decomposition("meshgrid")
def meshgrid(xp: Namespace, *arrays: Array, indexing: str = "xy") -> tuple[Array, ...]:
    check_choice("meshgrid", "indexing", indexing, ("xy", "ij"))
    vectors = [flattened(xp, x) for x in as_arrays(xp, "meshgrid", *arrays)]
    axes = list(range(len(vectors)))
    if indexing == "xy" and len(axes) > 1:
        axes[:2] = 1, 0
    shape = tuple(vectors[axis].shape[0] for axis in axes)
    lines = (
        xp.reshape(x, replaced((1,) * len(axes), axis, x.shape[0]))
        for x, axis in zip(vectors, axes, strict=True)
    )
    return tuple(fresh(xp, xp.broadcast_to(line, shape)) for line in lines)
