"""Refuses, at the call, shapes that no array or no array on this device could have."""

from __future__ import annotations

import sys
from math import prod
from typing import Any

from xpdispatch.backends.opencl.dtypes import DType
from xpdispatch.backends.opencl.graph.layout import MAX_RANK, Shape
from xpdispatch.backends.opencl.runtime import Context
from xpdispatch.plugin import normalize_shape


def checked_shape(op_name: str, shape: Any, dtype: DType) -> Shape:
    """Return a new array's shape, which must be one that memory could hold."""
    sizes = normalize_shape(op_name, shape)
    # As in NumPy, an empty axis is no excuse: the other axes' strides would overflow.
    if len(sizes) > MAX_RANK or prod(filter(None, sizes)) * dtype.itemsize > sys.maxsize:
        raise ValueError(
            f"{op_name}: the shape {sizes} is too large. "
            f"An array has at most {MAX_RANK} axes and 2**63 bytes."
        )
    return sizes


def check_room(op_name: str, context: Context, shape: Shape, itemsize: int) -> None:
    """Check that a pending array would fit on the device, were nothing else there."""
    if (nbytes := prod(shape) * itemsize) > context.pool.limit:
        raise context.pool.exhausted(nbytes, f" {op_name}: the shape {shape} can never fit.")
