"""How arrays lie in memory, as far as their backend tells."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xpdispatch.ops.composites.arguments import is_array
from xpdispatch.ops.declaration import composite
from xpdispatch.ops.decompositions.support import check_choice
from xpdispatch.ops.types import Array, ArrayLike, Namespace


def stand_in(x: Array) -> np.ndarray[Any, Any]:
    """Return bytes with the shape and strides of `x`, and no memory behind them to read.

    An array that does not tell its strides is taken to be in C order.
    """
    if hasattr(x, "_place_in_memory"):
        strides = x._place_in_memory()[1].strides
    elif hasattr(x, "strides"):
        strides = [step // x.dtype.itemsize for step in x.strides]
    elif hasattr(x, "stride"):  # PyTorch's, in elements.
        strides = x.stride()
    else:
        strides = [math.prod(x.shape[axis + 1 :]) for axis in range(x.ndim)]
    return as_strided(np.empty(1, np.int8), x.shape, strides)


def order_letter(op_name: str, order: Any) -> str:
    """Return an order as its capital letter. None means C."""
    letter = "C" if order is None else str(order).upper()
    check_choice(op_name, "order", letter, ("C", "F", "A", "K"))
    return letter


def is_fortran(x: Array, order: str) -> bool:
    """Return whether `order` means Fortran's, as "A" does for an array that is laid out so."""
    return bool(stand_in(x).flags.fnc) if order == "A" else order == "F"


@composite()
def shares_memory(xp: Namespace, a: ArrayLike, b: ArrayLike, /, max_work: int = -1) -> bool:
    """Return whether two arrays have an element in common."""
    return _overlap("shares_memory", a, b, max_work)


@composite()
def may_share_memory(xp: Namespace, a: ArrayLike, b: ArrayLike, /, max_work: int = 0) -> bool:
    """Return whether the spans of memory of two arrays overlap."""
    return _overlap("may_share_memory", a, b, max_work)


def _overlap(op_name: str, a: Any, b: Any, max_work: int) -> bool:
    if hasattr(a, "_place_in_memory") or hasattr(b, "_place_in_memory"):
        if type(a) is not type(b):
            return False
        roots, layouts = zip(a._place_in_memory(), b._place_in_memory())
        if roots[0] is not roots[1]:
            return False
        # NumPy compares addresses and reads nothing, so these need no memory behind them.
        origin = np.empty(1, np.int8)
        a, b = (as_strided(origin, (2, *n), (first, *steps))[1, ...] for n, steps, first in layouts)
    elif any(is_array(x) and not hasattr(x, "__dlpack__") for x in (a, b)):
        raise TypeError(f"{op_name}: this backend's arrays do not tell where their memory is.")
    else:
        a, b = (np.from_dlpack(x) if is_array(x) else x for x in (a, b))
    return bool(getattr(np, op_name)(a, b, max_work=max_work))
