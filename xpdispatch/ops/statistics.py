"""Reductions and scans. `axis=None` reduces over every axis."""

from __future__ import annotations

from xpdispatch.ops.declaration import reduction
from xpdispatch.ops.dtype_rules import accumulator_dtype, mean_dtype, same_dtype, spread_dtype
from xpdispatch.ops.types import Array, DType


@reduction(accumulator_dtype)
def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running products along `axis`, after a leading 1 if `include_initial`."""


@reduction(accumulator_dtype)
def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running sums along `axis`, after a leading 0 if `include_initial`."""


@reduction(same_dtype)
def max(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return the greatest element, or NaN if there is one."""


@reduction(mean_dtype)
def mean(
    x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> Array:
    """Return the arithmetic mean, which is NaN for no elements."""


@reduction(same_dtype)
def min(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return the least element, or NaN if there is one."""


@reduction(accumulator_dtype)
def prod(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
) -> Array:
    """Return the product. Integers are widened to 64 bits unless `dtype` is given."""


@reduction(spread_dtype)
def std(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    correction: float = 0.0,
    keepdims: bool = False,
) -> Array:
    """Return the standard deviation: the square root of `var`."""


@reduction(accumulator_dtype)
def sum(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
) -> Array:
    """Return the sum. Integers are widened to 64 bits unless `dtype` is given."""


@reduction(spread_dtype)
def var(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    correction: float = 0.0,
    keepdims: bool = False,
) -> Array:
    """Return the sum of squared deviations from the mean, over the count less `correction`."""
