"""Making arrays, and converting their dtypes and devices."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.dtypes import FLOAT64, INT32, INT64, DType
from xpdispatch.backends.opencl.engine.budget import record
from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.graph.ops import IOTA
from xpdispatch.backends.opencl.ops.arguments import (
    PYTHON_SCALARS,
    as_arrays,
    as_dtype,
    available,
    cast,
    common_context,
    context_for,
    example_of,
    filled,
    holds_arrays,
    upload,
)
from xpdispatch.backends.opencl.ops.calls import uninitialised
from xpdispatch.backends.opencl.ops.table import implements, xp
from xpdispatch.backends.opencl.runtime import Context, get_context
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.sizes import check_room, checked_shape
from xpdispatch.backends.opencl.state.transfer import to_numpy
from xpdispatch.plugin import Bfloat16Scalar, as_integers, may_decline, promoted_dtype


def iota(context: Context, shape: Shape, dtype: DType = INT64) -> Array:
    """Return each element's position in C order. It takes no memory until stored."""
    return Array._of(context, record(context, IOTA, (), shape, dtype))


def _find_array(values: Any) -> Array:
    return values if isinstance(values, Array) else _find_array(next(filter(holds_arrays, values)))


@implements("asarray")
def asarray(
    obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None
) -> Array:
    is_ours = holds_arrays(obj)
    context = (
        _find_array(obj)._context if is_ours and device is None else context_for("asarray", device)
    )
    dtype = None if dtype is None else as_dtype("asarray", dtype, context)
    stays = isinstance(obj, Array) and obj._context is context
    if stays and (dtype is None or dtype == obj._dtype):
        is_copied = copy or (copy is None and obj._is_scalar)
        same: Array = obj.copy()._as_array() if is_copied else obj
        return same
    if copy is not None and not copy:
        raise ValueError(
            f"asarray: copy=False, but this {type(obj).__name__} must be copied to become "
            f"{'an array' if dtype is None else dtype} on {context.device}. Pass copy=None."
        )
    if stays:
        return cast(obj, dtype)._as_array()
    if isinstance(obj, Array):
        return upload("asarray", context, to_numpy(obj), dtype)
    if is_ours:
        stacked: Array = xp.stack([asarray(o, dtype=dtype, device=context.device) for o in obj])
        return stacked
    if type(example_of(obj)) in PYTHON_SCALARS:
        return full((), obj, dtype=dtype, device=context.device)
    return upload("asarray", context, obj, dtype)


