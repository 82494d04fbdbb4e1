"""Making, describing, comparing and filling arrays."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xpdispatch.backends.opencl.engine.streams import recording
from xpdispatch.backends.opencl.interop.calls import is_weak, store
from xpdispatch.backends.opencl.interop.order import laid_out
from xpdispatch.backends.opencl.interop.sharing import first_byte
from xpdispatch.backends.opencl.interop.translations.table import TRANSLATIONS, translates
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.runtime.sharing import pointer_of
from xpdispatch.backends.opencl.state.handle import Array

TRANSLATIONS.update(
    shape=lambda a: a.shape,
    ndim=lambda a: a.ndim,
    size=lambda a, axis=None: np.size(np.broadcast_to(0, a.shape), axis),
    real=lambda a: a.real,
    iscomplexobj=lambda a: a.dtype.kind == "c",
    isrealobj=lambda a: a.dtype.kind != "c",
    copy=lambda a: xp.asarray(a, copy=True),
    result_type=lambda *values: xp.result_type(*values),
    can_cast=lambda a, to, casting="safe": np.can_cast(a.dtype, to, casting),
)


@translates("asarray", "asanyarray")
def asarray(a: Any, dtype: Any = None, device: Any = None, copy: Any = None) -> Any:
    return xp.asarray(a, dtype=dtype, device=device, copy=copy)


def _contiguous(order: str, a: Any, dtype: Any = None, device: Any = None) -> Any:
    return laid_out("asarray", array(a, dtype, None, 1, device), order, None)


TRANSLATIONS.update(
    ascontiguousarray=partial(_contiguous, "C"), asfortranarray=partial(_contiguous, "F")
)


@translates("array")
def array(a: Any, dtype: Any = None, copy: Any = True, ndmin: int = 0, device: Any = None) -> Any:
    x = xp.asarray(a, dtype=dtype, device=device, copy=copy)
    return x[(None,) * (ndmin - x.ndim)] if ndmin > x.ndim else x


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
    dtype: Any = None,
    device: Any = None,
) -> Any:
    if np.ndim(start) or np.ndim(stop):
        return NotImplemented
    natural = xp.result_type(start, stop, 1.0)
    ends = [end.item() if isinstance(end, Array | np.ndarray) else end for end in (start, stop)]
    values = xp.linspace(*ends, num, endpoint=endpoint, dtype=natural, device=device)
    if dtype is None:
        return values
    return xp.astype(xp.floor(values) if np.dtype(dtype).kind in "iu" else values, dtype)


@translates("meshgrid")
def meshgrid(*xi: Array, copy: bool = True, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        return NotImplemented
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    shaped = [x.reshape([-1 if i == a else 1 for i in range(len(xi))]) for x, a in zip(xi, axes)]
    return tuple(x.copy() if copy else x for x in xp.broadcast_arrays(*shaped))


def _memory_of(x: Array) -> object:
    storage = x._shared().root
    if storage.is_exported and (log := recording()):
        raise log.refuse_read()  # No signature says which exported arrays are one memory.
    storage.use(by_place=True)
    return pointer_of(storage.node.buffer) if storage.is_exported else storage


def _share(function: Any, a: Any, b: Any, max_work: Any = None) -> bool:
    if not (isinstance(a, Array) and isinstance(b, Array)) or _memory_of(a) != _memory_of(b):
        return False
    # NumPy compares addresses and reads nothing, so these need no memory behind them.
    origin = np.empty(16, np.uint8)
    stand_ins = [
        as_strided(origin.view(x.dtype), (2, *x.shape), (first_byte(x), *x.strides)) for x in (a, b)
    ]
    return bool(function(*(each[1, ...] for each in stand_ins), max_work=max_work))


TRANSLATIONS.update(
    may_share_memory=partial(_share, np.may_share_memory),
    shares_memory=partial(_share, np.shares_memory),
)


@translates("copyto")
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> Any:
    if not isinstance(dst, Array):
        return NotImplemented
    dtype = xp.result_type(dst, src) if is_weak(src) else None
    values = src if isinstance(src, Array) else xp.asarray(src, dtype=dtype, device=dst.device)
    while values.ndim > dst.ndim and values.shape[0] == 1:
        values = values[0]
    store("numpy.copyto", xp.broadcast_to(values, dst.shape), dst, casting, where)
    return None


@translates("where")
def where(condition: Array, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return xp.nonzero(condition)
    if x is None or y is None:
        raise ValueError("where: got only one of x and y. Pass both, or neither.")
    return xp.where(xp.astype(condition, xp.bool, copy=False), x, y)


@translates("flatnonzero")
def flatnonzero(a: Array) -> Any:
    return xp.nonzero(a.ravel())[0]


@translates("argwhere")
def argwhere(a: Array) -> Any:
    return xp.stack(xp.nonzero(a), axis=1) if a.ndim else NotImplemented


@translates("isclose")
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    device = next(x.device for x in (a, b, rtol, atol) if isinstance(x, Array))
    a, b = (x if is_weak(x) else xp.asarray(x, device=device) for x in (a, b))
    b = xp.asarray(b, dtype=xp.result_type(a, b, 1.0), device=device)
    close = ((abs(a - b) <= atol + rtol * abs(b)) & xp.isfinite(b)) | (a == b)
    return close | ((a != a) & xp.isnan(b)) if equal_nan else close


@translates("allclose")
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    return bool(xp.all(isclose(a, b, rtol, atol, equal_nan)))


@translates("array_equal")
def array_equal(a1: Array, a2: Array, equal_nan: bool = False) -> bool:
    if a1.shape != a2.shape:
        return False
    return bool(xp.all((a1 == a2) | (xp.isnan(a1) & xp.isnan(a2)) if equal_nan else a1 == a2))
