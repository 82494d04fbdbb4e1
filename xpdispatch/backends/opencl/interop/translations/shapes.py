"""Rearranging, joining, splitting and picking elements. Where NumPy gives a view, so do these."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.interop.calls import is_weak
from xpdispatch.backends.opencl.interop.order import checked_order, is_fortran
from xpdispatch.backends.opencl.interop.translations.table import TRANSLATIONS, translates
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import as_integers, normalize_axis

TRANSLATIONS.update(
    squeeze=lambda a, axis=None: xp.squeeze(a, axis),
    flipud=lambda a: xp.flip(a, axis=0),
    fliplr=lambda a: xp.flip(a, axis=1),
)


def _along(a: Array, axis: int | None) -> tuple[Array, int]:
    """Return an array and an axis of it, where None means the only one of the flattened array."""
    return (xp.reshape(a, (-1,)), 0) if axis is None else (a, axis)


@translates("reshape")
def reshape(a: Array, shape: Any, order: Any = "C", copy: Any = None) -> Any:
    if (order := checked_order("reshape", order)) == "K":
        raise ValueError("reshape: order is 'K', but must be 'C', 'F' or 'A'.")
    if is_fortran(a, order):
        return xp.reshape(a.T, as_integers("reshape", "each size", shape)[::-1], copy=copy).T
    return xp.reshape(a, shape, copy=copy)


@translates("ravel")
def ravel(a: Array, order: Any = "C") -> Any:
    if (order := checked_order("ravel", order)) == "K":
        # A broadcast axis has no place in memory, and keeps its own.
        stored = [axis for axis, step in enumerate(a.strides) if step]
        slowest = iter(sorted(stored, key=lambda axis: -abs(a.strides[axis])))
        a = xp.permute_dims(a, [next(slowest) if i in stored else i for i in range(a.ndim)])
    flat = xp.reshape(a.T if is_fortran(a, order) else a, (-1,))
    # NumPy's is contiguous, and so never a read-only broadcast view.
    return flat if flat.strides == (a.itemsize,) else flat.copy()


@translates("swapaxes")
def swapaxes(a: Array, axis1: int, axis2: int) -> Any:
    axes = list(range(a.ndim))
    first, second = (normalize_axis("swapaxes", axis, a.ndim) for axis in (axis1, axis2))
    axes[first], axes[second] = second, first
    return xp.permute_dims(a, axes)


@translates("diagonal")
def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return xp.linalg.diagonal(xp.moveaxis(a, (axis1, axis2), (-2, -1)), offset=offset)


@translates("diag")
def diag(v: Array, k: int = 0) -> Any:
    if v.ndim != 1:
        return diagonal(v, k) if v.ndim == 2 else NotImplemented
    matrix = xp.zeros((v.size + abs(k),) * 2, dtype=v.dtype, device=v.device)
    diagonal(matrix, k)[...] = v
    return matrix


@translates("tile")
def tile(a: Array, reps: Any) -> Any:
    return xp.tile(a, as_integers("tile", "each count", reps))


def _at_least(ndim: int, arrays: Sequence[Array]) -> Any:
    return tuple(a[(None,) * (ndim - a.ndim)] if a.ndim < ndim else a for a in arrays)


@translates("atleast_1d")
def atleast_1d(*arrays: Array) -> Any:
    return _at_least(1, arrays)[0 if len(arrays) == 1 else slice(None)]


@translates("atleast_2d")
def atleast_2d(*arrays: Array) -> Any:
    return _at_least(2, arrays)[0 if len(arrays) == 1 else slice(None)]


@translates("hstack")
def hstack(arrays: Sequence[Array]) -> Any:
    arrays = _at_least(1, arrays)
    return xp.concat(arrays, axis=0 if arrays[0].ndim == 1 else 1)


@translates("vstack")
def vstack(arrays: Sequence[Array]) -> Any:
    return xp.concat(_at_least(2, arrays))


@translates("column_stack")
def column_stack(arrays: Sequence[Array]) -> Any:
    return xp.concat([a.reshape(-1, 1) if a.ndim < 2 else a for a in arrays], axis=1)


@translates("append")
def append(a: Array, values: Array, axis: int | None = None) -> Any:
    return xp.concat([a, values], axis=axis)


@translates("array_split")
def array_split(a: Array, sections: Any, axis: int = 0) -> Any:
    axis = normalize_axis("array_split", axis, a.ndim)
    if np.ndim(sections):
        bounds = [0, *np.asarray(sections).tolist(), None]
    elif (count := int(sections)) > 0:
        size, extra = divmod(a.shape[axis], count)
        bounds = [0, *accumulate(size + (i < extra) for i in range(count))]
    else:
        raise ValueError(f"array_split: got {count} sections. Ask for at least one.")
    return [a[(*[slice(None)] * axis, slice(*pair))] for pair in pairwise(bounds)]


@translates("split")
def split(a: Array, sections: Any, axis: int = 0) -> Any:
    pieces = array_split(a, sections, axis)
    if not np.ndim(sections) and a.shape[axis] % len(pieces):
        raise ValueError(
            f"split: axis {axis} of shape {a.shape} has no {len(pieces)} equal parts. "
            "Use array_split."
        )
    return pieces


@translates("take")
def take(a: Array, indices: Array, axis: int | None = None) -> Any:
    a, axis = _along(a, axis)
    if indices.dtype.kind == "b" or not indices.size:
        indices = xp.astype(indices, xp.int64)
    return a[(*[slice(None)] * normalize_axis("take", axis, a.ndim), indices)]


@translates("take_along_axis")
def take_along_axis(a: Array, indices: Array, axis: int | None = -1) -> Any:
    a, axis = _along(a, axis)
    return xp.take_along_axis(a, indices, axis=axis)


def _check_bounds(name: str, indices: Sequence[Any], sizes: Sequence[int]) -> None:
    for index, size in zip(indices, sizes, strict=True):
        if index.dtype.kind not in "iu":
            raise TypeError(f"{name}: the indices are {index.dtype}. Pass integers.")
        if xp.any((index < 0) | (index >= size)):
            raise ValueError(f"{name}: an index is negative, or not less than {size}.")


@translates("unravel_index")
def unravel_index(indices: Array, shape: Any) -> Any:
    sizes = as_integers("unravel_index", "each size", shape)
    _check_bounds("unravel_index", [indices], [prod(sizes)])
    flat = xp.astype(indices, xp.int64)
    return tuple(flat // prod(sizes[axis + 1 :]) % size for axis, size in enumerate(sizes))


@translates("ravel_multi_index")
def ravel_multi_index(indices: Sequence[Array], shape: Any) -> Any:
    sizes = as_integers("ravel_multi_index", "each size", shape)
    _check_bounds("ravel_multi_index", indices, sizes)
    return sum(xp.astype(x, xp.int64) * prod(sizes[axis + 1 :]) for axis, x in enumerate(indices))


@translates("sort")
def sort(a: Array, axis: int | None = -1, stable: Any = None) -> Any:
    a, axis = _along(a, axis)
    return xp.sort(a, axis=axis)


@translates("argsort")
def argsort(a: Array, axis: int | None = -1, stable: Any = None) -> Any:
    a, axis = _along(a, axis)
    return xp.argsort(a, axis=axis)


# These two take arrays alone, because NumPy does not round a Python float to the other's dtype.
def _sought(value: Any, x: Array) -> Any:
    """Leave a Python number as it is, since a device without fp64 would round it."""
    if is_weak(value) or isinstance(value, Array):
        return value
    return xp.asarray(value, device=x.device)


@translates("searchsorted")
def searchsorted(a: Array, v: Any, side: str = "left", sorter: Array | None = None) -> Any:
    return xp.searchsorted(a, _sought(v, a), side=side, sorter=sorter)


@translates("isin")
def isin(element: Array, test_elements: Any, invert: bool = False) -> Any:
    return xp.isin(element, _sought(test_elements, element), invert=invert)


@translates("unique")
def unique(
    a: Array, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    # NumPy merges NaNs, which the standard keeps apart.
    if a.dtype.kind in "fc" and xp.any(xp.isnan(a)):
        return NotImplemented
    wanted = (True, return_index, return_inverse, return_counts)
    if not any(wanted[1:]):
        return xp.unique_values(a)
    return tuple(part for part, is_wanted in zip(xp.unique_all(a), wanted) if is_wanted)
