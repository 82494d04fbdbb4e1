"""NumPy's `order=`: how a result lies in memory, which later decides what is a view of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xpdispatch.backends.opencl.ops.table import xp
from xpdispatch.backends.opencl.state.handle import Array

A = TypeVar("A", bound=Array)

AnyArray: TypeAlias = Array | np.ndarray[Any, Any]


def checked_order(op_name: str, order: Any) -> str:
    """Return an order as its capital letter. None means C."""
    letter = "C" if order is None else str(order).upper()
    if letter not in ("C", "F", "A", "K"):
        raise ValueError(f"{op_name}: order is {order!r}, but must be 'C', 'F', 'A' or 'K'.")
    return letter


def stand_in(dtype: Any, shape: Any, strides: Sequence[int]) -> np.ndarray[Any, Any]:
    """Return an ndarray with no memory behind it, for NumPy to judge a layout. Never read it."""
    return as_strided(np.empty(1, dtype), shape, strides)


def flags_of(x: AnyArray) -> Any:
    """Return NumPy's flags for an array's shape and strides."""
    return stand_in(x.dtype, x.shape, x.strides).flags


def is_fortran(x: AnyArray, order: str) -> bool:
    """Return whether `order` means Fortran's, as "A" does for an array that is laid out so."""
    return bool(flags_of(x).fnc) if order == "A" else order == "F"


def slowest_first(x: AnyArray) -> list[int]:
    """Return the axes in their order in memory."""
    axes, flags = list(range(x.ndim)), flags_of(x)
    if flags.c_contiguous or flags.f_contiguous:
        return axes if flags.c_contiguous else axes[::-1]
    return sorted(axes, key=lambda axis: -abs(x.strides[axis]))


def arranged(x: A, axes: Sequence[int]) -> A:
    """Return `x` if it is contiguous with these axes slowest first, or else a copy that is."""
    turned = xp.permute_dims(x, axes)
    if flags_of(turned).c_contiguous:
        return x
    result: A = xp.permute_dims(turned.copy(), np.argsort(axes).tolist())
    return result


def laid_out(op_name: str, result: A, order: Any, model: Any) -> A:
    """Return a result in an order, where "A" and "K" follow the array that it was made from.

    A result that is that array itself is copied only if the order demands it.
    """
    order, axes = checked_order(op_name, order), list(range(result.ndim))
    has_model = isinstance(model, Array | np.ndarray)
    is_uncopied = result is model
    if is_uncopied and (order == "K" or (order == "A" and flags_of(model).forc)):
        return result
    if order == "F" or (has_model and is_fortran(model, order)):
        axes.reverse()
    elif order == "K" and has_model:
        extra = result.ndim - model.ndim  # The axes that `ndmin` adds.
        if not extra or result.shape == (1,) * extra + model.shape:
            axes[extra:] = [axis + extra for axis in slowest_first(model)]
    return arranged(result, axes)


def in_order(name: str, result: Array, order: Any, first: Any, copy: Any) -> Array:
    """Return the result of a creation or a conversion of `first` in an order."""
    if name.endswith("array") and checked_order(name, order) == "A":
        # To a conversion this means any order, unless all that it does is to copy.
        is_copy = result is not first and result.dtype == getattr(first, "dtype", None)
        order = "A" if is_copy else "K"
    ordered = laid_out(name, result, order, first)
    if ordered is not result and copy is False:
        raise ValueError(f"{name}: copy=False, but order={order!r} takes a copy. Pass copy=None.")
    return ordered


def laid_out_like_all(op_name: str, result: Array, order: Any, inputs: Sequence[Any]) -> Array:
    """Return a ufunc's result in an order, where "A" and "K" follow all its inputs."""
    order = checked_order(op_name, order)
    models = [x for x in inputs if isinstance(x, Array | np.ndarray)]
    if order == "A":
        order = "F" if all(flags_of(x).f_contiguous for x in models) else "C"
    if order != "K" or not result.size:
        return laid_out(op_name, result, order, None)
    # NumPy's iterator weighs the inputs' strides, reads nothing, and lays out a small result.
    small = [stand_in(bool, np.minimum(x.shape, 2), x.strides) for x in models]
    small.append(np.broadcast_to(False, np.minimum(result.shape, 2)))
    return arranged(result, slowest_first(np.nditer([*small, None]).operands[-1]))
