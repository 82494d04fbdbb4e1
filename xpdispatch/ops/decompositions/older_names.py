"""NumPy's names for ops that the standard calls something else."""

from __future__ import annotations

from typing import Any

from xpdispatch.ops.checks import normalize_axes
from xpdispatch.ops.declaration import decomposition
from xpdispatch.ops.decompositions.support import as_array, flattened
from xpdispatch.ops.types import Array, DType, Namespace


@decomposition("cumsum")
def cumsum(xp: Namespace, x: Array, /, axis: Any = None, dtype: DType | None = None) -> Array:
    x = as_array(xp, "cumsum", x)
    return xp.cumulative_sum(flattened(xp, x) if axis is None else x, axis=axis, dtype=dtype)


@decomposition("cumprod")
def cumprod(xp: Namespace, x: Array, /, axis: Any = None, dtype: DType | None = None) -> Array:
    x = as_array(xp, "cumprod", x)
    return xp.cumulative_prod(flattened(xp, x) if axis is None else x, axis=axis, dtype=dtype)


@decomposition("transpose")
def transpose(xp: Namespace, x: Array, /, axes: Any = None) -> Array:
    x = as_array(xp, "transpose", x)
    order = tuple(reversed(range(x.ndim))) if axes is None else axes
    return xp.permute_dims(x, normalize_axes("transpose", order, x.ndim))
