"""Views for arrays that cannot share memory: copies that every write keeps up to date.

A view knows its root and its layout there, and the root knows its live views. A write goes to the
root, from which each view is then read again.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from itertools import takewhile
from typing import Any, Final
from weakref import WeakValueDictionary, ref

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xpdispatch.ops.decompositions.support import flattened
from xpdispatch.ops.indexing.cells import cells_of, written
from xpdispatch.ops.indexing.keys import Layout, in_c_order
from xpdispatch.ops.types import Array, Namespace

_PLACE: Final = "_place_in_root"
_VIEWS: Final = "_live_views"
_SOURCE: Final = "_copied_from"
LINKS: Final = (_PLACE, _VIEWS, _SOURCE)
"""The attributes that tie arrays together, which no copy or pickle may inherit."""


def place_of(x: Array) -> tuple[Array, Layout]:
    """Return an array's root, which may be itself, and its layout there."""
    place: tuple[Array, Layout] | None = x.__dict__.get(_PLACE)
    return place or (x, in_c_order(x.shape))


def link(view: Array, root: Array, layout: Layout) -> None:
    """Make a new array, which has the right elements already, a view. A scalar has none."""
    if 0 not in layout.shape and not root._is_scalar:
        view.__dict__[_PLACE] = root, layout
        root.__dict__.setdefault(_VIEWS, WeakValueDictionary())[id(view)] = view


def detached(x: Array) -> Array:
    """Return a new array as its own root, though it was made by rearranging a temporary."""
    if (place := x.__dict__.pop(_PLACE, None)) is not None:
        del place[0].__dict__[_VIEWS][id(x)]
    return x


def read_view(xp: Namespace, root: Array, layout: Layout) -> Array:
    """Return a view's elements. Leading axes that it has whole need no indices."""
    shape, strides, offset = layout
    if 0 in shape:
        return xp.zeros(shape, dtype=root.dtype, device=root.device)
    own, whole = zip(shape, strides), zip(*in_c_order(root.shape)[:2])
    lead = len([*takewhile(bool, map(operator.eq, own, whole))])
    cells = cells_of(xp, Layout(shape[lead:], strides[lead:], offset), root.device)
    rows = xp.reshape(root, (math.prod(shape[:lead]), math.prod(root.shape[lead:])))
    return xp.reshape(xp.take(rows, flattened(xp, cells), axis=1), shape)


def write(xp: Namespace, root: Array, where: Layout | Array, values: Array) -> None:
    """Give new elements to a layout or to some cells of a root, and so to its views."""
    if 0 in where.shape:
        return
    op_name, source = root.__dict__.get(_SOURCE, (None, None))
    if source is not None and source() is not None:
        raise ValueError(
            f"assignment: on this backend {op_name} gives a copy, so the array that it came from "
            "would miss the write. Write to that array, or to xp.asarray(x, copy=True)."
        )
    if isinstance(where, Layout) and where == in_c_order(root.shape):
        whole = xp.astype(values, root.dtype, copy=True)
    else:
        cells = cells_of(xp, where, root.device) if isinstance(where, Layout) else where
        whole = written(xp, root, cells, values)
    views = [*root.__dict__.get(_VIEWS, {}).values()]
    root._assign(whole)
    for view in views:
        view._assign(read_view(xp, whole, place_of(view)[1]))


def giving_views(op_name: str, function: Callable[..., Array]) -> Callable[..., Array]:
    """Return `reshape` or `permute_dims`, with a result that is a view wherever NumPy's is."""

    @functools.wraps(function)
    def rearrange(x: Array, /, *args: Any, **options: Any) -> Array:
        result = function(x, *args, **options)
        if type(x) is not type(result) or options.get("copy") or result is x:
            return result
        root, (shape, strides, offset) = place_of(x)
        # Neither call reads an element, so NumPy needs no memory behind its array of bytes.
        stand_in = as_strided(np.empty(1, np.int8), shape, strides)
        if op_name == "permute_dims":
            stand_in = stand_in.transpose(args[0] if args else options["axes"])
        else:
            try:
                stand_in = stand_in.reshape(result.shape, copy=False)
            except ValueError:
                return result
        steps = tuple(0 if n == 1 else step for n, step in zip(stand_in.shape, stand_in.strides))
        link(result, root, Layout(stand_in.shape, steps, offset))
        return result

    return rearrange


def refusing_writes(op_name: str, function: Callable[..., Array]) -> Callable[..., Array]:
    """Return an op whose result is a view in NumPy, and here is read-only while its input lives."""

    @functools.wraps(function)
    def copying(x: Array, /, *args: Any, **options: Any) -> Array:
        result = function(x, *args, **options)
        if type(x) is type(result) and result is not x and not x._is_scalar:
            result.__dict__[_SOURCE] = op_name, ref(place_of(x)[0])
        return result

    return copying
