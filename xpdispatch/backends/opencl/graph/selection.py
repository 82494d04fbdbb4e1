"""The layout that a key of integers, slices, None and an ellipsis selects."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from types import EllipsisType, NoneType
from typing import Any, TypeAlias

import numpy as np

from xpdispatch.backends.opencl.graph.layout import MAX_RANK, Layout, Shape
from xpdispatch.backends.opencl.runtime.straight_line import define, listed

Selector: TypeAlias = Callable[[Layout, tuple[Any, ...]], Layout]

_SLICE = """\
try: start, stop, step = {index}.indices(n{axis})
except (TypeError, ValueError) as error: raise bad_slice({index}, {axis}, error) from None
offset += start * s{axis}
if step == 1: n{axis} = stop - start if start < stop else 0
else: n{axis} = len(range(start, stop, step)); s{axis} *= step
if n{axis} == 1: s{axis} = 0"""

_INTEGER = """\
if not -n{axis} <= {index} < n{axis}: raise out_of_range({index}, {axis}, layout[0])
offset += {index} % n{axis} * s{axis}"""


def _bad_slice(index: slice, axis: int, error: Exception) -> Exception:
    return type(error)(f"index: {index} on axis {axis}: {error}")


def _out_of_range(index: int, axis: int, shape: Shape) -> IndexError:
    return IndexError(f"index: {index} is out of range for axis {axis} of shape {shape}.")


def _unsuitable(layout: Layout, key: tuple[Any, ...]) -> Layout:
    raise IndexError(
        f"index: {key} does not suit an array of shape {layout.shape}. "
        "Give at most one index for each axis, and at most one ellipsis."
    )


def _too_many_axes(layout: Layout, key: tuple[Any, ...]) -> Layout:
    raise IndexError(f"index: {key} would give shape {layout.shape} more than {MAX_RANK} axes.")


@lru_cache(maxsize=1024)
def selector(rank: int, *types: Any) -> Selector | None:
    """Return what applies keys of these types, or None if they are not all basic indices."""
    basic = (int, np.integer, slice, NoneType, EllipsisType)
    if bool in types or not all(issubclass(each, basic) for each in types):
        return None
    ellipses = types.count(EllipsisType)
    spare = rank - len(types) + types.count(NoneType) + ellipses
    if spare < 0 or ellipses > 1:
        return _unsuitable

    def shape_and_strides(axes: list[int | None]) -> str:
        shape = listed("1" if axis is None else f"n{axis}" for axis in axes)
        return f"{shape}, {listed('0' if axis is None else f's{axis}' for axis in axes)}"

    indices = [f"k{i}" for i in range(len(types))]
    lines = [f"{shape_and_strides([*range(rank)])}, offset = layout", f"{listed(indices)} = key"]
    kept: list[int | None] = []
    axis = 0
    for index, kind in zip(indices, types, strict=True):
        if kind is NoneType:
            kept.append(None)
        elif kind is EllipsisType:
            kept += range(axis, axis + spare)
            axis += spare
        else:
            if kind is slice:
                kept.append(axis)
            elif kind is not int:
                lines.append(f"{index} = int({index})")
            template = _SLICE if kind is slice else _INTEGER
            lines += template.format(index=index, axis=axis).splitlines()
            axis += 1
    kept += range(axis, rank)
    if len(kept) > MAX_RANK:
        return _too_many_axes
    lines.append(f"return new(Layout, ({shape_and_strides(kept)}, offset))")
    errors = {"bad_slice": _bad_slice, "out_of_range": _out_of_range}
    return define("layout, key", lines, new=tuple.__new__, Layout=Layout, **errors)


def select(layout: Layout, key: tuple[Any, ...]) -> Layout:
    """Apply a key that is known to be basic."""
    apply = selector(len(layout.shape), *map(type, key))
    assert apply is not None
    return apply(layout, key)
