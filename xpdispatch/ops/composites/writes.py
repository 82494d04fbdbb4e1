"""Writing to an array in place. An ndarray that is written to leaves the call to the host."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch.ops.checks import normalize_axis
from xpdispatch.ops.composites.arguments import (
    array_of,
    as_assigned,
    as_indices,
    check_cast,
    check_rank,
    indexes_as_numpy,
    is_array,
    of_common_dtype,
    with_rank,
    write,
)
from xpdispatch.ops.composites.indices import within
from xpdispatch.ops.declaration import composite, may_decline
from xpdispatch.ops.decompositions.support import cast, device_of, flattened, is_scalar
from xpdispatch.ops.types import Array, ArrayLike, Namespace


@composite()
@may_decline
def copyto(
    xp: Namespace, dst: Any, src: ArrayLike, casting: str = "same_kind", where: ArrayLike = True
) -> Any:
    """Copy values into `dst`, broadcast to its shape, wherever `where` is true."""
    if not _is_ours("copyto", dst):
        return NotImplemented
    device = device_of(dst)
    values = of_common_dtype(xp, [dst, src], device)[1] if is_scalar(src) else src
    values = array_of(xp, values, device)
    check_cast(xp, "copyto", values.dtype, dst.dtype, casting)
    while values.ndim > dst.ndim and values.shape[0] == 1:
        values = values[0, ...]
    values = xp.broadcast_to(cast(xp, values, dst.dtype), dst.shape)
    if where is not True:
        mask = array_of(xp, where, device)
        if hasattr(where, "dtype") and mask.dtype != xp.bool:
            raise TypeError(f"copyto: where is {mask.dtype}. Pass bools.")
        values = xp.where(xp.broadcast_to(cast(xp, mask, xp.bool), dst.shape), values, dst)
    write("copyto", dst, ..., values)
    return None


@composite()
@may_decline
def put(xp: Namespace, a: Any, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> Any:
    """Write values, repeated as needed, at flat indices."""
    if not _is_ours("put", a):
        return NotImplemented
    flat = flattened(xp, as_indices(xp, "put", array_of(xp, ind, device_of(a))))
    values, size = as_assigned(xp, v, a), math.prod(a.shape)
    if flat.shape[0] and not size:
        raise IndexError(f"put: an array of shape {tuple(a.shape)} has no element to write.")
    flat = within(xp, "put", flat, size, mode)
    if not flat.shape[0] or 0 in values.shape:
        return None
    target, key = with_rank(xp, a, 1), []
    for length in target.shape[:0:-1]:
        key.append(flat % length)
        flat = flat // length
    # What is left is out of range on the first axis just if the flat index was.
    _scatter(xp, "put", a, (flat, *key[::-1]), xp.resize(values, flat.shape))
    return None


@composite()
@may_decline
def putmask(xp: Namespace, a: Any, /, mask: ArrayLike, values: ArrayLike) -> Any:
    """Where a mask is true, write the value of the same flat index. The values repeat as needed."""
    if not _is_ours("putmask", a):
        return NotImplemented
    if hasattr(values, "dtype") and values.ndim:
        check_cast(xp, "putmask", values.dtype, a.dtype, "safe")
    chosen, values = _mask_for(xp, "putmask", a, mask), as_assigned(xp, values, a)
    if 0 in values.shape:
        return None
    values = values if values.shape in ((), a.shape) else xp.resize(values, a.shape)
    write("putmask", a, ..., xp.where(chosen, values, a))
    return None


@composite()
@may_decline
def place(xp: Namespace, arr: Any, mask: ArrayLike, vals: ArrayLike) -> Any:
    """Write values in turn, repeated as needed, where a mask is true."""
    if not _is_ours("place", arr):
        return NotImplemented
    chosen, values = _mask_for(xp, "place", arr, mask), flattened(xp, as_assigned(xp, vals, arr))
    if not values.shape[0]:
        if xp.any(chosen):
            raise ValueError("place: vals is empty, but the mask is not all false.")
        return None
    counts = as_indices(xp, "place", flattened(xp, chosen))
    if max(counts.shape[0], values.shape[0]) < 2**31:  # Half the traffic, and a quicker division.
        counts = cast(xp, counts, xp.int32)
    turns = xp.cumulative_sum(counts, dtype=counts.dtype) - 1
    values = xp.reshape(xp.take(values, turns % values.shape[0]), arr.shape)
    write("place", arr, ..., xp.where(chosen, values, arr))
    return None


@composite()
@may_decline
def put_along_axis(
    xp: Namespace, arr: Any, indices: Array, values: ArrayLike, axis: int | None
) -> Any:
    """Write values at the places that `take_along_axis` would read."""
    if not _is_ours("put_along_axis", arr):
        return NotImplemented
    device = device_of(arr)
    index, values = array_of(xp, indices, device), as_assigned(xp, values, arr)
    if not xp.isdtype(index.dtype, "integral"):
        raise IndexError(f"put_along_axis: the indices are {index.dtype}. Pass integers.")
    if index.ndim != (ndim := 1 if axis is None else arr.ndim):
        raise ValueError(f"put_along_axis: the indices {tuple(index.shape)} need {ndim} axes.")
    if axis is None:
        return xp.put(arr, index, xp.broadcast_to(values, index.shape))
    key = [*xp.ix_(*(xp.arange(size, device=device) for size in arr.shape))]
    key[normalize_axis("put_along_axis", axis, ndim)] = as_indices(xp, "put_along_axis", index)
    _scatter(xp, "put_along_axis", arr, tuple(key), values)
    return None


@composite()
@may_decline
def fill_diagonal(xp: Namespace, a: Any, val: ArrayLike, wrap: bool = False) -> Any:
    """Write values, repeated as needed, on the diagonal. `wrap` restarts it in a tall matrix."""
    if not _is_ours("fill_diagonal", a):
        return NotImplemented
    check_rank("fill_diagonal", a, 2)
    if a.ndim > 2 and len(set(a.shape)) > 1:
        raise ValueError(f"fill_diagonal: the sizes in {tuple(a.shape)} must be equal.")
    step = sum(a.shape[-1] ** power for power in range(a.ndim))
    end = math.prod(a.shape) if wrap else min(a.shape) * step
    return xp.put(a, xp.arange(0, end, step, device=device_of(a)), val)


def _scatter(xp: Namespace, op_name: str, x: Array, key: tuple[Array, ...], values: Array) -> None:
    """Do `x[key] = values`, where a 0-d array counts as a vector."""
    if indexes_as_numpy(x):
        write(op_name, with_rank(xp, x, 1), key, values)
    else:  # Another library may lack this assignment, its check of indices, or its order.
        write(op_name, x, ..., xp.reshape(xp.at(with_rank(xp, x, 1))[key].set(values), x.shape))


def _is_ours(op_name: str, target: Any) -> bool:
    if not is_array(target) and not isinstance(target, np.ndarray):
        raise TypeError(f"{op_name}: cannot write to a {type(target).__name__}. Pass an array.")
    return is_array(target)


def _mask_for(xp: Namespace, op_name: str, x: Array, mask: ArrayLike) -> Array:
    mask = array_of(xp, mask, device_of(x))
    if math.prod(mask.shape) != math.prod(x.shape):
        raise ValueError(
            f"{op_name}: the mask has shape {tuple(mask.shape)}, and the array "
            f"{tuple(x.shape)}. They must have as many elements."
        )
    return xp.reshape(cast(xp, mask, xp.bool), x.shape)
