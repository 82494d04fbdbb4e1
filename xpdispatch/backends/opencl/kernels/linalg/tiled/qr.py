"""Householder QR in blocks of some hundred columns, whose panels are factored in a tree."""

from __future__ import annotations

from math import isqrt
from typing import Final

from xpdispatch.backends.opencl.kernels.elements import ceil_div
from xpdispatch.backends.opencl.kernels.linalg.blocks import (
    Block,
    Part,
    copy,
    nothing,
    product,
    subtract_product,
)
from xpdispatch.backends.opencl.kernels.linalg.tiled.tiles import tiling
from xpdispatch.backends.opencl.kernels.linalg.tiled.triangular import substitute

BLOCK: Final = 256
"""The reflections that are combined into one update by GEMMs."""

SHARES_PER_TILE: Final = 6
"""How many shares of a sum a group can add in the time of one product of tiles."""

_BODY: Final = -1


class TiledReflections:
    """The Q of matrices `x`. Making it writes their first `min(rows, columns)` rows of `r`."""

    def __init__(self, x: Block, r: Block) -> None:
        count = min(x.rows, x.columns)
        a = copy(x.new_padded(x.rows, x.columns), x)
        v = self.vectors = copy(x.new_padded(x.rows, count), nothing(x))
        self.taus = x.new(1, count)
        self._blocks: list[tuple[int, Block, Block]] = []
        panels = _Panels(a, v, self.taus)
        for first in range(0, count, BLOCK):
            columns = slice(first, min(first + BLOCK, count))
            panels.factor(columns)
            vectors = v.cut(slice(first, None), columns)
            t = triangle(vectors, self.taus.cut(columns=columns))
            rest = a.cut(slice(first, None), slice(columns.stop, None))
            reflect(rest, vectors, t.transposed.conjugated)
            self._blocks.append((first, vectors, t))
        copy(r, a, Part.UPPER)

    def times(self, c: Block, result: Block) -> None:
        """Write Q times the identity with the square `c` in its corner, as far as `result` goes."""
        copy(result, c, Part.OVER_IDENTITY)
        for first, v, t in reversed(self._blocks):
            # The identity's earlier columns are zero where this block acts.
            reflect(result.cut(slice(first, None), slice(0 if c.rows else first, None)), v, t)


def triangle(v: Block, taus: Block) -> Block:
    """Return the T for which the reflections in the columns of `v` are `I - V T V^H`."""
    gram, t = product(v.transposed.conjugated, v), v.new(v.columns, v.columns)
    tiling("qr", v).bind("pose_triangle", gram, t, taus)(v.columns)
    substitute(gram, t, is_unit=True)
    return t.transposed.conjugated


def reflect(c: Block, v: Block, t: Block) -> None:
    """Multiply `c` by `I - V T V^H` from the left."""
    subtract_product(c, v, product(t, product(v.transposed.conjugated, c)))


class _Panels:
    """Turns columns of `a` into those of R, and writes their reflections."""

    def __init__(self, a: Block, v: Block, taus: Block) -> None:
        tiles = self._tiles = tiling("qr", a)
        self._rows, size = a.rows, tiles.order
        levels = self._levels(a.rows)
        work = a.new(levels[-1][2] + size, 3 * size)
        most_shares = ceil_div(min(BLOCK, v.columns), size) * _shares(ceil_div(a.rows, size))
        shares = a.new(most_shares * size, size)
        # Columns past the last reflection are left to the GEMMs.
        a = a.cut(columns=slice(v.columns))
        self._factor = tiles.bind("factor_slabs", a, v, taus, work)
        self._expand = tiles.bind("expand_vectors", a, v, work)
        self._project = tiles.bind("project", a, v, shares)
        self._reflect = tiles.bind("reflect", a, v, shares, work)

    def _levels(self, rows: int) -> list[tuple[int, int, int]]:
        """Return where each level of a panel's tree starts, its rows, and where the next starts."""
        size, height = self._tiles.order, self._tiles.slab_rows
        levels = [(_BODY, rows - size, 0)]
        while levels[-1][1] > height - size:
            _, count, above = levels[-1]
            stacked = ceil_div(count, height) * size
            levels.append((above, stacked, above + stacked))
        return levels

    def factor(self, columns: slice) -> None:
        size, height = self._tiles.order, self._tiles.slab_rows
        for top in range(columns.start, columns.stop, size):
            *levels, root = self._levels(self._rows - top)
            for level in levels:
                self._factor(ceil_div(level[1], height), top, *level, False)
            self._factor(1, top, *root, True)
            for level in reversed(levels):
                self._expand(ceil_div(level[1], size), top, *level)

            down = ceil_div(self._rows - top, size)
            each = ceil_div(down, _shares(down))
            groups = ceil_div(down, each) * (ceil_div(columns.stop - top, size) - 1)
            self._project(groups, top, each * size)
            self._reflect(groups, top, each * size, root[2])


def _shares(tiles: int) -> int:
    """Return among how many groups to share a column of tiles. Each adds up all their sums."""
    return isqrt(SHARES_PER_TILE * tiles)
