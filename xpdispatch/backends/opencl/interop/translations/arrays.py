"""Making arrays, and asking about their dtypes."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.interop.translations.table import TRANSLATIONS, translates
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array

TRANSLATIONS.update(
    real=lambda a: a.real,
    result_type=lambda *values: xp.result_type(*values),
    can_cast=lambda a, to, casting="safe": np.can_cast(a.dtype, to, casting),
)


@translates("asarray")
def asarray(a: Any, dtype: Any = None, device: Any = None, copy: Any = None) -> Any:
    return xp.asarray(a, dtype=dtype, device=device, copy=copy)


@translates("astype")
def astype(x: Array, dtype: Any, copy: bool = True, device: Any = None) -> Any:
    return xp.astype(x, dtype, copy=copy, device=device)


def _like(
    name: str,
    a: Array,
    *value: Any,
    dtype: Any = None,
    shape: Any = None,
    device: Any = None,
) -> Any:
    dtype = a.dtype if dtype is None else dtype
    shape = a.shape if shape is None else shape
    return getattr(xp, name)(shape, *value, dtype=dtype, device=device)


for _name in ("empty", "zeros", "ones", "full"):
    TRANSLATIONS[f"{_name}_like"] = partial(_like, _name)


@translates("eye")
def eye(n: int, M: int | None = None, k: int = 0, dtype: Any = None, device: Any = None) -> Any:
    return xp.eye(n, M, k=k, dtype=dtype, device=device)


@translates("linspace")
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    device: Any = None,
) -> Any:
    if np.ndim(start) or np.ndim(stop):
        return NotImplemented
    if retstep:
        steps = num - bool(endpoint)
        step = xp.asarray((stop - start) / steps if steps > 0 else np.nan, device=device)
        return linspace(start, stop, num, endpoint, False, dtype, device), step[()]
    natural = xp.result_type(start, stop, 1.0)
    ends = [end.item() if isinstance(end, Array | np.ndarray) else end for end in (start, stop)]
    values = xp.linspace(*ends, num, endpoint=endpoint, dtype=natural, device=device)
    if dtype is None:
        return values
    return xp.astype(xp.floor(values) if np.dtype(dtype).kind in "iu" else values, dtype)


@translates("meshgrid")
def meshgrid(*xi: Array, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        return NotImplemented
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    shaped = [x.reshape([-1 if i == a else 1 for i in range(len(xi))]) for x, a in zip(xi, axes)]
    grids = shaped if sparse else xp.broadcast_arrays(*shaped)
    return tuple(x.copy() if copy else x for x in grids)


@translates("where")
def where(condition: Array, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return xp.nonzero(condition)
    if x is None or y is None:
        raise ValueError("where: got only one of x and y. Pass both, or neither.")
    return xp.where(xp.astype(condition, xp.bool, copy=False), x, y)
