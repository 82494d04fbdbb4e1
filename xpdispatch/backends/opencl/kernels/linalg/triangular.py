"""Cholesky, LU and triangular systems. Large ones are cut up so that GEMMs do most of the work."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final, NamedTuple

from xpdispatch.backends.opencl.dtypes import INT32
from xpdispatch.backends.opencl.kernels.elements import ceil_div, round_up
from xpdispatch.backends.opencl.kernels.linalg.blocks import (
    Block,
    Part,
    copy,
    launch,
    subtract_product,
)
from xpdispatch.backends.opencl.kernels.linalg.tiled import triangular as tiled
from xpdispatch.backends.opencl.runtime import Buffer

DIRECT_ORDER: Final = 128
"""Up to this order, a factorisation is one launch."""

PANEL: Final = 16
"""The columns of a larger LU that one work-group factors at a time."""

CHOLESKY_ROWS: Final = 64
"""The rows of a larger Cholesky factor that are found at a time."""

# Past DIRECT_COLUMNS right-hand sides, only triangles up to SMALL_TRIANGLE go without a GEMM.
DIRECT_COLUMNS: Final = 256
SMALL_TRIANGLE: Final = 32

_COLUMNS_PER_UNIT: Final = {"cpu": 64, "gpu": 16}
_BACKWARDS: Final = slice(None, None, -1)


def _is_tiled(a: Block) -> bool:
    return a.rows > DIRECT_ORDER and a.context.traits.schedule == "gpu"


def _halves(start: int, stop: int, multiple: int = PANEL) -> tuple[slice, slice]:
    middle = start + round_up((stop - start) // 2, multiple)
    return slice(start, middle), slice(middle, stop)


def substitute(t: Block, b: Block, *, is_upper: bool = False, is_unit: bool = False) -> None:
    """Turn `b` into the solution of `t @ x == b`. A unit triangle's diagonal is not read."""
    is_tiled = t.rows > SMALL_TRIANGLE and b.context.traits.schedule == "gpu"
    direct = DIRECT_ORDER if b.columns <= DIRECT_COLUMNS else SMALL_TRIANGLE
    if t.rows <= (tiled.SUBSTITUTION_BLOCK if is_tiled else direct):
        if is_upper:
            t, b = t.cut(_BACKWARDS, _BACKWARDS), b.cut(_BACKWARDS)
        if is_tiled:
            tiled.substitute(t, b, is_unit=is_unit)
            return
        share = _COLUMNS_PER_UNIT[b.context.traits.schedule]
        units = b.matrices * ceil_div(b.columns, share)
        launch("triangular", "substitute", units, t, b, share, is_unit)
        return
    halves = _halves(0, t.rows, tiled.SUBSTITUTION_BLOCK if is_tiled else PANEL)
    early, late = halves[:: -1 if is_upper else 1]
    substitute(t.cut(early, early), b.cut(early), is_upper=is_upper, is_unit=is_unit)
    subtract_product(b.cut(late), t.cut(late, early), b.cut(early))
    substitute(t.cut(late, late), b.cut(late), is_upper=is_upper, is_unit=is_unit)


def solve_upper(t: Block, b: Block, result: Block, flag: Buffer) -> None:
    """Write the solution for an upper triangle, and set `flag` if its diagonal has a zero."""
    launch("triangular", "find_zero_pivot", t.matrices, t, flag)
    substitute(t.repeated(result.matrices), copy(result, b), is_upper=True)


def cholesky(x: Block, result: Block, flag: Buffer, *, upper: bool) -> None:
    """Write the factor of one triangle of `x`, and set `flag` if there is none."""
    # The transpose's upper factor is the transpose of the lower one.
    a = copy(x.new(x.rows, x.rows), x if upper else x.transposed, Part.UPPER)
    if _is_tiled(a):
        u = result if upper else result.transposed
        _cholesky(a, u, partial(tiled.cholesky_rows, a, u, flag), tiled.CHOLESKY_BLOCK)
        return

    def factor_rows(rows: slice) -> None:
        corner = a.cut(rows, rows)
        launch("triangular", "cholesky", a.matrices, corner, flag)
        substitute(corner.transposed.conjugated, a.cut(rows, slice(rows.stop, None)))

    _cholesky(a, a, factor_rows, DIRECT_ORDER if a.rows <= DIRECT_ORDER else CHOLESKY_ROWS)
    copy(result, a if upper else a.transposed, Part.UPPER if upper else Part.LOWER)


def _cholesky(a: Block, u: Block, factor_rows: Callable[[slice], None], height: int) -> None:
    """Bring each block of rows up to date just before its turn, which spares the lower triangle."""
    for first in range(0, a.rows, height):
        rows, onwards = slice(first, min(first + height, a.rows)), slice(first, None)
        if first:
            above = u.cut(slice(first), rows).transposed.conjugated
            subtract_product(a.cut(rows, onwards), above, u.cut(slice(first), onwards))
        factor_rows(rows)


class LU(NamedTuple):
    """Both triangles in one matrix, and where its rows came from and how they were scaled."""

    triangles: Block
    order: Block

    def solve(self, b: Block, result: Block) -> None:
        """Write the solution for `b`, which is completed by the identity if it is smaller."""
        triangles, order = (block.repeated(result.matrices) for block in self)
        copy(result, b, Part.OVER_IDENTITY, order)
        substitute(triangles, result, is_unit=True)
        substitute(triangles, result, is_upper=True)

    def determinant(self, results: Buffer, logarithms: Buffer | None = None) -> None:
        """Write the determinants, or their signs and `logarithms`."""
        units = self.order.matrices
        launch("triangular", "determinant", units, *self, results, logarithms, is_shared=False)


def lu(x: Block, flag: Buffer | None = None, *, can_widen: bool = False) -> LU:
    """Factor `x` with partial pivoting, and set `flag` if a pivot is zero.

    If the caller `can_widen` the dtype, also set it if a row is rescaled, since solving might
    then overflow on the way.
    """
    n = x.rows
    order, flags = x.new(1, 2 * n + 1, INT32), (flag, flag if can_widen else None)
    if _is_tiled(x):
        a = copy(x.new_padded(n, n), x)
        _lu(a, slice(0, n), tiled.Panels(a, order, *flags).factor, tiled.LU_BLOCK)
        return LU(a, order)

    def factor_panel(columns: slice) -> None:
        launch("triangular", "lu", a.matrices, a, order, *flags, columns.start, columns.stop)

    a = copy(x.new(n, n), x)
    _lu(a, slice(0, n), factor_panel, n if n <= DIRECT_ORDER else PANEL)
    return LU(a, order)


def _lu(a: Block, columns: slice, factor_panel: Callable[[slice], None], width: int) -> None:
    if columns.stop - columns.start <= width:
        factor_panel(columns)
        return
    early, late = _halves(columns.start, columns.stop, width)
    below = slice(late.start, None)
    _lu(a, early, factor_panel, width)
    substitute(a.cut(early, early), a.cut(early, late), is_unit=True)
    subtract_product(a.cut(below, late), a.cut(below, early), a.cut(early, late))
    _lu(a, late, factor_panel, width)
