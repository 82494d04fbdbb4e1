"""Ops on dtypes."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array, DeviceLike, DType, FloatInfo, IntInfo


@op
def astype(
    x: Array, dtype: DType, /, *, copy: bool = True, device: DeviceLike | None = None
) -> Array:
    """Convert `x` to `dtype`. With `copy=False`, `x` itself is returned if nothing changes."""


@op
def can_cast(from_: DType | Array, to: DType, /) -> bool:
    """Return whether promotion takes `from_` to `to`."""


@op
def finfo(type: DType | Array, /) -> FloatInfo:
    """Return the precision and range of a floating dtype, or of a complex one's parts."""


@op
def iinfo(type: DType | Array, /) -> IntInfo:
    """Return the width and range of an integer dtype."""


@op
def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Return whether `dtype` is that dtype, is of that kind, or matches any in a tuple.

    The kinds are "bool", "signed integer", "unsigned integer", "integral", "real floating",
    "complex floating" and "numeric".
    """


@op
def result_type(*arrays_and_dtypes: Array | DType | complex) -> DType:
    """Return the dtype that the arguments promote to. A Python scalar counts only by kind."""
