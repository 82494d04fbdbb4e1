"""`reduce`, `accumulate` and `at` of any ufunc that the device computes, from calls of it."""

from __future__ import annotations

from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.interop.calls import store
from xpdispatch.backends.opencl.ops.arguments import as_array, available
from xpdispatch.backends.opencl.ops.creation import iota
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import normalize_axes, normalize_axis

_ASSOCIATIVE: Final = frozenset(
    {np.add, np.multiply, np.maximum, np.minimum, np.fmax, np.fmin, np.gcd, np.lcm}
    | {np.logical_and, np.logical_or, np.logical_xor, np.bitwise_and, np.bitwise_or}
    | {np.bitwise_xor, np.hypot, np.logaddexp, np.logaddexp2}
)
"""The ufuncs whose operands may be grouped in any way, and so take few steps."""


def apply(ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    """Do a ufunc's method on an array, or return NotImplemented."""
    if method == "at":
        return _at(ufunc, *inputs)
    if method not in ("reduce", "accumulate"):
        return NotImplemented
    name, x, options = f"{ufunc.__name__}.{method}", inputs[0], dict(kwargs)
    (out,) = options.pop("out", (None,))
    dtype, axis = options.pop("dtype", None), options.pop("axis", 0 if x.ndim else None)
    # NumPy checks the call, and finds the result's dtype, on a stand-in of one element at most.
    small: Any = np.ones(np.minimum(x.shape, 1), x.dtype)
    checks: Any = {key: True if key == "where" else value for key, value in options.items()}
    if isinstance(checks.get("initial"), Array):
        checks["initial"] = np.ones((), checks["initial"].dtype)
    if out is not None and dtype is None:
        dtype = np.result_type(x.dtype, out.dtype)
    model = getattr(ufunc, method)(small, axis=axis, dtype=dtype, **checks)
    x = x.astype(available(x._context, model.dtype), copy=False)
    if method == "accumulate":
        axis = normalize_axis(name, 0 if axis is None else axis, x.ndim)
        result = xp.moveaxis(_scanned(ufunc, xp.moveaxis(x, axis, 0)), 0, axis)
    else:
        result = _reduce(ufunc, x, normalize_axes(name, axis, x.ndim), **options)
    return result if out is None or result is NotImplemented else store(name, result, out, "unsafe")


def _reduce(
    ufunc: Any,
    x: Array,
    axes: tuple[int, ...],
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    if where is not True:
        return NotImplemented
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    shape = [x.shape[axis] for axis in kept]
    count = int(np.prod([x.shape[axis] for axis in axes]))
    rows = xp.reshape(xp.permute_dims(x, (*axes, *kept)), (count, *shape))
    if initial is None and ufunc.identity is not None:
        initial = np.asarray(ufunc.identity).astype(x.dtype)[()]
    if initial is not None:
        rows = xp.concat([xp.full((1, *shape), initial, dtype=x.dtype, device=x.device), rows])
    if ufunc in _ASSOCIATIVE:
        while (half := len(rows) // 2) > 0:
            pairs = ufunc(rows[:half], rows[half : 2 * half])
            rows = xp.concat([pairs, rows[-1:]]) if len(rows) % 2 else pairs
    total = rows[0]
    for place in range(1, len(rows)):
        total = ufunc(total, rows[place])
    return (xp.expand_dims(total, axes) if keepdims and axes else total)._value()


def _scanned(ufunc: Any, rows: Array, runs: Array | None = None) -> Any:
    """Accumulate along the first axis, starting afresh wherever the sorted `runs` change."""
    if len(rows) < 2:
        return rows.copy()
    if ufunc not in _ASSOCIATIVE:
        totals = [rows[0]]
        for place in range(1, len(rows)):
            totals.append(ufunc(totals[-1], rows[place]))
        return xp.stack(totals)
    for power in range((len(rows) - 1).bit_length()):
        step = 1 << power
        later = ufunc(rows[:-step], rows[step:])
        if runs is not None:
            later = xp.where(runs[:-step] == runs[step:], later, rows[step:])
        rows = xp.concat([rows[:step], later])
    return rows


def _at(ufunc: Any, x: Array, key: Any, values: Any = None) -> Any:
    """Update elements, as often as an index repeats, in an order that never varies."""
    if values is None or not (ufunc in _ASSOCIATIVE or ufunc is np.subtract):
        return NotImplemented
    name = f"{ufunc.__name__}.at"
    x._check_writable(name)
    values = as_array(name, x._context, values)
    wide = ufunc(x.reshape(-1)[:0], values.reshape(-1)[:0]).dtype
    if wide.kind != x.dtype.kind and not (wide.kind in "iu" and x.dtype.kind in "iu"):
        return NotImplemented  # NumPy casts back after each step.
    if ufunc is np.subtract:
        ufunc, values = np.add, -values.astype(wide)
    is_sum = ufunc is np.add and x.dtype.kind in "iuf"
    is_rows = isinstance(key, Array) and key.dtype.kind in "iu" and x.ndim > 0
    if is_sum and is_rows:
        rows = xp.broadcast_to(values.astype(x.dtype), (*key.shape, *x.shape[1:]))
        x[...] = xp.nn.scatter_add(x, 0, key, rows)
        return None
    places = iota(x._context, x.shape)[key]
    values = xp.broadcast_to(values, places.shape).reshape(-1)
    places, line = places.reshape(-1), x.reshape(-1)
    if not places.size:
        return None
    if is_sum:
        line = xp.nn.scatter_add(line, 0, places, values.astype(x.dtype))
    else:
        order = xp.argsort(places)
        places, line = places[order], line.copy()
        totals = _scanned(ufunc, values[order].astype(wide), places)
        last = xp.searchsorted(places, places, side="right") - 1
        line[places] = ufunc(line[places], totals[last])
    x[...] = line.reshape(x.shape)
    return None
