"""`bincount`, which reads its result's size and then tallies as a histogram does."""

from __future__ import annotations

from xpdispatch.ops.checks import as_count
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import (
    as_array,
    cast,
    default_dtype,
    device_of,
    is_complex,
    refused_where,
    working_float,
)
from xpdispatch.ops.types import Array, DType, Namespace


@decomposition("bincount")
def bincount(
    xp: Namespace,
    x: Array,
    /,
    weights: Array | None = None,
    minlength: int = 0,
    *,
    length: int | None = None,
) -> Array:
    x = as_array(xp, "bincount", x)
    device = device_of(x)
    if isinstance(weights, list | tuple):
        weights = xp.asarray(weights, device=device)
    weights = None if weights is None else as_array(xp, "bincount", weights, device)
    _check(xp, x, weights)
    minlength = as_count("bincount", "minlength", minlength)
    if length is not None:
        minlength = length = as_count("bincount", "length", length)
    index = default_dtype(xp, "indexing", device)
    real = working_float(xp, x if weights is None else weights)
    if x.shape[0] == 0:
        return xp.zeros(minlength, dtype=index if weights is None else real, device=device)

    if length is None:
        length = max(_greatest(xp, x, index) + 1, minlength)
    else:
        x = cast(xp, x, index)
        x = refused_where(xp, x < 0, x, "bincount: x must have no negative element.")
    return xp._tally(x, length, weights, real)


def _greatest(xp: Namespace, x: Array, index: DType) -> int:
    if xp._is_traced(x):
        raise TypeError(
            "bincount: x is being traced, so its values cannot size the result. Pass length=."
        )
    least, most = (extreme(cast(xp, x, index)) for extreme in (xp.min, xp.max))
    if (greatest := int(xp.where(least < 0, least, most))) < 0:
        raise ValueError(f"bincount: x holds {greatest}, but must have no negative element.")
    return greatest


def _check(xp: Namespace, x: Array, weights: Array | None) -> None:
    if not xp.isdtype(x.dtype, ("bool", "integral")):
        raise TypeError(f"bincount: x is {x.dtype}, but must hold integers. Use xp.astype.")
    if x.ndim != 1:
        raise ValueError(f"bincount: x has shape {tuple(x.shape)}, but must be 1-d.")
    if weights is not None and weights.shape != x.shape:
        raise ValueError(
            f"bincount: weights has shape {tuple(weights.shape)}, but x {tuple(x.shape)}. "
            "Give one weight for each element."
        )
    if weights is not None and is_complex(xp, weights):
        raise TypeError(f"bincount: weights is {weights.dtype}. Count its two parts apart.")
