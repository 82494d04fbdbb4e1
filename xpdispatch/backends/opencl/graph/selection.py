"""Applies keys of integers, slices, None and an ellipsis several times faster than `parse_key`.

It asks `parse_key` which axes a key of such types keeps, and writes the arithmetic out for them.
Every error is left to `parse_key`.
"""

from __future__ import annotations

from collections.abc import Callable
from types import EllipsisType, NoneType
from typing import Any, Final, TypeAlias

import numpy as np

from xpdispatch.backends.opencl.graph.layout import Layout
from xpdispatch.backends.opencl.runtime.straight_line import define, listed
from xpdispatch.plugin import parse_key

Selector: TypeAlias = Callable[[Layout, tuple[Any, ...]], Layout]

_SLICE = """\
if {index}.stop is not None or {index}.start is not None or {index}.step is not None:
    try: start, stop, step = {index}.indices(n{axis})
    except (TypeError, ValueError): start = None
    if start is None: return parsed(layout, key)
    offset += start * s{axis}
    if step == 1: n{axis} = stop - start if start < stop else 0
    else: n{axis} = len(range(start, stop, step)); s{axis} *= step
if n{axis} == 1: s{axis} = 0"""

_INTEGER = """\
if 0 <= {index} < n{axis}: offset += {index} * s{axis}
elif -n{axis} <= {index} < 0: offset += ({index} + n{axis}) * s{axis}
else: return parsed(layout, key)"""


_EXAMPLES: Final = {slice: slice(None), NoneType: None, EllipsisType: ...}


def _parsed(layout: Layout, key: tuple[Any, ...]) -> Layout:
    return parse_key("index", layout, key).rest


def _selector(rank: int, *types: Any) -> Selector | None:
    """Return what applies keys of these types, or None if they are not all basic indices."""
    if bool in types or not all(issubclass(each, (int, np.integer, *_EXAMPLES)) for each in types):
        return None
    # With these strides, those of the result name the axes that are kept. A new one has 0.
    numbered = Layout((2,) * rank, tuple(range(1, rank + 1)), 0)
    try:
        kept = _parsed(numbered, tuple(_EXAMPLES.get(each, 0) for each in types)).strides
    except IndexError:
        return _parsed
    spare = len(kept) - types.count(slice) - types.count(NoneType)

    def shape_and_strides(axes: tuple[int, ...]) -> str:
        shape = listed(f"n{axis}" if axis else "1" for axis in axes)
        return f"{shape}, {listed(f's{axis}' if axis else '0' for axis in axes)}"

    indices = [f"k{i}" for i in range(len(types))]
    lines = [f"{shape_and_strides(numbered.strides)}, offset = layout", f"{listed(indices)} = key"]
    axis = 1
    for index, kind in zip(indices, types, strict=True):
        if kind is EllipsisType:
            axis += spare
        elif kind is not NoneType:
            if kind not in (int, slice):
                lines.append(f"{index} = int({index})")
            template = _SLICE if kind is slice else _INTEGER
            lines += template.format(index=index, axis=axis).splitlines()
            axis += 1
    lines.append(f"return new(Layout, ({shape_and_strides(kept)}, offset))")
    return define("layout, key", lines, new=tuple.__new__, Layout=Layout, parsed=_parsed)


class _Selectors(dict[tuple[Any, ...], Selector | None]):
    def __missing__(self, key: tuple[Any, ...]) -> Selector | None:
        if len(self) >= 1024:
            self.clear()
        return self.setdefault(key, _selector(*key))


SELECTORS: Final = _Selectors()
"""By an array's rank, and then the type of each item of a key."""
