"""NumPy's functions whose decompositions do not suit lazy arrays in chunks."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import dask.array as da

from xpdispatch.plugin import may_decline, namespace, normalize_axis
from xpdispatch_dask._placement import HOST, device_of


@may_decline
def apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    # Dask's own makes a task for each chunk, and not for each vector. It takes only NumPy's.
    if not isinstance(arr, da.Array) or device_of(arr) != HOST:
        return NotImplemented
    return da.apply_along_axis(func1d, axis, arr, *args, **kwargs)


@may_decline
def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> Any:
    # Dask assigns through an array of indices on one axis only.
    if not isinstance(a, da.Array) or a.ndim == 1:
        return NotImplemented
    xp = namespace("dask")
    flat = xp.reshape(a, (-1,), copy=True)
    xp.put(flat, ind, v, mode)
    a[...] = xp.reshape(flat, a.shape)
    return None


@may_decline
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> Any:
    if not isinstance(arr, da.Array) or axis is None:
        return NotImplemented
    xp, device = namespace("dask"), device_of(arr)
    places = xp.reshape(xp.arange(math.prod(arr.shape), device=device), arr.shape)
    axis = normalize_axis("put_along_axis", axis, arr.ndim)
    chosen = xp.take_along_axis(places, xp.asarray(indices, device=device), axis=axis)
    values = xp.asarray(values, dtype=arr.dtype, device=device)
    return xp.put(arr, chosen, xp.broadcast_to(values, chosen.shape))


def shares_memory(a: Any, b: Any, /, max_work: int = -1) -> bool:
    # A write replaces one array's graph, and reaches no other.
    return a is b and bool(a.size)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "apply_along_axis": apply_along_axis,
    "may_share_memory": shares_memory,
    "put": put,
    "put_along_axis": put_along_axis,
    "shares_memory": shares_memory,
}
