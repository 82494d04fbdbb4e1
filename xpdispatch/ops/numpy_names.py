"""Functions beyond the standard that libraries look for, with NumPy's names and meanings."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array, DType


@op
def bincount(
    x: Array, /, weights: Array | None = None, minlength: int = 0, *, length: int | None = None
) -> Array:
    """Count how often each of 0, 1, ... occurs in the 1-d `x`, or sum the `weights` of each.

    `length` fixes the number of bins, and leaves out any element beyond them.
    """


@op
def einsum(*operands: Any, dtype: DType | None = None, optimize: Any = False) -> Array:
    """Multiply arrays and sum over labelled axes: `einsum("ij,jk->ik", a, b)` is `a @ b`.

    `optimize` is a hint, which only NumPy's own function needs.
    """


@op
def median(
    x: Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: bool = False
) -> Array:
    """Return the middle element or the mean of the middle two, or NaN if there is one."""


@op
def pad(x: Array, /, pad_width: Any, mode: str = "constant", **options: Any) -> Array:
    """Extend each axis by `(before, after)` elements, which `mode` says how to fill.

    The options are `constant_values`, `end_values`, `stat_length` and `reflect_type`.
    """


@op
def quantile(
    x: Array,
    /,
    q: Array | float | Sequence[float],
    axis: int | tuple[int, ...] | None = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """Return the value below which a share `q` of the elements lie. The axes of `q` come first."""


@op
def nanargmax(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Return the position of the first greatest element that is not NaN. There must be one."""


@op
def nanargmin(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Return the position of the first least element that is not NaN. There must be one."""


@op
def cumprod(x: Array, /, axis: int | None = None, dtype: DType | None = None) -> Array:
    """Return the running products. `axis=None` flattens first."""


@op
def cumsum(x: Array, /, axis: int | None = None, dtype: DType | None = None) -> Array:
    """Return the running sums. `axis=None` flattens first."""


@op
def transpose(x: Array, /, axes: Sequence[int] | None = None) -> Array:
    """Put the axes in another order, by default reversed."""


@op
def nancumprod(x: Array, /, axis: int | None = None, dtype: DType | None = None) -> Array:
    """Return the running products, with NaN counted as 1. `axis=None` flattens first."""


@op
def nancumsum(x: Array, /, axis: int | None = None, dtype: DType | None = None) -> Array:
    """Return the running sums, with NaN counted as 0. `axis=None` flattens first."""


@op
def nanmax(
    x: Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: bool = False
) -> Array:
    """Return the greatest element that is not NaN, or NaN if there is none."""


@op
def nanmean(
    x: Array,
    /,
    axis: int | tuple[int, ...] | None = None,
    dtype: DType | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """Return the `mean` of the elements that are not NaN."""


@op
def nanmedian(
    x: Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: bool = False
) -> Array:
    """Return the `median` of the elements that are not NaN."""


@op
def nanmin(
    x: Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: bool = False
) -> Array:
    """Return the least element that is not NaN, or NaN if there is none."""


@op
def nanprod(
    x: Array,
    /,
    axis: int | tuple[int, ...] | None = None,
    dtype: DType | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """Return the `prod` of the elements that are not NaN."""


@op
def nanquantile(
    x: Array,
    /,
    q: Array | float | Sequence[float],
    axis: int | tuple[int, ...] | None = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """Return the `quantile` of the elements that are not NaN."""


@op
def nanstd(
    x: Array,
    /,
    axis: int | tuple[int, ...] | None = None,
    dtype: DType | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """Return the square root of `nanvar`."""


@op
def nansum(
    x: Array,
    /,
    axis: int | tuple[int, ...] | None = None,
    dtype: DType | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """Return the `sum` of the elements that are not NaN."""


@op
def nanvar(
    x: Array,
    /,
    axis: int | tuple[int, ...] | None = None,
    dtype: DType | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """Return the `var` of the elements that are not NaN, with `ddof` as its correction."""
