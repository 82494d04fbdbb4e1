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
from xpdispatch.plugin import Bfloat16Scalar, check_in_place, extra_axes


def assigned_value(x: Array, value: Any, shape: Shape) -> Array:
    """Return what is assigned to a part of `x`, with its dtype and that part's shape."""
    context, dtype = common_context("assignment", (x, value)), x._dtype
    if isinstance(value, (*PYTHON_SCALARS, np.number, np.bool_, Bfloat16Scalar)):
        return filled("assignment", context, shape, value, dtype)
    if isinstance(value, np.ndarray | list | tuple):
        value = upload("assignment", context, value, dtype)
    source = as_array("assignment", context, value)
    given = source._shape
    extra = extra_axes(given, shape)
    source = cast(reshape(source, given[extra:]) if extra else source, dtype)
    return source if source._shape == shape else broadcast_to(source, shape)


def update(x: Array, op_name: str, result: Array, /) -> Array:
    """Finish an in-place operator."""
    if result._shape != x._shape or result._dtype is not x._dtype:
        check_in_place(op_name, x, result)
        result = cast(result, x._dtype)
    if x._node is None:
        x._check_writable(op_name)
    x._write(result._node or result._read())
    return x
