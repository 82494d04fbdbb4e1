"""`reduce`, `accumulate`, `reduceat` and `at` of any ufunc of the device, from calls of it."""

from __future__ import annotations

import itertools
import math
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.dtypes import dtype_kind
from xpdispatch.backends.opencl.interop.calls import store
from xpdispatch.backends.opencl.ops.arguments import as_array, available
from xpdispatch.backends.opencl.ops.creation import iota
from xpdispatch.backends.opencl.ops.nn.scatter_add import add_rows
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import normalize_axes, normalize_axis, promoted_dtype

_ASSOCIATIVE: Final = frozenset(
    {np.add, np.multiply, np.maximum, np.minimum, np.fmax, np.fmin, np.gcd, np.lcm}
    | {np.logical_and, np.logical_or, np.logical_xor, np.bitwise_and, np.bitwise_or}
    | {np.bitwise_xor, np.hypot, np.logaddexp, np.logaddexp2}
)
"""The ufuncs whose operands may be grouped in any way, and so take few steps."""


def apply(ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    """Do a ufunc's method on an array."""
    name, x, options = f"{ufunc.__name__}.{method}", inputs[0], dict(kwargs)
    if method == "at":
        return _at(name, ufunc, *inputs)
    (out,) = options.pop("out", (None,))
    dtype, axis = options.pop("dtype", None), options.pop("axis", 0)
    # NumPy checks the call, and finds the result's dtype, on a stand-in of one element at most.
    small: Any = np.ones([min(size, 1) for size in x.shape], x.dtype)
    checks = dict(options)
    if checks.get("where", True) is not True:
        checks["where"] = np.ones_like(small, bool)
    if isinstance(checks.get("initial"), Array):
        checks["initial"] = np.ones((), checks["initial"].dtype)
    if method == "reduceat":
        checks["indices"] = []
    if out is not None and dtype is None:
        dtype = promoted_dtype(x.dtype, out.dtype)
    model = getattr(ufunc, method)(small, axis=axis, dtype=dtype, **checks)
    x = x.astype(available(x._context, model.dtype), copy=False)
    if method == "reduce":
        result = _reduce(
            name, ufunc, x, normalize_axes(name, axis if x.ndim else None, x.ndim), **options
        )
    else:
        axis = normalize_axis(name, 0 if axis is None else axis, x.ndim)
        rows = xp.moveaxis(x, axis, 0)
        if method == "accumulate":
            rows = _scanned(ufunc, rows)
        else:
            rows = _reduce_slices(name, ufunc, rows, axis, inputs[1])
        result = xp.moveaxis(rows, 0, axis)._value()
    return result if out is None else store(name, result, out, "unsafe")


def _as_sum(ufunc: Any, rows: Array) -> tuple[Any, Array]:
    """Return a chain of subtractions as one of additions, and any other as it is."""
    return (np.add, xp.concat([rows[:1], -rows[1:]])) if ufunc is np.subtract else (ufunc, rows)


def _reduce(
    name: str,
    ufunc: Any,
    x: Array,
    axes: tuple[int, ...],
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    shape = [x.shape[axis] for axis in kept]

    def as_rows(each: Array) -> Any:
        moved = xp.permute_dims(xp.broadcast_to(each, x.shape), (*axes, *kept))
        return xp.reshape(moved, (math.prod(x.shape[axis] for axis in axes), *shape))

    rows, masks = as_rows(x), None
    identity = None if ufunc.identity is None else np.asarray(ufunc.identity).astype(x.dtype)[()]
    initial = identity if initial is None else initial
    total = None if initial is None else xp.full(shape, initial, dtype=x.dtype, device=x.device)
    if where is not True:
        masks = as_rows(as_array(name, x._context, where))
        if ufunc in _ASSOCIATIVE:  # Those with no identity pick an operand, so may meet it twice.
            rows, masks = xp.where(masks, rows, total if identity is None else identity), None
    if total is not None:
        rows = xp.concat([total[None], rows])
    if masks is None:
        ufunc, rows = _as_sum(ufunc, rows)
    if ufunc is np.add:
        rows = xp.sum(rows, axis=0, dtype=x.dtype, keepdims=True)
    while ufunc in _ASSOCIATIVE and (half := len(rows) // 2) > 0:
        pairs = ufunc(rows[:half], rows[half : 2 * half])
        rows = xp.concat([pairs, rows[-1:]]) if len(rows) % 2 else pairs
    total = rows[0]
    for place in range(1, len(rows)):
        step = ufunc(total, rows[place])
        total = step if masks is None else xp.where(masks[place - 1], step, total)
    return (xp.expand_dims(total, axes) if keepdims and axes else total)._value()


def _along_rows(vector: Array, rows: Array) -> Array:
    return vector[(..., *(None,) * (rows.ndim - 1))]


def _scanned(ufunc: Any, rows: Array, runs: Array | None = None, longest: int = 0) -> Any:
    """Accumulate along the first axis, starting afresh wherever the sorted `runs` change."""
    if len(rows) < 2:
        return rows
    ufunc, rows = _as_sum(ufunc, rows)
    if ufunc in (np.add, np.multiply) and runs is None:
        return (xp.cumsum if ufunc is np.add else xp.cumprod)(rows, 0, rows.dtype)
    if ufunc not in _ASSOCIATIVE:
        return xp.stack([*itertools.accumulate(xp.unstack(rows), ufunc)])
    for power in range(((longest or len(rows)) - 1).bit_length()):
        step = 1 << power
        later = ufunc(rows[:-step], rows[step:])
        if runs is not None:
            later = xp.where(_along_rows(runs[:-step] == runs[step:], rows), later, rows[step:])
        rows = xp.concat([rows[:step], later])
    return rows


def _reduce_slices(name: str, ufunc: Any, rows: Array, axis: int, indices: Any) -> Any:
    """Reduce from each index to the next. The indices decide the work, so the host reads them."""
    starts, count = np.asarray(indices), len(rows)
    if starts.ndim != 1 or (starts.size and starts.dtype.kind not in "biu"):
        raise TypeError(
            f"{name}: the indices are {starts.dtype} of shape {starts.shape}. "
            "Pass a vector of integers."
        )
    if not starts.size:
        return rows[:0]
    if (outside := starts[(starts < 0) | (starts >= count)]).size:
        raise IndexError(
            f"{name}: index {outside[0]} is not from 0 to {count - 1}, on axis {axis}."
        )
    starts = starts.astype(np.int64)
    lengths = np.maximum(np.diff(starts, append=count), 1)
    ends = np.cumsum(lengths)
    firsts, sizes, stops = (as_array(name, rows._context, v) for v in (starts, lengths, ends))
    if ufunc not in _ASSOCIATIVE:
        total = rows[firsts]
        for step in range(1, lengths.max()):
            further = ufunc(total, rows[firsts + xp.minimum(step, sizes - 1)])
            total = xp.where(_along_rows(sizes > step, rows), further, total)
        return total
    places = iota(rows._context, (int(ends[-1]),))
    runs = xp.searchsorted(stops, places, side="right")
    slices = rows[places + (firsts + sizes - stops)[runs]]
    if ufunc is np.add and dtype_kind(rows.dtype) in "iuf":
        return xp.nn.scatter_add(xp.zeros_like(rows[firsts]), 0, runs, slices)
    return _scanned(ufunc, slices, runs, int(lengths.max()))[stops - 1]


def _at(name: str, ufunc: Any, x: Array, key: Any, *given: Any) -> None:
    """Update elements, as often as an index repeats, in an order that never varies."""
    x._check_writable(name)
    operands = [as_array(name, x._context, each) for each in given]
    wide = ufunc(*(each.reshape(-1)[:0] for each in (x, *operands))).dtype
    # NumPy casts back after each step, which commutes only with arithmetic of the same kind.
    keeps_kind = dtype_kind(wide) == dtype_kind(x.dtype) or {wide.kind, x.dtype.kind} <= {"i", "u"}
    if ufunc is np.subtract and keeps_kind:
        ufunc, operands = np.add, [-operands[0].astype(wide)]
    is_sum = ufunc is np.add and keeps_kind and dtype_kind(x.dtype) in "iuf"
    if is_sum and isinstance(key, Array) and key.dtype.kind in "iu" and x.ndim > 0:
        rows = xp.broadcast_to(operands[0].astype(x.dtype), (*key.shape, *x.shape[1:]))
        add_rows(x, key, rows)
        return
    places = iota(x._context, x.shape)[key]
    operands = [xp.broadcast_to(each, places.shape).reshape(-1) for each in operands]
    places, line = places.reshape(-1), x.reshape(-1)
    if not places.size:
        return
    if is_sum:
        x[...] = xp.nn.scatter_add(line, 0, places, operands[0].astype(x.dtype)).reshape(x.shape)
        return
    order = xp.argsort(places)
    places, operands, line = places[order], [each[order] for each in operands], line.copy()
    if ufunc in _ASSOCIATIVE and keeps_kind:
        totals = _scanned(ufunc, operands[0].astype(wide), places)
        last = xp.searchsorted(places, places, side="right") - 1
        line[places] = ufunc(line[places], totals[last])
    else:  # A round for each repeat of an index, which takes reads to count.
        repeats = iota(x._context, places.shape) - xp.searchsorted(places, places)
        for turn in range(xp.max(repeats).item() + 1):
            (now,) = xp.nonzero(repeats == turn)
            line[places[now]] = ufunc(line[places[now]], *(each[now] for each in operands))
    x[...] = line.reshape(x.shape)
