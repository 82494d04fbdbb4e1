"""The objects that make arrays when indexed: `mgrid`, `ogrid`, `r_` and `c_`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from xpdispatch.ops.composites.arguments import device_among, of_common_dtype
from xpdispatch.ops.types import Array, Namespace


def builders(xp: Namespace) -> dict[str, object]:
    """Return them by name, for a namespace that may still be empty."""
    return {
        "mgrid": Grid(xp, is_sparse=False),
        "ogrid": Grid(xp, is_sparse=True),
        "r_": Joiner(xp, "r_", axis=0, ndmin=1, place=-1),
        "c_": Joiner(xp, "c_", axis=-1, ndmin=2, place=0),
    }


def _points(xp: Namespace, key: slice) -> Array:
    """Return the numbers of a slice. An imaginary step is their count, with the end included."""
    start, step = 0 if key.start is None else key.start, 1 if key.step is None else key.step
    if np.iscomplexobj(step):
        return xp.linspace(start, key.stop, int(abs(step)))
    return xp.arange(start, key.stop, step)


class Grid:
    """Gives the coordinates of a grid that has a slice for each axis."""

    def __init__(self, xp: Namespace, *, is_sparse: bool) -> None:
        self._xp, self._is_sparse = xp, is_sparse

    def __getitem__(self, key: slice | Sequence[slice]) -> Any:
        xp = self._xp
        if isinstance(key, slice):
            return _points(xp, key)
        if not isinstance(key, Sequence) or not all(isinstance(each, slice) for each in key):
            name = "ogrid" if self._is_sparse else "mgrid"
            raise TypeError(f"{name}: got {key!r}. Index it with slices, such as [0:3, 0:1:5j].")
        lines = [_points(xp, each) for each in key]
        grids = xp.ix_(*of_common_dtype(xp, lines, None))
        return grids if self._is_sparse else xp.stack(xp.broadcast_arrays(*grids))


class Joiner:
    """Joins arrays, numbers and slices.

    A first item such as "0,2,-1" gives the axis, the least rank, and where the axes of an item of
    lower rank go.
    """

    def __init__(self, xp: Namespace, name: str, *, axis: int, ndmin: int, place: int) -> None:
        self._xp, self._name, self._defaults = xp, name, (axis, ndmin, place)

    def __getitem__(self, key: Any) -> Array:
        xp, items, given = self._xp, [*key] if isinstance(key, tuple) else [key], []
        if items and isinstance(items[0], str):
            if not re.fullmatch(r" *-?\d+( *, *-?\d+){0,2} *", directive := items.pop(0)):
                raise ValueError(f"{self._name}: got {directive!r}. Pass 'axis,ndmin,place'.")
            given = [int(number) for number in directive.split(",")]
        axis, ndmin, place = (*given, *self._defaults[len(given) :])
        items = [_points(xp, item) if isinstance(item, slice) else item for item in items]
        device = device_among(items)
        pieces = []
        for x in of_common_dtype(xp, items, device):
            extra = max(ndmin - x.ndim, 0)
            before = min(place + extra + 1 if place < 0 else place, extra)
            pieces.append(xp.reshape(x, (*(1,) * before, *x.shape, *(1,) * (extra - before))))
        return xp.concatenate(pieces, axis)
