"""Joining arrays."""

from __future__ import annotations

from collections.abc import Sequence

from xpdispatch.ops.composites.arguments import arrays_of, check_cast, own_dtype, stored
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import cast
from xpdispatch.ops.types import Array, ArrayLike, DType, Namespace


@composite()
def concatenate(
    xp: Namespace,
    arrays: Sequence[ArrayLike],
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: DType | None = None,
    casting: str = "same_kind",
) -> Array:
    """Join arrays along an axis that they have. `axis=None` flattens them first."""
    pieces = arrays_of(xp, *arrays)
    if not pieces:
        raise ValueError("concatenate: got no arrays. Pass one or more.")
    if out is not None and dtype is not None:
        raise TypeError("concatenate: got both out and dtype. Pass only one.")
    dtype = own_dtype(xp, dtype) if out is None else out.dtype
    if dtype is None and casting != "same_kind":
        dtype = xp.result_type(*pieces)
    if dtype is not None:
        for x in pieces:
            check_cast(xp, "concatenate", x.dtype, dtype, casting)
        pieces = [cast(xp, x, dtype) for x in pieces]
    return stored(xp, "concatenate", xp.concat(pieces, axis=axis), out)
