"""Making indices, and converting between flat ones and those of each axis."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from xpdispatch.ops.checks import as_integer, normalize_shape
from xpdispatch.ops.composites.arguments import (
    array_of,
    arrays_of,
    as_indices,
    check_rank,
    with_rank,
)
from xpdispatch.ops.composites.memory import order_letter
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import (
    check_choice,
    default_dtype,
    device_of,
    flattened,
    refused_where,
    replaced,
)
from xpdispatch.ops.types import Array, ArrayLike, DeviceLike, Namespace


@composite()
def argwhere(
    xp: Namespace, a: ArrayLike, *, size: int | None = None, fill_value: Any = None
) -> Array:
    """Return the indices of the elements that are not zero, one element to a row."""
    x = array_of(xp, a)
    found = xp.stack(xp.nonzero(with_rank(xp, x, 1), size=size, fill_value=fill_value), axis=1)
    return found if x.ndim else found[:, :0]


@composite()
def flatnonzero(
    xp: Namespace, a: ArrayLike, *, size: int | None = None, fill_value: Any = None
) -> Array:
    """Return the flat indices of the elements that are not zero."""
    return xp.nonzero(flattened(xp, array_of(xp, a)), size=size, fill_value=fill_value)[0]


@composite()
def ix_(xp: Namespace, *args: ArrayLike) -> tuple[Array, ...]:
    """Shape vectors of indices, or masks, so that together they select every combination."""
    grids = []
    for axis, (given, x) in enumerate(zip(args, arrays_of(xp, *args))):
        if x.ndim != 1:
            raise ValueError(f"ix_: argument {axis} has shape {tuple(x.shape)}. Pass vectors.")
        if x.dtype == xp.bool:
            (x,) = xp.nonzero(x)
        elif not hasattr(given, "dtype") and not x.shape[0]:
            x = as_indices(xp, "ix_", x)
        grids.append(xp.reshape(x, replaced((1,) * len(args), axis, x.shape[0])))
    return tuple(grids)


@composite()
def diag_indices(xp: Namespace, n: int, ndim: int = 2) -> tuple[Array, ...]:
    """Return the indices of the main diagonal."""
    return (xp.arange(n),) * ndim


@composite()
def diag_indices_from(xp: Namespace, arr: Array) -> tuple[Array, ...]:
    """Return the indices of the main diagonal of an array whose axes are equally long."""
    check_rank("diag_indices_from", arr, 2)
    if len(set(arr.shape)) > 1:
        raise ValueError(f"diag_indices_from: the sizes in {tuple(arr.shape)} must be equal.")
    return (xp.arange(arr.shape[0], device=device_of(array_of(xp, arr))),) * int(arr.ndim)


@composite()
def tril_indices(xp: Namespace, n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """Return the indices on and below the diagonal `k` of an `n` by `m` matrix."""
    return _triangle(xp, "tril_indices", n, m, k)


@composite()
def triu_indices(xp: Namespace, n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """Return the indices on and above the diagonal `k` of an `n` by `m` matrix."""
    return _triangle(xp, "triu_indices", n, m, k)


@composite()
def tril_indices_from(xp: Namespace, arr: Array, k: int = 0) -> tuple[Array, ...]:
    """Return the indices on and below the diagonal `k` of a matrix."""
    return _triangle_of(xp, "tril_indices_from", arr, k)


@composite()
def triu_indices_from(xp: Namespace, arr: Array, k: int = 0) -> tuple[Array, ...]:
    """Return the indices on and above the diagonal `k` of a matrix."""
    return _triangle_of(xp, "triu_indices_from", arr, k)


def _triangle(
    xp: Namespace, op_name: str, n: int, m: int | None, k: int, device: DeviceLike = None
) -> tuple[Array, Array]:
    """Return the indices of one side of the diagonal `k`, each worked out from its place."""
    n, m = (max(as_integer(op_name, "each size", x), 0) for x in (n, n if m is None else m))
    is_upper, k = op_name.startswith("triu"), as_integer(op_name, "k", k)
    k = m - n - k if is_upper else k  # Turned half round, the upper side is a lower one.
    top, first = min(max(-k, 0), n), min(max(k, 0) + 1, max(m, 1))
    # So many rows from `top` on have `first` elements, and then each one more. The rest are full.
    growing = min(m - first + 1, n - top)
    slope = 2 * first - 1
    sloping = growing * (growing + slope) // 2
    size = sloping + (n - top - growing) * m
    places = xp.arange(size, device=device)
    places = size - 1 - places if is_upper else places
    # Row i starts at i * (i + slope) / 2. In any precision, the root is less than a row out.
    real = xp.astype(places, xp.float32)
    rows = xp.astype(4 * real / (xp.sqrt(8 * real + float(slope**2)) + slope) + 0.5, places.dtype)
    columns = places - xp.bitwise_right_shift(rows * (rows + slope), 1)
    is_past = columns < 0
    rows = xp.where(is_past, rows - 1, rows)
    columns = xp.where(is_past, columns + rows + first, columns)
    if size > sloping:
        is_within, rest = places < sloping, places - sloping
        whole = rest // m
        rows = xp.where(is_within, rows, whole + growing)
        columns = xp.where(is_within, columns, rest - whole * m)
    return (n - 1 - top - rows, m - 1 - columns) if is_upper else (rows + top, columns)


def _triangle_of(xp: Namespace, op_name: str, arr: Array, k: int) -> tuple[Array, Array]:
    if (x := array_of(xp, arr)).ndim != 2:
        raise ValueError(f"{op_name}: the shape {tuple(x.shape)} needs two axes.")
    return _triangle(xp, op_name, x.shape[0], x.shape[1], k, device_of(x))


@composite()
def mask_indices(
    xp: Namespace, n: int, mask_func: Callable[..., Any], k: int = 0
) -> tuple[Array, ...]:
    """Return the indices that a function such as `triu` keeps of an `n` by `n` matrix."""
    ones = xp.ones((n, n), dtype=default_dtype(xp, "integral", None))
    # The standard's two take `k` only by name.
    kept = mask_func(ones, k=k) if mask_func in (xp.tril, xp.triu) else mask_func(ones, k)
    return tuple(xp.nonzero(array_of(xp, kept)))


def within(xp: Namespace, op_name: str, index: Array, size: int, mode: str) -> Array:
    """Bring indices into range as `mode` says. "raise" leaves them to the caller."""
    check_choice(op_name, "mode", mode, ("raise", "wrap", "clip"))
    if mode == "raise":
        return index
    return index % size if mode == "wrap" else xp.clip(index, 0, size - 1)


def _in_bounds(xp: Namespace, op_name: str, index: Array, size: int) -> Array:
    is_bad = (index < 0) | (index >= size)
    problem = f"{op_name}: an index is negative, or not less than {size}."
    is_lazy = device_of(index) is None
    if is_lazy or xp._is_traced(index):  # It has no values yet.
        return refused_where(xp, is_bad, index, problem)
    if xp.any(is_bad):
        raise ValueError(problem)
    return index


def _steps(xp: Namespace, op_name: str, shape: tuple[int, ...], order: str, x: Array) -> list[int]:
    """Return how far a flat index moves for a step along each axis."""
    check_choice(op_name, "order", order := order_letter(op_name, order), ("C", "F"))
    if math.prod(shape) > xp.iinfo(x.dtype).max:
        raise ValueError(f"{op_name}: the shape {shape} has more elements than {x.dtype} counts.")
    return [math.prod(shape[i + 1 :] if order == "C" else shape[:i]) for i in range(len(shape))]


@composite()
def unravel_index(
    xp: Namespace, indices: ArrayLike, shape: Any, order: str = "C"
) -> tuple[Array, ...]:
    """Return, for each axis of a shape, the indices that flat ones stand for."""
    sizes = normalize_shape("unravel_index", shape)
    flat = as_indices(xp, "unravel_index", array_of(xp, indices))
    steps = _steps(xp, "unravel_index", sizes, order, flat)
    flat = _in_bounds(xp, "unravel_index", flat, math.prod(sizes))
    return tuple(flat // step % size for step, size in zip(steps, sizes))


@composite(scalars=True)
def ravel_multi_index(
    xp: Namespace,
    multi_index: Sequence[ArrayLike],
    dims: Any,
    mode: Any = "raise",
    order: str = "C",
) -> Array:
    """Return the flat indices that indices on each axis of a shape stand for."""
    name = "ravel_multi_index"
    sizes, given = normalize_shape(name, dims), arrays_of(xp, *multi_index)
    modes = (mode,) * len(sizes) if isinstance(mode, str) else mode
    if not 0 < len(sizes) == len(given) == len(modes):
        raise ValueError(f"{name}: the shape {sizes} needs an index and a mode for each axis.")
    indices = [as_indices(xp, name, x) for x in given]
    steps, terms = _steps(xp, name, sizes, order, indices[0]), []
    for x, size, how, step in zip(indices, sizes, modes, steps):
        if how == "raise" or not size:
            x = _in_bounds(xp, name, x, size)
        terms.append(within(xp, name, x, size, how) * step)
    return functools.reduce(operator.add, terms)
