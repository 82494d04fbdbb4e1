"""Indexing and assignment with integers and slices."""

from __future__ import annotations

import contextlib
import sys
from opcode import opmap
from types import FrameType
from typing import Any

import numpy as np

from xpdispatch.backends.opencl.engine.steps.forms import IS_SMALL
from xpdispatch.backends.opencl.graph.layout import Layout, contiguous
from xpdispatch.backends.opencl.graph.selection import SELECTORS
from xpdispatch.backends.opencl.ops.arguments import (
    QUICK_NUMBERS,
    packed,
    quick_packer,
)
from xpdispatch.backends.opencl.ops.assignment import assigned_value
from xpdispatch.backends.opencl.ops.indexing import selections
from xpdispatch.backends.opencl.ops.indexing.gather import gather, scatter
from xpdispatch.backends.opencl.state.handle import Array
from xpdispatch.backends.opencl.state.mirror import Mirror
from xpdispatch.backends.opencl.state.quick_steps import ASSIGN, ELEMENT, FILL

_allocate, _new = object.__new__, tuple.__new__


def getitem(x: Array, key: Any, /) -> Array:
    """Index as NumPy does: slices give views, and index arrays give copies."""
    rank = len(x._shape)
    if type(key) is int and rank > 1 and x._node is None:  # A loop's commonest case.
        shape, strides, offset = x._layout
        if 0 <= key < shape[0]:
            return x._view(_new(Layout, (shape[1:], strides[1:], offset + key * strides[0])))
    if type(key) is not tuple:
        if isinstance(key, tuple):
            return getitem(x, (*key,))
        select, key = SELECTORS[rank, key.__class__], (key,)
    elif len(key) == 2:
        select = SELECTORS[rank, type(key[0]), type(key[1])]
    elif key or rank:
        select = SELECTORS[rank, *map(type, key)]
    else:
        return x._value()
    if select is None:
        if len(key) == 1 and (selected := selections.selection(x, key[0])) is not None:
            return selected
        if (plain := _with_known_integers(key)) is not None:
            with contextlib.suppress(IndexError):  # A kernel finds it, as for any other array.
                return getitem(x, plain)
        gathered = gather(x, key)
        return gathered._as_array() if any(item is ... for item in key) else gathered
    if x._node is not None:
        layout = select(contiguous(x._shape), key)
        if x._is_scalar or 0 in layout[0]:
            view = x._view(layout)
            return view._as_array() if ... in key else view
        x._shared()
    else:
        layout = select(x._layout, key)
    shape = layout[0]
    if not shape and ... not in key:
        # One element is a value, as NumPy's scalar is, so `x[i], x[j] = x[j], x[i]` swaps.
        element: Array | None = ELEMENT[x._context, x._dtype](x, layout[2])
        if element is None:
            return x._view(layout)._value()
        if x._storage.mirror is not None and (mirror := x._mirrored()):
            element._mirror = Mirror(element._read(), mirror.elements[layout[2] : layout[2] + 1])
        return element
    if x._is_scalar or 0 in shape:
        view = x._view(layout)
        return view._as_array() if ... in key else view
    # This is `x._view(layout)`, with no call.
    view = _allocate(type(x))
    view._context = x._context
    view._shape = shape
    view._dtype = x._dtype
    view._is_scalar = False
    view._storage = x._storage
    view._layout = layout
    view._node = None
    return view


def _with_known_integers(key: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """Return a key with ints for its scalars on the device, if the host knows any of them."""
    known = {
        i: mirror.elements.item()
        for i, item in enumerate(key)
        if isinstance(item, Array) and item._is_scalar and (mirror := item._mirrored())
    }
    return tuple([known.get(i, item) for i, item in enumerate(key)]) if known else None


def setitem(x: Array, key: Any, value: Any, /) -> None:
    """Assign as NumPy does."""
    if not isinstance(key, tuple):
        select, key = SELECTORS[len(x._shape), key.__class__], (key,)
    elif len(key) == 2:
        select = SELECTORS[len(x._shape), type(key[0]), type(key[1])]
    else:
        select = SELECTORS[len(x._shape), *map(type, key)]
    if select is None:
        if (plain := _with_known_integers(key)) is not None:
            with contextlib.suppress(IndexError):
                return setitem(x, plain, value)
        if x._is_scalar:  # Such keys write through views, which a scalar has none of.
            array = x.copy()._as_array()
            array[key] = value
            x._write(array._read())
            return
        if not (len(key) == 1 and selections.assigned(x, key[0], value)):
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
        is_stored = value._node is None or value._node.buffer is not None
        may_be_step = is_stored and is_alike and x._node is None and IS_SMALL[shape]
        if may_be_step and ASSIGN[x._context, x._dtype](x, layout, value):
            return
        is_ready = is_alike and value._shape == shape
    elif type(value) in QUICK_NUMBERS and x._node is None and _fills(x, layout, value):
        return
    elif x._dtype.kind == "i" and isinstance(value, np.integer | np.floating):
        value = int(value)  # As in NumPy, NaN or a number that does not fit then raises.
    source = value if is_ready else assigned_value(x, value, shape)
    x._write(source._node or source._read(), None if layout == whole else layout)


def _fills(x: Array, layout: Layout, number: float) -> bool:
    scalar = packed(quick_packer(x._dtype), number)
    return scalar is not None and FILL[x._context, x._dtype](x, layout, scalar)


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
