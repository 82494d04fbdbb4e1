"""Reductions and differences, with NumPy's `dtype`, `ddof`, `initial` and `where`."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.interop.translations.table import TRANSLATIONS, translates
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import normalize_axes, normalize_axis


def _masked(a: Array, where: Array | None, other: Any) -> Any:
    """Return `a`, with `other` in the places that a reduction must pass over."""
    if where is None:
        return a
    other = xp.asarray(other, dtype=a.dtype, device=a.device)
    return xp.where(xp.broadcast_to(where, a.shape), a, other)


def _total(
    name: str,
    combine: str,
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Array | None = None,
) -> Any:
    total = getattr(xp, name)(
        _masked(a, where, name == "prod"), axis=axis, dtype=dtype, keepdims=keepdims
    )
    if initial is None:
        return total
    return getattr(xp, combine)(total, xp.asarray(initial, dtype=total.dtype, device=a.device))


def _extreme(
    name: str,
    a: Array,
    axis: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Array | None = None,
) -> Any:
    if a.dtype.kind == "c" or (initial is None and where is not None):
        return NotImplemented
    if initial is None:
        return getattr(xp, name)(a, axis=axis, keepdims=keepdims)
    initial = xp.asarray(initial, dtype=a.dtype, device=a.device)
    if not a.size:
        return xp.broadcast_to(initial, xp.any(a, axis=axis, keepdims=keepdims).shape).copy()
    found = getattr(xp, name)(_masked(a, where, initial), axis=axis, keepdims=keepdims)
    return (xp.maximum if name == "max" else xp.minimum)(found, initial)


def _truth(
    name: str, a: Array, axis: Any = None, keepdims: bool = False, where: Array | None = None
) -> Any:
    return getattr(xp, name)(_masked(a, where, name == "all"), axis=axis, keepdims=keepdims)


def _spread(
    name: str,
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
) -> Any:
    if ddof and correction is not None:
        raise ValueError(f"{name}: got both correction and ddof, which are one. Pass either.")
    if not _is_floating_like(a, dtype):
        return NotImplemented
    # Narrowing first would round away the deviations of data that lies far from zero.
    a = a if dtype is None else a.astype(xp.result_type(a, dtype), copy=False)
    correction = ddof if correction is None else correction
    if correction < math.prod(a.shape[i] for i in normalize_axes(name, axis, a.ndim)):
        spread = getattr(xp, name)(a, axis=axis, correction=correction, keepdims=keepdims)
    else:  # NumPy divides by no degrees of freedom, where the standard gives NaN.
        spread = xp.std(a, axis=axis, keepdims=keepdims) * math.inf
    if dtype is None:
        return spread
    return spread.astype(np.finfo(dtype).dtype, copy=False)


def _is_floating_like(a: Array, dtype: Any) -> bool:
    return dtype is None or np.dtype(dtype).kind == ("c" if a.dtype.kind == "c" else "f")


TRANSLATIONS.update(
    sum=partial(_total, "sum", "add"),
    prod=partial(_total, "prod", "multiply"),
    max=partial(_extreme, "max"),
    amax=partial(_extreme, "max"),
    min=partial(_extreme, "min"),
    amin=partial(_extreme, "min"),
    all=partial(_truth, "all"),
    any=partial(_truth, "any"),
    var=partial(_spread, "var"),
    std=partial(_spread, "std"),
)


@translates("mean")
def mean(
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    where: Array | None = None,
) -> Any:
    if not _is_floating_like(a, dtype):
        return NotImplemented
    a = a if dtype is None else a.astype(dtype, copy=False)
    if where is None:
        return xp.mean(a, axis=axis, keepdims=keepdims)
    dtype = xp.result_type(a, 1.0)
    wide = xp.result_type(dtype, xp.float32)  # float16 holds neither a long sum nor its count.
    total = xp.sum(_masked(a, where, 0), axis=axis, dtype=wide, keepdims=keepdims)
    count = xp.count_nonzero(xp.broadcast_to(where, a.shape), axis=axis, keepdims=keepdims)
    return xp.astype(total / xp.astype(count, np.finfo(wide).dtype), dtype, copy=False)


@translates("diff")
def diff(
    a: Array, n: int = 1, axis: int = -1, prepend: Array | None = None, append: Array | None = None
) -> Any:
    axis = normalize_axis("diff", axis, a.ndim)
    edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    first, last = (
        x if x is None or x.ndim else xp.broadcast_to(x, edge) for x in (prepend, append)
    )
    return xp.diff(a, n=n, axis=axis, prepend=first, append=last) if n else a
