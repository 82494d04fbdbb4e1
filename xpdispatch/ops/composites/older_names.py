"""NumPy's names for ops that the standard calls something else, and gives other parameters."""

from __future__ import annotations

import math
from typing import Any

from xpdispatch.ops.checks import as_integer
from xpdispatch.ops.composites.arguments import array_of, stored
from xpdispatch.ops.declaration import composite, may_decline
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
@may_decline
def around(xp: Namespace, a: ArrayLike, decimals: int = 0, out: Array | None = None) -> Array:
    """Round to a number of decimal places, with halves to even."""
    x, decimals = array_of(xp, a), as_integer("around", "decimals", decimals)
    if x.dtype == xp.bool:
        return NotImplemented  # What NumPy does depends on its version.
    if is_complex(xp, x):
        real, imag = (_rounded(xp, part, decimals) for part in (xp.real(x), xp.imag(x)))
        result = from_parts(xp, real, imag, x.dtype)
    elif not xp.isdtype(x.dtype, "integral"):
        result = _rounded(xp, x, decimals)
    elif decimals >= 0:
        result = fresh(xp, x)
    else:
        wide = widest_float(xp, device_of(x))
        if wide == xp.float32 and xp.iinfo(x.dtype).bits > 16:
            return NotImplemented  # It would lose digits.
        result = cast(xp, _rounded(xp, cast(xp, x, wide), decimals), x.dtype)
    return stored(xp, "around", result, out)


def _rounded(xp: Namespace, x: Array, decimals: int) -> Array:
    # NumPy multiplies by ten over and over, which past 1e22 differs from `10.0 ** n`.
    scale = math.prod([10.0] * min(abs(decimals), 400))
    if decimals < 0:
        return xp.round(x / scale) * scale
    return xp.round(x * scale) / scale if decimals else xp.round(x)
