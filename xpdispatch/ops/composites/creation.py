"""Making arrays. With `like`, they go on that array's device."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from xpdispatch.ops.checks import as_integer, normalize_shape
from xpdispatch.ops.composites.arguments import (
    array_of,
    holds_arrays,
    host_dtype,
    own_dtype,
    with_rank,
)
from xpdispatch.ops.composites.memory import order_letter, stand_in
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import (
    cast,
    default_dtype,
    device_of,
    flattened,
    fresh,
    padded,
)
from xpdispatch.ops.types import Array, ArrayLike, DType, Namespace


@composite()
def array(
    xp: Namespace,
    object: ArrayLike,
    dtype: DType | None = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    subok: bool = False,
    ndmin: int = 0,
    like: Array | None = None,
) -> Array:
    """Return a new array of these values, with `ndmin` axes or more."""
    order_letter("array", order)
    device = device_of(like)
    if isinstance(object, list | tuple) and holds_arrays(object):
        object = array_of(xp, object, device)  # The standard's `asarray` takes only numbers.
    x = xp.asarray(object, dtype=own_dtype(xp, dtype), device=device, copy=copy)
    return with_rank(xp, x, ndmin)


@composite()
def asanyarray(
    xp: Namespace,
    a: ArrayLike,
    dtype: DType | None = None,
    order: str | None = None,
    *,
    device: Any = None,
    copy: bool | None = None,
) -> Array:
    """Return the values as an array, with no copy unless one is needed."""
    if device is not None:
        a, copy = xp.asarray(a, dtype=own_dtype(xp, dtype), device=device, copy=copy), None
    return xp.array(a, dtype, copy=copy, order=order)


@composite()
def ascontiguousarray(
    xp: Namespace, a: ArrayLike, dtype: DType | None = None, *, like: Array | None = None
) -> Array:
    """Return the values in C order, with one axis or more."""
    x = xp.array(a, dtype, copy=None, ndmin=1, like=like)
    return x if stand_in(x).flags.c_contiguous else fresh(xp, x)


@composite()
def asfortranarray(
    xp: Namespace, a: ArrayLike, dtype: DType | None = None, *, like: Array | None = None
) -> Array:
    """Return the values in Fortran's order, with one axis or more."""
    x = xp.array(a, dtype, copy=None, ndmin=1, like=like)
    return x if stand_in(x).flags.f_contiguous else xp.transpose(fresh(xp, xp.transpose(x)))


@composite()
def copy(xp: Namespace, a: ArrayLike, order: str | None = None, subok: bool = False) -> Array:
    """Return an array that later writes to `a` do not reach."""
    return xp.array(a, order=order)


@composite()
def identity(
    xp: Namespace, n: int, dtype: DType | None = None, *, like: Array | None = None
) -> Array:
    """Return the identity matrix."""
    return xp.eye(n, dtype=own_dtype(xp, dtype), device=device_of(like))


@composite()
def tri(
    xp: Namespace,
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DType | None = None,
    *,
    like: Array | None = None,
) -> Array:
    """Return a matrix with ones on and below the diagonal `k`, and zeros above."""
    shape = (max(N, 0), max(N if M is None else M, 0))
    return xp.tril(xp.ones(shape, dtype=own_dtype(xp, dtype), device=device_of(like)), k=k)


@composite()
def diag(xp: Namespace, v: ArrayLike, k: int = 0) -> Array:
    """Return the diagonal `k` of a matrix, or a matrix that has a vector there."""
    x = array_of(xp, v)
    if x.ndim not in (1, 2):
        raise ValueError(f"diag: the shape {tuple(x.shape)} needs one axis or two.")
    return xp.diagflat(x, k) if x.ndim == 1 else xp.diagonal(x, k)


@composite()
def diagflat(xp: Namespace, v: ArrayLike, k: int = 0) -> Array:
    """Return a matrix with the elements on its diagonal `k`, and zeros elsewhere."""
    k = as_integer("diagflat", "k", k)
    columns = padded(xp, flattened(xp, array_of(xp, v)), 0, max(k, 0), max(-k, 0))
    is_diagonal = xp.eye(columns.shape[0], k=k, dtype=xp.bool, device=device_of(columns))
    return xp.where(is_diagonal, columns, xp.zeros_like(columns))


@composite()
def indices(
    xp: Namespace, dimensions: Sequence[int], dtype: DType | None = None, sparse: bool = False
) -> Any:
    """Return each element's index on each axis: stacked, or with `sparse` ready to broadcast."""
    shape, dtype = normalize_shape("indices", dimensions), own_dtype(xp, dtype)
    lines = [xp.arange(size) for size in shape]
    grids = xp.ix_(*(x if dtype is None else cast(xp, x, dtype) for x in lines))
    if sparse:
        return grids
    if not shape:
        return xp.arange(0, dtype=dtype)
    return xp.stack([xp.broadcast_to(grid, shape) for grid in grids])


@composite()
def fromfunction(
    xp: Namespace,
    function: Callable[..., Any],
    shape: Sequence[int],
    *,
    dtype: DType | None = None,
    **kwargs: Any,
) -> Any:
    """Call a function once, with an array of indices for each axis. These are floats by default."""
    dtype = default_dtype(xp, "real floating", None) if dtype is None else dtype
    return function(*xp.unstack(xp.indices(shape, dtype)), **kwargs)


@composite()
def frombuffer(
    xp: Namespace,
    buffer: Any,
    dtype: DType | None = None,
    count: int = -1,
    offset: int = 0,
    *,
    like: Array | None = None,
) -> Array:
    """Return a copy of the elements that a buffer on the host holds."""
    host = np.frombuffer(buffer, host_dtype(xp, dtype), count, offset)
    return xp.asarray(host.copy(), device=device_of(like))


@composite()
def fromiter(
    xp: Namespace, iter: Iterable[Any], dtype: DType, count: int = -1, *, like: Array | None = None
) -> Array:
    """Return a vector of the numbers that an iterable gives."""
    return xp.asarray(np.fromiter(iter, host_dtype(xp, dtype), count), device=device_of(like))
