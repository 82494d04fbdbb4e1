"""Small steps that many decompositions share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from xpdispatch.ops.checks import broadcast_shapes, normalize_axes, refuse_masked
from xpdispatch.ops.declaration import Function, decomposition
from xpdispatch.ops.dtypes import dtype_kind, is_bfloat16, part_dtype
from xpdispatch.ops.types import Array, DeviceLike, DType, Namespace

FLOATING = ("real floating", "complex floating")
_HOST_TYPES = (np.ndarray, np.generic)


def as_array(xp: Namespace, op_name: str, x: object, device: DeviceLike = None) -> Array:
    """Check that `x` is an array. One of NumPy's is uploaded."""
    if isinstance(x, _HOST_TYPES):
        if type(x) is not np.ndarray:
            refuse_masked(op_name, x)
        return xp.asarray(x, device=device)
    if not hasattr(x, "dtype") or not hasattr(x, "shape"):
        raise TypeError(
            f"{op_name}: expected an array, got a {type(x).__name__}. Convert it with xp.asarray."
        )
    return x


def as_arrays(xp: Namespace, op_name: str, *values: object) -> list[Array]:
    """Check that the values are arrays. NumPy's are uploaded to the others' device."""
    device = next((device_of(x) for x in values if not isinstance(x, _HOST_TYPES)), None)
    return [as_array(xp, op_name, x, device) for x in values]


def as_matrices(xp: Namespace, op_name: str, x: object, *, square: bool = False) -> Array:
    """Check that `x` is a matrix or a batch of them."""
    array = as_array(xp, op_name, x)
    if array.ndim < 2 or (square and array.shape[-1] != array.shape[-2]):
        # NumPy raises this ValueError for a wrong shape in most of `linalg`.
        raise np.linalg.LinAlgError(
            f"{op_name}: x has shape {tuple(array.shape)}, but must be "
            f"(..., M, {'M' if square else 'N'})."
        )
    return array


def is_scalar(value: object) -> bool:
    """Return whether `value` is a Python number."""
    return isinstance(value, int | float | complex) and not isinstance(value, np.generic)


def device_of(x: object) -> DeviceLike:
    """Return the device of `x`; None for an array that has none, such as one being traced."""
    return getattr(x, "device", None)


def default_dtype(xp: Namespace, kind: str, device: DeviceLike) -> DType:
    """Return the device's default dtype of a kind, which is always safe to use there."""
    return xp.__array_namespace_info__().default_dtypes(device=device)[kind]


def widest_float(xp: Namespace, device: DeviceLike) -> DType:
    """Return float64 if the device has it, even where it is not the default, and else float32."""
    if default_dtype(xp, "real floating", device) != xp.float32:
        return xp.float64
    dtypes = xp.__array_namespace_info__().dtypes(device=device, kind="real floating")
    return dtypes.get("float64", xp.float32)


def numpy_dtype(xp: Namespace, dtype: DType, *names: str) -> np.dtype[Any] | None:
    """Return a backend's dtype as NumPy's, if it is one of those named."""
    found = (name for name in names if hasattr(xp, name) and dtype == getattr(xp, name))
    return next(map(np.dtype, found), None)


def replayed_in_double(xp: Namespace, number: Any, x: Array) -> Array | None:
    """Return a number that `compile` replays, and that rounding on the host would freeze.

    It is a float64 array, as NumPy compares it. None is for other numbers, or without float64.
    """
    is_replayed = type(number) not in (bool, int, float, complex)
    is_in_floats = isinstance(number, float) or xp.isdtype(x.dtype, "real floating")
    if not is_replayed or not is_in_floats or isinstance(number, complex):
        return None
    device = device_of(x)
    has_double = widest_float(xp, device) != xp.float32
    return xp.asarray(number, dtype=xp.float64, device=device) if has_double else None


def rounded_like(xp: Namespace, number: Any, x: Array) -> Any:
    """Return a Python number as it would be in the precision of `x`, if that is under double."""
    own = numpy_dtype(xp, x.dtype, "float16", "float32", "complex64")
    if own is None and isinstance(x.dtype, np.dtype) and is_bfloat16(x.dtype):
        own = x.dtype
    if own is None:
        return number
    part = part_dtype(own).type
    with np.errstate(over="ignore"):
        if isinstance(number, complex):
            return complex(part(number.real), part(number.imag))
        return float(part(float(number)))


