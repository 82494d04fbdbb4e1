"""Cholesky, LU and substitution within a block of some hundred columns. GEMMs do the rest."""

from __future__ import annotations

from typing import Final

from xpdispatch.backends.opencl.dtypes import INT32, part_dtype
from xpdispatch.backends.opencl.kernels.elements import ceil_div
from xpdispatch.backends.opencl.kernels.linalg.blocks import Block
from xpdispatch.backends.opencl.kernels.linalg.tiled.tiles import SHARE, tiling
from xpdispatch.backends.opencl.runtime import Buffer

# The most rows or columns that go without a GEMM.
CHOLESKY_BLOCK: Final = 512
LU_BLOCK: Final = 512
SUBSTITUTION_BLOCK: Final = 256


def substitute(t: Block, b: Block, *, is_unit: bool) -> None:
    """Turn `b` into the solution for the lower triangle `t`, in one launch."""
    tiles = tiling("substitute", b)
    products = t.rows**2 * b.columns // 2
    tiles.bind("substitute", t, b, products=products)(ceil_div(b.columns, tiles.order), is_unit)


def cholesky_rows(a: Block, u: Block, flag: Buffer, rows: slice) -> None:
    """Write some rows of the factor `u`, from those of `a`, which lack the earlier rows' share."""
    tiles, n = tiling("cholesky", a), a.rows
    step, size = tiles.bind("cholesky", a, u, flag), tiles.order
    step(ceil_div(n - rows.start, size), rows.start, 0)
    for top in range(rows.start + size, rows.stop, size):
        step(ceil_div(rows.stop - top, size) * ceil_div(n - top, size), top, size)


class Panels:
    """The LU of `a`, in place. Its rows are aligned, and making this rescales them."""

    def __init__(
        self, a: Block, order: Block, flag: Buffer | None, rescaled_flag: Buffer | None
    ) -> None:
        tiles = self._tiles = tiling("lu", a)
        n = self._order = a.rows
        sizes, groups = a.new(1, n, part_dtype(a.dtype)), ceil_div(n, tiles.order // SHARE)
        tiles.bind("measure_rows", a, sizes)(groups)
        tiles.bind("rescale_rows", a, sizes, order, rescaled_flag)(groups)
        # Each round has at most half the rows of the one before.
        moves = a.new(1, 2 * (n + tiles.round_rows), INT32)
        multipliers = a.new(tiles.order, tiles.round_rows)
        self._choose = tiles.bind("choose_pivots", a, order, moves, multipliers, flag)
        self._finish = tiles.bind("finish_panel", a, moves)
        self._update = tiles.bind("update", a)

    def factor(self, columns: slice) -> None:
        """Factor columns that start at a tile's edge, and exchange whole rows."""
        n, size = self._order, self._tiles.order
        for top in range(columns.start, columns.stop, size):
            self._hold_tournament(top)
            below = ceil_div(n - top, size) - 1
            self._finish(ceil_div(n, size) + below, top, columns.stop)
            self._update(below * (ceil_div(columns.stop - top, size) - 1), top)

    def _hold_tournament(self, top: int) -> None:
        size, height = self._tiles.order, self._tiles.round_rows
        count, entrants, results = self._order - top, 0, 2 * size
        while count > height:
            self._choose(ceil_div(count, height), top, count, entrants, results)
            count = count // height * size + min(count % height, size)
            entrants, results = results, results + count
        self._choose(1, top, count, entrants, 0)
