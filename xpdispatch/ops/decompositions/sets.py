"""Set ops made from sorting. Distinct values come out in ascending order."""

from __future__ import annotations

import operator
from functools import reduce
from typing import Any

from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.fixed_size import Chosen, run_lengths
from xpdispatch.ops.decompositions.support import (
    FLOATING,
    as_array,
    as_arrays,
    cast,
    device_of,
    flattened,
    is_complex,
    is_scalar,
    padded,
    replayed_in_double,
    rounded_like,
)
from xpdispatch.ops.types import (
    Array,
    Namespace,
    UniqueAllResult,
    UniqueCountsResult,
    UniqueInverseResult,
)

_FEW_MEMBERS = 8
"""Comparing each key with so many takes less time than a search."""


@decomposition("unique_values")
def unique_values(
    xp: Namespace, x: Array, /, *, size: int | None = None, fill_value: Any = None
) -> Array:
    ordered = sorted_values(xp, flattened(xp, as_array(xp, "unique_values", x)))
    return Chosen(xp, "unique_values", run_starts(xp, ordered), size).of(ordered, fill_value)


@decomposition("unique_counts")
def unique_counts(
    xp: Namespace, x: Array, /, *, size: int | None = None, fill_value: Any = None
) -> UniqueCountsResult:
    ordered = sorted_values(xp, flattened(xp, as_array(xp, "unique_counts", x)))
    starts = Chosen(xp, "unique_counts", is_first := run_starts(xp, ordered), size)
    return UniqueCountsResult(starts.of(ordered, fill_value), run_lengths(xp, starts, is_first))


@decomposition("unique_inverse")
def unique_inverse(
    xp: Namespace, x: Array, /, *, size: int | None = None, fill_value: Any = None
) -> UniqueInverseResult:
    x = as_array(xp, "unique_inverse", x)
    _, ordered, is_first, inverse = _group(xp, flattened(xp, x))
    values = Chosen(xp, "unique_inverse", is_first, size).of(ordered, fill_value)
    return UniqueInverseResult(values, xp.reshape(inverse, x.shape))


@decomposition("unique_all")
def unique_all(
    xp: Namespace, x: Array, /, *, size: int | None = None, fill_value: Any = None
) -> UniqueAllResult:
    x = as_array(xp, "unique_all", x)
    order, ordered, is_first, inverse = _group(xp, flattened(xp, x))
    starts = Chosen(xp, "unique_all", is_first, size)
    return UniqueAllResult(
        starts.of(ordered, fill_value),
        starts.of(order),
        xp.reshape(inverse, x.shape),
        run_lengths(xp, starts, is_first),
    )


@decomposition("isin")
def isin(xp: Namespace, x1: Array | int, x2: Array | int, /, *, invert: bool = False) -> Array:
    if is_scalar(x2):
        found = _equals(xp, as_array(xp, "isin", x1), x2)
    elif is_scalar(x1):
        found = xp.any(_equals(xp, as_array(xp, "isin", x2), x1))
    else:
        if isinstance(x2, list | tuple):
            x2 = xp.asarray(x2, device=device_of(as_array(xp, "isin", x1)))
        keys, members = as_arrays(xp, "isin", x1, x2)
        found = xp.reshape(_contains(xp, flattened(xp, members), flattened(xp, keys)), keys.shape)
    return xp.asarray(~found if invert else found)  # NumPy's is never a scalar.


def _equals(xp: Namespace, x: Array, number: complex) -> Array:
    """Compare with a Python number itself, where `==` would round it to the dtype of `x`."""
    if (exact := replayed_in_double(xp, number, x)) is not None:
        return x == exact
    if isinstance(number, float) and xp.isdtype(x.dtype, "integral") and abs(number) < 2**53:
        limits = xp.iinfo(x.dtype)
        is_held = number.is_integer() and limits.min <= number <= limits.max
        number = int(number)
    else:
        is_held = rounded_like(xp, number, x) == number
    return x == number if is_held else xp.zeros_like(x, dtype=xp.bool)


def _contains(xp: Namespace, members: Array, keys: Array) -> Array:
    if members.shape[0] == 0:
        return xp.zeros_like(keys, dtype=xp.bool)
    if xp.isdtype(keys.dtype, "integral") and xp.isdtype(members.dtype, "integral"):
        # int64 and uint64 promote to a float, which would merge neighbours. Instead the keys
        # take the members' dtype, and those that this changes cannot be members.
        converted = cast(xp, keys, members.dtype)
        found = _search(xp, members, converted)
        if converted is keys:
            return found
        return found & (xp.astype(converted, keys.dtype) == keys) & ((converted < 0) == (keys < 0))
    dtype = xp.result_type(members, keys)
    members, keys = cast(xp, members, dtype), cast(xp, keys, dtype)
    if is_complex(xp, keys):
        # Complex numbers cannot be searched, but the numbers of their groups can.
        *_, groups = _group(xp, xp.concat([members, keys]))
        return _search(xp, groups[: members.shape[0]], groups[members.shape[0] :])
    return _search(xp, _sortable(xp, members), _sortable(xp, keys))


def _search(xp: Namespace, members: Array, keys: Array) -> Array:
    if members.shape[0] <= _FEW_MEMBERS:
        return reduce(operator.or_, (keys == members[i : i + 1] for i in range(members.shape[0])))
    return xp._is_member(keys, members)


def _sortable(xp: Namespace, x: Array) -> Array:
    return xp.astype(x, xp.uint8) if x.dtype == xp.bool else x


def stable_order(xp: Namespace, x: Array) -> Array:
    """Return the stable order of a vector, which for complex numbers is NumPy's."""
    if not is_complex(xp, x):
        return xp.argsort(_sortable(xp, x), stable=True)
    real, imag = xp.real(x), xp.imag(x)
    nan_parts = 2 * xp.astype(xp.isnan(real), xp.uint8) + xp.astype(xp.isnan(imag), xp.uint8)
    order = xp.argsort(imag, stable=True)
    for key in (real, nan_parts):
        order = xp.take(order, xp.argsort(xp.take(key, order), stable=True))
    return order


def sorted_values(xp: Namespace, x: Array) -> Array:
    """Return a vector of any dtype in that order."""
    if is_complex(xp, x):
        return xp.take(x, stable_order(xp, x))
    return cast(xp, xp.sort(_sortable(xp, x)), x.dtype)


def run_starts(xp: Namespace, ordered: Array, *, equal_nan: bool = False) -> Array:
    """Mark the start of each run of equal elements."""
    size = ordered.shape[0]
    if size < 2:
        return xp.ones_like(ordered, dtype=xp.bool)
    differs = ordered[1:] != ordered[: size - 1]
    if equal_nan and xp.isdtype(ordered.dtype, FLOATING):
        differs = differs & ~xp.isnan(ordered[: size - 1])
    return padded(xp, differs, 0, 1, 0, True)


def _group(xp: Namespace, x: Array) -> tuple[Array, Array, Array, Array]:
    """Return a vector's order, its sorted values, their run starts and each element's run."""
    ordered, order = xp._sorted_with_order(x)
    is_first = run_starts(xp, ordered)
    runs = xp.cumulative_sum(xp.astype(is_first, order.dtype)) - 1
    return order, ordered, is_first, xp._unsorted(runs, order)
