"""Indexing and assignment with integers and slices."""

from __future__ import annotations

import sys
from opcode import opmap
from types import FrameType
from typing import Any

from xpdispatch.backends.opencl.dtypes import CANONICAL
from xpdispatch.backends.opencl.graph.layout import Layout, contiguous
from xpdispatch.backends.opencl.graph.selection import selector
from xpdispatch.backends.opencl.ops.arguments import (
    PYTHON_SCALARS,
    element_bytes,
)
from xpdispatch.backends.opencl.ops.assignment import assigned_value
from xpdispatch.backends.opencl.ops.gather import gather, scatter
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.storage import Storage

_NUMBERS = {*PYTHON_SCALARS, *(dtype.type for dtype in CANONICAL)}

_new = tuple.__new__


def getitem(x: Array, key: Any, /) -> Array:
    """Index as NumPy does: slices give views, and index arrays give copies."""
    if type(key) is int and x._node is None:  # A loop's commonest case.
        shape, strides, offset = x._layout
        if len(shape) > 1 and 0 <= key < shape[0]:
            return x._view(_new(Layout, (shape[1:], strides[1:], offset + key * strides[0])))
    if isinstance(key, tuple):
        if not key and not x._shape:
            return x._value()
        select = selector(len(x._shape), *map(type, key))
    else:
        select, key = selector(len(x._shape), key.__class__), (key,)
    if select is None:
        gathered = gather(x, key)
        return gathered._as_array() if any(item is ... for item in key) else gathered
    view = x._view(select(x._layout if x._node is None else contiguous(x._shape), key))
    # One element is a value, as NumPy's scalar is, so `x[i], x[j] = x[j], x[i]` swaps.
    return view if view._shape else view._as_array() if ... in key else view._value()


def setitem(x: Array, key: Any, value: Any, /) -> None:
    """Assign as NumPy does."""
    if isinstance(key, tuple):
        select = selector(len(x._shape), *map(type, key))
    else:
        select, key = selector(len(x._shape), key.__class__), (key,)
    if select is None:
        if x._is_scalar:  # Such keys write through views, which a scalar has none of.
            array = x.copy()._as_array()
            array[key] = value
            x._write(array._read())
            return
        scatter(x, key, value)
        return
    whole = x._layout if x._node is None else contiguous(x._shape)
    if 0 in whole[1]:
        x._check_writable("assignment")
    layout = select(whole, key)
    shape, is_ready = layout[0], False
    if isinstance(value, Array):
        is_view = value._node is None and x._node is None
        if is_view and value._storage is x._storage:
            if value._layout == layout:
                x._storage.root.use(by_place=True)  # The two may lie apart in another call.
                return  # The end of `x[key] += y`.
            if shape and key and type(key[0]) is int:
                _refuse_shuffle(sys._getframe(1))
        is_alike = value._dtype is x._dtype and value._context is x._context
        is_ready = is_alike and value._shape == shape
    elif not shape and type(value) in _NUMBERS:
        data = element_bytes("assignment", value, x._dtype)
        if isinstance(storage := x._shared(), Storage) and storage.patch(layout, data):
            return
    source = value if is_ready else assigned_value(x, value, shape)
    x._write(source._node or source._read(), None if layout == whole else layout)


def _refuse_shuffle(caller: FrameType) -> None:
    """Stop NumPy's `shuffle` before its first write: its swap of two views would lose a row.

    It does not dispatch, and is compiled, so it is known by the Python code that is calling it.
    """
    code = caller.f_code
    if "shuffle" in code.co_names and code.co_code[caller.f_lasti] != opmap["STORE_SUBSCR"]:
        raise TypeError(
            "shuffle: NumPy's would duplicate the rows of an OpenCL array. "
            "Write x[...] = x[rng.permutation(len(x))]."
        )
