"""The macros and the structs that `order.cl` needs."""

from __future__ import annotations

import struct
from functools import cache
from typing import Final

import numpy as np

from xpdispatch.backends.opencl.dtypes import DType, dtype_kind
from xpdispatch.backends.opencl.kernels import template
from xpdispatch.backends.opencl.kernels.elements import defines

_BITS: Final = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}


@cache
def packed_order(dtype: DType, descending: bool) -> bytes:
    """Return the struct `order_t`."""
    width = 8 * dtype.itemsize
    infinity = (
        np.array(np.inf, dtype).view(f"u{dtype.itemsize}").item() if dtype_kind(dtype) == "f" else 0
    )
    flip = (dtype.kind == "i") << (width - 1)
    return struct.pack("2Q", infinity, flip ^ (2**width - 1) if descending else flip)


def packed_sort(
    dtype: DType, descending: bool, rows: int, length: int, tiles: int, shift: int
) -> bytes:
    """Return the struct `sort_t`."""
    return packed_order(dtype, descending) + struct.pack("4q", rows, length, tiles, shift)


def order_source(itemsize: int) -> str:
    """Return `order.cl` for elements of a size."""
    return defines(BITS=_BITS[itemsize], WORD=_BITS[max(itemsize, 4)]) + template("sort/order")
