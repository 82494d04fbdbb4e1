"""What an assignment or an in-place operator writes."""

from __future__ import annotations

from typing import Any

import numpy as np

from xpdispatch.backends.opencl.graph.layout import Shape
from xpdispatch.backends.opencl.ops.arguments import (
    PYTHON_SCALARS,
    as_array,
    cast,
    common_context,
    filled,
    upload,
)
from xpdispatch.backends.opencl.ops.manipulation import broadcast_to, reshape
from xpdispatch.backends.opencl.state.handle import Array


def assigned_value(x: Array, value: Any, shape: Shape) -> Array:
    """Return what is assigned to a part of `x`, with its dtype and that part's shape."""
    context, dtype = common_context("assignment", (x, value)), x._dtype
    if isinstance(value, (*PYTHON_SCALARS, np.number, np.bool_)):
        return filled("assignment", context, shape, value, dtype)
    if isinstance(value, np.ndarray | list | tuple):
        value = upload("assignment", context, value, dtype)
    source = as_array("assignment", context, value)
    given = source._shape
    extra = max(len(given) - len(shape), 0)
    pairs = zip(reversed(given), (*reversed(shape), *(1,) * extra), strict=False)
    if any(size not in (1, wanted) for size, wanted in pairs):
        raise ValueError(
            f"assignment: cannot broadcast a value of shape {given} into shape {shape}. "
            "Counted from the end, each of the value's sizes must be 1 or the target's."
        )
    source = cast(reshape(source, given[extra:]) if extra else source, dtype)
    return source if source._shape == shape else broadcast_to(source, shape)


def update(op_name: str, x: Array, result: Array) -> Array:
    """Finish an in-place operator."""
    if result._shape != x._shape:
        raise ValueError(
            f"{op_name}: cannot store a result of shape {result._shape} in place in an array "
            f"of shape {x._shape}. Assign it to a new name instead."
        )
    if result._dtype is not x._dtype and not np.can_cast(result._dtype, x._dtype, "same_kind"):
        raise TypeError(
            f"{op_name}: cannot cast {result._dtype} values to the array's dtype, {x._dtype}. "
            "Convert one of them with xp.astype."
        )
    if x._node is None:
        x._check_writable(op_name)
    x._write(cast(result, x._dtype)._read())
    return x
