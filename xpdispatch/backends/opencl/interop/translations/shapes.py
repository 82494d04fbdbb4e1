"""Rearranging, picking and ordering elements."""

from __future__ import annotations

from typing import Any

from xpdispatch.backends.opencl.interop.calls import is_weak
from xpdispatch.backends.opencl.interop.order import checked_order, is_fortran
from xpdispatch.backends.opencl.interop.translations.table import TRANSLATIONS, translates
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import as_integers, normalize_axis

TRANSLATIONS.update(squeeze=lambda a, axis=None: xp.squeeze(a, axis))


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


@translates("tile")
def tile(a: Array, reps: Any) -> Any:
    return xp.tile(a, as_integers("tile", "each count", reps))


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


@translates("sort")
def sort(a: Array, axis: int | None = -1, stable: Any = None, descending: bool = False) -> Any:
    a, axis = _along(a, axis)
    return xp.sort(a, axis=axis, descending=descending)


@translates("argsort")
def argsort(a: Array, axis: int | None = -1, stable: Any = None, descending: bool = False) -> Any:
    a, axis = _along(a, axis)
    return xp.argsort(a, axis=axis, descending=descending)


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