def working_float(xp: Namespace, x: Array) -> DType:
    """Return the default float dtype, or that of `x` if it is wider, as it may be in PyTorch."""
    real = default_dtype(xp, "real floating", device_of(x))
    is_float = xp.isdtype(x.dtype, FLOATING)
    return xp.float64 if is_float and xp.finfo(x.dtype).bits == 64 else real


def is_complex(xp: Namespace, x: Array) -> bool:
    """Return whether `x` has a complex dtype."""
    if isinstance(dtype := x.dtype, np.dtype):  # Ten times quicker than asking.
        return dtype.kind == "c"
    return bool(xp.isdtype(dtype, "complex floating"))


@decomposition("_formula")
def _formula(xp: Namespace, function: Function, /, *args: Any) -> Any:
    return function(xp, *args)


def cast(xp: Namespace, x: Array, dtype: DType) -> Array:
    """Return `x` in `dtype`, which is `x` itself if it has it."""
    return x if x.dtype == dtype else xp.astype(x, dtype)


def fresh(xp: Namespace, x: Array) -> Array:
    """Return a copy, so that a write to an op's result cannot reach its input."""
    return xp.astype(x, x.dtype, copy=True)


def floating(xp: Namespace, x: Array) -> Array:
    """Return `x`, in the default float dtype if it holds integers or bools."""
    if getattr(x.dtype, "kind", None) == "f" or xp.isdtype(x.dtype, FLOATING):
        return x
    return xp.astype(x, default_dtype(xp, "real floating", device_of(x)))


def widened(xp: Namespace, x: Array) -> Array:
    """Return `x`, in float32 if it is a narrower float: too coarse to hold partial results."""
    if isinstance(dtype := x.dtype, np.dtype) and dtype.itemsize >= 4:
        return x
    is_half = isinstance(dtype, np.dtype) and dtype_kind(dtype) == "f"  # Quicker than asking.
    if is_half or (xp.isdtype(dtype, "real floating") and xp.finfo(dtype).bits < 32):
        return xp.astype(x, xp.float32)
    return x


def narrowed(xp: Namespace, result: Array, x: Array) -> Array:
    """Undo `widened(xp, x)` on a result computed from it."""
    return result if is_complex(xp, x) else cast(xp, result, x.dtype)


def conjugated(xp: Namespace, x: Array) -> Array:
    """Return the conjugate of a complex `x`, and any other as it is."""
    return xp.conj(x) if is_complex(xp, x) else x


def squared_magnitude(xp: Namespace, x: Array) -> Array:
    """Return `abs(x) ** 2` with no square root in between."""
    if is_complex(xp, x):
        return xp.square(xp.real(x)) + xp.square(xp.imag(x))
    return x * x


def flattened(xp: Namespace, x: Array) -> Array:
    """Return `x` with one axis."""
    return x if x.ndim == 1 else xp.reshape(x, (math.prod(x.shape),))


def along(x: Array, axis: int, index: int | slice) -> Array:
    """Index one axis, counted from the front."""
    return x[(*(slice(None),) * axis, index, ...)]


def between(x: Array, axis: int, start: int, stop: int, step: int = 1) -> Array:
    """Slice one axis, counted from the front, with bounds that may lie past its end."""
    size = x.shape[axis]
    return along(x, axis, slice(min(start, size), min(stop, size), step))


