# Written by tools/generate.py from xpdispatch/ops/.
# ruff: noqa: E501, I001, RUF100
# fmt: off

import builtins
from collections.abc import Sequence
from typing import Literal
from typing import TypeAlias
from xpdispatch.backends.opencl.array import Array as Array

_Array: TypeAlias = Array

__all__ = [
    "avg_pool",
    "conv",
    "max_pool",
]

def avg_pool(
    x: _Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: builtins.bool = False,
) -> _Array:
    """Return the mean of each window of `x` of (N, C, *space), counting the padding as zeros.

    `stride` is `size` by default. `ceil_mode` keeps a last window that is cut short.
    """

def conv(
    x: _Array,
    w: _Array,
    /,
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["valid", "same"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> _Array:
    """Cross-correlate `x` of (N, C, *space) with `w` of (O, C/groups, *kernel).

    The result is (N, O, *space), and the padding is zeros on both sides of each spatial axis.
    """

def max_pool(
    x: _Array,
    size: int | Sequence[int],
    /,
    *,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: builtins.bool = False,
) -> _Array:
    """Return the maximum of each window of `x` of (N, C, *space), ignoring the padding.

    `stride` is `size` by default. `ceil_mode` keeps a last window that is cut short.
    """