@implements("astype")
def astype(x: Array, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Array:
    is_same = isinstance(x, Array) and (dtype is x._dtype or dtype is x._dtype.type)
    if is_same and device is None:
        return x.copy() if copy else x
    if isinstance(x, np.ndarray | np.generic):
        uploaded = asarray(x, dtype=dtype, device=device)
        return uploaded if isinstance(x, np.ndarray) else uploaded._value()
    x = x if isinstance(x, Array) else as_arrays("astype", x)[0]
    context = x._context if device is None else context_for("astype", device)
    dtype = as_dtype("astype", dtype, context)
    if context is not x._context:
        result = asarray(x, dtype=dtype, device=context.device)
    elif dtype != x._dtype:
        result = cast(x, dtype)
    else:
        return x.copy() if copy else x
    result._is_scalar = x._is_scalar
    return result


@implements("empty")
def empty(shape: Any, *, dtype: Any = None, device: Any = None) -> Array:
    context = context_for("empty", device)
    dtype = available(context, FLOAT64) if dtype is None else as_dtype("empty", dtype, context)
    if dtype.kind == "b":  # Kernels rely on 0 and 1.
        return full(shape, False, device=context.device)
    return uninitialised(context, checked_shape("empty", shape, dtype), dtype)._as_array()


@implements("full")
def full(shape: Any, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Array:
    if not isinstance(fill_value, (*PYTHON_SCALARS, np.number, np.bool_, Bfloat16Scalar)):
        value = asarray(fill_value, dtype=dtype, device=device)
        copy: Array = xp.broadcast_to(value, checked_shape("full", shape, value.dtype)).copy()
        return copy
    context = context_for("full", device)
    if dtype is None and type(fill_value) is float:
        dtype = available(context, FLOAT64)
    elif dtype is None:
        natural = np.result_type(example_of(fill_value))
        dtype = available(context, INT64 if natural.kind == "O" else natural)
    dtype = as_dtype("full", dtype, context)
    shape = checked_shape("full", shape, dtype)
    check_room("full", context, shape, dtype.itemsize)
    return filled("full", context, shape, fill_value, dtype)._as_array()


@implements("eye")
def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: Any = None, device: Any = None
) -> Array:
    context = context_for("eye", device)
    dtype = available(context, FLOAT64) if dtype is None else as_dtype("eye", dtype, context)
    rows, columns = checked_shape("eye", (n_rows, n_rows if n_cols is None else n_cols), dtype)
    check_room("eye", context, (rows, columns), dtype.itemsize)
    (k,) = as_integers("eye", "k", (k,))
    column, row = _columns_and_rows(context, rows, columns, k)
    return cast(column == row, dtype)


@implements("arange")
def arange(
    start: Any, /, stop: Any = None, step: Any = 1, *, dtype: Any = None, device: Any = None
) -> Array:
    if stop is None:
        start, stop = 0, start
    numbers = [
        n.item() if isinstance(n, Array | np.generic | np.ndarray) else n
        for n in (start, stop, step)
    ]
    if not all(isinstance(n, int | float) and math.isfinite(n) for n in numbers) or not numbers[2]:
        raise ValueError(
            f"arange: got start={start!r}, stop={stop!r} and step={step!r}. "
            "Each must be a finite real number, and step must not be 0."
        )
    start, stop, step = numbers
    context = context_for("arange", device)
    is_whole = not any(isinstance(n, float) for n in numbers)
    if dtype is None:
        dtype = INT64 if is_whole else available(context, FLOAT64)
    dtype = as_dtype("arange", dtype, context)
    length = -((start - stop) // step) if is_whole else math.ceil((stop - start) / step)
    shape = checked_shape("arange", max(length, 0), dtype)
    check_room("arange", context, shape, 1)  # Many ops count in int64 to make narrower elements.
    if dtype.kind in "iu":
        # Arithmetic in 64 bits wraps to the right answer for any start and step.
        first: float = _wrapped(int(start))
        step, working = _wrapped(int(start + step) - int(start)), INT64
    else:
        first, step, working = float(start), float(step), available(context, FLOAT64)
    # So little work is done again wherever it is needed, and is never stored.
    if first == 0 and step == 1:
        return iota(context, shape, dtype)
    index = iota(context, shape, working)
    return cast((index if step == 1 else index * step) + first, dtype)


def _wrapped(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


@implements("result_type")
def result_type(*arrays_and_dtypes: Any) -> DType:
    arrays = [x for x in arrays_and_dtypes if isinstance(x, Array)]
    dtypes = [x.dtype if isinstance(x, Array) else x for x in arrays_and_dtypes]
    try:
        dtype = promoted_dtype(*map(example_of, dtypes))
        return available(common_context("result_type", arrays) if arrays else get_context(), dtype)
    except (TypeError, KeyError):
        raise TypeError(f"result_type: {dtypes} have no common numeric dtype.") from None


def _triangle(x: Array, k: int, is_kept: Callable[[Array, Array], Array]) -> Any:
    """Keep the elements whose column, less `k`, compares so with their row."""
    if not (isinstance(x, Array) and type(k) is int and x.ndim >= 2 and x.size):
        return NotImplemented
    zero = False if x._dtype.kind == "b" else 0
    rows, columns = x._shape[-2:]
    return xp.where(is_kept(*_columns_and_rows(x._context, rows, columns, k)), x, zero)


def _columns_and_rows(context: Context, rows: int, columns: int, k: int) -> tuple[Array, Array]:
    """Return each element's column less `k`, and its row."""
    dtype = INT32 if rows + columns < 2**31 else INT64
    column = iota(context, (columns,), dtype)
    return column - min(max(k, -rows), columns) if k else column, iota(context, (rows, 1), dtype)


@implements("tril")
@may_decline
def tril(x: Array, /, *, k: int = 0) -> Any:
    return _triangle(x, k, operator.le)


@implements("triu")
@may_decline
def triu(x: Array, /, *, k: int = 0) -> Any:
    return _triangle(x, k, operator.ge)
