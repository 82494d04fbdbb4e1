"""Operators whose other operand is no Python number and no OpenCL array."""

from __future__ import annotations

from collections.abc import MutableSequence
from typing import Any, Final

import numpy as np

from xpdispatch.backends.opencl.dtypes import dtype_kind
from xpdispatch.backends.opencl.interop.calls import is_foreign
from xpdispatch.backends.opencl.ops.assignment import update
from xpdispatch.backends.opencl.ops.elementwise import COMPARISONS
from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.plugin import Bfloat16Scalar, apply_operator, keeps_its_type

_NUMBERS: Final = (np.number, np.bool_, float, int, complex, Bfloat16Scalar)


def operate(
    x: Array, name: str, other: Any, /, *, is_reflected: bool = False, in_place: bool = False
) -> Any:
    """Return the result of an operator, or NotImplemented."""
    is_numeric = isinstance(other, (Array, *_NUMBERS)) or (
        type(other) is np.ndarray and dtype_kind(other.dtype) in "biufc"
    )
    if name == "multiply" and x._is_scalar and isinstance(other, MutableSequence | tuple):
        return NotImplemented  # So `[0] * x.sum()` repeats the list.
    # Objects and text can only be compared with. The other ops refuse them by name.
    if is_numeric or (type(other) in (np.ndarray, list, tuple) and name not in COMPARISONS):
        return getattr(xp, name)(*((other, x) if is_reflected else (x, other)))
    return apply_operator(name, x, other, is_reflected=is_reflected, in_place=in_place)


def operate_in_place(x: Array, name: str, other: Any, /) -> Any:
    """Do an in-place operator, and return what its target is bound to."""
    is_number = isinstance(other, _NUMBERS)
    if not is_number and (is_foreign(type(other), "__array_ufunc__") or keeps_its_type(other)):
        return getattr(np, name)(x, other, out=(x,))
    result = operate(x, name, other, in_place=True)
    return result if result is NotImplemented else update(x, name, result)
