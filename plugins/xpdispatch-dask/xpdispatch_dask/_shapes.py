"""Ops that rearrange elements: Dask's own, with the standard's arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np

from xpdispatch.plugin import as_integers, normalize_axes, normalize_axis, normalize_shape
from xpdispatch_dask._blocks import blockwise, measured, names
from xpdispatch_dask._creation import full
from xpdispatch_dask._placement import as_dask, device_of, together


def broadcast_to(x: Any, /, shape: Sequence[int]) -> Any:
    return da.broadcast_to(as_dask("broadcast_to", x), normalize_shape("broadcast_to", shape))


def concat(arrays: Sequence[Any], /, *, axis: int | None = 0) -> Any:
    arrays = together("concat", *arrays)
    if not arrays:
        raise ValueError("concat: got no arrays. Pass at least one.")
    if axis is None:
        arrays, axis = [reshape(x, (-1,)) for x in arrays], 0
    # Dask hands back the only array that has elements, which a write to the result would change.
    return da.concatenate(arrays, normalize_axis("concat", axis, arrays[0].ndim)).copy()


def expand_dims(x: Any, /, axis: Any) -> Any:
    x = as_dask("expand_dims", x)
    ndim = x.ndim + len(as_integers("expand_dims", "axis", axis))
    new = normalize_axes("expand_dims", axis, ndim)
    return x[tuple(None if each in new else slice(None) for each in range(ndim))]


def stack(arrays: Sequence[Any], /, *, axis: int = 0) -> Any:
    arrays = together("stack", *arrays)
    if len(shapes := {str(x.shape) for x in arrays}) != 1:
        raise ValueError(f"stack: got the shapes {sorted(shapes)}. Pass arrays of one shape.")
    axis = normalize_axis("stack", axis, arrays[0].ndim + 1)
    return concat([expand_dims(measured(x), axis) for x in arrays], axis=axis)


def permute_dims(x: Any, /, axes: Sequence[int]) -> Any:
    x = as_dask("permute_dims", x)
    return da.transpose(x, normalize_axes("permute_dims", axes, x.ndim))


def reshape(x: Any, /, shape: Sequence[int], *, copy: bool | None = None) -> Any:
    x, shape = as_dask("reshape", x), as_integers("reshape", "each size in the shape", shape)
    if shape == (-1,) and x.ndim == 1:  # Which needs no length.
        return x.copy() if copy else x
    x = measured(x)
    try:
        shape = np.broadcast_to(False, x.shape).reshape(shape).shape
    except ValueError as error:
        raise ValueError(f"reshape: {error}") from None
    if not x.size:
        return full(shape, 0, dtype=x.dtype, device=device_of(x))
    if shape == x.shape:
        return x.copy() if copy else x
    try:
        return x.reshape(shape)
    except NotImplementedError:  # Dask either merges or splits an axis, but not both at once.
        return x.reshape(-1).reshape(shape)


def take(x: Any, indices: Any, /, *, axis: int | None = None) -> Any:
    x = measured(as_dask("take", x))
    if axis is None and x.ndim != 1:
        raise ValueError(f"take: x has shape {x.shape}, so it needs an axis.")
    axis = normalize_axis("take", axis or 0, x.ndim)
    positions = as_dask("take", indices)
    if positions.dtype.kind not in "iu":
        raise TypeError(f"take: indices is {positions.dtype}, but must hold integers.")
    if isinstance(indices, np.ndarray) and indices.ndim == 1:
        return da.take(x, indices, axis)  # Dask then knows which chunks it needs.
    axes, taken = names(x.ndim, [axis]), [f"index{i}" for i in range(positions.ndim)]
    shape = [*axes[:axis], *taken, *axes[axis + 1 :]]
    return blockwise("take", [(x, axes), (positions, taken)], shape, x.dtype, axis=axis)


def _with_block(x: Any, slices: tuple[slice, ...], values: Any, /) -> Any:
    x, values = together("at", x, values)
    result = x.copy()  # An assignment keeps the chunks, which joining pieces would cut up.
    result[slices] = values
    return result


FUNCTIONS: dict[str, Callable[..., Any]] = {
    f.__name__: f
    for f in (
        broadcast_to,
        concat,
        expand_dims,
        permute_dims,
        reshape,
        stack,
        take,
        _with_block,
    )
}
