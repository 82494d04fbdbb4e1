"""Making arrays, rounding them, and asking about their dtypes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch.ops.composites.arguments import array_of, is_array
from xpdispatch.ops.composites.maths.calculus import ramp
from xpdispatch.ops.composites.maths.promotion import available, common_dtype
from xpdispatch.ops.composites.translations.table import translates, translates_each
from xpdispatch.ops.decompositions.support import cast, check_choice, fresh, is_scalar, replaced
from xpdispatch.ops.types import Array, Namespace


@translates("can_cast")
def can_cast(xp: Namespace, from_: Any, to: Any, casting: Any = "safe") -> bool:
    is_typed = is_array(from_) and not isinstance(from_, type)
    return np.can_cast(from_.dtype if is_typed else from_, to, casting)


@translates("broadcast_shapes")
def broadcast_shapes(xp: Namespace, *shapes: Any) -> Any:
    return xp.broadcast_shapes(*(shape if np.iterable(shape) else (shape,) for shape in shapes))


@translates("where")
def where(xp: Namespace, condition: Array, x: Any = None, y: Any = None) -> Any:
    if (x is None) != (y is None):
        raise ValueError("where: got only one of x and y. Pass both, or neither.")
    return xp.nonzero(condition) if x is None else xp.where(condition, x, y)


@translates("round")
def round(xp: Namespace, a: Array, decimals: int = 0) -> Array:
    return xp.around(a, decimals)


@translates_each("empty_like", "full_like", "ones_like", "zeros_like")
def like(
    name: str,
    xp: Namespace,
    a: Array,
    *value: Any,
    dtype: Any = None,
    shape: Any = None,
    device: Any = None,
) -> Array:
    dtype = a.dtype if dtype is None else dtype
    shape = a.shape if shape is None else shape
    return getattr(xp, name.removesuffix("_like"))(shape, *value, dtype=dtype, device=device)


@translates("eye")
def eye(
    xp: Namespace, n: int, M: int | None = None, k: int = 0, dtype: Any = None, device: Any = None
) -> Array:
    return xp.eye(n, M, k=k, dtype=dtype, device=device)


@translates("linspace")
def linspace(
    xp: Namespace,
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    device: Any = None,
) -> Any:
    if is_scalar(start) and is_scalar(stop):
        values = xp.linspace(start, stop, num, endpoint=endpoint, device=device)
    else:
        ends = [x if is_scalar(x) else array_of(xp, x, device) for x in (start, stop)]
        working = available(xp, common_dtype(xp, *ends, 1.0), device)
        start, stop = (xp.asarray(x, dtype=working, device=device) for x in ends)
        values = ramp(xp, "linspace", start, stop, num, endpoint)
    values = xp.moveaxis(values, 0, axis) if axis else values
    if dtype is not None:
        values = cast(xp, xp.floor(values) if np.dtype(dtype).kind in "iu" else values, dtype)
    if not retstep:
        return values
    steps = num - bool(endpoint)
    return values, xp.asarray((stop - start) / steps, device=device)[()] if steps > 0 else math.nan


@translates("meshgrid")
def meshgrid(
    xp: Namespace, *xi: Array, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    check_choice("meshgrid", "indexing", indexing, ("xy", "ij"))
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    lines = [xp.reshape(x, replaced((1,) * len(xi), axis, -1)) for x, axis in zip(xi, axes)]
    grids = lines if sparse else xp.broadcast_arrays(*lines)
    return tuple(fresh(xp, x) if copy else x for x in grids)