def replaced(shape: Sequence[int], axis: int, *sizes: int) -> tuple[int, ...]:
    """Return `shape` with `sizes` in place of one axis, counted from the front."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def padded(xp: Namespace, x: Array, axis: int, before: int, after: int, value: Any = 0) -> Array:
    """Return `x` with that many `value`s at each end of one axis, counted from the front."""
    if before <= 0 and after <= 0:
        return x

    def border(size: int) -> list[Array]:
        shape = replaced(x.shape, axis, size)
        return [xp.full(shape, value, dtype=x.dtype, device=device_of(x))] if size > 0 else []

    return xp.concat([*border(before), x, *border(after)], axis=axis)


def positions(xp: Namespace, x: Array, axis: int) -> Array:
    """Return 0, 1, ... along one axis of `x`, shaped to broadcast against it."""
    size = x.shape[axis]
    return xp.reshape(xp.arange(size, device=device_of(x)), replaced((1,) * x.ndim, axis, size))


def run_totals(xp: Namespace, combine: Function, keys: Array, rows: Array, axis: int = 0) -> Array:
    """Accumulate along an axis by pairs, starting afresh wherever the sorted 1-d keys change.

    Differences of one plain cumulative sum would let a large or NaN run spoil the later ones.
    """
    for bit in range((keys.shape[0] - 1).bit_length()):
        gap = 1 << bit
        is_same = xp.reshape(keys[gap:] == keys[:-gap], (-1, *(1,) * (rows.ndim - axis - 1)))
        earlier, later = along(rows, axis, slice(-gap)), along(rows, axis, slice(gap, None))
        later = xp.where(is_same, combine(later, earlier), later)
        rows = xp.concat([along(rows, axis, slice(gap)), later], axis=axis)
    return rows


def is_known_true(xp: Namespace, condition: Array) -> bool:
    """Read a 0-d condition for a check. One that a library is tracing passes as false."""
    return not xp._is_traced(condition) and bool(condition)


def truth(xp: Namespace, condition: Array) -> bool:
    """Read a 0-d condition. One that a library is tracing stays an array."""
    known: bool = condition if xp._is_traced(condition) else bool(condition)
    return known


def root(xp: Namespace, x: Array) -> Array:
    """Return the square root of a sum of squares, with a gradient of 0, and not NaN, at 0."""
    if not xp._may_differentiate:
        return xp.sqrt(x)
    return xp.where(x == 0, 0.0, xp.sqrt(xp.where(x == 0, 1.0, x)))


def check_choice(op_name: str, what: str, value: object, choices: Sequence[object]) -> None:
    """Check that an option is one of `choices`."""
    if value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{op_name}: {what} is {value!r}, but must be one of {listed}.")


def of_kind(xp: Namespace, op_name: str, x: Array, *kinds: str) -> Array:
    """Check that `x` is an array of one of these kinds of dtype."""
    x = as_array(xp, op_name, x)
    if not xp.isdtype(x.dtype, kinds):
        raise TypeError(
            f"{op_name}: not defined for {x.dtype}. Convert to a dtype it takes with xp.astype."
        )
    return x


def promoted(xp: Namespace, op_name: str, x1: Any, x2: Any, *kinds: str) -> list[Array]:
    """Return two operands, one of which may be a Python scalar, as arrays of their common dtype."""
    operands = [x1, x2]
    if is_scalar(x1) == is_scalar(x2):
        operands = as_arrays(xp, op_name, x1, x2)
        broadcast_shapes(op_name, x1.shape, x2.shape)
    device = device_of(as_array(xp, op_name, operands[1] if is_scalar(x1) else operands[0]))
    dtype = xp.result_type(*operands)
    arrays = [xp.asarray(x, dtype=dtype, device=device) if is_scalar(x) else x for x in operands]
    return [of_kind(xp, op_name, cast(xp, x, dtype), *kinds) for x in arrays]


def reduced_count(op_name: str, x: Array, axis: Any) -> int:
    """Return how many elements go into each result of a reduction."""
    return math.prod([int(x.shape[a]) for a in normalize_axes(op_name, axis, x.ndim)])


def check_not_empty(op_name: str, x: Array, axis: Any) -> None:
    """Check that a reduction with no identity has something to reduce."""
    if reduced_count(op_name, x, axis) == 0:
        raise ValueError(
            f"{op_name}: the shape {tuple(x.shape)} has no elements along axis={axis}."
        )


@decomposition("random._refused_where")
def _refused_where(
    xp: Namespace, is_bad: Array, x: Array, message: str, error: type[Exception], /
) -> Array:
    # A lazy backend checks an index with no read.
    index = xp.astype(xp.any(is_bad), default_dtype(xp, "indexing", device_of(x)))
    try:
        return xp.take(x[None, ...], xp._positions(index[None], 1, "take", 0), axis=0)[0, ...]
    except IndexError:
        raise error(message) from None


def refused_where(
    xp: Namespace, is_bad: Array, x: Array, message: str, error: type[Exception] = ValueError
) -> Array:
    """Return `x`, with an error if any of `is_bad` holds, without reading the device."""
    return xp.random._refused_where(is_bad, x, message, error)
