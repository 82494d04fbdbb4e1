"""Ops that make arrays."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array, DeviceLike, DType


@op
def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Return `start, start + step, ...` short of `stop`; `arange(3)` is `[0, 1, 2]`."""


@op
def asarray(
    obj: object,
    /,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Array:
    """Convert an array, a scalar, nested sequences or a buffer to an array.

    `copy=True` always copies, and `copy=False` raises `ValueError` if it would have to.
    """


@op
def empty(
    shape: int | Sequence[int], *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return an array whose values are unspecified."""


@op
def empty_like(
    x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return unspecified values with the shape, dtype and device of `x`."""


@op
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Return a matrix of zeros with ones on the `k`-th diagonal above the main one."""


@op
def from_dlpack(
    x: object, /, *, device: DeviceLike | None = None, copy: bool | None = None
) -> Array:
    """Import another library's array through DLPack."""


@op
def full(
    shape: int | Sequence[int],
    fill_value: complex,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Return an array of `fill_value`, by default in the default dtype of its kind."""


@op
def full_like(
    x: Array,
    /,
    fill_value: complex,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Return `fill_value` with the shape, dtype and device of `x`."""


@op
def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Array:
    """Return `num` even steps from `start` to `stop`, or short of it if not `endpoint`."""


@op
def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Spread each 1-d array over the grid of them all. `"xy"` swaps the first two axes."""


@op
def ones(
    shape: int | Sequence[int], *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return an array of ones, by default in the default float dtype."""


@op
def ones_like(
    x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return ones with the shape, dtype and device of `x`."""


@op
def zeros(
    shape: int | Sequence[int], *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return an array of zeros, by default in the default float dtype."""


@op
def zeros_like(
    x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return zeros with the shape, dtype and device of `x`."""


@op
def tril(x: Array, /, *, k: int = 0) -> Array:
    """Return each matrix with zeros above its `k`-th diagonal."""


@op
def triu(x: Array, /, *, k: int = 0) -> Array:
    """Return each matrix with zeros below its `k`-th diagonal."""
