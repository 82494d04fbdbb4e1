"""Questions about arrays and dtypes, whose answers are Python's own values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch.ops.checks import normalize_axes
from xpdispatch.ops.composites.arguments import (
    array_of,
    arrays_of,
    holds_arrays,
    host_dtype,
    is_array,
    own_dtype,
)
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import is_complex, truth
from xpdispatch.ops.dtypes import BFLOAT16, dtype_kind, promoted_dtype
from xpdispatch.ops.types import ArrayLike, DType, Namespace

_KINDS_OF_FLOATS = (np.floating, np.inexact, np.number)


@composite()
def shape(xp: Namespace, a: ArrayLike) -> tuple[int, ...]:
    """Return the length of each axis."""
    if isinstance(a, list | tuple) and holds_arrays(a):
        a = array_of(xp, a)
    return tuple(a.shape) if is_array(a) else np.shape(a)


@composite()
def ndim(xp: Namespace, a: ArrayLike) -> int:
    """Return the number of axes."""
    return len(xp.shape(a))


@composite()
def size(xp: Namespace, a: ArrayLike, axis: Any = None) -> int:
    """Return the number of elements, in all or along some axes."""
    sizes: tuple[int, ...] = xp.shape(a)
    return math.prod([sizes[each] for each in normalize_axes("size", axis, len(sizes))])


@composite()
def iscomplexobj(xp: Namespace, x: ArrayLike) -> bool:
    """Return whether the dtype is complex, whatever the values."""
    if isinstance(x, list | tuple):
        return any(map(xp.iscomplexobj, x))
    return is_complex(xp, x) if is_array(x) else np.iscomplexobj(x)


@composite()
def isrealobj(xp: Namespace, x: ArrayLike) -> bool:
    """Return whether the dtype is not complex."""
    return not xp.iscomplexobj(x)


@composite()
def isscalar(xp: Namespace, element: Any) -> bool:
    """Return whether a value is a number, such as a full reduction gives, and not a 0-d array."""
    if is_array(element):
        return getattr(element, "_is_scalar", False) is True
    return np.isscalar(element)


@composite()
def issubdtype(xp: Namespace, arg1: DType, arg2: DType) -> bool:
    """Return whether a dtype is another, or is of a kind such as `floating`."""
    is_kind = [isinstance(x, type) and issubclass(x, np.generic) for x in (arg1, arg2)]
    own, other = (x if kind else host_dtype(xp, x) for x, kind in zip((arg1, arg2), is_kind))
    scalar_type: Any = getattr(own, "type", own)
    if scalar_type.__name__ == BFLOAT16 and other in _KINDS_OF_FLOATS:
        return True
    return np.issubdtype(own, other)


@composite()
def promote_types(xp: Namespace, type1: DType, type2: DType, /) -> DType:
    """Return the smallest dtype that holds the values of two others."""
    return own_dtype(xp, promoted_dtype(host_dtype(xp, type1), host_dtype(xp, type2)))


@composite()
def array_equal(xp: Namespace, a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Return whether two arrays have the same shape and elements."""
    if not (_is_numeric(a1) and _is_numeric(a2)):
        return False
    x, y = arrays_of(xp, a1, a2)
    if x.shape != y.shape:
        return False
    return truth(xp, xp.all((x == y) | ((x != x) & (y != y)) if equal_nan else x == y))


@composite()
def array_equiv(xp: Namespace, a1: ArrayLike, a2: ArrayLike) -> bool:
    """Return whether two arrays broadcast together and are then equal."""
    if not (_is_numeric(a1) and _is_numeric(a2)):
        return False
    x, y = arrays_of(xp, a1, a2)
    fits = all(m == n or 1 in (m, n) for m, n in zip(x.shape[::-1], y.shape[::-1]))
    return fits and truth(xp, xp.all(x == y))


def _is_numeric(value: Any) -> bool:
    if is_array(value) or (isinstance(value, list | tuple) and holds_arrays(value)):
        return True
    try:
        return dtype_kind(np.asarray(value).dtype) in "biufc"
    except ValueError:  # It is ragged.
        return False
