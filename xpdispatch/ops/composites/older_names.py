"""NumPy's names for ops that the standard calls something else, and gives other parameters."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xpdispatch.ops.checks import as_integer
from xpdispatch.ops.composites.arguments import array_of, stored
from xpdispatch.ops.composites.maths.promotion import available
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.elementwise import from_parts
from xpdispatch.ops.decompositions.support import cast, device_of, fresh, is_complex, widest_float
from xpdispatch.ops.types import Array, ArrayLike, Namespace


@composite()
def amax(
    xp: Namespace, a: ArrayLike, axis: Any = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """Return the greatest element along some axes."""
    return stored(xp, "amax", xp.max(array_of(xp, a), axis=axis, keepdims=keepdims), out, "unsafe")


@composite()
def amin(
    xp: Namespace, a: ArrayLike, axis: Any = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """Return the least element along some axes."""
    return stored(xp, "amin", xp.min(array_of(xp, a), axis=axis, keepdims=keepdims), out, "unsafe")


@composite(scalars=True)
def around(xp: Namespace, a: ArrayLike, decimals: int = 0, out: Array | None = None) -> Array:
    """Round to a number of decimal places, with halves to even."""
    x, decimals = array_of(xp, a), as_integer("around", "decimals", decimals)
    if x.dtype == xp.bool:
        # The dtype depends on NumPy's version.
        result = xp.astype(x, available(xp, np.around(np.True_, decimals).dtype, device_of(x)))
    elif is_complex(xp, x):
        real, imag = (_rounded(xp, part, decimals) for part in (xp.real(x), xp.imag(x)))
        result = from_parts(xp, real, imag, x.dtype)
    elif not xp.isdtype(x.dtype, "integral"):
        result = _rounded(xp, x, decimals)
    elif decimals >= 0:
        result = fresh(xp, x)
    elif (wide := widest_float(xp, device_of(x))) == xp.float32:  # That would lose digits.
        result = _to_multiples(xp, x, 10**-decimals)
    else:
        result = cast(xp, _rounded(xp, cast(xp, x, wide), decimals), x.dtype)
    return stored(xp, "around", result, out)


def _to_multiples(xp: Namespace, x: Array, unit: int) -> Array:
    if unit > xp.iinfo(x.dtype).max:
        return xp.zeros_like(x)
    whole, rest, half = x // unit, x % unit, unit // 2
    is_up = (rest > half) | ((rest == half) & (whole % 2 == 1))
    return (whole + xp.astype(is_up, x.dtype)) * unit


def _rounded(xp: Namespace, x: Array, decimals: int) -> Array:
    # NumPy multiplies by ten over and over, which past 1e22 differs from `10.0 ** n`.
    scale = math.prod([10.0] * min(abs(decimals), 400))
    if decimals < 0:
        return xp.round(x / scale) * scale
    return xp.round(x * scale) / scale if decimals else xp.round(x)
