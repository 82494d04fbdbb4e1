"""The `nn` extension, with PyTorch's layouts and defaults, for 1 to 3 spatial axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from xpdispatch.ops.declaration import op
from xpdispatch.ops.types import Array


@op
def conv(
    x: Array,
    w: Array,
    /,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["valid", "same"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlate `x` of (N, C, *space) with `w` of (O, C/groups, *kernel).

    The result is (N, O, *space), and the padding is zeros on both sides of each spatial axis.
    """


@op
def max_pool(
    x: Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
) -> Array:
    """Return the maximum of each window of `x` of (N, C, *space), ignoring the padding.

    `stride` is `size` by default. `ceil_mode` keeps a last window that is cut short.
    """


@op
def avg_pool(
    x: Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
) -> Array:
    """Return the mean of each window of `x` of (N, C, *space), counting the padding as zeros.

    `stride` is `size` by default. `ceil_mode` keeps a last window that is cut short.
    """
